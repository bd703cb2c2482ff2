"""The tasks that the general modulators were checked on while they were designed."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

from grnm_gym.envs.catalogue import Protocol, protocol_of
from grnm_gym.envs.tabular import TabularEnv, best_return, outcomes_of
from grnm_gym.lives.task import Task
from grnm_gym.studies.general.problems import validation_operations as operations
from grnm_gym.studies.general.problems import validation_tables as tables
from grnm_gym.studies.general.problems.tabulating import table_task
from grnm_gym.studies.general.problems.validation_continuous import AmericanPut, Pendulum


def toy_text(name: str) -> TabularEnv:
    """The newest CliffWalking, Taxi or FrozenLake of Gymnasium's, with other random numbers."""
    original: Any = gym.make(max(key for key in gym.registry if key.startswith(f"{name}-v")))
    core, states = original.unwrapped, int(original.observation_space.n)
    outcomes = outcomes_of(states, int(original.action_space.n), lambda s, a: core.P[s][a])
    masks = np.array(list(map(core.action_mask, range(states)))) if name == "Taxi" else None
    return TabularEnv(outcomes, core.initial_state_distrib, protocol_of(original), allowed=masks)


def paying_bandit() -> TabularEnv:
    """Every arm pays, so the first one that is tried looks best."""
    return _task(outcomes_of(1, 4, lambda _, arm: [(1, 0, (0.1, 0.2, 0.5, 1)[arm], 1)]), 2000, 1)


def circuit(per_step: float, episodes: int, steps: int) -> TabularEnv:
    """A 6 × 6 grid whose far corner pays 1, and leads back to the start."""

    def move(cell: int, action: int) -> list[Any]:
        row, column = np.clip(
            np.add(divmod(cell, 6), [(0, 1), (0, -1), (1, 0), (-1, 0)][action]), 0, 5
        )
        reached = 6 * row + column
        return [(1, reached % 35, per_step + (reached == 35), 0)]

    return _task(outcomes_of(36, 4, move), episodes, steps)


def inventory() -> TabularEnv:
    """Thirty days of ordering for a store of 12, against a Poisson demand of 4."""
    chances = np.array([4**demand / math.factorial(demand) for demand in range(16)])

    def day(stock: int, order: int) -> list[Any]:
        order = min(order, 12 - stock)
        spare = stock + order - np.arange(len(chances))
        cost = 8 * (order > 0) + order + np.where(spare > 0, 0.5 * spare, -6 * spare)
        return list(zip(chances / chances.sum(), spare.clip(0), -cost, 0 * spare, strict=True))

    return _task(outcomes_of(13, 13, day), 300, 30, np.add.outer(range(13), range(13)) <= 12)


def _task(outcomes: np.ndarray, episodes: int, steps: int, allowed: Any = None) -> TabularEnv:
    starts = np.eye(len(outcomes))[0]
    protocol = Protocol(episodes, steps, best=best_return(outcomes, starts, steps))
    return TabularEnv(outcomes, starts, protocol, allowed=allowed)


CLASSICS = [
    # Gymnasium
    table_task("blackjack", tables.blackjack, 10_000, 30, -0.046556),
    # The best is what a policy scores that was planned on a grid of 801 × 801 states.
    Task(Pendulum, episodes=250, max_steps=200, best=-137.7, name="pendulum"),
    # Sutton and Barto
    table_task("gambler", tables.gambler, 4000, 200, 0.399064),
    table_task("tic-tac-toe", tables.tic_tac_toe, 8000, 5, 191 / 192),
    table_task("access control", tables.access_control, 1, 30_000, 82_443.85),
    # bsuite
    table_task("catch", tables.catch, 350, 9, 1.0),
    table_task("umbrella", tables.umbrella, 1000, 20, 1.0),
    table_task("discounting", tables.discounting, 300, 100, 1.1),
    # Operations research
    table_task("knapsack", operations.knapsack, 1000, 10, 309.0),
    table_task("salesman", operations.salesman, 1000, 7, -1346.0),
    table_task("pricing", operations.pricing, 3000, 20, 7.471272),
    table_task("scheduling", operations.scheduling, 80, 500, -1690.827),
    table_task("fishery", operations.fishery, 100, 200, 1031.0),
    # The best is the finite-difference value in Longstaff and Schwartz's table 1.
    Task(AmericanPut, episodes=3000, max_steps=50, best=2.314, name="American put"),
]
VALIDATION = [
    *(Task(f"grnm/{name}-v0", name=name) for name in ("Acrobot", "PuddleWorld", "SwingPendulum")),
    *(Task(toy_text, {"name": name}, name=name) for name in ("CliffWalking", "Taxi", "FrozenLake")),
    Task(paying_bandit, name="paying bandit"),
    Task(circuit, {"per_step": -1, "episodes": 100, "steps": 200}, name="costly circuit"),
    Task(circuit, {"per_step": 0, "episodes": 1, "steps": 20_000}, name="endless circuit"),
    Task(inventory, name="inventory"),
    *CLASSICS,
]
