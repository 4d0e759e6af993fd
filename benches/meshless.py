"""Runs Driftwell and nutpie on the examples without a mesh, and prints a Markdown table.

    cargo build --release && pip install . && python benches/meshless.py

nutpie samples the densities in numpy_models, each of which is first checked against Driftwell's. It is given
one of Driftwell's draws to start from, so the table cannot show a mode that both miss. ESS is the least bulk
or tail effective sample size over the same coordinates. Driftwell's CPU time is that of its whole process, on
all threads; the peer's leaves out imports. The shift is the worst difference of the means, and includes the
Monte Carlo error of both. The exit status is 1 if Driftwell did not trust one of its runs.
"""

import argparse
import json
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import nutpie
import tomllib
from nutpie.compiled_pyfunc import from_pyfunc

import driftwell
from compare import UNTRUSTED, execute, parse_with_binary, print_row
from numpy_models import MODELS
from numpy_models.density import Array, Example
from scoring import score

HEADINGS = ["Model", "nutpie ESS per CPU s", "Driftwell ESS per CPU s", "Ratio", "Mean shift"]
MOST_COORDINATES = 100
# In the log density, and as a share of the gradient's length.
TOLERANCE = 1e-6


@dataclass(frozen=True)
class Case:
    """What each solver is asked for: enough that neither start-up nor warm-up dominates."""

    ess: int
    draws: int
    tune: int
    variable: str
    """The draws' name in Driftwell's file."""
    has_fixed_ends: bool = False


CASES = {
    "bridge": Case(4000, 40_000, 1000, "path", has_fixed_ends=True),
    "vacancy": Case(1000, 2000, 400, "path", has_fixed_ends=True),
    "smoothing": Case(5000, 12_000, 500, "path"),
    "lagrangian": Case(8000, 2000, 200, "theta"),
    "xray": Case(5000, 3000, 200, "theta"),
    "glm": Case(200_000, 60_000, 500, "beta"),
}


def read_example(name: str, problem: Path, posterior: Path) -> Example:
    with h5py.File(posterior) as file:
        settings, draw = tomllib.loads(file.attrs["problem"]), file["posterior"][CASES[name].variable][0, -1]
    data = tomllib.loads(problem.read_text(encoding="utf-8")).get("data", {}).get("file")
    settings.get("data", {}).pop("file", None)
    return Example(settings, None if data is None else problem.parent / data, draw.astype(float))


def read_states(name: str, posterior: Path) -> Array:
    """Driftwell's draws, as chain × draw × coordinate."""
    with h5py.File(posterior) as file:
        draws = file["posterior"][CASES[name].variable][:]
    draws = draws[:, :, 1:-1] if CASES[name].has_fixed_ends else draws
    return np.asarray(draws.reshape(*draws.shape[:2], -1), dtype=float)


def scored_coordinates(count: int) -> list[int]:
    return [round(place) for place in np.linspace(0, count - 1, min(count, MOST_COORDINATES))]


def verify(name: str, problem: Path, example: Example, points: Array) -> None:
    """Stops unless the two densities agree at the points, up to a constant."""
    settings = example.settings
    sections = {key: settings[key] for key in ("model", "prior", "data") if settings.get(key)}
    ours = driftwell.Problem(problem, **sections)
    densities, gradients = ours.log_density_and_gradient(points)
    values, slopes = map(np.array, zip(*map(MODELS[name](example).evaluate, points), strict=True))
    in_density = np.ptp(values - densities)
    in_gradient = (np.linalg.norm(slopes - gradients, axis=1) / np.linalg.norm(gradients, axis=1)).max()
    finding = f"{name}: the densities differ by {in_density:.0e}, and the gradients by {in_gradient:.0e}"
    if not (in_density < TOLERANCE and in_gradient < TOLERANCE):
        sys.exit(f"{finding}; numpy_models/{name}.py does not describe {problem}")
    print(finding, file=sys.stderr)


def be_peer(name: str, problem: Path, posterior: Path, output: Path) -> None:
    """Saves one chain's draws of the scored coordinates, and prints its cost as JSON."""
    example, case = read_example(name, problem, posterior), CASES[name]
    started = time.process_time()
    model = MODELS[name](example)
    frame = model.frame()
    size = len(frame.centre)
    scored = np.array(scored_coordinates(size))

    def density(position: Array) -> tuple[float, Array]:
        value, gradient = model.evaluate(frame.centre + frame.push(position))
        return value, frame.pull(gradient)

    def expand(position: Array) -> dict[str, Array]:
        return {"state": (frame.centre + frame.push(position))[scored]}

    target = from_pyfunc(
        ndim=size,
        make_logp_fn=lambda: density,
        make_expand_fn=lambda *_: expand,
        expanded_dtypes=[np.dtype(float)],
        expanded_shapes=[scored.shape],
        expanded_names=["state"],
        make_initial_point_fn=lambda _: frame.start.copy(),
    )
    trace = nutpie.sample(
        target, chains=1, cores=1, tune=case.tune, draws=case.draws, seed=1, progress_bar=False
    )
    seconds = time.process_time() - started
    np.save(output, trace.posterior["state"].to_numpy())
    gradients, divergences = (int(trace.sample_stats[key].sum()) for key in ("n_steps", "diverging"))
    print(json.dumps({"cpu_seconds": seconds, "gradients": gradients, "divergences": divergences}))


def run_case(name: str, options: argparse.Namespace, folder: Path) -> bool:
    """Prints a model's row, and says whether Driftwell trusted its run."""
    problem = (options.problems or folder) / name / "problem.toml"
    if options.problems is None:
        execute([options.binary, "init", "--quiet", name, problem.parent])
    posterior, output, reference = folder / "posterior.h5", folder / "peer.npy", folder / "reference.csv"
    overrides = [f"--set={setting}" for setting in (f"sampler.ess={CASES[name].ess}", *options.set)]
    ours = execute([options.binary, "run", "--quiet", problem, "-o", posterior, *overrides], (0, UNTRUSTED))
    states = read_states(name, posterior)
    verify(name, problem, read_example(name, problem, posterior), states[:, -1])
    if options.skip_peer:
        return ours.status == 0

    peer = json.loads(execute([sys.executable, __file__, "--peer", name, problem, posterior, output]).stdout)
    states = states[..., scored_coordinates(states.shape[2])]
    # Driftwell's moments stand in for a reference, under the headings that `score` reads.
    moments = np.column_stack([states.mean(axis=(0, 1)), states.std(axis=(0, 1))])
    np.savetxt(reference, moments, delimiter=",", header="mean_ln_f,sd_ln_f")
    our_ess, theirs = score(states, reference).ess, score(np.load(output), reference)
    print(
        f"{name}: Driftwell's ESS is {our_ess:,.0f} in {ours.cpu_seconds:.1f} s;",
        f"nutpie's is {theirs.ess:,.0f} in {peer['cpu_seconds']:.1f} s,",
        f"with {peer['gradients']:,} gradients and {peer['divergences']} divergences after warm-up",
        file=sys.stderr,
    )
    our_rate, their_rate = our_ess / ours.cpu_seconds, theirs.ess / peer["cpu_seconds"]
    label = name if ours.status == 0 else f"{name} (a check failed)"
    ratio = f"{our_rate / their_rate:,.1f}×" if their_rate else "nutpie did not move"
    print_row([label, f"{their_rate:,.1f}", f"{our_rate:,.1f}", ratio, f"{theirs.mean_shift:.2f} sd"])
    return ours.status == 0


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", nargs="+", choices=CASES, default=list(CASES), help="default: all")
    parser.add_argument("--problems", type=Path, metavar="DIR", help="use DIR/MODEL/problem.toml, not `init`")
    parser.add_argument("--skip-peer", action="store_true", help="only check that the densities agree")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="passed to Driftwell")
    return parse_with_binary(parser)


def main() -> None:
    # The peer has a process of its own, because BLAS fixes its threads when it is loaded.
    if sys.argv[1:2] == ["--peer"]:
        be_peer(sys.argv[2], *map(Path, sys.argv[3:]))
        return
    options, trusted = parse_options(), True
    print_row(HEADINGS)
    print_row(["---"] + ["---:"] * (len(HEADINGS) - 1))
    for name in options.models:
        with tempfile.TemporaryDirectory() as folder:
            trusted &= run_case(name, options, Path(folder))
    sys.exit(0 if trusted else 1)


if __name__ == "__main__":
    main()
