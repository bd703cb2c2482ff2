"""A task that is given by its table of transitions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from grnm_gym import checks
from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import numpy_random, random
from grnm_gym.envs.base import CompiledEnv, box
from grnm_gym.envs.catalogue import Protocol
from grnm_gym.envs.dynamics import Dynamics

# The world has a row per outcome: those of each state and action, and then the starts. There,
# CHANCE is a running sum, and an action's first row says whether it is ALLOWED.
CHANCE, NEXT, REWARD, ENDS, NOISE, ALLOWED = range(6)
_PLANNED_STEPS = 600


@inlined
def _draw(walker: Record, world: np.ndarray, row: int, count: int) -> tuple[float, bool]:
    """Take one of `count` outcomes: the first whose running sum is above a random number."""
    chance = numpy_random(walker.pcg) if walker.like_numpy else random(walker)
    while count > 1:
        half = count >> 1
        row += half if chance >= world[np.uint64(row + half - 1), CHANCE] else 0
        count -= half
    outcome = world[np.uint64(row)]
    walker.at, reward = int(outcome[NEXT]), outcome[REWARD]
    if walker.noisy:  # the sum of three even draws is close to normal, with a variance of 1/4
        reward += outcome[NOISE] * 2 * (random(walker) + random(walker) + random(walker) - 1.5)
    return reward, outcome[ENDS] != 0


@inlined
def start(walker: Record, world: np.ndarray) -> None:
    _draw(walker, world, walker.first_start, len(world) - walker.first_start)


@inlined
def step(walker: Record, action: int, world: np.ndarray) -> tuple[float, bool]:
    first = (walker.at * walker.actions + action) * walker.branches
    return _draw(walker, world, first, walker.branches)


@inlined
def _show_mask(walker: Record, world: np.ndarray) -> None:
    for action in range(len(walker.action_mask)):
        row = np.uint64((walker.at * walker.actions + action) * walker.branches)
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


@inlined
def observe_place(walker: Record) -> tuple[float, float]:
    return float(walker.at // walker.columns), float(walker.at % walker.columns)


class TabularEnv(CompiledEnv):
    """A finite Markov decision process.

    Args:
        outcomes: Of shape (states, actions, branches, 4): each branch's chance, next state,
            reward, and whether it terminates. `outcomes_of` builds it.
        starts: Each state's chance of being the first.
        protocol: How `evaluate` runs and scores it.
        noise: The standard deviation of rewards: one number, or an array that fits the branches.
        allowed: Of shape (states, actions): which actions may be taken. By default all.
        columns: If given, the states fill a plane row by row, and are observed as a `Box` of
            their row and column.
    """

    def __init__(
        self,
        outcomes: np.ndarray,
        starts: np.ndarray,
        protocol: Protocol | None,
        noise: Any = 0.0,
        allowed: np.ndarray | None = None,
        columns: int | None = None,
    ) -> None:
        states, actions, branches, _ = outcomes.shape
        if not np.isin(outcomes[..., NEXT], np.arange(states)).all() or starts.shape != (states,):
            raise ValueError(f"the table must lead to, and start in, states from 0 to {states - 1}")
        if not np.isfinite(outcomes[..., REWARD:]).all():
            raise ValueError("the table's rewards must be finite")
        if allowed is not None and allowed.shape != (states, actions):
            raise ValueError(f"allowed must be shaped {states, actions}, not {allowed.shape}")
        moves, firsts = (
            np.zeros((states, actions, branches, 6)),
            np.zeros((np.count_nonzero(starts), 6)),
        )
        moves[..., :NOISE], moves[..., NOISE] = outcomes, noise
        moves[..., 0, ALLOWED] = True if allowed is None else allowed
        firsts[:, NEXT] = np.flatnonzero(starts)
        firsts[:, CHANCE] = starts[starts != 0]
        for rows, whose in ((moves, "state {}, action {}"), (firsts, "the starts")):
            sums = rows[..., CHANCE].cumsum(axis=-1)
            valid = np.isclose(rows[..., CHANCE].sum(-1), 1) & (rows[..., CHANCE] >= 0).all(-1)
            if not valid.all():
                place = whose.format(*np.argwhere(~valid)[0])
                raise ValueError(f"the probabilities of {place} must be 0 or more, and sum to 1")
            rows[..., CHANCE] = sums / sums[..., -1:]
        sizes = {"actions": actions, "branches": branches, "first_start": moves[..., 0].size}
        draws = {"noisy": bool(np.any(noise)), "like_numpy": False, "pcg": np.zeros(4, np.int64)}
        mask = {} if allowed is None else {"action_mask": np.ones(actions, np.bool_)}
        seen = observe_place if columns else observe
        super().__init__(
            Dynamics(masked_start, masked_step, seen) if mask else Dynamics(start, step, seen),
            {"at": 0, "columns": columns or 1, **draws, **sizes, **mask},
            box([0, 0], divmod(states - 1, columns)) if columns else spaces.Discrete(states),
            actions,
            np.concatenate([moves.reshape(-1, 6), firsts]),
            protocol,
        )


def outcomes_of(states: int, actions: int, of: Callable[[int, int], Sequence[Any]]) -> np.ndarray:
    """The array of outcomes, from a function that lists an action's as Gymnasium's `P` does."""
    listed = [of(state, action) for state in range(states) for action in range(actions)]
    counts = np.array([len(found) for found in listed])
    outcomes = zero_outcomes(states, actions, counts.max())
    used = np.arange(counts.max()) < counts.reshape(states, actions, 1)
    outcomes[used] = [outcome for found in listed for outcome in found]
    return outcomes


def zero_outcomes(states: int, actions: int, branches: int) -> np.ndarray:
    """An array of outcomes to fill in, unless it would be past the limit."""
    size = states * actions * branches
    checks.whole("states × actions × outcomes of an action", size, high=checks.MAX_TABLE_OUTCOMES)
    return np.zeros((states, actions, branches, 4))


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
