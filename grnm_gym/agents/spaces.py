"""The supported Gymnasium spaces as JSON values, so that a saved agent needs no env."""

import math
from typing import Any, Literal

import msgspec
import numpy as np
from gymnasium import spaces

from grnm_gym import checks


class _Discrete(msgspec.Struct, tag="Discrete", forbid_unknown_fields=True, omit_defaults=True):
    n: int
    start: int
    dtype: str = "int64"


class _Array(msgspec.Struct, tag="array", forbid_unknown_fields=True, omit_defaults=True):
    kind: Literal["Box", "MultiDiscrete", "MultiBinary"]
    shape: tuple[int, ...]
    dtype: str
    low: list[int | float | None]  # JSON has no infinity
    high: list[int | float | None]
    by_shape: bool = False  # MultiBinary([3]) does not equal MultiBinary(3)


class _Tuple(msgspec.Struct, tag="Tuple", forbid_unknown_fields=True):
    parts: list[SavedSpace]


class _Dict(msgspec.Struct, tag="Dict", forbid_unknown_fields=True):
    parts: list[tuple[str | int, SavedSpace]]


SavedSpace = _Discrete | _Array | _Tuple | _Dict


def limits_of(leaf: Any) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest value of each number in a space that is not a `Tuple` or `Dict`."""
    if isinstance(leaf, spaces.Box):
        return leaf.low.ravel(), leaf.high.ravel()
    if isinstance(leaf, spaces.MultiBinary):
        return np.zeros(math.prod(leaf.shape), int), np.ones(math.prod(leaf.shape), int)
    counts = leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec
    return np.ravel(leaf.start), np.ravel(leaf.start + (counts - 1))


def describe(space: Any) -> SavedSpace:
    """What a file holds of a space."""
    if isinstance(space, spaces.Tuple):
        return _Tuple([describe(part) for part in space])
    if isinstance(space, spaces.Dict):
        if not all(isinstance(key, str | int) for key in space):
            raise TypeError(f"only text and whole numbers can be saved as keys: {list(space)}")
        return _Dict([(key, describe(part)) for key, part in space.items()])
    if isinstance(space, spaces.Discrete):
        return _Discrete(int(space.n), int(space.start), np.dtype(space.dtype).name)
    kinds = (spaces.Box, spaces.MultiDiscrete, spaces.MultiBinary)
    kind: Any = next(kind.__name__ for kind in kinds if isinstance(space, kind))
    low, high = ((ends + 0).tolist() for ends in limits_of(space))  # + 0 makes bools numbers
    return _Array(
        kind, space.shape, space.dtype.name, low, high, np.ndim(getattr(space, "n", 0)) > 0
    )


def rebuild(saved: SavedSpace) -> spaces.Space:
    """The inverse of `describe`."""
    if isinstance(saved, _Tuple):
        return spaces.Tuple(map(rebuild, saved.parts))
    if isinstance(saved, _Dict):
        parts: Any = [(key, rebuild(part)) for key, part in saved.parts]
        return spaces.Dict(parts)
    dtype: Any = np.dtype(saved.dtype)
    if isinstance(saved, _Discrete):
        n = checks.whole("the size of a Discrete space", saved.n, high=2**63 - 1)
        start = checks.whole("its start", saved.start, -(2**63), 2**63 - n)
        typed = {} if dtype == np.int64 else {"dtype": dtype}  # Gymnasium 1.1 takes none
        return spaces.Discrete(n, start=start, **typed)
    low, high = (
        np.reshape([infinity if end is None else end for end in ends], saved.shape).astype(dtype)
        for ends, infinity in ((saved.low, -math.inf), (saved.high, math.inf))
    )
    if not (low <= high).all():
        raise ValueError(f"a {saved.kind} space has a lower bound above its upper one")
    if saved.kind == "Box":
        return spaces.Box(low, high, saved.shape, dtype)
    if saved.kind == "MultiBinary":
        return spaces.MultiBinary(saved.shape if saved.by_shape or low.ndim != 1 else low.size)
    return spaces.MultiDiscrete(high - low + 1, dtype, start=low)
