"""The time of a run through Python, against the same run of the command."""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import driftwell

ROOT = Path(__file__).resolve().parents[1]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(name: str, binary: Path, repeats: int, folder: Path) -> str:
    problem, outputs = (
        ROOT / "examples" / name / "problem.toml",
        [folder / "command.h5", folder / "python.h5"],
    )
    line = [str(binary), "run", str(problem), "--quiet", "--force", "--output", str(outputs[0])]
    # In turn, so that the machine's noise falls on both alike.
    pairs = [
        (
            seconds(lambda: subprocess.run(line, check=True, capture_output=True)),
            seconds(lambda: driftwell.run(problem, outputs[1], force=True)),
        )
        for _ in range(repeats)
    ]
    np.testing.assert_array_equal(driftwell.load(outputs[0]).draws(), driftwell.load(outputs[1]).draws())
    ratio = statistics.median(python / command for command, python in pairs)
    typical = statistics.median(command for command, _ in pairs)
    return f"{name}: the command takes {typical:.2f} s, and Python {ratio:.3f} times as long"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", nargs="*", default=["interval", "square", "disk"])
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/driftwell")
    parser.add_argument("--repeats", type=int, default=9)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.examples:
            print(compare(name, arguments.binary, arguments.repeats, Path(folder)))


if __name__ == "__main__":
    main()
