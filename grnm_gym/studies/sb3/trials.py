"""Short runs of the real Stable-Baselines3, on envs that its default modulator never saw."""

import copy
from typing import Any, NamedTuple

import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.utils import LinearSchedule

CURVE_POINTS = 8


class Setup(NamedTuple):
    """An algorithm's short run. `rate` is SB3's default; `settings` are all that we change."""

    rate: float
    env_ids: tuple[str, ...]
    envs: int
    steps: int
    settings: dict[str, Any]


SETUPS = {
    "PPO": Setup(
        3e-4,
        ("CartPole-v1", "Acrobot-v1"),
        envs=8,
        steps=16_384,
        settings={
            "n_steps": 64,
            "batch_size": 128,
            "policy_kwargs": {"optimizer_kwargs": {"fused": True, "eps": 1e-5}},
        },
    ),
    "A2C": Setup(7e-4, ("CartPole-v1", "Acrobot-v1"), envs=8, steps=24_000, settings={}),
    "DQN": Setup(
        1e-4,
        ("CartPole-v1", "FrozenLake-v1"),
        envs=4,
        steps=20_000,
        settings={
            "train_freq": 2,
            "target_update_interval": 250,
            "policy_kwargs": {"optimizer_kwargs": {"fused": True}},
        },
    ),
}


def learning_curve(
    algorithm: str,
    env_id: str,
    start: float,
    seed: int,
    decay: bool = False,
    callback: BaseCallback | None = None,
) -> list[float]:
    """Train from `start` times the default rate; return the mean return in each part of the run."""
    setup = SETUPS[algorithm]
    torch.set_num_threads(1)
    rate = start * setup.rate
    env: Any = make_vec_env(env_id, setup.envs)
    model = getattr(sb3, algorithm)(
        "MlpPolicy",
        env,
        learning_rate=LinearSchedule(rate, 0.0, 1.0) if decay else rate,
        # SB3 seeds env i with seed + i, so neighbouring seeds would share envs.
        seed=seed * setup.envs,
        device="cpu",
        **copy.deepcopy(setup.settings),
    )
    model.learn(setup.steps, callback=callback)
    return binned([(m.get_episode_rewards(), m.get_episode_lengths()) for m in env.envs], setup)


def binned(episodes: list[tuple[list[float], list[int]]], setup: Setup) -> list[float]:
    """Credit each step with its episode's return, and average over equal parts of the run.

    The steps of an env's unfinished episode get the return of its last finished one.
    """
    steps = setup.steps // setup.envs
    credits = [np.repeat(returns, lengths) for returns, lengths in episodes]
    padded = np.array([np.pad(each, (0, steps - len(each)), mode="edge") for each in credits])
    return [float(part.mean()) for part in np.array_split(padded, CURVE_POINTS, axis=1)]
