"""A task: an env, and how a life on it is run and scored."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from grnm_gym import checks
from grnm_gym.agents.training import History, compiled_core, plain_core, step_cap, time_limit
from grnm_gym.envs.catalogue import CATALOGUE, Protocol, protocol_of
from grnm_gym.envs.toy_text import compiled_copy

DEFAULT_EPISODES = 100


@dataclasses.dataclass(frozen=True)
class Task:
    """An env with its protocol. What is left as None comes from the env's own, if it has one.

    Args:
        env: A Gymnasium id, or a function that returns a new env.
        env_args: Keyword arguments for either.
        episodes: Episodes in a life; otherwise 100.
        max_steps: The step cap of an episode; otherwise the env's time limit, or 10,000.
        score: "return" or "steps" (negated) to average over a life's episodes, or a function of
            its `History`. Higher is better.
        t_max: The expected length of an episode, for the signal "episode_time".
        best: The score that regret is measured from.
        agent_settings: Settings for the agent on this task alone, such as `bounds`.
        name: What results call it.
        steps: Steps in a life, instead of `episodes`. Each step is then credited with its
            episode's return or length, and the score is the mean over the steps.
    """

    env: str | Callable[..., gym.Env]
    env_args: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    episodes: int | None = None
    max_steps: int | None = None
    score: str | Callable[[History], float] | None = None
    t_max: float | None = None
    best: float | None = None
    agent_settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    name: str = ""
    steps: int | None = None
    # Worker processes do not know an id that was registered in a script or a notebook.
    _spec: EnvSpec | None = dataclasses.field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not (isinstance(self.env, str) or callable(self.env)):
            raise TypeError(
                f"a task is a Gymnasium id, a function that returns a new env, or a Task, "
                f"not {self.env!r}"
            )
        if self.episodes is not None:
            checks.whole("episodes", self.episodes, high=checks.MAX_RESULT_EPISODES)
        if self.steps is not None:
            checks.whole("steps", self.steps, high=checks.MAX_COUNT)
            if self.episodes is not None:
                raise ValueError("a life is counted in steps or in episodes; give only one")
        if self.max_steps is not None:
            checks.whole("max_steps", self.max_steps, high=checks.MAX_EPISODE_STEPS)
        if not (self.score is None or callable(self.score)):
            checks.one_of("score", self.score, ("return", "steps"))
        if self.best is not None:
            checks.real("best", self.best)
        if self.t_max is not None:
            checks.positive("t_max", self.t_max)
        for name in ("env_args", "agent_settings"):
            if not isinstance(getattr(self, name), Mapping):
                raise TypeError(f"{name} must be a dict, not {getattr(self, name)!r}")
        if isinstance(self.env, str) and (spec := gym.registry.get(self.env)):
            if isinstance(spec.entry_point, str) and spec.entry_point.startswith("__main__:"):
                creator: Any = load_env_creator(spec.entry_point)
                spec = dataclasses.replace(spec, entry_point=creator)
            object.__setattr__(self, "_spec", spec)
        if not self.name:
            object.__setattr__(self, "name", name_of(self.env).removeprefix("__main__:"))
        checks.label("a task's name", self.name)

    def make(self) -> gym.Env:
        """A new env, with a time limit at the task's step cap."""
        env = self._make_by_id(self.env) if isinstance(self.env, str) else self.env(**self.env_args)
        if not isinstance(env, gym.Env):
            raise TypeError(f"{self.name} must return a Gymnasium env, not {env!r}")
        limit, protocol = time_limit(env), protocol_of(env)
        cap = step_cap(env, self.max_steps or limit or (protocol and protocol.max_steps))
        return env if limit == cap else gym.wrappers.TimeLimit(env, cap)

    def compiled(self, env: gym.Env) -> Any:
        """A `CompiledEnv` with the same episodes as `env`, which `make` gave; or None."""
        core = compiled_core(env)
        # A function may have edited Gymnasium's env, or may make another for each life.
        if core is None and isinstance(self.env, str) and (original := plain_core(env)) is not None:
            return compiled_copy(original)
        return core

    def completed(self, env: gym.Env) -> Task:
        """This task with its gaps filled from the protocol of `env`, which `make` gave."""
        cap = step_cap(env, None)
        protocol = protocol_of(env) or Protocol(DEFAULT_EPISODES, cap)
        # The protocol's best score holds only for its own way of scoring and its own step cap.
        usual = self.score in (None, protocol.score) and cap == protocol.max_steps
        # Our envs know which arguments change the task. Of other envs' we must assume that all do.
        usual &= not self.env_args or hasattr(env.unwrapped, "protocol")
        return dataclasses.replace(
            self,
            episodes=None if self.steps else self.episodes or protocol.episodes,
            max_steps=cap,
            score=self.score or protocol.score,
            t_max=protocol.t_max if self.t_max is None else self.t_max,
            best=protocol.best if self.best is None and usual else self.best,
        )

    def scores(self, returns: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Score lives, given as rows. One that diverged, marked by NaN returns, scores -inf."""
        scores = returns.sum(axis=1) / returns.shape[1]
        diverged = np.isnan(scores)
        if callable(self.score):
            for run in np.flatnonzero(~diverged):
                score = self.score(History(returns[run], lengths[run]))
                scores[run] = checks.real("the task's score", score)
        elif self.score == "steps":
            scores = -lengths.mean(axis=1)
        scores[diverged] = -np.inf
        return scores

    def registered(self) -> dict[str, Any] | None:
        """What a Gymnasium id stands for, unless it is one of ours. A script may register anew."""
        if self._spec is None or self._spec.id in CATALOGUE:
            return None
        creator: Any = self._spec.entry_point
        creator = load_env_creator(creator) if isinstance(creator, str) else creator
        return {"entry_point": creator, "kwargs": self._spec.kwargs}

    def _make_by_id(self, env_id: str) -> gym.Env:
        arguments = {"disable_env_checker": True, **self.env_args}
        if self.max_steps is not None:
            arguments["max_episode_steps"] = self.max_steps
        try:
            return gym.make(self._spec or env_id, **arguments)
        except gym.error.NameNotFound as error:
            # Gymnasium suggests ids only from the namespace that was given.
            for known in CATALOGUE:
                if known.lower().startswith(f"grnm/{env_id.lower()}"):
                    raise type(error)(f"unknown task {env_id!r}; did you mean {known!r}?") from None
            raise
        except (AssertionError, LookupError) as error:  # how Gymnasium's envs refuse a value
            if not self.env_args:
                raise
            raise ValueError(
                f"{env_id} cannot be made with {dict(self.env_args)}: {error!r}"
            ) from error


TaskLike = Task | str | Callable[..., gym.Env]


def as_task(task: TaskLike) -> Task:
    """A `Task` for an id or a function; a `Task` as it is."""
    return task if isinstance(task, Task) else Task(task)


def name_of(thing: Any) -> str:
    """Text as it is, and a function as `module:name`."""
    if isinstance(thing, str):
        return thing
    thing = getattr(thing, "func", thing)
    owner = thing if hasattr(thing, "__qualname__") else type(thing)
    return f"{owner.__module__}:{owner.__qualname__}"
