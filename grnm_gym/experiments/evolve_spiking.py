"""Evolving a spiking network's parameters on the paper's fitness."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from grnm_gym import checks
from grnm_gym.agents.spiking.design import DesignLike, SpikingDesign, loaded, ranges_of
from grnm_gym.agents.spiking.parameters import Range
from grnm_gym.experiments.fitness import Fitness
from grnm_gym.experiments.search import Outcome
from grnm_gym.files import PathLike, as_json
from grnm_gym.grn.modulator import Modulator
from grnm_gym.lives.spiking.population import Habitat
from grnm_gym.lives.workers import Workers
from grnm_gym.optimizers.cmaes import CMAES

_FIRST_STEP, _REFINING_STEP = 0.2, 0.1
# Outside its range a parameter is clipped, so only this cost leads the search back.
_COST_OF_STRAYING = 300.0
SELECTING_AGENTS = 128


class Entrant(NamedTuple):
    """A design under a modulator, and what is taken from its fitness."""

    design: SpikingDesign
    modulator: Modulator | None = None
    cost: float = 0.0


class MeanFitness(NamedTuple):
    """Scores an `Entrant` by its mean fitness over some habitats."""

    habitats: Sequence[Habitat]
    compiled: bool = True

    def scores(self, candidate: Entrant, seeds: Any) -> np.ndarray:
        """One score for each seed."""
        design, modulator, cost = candidate
        lives = (habitat.lives(design, seeds, modulator) for habitat in self.habitats)
        return np.mean([each.fitness for each in lives], axis=0) - cost


def evolve_spiking(
    task: str | list[Habitat] = "grnm/Homeostasis-v0",
    architecture: DesignLike = "exploit",
    *,
    modulator: Modulator | None = None,
    generations: int = 120,
    population: int = 16,
    agents: int = 32,
    seed: int = 0,
    workers: int | None = None,
    scheduler: Any = None,
    out: PathLike | None = None,
    resume: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Outcome[SpikingDesign]:
    """Search an architecture's parameters by CMA-ES, for energy + water + age - |energy - water|.

    Args:
        task: The id of one of the three bodies; or `Habitat`s, for the mean fitness over them.
        architecture: A preset's name, or an `Architecture`; or a design or its file, to refine it.
            A design is what you get back, unless the search finds a clearly better one.
        modulator: Drives the agents' parameters in every life. It is not evolved.
        generations: How many in all.
        population: Candidates in a generation.
        agents: Lives for each candidate. A generation's candidates share their seeds.
        seed: One seed gives one result, whatever the workers.
        workers: How many threads. The default is one per core.
        scheduler: A Dask scheduler's address or client, to use instead.
        out: A folder for the checkpoint, the log and `best.json`.
        resume: Continue the run in `out`.
        progress: Show progress on stderr.
        **settings: `turns`, and the env's arguments.

    Returns:
        The best design, chosen on lives that the search never saw, and the log.
    """
    habitats = [Habitat(task, **settings)] if isinstance(task, str) else _checked(task, settings)
    architecture = loaded(architecture)
    if isinstance(architecture, SpikingDesign):
        chosen, first, step = architecture.architecture, architecture.parameters, _REFINING_STEP
    else:
        chosen, first, step = architecture, {}, _FIRST_STEP
    ranges = ranges_of(chosen, any(habitat.continuous for habitat in habitats))
    checks.whole("agents", agents, high=checks.MAX_SPIKING_AGENTS)
    start = [_place(span, first.get(name, span.start)) for name, span in ranges.items()]
    optimizer = CMAES(start, step, population, seed)
    trial: dict[str, Any] = {
        "habitats": [habitat.describe() for habitat in habitats],
        "agents": agents,
    }
    if modulator is not None:
        trial["modulator"] = modulator.to_dict()
    provenance = trial | {"generations": generations, "population": population, "seed": seed}
    provenance |= {"start": first} if first else {}

    def entrant_at(point: np.ndarray) -> Entrant:
        places = zip(ranges.items(), point.clip(0, 1).tolist(), strict=True)
        design = SpikingDesign(chosen, {k: _value(v, at) for (k, v), at in places}, provenance)
        strayed = np.square(point - point.clip(0, 1)).sum()
        return Entrant(design, modulator, _COST_OF_STRAYING * strayed)

    # A design for discrete actions lacks parameters that continuous ones need.
    whole = isinstance(architecture, SpikingDesign) and first.keys() >= ranges.keys()
    given = Entrant(SpikingDesign(chosen, first, provenance), modulator) if whole else None
    with Workers(workers, scheduler) as pool:
        lives = ([MeanFitness(habitats)], pool, agents, seed)
        return Fitness(optimizer, entrant_at, *lives, False, given, SELECTING_AGENTS).evolve(
            lambda best: best.design,
            generations=generations,
            settings=trial | {"architecture": as_json(chosen)},
            out=out,
            resume=resume,
            progress=progress,
        )


def _checked(habitats: list[Habitat], settings: dict[str, Any]) -> list[Habitat]:
    listed = isinstance(habitats, list | tuple) and all(isinstance(h, Habitat) for h in habitats)
    if not (listed and habitats):
        raise TypeError(f"task must be an env's id or a list of Habitats, not {habitats!r}")
    if settings:
        raise TypeError(f"give {', '.join(settings)} to each Habitat")
    return habitats


def _place(span: Range, value: float) -> float:
    """Where a value lies in its range, from 0 to 1."""
    ends = span.low, span.high, min(max(value, span.low), span.high)
    low, high, value = np.log(ends) if span.log else ends
    return (value - low) / (high - low)


def _value(span: Range, place: float) -> float:
    """The value at a place in the range, to four digits so that files stay readable."""
    low, high = span.low, span.high
    return float(f"{low * (high / low) ** place if span.log else low + (high - low) * place:.4g}")
