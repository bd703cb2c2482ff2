"""A task that is given by its table of transitions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import random
from grnm_gym.envs.base import CompiledEnv
from grnm_gym.envs.catalogue import Protocol
from grnm_gym.envs.dynamics import Dynamics

# The world has a row per outcome: those of each state and action, and then the starts. There,
# CHANCE is a running sum, and an action's first row says whether it is ALLOWED.
CHANCE, NEXT, REWARD, ENDS, NOISE, ALLOWED = range(6)
_PLANNED_STEPS = 600


@inlined
def _draw(walker: Record, world: np.ndarray, row: int) -> tuple[float, bool]:
    chance = random(walker)
    while chance >= world[row, CHANCE]:
        row += 1
    walker.at, reward = int(world[row, NEXT]), world[row, REWARD]
    if walker.noisy:  # the sum of three even draws is close to normal, with a variance of 1/4
        reward += world[row, NOISE] * 2 * (random(walker) + random(walker) + random(walker) - 1.5)
    return reward, world[row, ENDS] != 0


@inlined
def start(walker: Record, world: np.ndarray) -> None:
    _draw(walker, world, walker.first_start)


@inlined
def step(walker: Record, action: int, world: np.ndarray) -> tuple[float, bool]:
    return _draw(walker, world, (walker.at * walker.actions + action) * walker.branches)


@inlined
def _show_mask(walker: Record, world: np.ndarray) -> None:
    for action in range(walker.actions):
        row = (walker.at * walker.actions + action) * walker.branches
        walker.action_mask[action] = world[row, ALLOWED] != 0


@inlined
def masked_start(walker: Record, world: np.ndarray) -> None:
    start(walker, world)
    _show_mask(walker, world)


@inlined
def masked_step(walker: Record, action: int, world: np.ndarray) -> tuple[float, bool]:
    outcome = step(walker, action, world)
    _show_mask(walker, world)
    return outcome


@inlined
def observe(walker: Record) -> int:
    return walker.at


class TabularEnv(CompiledEnv):
    """A finite Markov decision process.

    Args:
        outcomes: Of shape (states, actions, branches, 4): each branch's chance, next state,
            reward, and whether it terminates. `outcomes_of` builds it.
        starts: Each state's chance of being the first.
        protocol: How `evaluate` runs and scores it.
        noise: The standard deviation of rewards: one number, or an array that fits the branches.
        allowed: Of shape (states, actions): which actions may be taken. By default all.
    """

    def __init__(
        self,
        outcomes: np.ndarray,
        starts: np.ndarray,
        protocol: Protocol | None,
        noise: Any = 0.0,
        allowed: np.ndarray | None = None,
    ) -> None:
        states, actions, branches, _ = outcomes.shape
        if not 0 <= outcomes[..., NEXT].min() <= outcomes[..., NEXT].max() < states == len(starts):
            raise ValueError(f"the table must lead to, and start in, states from 0 to {states - 1}")
        moves, firsts = (
            np.zeros((states, actions, branches, 6)),
            np.zeros((np.count_nonzero(starts), 6)),
        )
        moves[..., :NOISE], moves[..., NOISE] = outcomes, noise
        moves[..., 0, ALLOWED] = True if allowed is None else allowed
        firsts[:, NEXT] = np.flatnonzero(starts)
        firsts[:, CHANCE] = starts[starts != 0]
        for rows in (moves, firsts):
            sums = rows[..., CHANCE].cumsum(axis=-1)
            if not np.allclose(sums[..., -1], 1):
                raise ValueError(
                    "the chances of an action's outcomes, and of the starts, must sum to 1"
                )
            rows[..., CHANCE] = sums / sums[..., -1:]
        sizes = {"actions": actions, "branches": branches, "first_start": moves[..., 0].size}
        mask = {} if allowed is None else {"action_mask": np.ones(actions, np.bool_)}
        super().__init__(
            Dynamics(masked_start, masked_step, observe)
            if mask
            else Dynamics(start, step, observe),
            {"at": 0, "noisy": bool(np.any(noise)), **sizes, **mask},
            spaces.Discrete(states),
            actions,
            np.concatenate([moves.reshape(-1, 6), firsts]),
            protocol,
        )


def outcomes_of(states: int, actions: int, of: Callable[[int, int], Sequence[Any]]) -> np.ndarray:
    """The array of outcomes, from a function that lists an action's as Gymnasium's `P` does."""
    listed = [of(state, action) for state in range(states) for action in range(actions)]
    outcomes = np.zeros((len(listed), max(map(len, listed)), 4))
    for rows, found in zip(outcomes, listed, strict=True):
        rows[: len(found)] = found
    return outcomes.reshape(states, actions, -1, 4)


def best_return(
    outcomes: np.ndarray, starts: np.ndarray, steps: int, allowed: np.ndarray | None = None
) -> float:
    """The highest expected return within this many steps, by dynamic programming.

    Past 600 steps, it is taken to go on growing as it did over the last 300.
    """
    chances, following = outcomes[..., CHANCE], outcomes[..., NEXT].astype(np.intp)
    rewards = (chances * outcomes[..., REWARD]).sum(axis=2)
    rewards = rewards if allowed is None else np.where(allowed, rewards, -np.inf)
    onward, values, returns = chances * (1 - outcomes[..., ENDS]), np.zeros(len(starts)), []
    for _ in range(min(steps, _PLANNED_STEPS)):
        values = (rewards + np.einsum("sab,sab->sa", onward, values[following])).max(axis=1)
        returns.append(float(starts @ values))
    half = len(returns) // 2
    return returns[-1] + (steps - len(returns)) * (returns[-1] - returns[-1 - half]) / max(half, 1)
