"""The simulated examples, as they stand, pass their checks and recover the truth behind their data."""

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
