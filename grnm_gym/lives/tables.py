"""A user's table of transitions as a task."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grnm_gym import checks
from grnm_gym.envs.tabular import CHANCE, ENDS, NEXT, REWARD, TabularEnv, outcomes_of, zero_outcomes
from grnm_gym.lives.task import Task


def tabular_task(
    transitions: Mapping[int, Any] | ArrayLike,
    rewards: ArrayLike | None = None,
    *,
    start: int | ArrayLike = 0,
    terminal: Sequence[int] = (),
    allowed: ArrayLike | None = None,
    **settings: Any,
) -> Task:
    """A compiled task from a table of transitions. States and actions are numbered from 0.

    Args:
        transitions: Gymnasium's `P`, in which `P[state][action]` lists the outcomes as
            `(probability, next_state, reward, terminated)`. Or, with `rewards`, an array of
            probabilities shaped (states, actions, next states).
        rewards: An array shaped (states, actions) or (states, actions, next states).
        start: The first state, or each state's probability of being the first.
        terminal: The states that end an episode when they are reached.
        allowed: Which actions may be taken, shaped (states, actions). By default all.
        **settings: Arguments of `Task`, such as `episodes`, `max_steps` and `name`.
    """
    outcomes = _from_lists(transitions) if rewards is None else _from_arrays(transitions, rewards)
    states = range(len(outcomes))
    ends = [checks.whole("a terminal state", state, 0, states[-1]) for state in terminal]
    outcomes[..., ENDS][np.isin(outcomes[..., NEXT], ends)] = True
    if np.ndim(start) == 0:
        start = np.equal(states, checks.whole("start", start, 0, states[-1]))
    masks = None if allowed is None else np.array(allowed, np.bool_)
    make = functools.partial(TabularEnv, outcomes, np.array(start, np.float64), None, 0.0, masks)
    make()  # which checks the table
    return Task(make, **{"name": "table", **settings})


def _from_lists(table: Any) -> np.ndarray:
    def of(state: int, action: int) -> Any:
        try:
            if len(table[state]) == len(table[0]) and {*map(len, table[state][action])} == {4}:
                return table[state][action]
        except LookupError, TypeError:
            pass
        raise ValueError(
            f"transitions[{state}][{action}] must list (probability, next_state, reward, "
            "terminated), and all states need the same actions; an array needs rewards= too"
        )

    try:
        states, actions = len(table), len(table[0])
    except LookupError, TypeError:
        raise ValueError("transitions must hold the states 0, 1, ..., with their actions") from None
    return outcomes_of(states, checks.whole("the number of actions", actions), of)


def _from_arrays(transitions: Any, rewards: ArrayLike) -> np.ndarray:
    if isinstance(transitions, Mapping):
        raise ValueError("rewards= has no effect on a table that lists its own rewards")
    chances, pay = np.asarray(transitions, np.float64), np.asarray(rewards, np.float64)
    shape = chances.shape
    if len(shape) != 3 or shape[0] != shape[2] or pay.shape not in (shape, shape[:2]) or 0 in shape:
        raise ValueError(
            "transitions must be shaped (states, actions, states), and rewards likewise or "
            f"(states, actions), not {shape} and {pay.shape}"
        )
    branches = max(np.count_nonzero(chances, axis=2).max(), 1)
    outcomes = zero_outcomes(shape[0], shape[1], branches)
    following = np.argsort(chances == 0, axis=2, kind="stable")[..., : outcomes.shape[2]]
    outcomes[..., NEXT] = following
    for column, values in ((CHANCE, chances), (REWARD, np.atleast_3d(pay))):
        outcomes[..., column] = np.take_along_axis(np.broadcast_to(values, shape), following, 2)
    return outcomes
