"""Compiled copies of Gymnasium's toy-text envs, built from the transition tables they publish."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np

from grnm_gym import checks
from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import random
from grnm_gym.envs.base import CompiledEnv
from grnm_gym.envs.catalogue import GYMNASIUM_PROTOCOLS, protocol_of
from grnm_gym.envs.dynamics import Dynamics

# The world has a row per outcome: those of each state and action, and then the starts.
UP_TO, NEXT, REWARD, ENDS = range(4)


@inlined
def _draw(walker: Record, outcomes: np.ndarray, row: int) -> tuple[float, bool]:
    chance = random(walker)
    while chance >= outcomes[row, UP_TO]:
        row += 1
    walker.at = int(outcomes[row, NEXT])
    return outcomes[row, REWARD], outcomes[row, ENDS] != 0


@inlined
def start(walker: Record, outcomes: np.ndarray) -> None:
    _draw(walker, outcomes, walker.first_start)


@inlined
def step(walker: Record, action: int, outcomes: np.ndarray) -> tuple[float, bool]:
    return _draw(walker, outcomes, (walker.at * walker.actions + action) * walker.branches)


@inlined
def observe(walker: Record) -> int:
    return walker.at


class ToyTextCopy(CompiledEnv):
    """CliffWalking, Taxi or FrozenLake with the same odds and rewards, and other random numbers.

    Args:
        name: "CliffWalking", "Taxi" or "FrozenLake". The newest version is copied.
    """

    def __init__(self, name: str) -> None:
        checks.one_of("toy-text env", name, GYMNASIUM_PROTOCOLS)
        original: Any = gym.make(max(key for key in gym.registry if key.startswith(f"{name}-v")))
        moves, chances = original.unwrapped.P, original.unwrapped.initial_state_distrib
        states, actions = int(original.observation_space.n), int(original.action_space.n)
        choices = [moves[state][action] for state in range(states) for action in range(actions)]
        branches = max(map(len, choices))
        starts = [(chances[state], state, 0, False) for state in np.flatnonzero(chances)]
        world = np.concatenate(
            [*(_rows(each, branches) for each in choices), _rows(starts, states)]
        )
        sizes = {"actions": actions, "branches": branches, "first_start": len(choices) * branches}
        super().__init__(
            Dynamics(start, step, observe),
            {"at": 0, **sizes},
            original.observation_space,
            actions,
            world,
            protocol_of(original),
        )


def _rows(outcomes: list[Any], count: int) -> np.ndarray:
    rows = np.zeros((count, 4))
    rows[: len(outcomes)] = outcomes
    rows[:, UP_TO] = rows[:, UP_TO].cumsum()
    rows[len(outcomes) - 1 :, UP_TO] = 1.0  # whatever the rounding, a draw stops here
    return rows
