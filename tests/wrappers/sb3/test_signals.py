import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from grnm_gym import Output
from grnm_gym.grn.signals import SIGNALS
from grnm_gym.wrappers import update_signals as pace
from grnm_gym.wrappers.sb3 import NeuromodulationCallback
from grnm_gym.wrappers.sb3.probes import shift_since, take_probe
from grnm_gym.wrappers.sb3.stream import Stream


def multiple(value):
    return Output("learning_rate", value, value, relative=True)


class Listener(BaseCallback):
    def _on_training_start(self):
        self.stream, self.steps = Stream(self.model, td_errors=True), []

    def _on_step(self):
        self.steps.append([np.array(part) for part in self.stream.read(self.locals, 0.99)])
        return True

    def column(self, index):
        return np.array([step[index] * np.ones(self.model.n_envs) for step in self.steps])


def test_no_built_in_signal_shadows_ours():
    assert not set(pace.SIGNALS) & set(SIGNALS)


def test_on_policy_td_errors_are_sb3s_one_step_advantages(build):
    falling = lambda: gym.make("CartPole-v1", max_episode_steps=18)  # noqa: E731
    model = build("A2C", 2, env=falling, n_steps=80, gae_lambda=0.0)
    model.learn(160, listener := Listener())
    assert listener.column(1).any() and listener.column(2).any()
    advantages = model.rollout_buffer.advantages.reshape(2, 80).T
    np.testing.assert_allclose(listener.column(3)[1:], advantages[:-1], atol=1e-6)


@pytest.mark.parametrize("algorithm", ["DQN", "SAC", "TD3"])
def test_off_policy_td_errors_agree_with_the_replay_buffer(build, algorithm):
    model = build(algorithm, learning_starts=100).learn(80, listener := Listener())
    batch = model.replay_buffer._get_samples(np.arange(79))
    with torch.no_grad():
        if algorithm == "DQN":
            now = model.q_net(batch.observations).gather(1, batch.actions)
            later = model.q_net(batch.next_observations).max(1, keepdim=True).values
        else:
            action = model.policy.scale_action(
                model.predict(batch.next_observations.numpy(), deterministic=True)[0]
            )
            now = model.critic(batch.observations, batch.actions)[0]
            later = model.critic(batch.next_observations, torch.tensor(action))[0]
    expected = batch.rewards + 0.99 * (1 - batch.dones) * later - now
    np.testing.assert_allclose(listener.column(3)[1:], expected.numpy(), atol=1e-5)


def test_rewards_are_the_envs_own_under_vec_normalize(build):
    model = build("A2C", vectorise=lambda make, envs: VecNormalize(make_vec_env(make, envs)))
    model.learn(10, listener := Listener())
    np.testing.assert_allclose(listener.column(0), 0.05)


@pytest.mark.parametrize("algorithm", ["PPO", "A2C", "DQN", "SAC", "TD3"])
def test_sensitivity_tells_the_models_own_rate_whatever_the_multiple(build, modulator, algorithm):
    def first_reading(rate, factor):
        callback = NeuromodulationCallback(modulator(multiple(factor), signals=pace.MEASURED))
        build(algorithm, learning_rate=rate).learn(160, callback)
        return callback.history[1]

    slow, sped_up, fast = first_reading(2e-4, 1), first_reading(2e-4, 10), first_reading(2e-3, 1)
    # The last two take the same steps, and a decade is a fifth of the scale.
    assert sped_up["policy_change"] == pytest.approx(fast["policy_change"], abs=0.01)
    assert fast["sensitivity"] - sped_up["sensitivity"] == pytest.approx(0.2, abs=0.01)
    assert fast["sensitivity"] > slow["sensitivity"] + 0.1


class Anything(gym.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), float(np.sum(action)), False, False, {}


def anything(observation_space, action_space):
    return lambda: gym.wrappers.TimeLimit(Anything(observation_space, action_space), 7)


BOX = spaces.Box(-1, 1, (3,))
PICTURE = spaces.Box(0, 255, (36, 36, 1), np.uint8)
MIXED = spaces.Dict({"place": BOX, "cell": spaces.Discrete(4)})


@pytest.mark.parametrize(
    "actions", [BOX, spaces.Discrete(2), spaces.MultiDiscrete([2, 2]), spaces.MultiBinary(3)]
)
def test_a_policys_change_matches_its_kl_divergence(build, actions):
    model = build("A2C", env=anything(BOX, actions), n_steps=32).learn(32)
    buffer = model.rollout_buffer
    buffer.observations = buffer.observations.reshape(32, 1, 3)

    def distributions():
        found = model.policy.get_distribution(torch.tensor(buffer.observations[:, 0])).distribution
        return found if isinstance(found, list) else [found]

    with torch.no_grad():
        probe, before = take_probe(model), distributions()
        model.policy.action_net.weight += 0.05 * torch.randn_like(model.policy.action_net.weight)
        pairs = zip(before, distributions(), strict=True)
        divergence = sum(torch.distributions.kl_divergence(*pair).sum() for pair in pairs) / 32
    assert np.mean(shift_since(model, probe) ** 2) / 2 == pytest.approx(float(divergence), rel=0.05)


@pytest.mark.parametrize(
    ("algorithm", "observations", "actions", "settings"),
    [
        ("PPO", MIXED, BOX, {"policy": "MultiInputPolicy", "use_sde": True}),
        ("PPO", PICTURE, spaces.Discrete(3), {"policy": "CnnPolicy"}),
        ("A2C", spaces.Discrete(5), spaces.MultiDiscrete([2, 3]), {}),
        ("DQN", PICTURE, spaces.Discrete(3), {"policy": "CnnPolicy"}),
        ("DQN", spaces.Discrete(5), spaces.Discrete(3), {}),
        ("SAC", MIXED, BOX, {"policy": "MultiInputPolicy", "use_sde": True}),
    ],
)
def test_probes_leave_every_kind_of_policy_alone(
    build, weights, modulator, algorithm, observations, actions, settings
):
    def trained(callback):
        return weights(
            build(algorithm, env=anything(observations, actions), **settings).learn(96, callback)
        )

    callback = NeuromodulationCallback(modulator(multiple(1), signals=("surprise", "sensitivity")))
    assert trained(callback) == trained(None)
    assert callback.history


def test_a_custom_signal_moves_the_output(build, modulator):
    follower = modulator(Output("gamma"), signals=("late", "constant"))
    callback = NeuromodulationCallback(
        follower, custom_signals={"late": lambda model: float(model.num_timesteps > 100)}
    )
    build("A2C").learn(160, callback)
    early, late = callback.history
    assert (early["late"], late["late"]) == (0, 1)
    assert late["gamma"] > early["gamma"] + 0.2


def test_pace_ignores_a_reading_that_is_not_a_number():
    readings = pace.Pace("clipped")
    before = dict(readings.signals)
    readings.read(np.array([np.nan]), 1.0)
    readings.read(np.array([0.0]), 0.0)
    assert readings.signals == before
