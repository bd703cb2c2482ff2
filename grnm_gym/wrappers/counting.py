"""Numbering an env's discrete observations and actions, so that signals can count them."""

import math
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from grnm_gym import checks

_MASK = 2**62 - 1


def is_countable(env: Any) -> bool:
    """Whether an env's observations and actions are all small collections of whole numbers."""
    return _is_discrete(env.observation_space) and _is_discrete(env.action_space)


def _is_discrete(space: gym.Space) -> bool:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return all(map(_is_discrete, space.values() if isinstance(space, Mapping) else space))
    whole = space.shape is not None and np.dtype(space.dtype).kind in "biu"
    return whole and math.prod(space.shape or ()) <= checks.MAX_DIMENSIONS


def number_of(value: Any) -> int:
    """A whole number as it is, and a collection of them as a hash that every process shares."""
    if type(value) is int or isinstance(value, np.integer):
        return int(value) & _MASK
    if isinstance(value, Mapping):
        value = list(value.values())
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return hash(tuple(map(number_of, value))) & _MASK
    return hash(value) & _MASK if isinstance(value, int | float) else 0
