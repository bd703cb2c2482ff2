"""What generated tasks share: noisy and shifted rewards, and a change in mid-life."""

import math
from typing import Any

import numpy as np

from grnm_gym import checks
from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import uniform
from grnm_gym.envs.base import CompiledEnv
from grnm_gym.envs.catalogue import Protocol
from grnm_gym.envs.dynamics import Dynamics


class Dice:
    """The draws that make one task."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(checks.seed(seed))

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def between(self, low: float, high: float) -> float:
        return float(self.random.uniform(low, high))

    def scale(self, low: float, high: float) -> float:
        """A draw that is even on a log scale."""
        return math.exp(self.between(math.log(low), math.log(high)))

    def count(self, low: int, high: int) -> int:
        """A whole number from `low` to `high`, with the small ones likelier."""
        return int(self.scale(low, high + 1))

    def pick(self, *options: Any) -> Any:
        return options[self.random.integers(len(options))]


@inlined
def begin_episode(state: Record) -> None:
    """Count an episode, and note whether the task has changed by now."""
    state.changed = state.episode >= state.change_at
    state.episode += 1


@inlined
def disturbed(state: Record, reward: float) -> float:
    """The reward as the agent gets it."""
    noise = uniform(state, -state.reward_noise, state.reward_noise) if state.reward_noise else 0.0
    return reward + state.reward_shift + noise


class GeneratedEnv(CompiledEnv):
    """One task of a family. It counts its episodes, so a new life needs a new env.

    Attributes:
        tiles: How fine a learner's tiles should be, or None for a table.
        costly: Whether most steps cost something; None if that depends on the policy.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        state: dict[str, Any],
        observation_space: Any,
        actions: int,
        protocol: Protocol,
        costly: bool | None,
        world: Any = None,
        tiles: int | None = None,
        reward_noise: float = 0.0,
        reward_shift: float = 0.0,
        changes: bool = False,
    ) -> None:
        shared = {
            "episode": 0,
            "changed": False,
            "change_at": protocol.episodes * 2 // 5 if changes else 2**62,
            "reward_noise": float(reward_noise),
            "reward_shift": float(reward_shift),
        }
        super().__init__(dynamics, state | shared, observation_space, actions, world, protocol)
        self.tiles, self.costly = tiles, None if reward_shift else costly
