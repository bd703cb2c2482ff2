"""Compiled copies of Gymnasium's toy-text envs, built from the transition tables they publish."""

from __future__ import annotations

from typing import Any

import gymnasium as gym

from grnm_gym import checks
from grnm_gym.envs.catalogue import GYMNASIUM_PROTOCOLS, protocol_of
from grnm_gym.envs.tabular import TabularEnv, outcomes_of


class ToyTextCopy(TabularEnv):
    """CliffWalking, Taxi or FrozenLake with the same odds and rewards, and other random numbers.

    Args:
        name: "CliffWalking", "Taxi" or "FrozenLake". The newest version is copied.
    """

    def __init__(self, name: str) -> None:
        checks.one_of("toy-text env", name, GYMNASIUM_PROTOCOLS)
        original: Any = gym.make(max(key for key in gym.registry if key.startswith(f"{name}-v")))
        moves, chances = original.unwrapped.P, original.unwrapped.initial_state_distrib
        shape = int(original.observation_space.n), int(original.action_space.n)
        outcomes = outcomes_of(*shape, lambda state, action: moves[state][action])
        super().__init__(outcomes, chances, protocol_of(original))
