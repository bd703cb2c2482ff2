"""Drawing tasks from the generated families."""

from typing import Any, NamedTuple

from grnm_gym import checks
from grnm_gym.envs.families import continuing, episodic
from grnm_gym.envs.families.balancing import RandomCartPole, RandomRidge
from grnm_gym.envs.families.cars import RandomCar
from grnm_gym.envs.families.fields import RandomField
from grnm_gym.envs.families.graphs import RandomGraph
from grnm_gym.envs.families.grids import PlainGrid, RandomGrid
from grnm_gym.envs.families.tables import GeneratedTable
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.task import Task

FAMILIES: dict[str, Any] = {
    "grid": RandomGrid,
    "plain grid": PlainGrid,
    "graph": RandomGraph,
    "car": RandomCar,
    "field": RandomField,
    "ridge": RandomRidge,
    "cart-pole": RandomCartPole,
    "stock": continuing.RandomStock,
    "queue": continuing.RandomQueue,
    "upkeep": continuing.RandomUpkeep,
    "bandit": continuing.RandomBandit,
    "process": continuing.RandomProcess,
    "circuit": continuing.RandomCircuit,
    "lock": continuing.RandomLock,
    "reserve": continuing.RandomReserve,
    "journey": episodic.RandomJourney,
    "plan": episodic.RandomPlan,
    "delay": episodic.RandomDelay,
    "sale": episodic.RandomSale,
    "offer": episodic.RandomOffer,
    "wager": episodic.RandomWager,
    "tiled reserve": continuing.TiledReserve,
    "tiled sale": episodic.TiledSale,
    "tiled offer": episodic.TiledOffer,
}
# Batches go round these lists, so that each has the same mix.
TABLES = ("grid", "grid", "plain grid", "grid", "graph", "grid", "grid", "plain grid", "grid")
TILES = ("car", "field", "ridge", "field", "car", "ridge", "field", "ridge", "cart-pole")
ENDLESS: tuple[str, ...] = ("stock", "bandit", "circuit", "reserve", "queue", "process", "upkeep")
ENDLESS += ("bandit", "lock", "reserve", "circuit")
EPISODIC: tuple[str, ...] = ("grid", "journey", "plan", "delay", "plain grid", "sale", "plan")
EPISODIC += ("grid", "offer", "graph", "journey", "wager", "delay")
PLANES = (*TILES[:3], "tiled offer", *TILES[3:6], "tiled reserve", *TILES[6:], "tiled sale")
_CHANGING_EVERY = 4
_TRIES = 12


class Niche(NamedTuple):
    """A kind of task.

    Attributes:
        families: Those to draw from, in turn.
        costly: Whether most steps must cost something, or must not; None for either.
    """

    families: tuple[str, ...] = TABLES + TILES
    costly: bool | None = None

    def task(self, seed: int, index: int, purpose: str) -> Task:
        """One of an endless list of such tasks. Two purposes never share a task."""
        changes = index % _CHANGING_EVERY == 0
        seeds = run_seeds(seed, _TRIES, purpose, index * _TRIES).tolist()
        for attempt, each in enumerate(seeds):
            family = self.families[(index + attempt // 2) % len(self.families)]
            steady = issubclass(FAMILIES[family], GeneratedTable)
            task, env = _generated(family, each, changes and not steady)
            if None in (self.costly, env.costly) or env.costly == self.costly:
                break
        return task


def generated_task(family: str, seed: int, changes: bool | str = False) -> Task:
    """One task of a family, with its own physics or layout, rewards, life and tiles.

    Args:
        family: Such as "grid", "car", "stock" or "bandit". The manual lists them all.
        seed: Decides the task.
        changes: Whether it changes two fifths of the way through a life, as some families
            can. For a grid it may name the change:
            "blocked", "shortcut", "goal moves" or "controls turn".
    """
    return _generated(family, seed, changes)[0]


def _generated(family: str, seed: int, changes: bool | str) -> tuple[Task, Any]:
    make = FAMILIES[checks.one_of("family", family, FAMILIES)]
    if not issubclass(make, RandomGrid):
        changes = checks.flag("changes", changes)
    arguments: dict[str, Any] = {"seed": seed, "changes": changes}
    env = make(**arguments)
    name = f"{family} {seed}" + (
        "" if not changes else f", {'changes' if changes is True else changes}"
    )
    settings = {"tiles": env.tiles} if env.tiles else {}
    return Task(make, arguments, agent_settings=settings, name=name), env
