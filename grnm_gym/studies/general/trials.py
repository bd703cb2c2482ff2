"""One life on one generated task, described so that a worker can set it up."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from grnm_gym.agents.linear.agent import QLearning
from grnm_gym.lives.runner import Runner
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.studies.general.tasks import Niche

# What the commonest hand-written agent is: tabular, without traces.
PLAIN_Q_LEARNER: dict[str, Any] = {
    "agent": QLearning,
    "lam": 0.0,
    "gamma": 0.99,
    "attributes": {"alpha": "alpha", "epsilon": "epsilon"},
}


class Trial(NamedTuple):
    """A place in the endless list of a niche's tasks.

    Attributes:
        plain_share: The chance that a plain Q-learner lives a table task, instead of SARSA(λ).
    """

    niche: Niche
    seed: int
    purpose: str
    number: int
    plain_share: float = 0.0

    @property
    def life_seed(self) -> int:
        return int(run_seeds(self.seed, 1, self.purpose, self.number)[0])

    def runner(self) -> Runner:
        task = self.niche.task(self.seed, self.number, self.purpose)
        plain = np.random.default_rng(self.life_seed).random() < self.plain_share
        return Runner(task, **PLAIN_Q_LEARNER if plain and not task.agent_settings else {})


def trials(
    niche: Niche, seed: int, purpose: str, count: int, batch: int = 0, plain_share: float = 0.0
) -> list[Trial]:
    """One of the batches of `count` trials that a seed gives."""
    numbers = range(batch * count, (batch + 1) * count)
    return [Trial(niche, seed, purpose, number, plain_share) for number in numbers]
