"""The samplers on a user's own function."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Reals, reals
from ._errors import InputError
from ._native import Job
from ._options import FilePath, sampler_overrides
from ._posterior import Posterior, written
from ._progress import Listener, listener


def sample(
    function: Callable[[Reals], tuple[Any, Any]],
    initial: ArrayLike,
    output: FilePath | None = None,
    *,
    vectorized: bool = False,
    names: Sequence[str] = (),
    force: bool = False,
    progress: bool | Listener = False,
    **options: Any,
) -> Posterior:
    """Samples a density on all of R^d, with the warm-up, the stopping rule and the verdict of `run`.

    Args:
        function: Gives the log density at a point, up to a constant, and its gradient. NaN or an infinity
            rejects the point, and an exception ends the run. It is called on the caller's thread.
        initial: A point at which both are finite, from which the mode is sought.
        output: The posterior file. Without one, a temporary file lasts as long as the result.
        vectorized: Whether `function` takes rows of points, and gives a vector and rows of gradients.
        names: A name for each coordinate, which makes it a variable of its own in the place of `theta`.
        force: Whether an existing file may be replaced.
        progress: Whether to print each stage, or a function of a text and the share done.
        **options: Keys of the sampler, such as `seed`, `ess`, `draws`, `chains` and `method`.
    """
    start = reals(initial, "initial")
    if start.ndim != 1:
        raise InputError(f"initial must be a vector, not of the shape {start.shape}")
    overrides = sampler_overrides(options, ["vectorized", "names", "force", "progress"])

    def evaluate(memory: bytearray) -> tuple[bytes, bytes]:
        points = np.frombuffer(memory).reshape(-1, start.size)
        answers = [_answer(function(part), part.shape) for part in ([points] if vectorized else points)]
        return b"".join(answer[0] for answer in answers), b"".join(answer[1] for answer in answers)

    def write(path: Path) -> tuple[str, str]:
        journal = path.with_name(f"{path.name}.journal")
        is_another_runs = journal.exists()
        # With one thread, each call has the points of all chains.
        job = Job(path, force, 1, listener(progress))
        try:
            return job.sample(evaluate, start.tolist(), list(names), overrides)
        finally:
            # Nothing could show that a later function is the same, so there is no resuming.
            if not is_another_runs:
                journal.unlink(missing_ok=True)

    return written(output, write)


def _answer(pair: Any, shape: tuple[int, ...]) -> tuple[bytes, bytes]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"the function must return (log density, gradient), not {type(pair).__name__}")
    density, gradient = np.asarray(pair[0], dtype=np.float64), np.asarray(pair[1], dtype=np.float64)
    if (density.shape, gradient.shape) != (shape[:-1], shape):
        raise InputError(
            f"given the shape {shape}, the function must return the shapes {shape[:-1]} and {shape}, "
            f"not {density.shape} and {gradient.shape}"
        )
    return density.tobytes(), gradient.tobytes()
