"""A problem's forward map and log posterior, for other samplers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Reals
from ._errors import InputError
from ._native import Model
from ._options import Source, specified
from ._progress import Listener, listener, thread_count


class Problem:
    """A problem on the mesh and with the modes that `run` would choose, which takes the same arguments.

    A point is θ, then whichever of the backgrounds, jumps, gain, offset, boundary modes, scale and noise are
    unknown, each as its logarithm if it is positive. Any number of threads may call the methods at once.

    Attributes:
        dim: The length of a point.
        names: The name of each of its coordinates.
        mode: The most probable point, with an unknown scale or noise at its estimate.
        observations: The number of observations.
    """

    def __init__(
        self,
        problem: Source,
        *,
        threads: int | None = None,
        progress: bool | Listener = False,
        **options: Any,
    ) -> None:
        with specified(problem, options, ["threads", "progress"]) as checked:
            self._model = Model(checked, thread_count(threads), listener(progress))
        self.names: list[str] = self._model.names()
        self.dim: int = len(self.names)
        self.mode: Reals = np.array(self._model.mode())
        self.observations: int = self._model.observations()

    def forward(self, theta: ArrayLike) -> Reals:
        """The predicted observations at a point, or a row of them for each row of points."""
        points = self._points(theta)
        if not np.isfinite(points).all():
            raise InputError("theta must be finite")
        signals = [np.frombuffer(self._model.forward(row.tobytes())) for row in np.atleast_2d(points)]
        return np.reshape(signals, (*points.shape[:-1], self.observations))

    def log_density_and_gradient(self, theta: ArrayLike) -> tuple[Any, Reals]:
        """The log posterior up to a constant, and its gradient: a float and a vector for a point, or a vector
        and rows for rows of points. Where the equation cannot be solved they are −∞ and zero.
        """
        points = self._points(theta)
        if points.ndim == 1:
            density, gradient = self._model.at_point(points.tobytes())
            return density, np.frombuffer(gradient)
        densities, gradients = self._model.at_points(points.tobytes())
        return np.frombuffer(densities), np.frombuffer(gradients).reshape(points.shape)

    def _points(self, theta: ArrayLike) -> Reals:
        points = np.asarray(theta, dtype=np.float64)
        if points.ndim not in (1, 2) or points.shape[-1] != self.dim:
            raise InputError(
                f"theta must have the shape ({self.dim},) or (n, {self.dim}), not {points.shape}"
            )
        return points

    def __repr__(self) -> str:
        return f"<Problem of {self.dim} parameters and {self.observations} observations>"
