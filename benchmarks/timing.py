"""The clock that every row shares. It needs only the standard library, so the peers use it too."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator

# Does some steps, and returns how many.
Work = Callable[[], int]


def seconds_per_step(work: Work, seconds: float = 0.4) -> float:
    """The fastest of repeated calls, after one to warm up. Noise only ever adds time."""
    work()
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < deadline:
        began = time.perf_counter()
        steps = work()
        times.append((time.perf_counter() - began) / steps)
    return min(times)


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Keep this thread, and the processes that it starts, on one core. Linux only."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
