"""A linear learner's actions: those of a `Discrete` space, or a grid of levels in a `Box`."""

import itertools
import operator
from typing import Any

import numpy as np
from gymnasium import spaces

from grnm_gym import checks


class Choices:
    """The actions of a space, numbered from 0.

    Attributes:
        count: How many there are.
        levels: For a `Box`, the number of levels along each dimension.
        grid: For a `Box`, a row for each action.
    """

    def __init__(self, space: Any, levels: int | None = None) -> None:
        self.space, self.levels, self.grid = space, levels, np.zeros((0, 0))
        if isinstance(space, spaces.Discrete):
            if levels is not None:
                raise ValueError("levels= has no effect on Discrete actions")
            self.first, count = int(space.start), space.n
        elif isinstance(space, spaces.Box) and space.is_bounded():
            usual = 5 if space.low.size == 1 else 3
            self.levels = checks.whole("levels", usual if levels is None else levels, 2)
            count = self.levels**space.low.size
        else:
            raise TypeError(f"the action space must be Discrete or a bounded Box, not {space}")
        what = "levels ** dimensions" if self.levels else "the number of actions"
        self.count = checks.whole(what, count, high=checks.MAX_ACTIONS)
        if self.levels:
            steps = np.linspace(space.low.ravel(), space.high.ravel(), self.levels).T
            self.grid = np.array(list(itertools.product(*steps))).astype(space.dtype).astype(float)

    def action(self, index: Any) -> Any:
        """The action with this number, or an array of them for an array."""
        if not self.levels:
            return index + self.first
        return self.grid[index].reshape(np.shape(index) + self.space.shape).astype(self.space.dtype)

    def index(self, action: Any) -> int:
        """An action's number, or -1 if it has none. In a `Box`, that of the nearest."""
        try:
            if not self.levels:
                index = operator.index(action) - self.first
                return index if 0 <= index < self.count else -1
            distances = np.abs(self.grid - np.reshape(action, self.grid.shape[1])).sum(axis=1)
        except TypeError, ValueError:
            return -1
        return int(distances.argmin()) if np.isfinite(distances[0]) else -1

    def as_mask(self, mask: Any) -> np.ndarray:
        """Check a mask, which has a 1 for each action that may be taken."""
        given = np.asarray(mask)
        if given.shape != (self.count,) or given.dtype.kind not in "biuf":
            raise ValueError(
                f"an action mask must be {self.count} zeros and ones, not {mask!r}; "
                "to ignore masks, build the agent with action_masks=False"
            )
        return given != 0
