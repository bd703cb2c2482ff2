"""Evolving a modulator on a fresh batch of generated tasks in every generation."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from grnm_gym import __version__, checks
from grnm_gym.experiments.progress import Listener
from grnm_gym.experiments.run_folder import read_checkpoint
from grnm_gym.experiments.search import Outcome, Verdict, search
from grnm_gym.files import PathLike
from grnm_gym.grn.modulator import Modulator
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.trace import sample_signals
from grnm_gym.lives.workers import Workers
from grnm_gym.optimizers.gradient import InTurns, MirroredES
from grnm_gym.optimizers.whitening import moments_of, pruning, whitening
from grnm_gym.studies.general.experts import Expert, Recipe, as_matrix
from grnm_gym.studies.general.fitness import losses_on
from grnm_gym.studies.general.recipes import RECIPES
from grnm_gym.studies.general.trials import trials

TRACED = 36  # lives that show how an expert's signals vary together
_MOST_REPEATS = 4  # so that a hopeless task does not stay for ever


def evolve_general(
    name: str,
    *,
    generations: int | None = None,
    population: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    resume: bool = False,
    progress: bool | Listener = False,
    workers: int | None = None,
    scheduler: Any = None,
) -> Outcome[Modulator]:
    """Evolve "generic" or "blackbox", or a version of one, by default as it was for shipping."""
    saved = read_checkpoint(out) if resume and out is not None else None
    recorded = str(saved.settings.get("recipe")) if saved else ""
    version = recorded if "-v" in recorded else f"{recorded}-v1"  # version 1 recorded no number
    if name in ("generic", "blackbox"):
        name = version if version.startswith(name) else f"{name}-v2"
    recipe = RECIPES[checks.one_of("recipe", name, RECIPES)]
    generations = recipe.generations if generations is None else generations
    population = recipe.population if population is None else population
    experts, seeds = recipe.experts, run_seeds(seed, len(recipe.experts), "select").tolist()
    sizes = [len(recipe.levers) * len(expert.inputs()) for expert in experts]
    optimizer = InTurns(
        [
            MirroredES(np.zeros(size), population=population, seed=each, **recipe.search)
            for size, each in zip(sizes, seeds, strict=True)
        ]
    )
    # By gate, the number of each task that is to come again, and how often it has.
    hardest: dict[str, list[list[int]]] = dict(saved.record.get("hardest", {})) if saved else {}
    outputs = [each.output.name for each in recipe.levers]
    gains_of = functools.cache(functools.partial(_gains_of, recipe, seed))

    def express(vector: np.ndarray, with_margins: bool = False) -> Modulator:
        pruned, pieces = (
            optimizer.generation >= recipe.pruned_at,
            np.split(vector, np.cumsum(sizes)),
        )
        gains = [
            gains_of(each, pruned)(piece)
            + with_margins * as_matrix(each.margin, outputs, each.signals(pruned))
            for each, piece in zip(experts, pieces, strict=False)
        ]
        return recipe.assemble(
            [i for each in experts for i in each.inputs(pruned)], np.hstack(gains)
        )

    def judge(vectors: list[np.ndarray], generation: int) -> Verdict:
        expert = experts[optimizer.part_of(generation)]
        batch = trials(expert.niche, seed, "evolve", expert.batch, generation, recipe.host)
        batch += [batch[0]._replace(number=n, repeat=r) for n, r in hardest.get(expert.gate, [])]
        losses = losses_on(batch, list(map(express, vectors)), pool, recipe.loss)
        ranked = (batch[place] for place in np.argsort(-np.median(losses, axis=1), kind="stable"))
        again = [[each.number, each.repeat + 1] for each in ranked if each.repeat < _MOST_REPEATS]
        hardest[expert.gate] = again[: min(recipe.replays, expert.batch // 4)]
        return Verdict(-losses.mean(axis=0), {"expert": expert.gate, "hardest": hardest})

    def publish(vector: np.ndarray) -> Modulator:
        command = (
            f"grnm generic-evolve {name} --generations {generations} --population {population} "
            f"--seed {seed} --out runs/{name}"
        )
        made = {"command": command, "grnm_gym": __version__, "generation": optimizer.generation}
        return express(vector, with_margins=True).with_provenance(made)

    with Workers(workers, scheduler) as pool:
        return search(
            optimizer,
            judge,
            generations=generations,
            settings={"recipe": recorded if name == version else name, "seed": seed},
            out=out,
            resume=resume,
            publish=publish,
            progress=progress,
        )


def _gains_of(
    recipe: Recipe, seed: int, expert: Expert, pruned: bool
) -> Callable[[np.ndarray], np.ndarray]:
    """The function from an expert's part of the search's vector to its gains."""
    names = [each.output.name for each in recipe.levers]
    units = np.c_[[each.unit * (each.output.name not in expert.fixed) for each in recipe.levers]]
    first, inputs = expert.first_gains(names), expert.inputs()
    start = recipe.assemble(inputs, first)
    batch = trials(expert.niche, seed, "show", TRACED, host=recipe.host)
    moments = moments_of(inputs, (sample_signals(t.runner(), start, t.life_seed) for t in batch))
    basis = whitening(moments)
    if pruned and expert.spares:
        imitation = pruning(moments, list(map(inputs.index, expert.inputs(pruned))))
        first, basis = first @ imitation, basis @ imitation
    return lambda piece: first + units * piece.reshape(len(units), -1) @ basis
