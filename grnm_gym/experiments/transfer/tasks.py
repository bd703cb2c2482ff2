"""Drawing tasks from the generated families."""

from __future__ import annotations

from typing import Any

from grnm_gym import checks
from grnm_gym.envs.families.balancing import RandomCartPole, RandomRidge
from grnm_gym.envs.families.cars import RandomCar
from grnm_gym.envs.families.fields import RandomField
from grnm_gym.envs.families.graphs import RandomGraph
from grnm_gym.envs.families.grids import RandomGrid
from grnm_gym.experiments.seeds import run_seeds
from grnm_gym.experiments.task import Task

FAMILIES = {
    "grid": RandomGrid,
    "graph": RandomGraph,
    "car": RandomCar,
    "field": RandomField,
    "ridge": RandomRidge,
    "cart-pole": RandomCartPole,
}
# Batches go round this list, so that each has the same mix.
_MIX = (
    *("grid", "car", "grid", "field", "grid", "ridge", "grid", "graph"),
    *("grid", "car", "grid", "field", "grid", "ridge", "cart-pole"),
)
BATCH = len(_MIX)
_CHANGING_EVERY = 7


def generated_task(family: str, seed: int, changes: bool | str = False) -> Task:
    """One task of a family, with its own physics or layout, rewards, life and tiles.

    Args:
        family: "grid", "graph", "car", "field", "ridge" or "cart-pole".
        seed: Decides the task.
        changes: Whether it changes two fifths of the way through a life. For a grid it may name
            the change: "blocked", "shortcut", "goal moves" or "controls turn".
    """
    make = FAMILIES[checks.one_of("family", family, FAMILIES)]
    if family != "grid":
        changes = checks.flag("changes", changes)
    arguments: dict[str, Any] = {"seed": seed, "changes": changes}
    tiles = make(**arguments).tiles
    name = f"{family} {seed}" + (
        "" if not changes else f", {'changes' if changes is True else changes}"
    )
    return Task(make, arguments, agent_settings={"tiles": tiles} if tiles else {}, name=name)


def batch(seed: int, count: int, purpose: str, start: int = 0) -> list[Task]:
    """Tasks `start` to `start + count` of an endless list. Two purposes never share a task."""
    seeds = enumerate(run_seeds(seed, count, purpose, start).tolist(), start)
    return [
        generated_task(_MIX[index % len(_MIX)], each, changes=index % _CHANGING_EVERY == 0)
        for index, each in seeds
    ]
