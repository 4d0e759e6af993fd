"""Logistic regression with an intercept, and one prior sd for all slopes."""

import numpy as np

from .density import Array, Example, Frame, laplace_frame

# Driftwell's default prior sd of the intercept, when the columns are centred.
INTERCEPT_SD = 5.0


class Logistic:
    """Σ yη − ln(1 + exp η) for η = Xβ, and a Gaussian prior."""

    def __init__(self, example: Example) -> None:
        model, scale = example.settings["model"], example.settings["prior"]["scale"]
        table = example.columns(model["response"], *model["predictors"])
        response, predictors = table[0], table[1:]
        self.design = np.vstack([predictors, np.ones_like(response)])
        self.totals, self.start = self.design @ response, example.draw
        self.means, self.sds = np.zeros(len(table)), np.full(len(table), float(scale))
        self.means[-1] = np.log((response.sum() + 0.5) / ((1 - response).sum() + 0.5))
        self.sds[-1] = np.hypot(INTERCEPT_SD, 2 * scale * np.linalg.norm(predictors.mean(axis=1)))
        self.precisions = self.sds**-2

    def evaluate(self, beta: Array) -> tuple[float, Array]:
        # One exponential serves both parts. It overflows only hundreds of sds from the mode.
        odds, offsets = np.exp(beta.dot(self.design)), beta - self.means
        sums, pull = 1 + odds, self.precisions * offsets
        density = self.totals.dot(beta) - np.log(sums).sum() - pull.dot(offsets) / 2
        return density, self.totals - self.design.dot(odds / sums) - pull

    def frame(self) -> Frame:
        return laplace_frame(self, self.start, self.sds)
