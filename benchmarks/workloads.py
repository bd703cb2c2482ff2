"""What is timed. Each function prepares some work, through the interface that users call."""

from typing import Any

import gymnasium as gym
import numpy as np

import grnm_gym as grnm
from benchmarks.timing import Work
from grnm_gym.compiled.streams import below
from grnm_gym.grn.outputs import as_outputs
from grnm_gym.grn.signals import as_signals
from grnm_gym.lives.task import TaskLike

CALLS = 500


def random_modulators(proteins: int, signals: str = "paper", outputs: str = "paper") -> list[Any]:
    """Five random networks. A step's cost depends a little on the parameters that they set."""
    rng = np.random.default_rng(0)
    bounds = np.cumsum([len(as_signals(signals)), len(as_outputs(outputs)) + 1])
    groups = (np.split(rng.integers(32, size=(proteins, 3)), bounds) for _ in range(5))
    return [grnm.Modulator(grnm.Genome(*genes), signals, outputs) for genes in groups]


def evaluating(
    task: TaskLike, candidates: list[Any], steps: int = 1_000_000, workers: int = 1, **settings: Any
) -> Work:
    """Whole calls of `evaluate`, set-up included, that come to about `steps` steps together."""

    def steps_of(candidate: Any, runs: int) -> int:
        result = grnm.evaluate(task, candidate, runs=runs, workers=workers, **settings)
        return int(result.lengths.sum())

    share = steps / len(candidates)
    runs = [workers * max(1, round(share / workers / steps_of(each, 1))) for each in candidates]
    return lambda: sum(map(steps_of, candidates, runs, strict=True))


def training(env_id: str, modulator: Any) -> Work:
    """A Python loop over `gym.make`'s env, the wrapper and `Sarsa`."""
    env = gym.make(env_id)
    agent = grnm.Sarsa(env, seed=0)
    env = grnm.Neuromodulation(env, modulator, agent=agent)
    return lambda: int(grnm.train(agent, env, episodes=3, seed=0).lengths.sum())


def stepping(env_id: str) -> Work:
    """Random actions on one env from `gym.make`."""
    env = gym.make(env_id)
    env.reset(seed=0)
    actions = [each.item() if each.ndim == 0 else each for each in _samples(env)]

    def work() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return CALLS

    return work


def vector_stepping(env_id: str, count: int) -> Work:
    """Random actions on `gym.make_vec`'s envs."""
    envs = gym.make_vec(env_id, count)
    envs.reset(seed=0)
    actions = _samples(envs)

    def work() -> int:
        # Long enough to include episodes' ends, which the fastest short call would miss.
        for action in 6 * actions:
            envs.step(action)
        return 6 * CALLS * count

    return work


def dynamics_alone(env_id: str) -> Work:
    """Random actions on a task's rules in compiled code: what no learner can go faster than."""
    env: Any = gym.make(env_id).unwrapped
    env.reset(seed=0)
    start, step = env.dynamics.start, env.dynamics.step

    def wander(states: np.ndarray, world: np.ndarray, actions: int, steps: int) -> float:
        total = 0.0
        for _ in range(steps):
            reward, terminated = step(states[0], below(states[0], actions), world)
            total += reward
            if terminated:
                start(states[0], world)
        return total

    steps = 200_000
    arguments = (env.states, env.world, int(env.action_space.n), steps)
    compiled = env.dynamics.kernel(wander, *arguments)

    def work() -> int:
        compiled(*arguments)
        return steps

    return work


def _samples(env: gym.Env | gym.vector.VectorEnv) -> list[Any]:
    env.action_space.seed(0)
    return [env.action_space.sample() for _ in range(CALLS)]
