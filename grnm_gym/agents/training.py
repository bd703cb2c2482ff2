"""The plain loop that trains any agent on any Gymnasium env."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol, SupportsFloat

import gymnasium as gym
import numpy as np

from grnm_gym import checks

# So that an env that never ends and has no time limit cannot hang us.
DEFAULT_MAX_STEPS = 10_000


class Agent(Protocol):
    """What `train` needs of an agent. Parameters are plain attributes; `td_error` is optional."""

    def act(self, observation: Any) -> Any:
        """Return an action."""

    def learn(
        self,
        observation: Any,
        action: Any,
        reward: Any,
        next_observation: Any,
        terminated: bool,
        truncated: bool,
    ) -> Any:
        """Learn from one step."""


class History(NamedTuple):
    """One life, episode by episode: the sum of its rewards, and the number of its steps."""

    returns: np.ndarray
    lengths: np.ndarray


def train(
    agent: Agent,
    env: gym.Env,
    episodes: int,
    seed: int | None = None,
    max_steps: int | None = None,
) -> History:
    """Let an agent learn on an env.

    Args:
        agent: Anything with `act` and `learn`.
        env: Any Gymnasium env, with or without `Neuromodulation` around it.
        episodes: How many episodes to run.
        seed: Seeds the first reset. Later episodes go on with the env's random stream.
        max_steps: Truncates an episode. By default the env's own time limit, or else 10,000.
    """
    if not isinstance(env, gym.Env):
        raise TypeError(f"train takes an agent and then one Gymnasium env, not {env!r}")
    _check_driven(agent, env)
    episodes = checks.whole("episodes", episodes, high=checks.MAX_RESULT_EPISODES)
    max_steps = step_cap(env, max_steps)
    seed = None if seed is None else checks.seed(seed)
    history = History(np.zeros(episodes), np.zeros(episodes, np.int64))
    for episode in range(episodes):
        outcome = run_episode(agent, env, max_steps, seed if episode == 0 else None)
        history.returns[episode], history.lengths[episode] = outcome
    return history


def run_episode(
    agent: Agent, env: gym.Env, max_steps: int, seed: int | None = None, learning: bool = True
) -> tuple[float, int]:
    """Run one episode, and return its sum of rewards and its length."""
    observation, info = env.reset(seed=seed)
    allow = getattr(agent, "allow", None) if getattr(agent, "action_masks", None) is True else None
    if allow and "action_mask" in info:
        allow(observation, info["action_mask"])
    act, step = agent.act, env.step
    reward: SupportsFloat
    total, length = 0.0, 0
    while True:
        action = act(observation)
        following, reward, terminated, truncated, info = step(action)
        if allow and "action_mask" in info:
            allow(following, info["action_mask"])
        total += float(reward)
        length += 1
        if total - total != 0:
            raise ValueError(f"the env gave a reward of {reward}; rewards must be finite")
        truncated = truncated or length >= max_steps
        if learning:
            agent.learn(observation, action, reward, following, terminated, truncated)
        if terminated or truncated:
            return total, length
        observation = following


def layers(env: gym.Env) -> Iterator[gym.Env]:
    """An env's wrappers from the outside in, and then the env itself."""
    yield env
    if isinstance(env, gym.Wrapper):
        yield from layers(env.env)


def time_limit(env: gym.Env) -> int | None:
    """The tightest `TimeLimit` around an env, if there is one."""
    timed = (layer for layer in layers(env) if isinstance(layer, gym.wrappers.TimeLimit))
    return min((layer._max_episode_steps for layer in timed), default=None)


def step_cap(env: gym.Env, max_steps: int | None) -> int:
    """The step at which to truncate an episode."""
    limit = time_limit(env)
    if max_steps is None:
        protocol = getattr(env.unwrapped, "protocol", None)
        max_steps = limit or getattr(protocol, "max_steps", DEFAULT_MAX_STEPS)
    cap = checks.whole("max_steps", max_steps, high=checks.MAX_EPISODE_STEPS)
    if limit is not None and limit < cap:
        raise ValueError(f"max_steps={cap} has no effect: the env's own time limit is {limit}")
    return cap


def _check_driven(agent: Agent, env: gym.Env) -> None:
    """Catch an agent that was built or loaded anew after its env was wrapped."""
    driven = [getattr(layer, "agent", None) for layer in layers(env) if hasattr(layer, "driven")]
    if type(agent) in map(type, driven) and not any(each is agent for each in driven):
        raise ValueError(
            f"this env modulates another {type(agent).__name__}; call env.attach(agent) first"
        )
