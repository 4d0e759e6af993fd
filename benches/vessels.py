"""Fits examples/vessels to synthetic images, and reports the time, the error and the intervals' coverage.

Arguments that it does not know, such as --set, go to `driftwell run`.
"""

import argparse
import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from diffusion import Array, Field, absorbed_energy, centres

ROOT = Path(__file__).parent.parent
SIDE = 20.0
LIGHTS: list[Field] = [
    lambda x, y: np.exp(-((x / 4) ** 2)),
    lambda x, y: np.exp(-(((SIDE - x) / 4) ** 2)),
    lambda x, y: np.exp(-((y / 4) ** 2)),
    lambda x, y: np.exp(-(((SIDE - y) / 4) ** 2)),
]


def absorption(x: Array, y: Array, sharp: bool) -> Array:
    """Per mm: two vessels in the plane and three through it, in tissue that varies gently."""
    distances = [
        (y - 6 - 2 * np.sin(x / 3)) / 0.9,
        (x - 13 - 1.5 * np.cos(y / 2.5)) / 0.7,
        np.hypot(x - 5, y - 14) / 1.2,
        np.hypot(x - 17, y - 16) / 0.9,
        np.hypot(x - 8.5, y - 11.5) / 0.8,
    ]
    inside = [np.abs(distance) < 1 if sharp else np.exp(-(distance**2) / 2) for distance in distances]
    blood = 1 - np.prod([1 - share for share in inside], axis=0)
    return np.asarray(0.01 * np.exp(0.2 * np.sin(x / 5) * np.cos(y / 7)) * 5**blood)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pixels", type=int, default=256)
    parser.add_argument("--sharp", action="store_true", help="give the vessels walls, not a smooth profile")
    parser.add_argument("--save", type=Path, help="only write the images, to this .npy file")
    options, rest = parser.parse_known_args()

    truth = partial(absorption, sharp=options.sharp)
    images = absorbed_energy(SIDE, options.pixels, truth, scattering=1.0, reflection=2.759, lights=LIGHTS)
    images *= 1 + 0.02 * np.random.default_rng(0).standard_normal(images.shape)
    with tempfile.TemporaryDirectory() as folder:
        data, output = options.save or Path(folder, "images.npy"), Path(folder, "posterior.h5")
        np.save(data, images.astype(np.float32))
        if options.save:
            return
        command = [os.environ.get("DRIFTWELL", ROOT / "target/release/driftwell"), "run", "-o", output]
        command += ["--set", f"data.file={data}", "--set", f"data.spacing={SIDE / options.pixels}"]
        start = time.perf_counter()
        subprocess.run([*command, ROOT / "examples/vessels/problem.toml", *rest], check=False)
        seconds = time.perf_counter() - start
        with h5py.File(output) as file:
            mean, low, high = (file["image"][name][...] for name in ("mean", "q05", "q95"))

    expected = truth(*np.meshgrid(*2 * [centres(SIDE, options.pixels)]))
    error = np.linalg.norm(mean - expected) / np.linalg.norm(expected)
    coverage = np.mean((low <= expected) & (expected <= high))
    print(f"{seconds:.0f} s; relative L2 error {error:.2%}; 90% intervals hold {coverage:.1%} of the pixels")


if __name__ == "__main__":
    main()
