"""Evolving a modulator on a fresh batch of generated tasks in every generation."""

from __future__ import annotations

from typing import Any

import numpy as np

from grnm_gym import __version__, checks
from grnm_gym.experiments.progress import Listener
from grnm_gym.experiments.search import Outcome, search
from grnm_gym.experiments.seeds import run_seeds
from grnm_gym.experiments.transfer.fitness import loss, regret_ratios
from grnm_gym.experiments.transfer.recipes import RECIPES
from grnm_gym.experiments.transfer.tasks import BATCH, batch
from grnm_gym.experiments.workers import Workers
from grnm_gym.files import PathLike
from grnm_gym.grn.genome import Genome
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grneat.cmaes import GenomeSearch
from grnm_gym.grneat.gradient import MirroredES

_SIGMA, _RATE, _MEMORY = 0.08, 0.6, 400
# How far one life's loss may count from the task's median. The rest is mostly luck.
_LARGEST_SWING = 1.0


def evolve_general(
    name: str,
    *,
    generations: int | None = None,
    population: int = 64,
    seed: int = 0,
    out: PathLike | None = None,
    resume: bool = False,
    progress: bool | Listener = False,
    workers: int | None = None,
    scheduler: Any = None,
) -> Outcome[Modulator]:
    """Evolve "generic" or "blackbox". The defaults give the shipped modulator again."""
    recipe = RECIPES[checks.one_of("recipe", name, RECIPES)]
    generations = recipe.generations if generations is None else generations
    vectors = MirroredES(recipe.start(), _SIGMA, population, _RATE, _MEMORY, seed)
    optimizer = GenomeSearch(vectors, recipe.genome)

    def judge(genomes: list[Genome], generation: int) -> np.ndarray:
        first = generation * BATCH
        seeds = run_seeds(seed, BATCH, "evolve", first)
        runners = list(map(recipe.runner, batch(seed, BATCH, "evolve", first), seeds))
        modulators = list(map(recipe.modulator, genomes))
        losses = loss(regret_ratios(pool, modulators, runners, seeds[:, None]))
        usual = np.median(losses, axis=1, keepdims=True)
        return -losses.clip(usual - _LARGEST_SWING, usual + _LARGEST_SWING).mean(axis=0)

    def publish(genome: Genome) -> Modulator:
        command = (
            f"grnm generic-evolve {name} --generations {generations} --population {population} "
            f"--seed {seed} --out runs/{name}"
        )
        made = {"command": command, "grnm_gym": __version__, "generation": optimizer.generation}
        return recipe.modulator(genome, made)

    with Workers(workers, scheduler) as pool:
        outcome = search(
            optimizer,
            judge,
            generations=generations,
            settings={"recipe": name},
            out=out,
            resume=resume,
            save=lambda genome, path: publish(genome).save(path),
            progress=progress,
        )
    return Outcome(publish(outcome.best), outcome.log)
