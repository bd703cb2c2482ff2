"""Scoring a life that is counted in steps, and so holds any number of episodes.

Each step is credited with the return and the length of its episode. A plain mean over episodes
would give a thousand quick failures more weight than the long successes that followed them.
"""

from typing import NamedTuple

import numpy as np

from grnm_gym.agents.training import History

PARTS = 100  # of a life, in its learning curve
NO_EPISODES = History(np.zeros(0), np.zeros(0, np.int64))


class Lived(NamedTuple):
    """One life.

    Attributes:
        history: The episodes that ended, in order.
        unfinished: For each env, the episode that the budget cut short. Its length may be 0.
        tests: The greedy episodes that followed.
        envs: The env in which each episode of `history` ran, if there were several.
    """

    history: History
    unfinished: History
    tests: History = NO_EPISODES
    envs: np.ndarray | int = 0

    def counted(self) -> History:
        """The episodes that ended, and then any unfinished ones that count as they stand."""
        standing = [self._stands(env) for env in range(len(self.unfinished.lengths))]
        pairs = zip(self.history, self.unfinished, strict=True)
        return History(*(np.append(ended, cut[standing]) for ended, cut in pairs))

    def in_parts(self, parts: int) -> np.ndarray:
        """Two rows: the mean return and the mean length that each equal part is credited with."""
        count = len(self.unfinished.lengths)
        return np.mean([self._in_parts(env, parts) for env in range(count)], axis=0)

    def _of(self, env: int) -> History:
        own = np.broadcast_to(self.envs == env, len(self.history.lengths))
        return History(self.history.returns[own], self.history.lengths[own])

    def _stands(self, env: int) -> bool:
        """Part of a return says little, unless the episode has outlasted the one before it."""
        return bool(self.unfinished.lengths[env] > self._of(env).lengths[-1:].sum())

    def _in_parts(self, env: int, parts: int) -> list[np.ndarray]:
        ended = self._of(env)
        steps = np.append(ended.lengths, self.unfinished.lengths[env])
        ends = np.append(0, steps.cumsum())
        edges, rows = np.linspace(0, ends[-1], parts + 1), []
        for values, cut in zip(ended, self.unfinished, strict=True):
            credits = np.append(values, cut[env] if self._stands(env) else values[-1])
            sums = np.append(0, (credits * steps.astype(float)).cumsum())
            rows.append(np.diff(np.interp(edges, ends, sums)) / np.diff(edges))
        return rows
