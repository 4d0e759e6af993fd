"""Posterior files from the real binary, whose path is in the environment variable DRIFTWELL."""

import functools
import os
import subprocess
from pathlib import Path

import pytest
import xarray

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
# The lengths differ from each other and from every other dimension, so that swapped axes show.
CHAINS, DRAWS = 6, 301
# Each variant's example and overrides. Together they cover every form of basis and every unknown scalar.
VARIANTS = {
    "sines": ("square", ["prior.modes=13", "domain.cells=8"]),
    "cosines": (
        "interval",
        ["prior.basis=neumann", "prior.link=softplus", "prior.background=4 + x", "domain.cells=40"],
    ),
    "unknowns": ("interval", ["prior.scale=unknown", "prior.background=unknown", "domain.cells=40"]),
    "pieces": ("inclusion", ["domain.refine=0"]),
    "table": ("inclusion", ["prior.basis=dirichlet", "prior.modes=10", "domain.refine=0"]),
}


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Runs an example once, and gives the posterior file and the exit status."""
    if "DRIFTWELL" not in os.environ:
        pytest.fail("set DRIFTWELL to the path of the binary, such as target/release/driftwell")

    @functools.cache
    def run_once(example, *settings):
        path = tmp_path_factory.mktemp(example) / "posterior.h5"
        command = [os.environ["DRIFTWELL"], "run", EXAMPLES / example / "problem.toml", "--output", path]
        command += [f"--set={setting}" for setting in settings]
        process = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
        assert process.returncode in (0, 3), process.stderr
        return path, process.returncode

    return run_once


@pytest.fixture(scope="session", params=VARIANTS)
def variant(request):
    return request.param


@pytest.fixture(scope="session")
def outcome(run, variant):
    """A short run on a coarse mesh, which may fail its checks."""
    example, settings = VARIANTS[variant]
    return run(example, f"sampler.chains={CHAINS}", f"sampler.draws={DRAWS}", *settings)


@pytest.fixture(scope="session")
def path(outcome):
    return outcome[0]


@pytest.fixture(scope="session")
def tree(path):
    with xarray.open_datatree(path, engine="h5netcdf") as opened:
        return opened.load()


@pytest.fixture(scope="session")
def examples():
    return EXAMPLES


@pytest.fixture
def command(tmp_path):
    """Runs the binary in the test's folder. It must write its result, whatever the verdict."""

    def execute(*words):
        process = subprocess.run(
            [os.environ["DRIFTWELL"], *words],
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert process.returncode in (0, 3), process.stderr
        return process.stdout

    return execute
