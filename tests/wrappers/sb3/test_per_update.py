"""A network that steps once per update, as the default does, in real SB3."""

import copy

import gymnasium as gym
import numpy as np
import pytest
import sb3_contrib
from stable_baselines3.common.callbacks import CheckpointCallback, ConvertCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.save_util import load_from_zip_file

from grnm_gym import Output
from grnm_gym.wrappers.sb3 import NeuromodulationCallback

PER_UPDATE = ("constant", "steps_taken")


def times(name, factor):
    return Output(name, factor, factor, relative=True)


@pytest.mark.parametrize(
    ("algorithm", "output", "settings"),
    [
        *(
            (algorithm, *case)
            for algorithm, gae_lambda in (("PPO", 1 - 2 * (1 - 0.99 * 0.95)), ("A2C", 0.98))
            for case in [
                (times("gamma_horizon", 0.1), {"gamma": 0.9}),
                (times("gae_horizon", 0.5), {"gae_lambda": gae_lambda / 0.99}),
                (Output("added_ent_coef", 0.25, 0.25), {"ent_coef": 0.26}),
            ]
        ),
        ("PPO", times("learning_rate", 8), {"learning_rate": 24e-4}),
        ("PPO", times("n_steps", 2), {"n_steps": 32}),
        ("PPO", times("clip_range", 0.001), {"clip_range": 0.0002}),
        ("A2C", times("n_steps", 3.2), {"n_steps": 16}),
        ("DQN", times("gamma_horizon", 0.01), {"gamma": 0.0}),
        ("DQN", times("learning_rate", 8), {"learning_rate": 8e-4}),
        ("DQN", times("target_update_interval", 0.25), {"target_update_interval": 2}),
        ("DQN", times("gradient_steps", 2), {"gradient_steps": 2}),
        (
            "DQN",
            times("exploration_rate", 0.5),
            {"exploration_initial_eps": 0.5, "exploration_final_eps": 0.025},
        ),
    ],
)
def test_a_constant_output_is_the_constructors_argument(
    build, weights, modulator, algorithm, output, settings
):
    def learned(callback=None, **settings):
        pace = {"train_freq": 4, "exploration_fraction": 0.9} if algorithm == "DQN" else {}
        return np.array(weights(build(algorithm, **pace, **settings).learn(96, callback)))

    driven = learned(NeuromodulationCallback(modulator(output, signals=PER_UPDATE)))
    wanted, plain = learned(**settings), learned()
    assert np.abs(driven - wanted).max() < 0.02 * np.abs(plain - wanted).max()


@pytest.mark.parametrize("algorithm", ["PPO", "A2C"])
def test_the_default_learns_alike_at_any_scale_of_rewards(build, weights, algorithm):
    def learned(unit, **options):
        def make():
            env = gym.make("Pendulum-v1", max_episode_steps=11)
            return gym.wrappers.TransformReward(env, lambda reward: unit * reward)

        model = build(algorithm, env=make).learn(96, NeuromodulationCallback(**options))
        return np.array(weights(model))

    usual = learned(1)
    gap = np.abs(learned(1, hold="reward_scale") - usual).max()
    assert max(np.abs(learned(unit) - usual).max() for unit in (1 / 64, 64)) < 0.1 * gap


def test_a_model_that_has_learned_before_keeps_its_scale_and_its_age(build):
    model, callback = build("PPO").learn(320), NeuromodulationCallback()
    model.learn(32, callback)
    assert callback.modulation["reward_scale"] == 1
    assert callback.history[0]["budget_used"] > 0.9


def test_held_settings_stay_and_a_chosen_gamma_is_kept_near(build, modulator):
    build("PPO").learn(16, callback := NeuromodulationCallback(hold=["gamma", "n_steps"]))
    assert callback.modulation.keys() == {
        *("learning_rate", "gae_lambda", "ent_coef", "clip_range", "reward_scale")
    }
    callback = NeuromodulationCallback(modulator(times("gamma_horizon", 10)))
    for own, driven in (0.99, 0.999), (0.9, 0.92), (1, 1), (0, 0):
        build("A2C", gamma=own).learn(5, callback)
        assert callback.modulation["gamma"] == pytest.approx(driven)
    with pytest.raises(ValueError, match="either outputs or hold"):
        NeuromodulationCallback(outputs="gamma", hold="n_steps")
    with pytest.raises(ValueError, match="did you mean 'gamma'"):
        NeuromodulationCallback(hold="gama")


@pytest.mark.parametrize("algorithm", ["PPO", "A2C", "DQN"])
def test_a_rate_that_is_far_off_is_drawn_back(build, algorithm):
    def first_rate(own):
        build(algorithm, learning_rate=own).learn(16, callback := NeuromodulationCallback())
        return callback.modulation["learning_rate"]

    assert 1 < first_rate(5e-3) / first_rate(5e-5) < 30


@pytest.mark.parametrize("algorithm", ["SAC", "TD3"])
def test_the_default_leaves_sac_and_td3_alone(build, weights, algorithm):
    with pytest.warns(UserWarning, match="not made for SAC and TD3"):
        driven = build(algorithm).learn(24, NeuromodulationCallback())
    assert weights(driven) == weights(build(algorithm).learn(24))


@pytest.mark.parametrize("name", ["MaskablePPO", "RecurrentPPO"])
def test_it_drives_the_ppos_of_sb3_contrib(name):
    def make():
        env = gym.make("CartPole-v1", max_episode_steps=11)
        env.action_masks = lambda: np.ones(2, bool)
        return env

    recurrent = name == "RecurrentPPO"
    shape = {"net_arch": [8]} | ({"lstm_hidden_size": 4} if recurrent else {})
    policy = "MlpLstmPolicy" if recurrent else "MlpPolicy"
    settings = {"n_steps": 256, "batch_size": 32, "n_epochs": 2, "policy_kwargs": shape, "seed": 0}
    model = getattr(sb3_contrib, name)(policy, make_vec_env(make, 2), **settings)
    model.learn(640, callback := NeuromodulationCallback())
    first, *_, last = callback.history
    assert first["timesteps"] < 512 and last["kl_per_rate"] != 0.5
    assert model.n_steps == model.rollout_buffer.buffer_size == 256


@pytest.mark.parametrize("event", ["step", "training"])
def test_a_model_goes_on_without_the_callback_after_an_interruption(build, event):
    def interrupt(*_):
        raise KeyboardInterrupt

    model = build("PPO", n_steps=512, batch_size=64)
    hook = model.policy.optimizer.register_step_post_hook(interrupt)
    others = [ConvertCallback(interrupt)] * (event == "step")
    with pytest.raises(KeyboardInterrupt):
        model.learn(512, [NeuromodulationCallback(), *others])
    hook.remove()
    assert model.learn(8).num_timesteps == model.n_steps


@pytest.mark.parametrize("algorithm", ["PPO", "A2C", "DQN"])
def test_a_checkpoint_holds_plain_values_and_the_life_goes_on_from_it(build, tmp_path, algorithm):
    model, first, second = build(algorithm), NeuromodulationCallback(), NeuromodulationCallback()
    names = ("gamma", "n_steps", "ent_coef", "target_update_interval", "gradient_steps")
    own = {name: getattr(model, name, None) for name in names}
    model.learn(320, [first, CheckpointCallback(300, tmp_path)])
    path = tmp_path / "rl_model_300_steps.zip"
    (life,) = load_from_zip_file(path)[0]["neuromodulation_lives"].values()
    assert "grnm" not in repr(life) and type(life) is dict
    loaded = model.load(path, build(algorithm, 2).env)
    assert own == {name: getattr(loaded, name, None) for name in names}
    loaded.learn(260, second, reset_num_timesteps=False)
    assert second.history[0]["steps_taken"] > first.history[0]["steps_taken"]
    assert second.modulation.get("reward_scale") != 1


def test_short_calls_of_dqn_equal_one_long_call(build, weights):
    steady = {"exploration_initial_eps": 0.05, "train_freq": 20}
    whole = build("DQN", **steady).learn(600, NeuromodulationCallback())
    split = build("DQN", **steady)
    for _ in range(6):
        split.learn(100, NeuromodulationCallback(total_timesteps=600), reset_num_timesteps=False)
    assert weights(split) == weights(whole)


def test_calls_with_no_stated_end_never_use_their_budget_up_again(build):
    model, callback = build("A2C"), NeuromodulationCallback()
    for _ in range(3):
        model.learn(50, callback)
    assert 0.3 < callback.history[-1]["budget_used"] <= 0.55


def test_what_another_callback_adds_to_the_advantages_is_kept(build):
    class Bonus(ConvertCallback):
        def _on_rollout_end(self):
            self.model.rollout_buffer.advantages += 1000

    model, seen = build("A2C"), []
    model.train = lambda: seen.append(copy.copy(model.rollout_buffer.advantages))
    model.learn(5, [NeuromodulationCallback(), Bonus(None)])
    assert np.min(seen) > 900
