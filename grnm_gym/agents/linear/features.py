"""Tile coding, with a plain table as its simplest case, and hashing as its largest.

Each axis is cut into levels, fine enough that a level lies in one tile of every tiling. A
look-up table holds each level's share of the feature index in each tiling, so encoding is one
row per axis, added up. Hashing only fills that table with random numbers.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from grnm_gym import checks
from grnm_gym.agents.linear.observations import Axis, Flat, axes_of
from grnm_gym.compiled.jit import Record, inlined, records
from grnm_gym.compiled.lanes import filled, load, store, width_of
from grnm_gym.compiled.trig import clip

# A pair (low, high) over all continuous axes, a Box, or {axis: (low, high)} for some of them.
Bounds = tuple[Any, Any] | spaces.Box | Mapping[int, tuple[float, float]]

_UNBOUNDED = 1e30  # older envs write infinity as float32's largest number
_DEFAULT_TABLE_SIZE = 2**20


@inlined
def encode(coder: Record, shares: np.ndarray, observation: Flat, active: np.ndarray) -> None:
    """Write the index of each active feature. Values beyond the bounds count as at them."""
    count = width_of(coder.region)
    index = filled(np.uint32(0), count)
    for axis in range(len(observation)):
        level = (observation[axis] - coder.low[axis]) * coder.scale[axis]
        row = coder.first_row[axis] + int(clip(level, 0.0, coder.top[axis]))
        index += load(shares, row * count, count)
    store(active, 0, load(coder.region, 0, count) + (index & coder.mask))


class Features:
    """The binary features of an observation space.

    Args:
        space: The observation space.
        limit: The most features that may be allocated.
        bounds: Where the tiles lie, instead of the space's own bounds.
        tilings: Overlapping grids. By default 10 for up to two continuous axes, else 8.
        tiles: Tiles along each continuous axis, as one number or one per axis. By default 10
            for up to two continuous axes, 6 for up to four, else 4.
        bias: Add a feature that is always on.
        table_size: The number of features beyond which they are hashed.

    Attributes:
        size: The number of features.
        active: How many are on at once.
        hashed: Whether distant observations may share a feature.
    """

    def __init__(
        self,
        space: spaces.Space,
        limit: int,
        bounds: Bounds | None = None,
        tilings: int | None = None,
        tiles: int | Sequence[int] | None = None,
        bias: bool = False,
        table_size: int | None = None,
    ) -> None:
        axes = axes_of(space)
        continuous = sum(not axis.discrete for axis in axes)
        if not continuous:
            for name, value in (("bounds", bounds), ("tilings", tilings), ("tiles", tiles)):
                if value is not None:
                    raise ValueError(f"{name}= has no effect on the discrete space {space}")
        self.axes = _bounded(axes, bounds)
        self.bias = checks.flag("bias", bias)
        if tilings is None:
            tilings = 1 if not continuous else 10 if continuous <= 2 else 8
        self.tilings = checks.whole("tilings", tilings, high=checks.MAX_TILINGS)
        self.active = self.tilings + self.bias
        self.tiles = _tiles_per_axis(self.axes, tiles, continuous)

        if table_size is None:
            table_size = min(limit, _DEFAULT_TABLE_SIZE) if continuous else limit
        table_size = checks.whole("table_size", table_size, self.active, limit)
        region = math.prod(self.tiles)
        self.hashed = region * self.tilings + self.bias > table_size
        if self.hashed:
            region = 2 ** int(math.log2((table_size - self.bias) // self.tilings))
        self.size = region * self.tilings + self.bias
        self.coder, self.shares = self._tables(region, equal_shifts=continuous <= 2)

    def _tables(self, region: int, equal_shifts: bool) -> tuple[np.ndarray, np.ndarray]:
        pairs = list(zip(self.axes, self.tiles, strict=True))
        # The last level of a continuous axis is its upper bound alone.
        levels = [n if axis.discrete else (n - 1) * self.tilings + 2 for axis, n in pairs]
        if sum(levels) * self.active > checks.MAX_WEIGHTS:
            raise ValueError(
                f"the axes have {sum(self.tiles):,} tiles or values between them, which is past "
                f"the limit of {checks.MAX_WEIGHTS // (self.tilings * self.active):,}"
            )
        shape = (len(pairs),)
        coder = records(
            [(name, np.float64, shape) for name in ("low", "scale", "top")]
            + [("first_row", np.int64, shape), ("region", np.uint32, (self.active,))]
            + [("mask", np.uint32)]
        )
        coder["low"] = [axis.low for axis in self.axes]
        coder["scale"] = [_scale(axis, n) for axis, n in zip(self.axes, levels, strict=True)]
        coder["top"] = np.subtract(levels, 1)
        coder["first_row"] = np.cumsum(levels) - levels
        # Unhashed, a tile's tilings lie side by side, so that a step stays within a few pages.
        coder["region"] = np.arange(self.active) * (region if self.hashed else 1)
        coder["region"][0, self.tilings :] = region * self.tilings
        coder["mask"] = region - 1 if self.hashed else 2**32 - 1

        shares = np.zeros((sum(levels), self.active), np.uint32)  # the bias's column stays 0
        tiling, stride, odd = np.arange(self.tilings), self.tilings, 1
        for index, (axis, count) in enumerate(pairs):
            tile = np.arange(levels[index])[:, None]
            if not axis.discrete:
                tile = np.minimum((tile + odd * tiling % self.tilings) // self.tilings, count - 1)
                odd += 0 if equal_shifts else 2
            rows = shares[coder["first_row"][0, index] :][: levels[index], : self.tilings]
            if self.hashed:
                # A bit generator's raw output is the same in every NumPy, so saved agents last.
                noise = np.random.PCG64(index).random_raw((count, self.tilings))
                rows[:] = noise[tile, tiling] % region
            else:
                rows[:] = tile * stride
                stride *= count
        return coder, shares.ravel()


def _scale(axis: Axis, levels: int) -> float:
    if axis.discrete or axis.high == axis.low:
        return float(axis.discrete)
    return (levels - 1) / (axis.high - axis.low)


def _tiles_per_axis(axes: list[Axis], tiles: Any, continuous: int) -> list[int]:
    if tiles is None:
        tiles = 10 if continuous <= 2 else 6 if continuous <= 4 else 4
    counts = list(tiles) if np.ndim(tiles) else [tiles] * continuous
    if len(counts) != continuous:
        raise ValueError(f"tiles has {len(counts)} entries for {continuous} continuous dimensions")
    remaining = iter(counts)
    return [
        int(axis.high - axis.low) + 1 if axis.discrete else checks.whole("tiles", next(remaining))
        for axis in axes
    ]


def _bounded(axes: list[Axis], bounds: Bounds | None) -> list[Axis]:
    continuous = [index for index, axis in enumerate(axes) if not axis.discrete]
    axes = list(axes)
    for index, pair in _bounds_by_axis(bounds, continuous).items():
        if index not in continuous:
            raise ValueError(f"bounds names dimension {index!r}; the continuous are {continuous}")
        if np.shape(pair) != (2,) or not pair[0] < pair[1]:
            raise ValueError(f"the bounds of dimension {index} must be low < high, not {pair}")
        axes[index] = Axis(float(pair[0]), float(pair[1]), discrete=False)
    unbounded = [i for i in continuous if max(-axes[i].low, axes[i].high) > _UNBOUNDED]
    if unbounded:
        example = ", ".join(f"{index}: (-3, 3)" for index in unbounded[:4])
        raise ValueError(
            f"observation dimensions {unbounded} are unbounded; say where their values lie, "
            f"as in bounds={{{example}}}"
        )
    return axes


def _bounds_by_axis(bounds: Any, continuous: list[int]) -> Mapping[int, Any]:
    if bounds is None or isinstance(bounds, Mapping):
        # JSON turns the keys into text.
        return {int(index): pair for index, pair in (bounds or {}).items()}
    if isinstance(bounds, spaces.Box):
        bounds = (bounds.low, bounds.high)
    try:
        low, high = (np.broadcast_to(np.ravel(x).astype(float), len(continuous)) for x in bounds)
    except TypeError, ValueError:
        raise ValueError(
            f"bounds must be (low, high), each one number or {len(continuous)}, "
            f"or {{dimension: (low, high)}}, not {bounds!r}"
        ) from None
    return dict(zip(continuous, zip(low.tolist(), high.tolist(), strict=True), strict=True))
