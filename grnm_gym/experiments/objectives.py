"""What a search aims at: quick learning, a good final policy, or no bad lives."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grnm_gym import checks
from grnm_gym.lives.runner import Runner

Scores = NDArray[np.float64]


class Objective(NamedTuple):
    """How lives are scored, and how several add up.

    Attributes:
        name: What users call it.
        greedy: The weight of the greedy policy in a life's score. Learning has the rest.
        tail: The weight of the worst tenth of the lives. The mean of all has the rest.
        tests: Greedy episodes after each life.
        fewest: Lives that a candidate needs before a race may drop it.
    """

    name: str
    greedy: float = 0.0
    tail: float = 0.0
    tests: int = 0
    fewest: int = 1

    def parts(self, runner: Any, candidate: Any, seeds: Any) -> Scores:
        """Two scores for each seed's life: while it learns, and as a greedy policy."""
        if not self.greedy:
            return np.transpose([runner.scores(candidate, seeds)] * 2)
        return self.parts_of(runner.lives(candidate, seeds, self.tests), runner)

    def parts_of(self, lives: Any, runner: Any) -> Scores:
        """The same, from a `Result`. One that does not count is a copy of the other."""
        # A user's score function has a unit of its own, which cannot be mixed with a return.
        counts = self.greedy == 1 or (self.greedy and not callable(runner.task.score))
        return np.transpose([lives.scores, lives.greedy_scores if counts else lives.scores])

    def scores(self, parts: Scores) -> Scores:
        """One score for each life."""
        return _blend(parts[..., 0], parts[..., 1], self.greedy)

    def credits(self, scores: Scores) -> Scores:
        """A number for each life along the last axis, such that their mean is the objective.

        The mean of the worst k of n is q + n/k · mean(min(score - q, 0)), where q is the best of
        those k (Rockafellar and Uryasev, 2000).
        """
        if not self.tail:
            return scores
        runs = scores.shape[-1]
        tenth = math.ceil(runs / 10)
        edge = np.sort(scores)[..., tenth - 1, None]
        shortfall = np.subtract(scores, edge, out=np.zeros(scores.shape), where=scores < edge)
        return _blend(scores, edge + shortfall * runs / tenth, self.tail)


LEARNING = Objective("learning")
OBJECTIVES = {
    each.name: each
    for each in (
        LEARNING,
        Objective("greedy", greedy=1.0, tests=5),
        Objective("worst", tail=1.0, fewest=9),
        Objective("balanced", greedy=0.25, tail=0.2, tests=2),
    )
}


def as_objective(name: str, runners: Sequence[Runner]) -> Objective:
    """The objective of this name, if these runners can be scored by it."""
    objective = OBJECTIVES[checks.one_of("objective", name, OBJECTIVES)]
    if objective.greedy and any(runner.task is None for runner in runners):
        raise ValueError(
            f"the objective {name} tests the greedy policy, which run= keeps to itself; "
            "let your function return the score that you are after"
        )
    return objective


def _blend(first: Scores, second: Scores, share: float) -> Scores:
    if share in (0, 1):  # since 0 × -inf is NaN
        return second if share else first
    return (1 - share) * first + share * second
