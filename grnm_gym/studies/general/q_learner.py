"""A tabular Q-learner as people write them, to stand for agents that expose nothing."""

from __future__ import annotations

import random
from typing import Any


class QLearner:
    """One-step Q-learning with γ = 0.99, over any hashable observations."""

    def __init__(self, env: Any, seed: int, lr: float = 0.1, eps: float = 0.1) -> None:
        self.lr, self.eps = lr, eps
        self._actions = range(env.action_space.n)
        self._random = random.Random(seed)
        self._table: dict[Any, list[float]] = {}

    def act(self, observation: Any) -> int:
        values = self._values(observation)
        if self._random.random() < self.eps:
            return self._random.choice(self._actions)
        best = max(values)
        return self._random.choice([action for action in self._actions if values[action] == best])

    def learn(
        self, here: Any, action: int, reward: float, there: Any, terminated: bool, truncated: bool
    ) -> None:
        target = reward + (0.0 if terminated else 0.99 * max(self._values(there)))
        values = self._values(here)
        values[action] += self.lr * (target - values[action])

    def _values(self, observation: Any) -> list[float]:
        return self._table.setdefault(observation, [0.0] * len(self._actions))
