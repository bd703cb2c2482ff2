"""One life on one generated task, described so that a worker can set it up."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from grnm_gym.agents.linear.agent import ExpectedSarsa, QLearning, Sarsa
from grnm_gym.envs.families.base import Dice
from grnm_gym.lives.runner import Runner
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.task import Task
from grnm_gym.studies.general.tasks import Niche

# Draws the learner that lives a task, as `Runner`'s arguments.
Host = Callable[[Task, int], dict[str, Any]]

PLAIN_Q_LEARNER: dict[str, Any] = {
    "agent": QLearning,
    "lam": 0.0,
    "gamma": 0.99,
    "attributes": {"alpha": "alpha", "epsilon": "epsilon"},
}


def sarsa(task: Task, seed: int) -> dict[str, Any]:
    """SARSA(λ) as it comes."""
    return {}


def sarsa_or_q_learning(task: Task, seed: int) -> dict[str, Any]:
    """On 40% of the tabular tasks Q-learning without traces, and otherwise SARSA(λ)."""
    plain = np.random.default_rng(seed).random() < 0.4 and not task.agent_settings
    return PLAIN_Q_LEARNER if plain else {}


def our_learners(task: Task, seed: int) -> dict[str, Any]:
    """Any of our three as it comes, and mostly SARSA(λ)."""
    return {"agent": Dice(seed).pick(*[Sarsa] * 4, QLearning, ExpectedSarsa)}


def anyones_learner(task: Task, seed: int) -> dict[str, Any]:
    """A learner as people write them, with the textbook's settings or with any others."""
    dice = Dice(seed)
    named = ["alpha", "epsilon", *dice.pick([], [], [], [], ["gamma", "lam"])]
    return {
        "agent": dice.pick(QLearning, QLearning, QLearning, Sarsa, Sarsa, ExpectedSarsa),
        "alpha": dice.pick(0.1, dice.scale(0.01, 1)),
        "epsilon": dice.pick(0.1, 0.1, dice.scale(0.01, 1)),
        "gamma": dice.pick(0.9, 0.95, 0.99, 0.99, 0.99),
        "lam": dice.pick(0.0, 0.0, dice.between(0.5, 0.95)),
        "ties": dice.pick("random", "first"),
        "attributes": {name: name for name in named},
    }


class Trial(NamedTuple):
    """A place in the endless list of a niche's tasks.

    Attributes:
        repeat: Each gives other lives on the same task, with the same learner.
    """

    niche: Niche
    seed: int
    purpose: str
    number: int
    host: Host = sarsa
    repeat: int = 0

    @property
    def life_seed(self) -> int:
        return int(run_seeds(self.seed + self.repeat, 1, self.purpose, self.number)[0])

    def runner(self) -> Runner:
        task = self.niche.task(self.seed, self.number, self.purpose)
        return Runner(task, **self.host(task, self._replace(repeat=0).life_seed))


def trials(
    niche: Niche, seed: int, purpose: str, count: int, batch: int = 0, host: Host = sarsa
) -> list[Trial]:
    """One of the batches of `count` trials that a seed gives."""
    numbers = range(batch * count, (batch + 1) * count)
    return [Trial(niche, seed, purpose, number, host) for number in numbers]
