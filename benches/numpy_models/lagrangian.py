"""Navier–Stokes flow on the unit torus, from tracers that are all released and seen at the same times.

At this resolution dense matrices are faster than FFTs, since a call costs more than its arithmetic.
"""

import numpy as np

from .density import Array, Example, Frame, laplace_frame

# What the adjoint needs of a stage: the velocity on the grid, and at the tracers the factors of the modes
# and the derivatives of ψ.
Stage = tuple[Array, Array, Array]
# The velocity is (∂ψ/∂y, −∂ψ/∂x).
SIGNS = np.array([1.0, -1.0])


class Lagrangian:
    """Runge–Kutta steps with an integrating factor, on ψ's modes and then each tracer's x and y."""

    def __init__(self, example: Example) -> None:
        model, prior, data = (example.settings[section] for section in ("model", "prior", "data"))
        side, points = 2 * model["resolution"] + 1, 3 * model["resolution"] + 1
        self.side, self.first = side, side * side
        # Along an axis the functions are 1, √2 cos 2πkx and √2 sin 2πkx.
        index = np.arange(side)
        numbers, cosines = (index + 1) // 2, index[1::2]
        self.frequencies = 2 * np.pi * numbers
        self.phases = np.where((index > 0) & (index % 2 == 0), -np.pi / 2, 0)
        values, derivative = np.diag(np.where(index > 0, np.sqrt(2), 1)), np.zeros((side, side))
        derivative[cosines + 1, cosines] = -self.frequencies[cosines]
        derivative[cosines, cosines + 1] = self.frequencies[cosines]
        self.orders = np.hstack([values, values @ derivative, values @ derivative @ derivative])

        squares = np.add.outer(numbers**2, numbers**2).ravel()
        eigenvalues = 4 * np.pi**2 * squares
        self.places = np.argsort(squares, kind="stable")[1 : example.draw.size + 1]
        self.factors = eigenvalues[self.places] ** -0.5
        self.sds = prior["scale"] * squares[self.places] ** (-prior["smoothness"] / 2)
        self.precisions, self.start = self.sds**-2, example.draw

        # λ ∂ψ/∂t gains −(∂xx − ∂yy)(uv) − ∂xy(v² − u²).
        grid = np.cos(np.outer(np.arange(points) / points, self.frequencies) + self.phases) @ self.orders
        plain, sloped, bent = np.split(grid, 3, axis=1)
        self.to_grid = np.vstack([np.kron(plain, sloped), -np.kron(sloped, plain)])
        sums = np.vstack([np.kron(plain, bent) - np.kron(bent, plain), -np.kron(sloped, sloped)])
        self.from_grid = sums / (points**2 * np.where(squares > 0, eigenvalues, np.inf))

        table = example.columns("tracer", "t", "x", "y")
        times = np.unique(table[1])
        tracks = table[2:, np.lexsort(table[:2])].T.reshape(len(times), -1)
        self.origins, self.weight = tracks[0], data["noise"] ** -2
        rates = np.append(model["viscosity"] * eigenvalues, np.zeros_like(self.origins))
        # Each step's length, its decay over half of that, and what is seen at its end.
        self.steps: list[tuple[float, Array, Array | None]] = []
        for gap, seen in zip(np.diff(times), tracks[1:], strict=True):
            parts = max(1, int(np.ceil(gap * model["steps"] / np.ptp(times) - 1e-6)))
            decay = np.exp(-rates * gap / parts / 2)
            self.steps += [(gap / parts, decay, seen if part == parts - 1 else None) for part in range(parts)]

    def rate(self, state: Array, stages: list[Stage]) -> Array:
        stream, side = state[: self.first], self.side
        velocity = self.to_grid.dot(stream).reshape(2, -1)
        u, v = velocity[0], velocity[1]
        # Tracer × axis × order of the derivative × function.
        factors = np.cos(state[self.first :, None] * self.frequencies + self.phases).dot(self.orders)
        factors = factors.reshape(-1, 2, 3, side)
        partials = factors[:, 0] @ stream.reshape(side, side) @ factors[:, 1].transpose(0, 2, 1)
        stages.append((velocity, factors, partials))
        moves = partials.reshape(-1, 9)[:, 1:4:2] * SIGNS
        return np.concatenate([np.concatenate([u * v, v * v - u * u]).dot(self.from_grid), moves.ravel()])

    def pull_back(self, of_rate: Array, stage: Stage) -> Array:
        velocity, factors, partials = stage
        products = self.from_grid.dot(of_rate[: self.first]).reshape(2, -1)
        u, v, shear, strain = velocity[0], velocity[1], products[0], 2 * products[1]
        of_stream = np.concatenate([shear * v - strain * u, shear * u + strain * v]).dot(self.to_grid)
        of_u, of_v = of_rate[self.first :: 2, None], of_rate[self.first + 1 :: 2, None]
        of_tracers = (of_u * factors[:, 0, 0]).T.dot(factors[:, 1, 1])
        of_tracers -= (of_v * factors[:, 0, 1]).T.dot(factors[:, 1, 0])
        flat = partials.reshape(-1, 9)
        of_points = of_u * flat[:, 4:1:-2] - of_v * flat[:, 6:3:-2]
        return np.concatenate([of_stream + of_tracers.ravel(), of_points.ravel()])

    def evaluate(self, theta: Array) -> tuple[float, Array]:
        z, shrink = np.concatenate([np.zeros(self.first), self.origins]), self.precisions * theta
        z[self.places] = theta * self.factors
        stages: list[Stage] = []
        density, pulls = -shrink.dot(theta) / 2, []
        for h, e, seen in self.steps:
            k1, decayed = e * self.rate(z, stages), e * z
            k2 = self.rate(decayed + h / 2 * k1, stages)
            k3 = self.rate(decayed + h / 2 * k2, stages)
            k4 = self.rate(e * (decayed + h * k3), stages)
            z = e * (decayed + h / 6 * k1 + h / 3 * (k2 + k3)) + h / 6 * k4
            if seen is not None:
                residuals = seen - z[self.first :]
                residuals -= np.rint(residuals)
                pulls.append(self.weight * residuals)
                density -= pulls[-1].dot(residuals) / 2
        w = np.zeros_like(z)
        for h, e, seen in reversed(self.steps):
            if seen is not None:
                w[self.first :] += pulls.pop()
            s4, decayed = e * self.pull_back(h / 6 * w, stages.pop()), e * w
            third = h / 3 * decayed
            s3 = self.pull_back(third + h * s4, stages.pop())
            s2 = self.pull_back(third + h / 2 * s3, stages.pop())
            w = e * (decayed + s4 + s3 + s2) + self.pull_back(e * (third + h * s2) / 2, stages.pop())
        return density, w[self.places] * self.factors - shrink

    def frame(self) -> Frame:
        return laplace_frame(self, self.start, self.sds)
