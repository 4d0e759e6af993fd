"""CPU seconds and peak memory of every command and Python call, for every kind, as a Markdown table.

    cargo build --release && pip install . && python benches/commands.py

The small input is what `init` writes, with other data. The large one has ten times the observations, or for a
bridge and a vacancy ten times the points. Python's columns include starting it and importing NumPy.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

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
CALLS = {
    "`Problem`, 100 gradients": "model = driftwell.Problem(problem, **options)\n"
    "model.log_density_and_gradient([model.mode] * 100)",
    "`load`, `field`, `predict`, `plot`": "posterior = driftwell.load(file)\n"
    "posterior.field(), posterior.predict(points), posterior.plot()",
}
COMMANDS = ["simulate", "forward", "check", "map", "run", "summary", "predict", "report", "export", "merge"]
COMMANDS += ["profile"]


def measure(name: str, factor: int, folder: Path, binary: Path) -> list[str]:
    kind, cells = KINDS[name], []
    problem, table, file, points = (
        folder / name for name in ("problem.toml", "observations.csv", "a.h5", "at.csv")
    )
    execute([binary, "init", "--quiet", name, folder])
    points.write_text(kind.points)
    options = {} if kind.has_data else {"model.points": kind.size * factor}
    given: list[str | Path] = [problem, *(f"--set={key}={value}" for key, value in options.items())]
    truth, formulas = (
        [f"--coefficient={text}" for text in texts] for texts in (kind.truth, FORMULAS.get(name, ()))
    )
    lines: dict[str, list[str | Path]] = {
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
    for command in commands:
        if command[1] in ("simulate", "forward") and not kind.has_data:
            cells.append("")
            continue
        process = execute(command, (0, UNTRUSTED))
        mark = "†" if process.status == UNTRUSTED and command[1] == "run" else ""
        cells.append(f"{float(f'{process.cpu_seconds:.2g}'):g}{mark} / {process.megabytes:.0f}")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    options = parse_with_binary(parser)
    print_row(["Kind", "Size", *(f"`{command}`" for command in COMMANDS), *CALLS])
    print_row(["---", *["---:"] * (1 + len(COMMANDS) + len(CALLS))])
    for name in options.kinds:
        for factor in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                cells = measure(name, factor, Path(folder), options.binary)
            print_row([f"`{name}`", f"{KINDS[name].size * factor:,}", *cells])


if __name__ == "__main__":
    main()
