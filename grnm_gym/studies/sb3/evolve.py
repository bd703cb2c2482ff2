"""Evolving a modulator of the learning rate, on our PPO, A2C and DQN and on generated tasks."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from grnm_gym import checks
from grnm_gym.agents.neural.algorithms import A2C, DQN, PPO
from grnm_gym.envs.families.base import Dice
from grnm_gym.experiments.racing import race
from grnm_gym.experiments.run_folder import BEST, Checkpoint, SettingsChangedError
from grnm_gym.experiments.search import Outcome, search
from grnm_gym.files import PathLike
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import Output
from grnm_gym.lives.runner import Runner
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.workers import Workers
from grnm_gym.optimizers.cmaes import CMAES
from grnm_gym.studies.general.tasks import generated_task

OUTPUT = Output("learning_rate", 1 / 30, 30, "log", relative=True)
DEFAULT_RATES = {PPO: 3e-4, A2C: 7e-4, DQN: 1e-4}
FAMILIES = ("cart-pole", "field", "ridge", "car")
STEPS = (15_000, 40_000)

# The output protein's weights. The search starts from a rule: hold the change per window near
# 0.2, after a gentle start.
FIRST_WEIGHTS = {
    "constant": 3.0,
    "sensitivity": -1.7,
    "policy_certainty": 0.0,
    "warm_up": -0.15,
    "budget_used": -0.15,
    "clipped": -1.575,
    "unclipped": -1.575,
    "replayed": -1.575,
}
# Weights this large leave the network no memory. It must have none: between two updates it steps
# 2,048 times under PPO's defaults, and 5 times under A2C's.
_SPEED = 1000.0


def modulator_from(weights: Any, **provenance: Any) -> Modulator:
    """The network whose output's share is these weights times the signals, from 0 to 1."""
    rest = np.eye(len(FIRST_WEIGHTS))[0] - weights  # the normaliser's
    matrix = _SPEED * np.array([rest, weights])
    return Modulator(
        weights=matrix, signals=list(FIRST_WEIGHTS), outputs=[OUTPUT], provenance=provenance
    )


def problem(seed: int, index: int) -> Runner:
    """A learner on a generated task, whose rate is up to 13 times too low or too high.

    Any 12 consecutive indices cover every pair of a learner and a family.
    """
    agent, dice = list(DEFAULT_RATES)[index % len(DEFAULT_RATES)], Dice(seed + 1)
    task = generated_task(FAMILIES[index % len(FAMILIES)], seed)
    settings: dict[str, Any] = {
        "learning_rate": DEFAULT_RATES[agent] * dice.scale(1 / 13, 13),
        "n_envs": dice.pick(1, 4, 8),
        "normalize": dice.chance(0.5),
    }
    if agent is PPO:
        settings["n_steps"] = dice.pick(256, 512, 1024) // settings["n_envs"]
    elif agent is DQN:
        settings["target_update_interval"] = dice.pick(250, 500, 1000)
    task = dataclasses.replace(task, agent_settings={})  # they are the linear learners'
    return Runner(task, agent, steps=dice.count(*STEPS), **settings)


def evolve(
    *,
    generations: int = 20,
    population: int = 20,
    problems: int = 24,
    seed: int = 0,
    out: PathLike | None = None,
    resume: bool = False,
    workers: int | None = None,
    progress: bool = False,
) -> Outcome[Modulator]:
    """Search the output's weights by CMA-ES, on new problems in each generation."""
    checks.whole("problems", problems, low=len(DEFAULT_RATES), high=10_000)
    made = {"generations": generations, "population": population, "problems": problems}
    command = " ".join(f"--{name} {value}" for name, value in (made | {"seed": seed}).items())

    def publish(weights: np.ndarray) -> Modulator:
        return modulator_from(
            weights,
            command=f"grnm sb3-evolve {command} --out runs/sb3",
            trained_on="PPO, A2C and DQN, on generated tasks",
        )

    def judge(candidates: list[np.ndarray], generation: int) -> np.ndarray:
        first = generation * problems
        seeds = run_seeds(seed, problems, "evolve", first)
        runners = [problem(each, index) for index, each in enumerate(seeds.tolist(), first)]
        return race(list(map(modulator_from, candidates)), runners, seeds[:1], pool).fitness

    optimizer = CMAES(list(FIRST_WEIGHTS.values()), sigma=0.075, population=population, seed=seed)
    with Workers(workers) as pool:
        return search(
            optimizer,
            judge,
            generations=generations,
            settings={"problems": problems, "families": FAMILIES, "steps": STEPS},
            upgrade=_refuse_old,
            out=out,
            resume=resume,
            publish=publish,
            progress=progress,
        )


def _refuse_old(checkpoint: Checkpoint, settings: dict[str, Any]) -> Checkpoint:
    raise SettingsChangedError(
        "this version: 0.2.0 scored that run on small stand-ins for the learners, which are gone. "
        f"The folder is unchanged, and its {BEST} still loads; resume it with grnm-gym 0.2.0, "
        "or give another folder"
    )
