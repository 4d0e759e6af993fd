"""Runs a command, and prints its status, output, CPU time and peak memory as JSON.

Linux starts a child's peak memory at its parent's, so the parent must be a small process like this one.
"""

import json
import os
import subprocess
import sys


def main() -> None:
    with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout is not None
        stdout = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    report = {
        "status": os.waitstatus_to_exitcode(status),
        "stdout": stdout,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "megabytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
