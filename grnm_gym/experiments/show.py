"""Pictures of a modulator, of a life that it leads, or of the evolution that made it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from grnm_gym.experiments.run_folder import BEST, read_log
from grnm_gym.experiments.search import Outcome
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.loading import ModulatorLike, resolve
from grnm_gym.lives.runner import AgentBuilder, Runner
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.task import TaskLike
from grnm_gym.lives.trace import trace_life
from grnm_gym.pretrained import shipped
from grnm_gym.reports.equations import acting_inputs, signals_in
from grnm_gym.reports.plots.evolution import evolution
from grnm_gym.reports.plots.life import life
from grnm_gym.reports.plots.network import network
from grnm_gym.reports.plots.style import Picture


def show(
    subject: ModulatorLike | Outcome | Sequence[Mapping[str, Any]],
    task: TaskLike | None = None,
    *,
    seed: int | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    agent: AgentBuilder | None = None,
    **settings: Any,
) -> Picture:
    """Draw something. The result is a Matplotlib figure with a `save(path)` method.

    Args:
        subject: A modulator gives its network. What `evolve` returned, its log, or its folder
            gives the evolution's progress and species.
        task: Draw a life of the modulator, or of the evolution's best, on this task instead.
        seed: Chooses the life; 0 by default.
        episodes: Episodes in the life, instead of the task's.
        steps: Steps in the life, instead of episodes. See `Task`.
        agent: One of our agents' classes, or a function `(env, seed) -> agent`.
        **settings: The agent's and the wrapper's, as for `evaluate`.
    """
    if task is not None:
        runner, candidate = (
            Runner(task, agent, None, episodes, steps, **settings),
            modulator_of(subject),
        )
        runner.prepare(candidate)
        life_seed = int(run_seeds(0 if seed is None else seed, 1, "show")[0])
        title = f"{candidate.label} on {runner.name}"
        trace = trace_life(runner, candidate, life_seed)
        acting = signals_in(acting_inputs(candidate, trace.signals))
        shown = {name: values for name, values in trace.signals.items() if name in acting}
        return life(trace._replace(signals=shown), title)
    given = {"seed": seed, "episodes": episodes, "steps": steps, "agent": agent}
    for name, value in (given | settings).items():
        if value is not None:
            raise ValueError(f"{name} has no effect without a task to live on")
    if isinstance(subject, Outcome | list):
        return evolution(getattr(subject, "log", subject), "Evolution")  # type: ignore[arg-type]
    if is_run(subject):
        return evolution(read_log(subject), str(subject))  # type: ignore[arg-type]
    modulator = modulator_of(subject)
    if not modulator.signals:
        raise TypeError(f"{modulator.label} has no network to draw; give a task to see a life")
    return network(modulator, modulator.label)


def is_run(subject: Any) -> bool:
    """Whether this is the path of an evolution's folder, or of its log."""
    if not isinstance(subject, str | os.PathLike) or subject in shipped():
        return False
    return Path(subject).is_dir() or Path(subject).suffix == ".jsonl"


def modulator_of(subject: Any) -> BaseModulator:
    """The modulator itself, or the best of an evolution."""
    if is_run(subject):
        return resolve((Path(subject) if Path(subject).is_dir() else Path(subject).parent) / BEST)
    return resolve(subject.best if isinstance(subject, Outcome) else subject)
