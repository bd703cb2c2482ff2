"""Checking actions, and putting them in the one form that compiled rules read."""

import math
import operator
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from grnm_gym import checks
from grnm_gym.compiled.jit import HoldsKernels, kernel
from grnm_gym.compiled.trig import clip


def actions_for(actions: int | spaces.Discrete | spaces.Box) -> DiscreteActions | BoxActions:
    """The checker for a number of actions, or for a space of them."""
    if isinstance(actions, spaces.Box):
        return BoxActions(actions)
    if isinstance(actions, spaces.Discrete) and actions.start == 0:
        return DiscreteActions(int(actions.n))
    if isinstance(actions, spaces.Space):
        raise TypeError(f"actions must be a count, a Discrete from 0 or a Box, not {actions}")
    return DiscreteActions(actions)


class DiscreteActions(HoldsKernels):
    """Actions numbered from 0. Rules get an int."""

    example = 0

    def __init__(self, count: int) -> None:
        self._count = checks.whole("actions", count, high=checks.MAX_ACTIONS)
        self.space: spaces.Space = spaces.Discrete(self._count)

    def one(self, action: Any) -> int:
        """Return the action as an int."""
        try:
            index = operator.index(action)
        except TypeError:
            index = -1
        if not 0 <= index < self._count:
            raise ValueError(
                f"action must be a whole number from 0 to {self._count - 1}, not {action!r}"
            )
        return index

    def many(self, actions: Any, envs: int) -> np.ndarray:
        """Return one action per env, as a contiguous array of int64."""
        given = np.asarray(actions)
        if given.shape != (envs,) or given.dtype.kind not in "iub":
            raise ValueError(
                f"actions must be whole numbers of shape ({envs},), "
                f"not {given.dtype} of shape {given.shape}"
            )
        indices = np.ascontiguousarray(given, np.int64)
        if not self._all_below(indices, self._count):
            env = np.argmax((indices < 0) | (indices >= self._count))
            raise ValueError(
                f"actions must be from 0 to {self._count - 1}, but env {env} got {given[env]}"
            )
        return indices

    @cached_property
    def _all_below(self) -> Callable[..., bool]:
        return kernel(_check_actions, np.zeros(1, np.int64), 0)


class BoxActions(HoldsKernels):
    """Continuous actions. Rules get a float64 array, clipped to the bounds as Gymnasium's are."""

    def __init__(self, space: spaces.Box) -> None:
        if len(space.shape) != 1 or not np.issubdtype(space.dtype, np.floating):
            raise TypeError(f"a Box of actions must be one-dimensional and of floats, not {space}")
        self._size = checks.whole("the size of an action", space.shape[0], high=checks.MAX_ACTIONS)
        self._bounds = np.array([space.low, space.high], np.float64)
        self.space: spaces.Space = space
        self.example = np.zeros(self._size)

    def one(self, action: Any) -> np.ndarray:
        """Return a clipped copy of the action."""
        return self._clipped("action", action, (self._size,))

    def many(self, actions: Any, envs: int) -> np.ndarray:
        """Return a clipped copy of the actions, one row per env."""
        return self._clipped("actions", actions, (envs, self._size))

    def _clipped(self, name: str, actions: Any, shape: tuple[int, ...]) -> np.ndarray:
        given = np.asarray(actions)
        if given.shape != shape or given.dtype.kind not in "fiub":
            raise ValueError(
                f"{name} must be numbers of shape {shape}, not {given.dtype} of shape {given.shape}"
            )
        values = given.astype(np.float64, order="C")
        if not self._clip(values.reshape(-1, self._size), self._bounds):
            raise ValueError(f"{name} must be finite, not {given}")
        return values

    @cached_property
    def _clip(self) -> Callable[..., bool]:
        return kernel(_clip_actions, self._bounds, self._bounds)


def _check_actions(actions: np.ndarray, count: int) -> bool:
    valid = True
    for env in range(len(actions)):
        valid &= (actions[env] >= 0) & (actions[env] < count)
    return valid


def _clip_actions(actions: np.ndarray, bounds: np.ndarray) -> bool:
    finite = True
    for env in range(actions.shape[0]):
        for axis in range(actions.shape[1]):
            finite &= math.isfinite(actions[env, axis])
            actions[env, axis] = clip(actions[env, axis], bounds[0, axis], bounds[1, axis])
    return finite
