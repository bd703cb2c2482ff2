"""The plain loop that trains any agent on any Gymnasium env."""

from array import array
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, SupportsFloat

import gymnasium as gym
import numpy as np

from grnm_gym import checks

# So that an env that never ends and has no time limit cannot hang us.
DEFAULT_MAX_STEPS = 10_000
# Wrappers that change nothing that a compiled loop does not do too.
_PLAIN = (gym.wrappers.TimeLimit, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)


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
    agent: Any,
    env: Any,
    episodes: int | None = None,
    seed: int | None = None,
    max_steps: int | None = None,
    *,
    steps: int | None = None,
) -> History:
    """Let an agent learn on an env, for a number of episodes or of steps.

    Args:
        agent: `PPO`, `A2C`, `DQN`, or an `Agent`: anything with `act` and `learn`.
        env: Any Gymnasium env, with or without `Neuromodulation` around it. The three neural
            learners also take a vector env.
        episodes: How many episodes to run.
        seed: Seeds the first reset. Later episodes go on with the env's random stream.
        max_steps: Truncates an episode. By default the env's own time limit. Without one, it is
            10,000 if the life is counted in episodes.
        steps: How many steps to run, instead of `episodes`. An episode that they cut short is
            learned from, and left out of the history.

    Raises:
        DivergenceError: If one of our learners diverges.
    """
    neural = hasattr(agent, "live") and not hasattr(agent, "act")
    kinds: Any = (gym.Env, gym.vector.VectorEnv) if neural else gym.Env
    if not isinstance(env, kinds):
        raise TypeError(f"train takes an agent and then one Gymnasium env, not {env!r}")
    steps, episodes = budget(steps, episodes)
    _check_driven(agent, env)
    if neural:
        life = agent.live(env, steps=steps, episodes=episodes, seed=seed, max_steps=max_steps)
        agent.check_finite()
        return History(life.returns, life.lengths)
    cap = step_cap(env, max_steps, timed=steps is not None)
    seed = None if seed is None else checks.seed(seed)
    return run_life(agent, env, steps, episodes, seed, cap)[0]


def run_life(
    agent: Agent,
    env: gym.Env,
    steps: int | None,
    episodes: int | None,
    seed: int | None,
    cap: int,
    between_episodes: Callable[[], Any] = lambda: None,
) -> tuple[History, History]:
    """The episodes that ended, and the one that the budget cut short, whose length may be 0."""
    returns, lengths, left = array("d"), array("q"), steps or checks.MAX_COUNT
    unfinished = History(np.zeros(1), np.zeros(1, np.int64))
    while left and len(returns) != episodes:
        between_episodes()
        total, length, ended = _episode(agent, env, min(cap, left), seed, True)
        seed, left = None, left - length
        if ended or length == cap:
            returns.append(total)
            lengths.append(length)
        else:
            unfinished.returns[0], unfinished.lengths[0] = total, length
    return History(np.array(returns, np.float64), np.array(lengths, np.int64)), unfinished


def budget(steps: int | None, episodes: int | None) -> tuple[int | None, int | None]:
    """Check the length of a life, which is given in steps or in episodes."""
    if (steps is None) == (episodes is None):
        raise TypeError("give either steps or episodes, and not both")
    if steps is None:
        return None, checks.whole("episodes", episodes, high=checks.MAX_RESULT_EPISODES)
    return checks.whole("steps", steps, high=checks.MAX_COUNT), None


def run_episode(
    agent: Agent, env: gym.Env, max_steps: int, seed: int | None = None, learning: bool = True
) -> tuple[float, int]:
    """Run one episode, and return its sum of rewards and its length."""
    return _episode(agent, env, max_steps, seed, learning)[:2]


def _episode(
    agent: Agent, env: gym.Env, max_steps: int, seed: int | None, learning: bool
) -> tuple[float, int, bool]:
    """As `run_episode`, and also whether the env itself ended it."""
    observation, info = env.reset(seed=seed)
    allow = getattr(agent, "allow", None) if getattr(agent, "action_masks", None) is True else None
    if allow and "action_mask" in info:
        allow(observation, info["action_mask"])
    act, step = agent.act, env.step
    reward: SupportsFloat
    total, length = 0.0, 0
    while True:
        action = act(observation)
        following, reward, terminated, timed_out, info = step(action)
        if allow and "action_mask" in info:
            allow(following, info["action_mask"])
        total += float(reward)
        length += 1
        if total - total != 0:
            raise ValueError(f"the env gave a reward of {reward}; rewards must be finite")
        truncated = timed_out or length >= max_steps
        if learning:
            agent.learn(observation, action, reward, following, terminated, truncated)
        if terminated or truncated:
            return total, length, terminated or timed_out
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


def plain_core(env: gym.Env) -> Any:
    """The env inside any wrappers that compiled loops do the work of; None if there are others."""
    *wrappers, core = layers(env)
    return core if all(type(wrapper) in _PLAIN for wrapper in wrappers) else None


def compiled_core(env: gym.Env) -> Any:
    """The `CompiledEnv` inside an env, if running its rules alone would skip nothing; or None."""
    core = plain_core(env)
    return core if getattr(core, "follows_dynamics", False) else None


def step_cap(env: gym.Env, max_steps: int | None, timed: bool = False) -> int:
    """The step at which to truncate an episode. A life that is `timed` in steps needs none."""
    limit = time_limit(env)
    if max_steps is None:
        protocol = getattr(env.unwrapped, "protocol", None)
        if timed and not (limit or protocol):
            return checks.MAX_COUNT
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
