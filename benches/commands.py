"""CPU seconds and peak memory of every command and Python call, for every kind, as a Markdown table.

    cargo build --release && pip install . && python benches/commands.py

The small input is what `init` writes, with other data. The large one has ten times the observations, or for a
bridge and a vacancy ten times the points. Python's columns include starting it and importing NumPy. That of
`serve` is milliseconds by the wall clock for each gradient, over one connection.
"""

import argparse
import http.client
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import driftwell
from compare import UNTRUSTED, execute, parse_with_binary, print_row


@dataclass(frozen=True)
class Kind:
    size: int
    """The rows or the points of the small input."""
    points: str
    truth: tuple[str, ...] = ()
    has_data: bool = True


KINDS = {
    "schrodinger": Kind(2000, "x,y\n0.3,0.4", ("5*exp(sin(2*pi*x)*sin(pi*y)^2)",)),
    "darcy": Kind(150, "x,y\n300,400", ("50*exp(sin(pi*x/500)*sin(pi*y/800))",)),
    "photoacoustic": Kind(1000, "x,y\n5,6", ("0.015*exp(0.4*cos(pi*x/20)*cos(pi*y/10))",)),
    "bridge": Kind(101, "t\n1", has_data=False),
    "vacancy": Kind(61, "t\n0.05", has_data=False),
    "smoothing": Kind(501, "t\n1"),
    "lagrangian": Kind(80, "x,y\n0.3,0.4"),
    "xray": Kind(400, "x,y\n0.3,0.4"),
    "glm": Kind(400, "dose,age,weight\n0,1,2"),
}
FORMULAS = {
    "smoothing": ("sin(t)",),
    "lagrangian": ("0.02*sin(2*pi*x)",),
    "xray": ("x", "y", "1"),
    "glm": ("age",),
}
REQUESTS = 100
CALLS = {
    "`run()`": "driftwell.run(problem, **options)",
    "`map()`": "driftwell.map(problem, **options)",
    "`merge()`": "driftwell.merge([file])",
    "`Problem`, 100 gradients": "model = driftwell.Problem(problem, **options)\n"
    "model.log_density_and_gradient([model.mode] * 100)",
    "`load`, `field`, `predict`, `plot`": "posterior = driftwell.load(file)\n"
    "posterior.field(), posterior.predict(points), posterior.plot()",
}
COMMANDS = ["init", "simulate", "forward", "check", "map", "run", "summary", "predict", "report", "export"]
COMMANDS += ["merge", "profile"]
STUDIES = ["scaling", "mixing", "contraction", "stability", "barrier"]
SAMPLE = """import driftwell, numpy as np
precisions = np.geomspace(1, 100, {})
density = lambda x: (-(x * x) @ precisions / 2, -x * precisions)
driftwell.sample(density, np.ones(len(precisions)), vectorized={})"""


def cost(command: list[str | Path]) -> str:
    process = execute(command, (0, UNTRUSTED))
    mark = "†" if process.status == UNTRUSTED and command[1] == "run" else ""
    return f"{float(f'{process.cpu_seconds:.2g}'):g}{mark} / {process.megabytes:.0f}"


def serving_time(command: list[str | Path], point: list[float]) -> str:
    request = json.dumps({"name": "posterior", "input": [point], "outWrt": 0, "inWrt": 0, "sens": [1]})
    with subprocess.Popen([*command, "--port=0"], stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        connection = http.client.HTTPConnection(server.stdout.readline().split("//")[-1].strip())

        try:
            started = time.perf_counter()
            for _ in range(REQUESTS):
                connection.request("POST", "/Gradient", request)
                assert "output" in json.load(connection.getresponse())
            return f"{1e3 * (time.perf_counter() - started) / REQUESTS:.2g}"
        finally:
            server.kill()


def measure(name: str, factor: int, folder: Path, binary: Path) -> list[str]:
    kind = KINDS[name]
    problem, table, file, points = (
        folder / name for name in ("problem.toml", "observations.csv", "a.h5", "at.csv")
    )
    points.write_text(kind.points)
    options: dict[str, Any] = {} if kind.has_data else {"model.points": kind.size * factor}
    given: list[str | Path] = [problem, *(f"--set={key}={value}" for key, value in options.items())]
    truth, formulas = (
        [f"--coefficient={text}" for text in texts] for texts in (kind.truth, FORMULAS.get(name, ()))
    )
    lines: dict[str, list[str | Path]] = {
        "init": [name, folder, "--force"],
        "simulate": [
            *given,
            f"--count={kind.size * factor}",
            "--set=sampler.seed=7",
            "-o",
            table,
            "--force",
            *truth,
        ],
        "forward": [*given, "--at", table, *truth, *formulas],
        "check": given,
        "map": [*given, "-o", folder / "map.h5"],
        "run": [*given, "-o", file],
        "summary": [file],
        "predict": [file, "--at", points],
        "report": [file],
        "export": [file, "-o", folder / "field.csv"],
        "merge": [file, "-o", folder / "merged.h5"],
        "profile": given,
    }
    commands: list[list[str | Path]] = [[binary, command, "--quiet", *lines[command]] for command in COMMANDS]
    names = f"import driftwell\nproblem, file, points = {[str(problem), str(file), str(points)]}\n"
    commands += [
        [sys.executable, "-c", f"{names}options = {json.dumps(options)}\n{call}"] for call in CALLS.values()
    ]
    cells = [
        cost(command) if kind.has_data or command[1] not in ("simulate", "forward") else ""
        for command in commands
    ]
    mode = driftwell.Problem(problem, **options).mode.tolist()
    return [*cells, serving_time([binary, "serve", "--quiet", *given], mode)]


def print_others(binary: Path) -> None:
    """What takes no problem."""
    print()
    print_row(["Call", "Cost"])
    print_row(["---", "---:"])
    for size in (50, 500):
        for vectorized in (False, True):
            label = f"`sample` of {size} coordinates{', vectorized' * vectorized}"
            print_row([label, cost([sys.executable, "-c", SAMPLE.format(size, vectorized)])])
    for study in STUDIES:
        with tempfile.TemporaryDirectory() as folder:
            print_row([f"`study {study}`", cost([binary, "study", "--quiet", study, "-o", folder])])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--skip-others", action="store_true", help="leave out `sample` and `study`")
    options = parse_with_binary(parser)
    print_row(["Kind", "Size", *(f"`{command}`" for command in COMMANDS), *CALLS, "`serve`"])
    print_row(["---", *["---:"] * (2 + len(COMMANDS) + len(CALLS))])
    for name in options.kinds:
        for factor in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                cells = measure(name, factor, Path(folder), options.binary)
            print_row([f"`{name}`", f"{KINDS[name].size * factor:,}", *cells])
    if not options.skip_others:
        print_others(options.binary)


if __name__ == "__main__":
    main()
