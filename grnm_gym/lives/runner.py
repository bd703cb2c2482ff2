"""Running lives on one task, in compiled code where that is possible and in Python elsewhere."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from grnm_gym import checks, files
from grnm_gym.agents.linear.agent import ExpectedSarsa, LinearAgent, QLearning, Sarsa
from grnm_gym.agents.linear.observations import LARGEST_AXIS
from grnm_gym.agents.training import layers, run_episode
from grnm_gym.compiled.readings import TUNABLE
from grnm_gym.envs.base import CompiledEnv
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.lives.compiled import CompiledLives
from grnm_gym.lives.content import content_of
from grnm_gym.lives.divergence import OVERFLOWS, watching
from grnm_gym.lives.result import Result
from grnm_gym.lives.task import Task, TaskLike, as_task, name_of
from grnm_gym.lives.workers import raise_if_stopped
from grnm_gym.wrappers import binding
from grnm_gym.wrappers.attachment import Hookup
from grnm_gym.wrappers.neuromodulation import Neuromodulation

AgentBuilder = Callable[..., Any]
RunFunction = Callable[[Any, int], float]
Seeds = Sequence[int] | np.ndarray

_OUR_AGENTS = (Sarsa, QLearning, ExpectedSarsa)
_OUR_SETTINGS = list(inspect.signature(LinearAgent).parameters)[2:]
_WRAPPER_SETTINGS = Hookup._fields[1:]
# Wrappers that change nothing that the compiled loop does not do too.
_PLAIN = (gym.wrappers.TimeLimit, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)


class Runner:
    """Scores modulators and baselines on one task. It travels to other processes by cloudpickle.

    Args:
        task: The task; None with `run`.
        agent: One of our agents' classes, or any function `(env, seed) -> agent`. `Sarsa` by
            default.
        run: Instead of a task and an agent, a function `(modulator, seed) -> score`.
        episodes: Overrides the task's.
        **settings: Keyword arguments for the agent, and the wrapper's `attributes`, `starts`,
            `custom_signals`, `td_error` and `t_max`.

    Attributes:
        name: The task's, or the run function's.
        task: The task with its protocol filled in, or None with `run`.
        compiled: Whether lives run in compiled code, without the interpreter lock.
    """

    def __init__(
        self,
        task: TaskLike | None,
        agent: AgentBuilder | None = None,
        run: RunFunction | None = None,
        episodes: int | None = None,
        **settings: Any,
    ) -> None:
        self.run, self.agent = run, agent or Sarsa
        self.task: Task | None = None
        self.compiled = False
        overrides = {"episodes": episodes, "t_max": settings.pop("t_max", None)}
        self.settings: dict[str, Any] = {}
        self.wrapper_settings: dict[str, Any] = {}
        if run is not None:
            for name, value in {"task": task, "agent": agent, **overrides, **settings}.items():
                if value is not None:
                    raise ValueError(f"{name} has no effect with run=, which runs its own life")
            if not callable(run):
                raise TypeError(f"run must be a function (modulator, seed) -> score, not {run!r}")
            self.name = name_of(run)
            return
        if not callable(self.agent):
            raise TypeError(f"agent must be a function (env, seed) -> a new agent, not {agent!r}")
        task = as_task(task)  # type: ignore[arg-type]
        task = dataclasses.replace(task, **{k: v for k, v in overrides.items() if v is not None})
        for name in task.agent_settings.keys() & settings.keys():
            raise ValueError(f"{name} is set both here and in the task's agent_settings")
        self.settings = {**task.agent_settings, **settings}
        for name in _WRAPPER_SETTINGS:
            if (value := self.settings.pop(name, None)) is not None:
                self.wrapper_settings[name] = value
        if self.agent in _OUR_AGENTS:
            for name in self.settings:
                checks.one_of("setting", name, [*_OUR_SETTINGS, *_WRAPPER_SETTINGS])
        with task.make() as env:
            self.task, self.name = task.completed(env), task.name
            self.compiled = self._can_compile(env)

    def describe(self) -> dict[str, Any]:
        """The settings that decide this runner's scores, to be read. Functions appear by name."""
        return files.as_json(self._settings(), _described)

    def content(self) -> dict[str, Any]:
        """The same by content, down to the text of files and the code of the user's functions."""
        return content_of(self._settings() | {"registered": self.task and self.task.registered()})

    def _settings(self) -> dict[str, Any]:
        if self.task is None:
            return {"run": self.run}
        task = {key: getattr(self.task, key) for key in ("episodes", "max_steps", "score", "t_max")}
        return {
            "task": self.task.env,
            "env_args": dict(self.task.env_args),
            **task,
            "agent": self.agent.__name__ if self.agent in _OUR_AGENTS else self.agent,
            **self.settings,
            **self.wrapper_settings,
        }

    def prepare(self, candidate: BaseModulator, alone: bool = False) -> None:
        """Raise if the candidate cannot run here, and compile what it needs.

        `alone` says that no other kind of candidate will run, so it must use every setting.
        """
        if self.task is None:
            return
        with self.task.make() as env:
            wrapped = self._wrapped(self.task, env, candidate, 0, alone)
            if self.agent(env, 1, **self.settings) is wrapped.agent:
                raise ValueError("agent= must build a new agent for each life, not return the same")
        multiples = candidate.multiples(foreign=not isinstance(wrapped.agent, LinearAgent))
        # Their own name for a parameter may give another candidate its starting value.
        their_names = self.wrapper_settings.get("attributes", {}) if alone else {}
        for name in wrapped.driven:
            setting = their_names.get(name, name)
            if setting in self.settings and name not in multiples:
                raise ValueError(f"{setting}= has no effect, since the modulator drives {name}")
        if self.compiled:
            self.scores(candidate, [])

    def scores(self, candidate: BaseModulator, seeds: Seeds) -> np.ndarray:
        """One life's score per seed; -inf where the learner diverged."""
        if self.task is None:
            return np.array([self._run_theirs(candidate, int(seed)) for seed in seeds])
        return self.task.scores(*self._episodes(self.task, candidate, seeds, 0))

    def lives(self, candidate: BaseModulator, seeds: Seeds, greedy_episodes: int = 0) -> Result:
        """The whole record of one life per seed, each followed by any greedy test episodes."""
        label, seeds = candidate.label, np.array(seeds)
        if self.task is None:
            if greedy_episodes:
                raise ValueError("greedy_episodes has no effect with run=")
            nothing = np.zeros((len(seeds), 0))
            return Result(self.name, label, seeds, self.scores(candidate, seeds), nothing, nothing)
        both = self._episodes(self.task, candidate, seeds, greedy_episodes)
        learning = [array[:, : self.task.episodes] for array in both]
        tests = [array[:, self.task.episodes :] for array in both]
        # A user's score is written for a whole life, so the test gets the mean return.
        plain = dataclasses.replace(self.task, score="return")
        judge = plain if callable(self.task.score) else self.task
        greedy = judge.scores(*tests) if greedy_episodes else None
        scores = self.task.scores(*learning)
        return Result(self.name, label, seeds, scores, learning[0], learning[1], greedy)

    def start_life(self, candidate: BaseModulator, seed: int) -> tuple[Any, Neuromodulation]:
        """A new agent and its wrapped env, for `train(agent, env, episodes, seed)`."""
        if self.task is None:
            raise ValueError("a run= function owns its life, so it cannot be stepped from outside")
        env = self._wrapped(self.task, self.task.make(), candidate, seed)
        return env.agent, env

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_compiled_lives"}

    def _can_compile(self, env: gym.Env) -> bool:
        *wrappers, core = layers(env)
        attributes = self.wrapper_settings.get("attributes", {})
        return (
            self.agent in _OUR_AGENTS
            and isinstance(core, CompiledEnv)
            and core.follows_dynamics
            and all(type(wrapper) in _PLAIN for wrapper in wrappers)
            and self.wrapper_settings.keys() <= {"attributes"}
            and isinstance(attributes, Mapping)
            and getattr(core.observation_space, "n", 0) <= LARGEST_AXIS
            and all(name == target and name in TUNABLE for name, target in attributes.items())
        )

    @cached_property
    def _compiled_lives(self) -> CompiledLives:
        task: Any = self.task
        env = task.make().unwrapped
        named = tuple(self.wrapper_settings.get("attributes", ()))
        agent = self.agent(env, 0, **self.settings)
        return CompiledLives(env, agent, task.episodes, task.max_steps, task.t_max, named)

    def _episodes(
        self, task: Any, candidate: BaseModulator, seeds: Seeds, greedy_episodes: int
    ) -> tuple[np.ndarray, np.ndarray]:
        shape = (len(seeds), task.episodes + greedy_episodes)
        check_result_size(*shape)
        returns, lengths = np.full(shape, np.nan), np.zeros(shape, np.int64)
        if self.compiled:
            self._compiled_lives.run(candidate, np.asarray(seeds), returns, lengths)
        else:
            for run, seed in enumerate(seeds):
                with contextlib.suppress(*OVERFLOWS):
                    self._step_life(task, candidate, int(seed), returns[run], lengths[run])
        return returns, lengths

    def _step_life(
        self,
        task: Any,
        candidate: BaseModulator,
        seed: int,
        returns: np.ndarray,
        lengths: np.ndarray,
    ) -> None:
        agent, env = self.start_life(candidate, seed)
        with env:
            stop_exploring = self._epsilon_writer(agent) if len(returns) > task.episodes else None
            with watching(agent):
                for episode in range(task.episodes):
                    raise_if_stopped()
                    outcome = run_episode(agent, env, task.max_steps, None if episode else seed)
                    if episode < task.episodes - 1:
                        returns[episode], lengths[episode] = outcome
            # Only now is the last episode known to be sound.
            returns[episode], lengths[episode] = outcome
            if stop_exploring is None:
                return
            stop_exploring(0.0)
            with env.frozen():
                for episode in range(task.episodes, len(returns)):
                    raise_if_stopped()
                    outcome = run_episode(agent, env, task.max_steps, learning=False)
                    returns[episode], lengths[episode] = outcome

    def _epsilon_writer(self, agent: Any) -> Callable[[float], Any]:
        target = self.wrapper_settings.get("attributes", {}).get("epsilon", "epsilon")
        if target == "epsilon" and not hasattr(agent, "epsilon"):
            raise ValueError(
                f"greedy_episodes sets epsilon to 0, but {type(agent).__name__} has none; "
                'name it, as in attributes={"epsilon": "eps"}'
            )
        return binding.writer(agent, target)

    def _wrapped(
        self, task: Task, env: gym.Env, candidate: BaseModulator, seed: int, alone: bool = False
    ) -> Neuromodulation:
        agent = self.agent(env, seed, **self.settings)
        if not (hasattr(agent, "act") and hasattr(agent, "learn")):
            raise TypeError(
                f"{name_of(self.agent)} returned {agent!r}, which lacks act or learn; an agent "
                "that owns its loop is scored with run=, a function (modulator, seed) -> score"
            )
        settings = self.wrapper_settings if alone else self._wrapper_settings_for(candidate)
        return Neuromodulation(env, candidate, agent, t_max=task.t_max, **settings)

    def _wrapper_settings_for(self, candidate: BaseModulator) -> dict[str, Any]:
        """Without the signals and outputs that only other candidates have."""
        outputs = candidate.driven
        wanted = {"custom_signals": candidate.signals, "starts": outputs}
        if not candidate.signals:
            wanted["attributes"] = outputs
        settings = dict(self.wrapper_settings)
        for kind, names in wanted.items():
            if isinstance(given := settings.get(kind), Mapping):
                settings[kind] = {name: given[name] for name in given if name in names}
        if settings.get("attributes") == {} and not outputs:
            del settings["attributes"]
        return settings

    def _run_theirs(self, candidate: BaseModulator, seed: int) -> float:
        raise_if_stopped()
        try:
            score = self.run(candidate, seed)  # type: ignore[misc]
        except OVERFLOWS:
            return -math.inf
        try:
            return float(score) if math.isfinite(score) else -math.inf
        except TypeError:
            raise TypeError(f"{self.name} must return a score, not {score!r}") from None


def check_result_size(runs: int, episodes: int) -> None:
    """Refuse a result that is past the limit, before it is allocated."""
    checks.whole("runs × episodes", runs * episodes, 0, checks.MAX_RESULT_EPISODES)


def _described(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return name_of(value) if callable(value) else re.sub(" at 0x[0-9a-fA-F]+", "", str(value))
