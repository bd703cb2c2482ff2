"""The three bodies' rules. Gymnasium's interface is covered by the conformance tests."""

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO

import grnm_gym as grnm

DISCRETE, CONTINUOUS = "grnm/Homeostasis-v0", "grnm/HomeostasisContinuous-v0"
FADING = "grnm/UseItOrLoseIt-v0"
AMOUNTS = [-2, -1, 0, 1, 2] * 2


def started(env_id=DISCRETE, seed=0, shuffle=False, **arguments):
    env = gym.make(env_id, shuffle=shuffle, **arguments)
    env.reset(seed=seed)
    return env


def changes(env, actions):
    """Each action's change to (energy, water)."""
    state, found = env.unwrapped.state, []
    for action in actions:
        before = state["energy"], state["water"]
        env.step(action)
        found.append((state["energy"] - before[0], state["water"] - before[1]))
    return np.array(found)


@pytest.mark.parametrize(
    ("action", "change", "observation", "reward"),
    [
        (0, (-2, 0), (1, 0, 0, 0), -3),
        (2, (0, 0), (0.5, 0, 0, 0), 1),
        (3, (1, 0), (0.25, 0.5, 0, 0), 1),
        (6, (0, -1), (0, 0, 0.75, 0), -1),
        (9, (0, 2), (0, 0, 0, 1), 1),
        (10, (-2, -2), (1, 0, 1, 0), -3),
    ],
)
def test_an_action_changes_and_signals_only_its_resource(action, change, observation, reward):
    assert changes(started(), [action]).tolist() == [list(change)]
    seen, paid, *_ = started().step(action)
    assert (tuple(seen), paid) == (observation, reward)


def test_rewards_add_up_to_the_papers_fitness():
    env = started(shuffle=True)
    total = sum(env.step(action)[1] for action in np.random.default_rng(0).integers(11, size=90))
    energy, water = env.unwrapped.state["energy"] - 100, env.unwrapped.state["water"] - 100
    assert total == energy + water + 90 - abs(energy - water)


@pytest.mark.parametrize("action", [0, 5, 10])
def test_running_out_of_either_resource_ends_a_life(action):
    env = started()
    assert [env.step(action)[2] for _ in range(50)] == [False] * 49 + [True]


def test_shuffling_puts_every_effect_on_every_action_equally_often():
    env, counts = gym.make(DISCRETE), np.zeros((10, 10))
    for seed in range(3000):
        env.reset(seed=seed)
        counts[np.arange(10), env.unwrapped.state["effects"]] += 1
    assert (counts.sum(axis=0) == 3000).all()
    assert np.abs(counts - 300).max() < 90  # 5.5 standard deviations


def test_a_swap_negates_every_effect_after_its_turn_until_the_next_reset():
    env = started(shuffle=True, swap_at=10)
    before, after = changes(env, range(10)), changes(env, range(10))
    np.testing.assert_array_equal(after, -before)
    env.reset(seed=0)
    np.testing.assert_array_equal(changes(env, range(10)), before)


def test_continuous_efforts_add_up_and_swap():
    efforts = np.random.default_rng(1).random(10).astype(np.float32)
    expected = (efforts * AMOUNTS).reshape(2, 5).sum(axis=1)
    found = changes(started(CONTINUOUS, swap_at=1), [efforts, efforts, np.zeros(10, np.float32)])
    np.testing.assert_allclose(found, [expected, -expected, [-2, -2]], atol=1e-6)
    seen = started(CONTINUOUS).step(efforts)[0]
    np.testing.assert_allclose(seen[::2], (3 - expected) / 6, atol=1e-6)
    np.testing.assert_allclose(seen[1::2], np.maximum(expected, 0) / 3, atol=1e-6)


def test_a_dropped_action_fades_whether_used_or_not_and_then_recovers():
    energy = changes(started(FADING, ratio=0.8), [4, 4, 7, 4, 4, 4, 4])[:, 0]
    np.testing.assert_allclose(energy, [2, 2, 0, 2 * 0.8**2, 2 * 0.8**3, 2, 2])


@pytest.mark.parametrize("ratio", [0, 0.5, 0.9, 0.99, 1])
def test_fading_follows_the_rules_written_out_plainly(ratio):
    generator = np.random.default_rng(2)
    actions = np.repeat(generator.choice([0, 3, 4, 4, 7, 9, 9, 10], 80), 3)
    potency, fading, previous, expected = np.ones(10), set(), 10, []
    for action in actions:
        fading |= {previous} - {action, 10}
        for other in list(fading):
            potency[other] *= ratio
            if abs(AMOUNTS[other]) * potency[other] < 1:
                potency[other] = 1
                fading.remove(other)
        expected.append(-4 if action == 10 else AMOUNTS[action] * potency[action])
        previous = action
    np.testing.assert_allclose(changes(started(FADING, ratio=ratio), actions).sum(axis=1), expected)


@pytest.mark.parametrize(
    "arguments", [{"ratio": 1.5}, {"ratio": "0.5"}, {"swap_at": 0}, {"shuffle": "false"}]
)
def test_bad_arguments_are_named(arguments):
    with pytest.raises((ValueError, TypeError), match=next(iter(arguments))):
        gym.make(FADING, **arguments)


def mean_return(env, policy, episodes):
    total = 0.0
    for seed in range(episodes):
        observation, done = env.reset(seed=seed)[0], False
        while not done:
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            total, done = total + reward, terminated or truncated
    return total / episodes


def random_return(env, episodes):
    env.action_space.seed(0)
    return mean_return(env, lambda _: env.action_space.sample(), episodes)


@pytest.mark.parametrize("env_id", [DISCRETE, FADING])
def test_sarsa_beats_a_random_policy(env_id):
    env = gym.make(env_id, shuffle=False)
    history = grnm.train(grnm.Sarsa(env, seed=0, alpha=0.1, gamma=0.5, lam=0), env, 10, seed=0)
    assert history.returns[5:].mean() > random_return(env, 5) + 500


@pytest.mark.parametrize("env_id", [DISCRETE, CONTINUOUS, FADING])
def test_ppo_beats_a_random_policy(env_id):
    env = gym.make(env_id, shuffle=False, max_episode_steps=100)
    settings = {"n_steps": 256, "batch_size": 128, "n_epochs": 4, "learning_rate": 0.01}
    model = PPO("MlpPolicy", env, gamma=0.5, seed=0, policy_kwargs={"net_arch": []}, **settings)
    model.learn(2048)
    learned = mean_return(env, lambda observation: model.predict(observation)[0], 3)
    assert learned > random_return(env, 10) + 50
