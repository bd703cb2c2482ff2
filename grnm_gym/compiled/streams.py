"""Random streams for compiled code.

Any record with a uint64 field `stream` owns one (SplitMix64, by Steele, Lea and Flood). It is
eight bytes of plain data, so a life replays exactly in a Python loop, a compiled loop or a copy.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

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
    return int(_mix(np.array([seed], np.uint64) ^ purpose)[0])  # type: ignore[arg-type, call-overload]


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


def pcg_from(seed: int) -> np.ndarray:
    """The state and the increment of `np.random.default_rng(seed)`, as four int64."""
    state = np.random.PCG64(seed).state["state"]
    words = [state[part] >> shift & 2**64 - 1 for part in ("state", "inc") for shift in (0, 64)]
    return np.array(words, np.uint64).view(np.int64)


@intrinsic
def _pcg_bits(_: Any, words: Any) -> Any:
    """O'Neill's PCG64: step a 128-bit congruential generator, fold it, and rotate that."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide, word = ir.IntType(128), ir.IntType(64)
        data = context.make_array(words)(context, builder, values[0]).data
        place, increment = (
            builder.bitcast(builder.gep(data, [word(at)]), wide.as_pointer()) for at in (0, 2)
        )
        state = builder.mul(builder.load(place, align=8), wide(0x2360ED051FC65DA44385DF649FCCF645))
        state = builder.add(state, builder.load(increment, align=8))
        builder.store(state, place, align=8)
        high = builder.trunc(builder.lshr(state, wide(64)), word)
        folded = builder.xor(high, builder.trunc(state, word))
        rotate = builder.module.declare_intrinsic(
            "llvm.fshr", [word], ir.FunctionType(word, [word] * 3)
        )
        return builder.call(rotate, [folded, folded, builder.lshr(high, word(58))])

    return types.uint64(words), emit


@inlined
def numpy_random(words: np.ndarray) -> float:
    """Draw from [0, 1) what NumPy's `Generator.random` would, given what `pcg_from` gave."""
    return float(np.int64(_pcg_bits(words) >> np.uint64(11))) * 2.0**-53
