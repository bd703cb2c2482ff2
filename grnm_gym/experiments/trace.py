"""A record of what a modulator read and wrote on every step of one life."""

from __future__ import annotations

import contextlib
from array import array
from collections.abc import Collection
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from grnm_gym import checks
from grnm_gym.agents.training import History, run_episode, train
from grnm_gym.experiments.divergence import OVERFLOWS
from grnm_gym.experiments.runner import Runner
from grnm_gym.grn.interface import BaseModulator

_ENOUGH_STEPS = 200_000


class Trace(NamedTuple):
    """One life.

    Attributes:
        signals: By name, a value for each step.
        outputs: Likewise.
        history: Each episode's return and length.
    """

    signals: dict[str, np.ndarray]
    outputs: dict[str, np.ndarray]
    history: History


def trace_life(runner: Runner, candidate: BaseModulator, seed: int) -> Trace:
    """Run the life of this seed step by step, and keep every signal and output."""
    agent, env = runner.start_life(candidate, seed)
    task: Any = runner.task
    with _Recorder(env) as recorder:
        history = train(agent, recorder, task.episodes, seed, task.max_steps)
    signals = _by_name(env.signals, recorder.signals)
    return Trace(signals, _by_name(env.modulation, recorder.outputs), history)


def sample_signals(runner: Runner, candidate: BaseModulator, seed: int) -> dict[str, np.ndarray]:
    """The signals on each step of a life, until it diverges or has given enough to go by."""
    agent, env = runner.start_life(candidate, seed)
    task: Any = runner.task
    with _Recorder(env) as recorder, contextlib.suppress(*OVERFLOWS):
        for episode in range(task.episodes):
            if (left := _ENOUGH_STEPS - recorder.steps) > 0:
                run_episode(agent, recorder, min(left, task.max_steps), None if episode else seed)
    return _by_name(env.signals, recorder.signals)


def _by_name(names: Collection[str], values: array) -> dict[str, np.ndarray]:
    return {name: np.array(values[place :: len(names)]) for place, name in enumerate(names)}


class _Recorder(gym.Wrapper):
    env: Any

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.signals, self.outputs, self.steps = array("d"), array("d"), 0

    def step(self, action: Any) -> Any:
        self.steps += 1
        if self.steps > checks.MAX_TRACE_STEPS:
            raise ValueError(
                f"a life of over {checks.MAX_TRACE_STEPS:,} steps is too long to draw; "
                "ask for fewer episodes"
            )
        outcome = self.env.step(action)
        self.signals.extend(self.env.signals.values())
        self.outputs.extend(self.env.modulation.values())
        return outcome
