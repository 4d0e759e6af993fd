"""Runs Driftwell and the peer on the examples, one after the other, and prints a Markdown table.

    cargo build --release && python benches/compare.py

ESS is the least bulk or tail effective sample size of ln f over the probes. Driftwell's CPU time is that
of its whole process, on all threads; the peer's leaves out imports. Shifts are the worst over the probes,
against data/CASE/reference.csv, and include the Monte Carlo error of both. The exit status is 1 if
Driftwell did not trust one of its runs.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from scoring import Score, score

ROOT = Path(__file__).resolve().parent.parent
# Driftwell's exit status when it wrote its file but a check failed.
UNTRUSTED = 3
HEADINGS = ["Case", "Solver", "ESS", "CPU s", "ESS per CPU s", "Ratio", "Peak MB", "Mean shift", "Sd shift"]


@dataclass(frozen=True)
class Case:
    """What each solver is asked for."""

    ess: int
    peer_options: tuple[str, ...]


# The peer has no mesh check, so it is told the coarsest mesh that keeps every probe within 0.1 sd.
CASES = {
    "square": Case(20_000, ("--cells=16",)),
    "sparse": Case(4000, ("--cells=14", "--tune=500")),
    "disk": Case(4000, ()),
    "cube": Case(4000, ("--cells=10",)),
}


@dataclass(frozen=True)
class Process:
    """What measure.py reports."""

    status: int
    stdout: str
    cpu_seconds: float
    megabytes: float


@dataclass(frozen=True)
class Run:
    """A solver's result on one case."""

    solver: str
    score: Score
    cpu_seconds: float
    megabytes: float
    trusted: bool = True

    @property
    def rate(self) -> float:
        return self.score.ess / self.cpu_seconds


def execute(command: list[str | Path], allowed: tuple[int, ...] = (0,)) -> Process:
    """Runs a program with one BLAS thread, and with OpenBLAS free to pick its best kernels."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        environment.pop(name, None)
    launcher: list[str | Path] = [sys.executable, "-S", ROOT / "benches/measure.py"]
    report = subprocess.run(launcher + command, env=environment, stdout=subprocess.PIPE, check=True)
    process = Process(**json.loads(report.stdout))
    if process.status not in allowed:
        sys.exit(f"{' '.join(map(str, command))} ended with status {process.status}")
    return process


def run_peer(name: str, options: argparse.Namespace, folder: Path) -> Run:
    output, problem = folder / f"{name}.npy", ROOT / "examples" / name / "problem.toml"
    settings = [f"--draws={options.draws}", *CASES[name].peer_options]
    process = execute([sys.executable, ROOT / "benches/peer.py", problem, "-o", output, *settings])
    result = score(np.load(output), ROOT / "data" / name / "reference.csv")
    return Run("peer", result, json.loads(process.stdout)["cpu_seconds"], process.megabytes)


def run_driftwell(name: str, options: argparse.Namespace, folder: Path) -> Run:
    output, problem = folder / f"{name}.h5", ROOT / "examples" / name / "problem.toml"
    settings = [f"sampler.ess={CASES[name].ess}", f"sampler.method={options.method}", *options.set]
    overrides = [f"--set={setting}" for setting in settings]
    process = execute([options.binary, "run", "--quiet", problem, "-o", output, *overrides], (0, UNTRUSTED))
    with h5py.File(output) as file:
        draws = np.log(file["posterior/probe"][:])
    result = score(draws, ROOT / "data" / name / "reference.csv")
    return Run(
        f"driftwell {options.method}", result, process.cpu_seconds, process.megabytes, process.status == 0
    )


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_run(name: str, run: Run, ratio: str = "") -> None:
    solver = run.solver if run.trusted else f"{run.solver} (a check failed)"
    cost = [f"{run.score.ess:,.0f}", f"{run.cpu_seconds:.2f}", f"{run.rate:,.1f}"]
    shifts = [f"{run.score.mean_shift:.2f} sd", f"{run.score.sd_shift:.1%}"]
    print_row([name, solver, *cost, ratio, f"{run.megabytes:,.0f}", *shifts])


def parse_with_binary(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Adds the option that names Driftwell's binary, and reads the command line."""
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/driftwell")
    options = parser.parse_args()
    if not options.binary.is_file():
        parser.error(f"{options.binary} does not exist; run `cargo build --release`")
    options.binary = options.binary.resolve()
    return options


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES), help="default: all")
    parser.add_argument("--skip-peer", action="store_true", help="run Driftwell alone")
    parser.add_argument("--draws", type=int, default=1500, help="the peer's; fewer understate its tail ESS")
    parser.add_argument("--method", default="auto", help="Driftwell's sampler.method, such as ula")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="passed to Driftwell")
    return parse_with_binary(parser)


def main() -> None:
    options, ratios, trusted = parse_options(), [], True
    print_row(HEADINGS)
    print_row(["---"] * 2 + ["---:"] * (len(HEADINGS) - 2))
    for name in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            ours = run_driftwell(name, options, Path(folder))
            peer = None if options.skip_peer else run_peer(name, options, Path(folder))
        trusted &= ours.trusted
        if peer is None:
            print_run(name, ours)
        else:
            ratios.append(ours.rate / peer.rate)
            print_run(name, peer)
            print_run(name, ours, f"{ratios[-1]:,.1f}×")
    if ratios:
        print(f"\nGeometric mean of the ratios: {math.prod(ratios) ** (1 / len(ratios)):,.1f}×")
    sys.exit(0 if trusted else 1)


if __name__ == "__main__":
    main()
