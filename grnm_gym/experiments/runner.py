"""Running lives on one task, in compiled code where that is possible and in Python elsewhere."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import gymnasium as gym
import msgspec
import numpy as np

from grnm_gym import checks
from grnm_gym.agents.linear import ExpectedSarsa, LinearAgent, QLearning, Sarsa
from grnm_gym.agents.training import layers, run_episode
from grnm_gym.compiled.readings import PARAMETERS
from grnm_gym.envs.base import CompiledEnv
from grnm_gym.experiments.life import CompiledLives
from grnm_gym.experiments.result import Result
from grnm_gym.experiments.task import Task, TaskLike, as_task, name_of
from grnm_gym.experiments.workers import raise_if_stopped
from grnm_gym.grn.baselines import Decay, Fixed
from grnm_gym.grn.shelf import Candidate, driven_by, label_of
from grnm_gym.wrappers import binding
from grnm_gym.wrappers.neuromodulation import Neuromodulation

AgentBuilder = Callable[..., Any]
RunFunction = Callable[[Any, int], float]
Seeds = Sequence[int] | np.ndarray

_OUR_AGENTS = (Sarsa, QLearning, ExpectedSarsa)
_OUR_SETTINGS = list(inspect.signature(LinearAgent).parameters)[2:]
_WRAPPER_SETTINGS = ("attributes", "starts", "custom_signals")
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
        **settings: Keyword arguments for the agent, and the wrapper's `attributes`, `starts`
            and `custom_signals`.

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
        self.wrapper_settings = {k: settings.pop(k) for k in _WRAPPER_SETTINGS if k in settings}
        self.settings = settings
        if run is not None:
            others = {"task": task, "agent": agent, "episodes": episodes}
            for name, value in (others | settings | self.wrapper_settings).items():
                if value is not None:
                    raise ValueError(f"{name} has no effect with run=, which runs its own life")
            self.name = name_of(run)
            return
        if not callable(self.agent):
            raise TypeError(f"agent must be a function (env, seed) -> a new agent, not {agent!r}")
        task = as_task(task)  # type: ignore[arg-type]
        if episodes is not None:
            task = dataclasses.replace(task, episodes=episodes)
        for name in task.agent_settings.keys() & settings.keys():
            raise ValueError(f"{name} is set both here and in the task's agent_settings")
        self.settings = {**task.agent_settings, **settings}
        if self.agent in _OUR_AGENTS:
            for name in self.settings:
                checks.one_of("setting", name, [*_OUR_SETTINGS, *_WRAPPER_SETTINGS])
        with task.make() as env:
            self.task, self.name = task.completed(env), task.name
            self.compiled = self._can_compile(env)

    def describe(self) -> dict[str, Any]:
        """All that decides this runner's scores, as JSON values. Functions appear by name."""
        if self.task is None:
            return {"run": self.name}
        task = {key: getattr(self.task, key) for key in ("episodes", "max_steps", "score", "t_max")}
        described = {
            "task": name_of(self.task.env),
            "env_args": dict(self.task.env_args),
            **task,
            "agent": self.agent.__name__ if self.agent in _OUR_AGENTS else self.agent,
            **self.settings,
            **self.wrapper_settings,
        }
        return msgspec.json.decode(msgspec.json.encode(described, enc_hook=_described))

    def prepare(self, candidate: Candidate) -> None:
        """Raise if the candidate cannot run here, and compile what it needs."""
        if self.task is None:
            return
        attributes = self.wrapper_settings.get("attributes")
        for name in driven_by(candidate):
            if name in self.settings and (attributes is None or name in attributes):
                outputs = getattr(candidate, "outputs", ())
                if not any(output.name == name and output.relative for output in outputs):
                    raise ValueError(f"{name}= has no effect, since the modulator drives {name}")
        with self.task.make() as env:
            self._wrapped(self.task, env, candidate, 0)
        if self.compiled:
            self.scores(candidate, [])

    def scores(self, candidate: Candidate, seeds: Seeds) -> np.ndarray:
        """One life's score per seed; -inf where the learner diverged."""
        if self.task is None:
            return np.array([self._run_theirs(candidate, int(seed)) for seed in seeds])
        return self.task.scores(*self._episodes(self.task, candidate, seeds, 0))

    def lives(self, candidate: Candidate, seeds: Seeds, greedy_episodes: int = 0) -> Result:
        """The whole record of one life per seed, each followed by any greedy test episodes."""
        label, seeds = label_of(candidate), np.array(seeds)
        if self.task is None:
            if greedy_episodes:
                raise ValueError("greedy_episodes has no effect with run=")
            nothing = np.zeros((len(seeds), 0))
            return Result(self.name, label, seeds, self.scores(candidate, seeds), nothing, nothing)
        both = self._episodes(self.task, candidate, seeds, greedy_episodes)
        learning = [array[:, : self.task.episodes] for array in both]
        tests = [array[:, self.task.episodes :] for array in both]
        greedy = self.task.scores(*tests) if greedy_episodes else None
        scores = self.task.scores(*learning)
        return Result(self.name, label, seeds, scores, learning[0], learning[1], greedy)

    def start_life(self, candidate: Candidate, seed: int) -> tuple[Any, Neuromodulation]:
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
            and all(name == target and name in PARAMETERS for name, target in attributes.items())
        )

    @cached_property
    def _compiled_lives(self) -> CompiledLives:
        task: Any = self.task
        env = task.make().unwrapped
        driven = tuple(self.wrapper_settings.get("attributes", PARAMETERS))
        agent = self.agent(env, 0, **self.settings)
        return CompiledLives(env, agent, task.episodes, task.max_steps, task.t_max, driven)

    def _episodes(
        self, task: Any, candidate: Candidate, seeds: Seeds, greedy_episodes: int
    ) -> tuple[np.ndarray, np.ndarray]:
        shape = (len(seeds), task.episodes + greedy_episodes)
        check_result_size(*shape)
        returns, lengths = np.full(shape, np.nan), np.zeros(shape, np.int64)
        if self.compiled:
            self._compiled_lives.run(candidate, np.asarray(seeds), returns, lengths)
        else:
            for run, seed in enumerate(seeds):
                with contextlib.suppress(checks.DivergenceError):
                    self._step_life(task, candidate, int(seed), returns[run], lengths[run])
        return returns, lengths

    def _step_life(
        self, task: Any, candidate: Candidate, seed: int, returns: np.ndarray, lengths: np.ndarray
    ) -> None:
        agent, env = self.start_life(candidate, seed)
        with env:
            for episode in range(task.episodes):
                raise_if_stopped()
                first = seed if episode == 0 else None
                returns[episode], lengths[episode] = run_episode(agent, env, task.max_steps, first)
            if len(returns) > task.episodes:
                self._stop_exploring(agent)
            with env.frozen():
                for episode in range(task.episodes, len(returns)):
                    outcome = run_episode(agent, env, task.max_steps, learning=False)
                    returns[episode], lengths[episode] = outcome

    def _stop_exploring(self, agent: Any) -> None:
        target = self.wrapper_settings.get("attributes", {}).get("epsilon", "epsilon")
        if target != "epsilon" or hasattr(agent, "epsilon"):
            binding.writer(agent, target)(0.0)

    def _wrapped(
        self, task: Task, env: gym.Env, candidate: Candidate, seed: int
    ) -> Neuromodulation:
        agent, settings = self.agent(env, seed, **self.settings), dict(self.wrapper_settings)
        if isinstance(candidate, Fixed | Decay) and "attributes" in settings:
            # A baseline may leave alone some of what a modulator drives.
            driven = driven_by(candidate)
            kept = {k: v for k, v in settings.pop("attributes").items() if k in driven}
            settings["attributes"] = kept or None
            settings.pop("starts", None)
        return Neuromodulation(env, candidate, agent, t_max=task.t_max, **settings)

    def _run_theirs(self, candidate: Candidate, seed: int) -> float:
        raise_if_stopped()
        try:
            score = self.run(candidate, seed)  # type: ignore[misc]
        except checks.DivergenceError:
            return -math.inf
        try:
            return float(score) if math.isfinite(score) else -math.inf
        except TypeError:
            raise TypeError(f"{self.name} must return a score, not {score!r}") from None


def check_result_size(runs: int, episodes: int) -> None:
    """Refuse a result that is past the limit, before it is allocated."""
    checks.whole("runs × episodes", runs * episodes, 0, checks.MAX_RESULT_EPISODES)


def _described(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    return name_of(value) if callable(value) else str(value)
