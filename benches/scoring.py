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


def score(draws: NDArray[np.float64], reference: Path) -> Score:
    """Judges draws of ln f, as chain × draw × probe."""
    table = np.genfromtxt(reference, names=True, delimiter=",")
    means, sds = table["mean_ln_f"], table["sd_ln_f"]
    dataset = arviz.convert_to_dataset(draws)
    sizes = [arviz.ess(dataset, method=method)["x"] for method in ("bulk", "tail")]
    # ArviZ takes a chain that never moves for a perfect one.
    moving = bool((draws != draws[:, :1]).any(axis=1).all())
    pooled = draws.reshape(-1, len(means))
    return Score(
        ess=float(np.min(sizes)) if moving else 0.0,
        mean_shift=float(np.abs((pooled.mean(axis=0) - means) / sds).max()),
        sd_shift=float(np.abs(pooled.std(axis=0) / sds - 1).max()),
    )
