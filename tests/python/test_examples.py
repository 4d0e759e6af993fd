"""The simulated examples, as they stand, pass their checks and recover the truth behind their data."""

import json

import h5py
import numpy as np


def assert_covers(draws, truth):
    """The truth is within four posterior sds of the mean."""
    np.testing.assert_array_less(np.abs(draws.mean(axis=(0, 1)) - truth), 4 * draws.std(axis=(0, 1)))


def test_interval_recovers_the_coefficient_and_the_noise(run):
    path, status = run("interval")
    assert status == 0
    with h5py.File(path) as file:
        x = file["mesh/probes"][:, 0]
        assert_covers(file["posterior/probe"][:], 4 * np.exp(np.exp(-((x - 0.4) ** 2) / 0.02)))
        noise = file["posterior/noise"][:]
    assert_covers(noise, 0.005)
    # N normal errors fix their sd to a share of 1/√(2N).
    np.testing.assert_allclose(noise.std() / noise.mean(), 1 / np.sqrt(2 * 400), rtol=0.15)


def test_inclusion_recovers_the_contrast(run):
    path, status = run("inclusion")
    assert status == 0
    with h5py.File(path) as file:
        contrast = file["posterior/contrast"][:]
    assert_covers(contrast, 7.5 - 3)
    assert contrast.std() < 0.5


def test_the_theorys_algorithm_recovers_its_truth_where_the_ball_holds_the_posterior(run, examples):
    path, status = run("theory")
    assert status == 0
    truth = json.loads((examples / "theory/observations.truth.json").read_text())["theta"]
    with h5py.File(path) as file:
        assert_covers(file["posterior/theta"][:], truth)
        np.testing.assert_allclose(file["sample_stats/step_size"][:], 5e-10)
    assert run("theory", "data.noise=unknown", "sampler.proxy.radius=1e-5", "sampler.draws=100")[1] == 3
