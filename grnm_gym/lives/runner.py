"""Running lives on one task, in compiled code where that is possible and in Python elsewhere."""

import contextlib
import dataclasses
import inspect
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from grnm_gym import checks, files
from grnm_gym.agents.catalogue import LEARNERS
from grnm_gym.agents.linear.agent import LinearAgent, Sarsa
from grnm_gym.agents.linear.observations import LARGEST_AXIS
from grnm_gym.agents.neural.agent import NeuralAgent
from grnm_gym.agents.training import History, compiled_core, run_episode, run_life
from grnm_gym.compiled.readings import TUNABLE
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.lives.compiled import CompiledLives
from grnm_gym.lives.content import content_of
from grnm_gym.lives.divergence import OVERFLOWS, watching
from grnm_gym.lives.neural import NeuralLife, check_env
from grnm_gym.lives.result import Result
from grnm_gym.lives.task import Task, TaskLike, as_task, name_of
from grnm_gym.lives.timed import PARTS, Lived
from grnm_gym.lives.workers import raise_if_stopped
from grnm_gym.wrappers import binding
from grnm_gym.wrappers.attachment import Hookup
from grnm_gym.wrappers.neuromodulation import Neuromodulation

AgentBuilder = Callable[..., Any]
RunFunction = Callable[[Any, int], float]
Seeds = Sequence[int] | np.ndarray

_LINEAR_SETTINGS = list(inspect.signature(LinearAgent).parameters)[2:]
_WRAPPER_SETTINGS = Hookup._fields[1:]


class Runner:
    """Scores modulators and baselines on one task. It travels to other processes by cloudpickle.

    Args:
        task: The task; None with `run`.
        agent: One of our agents' classes, or any function `(env, seed) -> agent`. `Sarsa` by
            default.
        run: Instead of a task and an agent, a function `(modulator, seed) -> score`.
        episodes: Overrides the task's length of a life.
        steps: Likewise.
        **settings: Keyword arguments for the agent, and the wrapper's `attributes`, `starts`,
            `custom_signals`, `td_error` and `t_max`.

    Attributes:
        name: The task's, or the run function's.
        task: The task with its protocol filled in, or None with `run`.
        compiled: Whether lives run in compiled code, without the interpreter lock.
        neural: Whether the agent is our PPO, A2C or DQN.
    """

    # These spare making an env again, which can take longer than the lives on it.
    _prepared: BaseModulator | None = None
    _core: Any = None

    def __init__(
        self,
        task: TaskLike | None,
        agent: AgentBuilder | None = None,
        run: RunFunction | None = None,
        episodes: int | None = None,
        steps: int | None = None,
        **settings: Any,
    ) -> None:
        self.run, self.agent = run, agent or Sarsa
        self.task: Task | None = None
        self.compiled = self.neural = False
        overrides = {"episodes": episodes, "steps": steps, "t_max": settings.pop("t_max", None)}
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
        changes: Any = {name: value for name, value in overrides.items() if value is not None}
        if changes.keys() & {"episodes", "steps"}:
            changes |= {"episodes": episodes, "steps": steps}
        task = dataclasses.replace(task, **changes)
        for name in task.agent_settings.keys() & settings.keys():
            raise ValueError(f"{name} is set both here and in the task's agent_settings")
        self.settings = {**task.agent_settings, **settings}
        for name in _WRAPPER_SETTINGS:
            if (value := self.settings.pop(name, None)) is not None:
                self.wrapper_settings[name] = value
        if self._linear:
            for name in self.settings:
                checks.one_of("setting", name, [*_LINEAR_SETTINGS, *_WRAPPER_SETTINGS])
        with task.make() as env:
            self.task, self.name = task.completed(env), task.name
            self.neural = not self._linear and isinstance(
                self.agent(env, 0, **self.settings), NeuralAgent
            )
            self.compiled = self._can_compile(task, env)

    @property
    def columns(self) -> int:
        """How many returns a result keeps of each life."""
        if self.task is None:
            return 1
        return self.task.episodes or PARTS

    @property
    def _linear(self) -> bool:
        return self.agent in LEARNERS.values() and issubclass(self.agent, LinearAgent)  # type: ignore[arg-type]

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
            **({"steps": self.task.steps} if self.task.steps else {}),
            "agent": self.agent.__name__ if self.agent in LEARNERS.values() else self.agent,
            **self.settings,
            **self.wrapper_settings,
        }

    def prepare(self, candidate: BaseModulator, alone: bool = False) -> None:
        """Raise if the candidate cannot run here, and compile what it needs.

        `alone` says that no other kind of candidate will run, so it must use every setting.
        """
        if self.task is None or (candidate is self._prepared and not alone):
            return
        if self.neural:
            with self.neural_life(candidate, 0, alone) as life:
                for name in sorted(life.replaced & self.settings.keys()):
                    raise ValueError(f"{name}= has no effect, since the modulator drives it")
                life.warm_up()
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
            self._compiled_lives.prepare(candidate)
        self._prepared = candidate

    def scores(self, candidate: BaseModulator, seeds: Seeds) -> np.ndarray:
        """One life's score per seed; -inf where the learner diverged."""
        if self.task is None:
            return np.array([self._run_theirs(candidate, int(seed)) for seed in seeds])
        if self.task.steps:
            return self._timed_lives(self.task, candidate, np.array(seeds), 0).scores
        return self.task.scores(*self._episodes(self.task, candidate, seeds, 0))

    def lives(self, candidate: BaseModulator, seeds: Seeds, greedy_episodes: int = 0) -> Result:
        """The whole record of one life per seed, each followed by any greedy test episodes."""
        label, seeds = candidate.label, np.array(seeds)
        if self.task is None:
            if greedy_episodes:
                raise ValueError("greedy_episodes has no effect with run=")
            nothing = np.zeros((len(seeds), 0))
            return Result(self.name, label, seeds, self.scores(candidate, seeds), nothing, nothing)
        if self.task.steps:
            return self._timed_lives(self.task, candidate, seeds, greedy_episodes)
        both = self._episodes(self.task, candidate, seeds, greedy_episodes)
        learning = [array[:, : self.task.episodes] for array in both]
        tests = [array[:, self.task.episodes :] for array in both]
        greedy = _test_scores(self.task, *tests)
        scores = self.task.scores(*learning)
        return Result(self.name, label, seeds, scores, learning[0], learning[1], greedy)

    def start_life(self, candidate: BaseModulator, seed: int) -> tuple[Any, Neuromodulation]:
        """A new agent and its wrapped env, for `train(agent, env, episodes, seed)`."""
        if self.task is None:
            raise ValueError("a run= function owns its life, so it cannot be stepped from outside")
        env = self._wrapped(self.task, self.task.make(), candidate, seed)
        return env.agent, env

    @contextlib.contextmanager
    def neural_life(
        self, candidate: BaseModulator, seed: int, alone: bool = False
    ) -> Iterator[NeuralLife]:
        """A new PPO, A2C or DQN on a new env, which is closed afterwards."""
        task: Any = self.task
        settings = self.wrapper_settings if alone else self._wrapper_settings_for(candidate)
        with task.make() as env:
            agent: Any = self.agent(env, seed, **self.settings)
            check_env(agent, env)
            yield NeuralLife(agent, candidate, task, settings)

    def __getstate__(self) -> dict[str, Any]:
        local = ("_compiled_lives", "_core", "_prepared")
        return {key: value for key, value in vars(self).items() if key not in local}

    def _can_compile(self, task: Task, env: gym.Env) -> bool:
        if self.neural:
            return compiled_core(env) is not None
        attributes = self.wrapper_settings.get("attributes", {})
        self._core = task.compiled(env) if self._linear else None
        return (
            self._core is not None
            and self.wrapper_settings.keys() <= {"attributes"}
            and isinstance(attributes, Mapping)
            and getattr(self._core.observation_space, "n", 0) <= LARGEST_AXIS
            and all(name == target and name in TUNABLE for name, target in attributes.items())
        )

    @cached_property
    def _compiled_lives(self) -> CompiledLives:
        task: Any = self.task
        env = self._core or task.compiled(task.make())
        named = tuple(self.wrapper_settings.get("attributes", ()))
        agent = self.agent(env, 0, **self.settings)
        return CompiledLives(env, agent, task.episodes, task.max_steps, task.t_max, named)

    def _episodes(
        self, task: Any, candidate: BaseModulator, seeds: Seeds, greedy_episodes: int
    ) -> tuple[np.ndarray, np.ndarray]:
        shape = (len(seeds), task.episodes + greedy_episodes)
        check_result_size(*shape)
        returns, lengths = np.full(shape, np.nan), np.zeros(shape, np.int64)
        if self.neural:
            for run, seed in enumerate(seeds):
                with self.neural_life(candidate, int(seed)) as life:
                    lived, diverged = life.run(int(seed), greedy_episodes)
                # The last episode stays NaN in a life that diverged, even if it ended.
                end = min(len(lived.history.returns), task.episodes - diverged) + len(
                    lived.tests.returns
                )
                for row, *parts in zip((returns, lengths), lived.history, lived.tests, strict=True):
                    row[run, :end] = np.concatenate(parts)[:end]
        elif self.compiled:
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
            if stop_exploring is not None:
                stop_exploring(0.0)
                tests = _greedy(agent, env, task.max_steps, len(returns) - task.episodes)
                returns[task.episodes :], lengths[task.episodes :] = tests

    def _timed_lives(
        self, task: Any, candidate: BaseModulator, seeds: np.ndarray, greedy_episodes: int
    ) -> Result:
        check_result_size(len(seeds), PARTS + greedy_episodes)
        returns, lengths = np.full((len(seeds), PARTS), np.nan), np.zeros((len(seeds), PARTS))
        shape = len(seeds), greedy_episodes
        tests, scores = (np.full(shape, np.nan), np.zeros(shape)), np.full(len(seeds), -np.inf)
        for run, seed in enumerate(seeds.tolist()):
            if lived := self._timed_life(task, candidate, seed, greedy_episodes):
                returns[run], lengths[run] = lived.in_parts(PARTS)
                tests[0][run], tests[1][run] = lived.tests
                scored = lived.counted() if callable(task.score) else (returns[run], lengths[run])
                scores[run] = task.scores(*(each[None] for each in scored))[0]
        greedy = _test_scores(task, *tests)
        return Result(
            self.name, candidate.label, seeds, scores, returns, lengths, greedy, task.steps
        )

    def _timed_life(
        self, task: Any, candidate: BaseModulator, seed: int, tests: int
    ) -> Lived | None:
        if self.neural:
            with self.neural_life(candidate, seed) as life:
                lived, diverged = life.run(seed, tests)
            return None if diverged else lived
        if self.compiled:
            return self._compiled_lives.run_for(candidate, seed, task.steps, tests)
        with contextlib.suppress(*OVERFLOWS):
            agent, env = self.start_life(candidate, seed)
            with env:
                stop_exploring = self._epsilon_writer(agent) if tests else None
                with watching(agent):
                    plan = (task.steps, None, seed, task.max_steps, raise_if_stopped)
                    lived = Lived(*run_life(agent, env, *plan))
                if stop_exploring is None:
                    return lived
                stop_exploring(0.0)
                return lived._replace(tests=_greedy(agent, env, task.max_steps, tests))
        return None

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


def _greedy(agent: Any, env: Neuromodulation, max_steps: int, episodes: int) -> History:
    outcomes = []
    with env.frozen():
        for _ in range(episodes):
            raise_if_stopped()
            outcomes.append(run_episode(agent, env, max_steps, learning=False))
    return History(*map(np.array, zip(*outcomes, strict=True)))


def _test_scores(task: Task, returns: np.ndarray, lengths: np.ndarray) -> np.ndarray | None:
    # A user's score is written for a whole life, so the test gets the mean return.
    judge = dataclasses.replace(task, score="return") if callable(task.score) else task
    return judge.scores(returns, lengths) if returns.shape[1] else None


def check_result_size(runs: int, episodes: int) -> None:
    """Refuse a result that is past the limit, before it is allocated."""
    checks.whole("runs × episodes", runs * episodes, 0, checks.MAX_RESULT_EPISODES)


def _described(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return name_of(value) if callable(value) else re.sub(" at 0x[0-9a-fA-F]+", "", str(value))
