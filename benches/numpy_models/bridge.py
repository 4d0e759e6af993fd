"""The bridge in the double well V = (x² − 1)²."""

import numpy as np

from .density import Array, Example, Frame, dense_frame, sine_waves

# The rate at which the path relaxes in a well. It is less than V″ there, since the wells are not harmonic.
RATE = 5.0


class Bridge:
    """−Σ Δx²/(2γ²h) − h Σ (V′²/(2γ²) − V″/2), over the points between the ends."""

    def __init__(self, example: Example) -> None:
        model = example.settings["model"]
        self.step: float = model["duration"] / (model["points"] - 1)
        self.variance: float = model["gamma"] ** 2
        self.path, self.start = example.draw.copy(), example.draw[1:-1]

    def evaluate(self, x: Array) -> tuple[float, Array]:
        path, stiffness, weight = self.path, 1 / (self.variance * self.step), 16 * self.step / self.variance
        path[1:-1] = x
        rises, squares = path[1:] - path[:-1], x * x
        # V′/4
        slopes = x * (squares - 1)
        density = 6 * self.step * x.dot(x) - (stiffness * rises.dot(rises) + weight * slopes.dot(slopes)) / 2
        local = 12 * self.step * x + slopes * (weight - 3 * weight * squares)
        return density, stiffness * (rises[1:] - rises[:-1]) + local

    def frame(self) -> Frame:
        """An Ornstein–Uhlenbeck bridge in sine waves, so that the sampler can adapt the scale of each."""
        waves, eigenvalues = sine_waves(len(self.path))
        precisions = (eigenvalues / self.step + self.step * RATE**2) / self.variance
        line = np.linspace(self.path[0], self.path[-1], len(self.path))[1:-1]
        return dense_frame(line, waves / np.sqrt(precisions), self.start)
