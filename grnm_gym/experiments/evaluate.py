"""Scoring a modulator, or fixed parameters, over many lives."""

import dataclasses
import functools
from typing import Any

import numpy as np

from grnm_gym import checks
from grnm_gym.agents.training import run_life
from grnm_gym.grn.baselines import Fixed
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.loading import ModulatorLike, resolve
from grnm_gym.lives.result import Result
from grnm_gym.lives.runner import AgentBuilder, RunFunction, Runner, check_result_size
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.task import TaskLike
from grnm_gym.lives.workers import Workers


def evaluate(
    task: TaskLike | None = None,
    modulator: ModulatorLike | None = None,
    *,
    runs: int = 100,
    seed: int = 0,
    episodes: int | None = None,
    steps: int | None = None,
    greedy_episodes: int = 0,
    agent: AgentBuilder | None = None,
    run: RunFunction | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Result:
    """Run `runs` lives, each with a new agent, on seeds that `evolve` and `tune` never use.

    Args:
        task: A Gymnasium id, a function that returns an env, or a `Task`.
        modulator: A shipped name, a `.json` path, a `Modulator` or a `Fixed`. Without one the
            agent keeps its own parameters.
        runs: How many lives.
        seed: One seed gives one result, whatever the number of workers.
        episodes: Episodes in a life, instead of the task's.
        steps: Steps in a life, instead of episodes. See `Task`.
        greedy_episodes: Episodes after each life, without exploring or learning, that give
            `greedy_scores`.
        agent: One of our agents' classes, or a function `(env, seed) -> agent`. `Sarsa` by default.
        run: Instead of a task and an agent, a function `(modulator, seed) -> score`.
        workers: Threads for compiled tasks, processes for others. One per core by default.
        scheduler: A Dask scheduler's address, to use instead.
        **settings: The agent's, such as `epsilon` or `bias`; and the wrapper's `attributes`,
            `starts`, `custom_signals`, `td_error` and `t_max`. Setting what the modulator
            drives is an error.
    """
    seeds_wanted = checks.whole("runs", runs, high=checks.MAX_RESULT_EPISODES)
    checks.whole("greedy_episodes", greedy_episodes, 0)
    candidate = Fixed() if modulator is None else resolve(modulator)
    runner = Runner(task, agent, run, episodes, steps, **settings)
    check_result_size(runs, runner.columns + greedy_episodes)
    runner.prepare(candidate, alone=True)
    with Workers(workers, scheduler) as pool:
        seeds = run_seeds(seed, seeds_wanted, "evaluate")
        return run_lives(pool, runner, candidate, seeds, greedy_episodes)


def run_lives(
    pool: Workers,
    runner: Runner,
    candidate: BaseModulator,
    seeds: np.ndarray,
    greedy_episodes: int = 0,
) -> Result:
    """One life per seed, spread over the pool."""
    runner.prepare(candidate)
    shares = np.array_split(seeds, min(len(seeds), 1 if pool.count == 1 else 8 * pool.count))
    lives = functools.partial(runner.lives, candidate, greedy_episodes=greedy_episodes)
    result = Result.joined(pool.map(lives, shares, compiled=runner.compiled))
    replay = functools.partial(_trained_agent, runner, candidate) if runner.task else None
    return dataclasses.replace(result, _replay=replay)


def _trained_agent(runner: Runner, candidate: BaseModulator, seed: int) -> Any:
    if runner.neural:
        with runner.neural_life(candidate, seed) as life:
            life.run(seed)
        return life.agent
    task: Any = runner.task
    agent, env = runner.start_life(candidate, seed)
    with env:
        run_life(agent, env, task.steps, task.episodes, seed, task.max_steps)
    return agent
