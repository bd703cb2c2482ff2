"""A record of what a modulator read and wrote through one life."""

import contextlib
from array import array
from collections.abc import Collection
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from grnm_gym import checks
from grnm_gym.agents.training import History, run_episode, run_life
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.lives.divergence import OVERFLOWS
from grnm_gym.lives.runner import Runner
from grnm_gym.lives.timed import Lived

_ENOUGH_STEPS = 200_000


class Trace(NamedTuple):
    """One life.

    Attributes:
        signals: By name, a value for each step that was kept.
        outputs: Likewise.
        history: Each episode's return and length.
        stride: One step in so many was kept; 1 unless the life was long.
    """

    signals: dict[str, np.ndarray]
    outputs: dict[str, np.ndarray]
    history: History
    stride: int


def trace_life(runner: Runner, candidate: BaseModulator, seed: int) -> Trace:
    """Run the life of this seed step by step, and keep its signals and outputs."""
    if runner.neural:
        trace, diverged = _trace_updates(runner, candidate, seed)
        if diverged:
            raise checks.DivergenceError("the learner diverged in this life; try another seed")
        return trace
    agent, env = runner.start_life(candidate, seed)
    task: Any = runner.task
    with _Recorder(env) as recorder:
        lived = run_life(agent, recorder, task.steps, task.episodes, seed, task.max_steps)
    history = Lived(*lived).counted()
    signals = _by_name(env.signals, recorder.signals)
    return Trace(signals, _by_name(env.modulation, recorder.outputs), history, recorder.stride)


def sample_signals(runner: Runner, candidate: BaseModulator, seed: int) -> dict[str, np.ndarray]:
    """The signals on each step of a life, until it diverges or has given enough to go by."""
    if runner.neural:
        return _trace_updates(runner, candidate, seed)[0].signals
    agent, env = runner.start_life(candidate, seed)
    task: Any = runner.task
    with _Recorder(env) as recorder, contextlib.suppress(*OVERFLOWS):
        for episode in range(task.episodes or task.steps):
            if (left := min(task.steps or _ENOUGH_STEPS, _ENOUGH_STEPS) - recorder.steps) == 0:
                break
            run_episode(agent, recorder, min(left, task.max_steps), None if episode else seed)
    return _by_name(env.signals, recorder.signals)


def _trace_updates(runner: Runner, candidate: BaseModulator, seed: int) -> tuple[Trace, bool]:
    """A neural learner's life. Each step shows the values of the update that follows it."""
    ends, signals, outputs = array("q"), array("d"), array("d")
    with runner.neural_life(candidate, seed) as life:
        modulation = life.modulation

        def values() -> dict[str, float]:
            return modulation.modulation if modulation else life.fixed

        def record(agent: Any) -> None:
            ends.append(agent.num_timesteps)
            signals.extend(modulation.signals.values() if modulation else ())
            outputs.extend(values().values())

        lived, diverged = life.run(seed, before_update=record)
    stride = -(-ends[-1] // _ENOUGH_STEPS)
    updates = np.searchsorted(ends, np.arange(0, ends[-1], stride), side="right")
    read, written = (
        {name: each[updates] for name, each in _by_name(names, kept).items()}
        for names, kept in ((candidate.signals, signals), (values(), outputs))
    )
    return Trace(read, written, lived.counted(), stride), diverged


def _by_name(names: Collection[str], values: array) -> dict[str, np.ndarray]:
    return {name: np.array(values[place :: len(names)]) for place, name in enumerate(names)}


class _Recorder(gym.Wrapper):
    env: Any

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.signals, self.outputs, self.steps, self.stride = array("d"), array("d"), 0, 1

    def step(self, action: Any) -> Any:
        outcome = self.env.step(action)
        if self.steps == checks.MAX_TRACE_STEPS * self.stride:
            # To a third, since halving would hide whatever alternates from step to step.
            for values in self.signals, self.outputs:
                rows = np.array(values).reshape(checks.MAX_TRACE_STEPS, -1)
                values[:] = array("d", rows[::3].tobytes())
            self.stride *= 3
        if self.steps % self.stride == 0:
            self.signals.extend(self.env.signals.values())
            self.outputs.extend(self.env.modulation.values())
        self.steps += 1
        return outcome
