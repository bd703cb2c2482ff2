"""Observations of any supported space, as flat tuples of numbers."""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from grnm_gym import checks
from grnm_gym.agents.spaces import limits_of

Flat = tuple[float, ...]

# Features keep a row for each value of an axis, so a larger `Discrete` is read as several digits.
LARGEST_AXIS = 2**21
_DIGIT = 2**16


class Axis(NamedTuple):
    """One number of an observation. `high` is a value that it can take."""

    low: float
    high: float
    discrete: bool


def axes_of(space: spaces.Space) -> list[Axis]:
    """The axes of a space, in the order that `flattener` gives their values."""
    count = sum(math.prod(leaf.shape or ()) for leaf in _leaves(space))
    checks.whole("the number of dimensions in an observation", count, high=checks.MAX_DIMENSIONS)
    return [axis for leaf in _leaves(space) for axis in _leaf_axes(leaf)]


def flattener(space: spaces.Space) -> Callable[[Any], Flat]:
    """A function that checks an observation and returns its numbers."""
    if isinstance(space, spaces.Discrete):
        return _discrete_flattener(space)
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return _composite_flattener(space)
    return _array_flattener(space)


def unbatched(space: spaces.Space, observations: Any) -> list[Any] | None:
    """The observations in a batch such as a vector env gives, or None if this is no batch."""
    if not isinstance(space, spaces.Tuple | spaces.Dict):
        return list(observations) if np.ndim(observations) > len(space.shape or ()) else None
    try:
        parts: Any = {key: unbatched(child, observations[key]) for key, child in _children(space)}
    except LookupError, TypeError:
        raise _outside(observations, space) from None
    if None in parts.values():
        return None
    if len(set(map(len, parts.values()))) > 1:
        raise ValueError("the parts of this batch of observations differ in length")
    return [dict(zip(parts, row, strict=True)) for row in zip(*parts.values(), strict=True)]


def _children(space: spaces.Tuple | spaces.Dict) -> list[tuple[Any, spaces.Space]]:
    return list(space.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces))


def _leaves(space: spaces.Space) -> Iterator[spaces.Space]:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        for _, child in _children(space):
            yield from _leaves(child)
    elif isinstance(
        space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    ):
        yield space
    else:
        raise TypeError(
            f"the observation space {space} is not supported; use Box, Discrete, "
            "MultiDiscrete, MultiBinary, or a Tuple or Dict of those"
        )


def _leaf_axes(leaf: Any) -> list[Axis]:
    if isinstance(leaf, spaces.Discrete) and leaf.n > LARGEST_AXIS:
        last = int(leaf.n) - 1
        return [Axis(0, min(last // place, _DIGIT - 1), True) for place in _places(last)]
    discrete = not isinstance(leaf, spaces.Box)
    return [Axis(float(a), float(b), discrete) for a, b in zip(*limits_of(leaf), strict=True)]


def _places(last: int) -> list[int]:
    return [_DIGIT**power for power in range(4) if _DIGIT**power <= last]


def _outside(observation: Any, space: spaces.Space) -> ValueError:
    return ValueError(f"the observation {observation!r} does not fit the space {space}")


def _discrete_flattener(space: spaces.Discrete) -> Callable[[Any], Flat]:
    low, high = int(space.start), int(space.start) + int(space.n)
    places = _places(high - low - 1) if high - low > LARGEST_AXIS else None

    def flatten(observation: Any) -> Flat:
        try:
            if low <= (index := operator.index(observation)) < high:
                return tuple((index - low) // p % _DIGIT for p in places) if places else (index,)
        except TypeError:
            pass
        raise _outside(observation, space)

    return flatten


def _array_flattener(space: spaces.Space) -> Callable[[Any], Flat]:
    axes = _leaf_axes(space)
    size, discrete = len(axes), not isinstance(space, spaces.Box)

    def flatten(observation: Any) -> Flat:
        try:
            values = np.asarray(observation).ravel().tolist()
            finite = all(map(math.isfinite, values))
        except TypeError, ValueError, OverflowError:
            raise _outside(observation, space) from None
        if not finite:
            raise ValueError(f"the observation {observation!r} holds NaN or infinity")
        if len(values) != size or (discrete and not all(map(_takes, axes, values, strict=True))):
            raise _outside(observation, space)
        return tuple(values)

    def flatten_vector(observation: Any) -> Flat:
        """The usual case, in a third of the time."""
        try:
            values = observation.tolist()
            if len(values) == size and math.isfinite(sum(values)):
                return tuple(values)
        except AttributeError, TypeError, OverflowError:
            pass
        return flatten(observation)

    return flatten if discrete or space.shape != (size,) else flatten_vector


def _takes(axis: Axis, value: float) -> bool:
    return axis.low <= value <= axis.high and value == int(value)


def _composite_flattener(space: spaces.Tuple | spaces.Dict) -> Callable[[Any], Flat]:
    parts = [(key, flattener(child)) for key, child in _children(space)]

    def flatten(observation: Any) -> Flat:
        values: Flat = ()
        try:
            if len(observation) == len(parts):
                for key, flatten_part in parts:
                    values += flatten_part(observation[key])
                return values
        except LookupError, TypeError:
            pass
        raise _outside(observation, space)

    return flatten
