"""What the models share: their input, their interface, and coordinates that suit a sampler."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

Array = NDArray[np.float64]

# The step of a central difference, in prior sds.
DIFFERENCE = 1e-5


@dataclass(frozen=True)
class Example:
    """A problem as Driftwell resolved it."""

    settings: dict[str, Any]
    data: Path | None
    draw: Array
    """One of Driftwell's draws; a path has its ends."""

    def columns(self, *names: str) -> Array:
        """A row for each named column of the data."""
        assert self.data is not None
        table = np.genfromtxt(self.data, names=True, delimiter=",")
        return np.array([table[name] for name in names])


@dataclass(frozen=True)
class Frame:
    """State = centre + push(position), where the position is roughly a standard normal."""

    centre: Array
    push: Callable[[Array], Array]
    pull: Callable[[Array], Array]
    """The transpose of `push`."""
    start: Array
    """The chain's first position."""


class Model(Protocol):
    def evaluate(self, state: Array, /) -> tuple[float, Array]:
        """The log density up to a constant, and its gradient."""

    def frame(self) -> Frame: ...


def dense_frame(centre: Array, factor: Array, start: Array) -> Frame:
    return Frame(centre, factor.dot, factor.T.dot, np.linalg.solve(factor, start - centre).astype(np.float64))


def laplace_frame(model: Model, start: Array, sds: Array) -> Frame:
    """Whitens by the Hessian at the mode nearest to `start`. The prior's `sds` scale the search."""

    def cost(scaled: Array) -> tuple[float, Array]:
        density, gradient = model.evaluate(sds * scaled)
        return -density, -sds * gradient

    mode = minimize(cost, start / sds, jac=True, method="L-BFGS-B", options={"maxcor": 30}).x
    changes = np.array(
        [cost(mode + step)[1] - cost(mode - step)[1] for step in DIFFERENCE * np.eye(len(sds))]
    )
    root = np.linalg.cholesky((changes + changes.T) / (4 * DIFFERENCE))
    return dense_frame(sds * mode, sds[:, None] * np.linalg.inv(root).T, start)


def sine_waves(points: int) -> tuple[Array, Array]:
    """The orthonormal eigenvectors and the eigenvalues of minus the second difference between fixed ends."""
    numbers = np.arange(1, points - 1)
    angles = np.pi * numbers / (points - 1)
    return np.sqrt(2 / (points - 1)) * np.sin(np.outer(numbers, angles)), 2 - 2 * np.cos(angles)
