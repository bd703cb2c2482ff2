"""Evolving a modulator on one task or several."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from grnm_gym import __version__, checks
from grnm_gym.experiments import neural_ranges, sizing, specialising
from grnm_gym.experiments.fitness import SELECTION_FACTORS, Fitness
from grnm_gym.experiments.objectives import as_objective
from grnm_gym.experiments.progress import Listener
from grnm_gym.experiments.recorded_call import spell_call
from grnm_gym.experiments.resuming import recorded_settings, recorded_version, upgraded
from grnm_gym.experiments.search import Outcome
from grnm_gym.experiments.search_space import OPTIMIZERS, genome_space, moves_weights, weight_space
from grnm_gym.files import PathLike
from grnm_gym.grn.genome import Genome
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.loading import ModulatorLike, is_shipped, resolve
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import RECEPTOR_OUTPUTS, Output, as_outputs
from grnm_gym.grn.signals import as_signals
from grnm_gym.grn.sources import as_receptors
from grnm_gym.lives.runner import AgentBuilder, RunFunction, Runner, check_result_size
from grnm_gym.lives.task import TaskLike
from grnm_gym.lives.traits import is_ours, parameters_of
from grnm_gym.lives.workers import Workers
from grnm_gym.optimizers.weights import blank_network


def evolve(
    tasks: TaskLike | Sequence[TaskLike] | None = None,
    *,
    objective: str | None = None,
    budget: int | None = None,
    seconds: float | None = None,
    generations: int | None = None,
    population: int | None = None,
    runs: int | None = None,
    seed: int = 0,
    signals: str | Iterable[str] | None = None,
    outputs: str | Iterable[Output | str] | None = None,
    start: ModulatorLike | None = None,
    optimizer: str | Mapping[str, Any] = "default",
    racing: bool = True,
    out: PathLike | None = None,
    resume: bool = False,
    progress: bool | Listener = False,
    command: str | Callable[[dict[str, Any]], str] | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    agent: AgentBuilder | None = None,
    run: RunFunction | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Outcome[Any]:
    """Evolve a modulator, and return it as `.best`, with a record per generation as `.log`.

    The winner is chosen on seeds that no generation saw, and `evaluate` uses yet others.

    Args:
        tasks: One task or a list. Each counts alike, whatever the scale of its scores.
        objective: "learning", "greedy", "worst" or "balanced", as for `tune`. The default is
            "balanced" for our linear learners with the default optimizer, and else "learning".
        budget: The most lives to run on each task, the choice of the winner included. For our
            linear learners the default is 2,000 to 10,000, and fewer where lives are longer.
        seconds: Instead, about how long to run. The result then depends on the machine's speed,
            and its recorded command gives the generations that were done.
        generations: Instead, how many in all. A resume may raise any of these three. For GRNEAT
            the default is 50, and for PPO, A2C and DQN it is 30.
        population: Candidates in a generation: 32 by default; 100 for GRNEAT; and 16 for PPO, A2C
            and DQN. A small budget lowers the default.
        runs: Lives per task that a contender gets in each generation: 1, or 25 for GRNEAT.
        seed: One seed gives one result, whatever the workers.
        signals: What the network reads. By default `start`'s, or else a set that suits the learner
            and the optimizer.
        outputs: What it drives. By default `start`'s, or else those of the learner's parameters
            that `settings` leave open, or that `attributes` names.
        start: A `Modulator` or a `LinearMap` to begin from. It is what you get back, unless the
            search finds something clearly better.
        optimizer: "default", "grneat", "paper" (GRNEAT as published), "gains" (a gradient search
            of the weights), "cma-es" (tunes `start`), or a dict of GRNEAT's settings. For our own
            learners the default is a gradient search, and for others it is GRNEAT. For the linear
            ones, its answer must then outrun tuned fixed parameters and "generic".
        racing: False gives every genome all `runs`, hopeless or not.
        out: A folder in which `best.json`, a checkpoint and a log are kept current.
        resume: Continue the run in `out`.
        progress: True to show progress on stderr, or a function of each generation's record.
        command: What the modulator records as the way to make it again. By default, this call.
            A function is given the call's arguments, with defaults filled in, and returns it.
        episodes: Episodes in a life, instead of each task's.
        steps: Steps in a life, instead of episodes. See `Task`.
        agent: One of our agents' classes, or a function `(env, seed) -> agent`.
        run: Instead of tasks and an agent, a function `(modulator, seed) -> score`.
        workers: Threads for compiled tasks, processes for others. One per core by default.
        scheduler: A Dask scheduler's address or a `distributed.Client`, to use instead.
        **settings: The agent's and the wrapper's, as for `evaluate`.

    Raises:
        Interrupted: On Ctrl-C. It is a `KeyboardInterrupt` whose `best` is the modulator so far.
    """
    listed: list[Any] = list(tasks) if isinstance(tasks, list | tuple) else [tasks]
    checks.whole("the number of tasks", len(listed))
    runners = [Runner(task, agent, run, episodes, steps, **settings) for task in listed]
    if not isinstance(optimizer, Mapping):
        checks.one_of("optimizer", optimizer, OPTIMIZERS)
    sizing.check_length(generations, budget, seconds)
    checks.flag("racing", racing)
    saved, linear = recorded_settings(out, resume), is_ours(runners[0])
    usual = "balanced" if linear and optimizer == "default" else "learning"
    aim = as_objective(saved.get("objective", usual) if objective is None else objective, runners)
    if optimizer == "default" and saved.get("optimizer") in ("grneat", "grneat-v0"):
        optimizer = saved["optimizer"]
    if isinstance(start, str) and resume and out is not None:
        start = recorded_version(start, out)
    given = None if start is None else resolve(start)
    signals = list(signals) if isinstance(signals, Iterator) else signals
    outputs = list(outputs) if isinstance(outputs, Iterator) else outputs
    guess = None
    if linear and optimizer == "default" and given is None:
        guess = specialising.first_network(runners, signals, outputs)
    origin, heard, driven = _shape(given, guess, signals, outputs, optimizer, runners[0])
    blank = [(0, 0, 0)]
    sample = origin or Modulator(
        Genome(blank * len(heard), blank * (len(driven) + 1)), heard, driven
    )
    for runner in runners:
        runner.prepare(sample, alone=True)
        if runner.neural and given is None:
            _refuse_idle(runner, sample)
    by_weights = origin is not None and moves_weights(optimizer, origin)
    steady = linear and by_weights and (optimizer == "gains" or not sample.logistic)
    size = sizing.NEURAL if runners[0].neural else sizing.GENOMES
    size = sizing.gradient_size(aim) if steady else size

    # A file may be overwritten and a bare name may move on, but a versioned name never changes.
    shape: dict[str, Any] = {"start": given.name if given and is_shipped(given) else start}
    if given is None:
        shape = {"signals": list(heard), "outputs": list(driven)}
        shape = shape if guess is None else {"signals": signals, "outputs": outputs}

    def problem() -> dict[str, Any]:
        return {
            "tasks": [runner.content() for runner in runners],
            "start": given and given.to_dict(provenance=False),
            "signals": list(heard),
            "outputs": msgspec.to_builtins(driven),
            "runs": size.runs,
            "racing": racing,
        } | ({} if aim.name == "learning" else {"objective": aim.name})

    def find_rivals(tuning_lives: int) -> dict[str, BaseModulator]:
        rivals.update(specialising.rivals(sample, runners, pool, seed, aim, tuning_lives))
        return rivals

    def publish(best: BaseModulator) -> BaseModulator:
        done = space.optimizer.generation
        call = {"tasks": tasks, "objective": aim.name, **size._asdict(), "seed": seed, **shape}
        ran = "grneat" if optimizer == "default" and not by_weights else optimizer
        call |= {"optimizer": ran, "racing": racing, "episodes": episodes, "steps": steps}
        call |= {"agent": agent, "run": run, **settings} | (
            {"generations": done} if seconds else {}
        )
        call = {key: each for key, each in call.items() if each is not None}
        made: dict[str, Any] = {"command": command(call) if callable(command) else command}
        made["command"] = made["command"] or spell_call("grnm.evolve", **call)
        made |= {"grnm_gym": __version__, "tasks": described, "generation": done}
        made |= {"kept_start": True} if best is given else {}
        for name in (name for name, each in rivals.items() if each is best):
            made["rival"] = name
        return best.with_provenance(made)

    rivals: dict[str, BaseModulator] = {}
    described = [runner.describe() for runner in runners]
    with Workers(workers, scheduler) as pool:
        lives = sizing.lives_in(seconds, sample, runners, pool, seed) if seconds else budget
        chosen = {"generations": generations, "population": population, "runs": runs}
        chosen |= {k: saved.get(k) for k in ("population", "runs") if chosen[k] is None}
        size = sizing.fitted(size, lives, chosen)
        for runner in runners:
            most = max(SELECTION_FACTORS) * checks.whole("runs", size.runs)
            check_result_size(most, runner.columns)
        if by_weights:
            setup = (size.population, checks.seed(seed), runners, pool)
            space = weight_space(optimizer, sample, *setup, afar=guess is not None)
        else:
            space = genome_space(optimizer, heard, driven, size.population, seed, origin)
        fitness = Fitness(
            *(space.optimizer, space.express, runners, pool, size.runs, seed, racing, given),
            objective=aim,
            steady=steady and (size.runs == 1 or aim.tail == 1 or not racing),
            rivals=find_rivals if guess else None,
        )
        if size.generations is None:
            lives = lives or sizing.usual_budget(sample, runners, seed)
            within = sizing.generations_within(lives, fitness.most_lives)
            if budget and not within:
                raise ValueError(f"budget must be at least {fitness.most_lives(1)}, not {budget}")
            size = size._replace(generations=max(within, saved.get("generations", 1)))
        planned = size.generations or 1
        searching = planned * fitness.lives_a_generation / fitness.most_lives(planned)
        return fitness.evolve(
            publish,
            generations=sizing.MOST_GENERATIONS if seconds else planned,
            seconds=seconds and seconds * searching,
            settings=problem,
            upgrade=functools.partial(upgraded, runners=runners, start=given, space=space),
            out=out,
            resume=resume,
            progress=progress,
        )


def _refuse_idle(runner: Runner, sample: BaseModulator) -> None:
    named = runner.wrapper_settings.get("attributes", sample.driven_unasked)
    if idle := [name for name in sample.driven if name not in named]:
        raise ValueError(
            f"the output {idle[0]} would not be driven; leave it out, or name every output in "
            f"attributes={ {name: name for name in sample.driven} }"
        )


def _shape(
    start: BaseModulator | None,
    guess: Modulator | None,
    signals: str | Iterable[str] | None,
    outputs: str | Iterable[Output | str] | None,
    optimizer: str | Mapping[str, Any],
    runner: Runner,
) -> tuple[BaseModulator | None, tuple[str, ...], tuple[Output, ...]]:
    """Return the first modulator, if any, and the signals and outputs of every candidate."""
    if guess is not None:
        return guess, guess.inputs, guess.outputs
    if start is not None:
        if not start.signals:
            raise TypeError(f"start must be a Modulator or a LinearMap, not {start!r}")
        heard = getattr(start, "receptors", start.inputs)
        if signals is not None and as_receptors(signals) not in (heard, start.signals):
            raise ValueError("signals differ from the start modulator's; leave them out")
        if outputs is not None and as_outputs(outputs) != start.outputs:
            raise ValueError("outputs differ from the start modulator's; leave them out")
        return start, heard, start.outputs
    if runner.neural:
        heard = as_receptors(neural_ranges.SIGNALS if signals is None else signals)
        driven = neural_ranges.evolved_outputs(runner, outputs)
        if optimizer not in ("default", "gains"):
            return None, heard, driven
        still = neural_ranges.still_network(runner, heard, driven)
        return still, still.inputs, driven
    usual_signals, usual_outputs = _usual_shape(runner)
    heard = as_receptors(usual_signals if signals is None else signals)
    driven = as_outputs(usual_outputs if outputs is None else outputs)
    if optimizer != "gains":
        return None, heard, driven
    if outputs is None:
        ranges = {output.name: output for output in RECEPTOR_OUTPUTS}
        driven = tuple(ranges[output.name] for output in driven)
    blank = blank_network(heard, driven)
    return blank, blank.inputs, driven


def _usual_shape(runner: Runner) -> tuple[Any, Any]:
    """Someone else's agent has no weights for us to read, and may have only some parameters."""
    if runner.task is None or is_ours(runner):
        return "scale-free", "default"
    errors = ("surprise", "error_sign") if "td_error" in runner.wrapper_settings else ()
    return (*as_signals("stream"), *errors), parameters_of(runner) or "default"
