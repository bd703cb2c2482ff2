"""Modulators against baselines, on the same unseen seeds."""

import dataclasses
import logging
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from random import Random
from typing import Any

import numpy as np

from grnm_gym import __version__, checks
from grnm_gym.agents.catalogue import LEARNERS
from grnm_gym.compiled.readings import LEVERS, PARAMETERS, TUNABLE
from grnm_gym.experiments import neural_ranges, tune
from grnm_gym.experiments.comparison_results import Comparison
from grnm_gym.experiments.evaluate import run_lives
from grnm_gym.experiments.objectives import LEARNING, Objective, as_objective
from grnm_gym.experiments.racing import race
from grnm_gym.grn.baselines import Fixed
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.loading import ModulatorLike, resolve
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import Output, as_outputs
from grnm_gym.grn.signals import as_signals
from grnm_gym.lives.runner import AgentBuilder, RunFunction, Runner, check_result_size
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.task import TaskLike, as_task
from grnm_gym.lives.traits import is_ours, open_levers, open_parameters, usual_modulator
from grnm_gym.lives.workers import Workers
from grnm_gym.optimizers.grneat.operators import random_genome

BASELINES = ("tuned", "levers", "decay", "alpha-bound", "random", "untuned")
GREEDY_EPISODES = 5

Entries = ModulatorLike | Sequence[ModulatorLike] | Mapping[str, Any]

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Later:
    """An entry that is costly to make, and so is made only once all else has been checked."""

    make: Callable[[], Modulator]


def compare(
    tasks: TaskLike | Sequence[TaskLike] | None = None,
    modulators: Entries | None = None,
    *,
    objective: str = "learning",
    baselines: str | Iterable[str] | None = None,
    against: str | None = None,
    tuned: Fixed | Sequence[Fixed] | Mapping[str, Fixed] | None = None,
    budget: int | None = None,
    parameters: tune.Parameters | None = None,
    runs: int = 100,
    seed: int = 0,
    greedy_episodes: int | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    agent: AgentBuilder | None = None,
    run: RunFunction | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Comparison:
    """Run modulators and baselines on the same seeds, which no tuning or evolution has seen.

    Args:
        tasks: One task or a list.
        modulators: One, a list, or a dict from your own labels. A dict's value may be a list
            with a modulator for each task. By default "generic"; "sb3" for PPO, A2C and DQN;
            and "blackbox" for your agent.
        objective: What the baselines are tuned for, and whose table comes first. See `tune`.
        baselines: "all", or any of "tuned" (fixed parameters, by `tune`), "levers" (with the
            levers tuned too), "decay" (by `tune_decay`), "alpha-bound" (with γ, λ and ε tuned),
            "random" (the best of 3,375 random networks) and "untuned" (the agent as it comes).
            By default "tuned", and "levers" if a modulator drives one.
        against: The entry that gains are measured from. By default "tuned", or else the first
            baseline, or else the first modulator.
        tuned: Fixed parameters that are already tuned: a list by task, or a dict by task's name.
        budget: Lives for each baseline's search on each task. See `tune`.
        parameters: What the baselines tune. See `tune`. For PPO, A2C and DQN the default is what
            the modulators move.
        runs: Lives for each entry on each task.
        seed: One seed gives one result, whatever the number of workers.
        greedy_episodes: Test episodes after each life, without exploring or learning. 5 by
            default; none with `run`.
        episodes: Episodes in a life, instead of each task's.
        steps: Steps in a life, instead of episodes. See `Task`.
        agent: One of our agents' classes, or a function `(env, seed) -> agent`.
        run: Instead of tasks and an agent, a function `(modulator, seed) -> score`.
        workers: Threads for compiled tasks, processes for others. One per core by default.
        scheduler: A Dask scheduler's address, to use instead.
        **settings: The agent's and the wrapper's, as for `evaluate`. They hold for every entry.
    """
    listed: list[Any] = list(tasks) if isinstance(tasks, list | tuple) else [tasks]
    checks.whole("the number of tasks", len(listed))
    runners = [Runner(task, agent, run, episodes, steps, **settings) for task in listed]
    names = [runner.name for runner in runners]
    if len(set(names)) < len(names):
        raise ValueError(f"two tasks share a name ({', '.join(names)}); use Task(..., name=...)")
    if modulators is None:
        modulators = usual_modulator(runners[0])
    entries = _entries(modulators, len(runners))
    aim = as_objective(objective, runners)
    baselines = _baselines(baselines, runners[0], entries)
    labels = [*entries, *baselines]
    checks.distinct("entries", labels, checks.MAX_ENTRIES)
    usual = "tuned" if "tuned" in labels else [*baselines, *entries][0]
    against = checks.one_of("entry", usual if against is None else against, labels)
    if greedy_episodes is None:
        greedy_episodes = 0 if run else GREEDY_EPISODES
    checks.whole("greedy_episodes", greedy_episodes, int(aim.greedy == 1), 0 if run else None)
    lives = checks.whole("runs", runs) * len(labels) * len(runners)
    for runner in runners:
        check_result_size(lives, runner.columns + greedy_episodes)
    known = _already_tuned(tuned, names, baselines)
    if (budget is not None or parameters is not None) and set(baselines) <= {"untuned"}:
        raise ValueError("budget and parameters have no effect without a baseline to tune")
    parameters = tune.as_parameters(parameters)

    seeds = run_seeds(seed, runs, "evaluate")
    with Workers(workers, scheduler) as pool:
        fields = []
        for index, runner in enumerate(runners):  # every mistake shows before the long part
            given = {label: each[index] for label, each in entries.items()}
            search = (seed, budget, parameters, aim)
            field = _Field(pool, runner, given, *search, known.get(runner.name))
            field.check(baselines)
            fields.append(field)
        entrants = ((label, *field.entrant(label)) for field in fields for label in labels)
        comparison = run_entrants(pool, runners, entrants, against, seeds, greedy_episodes)
    comparison.settings.update(grnm_gym=__version__, runs=runs, seed=seed, budget=budget)
    comparison.settings.update(greedy_episodes=greedy_episodes, baselines=baselines)
    comparison.settings["objective"] = objective
    comparison.settings["tasks"] = {runner.name: runner.describe() for runner in runners}
    return comparison


def run_entrants(
    pool: Workers,
    runners: Iterable[Runner],
    entrants: Iterable[tuple[str, Runner, BaseModulator]],
    against: str,
    seeds: np.ndarray,
    greedy_episodes: int = 0,
) -> Comparison:
    """Run each labelled modulator on the same seeds, in its own variant of one of the `runners`."""
    comparison = Comparison({}, {}, {runner.name: runner.task for runner in runners}, against)
    for label, runner, candidate in entrants:
        comparison.candidates.setdefault(runner.name, {})[label] = candidate
        result = run_lives(pool, runner, candidate, seeds, greedy_episodes)
        comparison.results.setdefault(runner.name, {})[label] = result
    return comparison


def best_random_network(
    pool: Workers,
    runner: Runner,
    signals: str | Iterable[str],
    outputs: str | Iterable[Output | str],
    seed: int,
    count: int = tune.GRID_POINTS,
    objective: Objective = LEARNING,
) -> Modulator:
    """The paper's control: the best of as many random networks as its grid has points."""
    signals, outputs, random = as_signals(signals), as_outputs(outputs), Random(seed)
    genomes = (
        random_genome(random, len(signals), len(outputs) + 1, regulators=random.randint(1, 10))
        for _ in range(count)
    )
    networks = [Modulator(genome, signals, outputs, name="random") for genome in genomes]
    runner.prepare(networks[0])
    seeds = run_seeds(seed, 81 if count > 1000 else 9, "tune")
    return networks[
        race(networks, [runner], seeds, pool, first=objective.fewest, objective=objective).winner
    ]


@dataclasses.dataclass
class _Field:
    """The entries on one task. Baselines are searched for when they are first needed."""

    pool: Workers
    runner: Runner
    given: dict[str, Any]
    seed: int
    budget: int | None
    parameters: Any
    objective: Objective
    tuned: Fixed | None

    def check(self, baselines: list[str]) -> None:
        tune.as_budget(self.budget, self.runner)
        for candidate in self.given.values():
            if not isinstance(candidate, Later):
                self.runner.prepare(candidate)
        if self.parameters is not None:
            tune.ranges_of(self.runner, self.parameters)
        if self.tuned is not None:
            self._tunable().prepare(self.tuned)
        if self.runner.neural:
            return
        attributes = self.runner.wrapper_settings.get("attributes")
        moved = self._moved() if attributes is None else self._moved() & attributes.keys()
        others = moved - {*(TUNABLE if "levers" in baselines else PARAMETERS)}
        others -= {getattr(each, "name", each) for each in self.parameters or ()}
        if "tuned" in baselines and self.tuned is None and others:
            warnings.warn(
                f"the tuned baseline leaves {', '.join(sorted(others))} untuned, which a modulator "
                "moves, so the comparison favours the modulator",
                stacklevel=3,
            )

    def entrant(self, label: str) -> tuple[Runner, BaseModulator]:
        _log.info("%s: %s", self.runner.name, label)
        if isinstance(self.given.get(label), Later):
            self.given[label] = self.given[label].make()
        if label in self.given or label == "untuned":
            return self.runner, self.given.get(label, Fixed())
        if label == "random":
            return self.runner, self._random_network()
        if label == "alpha-bound":
            return self._alpha_bound()
        runner, search = self._tunable(), (self.seed, self.budget)
        wanted = self.parameters
        if wanted is None and runner.neural:
            wanted = neural_ranges.tuned_for(runner, sorted(self._moved())) or None
        self.tuned = self.tuned or tune.best_fixed(
            self.pool, runner, *search, wanted, self.objective
        )
        if label == "tuned":
            return runner, self.tuned
        ranges = [*(self.parameters or self.tuned.driven)]
        if label == "levers":
            named = [getattr(each, "name", each) for each in ranges]
            ranges += [name for name in open_levers(runner) if name not in named]
        around: Any = tune.best_with_levers if label == "levers" else tune.best_decay
        return runner, around(self.pool, runner, self.tuned, *search, ranges, self.objective)

    def _networks(self) -> list[Any]:
        return [
            each for each in self.given.values() if not isinstance(each, Later) and each.signals
        ]

    def _moved(self) -> set[str]:
        if self.runner.neural and (named := self.runner.wrapper_settings.get("attributes")):
            return set(named)
        if self.runner.neural:
            return {name for network in self._networks() for name in network.driven_unasked}
        return {name for network in self._networks() for name in network.driven}

    def _tunable(self, *also: str, **changes: Any) -> Runner:
        """A runner in which every parameter that a modulator moves is free to be tuned."""
        runner = self.runner
        freed = self._moved() & set(runner.wrapper_settings.get("attributes", PARAMETERS))
        freed |= set(also)
        if runner.neural:
            freed = set(neural_ranges.tuned_for(runner, self._moved()))
        if runner.task is None or not (changes or freed & runner.settings.keys()):
            return runner
        if not (is_ours(runner) or runner.agent in LEARNERS.values()):
            freed = set()  # their builder may need every argument
        kept = {name: value for name, value in runner.settings.items() if name not in freed}
        task = dataclasses.replace(as_task(runner.task), agent_settings={})
        return Runner(task, runner.agent, **runner.wrapper_settings, **kept | changes)

    def _alpha_bound(self) -> tuple[Runner, Fixed]:
        runner = self._tunable("alpha", alpha_bound=True)
        parameters = self.parameters or open_parameters(runner)
        if not (others := [each for each in parameters if getattr(each, "name", each) != "alpha"]):
            return runner, Fixed()
        search = (self.seed, self.budget, others, self.objective)
        return runner, tune.best_fixed(self.pool, runner, *search)

    def _random_network(self) -> Modulator:
        if networks := self._networks():
            signals, outputs = networks[0].signals, networks[0].outputs
        elif self.runner.neural:
            signals, outputs = neural_ranges.SIGNALS, neural_ranges.evolved_outputs(self.runner)
        else:
            signals = "scale-free" if is_ours(self.runner) else "stream"
            outputs = open_parameters(self.runner)
        count = tune.as_budget(self.budget, self.runner) // 4
        if self.budget is None and not self.runner.neural:
            count = tune.GRID_POINTS
        search = (self.seed, count, self.objective)
        return best_random_network(self.pool, self.runner, signals, outputs, *search)


def _entries(modulators: Any, tasks: int) -> dict[str, list[Any]]:
    """Each label's candidate on each task."""
    if not isinstance(modulators, Mapping) or {"format", "version"} <= modulators.keys():
        listed = modulators if isinstance(modulators, list | tuple) else [modulators]
        candidates = [resolve(each) for each in listed]
        labels = [candidate.label for candidate in candidates]
        modulators = {
            f"{label} {place + 1}" if labels.count(label) > 1 else label: candidate
            for place, (label, candidate) in enumerate(zip(labels, candidates, strict=True))
        }
    entries = {}
    for label, given in modulators.items():
        checks.label("a modulator's label", label)
        each = given if isinstance(given, list | tuple) else [given] * tasks
        if len(each) != tasks:
            raise ValueError(f"{label} has {len(each)} modulators for {tasks} tasks")
        entries[label] = [one if isinstance(one, Later) else resolve(one) for one in each]
    return entries


def _baselines(
    baselines: str | Iterable[str] | None, runner: Runner, entries: dict[str, list[Any]]
) -> list[str]:
    levers = open_levers(runner)
    unfit = {"alpha-bound": not is_ours(runner), "levers": not levers}
    if baselines is None:
        moved = {name for each in entries.values() for name in getattr(each[0], "driven", LEVERS)}
        return ["tuned", "levers"] if moved & set(levers) and "levers" not in entries else ["tuned"]
    if baselines == "all":
        return [name for name in BASELINES if not unfit.get(name)]
    names = [baselines] if isinstance(baselines, str) else list(baselines)
    for name in names:
        if unfit.get(checks.one_of("baseline", name, BASELINES)):
            raise ValueError(f"the baseline {name} needs one of our agents, with something to tune")
    return names


def _already_tuned(tuned: Any, tasks: list[str], baselines: list[str]) -> dict[str, Fixed]:
    if tuned is None:
        return {}
    if not {"tuned", "levers", "decay"} & set(baselines):
        raise ValueError('tuned= has no effect without the baseline "tuned" or "decay"')
    if not isinstance(tuned, Mapping):
        listed = tuned if isinstance(tuned, list | tuple) else [tuned]
        if len(listed) != len(tasks):
            raise ValueError(f"tuned has {len(listed)} settings for {len(tasks)} tasks")
        tuned = dict(zip(tasks, listed, strict=True))
    for name, fixed in tuned.items():
        checks.one_of("task", name, tasks)
        if not getattr(fixed, "constant", False):
            raise TypeError(f"tuned must hold a Fixed for each task, not {fixed!r}")
    return dict(tuned)
