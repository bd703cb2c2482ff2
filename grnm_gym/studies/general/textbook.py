"""Tabular learners as people write them by hand. They know nothing of this package."""

import random
from collections import defaultdict
from collections.abc import Callable
from typing import Any

BINS = 10
UNBOUNDED = 4.0  # where the bins end on an axis that has no limit


def binning(space: Any) -> Callable[[Any], Any]:
    """A function that makes an observation a table's key. A `Box` is cut into even bins."""
    if not hasattr(space, "low"):
        return lambda observation: observation
    axes = []
    for low, high in zip(space.low.tolist(), space.high.tolist(), strict=True):
        low, high = -UNBOUNDED if low < -1e30 else low, UNBOUNDED if high > 1e30 else high
        axes.append((low, BINS / (high - low)))
    return lambda observation: tuple(
        min(max(int((value - low) * scale), 0), BINS - 1)
        for value, (low, scale) in zip(observation.tolist(), axes, strict=True)
    )


class _Tabular:
    """ε-greedy on a table that starts at zero. It ignores action masks."""

    gamma = 0.99

    def __init__(self, env: Any, seed: int, lr: float = 0.1, eps: float = 0.1) -> None:
        self.lr, self.eps = lr, eps
        self.actions = int(env.action_space.n)
        self.key = binning(env.observation_space)
        self.random = random.Random(int(seed))
        self.q: dict[Any, list[float]] = defaultdict(self.zeros)

    def zeros(self) -> list[float]:
        return [0.0] * self.actions

    def act(self, observation: Any) -> int:
        if self.random.random() < self.eps:
            return self.random.randrange(self.actions)
        return self.greedy(self.key(observation))

    def greedy(self, state: Any) -> int:
        return self.any_best(self.q[state])

    def any_best(self, values: list[float]) -> int:
        best = max(values)
        if values.count(best) == 1:
            return values.index(best)
        return self.random.choice([action for action, value in enumerate(values) if value == best])


class QLearning(_Tabular):
    """One-step Q-learning (Watkins 1989), with γ = 0.99 and ties broken at random."""

    def learn(
        self,
        observation: Any,
        action: int,
        reward: float,
        next_observation: Any,
        terminated: bool,
        truncated: bool,
    ) -> None:
        onward = 0.0 if terminated else max(self.q[self.key(next_observation)])
        values = self.q[self.key(observation)]
        values[action] += self.lr * (reward + self.gamma * onward - values[action])


class SarsaLambda(_Tabular):
    """SARSA(λ) with replacing traces (Singh and Sutton 1996), γ = 0.99 and λ = 0.8.

    Ties go to the first action, as with `argmax`.
    """

    lam = 0.8

    def __init__(self, env: Any, seed: int, lr: float = 0.1, eps: float = 0.1) -> None:
        super().__init__(env, seed, lr, eps)
        self.traces: dict[tuple[Any, int], float] = {}
        self.planned: int | None = None

    def act(self, observation: Any) -> int:
        action, self.planned = self.planned, None
        return super().act(observation) if action is None else action

    def greedy(self, state: Any) -> int:
        values = self.q[state]
        return values.index(max(values))

    def learn(
        self,
        observation: Any,
        action: int,
        reward: float,
        next_observation: Any,
        terminated: bool,
        truncated: bool,
    ) -> None:
        q, state, following = self.q, self.key(observation), super().act(next_observation)
        onward = 0.0 if terminated else q[self.key(next_observation)][following]
        change = self.lr * (reward + self.gamma * onward - q[state][action])
        self.traces[state, action] = 1.0
        decay, kept = self.gamma * self.lam, {}
        for pair, trace in self.traces.items():
            q[pair[0]][pair[1]] += change * trace
            if trace > 0.01:
                kept[pair] = trace * decay
        self.traces, self.planned = ({}, None) if terminated or truncated else (kept, following)


class DoubleQLearning(_Tabular):
    """Double Q-learning (van Hasselt 2010), with γ = 0.95 and ties broken at random."""

    gamma = 0.95

    def __init__(self, env: Any, seed: int, lr: float = 0.1, eps: float = 0.1) -> None:
        super().__init__(env, seed, lr, eps)
        self.twin: dict[Any, list[float]] = defaultdict(self.zeros)

    def greedy(self, state: Any) -> int:
        return self.any_best([a + b for a, b in zip(self.q[state], self.twin[state], strict=True)])

    def learn(
        self,
        observation: Any,
        action: int,
        reward: float,
        next_observation: Any,
        terminated: bool,
        truncated: bool,
    ) -> None:
        chooser, judge = (self.q, self.twin) if self.random.random() < 0.5 else (self.twin, self.q)
        there = self.key(next_observation)
        onward = 0.0 if terminated else judge[there][self.any_best(chooser[there])]
        values = chooser[self.key(observation)]
        values[action] += self.lr * (reward + self.gamma * onward - values[action])


LEARNERS: dict[str, Callable[..., Any]] = {
    "Q-learning": QLearning,
    "SARSA(λ)": SarsaLambda,
    "double Q-learning": DoubleQLearning,
}
