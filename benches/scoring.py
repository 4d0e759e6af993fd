"""How many independent draws a run is worth, and how far it is from a reference posterior."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

with warnings.catch_warnings(action="ignore", category=FutureWarning):
    import arviz


@dataclass(frozen=True)
class Score:
    """Each is the worst over the probes."""

    ess: float
    mean_shift: float
    """In reference sds."""
    sd_shift: float
    """As a share of the reference sd."""


def least_ess(draws: NDArray[np.float64]) -> float:
    """Bulk or tail, of draws as chain × draw × quantity."""
    dataset = arviz.convert_to_dataset(draws)
    sizes = [arviz.ess(dataset, method=method)["x"] for method in ("bulk", "tail")]
    # ArviZ takes a chain that never moves for a perfect one.
    return float(np.min(sizes)) if (draws != draws[:, :1]).any(axis=1).all() else 0.0


def score(draws: NDArray[np.float64], reference: Path) -> Score:
    """Judges draws of ln f, as chain × draw × probe."""
    table = np.genfromtxt(reference, names=True, delimiter=",")
    means, sds = table["mean_ln_f"], table["sd_ln_f"]
    pooled = draws.reshape(-1, len(means))
    return Score(
        ess=least_ess(draws),
        mean_shift=float(np.abs((pooled.mean(axis=0) - means) / sds).max()),
        sd_shift=float(np.abs(pooled.std(axis=0) / sds - 1).max()),
    )
