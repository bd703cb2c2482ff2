"""Tables of transitions, from the rules of a task."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from grnm_gym.envs.tabular import TabularEnv, outcomes_of
from grnm_gym.lives.task import Task

# An action's outcomes: each one's chance, next state (None if it terminates) and reward.
Moves = Iterable[tuple[float, Any, float]]


class Table(NamedTuple):
    """What `TabularEnv` takes, and the state that each observation stands for."""

    outcomes: np.ndarray
    starts: np.ndarray
    allowed: np.ndarray | None
    states: list[Any]


def tabulate(
    starts: Mapping[Any, float],
    actions: int,
    moves: Callable[[Any, int], Moves],
    legal: Callable[[Any, int], bool] | None = None,
) -> Table:
    """Number the states that can be reached. An illegal action acts as the first legal one."""
    states, numbers = list(starts), {state: number for number, state in enumerate(starts)}
    listed, allowed = [], []
    for state in states:  # which grows as states are found
        allowed.append([legal is None or legal(state, action) for action in range(actions)])
        found: dict[int, list[Any]] = defaultdict(list)
        for action in filter(allowed[-1].__getitem__, range(actions)):
            for chance, following, reward in moves(state, action):
                there = state if following is None else following
                if there not in numbers:
                    numbers[there] = len(states)
                    states.append(there)
                found[action].append((chance, numbers[there], reward, following is None))
        listed.append([found.get(action, found[min(found)]) for action in range(actions)])
    return Table(
        outcomes_of(len(states), actions, lambda state, action: listed[state][action]),
        np.array([starts.get(state, 0.0) for state in states]),
        None if legal is None else np.array(allowed),
        states,
    )


def on_a_plane(rows: int, columns: int, first: tuple[int, int]) -> dict[Any, float]:
    """Starts that make `tabulate` number the pairs row by row, so that they can be tiled."""
    return {pair: float(pair == first) for pair in product(range(rows), range(columns))}


def table_env(build: Callable[[], Table], columns: int | None = None) -> TabularEnv:
    """A new env for a table."""
    table = build()
    return TabularEnv(table.outcomes, table.starts, None, allowed=table.allowed, columns=columns)


def table_task(
    name: str, build: Callable[[], Table], episodes: int, max_steps: int, best: float, **more: Any
) -> Task:
    """`best` is the table's `best_return`, written out so that importing builds nothing."""
    return Task(table_env, {"build": build, **more}, episodes, max_steps, best=best, name=name)
