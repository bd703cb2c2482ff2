"""The test set of the general modulators: tasks that played no part in making them."""

from __future__ import annotations

from collections.abc import Callable

from grnm_gym.lives.task import Task
from grnm_gym.studies.general import held_out_operations as operations
from grnm_gym.studies.general import held_out_tables as tables
from grnm_gym.studies.general.held_out_continuous import AmericanPut, Pendulum


def _table(
    name: str, build: Callable[[], tables.Table], episodes: int, max_steps: int, best: float
) -> Task:
    """`best` is the table's `best_return`, written out so that importing builds nothing."""
    return Task(tables.table_env, {"build": build}, episodes, max_steps, best=best, name=name)


HELD_OUT = [
    # Gymnasium
    _table("blackjack", tables.blackjack, 10_000, 30, -0.046556),
    # The best is what a policy scores that was planned on a grid of 801 × 801 states.
    Task(Pendulum, episodes=250, max_steps=200, best=-137.7, name="pendulum"),
    # Sutton and Barto
    _table("gambler", tables.gambler, 4000, 200, 0.399064),
    _table("tic-tac-toe", tables.tic_tac_toe, 8000, 5, 191 / 192),
    _table("access control", tables.access_control, 1, 30_000, 82_443.85),
    # bsuite
    _table("catch", tables.catch, 350, 9, 1.0),
    _table("umbrella", tables.umbrella, 1000, 20, 1.0),
    _table("discounting", tables.discounting, 300, 100, 1.1),
    # Operations research
    _table("knapsack", operations.knapsack, 1000, 10, 309.0),
    _table("salesman", operations.salesman, 1000, 7, -1346.0),
    _table("pricing", operations.pricing, 3000, 20, 7.471272),
    _table("scheduling", operations.scheduling, 80, 500, -1690.827),
    _table("fishery", operations.fishery, 100, 200, 1031.0),
    # The best is the finite-difference value in Longstaff and Schwartz's table 1.
    Task(AmericanPut, episodes=3000, max_steps=50, best=2.314, name="American put"),
]
