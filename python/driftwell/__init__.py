"""Bayesian inverse problems in PDEs, fast and with checked uncertainty."""

from ._commands import map, merge, run
from ._errors import Error, InputError, UntrustworthyWarning
from ._model import Problem
from ._native import __version__
from ._posterior import Picture, Posterior, Summary, load
from ._sampling import sample

__all__ = [
    "Error",
    "InputError",
    "Picture",
    "Posterior",
    "Problem",
    "Summary",
    "UntrustworthyWarning",
    "__version__",
    "load",
    "map",
    "merge",
    "run",
    "sample",
]
