"""Shards on an executor. Everything travels as bytes, so the workers need no shared disk.

What a shard is asked to do depends only on the results so far, and never on where or how often it ran.
"""

import json
import logging
import math
import tempfile
from collections import Counter
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from ._errors import Error, InputError
from ._native import Job, Specification
from ._posterior import require_free
from ._progress import Listener

_ATTEMPTS = 3
_EXTENSIONS = 4
_log = logging.getLogger("driftwell")


class Client(Protocol):
    """Dask's client."""

    def get_executor(self, **options: Any) -> Executor: ...


Workers: TypeAlias = Executor | Client


@dataclass(frozen=True)
class _Task:
    problem: str
    files: tuple[tuple[str, bytes], ...]
    goal: str
    shard: int
    threads: int | None
    earlier: bytes | None


@dataclass(frozen=True)
class _Result:
    shard: int
    file: bytes
    summary: dict[str, Any]


def _run_shard(task: _Task) -> _Result:
    with tempfile.TemporaryDirectory(prefix="driftwell-") as folder:
        copies = [Path(folder, f"{n}.input{Path(name).suffix}") for n, (name, _) in enumerate(task.files)]
        for copy, (_, content) in zip(copies, task.files, strict=True):
            copy.write_bytes(content)
        output = Path(folder, "shard.h5")
        if task.earlier is not None:
            output.write_bytes(task.earlier)
        problem = Specification.parse(task.problem, [task.goal] if task.goal else []).with_files(copies)
        try:
            summary, _ = Job(output, False, task.threads, None).run(problem, True, task.shard)
        except Error as error:
            message = str(error)
            for copy, (name, _) in zip(copies, task.files, strict=True):
                message = message.replace(str(copy), name)
            raise type(error)(message) from None
        return _Result(task.shard, output.read_bytes(), json.loads(summary))


class Cluster:
    """Runs the shards of one problem, here in turn if there is no executor, and merges them."""

    def __init__(
        self, problem: Specification, workers: Workers | None, threads: int | None, progress: Listener | None
    ) -> None:
        self._problem, self._threads, self._progress = problem, threads, progress
        executor: Any = workers
        # Dask must not take a second attempt for the first, and answer from its cache.
        executor = executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
        if executor is not None and not hasattr(executor, "submit"):
            raise InputError(f"executor must be a concurrent.futures executor or a Dask client: {workers!r}")
        self._executor: Executor | None = executor
        try:
            self._files = tuple((str(path), path.read_bytes()) for path in problem.files())
        except OSError as error:
            raise InputError(f"{error.filename} cannot be read: {error.strerror}") from None

    def run(self, shards: range, output: Path, force: bool) -> tuple[str, str]:
        ess = self._problem.ess()
        with tempfile.TemporaryDirectory(prefix="driftwell-") as folder:
            paths = {shard: Path(folder, f"shard-{shard}.h5") for shard in shards}
            summaries = self._advance(paths, "" if ess is None else f"sampler.ess={ess / len(shards)!r}")
            # Merging cuts chains to the shortest, so bring all up to the longest.
            draws = max(summary["draws"] for summary in summaries.values())
            for extension in range(_EXTENSIONS + 1):
                behind = {shard: paths[shard] for shard in shards if summaries[shard]["draws"] < draws}
                summaries |= self._advance(behind, f"sampler.draws={draws}")
                require_free(output, force or extension > 0)
                job = Job(output, force or extension > 0, self._threads, self._progress)
                verdict = job.merge(list(paths.values()), self._problem)
                merged = json.loads(verdict[0])
                if ess is None or _has_mixed(merged, ess) or any(map(_is_spent, summaries.values())):
                    break
                draws = math.ceil(draws * min(max(1.1 * ess / (merged["ess"] or 1.0), 1.25), 4.0))
            return verdict

    def _advance(self, paths: dict[int, Path], goal: str) -> dict[int, dict[str, Any]]:
        """Brings the files of some shards to a goal, and gives their summaries."""
        summaries = {}
        with closing(self._results(paths, goal)) as results:
            for result in results:
                paths[result.shard].write_bytes(result.file)
                summaries[result.shard] = result.summary
                if self._progress is not None:
                    text = f"shard {result.shard} is at draw {result.summary['draws']}"
                    self._progress(text, len(summaries) / len(paths))
        return summaries

    def _results(self, paths: dict[int, Path], goal: str) -> Generator[_Result, None, None]:
        def task(shard: int, threads: int | None) -> _Task:
            earlier = paths[shard].read_bytes() if paths[shard].exists() else None
            return _Task(self._problem.to_toml(), self._files, goal, shard, threads, earlier)

        waiting, failures = list(paths), Counter[int]()
        running: dict[Future[_Result], int] = {}
        try:
            while waiting or running:
                while waiting and self._executor is not None:
                    try:
                        future = self._executor.submit(_run_shard, task(waiting[0], self._threads or 1))
                    except BrokenExecutor as error:
                        _log.warning(
                            "the executor is broken, so the shards that are left run here: %s", error
                        )
                        self._executor = None
                    else:
                        running[future] = waiting.pop(0)
                if waiting:
                    yield _run_shard(task(waiting.pop(0), self._threads))
                    continue
                # On Windows, a wait without end would not hear Ctrl-C.
                for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                    shard = running.pop(future)
                    try:
                        yield future.result()
                    except InputError:
                        raise
                    except Exception as error:
                        failures[shard] += 1
                        if failures[shard] == _ATTEMPTS:
                            raise Error(f"shard {shard} failed {_ATTEMPTS} times: {error!r}") from error
                        _log.warning("shard %d was lost, and is run again: %r", shard, error)
                        waiting.append(shard)
        finally:
            for future in running:
                future.cancel()


def _has_mixed(summary: dict[str, Any], ess: float) -> bool:
    agrees = all(check["passed"] for check in summary["checks"] if check["name"] == "rhat")
    return agrees and (summary["ess"] or 0.0) >= ess


def _is_spent(summary: dict[str, Any]) -> bool:
    return any(check["name"] == "budget" for check in summary["checks"])
