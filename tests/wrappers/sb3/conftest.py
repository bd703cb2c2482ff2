import gymnasium as gym
import pytest
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_vec_env

from grnm_gym import Genome, Modulator

_OFF_POLICY = {"learning_starts": 8, "batch_size": 8, "buffer_size": 500}
_SETTINGS = {
    "PPO": {"n_steps": 16, "batch_size": 8, "n_epochs": 2, "ent_coef": 0.01},
    "A2C": {"ent_coef": 0.01},
    "DQN": {**_OFF_POLICY, "train_freq": 2, "target_update_interval": 8, "tau": 0.8},
    "SAC": {**_OFF_POLICY, "train_freq": 8, "gradient_steps": 2},
    "TD3": {**_OFF_POLICY, "train_freq": 8, "gradient_steps": 2},
}


def _small_rewards(env):
    # Larger errors would all lie on the straight part of DQN's loss, and hide a change of γ.
    return gym.wrappers.TransformReward(env, lambda reward: 0.05 * reward)


@pytest.fixture
def build():
    """A tiny seeded model, on an env whose episodes are often cut short."""
    torch.set_num_threads(1)

    def build(algorithm, envs=1, vectorise=None, env=None, policy="MlpPolicy", seed=0, **settings):
        env_id = "Pendulum-v1" if algorithm in ("SAC", "TD3") else "CartPole-v1"
        make = env or (lambda: _small_rewards(gym.make(env_id, max_episode_steps=11)))
        vector = make_vec_env(make, envs) if vectorise is None else vectorise(make, envs)
        settings = {"policy_kwargs": {"net_arch": [8]}, **_SETTINGS[algorithm], **settings}
        return getattr(sb3, algorithm)(policy, vector, seed=seed, device="cpu", **settings)

    return build


@pytest.fixture
def weights():
    return lambda model: torch.cat([p.detach().ravel() for p in model.policy.parameters()]).tolist()


@pytest.fixture
def modulator():
    """A modulator whose outputs follow its first signal."""

    def modulator(*outputs, signals=("constant",)):
        inputs = [(10, 0, 0)] + [(25, 0, 0)] * (len(signals) - 1)
        proteins = [(0, 25, 0)] + [(0, 10, 31)] * len(outputs)
        return Modulator(Genome(inputs, proteins, beta=0.1, delta=100), signals, outputs)

    return modulator
