"""Compares a posterior file of the Aristoff–Bangerth benchmark with its published means."""

import argparse
from pathlib import Path

import arviz
import h5py
import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posterior", type=Path, help="with a probe in each block, in the order of the means")
    parser.add_argument("means", type=Path, help="a table of x, y, mean and two_standard_errors")
    options = parser.parse_args()
    table = np.genfromtxt(options.means, delimiter=",", names=True)
    published, published_error = table["mean"], table["two_standard_errors"] / 2
    with h5py.File(options.posterior) as file:
        assert np.allclose(file["mesh/probes"], np.column_stack([table["x"], table["y"]]))
        draws = np.moveaxis(file["posterior/probe"][...], -1, 0)

    means = draws.mean(axis=(1, 2))
    errors = np.array([arviz.mcse(block) for block in draws]).ravel()
    known = 2 * published_error < 1e-3 * published
    scores = (np.abs(means - published) / np.hypot(errors, published_error))[known]
    print(f"least bulk ESS: {min(arviz.ess(block) for block in draws):.0f}")
    print(f"worst of the {known.sum()} means known to 0.1%: {scores.max():.2f} combined standard errors")
    print(f"sum of squared relative errors: {np.sum((means / published - 1) ** 2):.3g}")
    if scores.max() > 4:
        raise SystemExit("A mean disagrees.")


if __name__ == "__main__":
    main()
