"""Seeds for lives, kept apart by purpose, so that nothing is reported on a seed that chose it."""

import numpy as np
from numpy.typing import NDArray

from grnm_gym import checks

# A purpose's position is part of every result: append, never reorder.
PURPOSES = ("evaluate", "evolve", "select", "tune", "validate", "show")

_PURPOSE_BITS = 3
STREAM_LENGTH = 2 ** (31 - _PURPOSE_BITS)


def run_seeds(seed: int, count: int, purpose: str, start: int = 0) -> NDArray[np.int64]:
    """Return `count` distinct life seeds, from position `start` of one purpose's stream.

    Two purposes never share a life seed, whatever their `seed`. A longer request begins with
    the shorter one. All are below 2³¹, which any library's seeding function accepts.
    """
    stream = PURPOSES.index(checks.one_of("purpose", purpose, PURPOSES))
    checks.whole("the number of runs", count, 0, STREAM_LENGTH)
    origin = int(np.random.SeedSequence([checks.seed(seed), stream]).generate_state(1)[0])
    positions = origin + checks.whole("start", start, 0) + np.arange(count, dtype=np.int64)
    return (positions % STREAM_LENGTH) << _PURPOSE_BITS | stream
