"""The clock that every row shares. It needs only the standard library, so the peers use it too."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator

# Does some steps, and returns how many.
Work = Callable[[], int]


def seconds_per_step(
    work: Work, seconds: float = 0.25, clock: Callable[[], float] = time.process_time
) -> float:
    """The fastest of repeated calls, after one to warm up. Noise only ever adds time.

    On one core, processor time is the wall time less what other programs took.
    """
    work()
    times: list[float] = []
    deadline = clock() + seconds
    while len(times) < 3 or clock() < deadline:
        began = clock()
        steps = work()
        times.append((clock() - began) / steps)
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
