"""How the shipped modulators "generic" and "blackbox" are made."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from grnm_gym.agents.linear import QLearning
from grnm_gym.experiments.runner import Runner
from grnm_gym.experiments.task import Task
from grnm_gym.grn.genome import Genome
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import FIRST_LEVELS
from grnm_gym.grn.outputs import RECEPTOR_OUTPUTS as OUTPUTS
from grnm_gym.grneat.receptors import centred_gains, genome_of_gains

# How far a search moves each output's level, as a multiple of the normaliser's.
_UNIT = {"alpha": 0.5, "gamma": 1.6, "lam": 0.6, "epsilon": 0.5}

# What the commonest hand-written agent is: tabular, without traces.
PLAIN_Q_LEARNER: dict[str, Any] = {
    "agent": QLearning,
    "lam": 0.0,
    "gamma": 0.99,
    "attributes": {"alpha": "alpha", "epsilon": "epsilon"},
}


@dataclasses.dataclass(frozen=True)
class Recipe:
    """What to evolve.

    Attributes:
        wiring: The signals that each output has receptors for, beside "constant".
        generations: How many the shipped modulator had.
        plain_share: The share of table tasks that a plain Q-learner lives, instead of SARSA(λ).
    """

    wiring: Mapping[str, tuple[str, ...]]
    generations: int
    plain_share: float = 0.0

    @cached_property
    def links(self) -> list[tuple[str, str]]:
        """The (output, signal) of each number in a vector."""
        return [(o.name, signal) for o in OUTPUTS for signal in ("constant", *self.wiring[o.name])]

    def start(self) -> np.ndarray:
        """The vector of a network that ignores its signals."""
        return np.array(
            [FIRST_LEVELS[o] / _UNIT[o] * (signal == "constant") for o, signal in self.links]
        )

    def genome(self, vector: np.ndarray) -> Genome:
        """The network that a vector stands for."""
        names = [output.name for output in OUTPUTS]
        targets = [names.index(output) + 1 for output, _ in self.links]
        gains = centred_gains(vector * [_UNIT[output] for output, _ in self.links], targets)
        return genome_of_gains([1.0, *gains], [0, *targets], len(OUTPUTS) + 1)

    def modulator(self, genome: Genome, provenance: Mapping[str, Any] | None = None) -> Modulator:
        """The modulator of a genome that `genome` gave."""
        receptors = ["constant", *(signal for _, signal in self.links)]
        return Modulator(genome, receptors, OUTPUTS, provenance)

    def runner(self, task: Task, seed: int) -> Runner:
        """The learner that lives this task in training."""
        plain = not task.agent_settings and np.random.default_rng(seed).random() < self.plain_share
        return Runner(task, **PLAIN_Q_LEARNER) if plain else Runner(task)


_STREAM = (
    *("reward_sign", "reward_density", "horizon", "finishing"),
    *("experience", "age", "standing", "volatility"),
)

RECIPES = {
    "generic": Recipe(
        {
            "alpha": (
                *("reward_sign", "reward_density", "horizon", "experience", "youth", "standing"),
                *("volatility", "error_sign", "misfit", "novelty", "familiarity", "revisit"),
            ),
            "gamma": (
                *("reward_sign", "reward_density", "horizon", "experience", "youth"),
                *("error_sign", "misfit", "familiarity", "revisit"),
            ),
            "lam": (
                *("reward_sign", "horizon", "experience", "standing"),
                *("error_sign", "misfit", "novelty", "familiarity", "revisit"),
            ),
            "epsilon": (
                *("reward_sign", "reward_density", "horizon", "experience", "youth", "standing"),
                *("volatility", "misfit", "familiarity", "revisit"),
            ),
        },
        generations=1500,
    ),
    "blackbox": Recipe({output.name: _STREAM for output in OUTPUTS}, 506, plain_share=0.4),
}
