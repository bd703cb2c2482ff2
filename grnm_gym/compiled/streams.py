"""Random streams for compiled code.

Any record with a uint64 field `stream` owns one (SplitMix64, by Steele, Lea and Flood). It is
eight bytes of plain data, so a life replays exactly in a Python loop, a compiled loop or a copy.
"""

import numpy as np

from grnm_gym.compiled.jit import Record, inlined

STREAM = ("stream", np.uint64)

# An env and an agent that share a seed must not share their numbers.
ENV_STREAM = np.uint64(0x243F6A8885A308D3)
AGENT_STREAM = np.uint64(0x13198A2E03707344)


@inlined
def _mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def seed_stream(owner: Record, seed: np.uint64, purpose: np.uint64) -> None:
    """Start the owner's stream from a seed, for `ENV_STREAM` or `AGENT_STREAM`."""
    owner.stream = _mix(seed ^ purpose)


def stream_from(seed: int, purpose: np.uint64) -> int:
    """The state that `seed_stream` gives, for use outside compiled code."""
    return int(_mix(np.array([seed], np.uint64) ^ purpose)[0])  # type: ignore[arg-type, index]


@inlined
def random(owner: Record) -> float:
    """Draw from [0, 1)."""
    owner.stream += np.uint64(0x9E3779B97F4A7C15)
    return float(np.int64(_mix(owner.stream) >> np.uint64(11))) * 2.0**-53


@inlined
def uniform(owner: Record, low: float, high: float) -> float:
    """Draw from [low, high)."""
    return low + (high - low) * random(owner)


@inlined
def below(owner: Record, count: int) -> int:
    """Draw from 0, 1, ..., count - 1."""
    return int(random(owner) * count)
