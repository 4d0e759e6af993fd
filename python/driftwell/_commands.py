"""The commands that turn a problem into a posterior."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ._cluster import Cluster, Workers
from ._errors import InputError, require_count
from ._native import Job
from ._options import FilePath, Source, specified
from ._posterior import Posterior, require_free, written
from ._progress import Listener, listener, thread_count

_KEYWORDS = ["force", "threads", "progress"]


def run(
    problem: Source,
    output: FilePath | None = None,
    *,
    force: bool = False,
    resume: bool = False,
    shard: int = 0,
    shards: int | None = None,
    executor: Workers | None = None,
    threads: int | None = None,
    progress: bool | Listener = False,
    **options: Any,
) -> Posterior:
    """Samples the posterior of a problem, as `driftwell run` does.

    Args:
        problem: The path of a problem file, or a dict of its sections, with arrays in the place of files.
        output: The posterior file. Without one, a temporary file lasts as long as the result.
        force: Whether an existing file may be replaced.
        resume: Whether to go on from an interrupted or a finished run in `output`.
        shard: Runs that differ only in this have independent chains. With `shards`, it is the first.
        shards: The number of runs to merge. They share an `ess` goal.
        executor: A `concurrent.futures` executor or a Dask client to run the shards on.
        threads: One for each core by default, or on an executor one for each shard.
        progress: Whether to print each stage, or a function of a text and the share done.
        **options: Overrides: keys of the sampler (`seed=1`), sections (`prior={"modes": 50}`) or dotted
            keys (`**{"output.probes": points}`). None removes a key.

    Raises:
        InputError: The problem, an option or a file is at fault.
        Error: The computation failed.
    """
    require_count("shard", shard, 0, 2**63)
    _require_path(output)
    threads, hearer = thread_count(threads), listener(progress)
    if resume and (output is None or force or shards is not None):
        raise InputError("resume=True needs an output to go on from, and goes with neither force nor shards")
    if shards is not None or executor is not None:
        require_count("shards", shards, 1, 100_000)
    with specified(problem, options, [*_KEYWORDS, "resume", "shard", "shards", "executor"]) as checked:

        def write(path: Path) -> tuple[str, str]:
            if shards is None:
                return Job(path, force, threads, hearer).run(checked, resume, shard)
            require_free(path, force)
            return Cluster(checked, executor, threads, hearer).run(range(shard, shard + shards), path, force)

        return written(output, write)


def map(
    problem: Source,
    output: FilePath | None = None,
    *,
    force: bool = False,
    threads: int | None = None,
    progress: bool | Listener = False,
    **options: Any,
) -> Posterior:
    """Stops at the mode and its Laplace approximation, as `driftwell map` does. See `run` for arguments."""
    _require_path(output)
    threads, hearer = thread_count(threads), listener(progress)
    with specified(problem, options, _KEYWORDS) as checked:
        return written(output, lambda path: Job(path, force, threads, hearer).map(checked))


def merge(
    shards: Iterable[Posterior | FilePath],
    output: FilePath | None = None,
    *,
    force: bool = False,
    threads: int | None = None,
) -> Posterior:
    """Puts the chains of runs that differ in shard or seed side by side, and judges them afresh."""
    if isinstance(shards, str):
        raise InputError("merge takes a list of posteriors or of paths")
    # The list keeps temporary files alive.
    parts = list(shards)
    paths = [part.path if isinstance(part, Posterior) else part for part in parts]
    return written(output, lambda path: Job(path, force, thread_count(threads), None).merge(paths, None))


def _require_path(output: object) -> None:
    if not isinstance(output, str | os.PathLike | None):
        advice = '; give the keys of [output] as **{"output.probes": ...}' * isinstance(output, Mapping)
        raise InputError(f"output is the path of the posterior file, not {type(output).__name__}{advice}")
