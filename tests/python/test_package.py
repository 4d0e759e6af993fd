"""The Python package against the command, and against its own promises."""

import json
import os
import signal
import subprocess
import sys
import threading
import time

import arviz
import h5py
import numpy as np
import pytest
import tomllib

import driftwell

pytestmark = pytest.mark.filterwarnings("ignore::driftwell.UntrustworthyWarning")


@pytest.fixture(scope="module")
def interval(examples):
    return examples / "interval/problem.toml"


@pytest.fixture(scope="module")
def posterior(interval):
    return driftwell.run(interval, seed=3)


def theta_in(path):
    with h5py.File(path) as file:
        return file["posterior/theta"][:]


def test_the_draws_and_the_summary_are_the_commands(posterior, run, command):
    path, _ = run("interval", "sampler.seed=3")
    np.testing.assert_array_equal(posterior.draws(), theta_in(path))
    printed, summary = json.loads(command("summary", path, "--json")), posterior.summary()
    assert {**summary, "stages": None} == {**printed, "stages": None}
    assert posterior.trustworthy
    with h5py.File(path) as file:
        np.testing.assert_array_equal(posterior.field("sd"), file["field/sd"][:])
        np.testing.assert_array_equal(posterior.cells, file["mesh/cells"][:])


def test_the_installed_command_runs(interval, tmp_path, posterior):
    script = os.path.join(os.path.dirname(sys.executable), "driftwell")
    subprocess.run([script, "run", interval, "--set=sampler.seed=3"], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(theta_in(tmp_path / "posterior.h5"), posterior.draws())
    assert subprocess.run([script, "run", "missing.toml"]).returncode == 2


def test_arviz_reads_it(posterior):
    data = posterior.to_arviz()
    assert type(data).__name__ == ("InferenceData" if arviz.__version__.startswith("0.") else "DataTree")
    table = arviz.summary(data, var_names=["probe"], round_to="none")
    np.testing.assert_allclose(table["mean"], [probe["mean"] for probe in posterior.summary()["probes"]])
    assert data["sample_stats"]["diverging"].dtype == bool


def test_arrays_stand_in_for_files(interval, posterior):
    problem = tomllib.loads(interval.read_text())
    x, value = np.loadtxt(interval.parent / problem["data"].pop("file"), delimiter=",", skiprows=1).T
    problem["output"]["probes"] = np.loadtxt(interval.parent / problem["output"]["probes"], skiprows=1)
    for data in [{"x": x, "value": value}, {"file": np.c_[x, value]}]:
        again = driftwell.run({**problem, "data": problem["data"] | data}, seed=3)
        np.testing.assert_array_equal(again.draws("probe"), posterior.draws("probe"))


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_mesh_of_arrays_is_that_mesh(dimension):
    """A shape's own quadratic cells, handed back, give the same solution."""
    points = np.random.default_rng(0).uniform(size=(40, dimension))
    problem = {
        "domain": {"shape": "box", "size": [1.0] * dimension, "cells": 4},
        "model": {"kind": "schrodinger", "boundary": "1 + x"},
        "prior": {"basis": "blocks", "blocks": [2] * dimension, "background": 4.0, "scale": 0.5},
        "data": {"file": np.c_[points, np.ones(40)], "noise": 0.5},
        "checks": {"mesh": False},
    }
    fit, theta = driftwell.map(problem), np.linspace(-1, 1, 2**dimension)
    meshed = {**problem, "domain": {"mesh": {"points": fit.points, "cells": fit.cells}, "refine": 0}}
    np.testing.assert_allclose(
        driftwell.Problem(meshed).forward(theta), driftwell.Problem(problem).forward(theta), rtol=1e-7
    )


def test_the_density_is_that_of_the_forward_map(interval):
    problem = driftwell.Problem(interval, prior={"modes": 5, "scale": 0.5}, data={"noise": 0.005})
    observed = np.loadtxt(interval.parents[2] / "data/interval/observations.csv", delimiter=",", skiprows=1)[
        :, 1
    ]

    def density(theta):
        misfit = np.sum((problem.forward(theta) - observed) ** 2) / 0.005**2
        return -(misfit + np.sum((theta * np.arange(1, 6) ** 2 / 0.5) ** 2)) / 2

    points = problem.mode + 0.02 * np.random.default_rng(0).standard_normal((19, problem.dim))
    densities, gradients = problem.log_density_and_gradient(points)
    assert np.ptp(densities - [density(point) for point in points]) < 1e-2
    differences = [
        (density(points[7] + step) - density(points[7] - step)) / 2e-6 for step in 1e-6 * np.eye(5)
    ]
    np.testing.assert_allclose(gradients[7], differences, atol=1e-3 * np.abs(differences).max())
    one, gradient = problem.log_density_and_gradient(points[7])
    assert one == densities[7]
    np.testing.assert_array_equal(gradient, gradients[7])
    assert problem.log_density_and_gradient(np.full(5, np.nan))[0] == -np.inf


def test_sample_keeps_a_known_law():
    """The logarithms of gamma variables, mixed by a matrix."""
    shapes, mixing = np.array([2.0, 5.0, 30.0]), np.array([[1, 0, 0], [5, 0.1, 0], [0, 2, 100]])

    def density(points):
        logs = points @ mixing.T
        return np.sum(shapes * logs - np.exp(logs), axis=-1), (shapes - np.exp(logs)) @ mixing

    for vectorized in [False, True]:
        posterior = driftwell.sample(density, np.zeros(3), vectorized=vectorized, ess=2000)
        assert posterior.trustworthy, posterior.summary()
        gammas = np.exp(posterior.draws() @ mixing.T).reshape(-1, 3)
        np.testing.assert_array_less(np.abs(gammas.mean(axis=0) - shapes), 4 * np.sqrt(shapes / 2000))
        np.testing.assert_allclose(gammas.var(axis=0), shapes, rtol=0.2)


def test_sample_passes_on_the_functions_exception():
    calls = iter(range(500, -1, -1))
    with pytest.raises(ZeroDivisionError):
        driftwell.sample(lambda x: (-x @ x / 2 + 0 / next(calls), -x), [0.5, 0.5])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"sead": 1}, "did you mean seed"),
        ({"prior": {"modes": -1}}, "prior.modes"),
        ({"data": {"file": "missing.csv"}}, "missing.csv"),
        ({"data": {"x": [0.1, 0.2], "value": [1.0]}}, "one length"),
        ({"resume": True}, "needs an output"),
    ],
)
def test_bad_input_is_named(interval, options, words):
    with pytest.raises(driftwell.InputError, match=words):
        driftwell.run(interval, **options)


def test_nothing_is_replaced_unasked(interval, posterior, tmp_path):
    path = tmp_path / "mine.png"
    path.write_text("mine")
    for write in [
        posterior.save,
        posterior.report,
        posterior.export,
        lambda path: driftwell.run(interval, path),
    ]:
        with pytest.raises(driftwell.InputError, match="force=True"):
            write(path)
    assert path.read_text() == "mine"
    posterior.export(path, force=True)
    assert path.read_bytes() == posterior.plot().png


def test_a_failed_check_warns_and_shows(interval):
    with pytest.warns(driftwell.UntrustworthyWarning, match="residual_size"):
        posterior = driftwell.run(interval, data={"noise": 0.001}, draws=50)
    assert "NOT TRUSTWORTHY" in posterior._repr_html_()
    assert "data:image/png" in posterior._repr_html_()


def test_ctrl_c_stops_a_run_that_then_resumes(interval, tmp_path):
    """The signal comes from a Python thread, which can run only if the GIL is free."""
    path, draws = tmp_path / "posterior.h5", 20_000

    def interrupt():
        journal = tmp_path / "posterior.h5.journal"
        while not journal.exists() or journal.stat().st_size < 500_000:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    # A job in a shell's background starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        driftwell.run(interval, path, draws=draws)
    saved = driftwell.load(path).summary()
    assert not saved["finished"]
    resumed = driftwell.run(interval, path, draws=saved["draws"] + 50, resume=True)
    np.testing.assert_array_equal(resumed.draws(), driftwell.run(interval, draws=saved["draws"] + 50).draws())
