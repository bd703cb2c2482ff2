"""What a modulator computes, and what each of its signals and outputs is worth on a task."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from grnm_gym import checks
from grnm_gym.experiments import statistics
from grnm_gym.experiments.objectives import as_objective
from grnm_gym.experiments.racing import score_all
from grnm_gym.experiments.search import Outcome
from grnm_gym.experiments.show import modulator_of
from grnm_gym.grn.baselines import LinearMap
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.loading import ModulatorLike
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import Output
from grnm_gym.grn.sources import factors_of
from grnm_gym.lives.runner import AgentBuilder, Runner, check_result_size
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.task import TaskLike
from grnm_gym.lives.trace import trace_life
from grnm_gym.lives.traits import is_ours
from grnm_gym.lives.workers import Workers
from grnm_gym.reports.equations import acting_inputs, equations_of, signals_in
from grnm_gym.reports.explanation import Explanation, Part, life_table
from grnm_gym.wrappers.hyperparameters import DERIVED, setting_of

_WATCHED = 3  # lives that show what the signals and outputs usually are


def explain(
    modulator: ModulatorLike | Outcome,
    task: TaskLike | None = None,
    *,
    objective: str | None = None,
    runs: int | None = None,
    seed: int | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    agent: AgentBuilder | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Explanation:
    """Write a modulator as equations. With a task, also hold each part still, and see what it cost.

    Args:
        modulator: A shipped name, a `.json` path, a `Modulator`, a `LinearMap`, or an evolution.
        task: Where to measure. Inputs behind gates that stay closed there are left out.
        objective: What worth is measured in; "learning" by default. See `tune`.
        runs: Lives for the modulator, and as many for each part that is held; 100 by default.
        seed: One seed gives one result, whatever the number of workers; 0 by default.
        episodes: Episodes in a life, instead of the task's.
        steps: Steps in a life, instead of episodes. See `Task`.
        agent: One of our agents' classes, or a function `(env, seed) -> agent`.
        workers: Threads for compiled tasks, processes for others. One per core by default.
        scheduler: A Dask scheduler's address, to use instead.
        **settings: The agent's and the wrapper's, as for `evaluate`.
    """
    whole = modulator_of(modulator)
    if not whole.signals:
        raise TypeError(f"{whole.label} reads no signals, so there is nothing to explain")
    if task is None:
        given = {"objective": objective, "runs": runs, "seed": seed, "episodes": episodes}
        given |= {"steps": steps, "agent": agent, "workers": workers, "scheduler": scheduler}  # type: ignore[dict-item]
        for name in (name for name, value in (given | settings).items() if value is not None):
            raise ValueError(f"{name} has no effect without a task to live on")
        inputs = acting_inputs(whole, None)
        equations = equations_of(whole, inputs, whole.multiples(foreign=False))
        return Explanation(whole.label, equations, dict.fromkeys(_read_by(inputs)))

    runner = Runner(task, agent, None, episodes, steps, **settings)
    aim = as_objective("learning" if objective is None else objective, [runner])
    check_result_size(runs := checks.whole("runs", 100 if runs is None else runs), runner.columns)
    seed, pool = 0 if seed is None else seed, Workers(workers, scheduler)
    runner.prepare(whole, alone=True)
    traces = [trace_life(runner, whole, int(each)) for each in run_seeds(seed, _WATCHED, "show")]
    read, written = _joined([t.signals for t in traces]), _joined([t.outputs for t in traces])
    inputs, multiples = acting_inputs(whole, read), whole.multiples(foreign=not is_ours(runner))
    series = {("signal", name): read[name] for name in _read_by(inputs)}
    series |= {("output", name): values for name, values in written.items()}

    def held(kind: str, name: str) -> BaseModulator:
        mean = float(series[kind, name].mean())
        if kind == "signal":
            return with_signal_held(whole, name, mean)
        # A neural learner reports settings, which some outputs only lead to.
        name = next(each for each in whole.driven if name in (each, setting_of(each)))
        own = None if name in multiples else 0.0 if name in DERIVED else mean
        return with_output_held(whole, name, own)

    moving = [part for part, values in series.items() if np.ptp(values) > 0]
    with pool:
        field = [whole, *(held(*part) for part in moving)]
        scores = score_all(field, [runner], run_seeds(seed, runs, "evaluate"), pool, aim)
    intact, *others = aim.credits(scores[:, 0])
    worth = {p: statistics.difference(intact, each) for p, each in zip(moving, others, strict=True)}
    parts: dict[str, Any] = {"signal": {}, "output": {}}
    for (kind, name), values in series.items():
        low, high = np.quantile(values, [0.05, 0.95]).tolist()
        parts[kind][name] = Part(float(values.mean()), low, high, worth.get((kind, name)))
    return Explanation(
        f"{whole.label} on {runner.name}: {aim.name} over {runs:,} lives, with 95% intervals",
        equations_of(whole, inputs, multiples),
        *(parts["signal"], parts["output"], statistics.mean(intact), life_table(traces[0])),
    )


def with_signal_held(modulator: BaseModulator, signal: str, value: float) -> BaseModulator:
    """The modulator, with a constant wherever it hears this signal."""
    columns: dict[str, np.ndarray] = {}
    for name, column in zip(modulator.inputs, modulator.matrix.T, strict=False):
        factors = factors_of(name)
        *gate, last = factors
        kept = [*(each for each in gate if each != signal), "constant" if last == signal else last]
        heard = "*".join(kept)
        columns[heard] = columns.get(heard, 0) + column * value ** factors.count(signal)
    inner = modulator.matrix[:, len(modulator.inputs) :]
    return _rebuilt(modulator, np.column_stack([*columns.values(), inner]), list(columns))


def with_output_held(modulator: BaseModulator, name: str, value: float | None) -> BaseModulator:
    """The modulator, with one output at this value, or at the agent's own for None."""

    def still(output: Output) -> Output:
        if value is not None:
            within = min(max(value, output.low), output.high)
            return Output(name, within, within)
        return Output(name, 1, 1, "complement" if output.curve == "complement" else "linear", True)

    outputs = [still(each) if each.name == name else each for each in modulator.outputs]
    return dataclasses.replace(modulator, outputs=outputs)  # type: ignore[type-var]


def _rebuilt(like: BaseModulator, matrix: np.ndarray, inputs: list[str]) -> BaseModulator:
    if like.logistic:
        return LinearMap(matrix, inputs, like.outputs)
    return Modulator(weights=matrix, signals=inputs, outputs=like.outputs)


def _read_by(inputs: Sequence[str]) -> list[str]:
    return [name for name in signals_in(inputs) if name != "constant"]


def _joined(lives: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([life[name] for life in lives]) for name in lives[0]}
