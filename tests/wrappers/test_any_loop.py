"""`UpdateModulation`, and through it the signals and outputs of a network that steps per update."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grnm_gym as grnm
from grnm_gym.wrappers.rollout_signals import SIGNALS

TWO = gym.spaces.Discrete(2)
OWN = {"learning_rate": 3e-4, "n_steps": 256, "gamma": 0.99, "reward_scale": 1}


def constant(name, factor):
    """Reads every signal, and always gives this multiple."""
    output = grnm.Output(name, factor, factor, relative=True)
    return grnm.Modulator(weights=np.ones((2, len(SIGNALS))), signals=SIGNALS, outputs=[output])


def rollout(steps=300, envs=2, seed=0):
    random = np.random.default_rng(seed)
    shape = (steps, envs)
    terminated = random.random(shape) < 0.01
    truncated = ~terminated & (random.random(shape) < 0.01)
    rewards, values = random.normal(0.5, 1, shape), random.normal(0, 3, shape)
    return rewards, terminated, truncated, values, np.full(shape, np.log(0.5))


@pytest.mark.parametrize("cls", [grnm.PPO, grnm.A2C])
def test_a_loop_gets_the_settings_that_our_learner_does(cls):
    agent = cls("grnm/CartPole-v0", 0, n_envs=2)
    names = {*OWN, "gae_lambda", "ent_coef", "clip_range", "batch_size"}
    own = {"reward_scale": 1} | {n: v for n, v in agent.settings.items() if n in names}
    loop = grnm.UpdateModulation(TWO, 3000, own, n_envs=2, algorithm=agent.algorithm)
    inside, lengths = grnm.NeuralModulation(agent), []

    def follow(agent):
        steps = agent.newest_steps()
        lengths.append((len(steps), loop.settings["n_steps"]))
        names = ("raw_reward", "terminated", "truncated", "value", "log_prob")
        given = loop.update(*(steps[n] for n in names), agent.last_update.get("approx_kl"))
        assert {name: given[name] for name in inside.modulation} == pytest.approx(inside.modulation)

    inside.live(steps=3000, seed=0, before_update=follow)
    assert len(lengths) > 3 and all(taken == asked for taken, asked in lengths[:-1])


def test_the_signals_are_those_of_a_plain_reckoning():
    rewards, terminated, truncated, values, _ = arrays = rollout()
    loop = grnm.UpdateModulation(TWO, 6000, OWN, n_envs=2, modulator=constant("learning_rate", 1))
    loop.update(*arrays)

    def advantages(gamma):
        found = np.zeros(rewards.shape)
        for t, env in reversed(list(np.ndindex(found.shape))):
            if terminated[t, env]:
                found[t, env] = rewards[t, env] - values[t, env]
            elif not truncated[t, env] and t + 1 < len(found):
                delta = rewards[t, env] + gamma * values[t + 1, env] - values[t, env]
                found[t, env] = delta + gamma * 0.95 * found[t + 1, env]
        return found.ravel()

    near, far, ended = advantages(0.99), advantages(0.9975), terminated | truncated
    lengths = [np.diff(np.flatnonzero(each), prepend=-1) for each in ended.T]
    assert ended.sum() <= 20  # or the running means would have begun to forget
    expected = {
        "explained_variance": max(0, 1 - near.var() / (near + values.ravel()).var()),
        "horizon_gap": 1 - np.corrcoef(near, far)[0, 1] ** 2,
        "episode_length": 0.5 + np.log10(np.concatenate(lengths).mean() / 200) / 4,
        "terminating": terminated.sum() / ended.sum(),
        "reward_balance": 0.5 + 0.5 * rewards.mean() / np.sqrt(np.mean(rewards**2)),
        "policy_entropy": 0.75,
        "own_rollout": 0.5 + np.log10(512 / 2048) / 6,
    }
    assert {name: loop.signals[name] for name in expected} == pytest.approx(expected)


def test_no_setting_but_the_scale_depends_on_the_unit_of_rewards():
    def found(unit):
        loop = grnm.UpdateModulation(TWO, 6000, OWN, n_envs=2)
        for seed in range(3):
            rewards, *rest = rollout(seed=seed)
            given = loop.update(unit * rewards, *rest, approx_kl=0.01)
        return given | {"reward_scale": given["reward_scale"] * unit}

    assert [found(1e-6), found(1e6)] == [pytest.approx(found(1))] * 2


def test_a_rate_falls_when_updates_move_the_policy_far():
    def rate_after(approx_kl):
        loop = grnm.UpdateModulation(TWO, 60_000, OWN, n_envs=2)
        loop.update(*rollout())
        return loop.update(*rollout(), approx_kl)["learning_rate"]

    assert rate_after(0.3) < rate_after(0.003) / 2


@settings(max_examples=60, derandomize=True, deadline=None)
@given(*(st.integers(1, top) for top in (4096, 32, 512, 10**6)), st.floats(0.01, 100))
def test_a_rollout_changes_by_whole_minibatches(n_steps, envs, batch_size, budget, factor):
    own = {"n_steps": n_steps, "batch_size": batch_size}
    modulator = constant("n_steps", factor)
    loop = grnm.UpdateModulation(TWO, budget, own, n_envs=envs, modulator=modulator)
    length = loop.settings["n_steps"]
    assert type(length) is int and 1 <= length * envs <= 2.5 * max(16_384, n_steps * envs)
    assert (length - n_steps) * envs % batch_size == 0 or length % n_steps == 0


def test_dqns_settings_follow_their_schedule_between_the_networks_steps():
    own = {"exploration_rate": lambda left: left / 10, "gradient_steps": 1, "gamma": 0.99}
    loop = grnm.UpdateModulation(TWO, 1000, own, algorithm="DQN")
    rows = [loop.update([1.0], [False], [False]) for _ in range(260)]
    assert len({row["gamma"] for row in rows}) == 2
    assert rows[100]["exploration_rate"] / rows[0]["exploration_rate"] == pytest.approx(899 / 999)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"settings": {"learning_rat": 1e-3}}, "did you mean 'learning_rate'"),
        ({"settings": {"gamma": 2}}, "gamma must be between 0 and 1"),
        ({"settings": {}}, "has no"),
        ({"modulator": "sb3-v0"}, "does not step once per update"),
        ({"algorithm": "SAC"}, "unknown algorithm"),
        ({"total_timesteps": 0}, "total_timesteps"),
    ],
)
def test_mistakes_are_refused_at_once(arguments, message):
    usual = {"action_space": TWO, "total_timesteps": 1000, "settings": OWN}
    with pytest.raises(ValueError, match=message):
        grnm.UpdateModulation(**usual | arguments)


def test_bad_arrays_are_refused_and_change_nothing():
    loop, clean = (grnm.UpdateModulation(TWO, 6000, OWN, n_envs=2) for _ in range(2))
    rewards, *rest = arrays = rollout()
    for wrong, message in [
        ((rewards.T, *rest), r"rewards must be shaped \(steps, envs\)"),
        ((rewards * np.nan, *rest), "rewards must be finite"),
        (arrays[:3], "needs values"),
    ]:
        with pytest.raises(ValueError, match=message):
            loop.update(*wrong)
    assert loop.update(*arrays) == clean.update(*arrays)
    with pytest.raises(ValueError, match="needs approx_kl"):
        loop.update(*arrays)
