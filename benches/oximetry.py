"""Writes the images of examples/oximetry: an artery and a vein in tissue, at three wavelengths."""

from functools import partial
from pathlib import Path

import numpy as np

from diffusion import Array, absorbed_energy

FOLDER = Path(__file__).parent.parent / "examples/oximetry"
SIDE, PIXELS, GAIN = 12.0, 40, 2500.0
SCATTERING = {700: 1.3, 800: 1.1, 900: 0.95}


def absorption(x: Array, y: Array, extinction: Array) -> Array:
    """From concentrations of HbO2 and Hb in mM, whose logarithms blend from the tissue's to a vessel's."""
    tissue, logarithms = np.array([0.035, 0.015]), np.zeros((*x.shape, 2))
    for (across, down), vessel in (((3.5, 4.5), [0.19, 0.01]), ((8.5, 7.0), [0.12, 0.08])):
        share = np.exp(-((x - across) ** 2 + (y - down) ** 2) / (2 * 1.2**2))
        logarithms += share[..., None] * np.log(vessel / tissue)
    return np.asarray(tissue * np.exp(logarithms) @ extinction)


def main() -> None:
    spectra = {row[0]: row[1:] for row in np.loadtxt(FOLDER / "spectra.csv", delimiter=",", skiprows=2)}
    images = GAIN * np.concatenate(
        [
            absorbed_energy(
                SIDE,
                PIXELS,
                partial(absorption, extinction=spectra[wavelength]),
                scattering,
                reflection=2.759,
                lights=[lambda x, y: np.exp(-((y / 2) ** 2))],
            )
            for wavelength, scattering in SCATTERING.items()
        ]
    )
    images += np.hypot(0.2, 0.03 * images) * np.random.default_rng(0).standard_normal(images.shape)
    np.save(FOLDER / "images.npy", images.astype(np.float32))


if __name__ == "__main__":
    main()
