"""The hop of a vacancy in a periodic Lennard-Jones lattice."""

import numpy as np

from .density import Array, Example, Frame, sine_waves

# How far beyond the cutoff pairs are listed, and the share of the cutoff at which the taper starts.
MARGIN = 0.4
TAPER = 0.8


def list_pairs(ends: Array, period: Array, reach: float) -> tuple[Array, Array]:
    """The images that come within reach on the straight way: ±1 as atom × pair, and shifts as axis × pair."""
    atoms = np.eye(ends.shape[1])
    first, second = np.tril_indices(len(atoms), -1)
    way = np.linspace(ends[0], ends[1], 9)
    most = int(reach / period.min()) + 2
    shifts = (np.indices([2 * most + 1] * 2).reshape(2, -1).T - most) * period
    gaps = (way[:, first] - way[:, second])[:, :, None] + shifts
    pairs, images = np.nonzero((np.linalg.norm(gaps, axis=-1) < reach).any(axis=0))
    return atoms[:, first[pairs]] - atoms[:, second[pairs]], shifts[images].T


class Vacancy:
    """−Σ |Δx|²/(2γ²h) − h Σ (|∇V|²/(2γ²) − ΔV/2), over the times between the ends."""

    def __init__(self, example: Example) -> None:
        model = example.settings["model"]
        self.step: float = model["duration"] / (model["points"] - 1)
        self.variance: float = 2 * model["temperature"]
        self.cutoff: float = model["cutoff"]
        self.path = example.draw.reshape(model["points"], -1, 2).copy()
        self.start = self.path[1:-1].flatten()
        period = model["spacing"] * np.array(model["lattice"]) * [1, np.sqrt(0.75)]
        self.incidence, self.shifts = list_pairs(self.path[[0, -1]], period, self.cutoff + MARGIN)

    def gaps(self, states: Array) -> Array:
        """From time × atom × axis to axis × time × pair."""
        return np.ascontiguousarray(states.transpose(2, 0, 1)) @ self.incidence + self.shifts[:, None]

    def derivatives(self, squares: Array) -> tuple[Array, Array, Array]:
        """The first three of the tapered pair potential, in the squared distance."""
        inverse = 1 / squares
        inverse2 = inverse * inverse
        inverse3 = inverse2 * inverse
        inverse6 = inverse3 * inverse3
        p0, p1 = 4 * (inverse6 - inverse3), (12 * inverse3 - 24 * inverse6) * inverse
        p2, p3 = (168 * inverse6 - 48 * inverse3) * inverse2, (240 * inverse3 - 1344 * inverse6) * inverse3
        onset = (TAPER * self.cutoff) ** 2
        rate = 1 / (self.cutoff**2 - onset)
        u = ((squares - onset) * rate).clip(0, 1)
        u2 = u * u
        both, slant = u - u2, 1 - 2 * u
        both2 = both * both
        t0, t1 = u2 * u2 * (((20 * u - 70) * u + 84) * u - 35) + 1, -140 * rate * both2 * both
        t2, t3 = -420 * rate**2 * both2 * slant, -840 * rate**3 * (both - 5 * both2)
        return (
            p1 * t0 + p0 * t1,
            p2 * t0 + 2 * p1 * t1 + p0 * t2,
            p3 * t0 + 3 * (p2 * t1 + p1 * t2) + p0 * t3,
        )

    def evaluate(self, state: Array) -> tuple[float, Array]:
        path, stiffness = self.path, 1 / (self.variance * self.step)
        path[1:-1] = state.reshape(len(path) - 2, -1, 2)
        rises, gaps = path[1:] - path[:-1], self.gaps(path[1:-1])
        squares = gaps[0] * gaps[0] + gaps[1] * gaps[1]
        first, second, third = self.derivatives(squares)
        # ∇V/2
        pulls = (first * gaps) @ self.incidence.T
        local = 2 * np.vdot(pulls, pulls) / self.variance - 4 * (first.sum() + np.vdot(squares, second))
        spread = (pulls / self.variance) @ self.incidence
        radial = 2 * (second * (gaps[0] * spread[0] + gaps[1] * spread[1] - 2) - squares * third)
        slopes = (first * spread + radial * gaps) @ self.incidence.T
        gradient = stiffness * (rises[1:] - rises[:-1]) - 4 * self.step * slopes.transpose(1, 2, 0)
        return float(-stiffness * np.vdot(rises, rises) / 2 - self.step * local), gradient.ravel()

    def frame(self) -> Frame:
        """The harmonic crystal: sine waves in time, by the normal modes of V's mean squared Hessian."""
        gaps = self.gaps(self.path)
        first, second, _ = self.derivatives((gaps * gaps).sum(axis=0))
        blocks = 4 * second * gaps[:, None] * gaps + 2 * first * np.eye(2)[:, :, None, None]
        size = self.path[0].size
        hessians = np.einsum("ap,ijtp,bp->taibj", self.incidence, blocks, self.incidence, optimize=True)
        hessians = hessians.reshape(-1, size, size)
        rates, modes = np.linalg.eigh((hessians @ hessians).mean(axis=0))
        waves, eigenvalues = sine_waves(len(self.path))
        sds = np.sqrt(self.variance / (eigenvalues[:, None] / self.step + self.step * rates))
        return Frame(
            self.start,
            lambda position: (waves @ (sds * position.reshape(sds.shape)) @ modes.T).ravel(),
            lambda gradient: (sds * (waves @ gradient.reshape(sds.shape) @ modes)).ravel(),
            np.zeros(sds.size),
        )
