"""The examples without a mesh, as NumPy densities with exact gradients, for the peer to sample."""

from collections.abc import Callable

from .bridge import Bridge
from .density import Example, Model
from .glm import Logistic
from .lagrangian import Lagrangian
from .smoothing import Smoothing
from .vacancy import Vacancy
from .xray import Xray

MODELS: dict[str, Callable[[Example], Model]] = {
    "bridge": Bridge,
    "vacancy": Vacancy,
    "smoothing": Smoothing,
    "lagrangian": Lagrangian,
    "xray": Xray,
    "glm": Logistic,
}
