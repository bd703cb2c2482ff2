"""The register of signals, and the arithmetic that they share."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from grnm_gym.compiled.jit import Record, inlined

Reader = Callable[[Record, Record, Record], float]


class Signal(NamedTuple):
    """A built-in signal: its function, the readings it needs, and the fields it remembers in."""

    read: Reader
    needs: int
    life_fields: list[Any]
    episode_fields: list[Any]


SIGNALS: dict[str, Signal] = {}


def signal(
    needs: int = 0, life: Iterable[Any] = (), episode: Iterable[Any] = ()
) -> Callable[[Reader], Reader]:
    """Register a function as the signal of its name. A field given by name alone is a float."""

    def register(read: Reader) -> Reader:
        fields = [(each, np.float64) if isinstance(each, str) else each for each in life]
        SIGNALS[read.__name__] = Signal(inlined(read), needs, fields, list(episode))
        return read

    return register


@inlined
def share(part: float, whole: float) -> float:
    """part / whole, or one half while there is nothing to go by."""
    return part / whole if whole > 0 else 0.5


@inlined
def toward(mean: float, value: float, rate: float) -> float:
    """A running mean's next value. It stops short of subnormal numbers, which are slow."""
    mean += rate * (value - mean)
    return mean if abs(mean) > 1e-200 else 0.0


@inlined
def usual(life: Record, mean: float, value: float, rate: float) -> float:
    """As `toward`, for a mean over steps that is a plain average until it has 1 / rate values."""
    return toward(mean, value, max(rate, life.step_share))


@inlined
def squashed(value: float, unit: float) -> float:
    """½ + ½ value / (|value| + unit)."""
    return share(value + abs(value) + unit, 2 * (abs(value) + unit))
