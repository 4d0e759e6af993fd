"""The file of a stack of images, with two chromophores and every kind of unknown, is as documented."""

import io
import os
import subprocess

import numpy as np
import pytest
import xarray

from test_numbers import basis_at

PROBLEM = """
domain = { shape = "box", size = [2.0, 1.5], cells = 8 }
prior = { modes = 3, scale = 0.3 }
data = { file = "stack.npy", axes = "wlyx", spacing = [0.2, 0.25], noise = 0.002 }
sampler = { chains = 4, draws = 50 }

[model]
kind = "photoacoustic"
scattering = 5
illumination = [1, "2 + x"]
wavelengths = [750, 850]
extinction = { HbO2 = [0.3, 0.6], Hb = [0.8, 0.4] }
"""
UNKNOWNS = ["model.gain=unknown", "model.offset=unknown", 'model.illumination=[1, "unknown"]']
X, Y = np.meshgrid(0.1 + 0.2 * np.arange(10), 0.125 + 0.25 * np.arange(6))
KEPT = X + Y > 0.6


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """The images, and the posterior file's tree."""
    folder = tmp_path_factory.mktemp("stack")

    def driftwell(command, *arguments):
        line = [os.path.abspath(os.environ["DRIFTWELL"]), command, "problem.toml", *arguments]
        process = subprocess.run(line, cwd=folder, capture_output=True, encoding="utf-8", timeout=300)
        assert process.returncode in (0, 3), process.stderr
        return process.stdout

    (folder / "problem.toml").write_text(PROBLEM)
    np.savetxt(folder / "pixels.txt", np.c_[X.ravel(), Y.ravel()], header="x y", comments="")
    table = driftwell("forward", "--coefficient=0.4", "--coefficient=0.2", "--at=pixels.txt")
    exact = np.genfromtxt(io.StringIO(table), delimiter=",", names=True)["value"].reshape(2, 2, *X.shape)
    images = np.where(KEPT, np.random.default_rng(0).normal(exact, 0.002), np.nan)
    np.save(folder / "stack.npy", images)
    driftwell("run", *(f"--set={setting}" for setting in UNKNOWNS))
    with xarray.open_datatree(folder / "posterior.h5", engine="h5netcdf") as opened:
        return images, opened.load()


def test_each_observation_names_its_place_in_the_stack(stack):
    images, tree = stack
    seen = {name: variable.values for name, variable in tree["observed_data"].data_vars.items()}
    assert len(seen["value"]) == 4 * KEPT.sum()
    place = np.searchsorted([750, 850], seen["wavelength"]), seen["light"].astype(int) - 1, seen["pixel"]
    np.testing.assert_array_equal(images.reshape(2, 2, -1)[place], seen["value"])
    np.testing.assert_allclose([X.flat[seen["pixel"]], Y.flat[seen["pixel"]]], [seen["x"], seen["y"]])


def test_theta_gives_each_readout_on_the_mesh_and_in_the_image(stack):
    tree = stack[1]
    posterior, image = tree["posterior"], tree["image"]
    np.testing.assert_allclose(np.meshgrid(image["x"], image["y"]), [X, Y])
    for group, points in [("field", tree["mesh/points"].values), ("image", np.c_[X.ravel(), Y.ravel()])]:
        modes = basis_at(tree, points).T
        oxygenated, other = (
            posterior[f"background_{name}"].values[..., None] * np.exp(theta @ modes)
            for name, theta in zip(
                ["HbO2", "Hb"], np.split(posterior["theta"].values, 2, axis=2), strict=True
            )
        )
        readouts = {"": 0.3 * oxygenated + 0.8 * other, "_HbO2": oxygenated, "_Hb": other}
        for name, draws in (readouts | {"_saturation": oxygenated / (oxygenated + other)}).items():
            mean = draws.mean(axis=(0, 1))
            expected = np.where(KEPT, mean.reshape(X.shape), np.nan) if group == "image" else mean
            np.testing.assert_allclose(tree[group][f"mean{name}"], expected, rtol=1e-9, err_msg=name)


def test_the_mode_lists_the_unknowns_in_order(stack):
    posterior = stack[1]["posterior"]
    logarithms = [np.log(posterior[name]) for name in ["background_HbO2", "background_Hb", "gain"]]
    draws = np.dstack([posterior["theta"], *logarithms, posterior["offset"], posterior["boundary"]])
    distances = np.abs(stack[1]["basis/map"].values - draws.mean(axis=(0, 1)))
    np.testing.assert_array_less(distances, draws.std(axis=(0, 1)))
