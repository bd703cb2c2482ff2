"""Evolving a modulator on a fresh batch of generated tasks in every generation."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from grnm_gym import __version__, checks
from grnm_gym.experiments.progress import Listener
from grnm_gym.experiments.search import Outcome, Verdict, search
from grnm_gym.files import PathLike
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import SWITCH_POWER
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.trace import sample_signals
from grnm_gym.lives.workers import Workers
from grnm_gym.optimizers.gradient import InTurns, MirroredES
from grnm_gym.optimizers.whitening import moments_of, pruning, whitening
from grnm_gym.studies.general.experts import Expert, assemble
from grnm_gym.studies.general.fitness import losses_on
from grnm_gym.studies.general.recipes import RECIPES
from grnm_gym.studies.general.trials import trials

BATCH = 18  # tasks in a generation
TRACED = 36  # lives that show how an expert's signals vary together
_SEARCH: dict[str, Any] = {"sigma": 0.15, "rate": 1.0, "memory": 120, "halving": 250, "pull": 0.001}
# How far a unit of the search moves the levels of α, γ, λ and ε.
_UNITS = np.array([[0.8], [1.2], [1.0], [1.4]]) / SWITCH_POWER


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
    experts = recipe.experts
    sizes = [len(_UNITS) * len(expert.receptors) for expert in experts]
    seeds = run_seeds(seed, len(experts), "select").tolist()
    optimizer = InTurns(
        [
            MirroredES(np.zeros(size), population=population, seed=each, **_SEARCH)
            for size, each in zip(sizes, seeds, strict=True)
        ]
    )

    def parts_of(vector: np.ndarray) -> list[tuple[Expert, np.ndarray]]:
        pruned, parts = optimizer.generation >= recipe.pruned_at, []
        for expert, piece in zip(experts, np.split(vector, np.cumsum(sizes)[:-1]), strict=True):
            heard, basis = _basis(expert, seed, pruned)
            parts.append((heard, _UNITS * piece.reshape(len(_UNITS), -1) @ basis))
        return parts

    def judge(vectors: list[np.ndarray], generation: int) -> Verdict:
        expert = experts[optimizer.part_of(generation)]
        modulators = [assemble(parts_of(vector)) for vector in vectors]
        batch = trials(expert.niche, seed, "evolve", BATCH, generation, recipe.plain_share)
        fitness = -losses_on(batch, modulators, pool).mean(axis=0)
        return Verdict(fitness, {"expert": expert.gate})

    def publish(vector: np.ndarray) -> Modulator:
        command = (
            f"grnm generic-evolve {name} --generations {generations} --population {population} "
            f"--seed {seed} --out runs/{name}"
        )
        made = {"command": command, "grnm_gym": __version__, "generation": optimizer.generation}
        return assemble(parts_of(vector), made)

    with Workers(workers, scheduler) as pool:
        return search(
            optimizer,
            judge,
            generations=generations,
            settings={"recipe": name, "seed": seed},
            out=out,
            resume=resume,
            publish=publish,
            progress=progress,
        )


@functools.cache
def _basis(expert: Expert, seed: int, pruned: bool) -> tuple[Expert, np.ndarray]:
    """The expert as it now stands, and the gains that each number of the search adds to it."""
    moments = _moments(expert, seed)
    if not pruned:
        return expert, whitening(moments)
    lean = expert._replace(spares=())
    kept = list(map(expert.receptors.index, lean.receptors))
    return lean, whitening(moments) @ pruning(moments, kept)


@functools.cache
def _moments(expert: Expert, seed: int) -> np.ndarray:
    blank = assemble([(expert, np.zeros((len(_UNITS), len(expert.receptors))))])
    batch = trials(expert.niche, seed, "show", TRACED)
    lives = (sample_signals(trial.runner(), blank, trial.life_seed) for trial in batch)
    return moments_of(expert.receptors, lives)
