"""Evolving a modulator on one task or several."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from grnm_gym import __version__, checks
from grnm_gym.experiments.judge import SELECTION_FACTORS, Judge
from grnm_gym.experiments.progress import Listener
from grnm_gym.experiments.runner import AgentBuilder, RunFunction, Runner, check_result_size
from grnm_gym.experiments.search import Outcome, search
from grnm_gym.experiments.seeds import run_seeds
from grnm_gym.experiments.task import TaskLike, name_of
from grnm_gym.experiments.trace import sample_signals
from grnm_gym.experiments.traits import is_ours, parameters_of
from grnm_gym.experiments.workers import Workers
from grnm_gym.files import PathLike
from grnm_gym.grn.genome import Genome
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import RECEPTOR_OUTPUTS, SWITCH_POWER, Output, as_outputs
from grnm_gym.grn.shelf import ModulatorLike, resolve
from grnm_gym.grn.signals import as_signals
from grnm_gym.grn.sources import as_receptors
from grnm_gym.grneat.presets import make_optimizer
from grnm_gym.grneat.receptors import genome_of_gains
from grnm_gym.grneat.whitening import moments_of

# Where a search of blank receptors starts each output, as a multiple of the normaliser's level.
_FIRST_LEVELS = {"alpha": 0.4, "gamma": 2.0, "lam": 0.7, "epsilon": 0.1}


def evolve(
    tasks: TaskLike | Sequence[TaskLike] | None = None,
    *,
    generations: int = 50,
    population: int = 100,
    runs: int = 25,
    seed: int = 0,
    signals: str | Iterable[str] | None = None,
    outputs: str | Iterable[Output | str] | None = None,
    start: ModulatorLike | None = None,
    optimizer: str | Mapping[str, Any] = "default",
    racing: bool = True,
    out: PathLike | None = None,
    resume: bool = False,
    progress: bool | Listener = False,
    command: str | None = None,
    episodes: int | None = None,
    agent: AgentBuilder | None = None,
    run: RunFunction | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Outcome[Modulator]:
    """Evolve a modulator, and return it as `.best`, with a record per generation as `.log`.

    The winner is chosen on seeds that no generation saw, and `evaluate` uses yet others.

    Args:
        tasks: One task or a list. Each counts alike, whatever the scale of its scores.
        generations: How many in all. A resume may raise it.
        population: Genomes in a generation.
        runs: Lives per task that a contender gets in each generation.
        seed: One seed gives one result, whatever the workers.
        signals: What the network reads. By default `start`'s, or else "scale-free", or
            "stream" for an `agent` of your own, with the TD error's two if `td_error` is given.
        outputs: What it drives. By default `start`'s, or else α, γ, λ and ε; for an `agent`
            of your own, those of them that it has, or that `attributes` names.
        start: A modulator to begin from.
        optimizer: "default", "paper" (GRNEAT as published), "gains" (tunes a network of
            receptors), "cma-es" (tunes `start`), or a dict of GRNEAT's settings.
        racing: False gives every genome all `runs`, hopeless or not.
        out: A folder in which `best.json`, a checkpoint and a log are kept current.
        resume: Continue the run in `out`.
        progress: True to show progress on stderr, or a function of each generation's record.
        command: What the modulator records as the way to make it again. By default, this call.
        episodes: Episodes in a life, instead of each task's.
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
    runners = [Runner(task, agent, run, episodes, **settings) for task in listed]
    usual_outputs = outputs is None
    origin, signals, outputs = _shape(start, signals, outputs, runners[0])
    if optimizer == "gains" and origin is None:
        if usual_outputs:
            ranges = {output.name: output for output in RECEPTOR_OUTPUTS}
            outputs = tuple(ranges[output.name] for output in outputs)
        origin, signals = blank_receptors(signals, outputs)
    runs, racing = checks.whole("runs", runs), checks.flag("racing", racing)
    for runner in runners:
        check_result_size(max(SELECTION_FACTORS) * runs, getattr(runner.task, "episodes", 1))

    def express(genome: Genome) -> Modulator:
        return Modulator(genome, signals, outputs)

    for runner in runners:
        blank = [(0, 0, 0)]
        runner.prepare(
            express(Genome(blank * len(signals), blank * (len(outputs) + 1))), alone=True
        )
    steep = any(output.curve == "switch" for output in outputs)
    moments = _moments(express(origin), runners, seed) if origin and steep else None
    shape = len(signals), len(outputs) + 1
    searcher = make_optimizer(optimizer, *shape, population, seed, origin, moments)

    recipe = {
        "tasks": [runner.describe() for runner in runners],
        "signals": list(signals),
        "outputs": msgspec.to_builtins(outputs),
        "runs": runs,
        "racing": racing,
    }
    call: dict[str, Any] = {"tasks": tasks, "generations": generations}
    call |= {"population": population, "runs": runs}
    named = signals if origin is None else tuple(dict.fromkeys(signals))
    call |= {"seed": seed, "signals": named, "outputs": outputs, "start": start}
    call |= {"optimizer": optimizer, "racing": racing, "episodes": episodes, "agent": agent}
    command = command or _spell_call({**call, "run": run, **settings})

    def publish(genome: Genome) -> Modulator:
        provenance = {"command": command, "grnm_gym": __version__, "tasks": recipe["tasks"]}
        return Modulator(genome, signals, outputs, provenance | {"generation": searcher.generation})

    with Workers(workers, scheduler) as pool:
        judge = Judge(searcher, express, runners, pool, runs, seed, racing)
        return search(
            searcher,
            judge,
            generations=generations,
            select=judge.select,
            settings=recipe,
            out=out,
            resume=resume,
            publish=publish,
            progress=progress,
        )


def blank_receptors(
    signals: Sequence[str], outputs: Sequence[Output]
) -> tuple[Genome, tuple[str, ...]]:
    """A genome that so far ignores its receptors, one per signal and output; and their signals."""
    heard = list(dict.fromkeys(["constant", *signals]))
    gains, targets = [1.0], [0]
    for target, output in enumerate(outputs, 1):
        level = _FIRST_LEVELS.get(output.name, 1.0)
        gains += [level ** (1 / SWITCH_POWER) if output.curve == "switch" else level]
        gains += [0.0] * (len(heard) - 1)
        targets += [target] * len(heard)
    return genome_of_gains(gains, targets, len(outputs) + 1), ("constant", *heard * len(outputs))


def _moments(start: Modulator, runners: Sequence[Runner], seed: int) -> np.ndarray:
    """How its receptors vary together in a life on each task. With `run=` they are unseen."""
    if runners[0].task is None:
        random = np.random.default_rng(checks.seed(seed))
        guess = {name: random.random(1000) for name in start.signals} | {"constant": np.ones(1000)}
        return moments_of(start.receptors, [guess])
    life_seed = int(run_seeds(seed, 1, "show")[0])
    lives = (sample_signals(runner, start, life_seed) for runner in runners)
    return moments_of(start.receptors, lives)


def _shape(
    start: ModulatorLike | None,
    signals: str | Iterable[str] | None,
    outputs: str | Iterable[Output | str] | None,
    runner: Runner,
) -> tuple[Genome | None, tuple[str, ...], tuple[Output, ...]]:
    """Return the first genome, if any, and the signals and outputs of every genome."""
    origin = None if start is None else resolve(start)
    if not isinstance(origin, Modulator | None):
        raise TypeError(f"start must be a modulator with a genome, not {origin!r}")
    usual = _usual_shape(runner) if origin is None else (origin.receptors, origin.outputs)
    signals = as_receptors(usual[0] if signals is None else signals)
    outputs = as_outputs(usual[1] if outputs is None else outputs)
    if origin is None:
        return None, signals, outputs
    if signals == origin.signals:
        signals = origin.receptors
    for kind, same in (
        ("signals", signals == origin.receptors),
        ("outputs", outputs == origin.outputs),
    ):
        if not same:
            raise ValueError(f"{kind} differ from the start modulator's; leave them out")
    return origin.genome, signals, outputs


def _usual_shape(runner: Runner) -> tuple[Any, Any]:
    """Someone else's agent has no weights for us to read, and may have only some parameters."""
    if runner.task is None or is_ours(runner):
        return "scale-free", "default"
    errors = ("surprise", "error_sign") if "td_error" in runner.wrapper_settings else ()
    return (*as_signals("stream"), *errors), parameters_of(runner) or "default"


def _spell_call(arguments: dict[str, Any]) -> str:
    given = [f"{name}={_spell(value)}" for name, value in arguments.items() if value is not None]
    return f"grnm.evolve({', '.join(given)})"


def _spell(value: Any) -> str:
    """Python for the value, if the package is imported as `grnm`. Functions appear by name."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_spell, value))}]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {_spell(each)}" for key, each in value.items()) + "}"
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    if dataclasses.is_dataclass(value) and type(value).__module__.startswith("grnm_gym."):
        fields = [each for each in dataclasses.fields(value) if each.repr]
        given = [
            f"{each.name}={_spell(getattr(value, each.name))}"
            for each in fields
            if getattr(value, each.name) not in (each.default, {})
        ]
        return f"grnm.{type(value).__name__}({', '.join(given)})"
    if callable(value):
        return re.sub(r"^grnm_gym\.[\w.]+:", "grnm.", name_of(value)).replace(":", ".")
    if hasattr(value, "tolist"):
        return repr(value.tolist())
    return re.sub(" at 0x[0-9a-f]+", "", repr(value))
