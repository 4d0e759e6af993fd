"""The signal with the drift F = 2x − 2x³, seen through G = x."""

import numpy as np
from scipy.linalg import cholesky_banded
from scipy.linalg.blas import dtbmv, dtbsv

from .density import Array, Example, Frame

# About |F′| in the wells. Any rate from 1.5 to 5 does nearly as well.
RATE = 5.0


class Smoothing:
    """ln ζ(x₀) − Σ (Δx − hF)²/(2γ²h) − Σ (Δy − hx)²/(2σ²h)."""

    def __init__(self, example: Example) -> None:
        model, prior, data = (example.settings[section] for section in ("model", "prior", "data"))
        steps, rises = np.diff(example.columns("t", "y"))
        self.steps, self.start = steps, example.draw
        self.stiffness = 1 / (model["gamma"] ** 2 * steps)
        # x + hF = x (linear − cubic x²)
        self.linear, self.cubic = 1 + 2 * steps, 2 * steps
        # The data and the start's prior together are a Gaussian with a diagonal precision.
        self.precisions = np.append(steps, 0) / data["noise"] ** 2
        self.pulls = np.append(rises, 0) / data["noise"] ** 2
        self.precisions[0] += prior["start_sd"] ** -2
        self.pulls[0] += np.ravel(prior["start"])[0] / prior["start_sd"] ** 2

    def evaluate(self, x: Array) -> tuple[float, Array]:
        before = x[:-1]
        bend = self.cubic * before * before
        surprises = x[1:] - before * (self.linear - bend)
        forces, gradient = self.stiffness * surprises, self.pulls - self.precisions * x
        density = (x.dot(gradient) + x.dot(self.pulls) - forces.dot(surprises)) / 2
        gradient[1:] -= forces
        gradient[:-1] += forces * (self.linear - 3 * bend)
        return density, gradient

    def frame(self) -> Frame:
        """The posterior of an Ornstein–Uhlenbeck signal, whose Cholesky factor has two bands."""
        decay, bands = 1 - RATE * self.steps, np.zeros((2, len(self.start)))
        bands[0, 1:], bands[1] = -self.stiffness * decay, self.precisions
        bands[1, 1:] += self.stiffness
        bands[1, :-1] += self.stiffness * decay**2
        root = np.asfortranarray(cholesky_banded(bands))
        centre = dtbsv(1, root, dtbsv(1, root, self.pulls, trans=1))
        return Frame(
            centre,
            lambda position: dtbsv(1, root, position),
            lambda gradient: dtbsv(1, root, gradient, trans=1),
            dtbmv(1, root, self.start - centre),
        )
