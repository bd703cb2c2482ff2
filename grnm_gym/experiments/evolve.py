"""Evolving a modulator on one task or several."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from grnm_gym import __version__, checks
from grnm_gym.experiments import neural_ranges
from grnm_gym.experiments.fitness import SELECTION_FACTORS, Fitness
from grnm_gym.experiments.progress import Listener
from grnm_gym.experiments.recorded_call import spell_call
from grnm_gym.experiments.resuming import recorded_version, upgraded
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
    command: str | Callable[[Any], str] | None = None,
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
        generations: How many in all. A resume may raise it. 50 by default, and 30 for PPO, A2C
            and DQN, whose lives cost more.
        population: Candidates in a generation. 100 by default, or 16 for those.
        runs: Lives per task that a contender gets in each generation. 25 by default, or 1.
        seed: One seed gives one result, whatever the workers.
        signals: What the network reads. By default `start`'s, or else "scale-free", or
            "stream" for an `agent` of your own, with the TD error's two if `td_error` is given.
            For PPO, A2C and DQN: "constant", "sensitivity", "warm_up" and "budget_used".
        outputs: What it drives. By default `start`'s, or else α, γ, λ and ε; for an `agent`
            of your own, those of them that it has, or that `attributes` names. For PPO, A2C and
            DQN: the learning rate, γ, and λ or the exploration rate.
        start: A `Modulator` or a `LinearMap` to begin from. It is what you get back, unless the
            search finds something clearly better.
        optimizer: "default", "paper" (GRNEAT as published), "gains" (a gradient search of the
            weights), "cma-es" (tunes `start`), or a dict of GRNEAT's settings. For PPO, A2C and
            DQN the default is "gains", from a network that keeps the learner's own values.
        racing: False gives every genome all `runs`, hopeless or not.
        out: A folder in which `best.json`, a checkpoint and a log are kept current.
        resume: Continue the run in `out`.
        progress: True to show progress on stderr, or a function of each generation's record.
        command: What the modulator records as the way to make it again. By default, this call.
            A function is given `start`, with its version if it is a shipped name, and returns it.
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
    generations, population, runs = size_of_search(runners[0], generations, population, runs)
    runs, racing = checks.whole("runs", runs), checks.flag("racing", racing)
    checks.whole("generations", generations)
    if isinstance(start, str) and resume and out is not None:
        start = recorded_version(start, out)
    given = None if start is None else resolve(start)
    origin, signals, outputs = _shape(given, signals, outputs, optimizer, runners[0])
    blank = [(0, 0, 0)]
    sample = Modulator(Genome(blank * len(signals), blank * (len(outputs) + 1)), signals, outputs)
    for runner in runners:
        check_result_size(max(SELECTION_FACTORS) * runs, runner.columns)
        runner.prepare(origin or sample, alone=True)
        if runner.neural and given is None:
            _refuse_idle(runner, origin or sample)

    # A file may be overwritten and a bare name may move on, but a versioned name never changes.
    start = given.name if given and is_shipped(given) else start
    call: dict[str, Any] = {"tasks": tasks, "generations": generations, "population": population}
    call |= {"runs": runs, "seed": seed}
    call |= {"start": start} if given else {"signals": list(signals), "outputs": list(outputs)}
    call |= {"optimizer": optimizer, "racing": racing, "episodes": episodes, "steps": steps}
    call |= {"agent": agent}
    call = {key: each for key, each in (call | {"run": run} | settings).items() if each is not None}
    command = command(start) if callable(command) else command or spell_call("grnm.evolve", **call)
    made = {"command": command, "grnm_gym": __version__, "tasks": [r.describe() for r in runners]}

    def problem() -> dict[str, Any]:
        return {
            "tasks": [runner.content() for runner in runners],
            "start": given and given.to_dict(provenance=False),
            "signals": list(signals),
            "outputs": msgspec.to_builtins(outputs),
            "runs": runs,
            "racing": racing,
        }

    def publish(best: BaseModulator) -> BaseModulator:
        kept = {"kept_start": True} if best is given else {}
        return best.with_provenance(made | {"generation": space.optimizer.generation} | kept)

    with Workers(workers, scheduler) as pool:
        if origin is not None and moves_weights(optimizer, origin):
            space = weight_space(optimizer, origin, population, checks.seed(seed), runners, pool)
        else:
            space = genome_space(optimizer, signals, outputs, population, seed, origin)
        fitness = Fitness(space.optimizer, space.express, runners, pool, runs, seed, racing, given)
        return fitness.evolve(
            publish,
            generations=generations,
            settings=problem,
            upgrade=functools.partial(upgraded, runners=runners, start=given, space=space),
            out=out,
            resume=resume,
            progress=progress,
        )


def size_of_search(
    runner: Runner, generations: int | None, population: int | None, runs: int | None
) -> tuple[int, int, int]:
    """These three, with the default for the runner's learner in place of None."""
    usual = (30, 16, 1) if runner.neural else (50, 100, 25)
    return (
        usual[0] if generations is None else generations,
        usual[1] if population is None else population,
        usual[2] if runs is None else runs,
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
    signals: str | Iterable[str] | None,
    outputs: str | Iterable[Output | str] | None,
    optimizer: str | Mapping[str, Any],
    runner: Runner,
) -> tuple[BaseModulator | None, tuple[str, ...], tuple[Output, ...]]:
    """Return the first modulator, if any, and the signals and outputs of every candidate."""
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
