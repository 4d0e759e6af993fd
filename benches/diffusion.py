"""Light in a square by finite volumes: images for Driftwell that its own solver did not make."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import splu

Array = NDArray[np.float64]
Field = Callable[[Array, Array], Array]

# An odd number, so that one cell's centre is the pixel's.
CELLS_PER_PIXEL = 3


def centres(side: float, count: int) -> Array:
    return (np.arange(count, dtype=np.float64) + 0.5) * side / count


def absorbed_energy(
    side: float, pixels: int, absorption: Field, scattering: float, reflection: float, lights: Sequence[Field]
) -> Array:
    """μφ at the pixels' centres, indexed by light, y and x."""
    count = CELLS_PER_PIXEL * pixels
    step, along = side / count, centres(side, count)
    x, y = np.meshgrid(along, along)
    mu = absorption(x, y)
    resistance = step / 2 * 3 * (mu + scattering)

    difference, identity = sparse.diags([-1.0, 1.0], [0, 1], (count - 1, count)), sparse.identity(count)
    operator = sparse.diags(step * mu.ravel())
    for across in (sparse.kron(identity, difference), sparse.kron(difference, identity)):
        operator += across.T @ sparse.diags(1 / (abs(across) @ resistance.ravel())) @ across

    leaks, loads = np.zeros_like(mu), np.zeros((len(lights), count, count))
    low, high = np.zeros(count), np.full(count, side)
    for edge, at in (
        (np.s_[:, 0], (low, along)),
        (np.s_[:, -1], (high, along)),
        (np.s_[0, :], (along, low)),
        (np.s_[-1, :], (along, high)),
    ):
        conductance = 1 / (2 * reflection + resistance[edge])
        leaks[edge] += conductance
        for load, light in zip(loads, lights, strict=True):
            load[edge] += conductance * light(*at)

    factor = splu((operator + sparse.diags(leaks.ravel())).tocsc(), permc_spec="MMD_AT_PLUS_A")
    fluence = np.stack([factor.solve(load.ravel()).reshape(mu.shape) for load in loads])
    middle = slice(CELLS_PER_PIXEL // 2, None, CELLS_PER_PIXEL)
    return np.asarray((mu * fluence)[:, middle, middle])
