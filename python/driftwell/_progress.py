"""How a caller asks for threads, and hears of progress."""

import sys
import time
from collections.abc import Callable
from typing import TypeAlias

from ._errors import require_count

# Given a stage's name and None as it begins, and then a remark and the share of the stage that is done.
Listener: TypeAlias = Callable[[str, float | None], object]

_SECONDS_BETWEEN_LINES = 2.0


class _Printer:
    def __init__(self) -> None:
        self._start = self._last = time.monotonic()

    def __call__(self, text: str, share: float | None) -> None:
        now = time.monotonic()
        if share is None or now - self._last > _SECONDS_BETWEEN_LINES:
            self._last = now
            print(f"[{now - self._start:7.2f} s] {text}", file=sys.stderr, flush=True)


def listener(progress: bool | Listener) -> Listener | None:
    if callable(progress):
        return progress
    return _Printer() if progress else None


def thread_count(threads: int | None) -> int | None:
    if threads is not None:
        require_count("threads", threads, 1, 1024)
    return threads
