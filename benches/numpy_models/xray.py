"""The non-Abelian X-ray transform on the unit disk.

A quaternion w + xi + yj + zk is the pair (w + xi, y + zi), which halves the array operations in a product.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .density import Array, Example, Frame, laplace_frame

Complex = NDArray[np.complexfloating[Any, Any]]
Quaternions = tuple[Complex, Complex]

GAUSS = 0.5 + np.array([-1, 1]) * np.sqrt(3) / 6
TWIST = np.sqrt(3) / 12


def product(a: Complex, b: Complex, c: Complex, d: Complex) -> Quaternions:
    return a * c - b * d.conj(), a * d + b * c.conj()


def cross(a: Array, b: Array) -> Array:
    """Along the first axis, and several times as fast as `np.cross`."""
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def interpolated_cosines(places: Array, count: int, cells: int) -> Array:
    """The first cosines on [−1, 1], through the cubics of Driftwell's grid, as cosine × place."""
    scaled = (places + 1) * cells / 2
    cell = np.minimum(scaled.astype(int), cells - 1)
    s = scaled - cell
    inner, outer = s * (s - 1) / 6, (s + 1) * (s - 2) / 2
    weights = np.array([inner * (2 - s), outer * (s - 1), -outer * s, inner * (s + 1)])
    table = np.sqrt(2) * np.cos(np.pi / cells * np.outer(np.arange(count), np.arange(-1, cells + 2)))
    table[0] = 1
    values: Array = (table[:, cell + np.arange(4)[:, None]] * weights).sum(axis=1)
    return values


def quadratic_forms(observed: Array) -> Array:
    """For each 3 × 3 matrix Y, Davenport's K with qᵀKq = tr(UᵀY), where U is the rotation by q."""
    trace, forms = np.trace(observed), np.empty((4, 4, observed.shape[2]))
    transposed = observed.transpose(1, 0, 2)
    forms[0, 0] = trace
    forms[0, 1:] = forms[1:, 0] = (observed - transposed)[[2, 0, 1], [1, 2, 0]]
    forms[1:, 1:] = observed + transposed - np.eye(3)[:, :, None] * trace
    return forms


class Xray:
    """Σ tr(UᵀY)/σ² and a Gaussian prior, with U from Magnus's steps of order four."""

    def __init__(self, example: Example) -> None:
        model, prior, data = (example.settings[section] for section in ("model", "prior", "data"))
        numbers = np.indices([prior["modes"]] * 2).reshape(2, -1)
        squares = (numbers**2).sum(axis=0)
        kept = np.argsort(squares, kind="stable")[: example.draw.size // 3]
        self.sds = np.repeat(prior["scale"] * (1.0 + squares[kept]) ** (-prior["smoothness"] / 2), 3)
        self.precisions, self.start = self.sds**-2, example.draw.ravel()

        # With the longest rays first, those that take any one step are a leading slice.
        table = example.columns("x0", "y0", "x1", "y1", *(f"u{i}{j}" for i in "123" for j in "123"))
        table = table[:, np.argsort(-np.hypot(*(table[2:4] - table[:2])))]
        entries, spans = table[:2], table[2:4] - table[:2]
        lengths = np.hypot(*spans)
        counts = np.minimum(np.ceil(lengths / 2 * model["steps"]), model["steps"]).astype(int)
        steps, self.rays = np.nonzero(np.arange(counts[0])[:, None] < counts)
        firsts = np.searchsorted(steps, np.arange(counts[0] + 1))
        self.slices = [
            (slice(before, before + end - first), slice(first, end))
            for before, first, end in zip(firsts, firsts[1:], firsts[2:], strict=False)
        ]
        self.exits = firsts[counts - 1] + np.arange(len(counts))
        self.forms = quadratic_forms(table[4:].reshape(3, 3, -1)) / data["noise"] ** 2

        def basis(node: float) -> Array:
            points = entries[:, self.rays] + spans[:, self.rays] * (steps + node) / counts[self.rays]
            x, y = (interpolated_cosines(axis, prior["modes"], model["resolution"]) for axis in points)
            values: Array = x[numbers[0, kept]] * y[numbers[1, kept]] * (lengths / counts)[self.rays]
            return values

        # Magnus's vector is mean + mean × slant, and both of those are linear in the modes.
        first, second = map(basis, GAUSS)
        self.basis = np.hstack([-(first + second) / 2, TWIST * (second - first)])

    def evaluate(self, theta: Array) -> tuple[float, Array]:
        fields, count = theta.reshape(-1, 3).T @ self.basis, len(self.rays)
        mean, slant = fields[:, :count], fields[:, count:]
        turn = mean + cross(mean, slant)
        squares = np.einsum("ks,ks->s", turn, turn) + 1e-30
        angle = np.sqrt(squares)
        cos, half = np.cos(angle / 2), np.sin(angle / 2) / angle
        own = np.empty((2, count), complex)
        own[0].real, own[0].imag, own[1].real, own[1].imag = np.vstack([cos, half * turn])
        a, b = own.copy()
        for before, now in self.slices:
            a[now], b[now] = product(a[now], b[now], a[before], b[before])
        c, d = a[self.exits], b[self.exits]
        exits = np.array([c.real, c.imag, d.real, d.imag])
        pulls, shrink = np.einsum("ijr,jr->ir", self.forms, exits), self.precisions * theta
        density = np.vdot(exits, pulls) - shrink.dot(theta) / 2

        # In the frame that turns with a ray its torque is constant, so the adjoint needs no loop.
        c, d = product(c.conj(), -d, pulls[0] + 1j * pulls[1], pulls[2] + 1j * pulls[3])
        c, d = product(*product(a, b, 1j * c.imag[self.rays], d[self.rays]), a.conj(), -b)
        torque, sinc = np.array([c.imag, d.real, d.imag], np.float64), 2 * half * cos
        along = np.einsum("ks,ks->s", turn, torque) * (1 - sinc) / squares
        slope = sinc * torque + along * turn - 2 * half * half * cross(turn, torque)
        of_fields = np.hstack([slope + cross(slant, slope), cross(slope, mean)])
        return float(density), (self.basis @ of_fields.T).ravel() - shrink

    def frame(self) -> Frame:
        return laplace_frame(self, self.start, self.sds)
