"""Driftwell against the peer on awkward Schrödinger problems, as a Markdown table.

    cargo build --release && python benches/awkward.py

The measure is that of compare.py. The peer is handed four fifths of the cells that Driftwell chose. On the
slab it takes 600 draws, which need about an hour.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import h5py
import meshio
import numpy as np
import tomllib

from compare import ROOT, UNTRUSTED, execute, parse_with_binary, print_row
from scoring import least_ess


@dataclass(frozen=True)
class Case:
    size: tuple[float, ...] = (1.0, 0.8)
    background: float = 5.0
    scale: float = 0.7
    noise: float = 0.01
    truth: str | None = None
    is_clustered: bool = False
    is_graded: bool = False
    most_draws: int = 1500


# The first modes of a thin domain have nearly one eigenvalue, so a smaller scale gives the usual contrast.
CASES = {
    "graded, stretched mesh": Case(is_graded=True),
    "thin strip": Case(size=(5.0, 0.25), background=40.0, scale=0.15),
    "thin slab": Case(size=(1.0, 0.8, 0.1), background=200.0, scale=0.15, most_draws=600),
    "contrast of 100": Case(scale=2.0, truth="5*exp(4.6*sin(pi*x)^3*sin(pi*y/0.8)^3)"),
    "clustered observations": Case(is_clustered=True),
    "noise of 0.0001": Case(noise=1e-4),
}


def write_graded_mesh(path: Path) -> None:
    """Cells that shrink thirtyfold towards one side."""
    across, up = np.linspace(0, 1, 31) ** 2, np.linspace(0, 0.8, 17)
    points = np.array([[x, y, 0] for x in across for y in up])
    corners = [len(up) * i + j for i in range(len(across) - 1) for j in range(len(up) - 1)]
    halves = [0, len(up), len(up) + 1], [0, len(up) + 1, 1]
    triangles = np.concatenate([np.add.outer(corners, half) for half in halves])
    tags = {name: [np.ones(len(triangles), int)] for name in ("gmsh:physical", "gmsh:geometrical")}
    meshio.Mesh(points, [("triangle", triangles)], cell_data=tags).write(path, "gmsh22", binary=False)


def prepare(case: Case, folder: Path, binary: Path) -> Path:
    problem, table, axes = folder / "problem.toml", folder / "data.csv", ",".join("xyz"[: len(case.size)])
    write_graded_mesh(folder / "graded.msh")
    domain = 'mesh = "graded.msh"' if case.is_graded else f'shape = "box", size = {list(case.size)}'
    problem.write_text(f"""domain = {{ {domain} }}
model = {{ kind = "schrodinger", boundary = 1 }}
prior = {{ modes = 40, background = {case.background}, scale = {case.scale}, smoothness = 2 }}
data = {{ file = "data.csv", noise = {case.noise} }}
output.probes = "probes.csv"
""")
    probes = np.random.default_rng(0).uniform(0.1, 0.9, (20, len(case.size))) * case.size
    np.savetxt(folder / "probes.csv", probes, delimiter=",", header=axes, comments="")
    truth = [f"--coefficient={case.truth}"] if case.truth else []
    count = 40_000 if case.is_clustered else 4000
    execute([binary, "simulate", "--quiet", problem, f"--count={count}", "-o", table, *truth])
    if case.is_clustered:
        rows = np.loadtxt(table, skiprows=1, delimiter=",")
        gaps = np.linalg.norm(rows[:, None, :2] - [[0.2, 0.2], [0.3, 0.6], [0.8, 0.5]], axis=2)
        np.savetxt(table, rows[gaps.min(axis=1) < 0.08], delimiter=",", header="x,y,value", comments="")
    return problem


def measure(case: Case, folder: Path, options: argparse.Namespace) -> list[str]:
    problem, output = prepare(case, folder, options.binary), folder / "posterior.h5"
    command = [options.binary, "run", "--quiet", problem, "-o", output, "--set=sampler.ess=4000"]
    process = execute(command, (0, UNTRUSTED))
    with h5py.File(output) as file:
        cells = tomllib.loads(file.attrs["problem"])["domain"].get("cells", 0)
        ours = least_ess(np.log(file["posterior/probe"][:])) / process.cpu_seconds
    verdict = "trustworthy" if process.status == 0 else "a check failed"
    row = [f"{process.cpu_seconds:.1f}", f"{process.megabytes:.0f}", verdict, f"{ours:,.0f}"]
    if options.skip_peer:
        return [*row, "", ""]
    counts = [str(round(0.8 * count)) for count in np.atleast_1d(cells)]
    settings = [f"--draws={min(options.draws, case.most_draws)}", "--cells", *counts]
    peer = execute([sys.executable, ROOT / "benches/peer.py", problem, "-o", folder / "peer.npy", *settings])
    theirs = least_ess(np.load(folder / "peer.npy")) / json.loads(peer.stdout)["cpu_seconds"]
    return [*row, f"{theirs:,.1f}", f"{ours / theirs:,.0f}×"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--skip-peer", action="store_true")
    parser.add_argument("--draws", type=int, default=1500, help="the peer's")
    options = parse_with_binary(parser)
    print_row(["Case", "CPU s", "MB", "Verdict", "Driftwell", "Peer", "Ratio"])
    print_row(["---", "---:", "---:", "---", "---:", "---:", "---:"])
    for name in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            print_row([name, *measure(CASES[name], Path(folder), options)])


if __name__ == "__main__":
    main()
