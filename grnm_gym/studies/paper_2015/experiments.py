"""The paper's experiments on one suite of four problems, with its signals, outputs and GRNEAT."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from grnm_gym.experiments import tune
from grnm_gym.experiments.compare import best_random_network, run_entrants
from grnm_gym.experiments.comparison_results import Comparison
from grnm_gym.experiments.fitness import Fitness
from grnm_gym.experiments.search_space import genome_space
from grnm_gym.grn.baselines import Fixed
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import PAPER_OUTPUTS
from grnm_gym.grn.signals import PAPER_SIGNALS
from grnm_gym.lives.runner import Runner
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.task import Task
from grnm_gym.studies.paper_2015 import published as paper
from grnm_gym.studies.reproduce import Study


@dataclasses.dataclass(frozen=True)
class Size:
    """How much is run.

    Attributes:
        population: Genomes in a generation.
        generations: Of each evolution.
        runs: Lives for a genome in a generation.
        random_networks: How many the random control is the best of.
        budget: Lives for each raced tuning.
        shortcuts: Race the genomes, and tune by a race instead of on the grid.
        test_runs: Unseen lives for each entry on each problem.
    """

    population: int
    generations: int
    runs: int
    random_networks: int
    budget: int
    shortcuts: bool = True
    test_runs: int = 100


class Suite(NamedTuple):
    """The outcome: every entry on every problem, and the runners that the networks had."""

    comparison: Comparison
    runners: dict[str, Runner]


def run_suite(study: Study, suite: str, problems: dict[str, paper.Problem]) -> Suite:
    """Evolve and tune what each problem needs, and then test it all on the same unseen seeds."""
    tasks = {
        name: Task(problem.env, agent_settings={"bias": problem.bias}, name=name)
        for name, problem in problems.items()
    }
    runners = {name: Runner(tasks[name], epsilon=problems[name].epsilon) for name in problems}

    def network(name: str, make: Callable[[], Modulator]) -> Modulator:
        return Modulator.from_dict(study.step(f"{suite}, {name}", lambda: make().to_dict()))

    def evolved(*names: str) -> Modulator:
        step = f"evolving on {' and '.join(names)}"
        chosen = [runners[name] for name in names]
        return network(step, functools.partial(_evolve, study, f"{suite}, {step}", chosen))

    def fixed(name: str, find: Callable[..., Fixed], runner: Runner, **budget: Any) -> Fixed:
        compute = functools.partial(find, study.pool, runner, study.seed, **budget)
        return Fixed(**study.step(f"{suite}, {name}", compute))

    size, seeds = study.size, run_seeds(study.seed, study.size.test_runs, "evaluate")
    entrants = []
    for name, runner in runners.items():
        free = Runner(tasks[name])
        shape = (PAPER_SIGNALS, PAPER_OUTPUTS, study.seed, size.random_networks)
        random = functools.partial(best_random_network, study.pool, runner, *shape)
        if size.shortcuts:
            tuned = fixed(f"tuning on {name}", tune.best_fixed, runner, budget=size.budget)
        else:
            tuned = fixed(f"the grid on {name}", tune.best_on_grid, runner)
        entries: dict[str, BaseModulator] = {
            paper.SPECIALIST: evolved(name),
            paper.FROM_MAZE: evolved(paper.MAZE),
            paper.GENERIC: evolved(paper.MAZE, paper.CAR),
            paper.RANDOM: network(f"random networks on {name}", random),
            paper.TUNED: dataclasses.replace(tuned, epsilon=problems[name].epsilon),
            paper.TABLE_2: Fixed(*paper.PARAMETERS[name], problems[name].fixed_epsilon),
            paper.TUNED_WITH_EPSILON: fixed(
                f"tuning with epsilon on {name}", tune.best_fixed, free, budget=size.budget
            ),
        }
        # Fixed parameters bring their own ε, and networks take the problem's.
        entrants += [
            (label, free if each.constant else runner, each) for label, each in entries.items()
        ]
    return Suite(run_entrants(study.pool, runners.values(), entrants, paper.TUNED, seeds), runners)


def _evolve(study: Study, step: str, runners: list[Runner]) -> Modulator:
    size, seed = study.size, study.seed
    optimizer, express, _ = genome_space(
        "paper", PAPER_SIGNALS, PAPER_OUTPUTS, size.population, seed
    )
    for runner in runners:
        runner.prepare(Fixed())
    fitness = Fitness(optimizer, express, runners, study.pool, size.runs, seed, size.shortcuts)
    return fitness.evolve(
        generations=size.generations,
        out=study.path(step),
        resume=True,
        progress=size.generations > 100,
    ).best
