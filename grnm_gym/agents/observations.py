"""Observations of any supported space, as flat tuples of numbers."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from grnm_gym import checks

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
    if isinstance(leaf, spaces.Box):
        low, high = leaf.low, leaf.high
    elif isinstance(leaf, spaces.MultiBinary):
        low, high = np.zeros(leaf.shape), np.ones(leaf.shape)
    else:
        low = leaf.start
        high = low + ((leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec) - 1)
    discrete = not isinstance(leaf, spaces.Box)
    pairs = zip(np.ravel(low), np.ravel(high), strict=True)
    return [Axis(float(a), float(b), discrete) for a, b in pairs]


def _outside(observation: Any, space: spaces.Space) -> ValueError:
    return ValueError(f"the observation {observation!r} does not fit the space {space}")


def _discrete_flattener(space: spaces.Discrete) -> Callable[[Any], Flat]:
    low, high = int(space.start), int(space.start) + int(space.n)

    def flatten(observation: Any) -> Flat:
        try:
            if low <= (index := operator.index(observation)) < high:
                return (index,)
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
            finite = math.isfinite(sum(values))
        except (TypeError, ValueError):
            raise _outside(observation, space) from None
        if not finite:
            raise ValueError(f"the observation {observation!r} holds NaN or infinity")
        if len(values) != size or (
            discrete and not all(a.low <= v <= a.high for a, v in zip(axes, values, strict=True))
        ):
            raise _outside(observation, space)
        return tuple(values)

    return flatten


def _composite_flattener(space: spaces.Tuple | spaces.Dict) -> Callable[[Any], Flat]:
    parts = [(key, flattener(child)) for key, child in _children(space)]

    def flatten(observation: Any) -> Flat:
        values: Flat = ()
        try:
            for key, flatten_part in parts:
                values += flatten_part(observation[key])
        except (LookupError, TypeError):
            raise _outside(observation, space) from None
        return values

    return flatten
