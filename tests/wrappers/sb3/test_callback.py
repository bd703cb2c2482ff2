import csv
import subprocess
import sys

import numpy as np
import pytest
from stable_baselines3.common.callbacks import CallbackList, EvalCallback, EveryNTimesteps
from stable_baselines3.common.logger import configure

from grnm_gym import Output
from grnm_gym.wrappers.sb3 import NeuromodulationCallback


@pytest.mark.parametrize("algorithm", ["PPO", "A2C", "DQN", "SAC", "TD3"])
def test_sb3_v0_raises_a_tiny_rate_and_holds_back_a_huge_one(build, algorithm):
    def first_correction(rate, seed=0):
        callback = NeuromodulationCallback("sb3-v0")
        build(algorithm, learning_rate=rate, seed=seed).learn(160, callback)
        return callback.history[1]["learning_rate_multiple"]

    assert first_correction(1e-6) > 10
    # Off-policy TD errors grow with the steps, which hides some of their size; see the manual.
    most = 0.5 if algorithm in ("PPO", "A2C") else 3
    assert np.median([first_correction(0.5, seed) for seed in range(3)]) < most


def test_sb3_v0_keeps_a_users_decay(build):
    callback = NeuromodulationCallback("sb3-v0")
    build("A2C", learning_rate=lambda remaining: 0.01 * remaining**4).learn(800, callback)
    rates = [row["learning_rate"] for row in callback.history]
    assert rates[-3] < 0.1 * rates[1]


def test_the_multiple_is_still_reported_when_a_schedule_reaches_zero(build, modulator):
    callback = NeuromodulationCallback(modulator(Output("learning_rate", 2, 2, relative=True)))
    build("A2C", learning_rate=lambda left: max(0.0, left - 0.5) / 100).learn(400, callback)
    assert callback.history[-1]["learning_rate"] == 0
    assert {row["learning_rate_multiple"] for row in callback.history} == {2.0}


@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
def test_values_reach_the_logger(build, modulator, tmp_path, algorithm):
    model = build(algorithm, learning_rate=0.001)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    doubling = modulator(Output("learning_rate", 2, 2, relative=True))
    model.learn(64, NeuromodulationCallback(doubling))
    model.logger.close()
    row = list(csv.DictReader((tmp_path / "progress.csv").read_text().splitlines()))[-1]
    assert row["neuromodulation/learning_rate"] == row["train/learning_rate"] == "0.002"
    assert row["neuromodulation/learning_rate_multiple"] == "2.0"


def test_state_lasts_for_one_model_and_restarts_for_another(build, weights):
    callback = NeuromodulationCallback("sb3-v0")
    model = build("A2C").learn(160, callback)
    first = weights(model)
    model.learn(160, callback)
    assert [row["warm_up"] for row in callback.history] == [1, 1 / 2, 1 / 3, 1 / 4]
    assert weights(build("A2C").learn(160, callback)) == first


def test_outputs_that_the_model_lacks(build, modulator):
    both = modulator(Output("gamma"), Output("tau"))
    with pytest.warns(UserWarning, match="A2C has no tau"):
        build("A2C").learn(5, callback := NeuromodulationCallback(both))
    assert list(callback.modulation) == ["gamma"]
    build("DQN").learn(5, callback := NeuromodulationCallback(both, outputs=["tau"]))
    assert list(callback.modulation) == ["tau"]
    with pytest.raises(ValueError, match="A2C has no tau"):
        build("A2C").learn(5, NeuromodulationCallback(both, outputs=["gamma", "tau"]))


@pytest.mark.parametrize(
    ("algorithm", "settings", "output", "message"),
    [
        ("SAC", {}, Output("ent_coef"), "no ent_coef to drive, only .*target_entropy"),
        ("PPO", {"ent_coef": 0}, Output("ent_coef", 1, 2, relative=True), "own, which is 0"),
        ("DQN", {}, Output("tau", 0, 2), "range of output 'tau' must be between 0 and 1"),
    ],
)
def test_an_output_that_cannot_work_is_refused(
    build, modulator, algorithm, settings, output, message
):
    with pytest.raises(ValueError, match=message):
        build(algorithm, **settings).learn(5, NeuromodulationCallback(modulator(output)))


@pytest.mark.parametrize(
    ("outputs", "signals", "arguments", "message"),
    [
        (["learning_rat"], ["constant"], {}, "did you mean 'learning_rate'"),
        (["alpha", "learning_rate"], ["constant"], {}, "learning_rate"),
        (["gamma"], ["novelty"], {}, "which an SB3 model lacks"),
        (["gamma"], ["mine"], {}, "supply it as custom_signals"),
        (["gamma"], ["constant"], {"custom_signals": {"unread": len}}, "unknown signal 'unread'"),
        (["gamma"], ["warm_up"], {"custom_signals": {"warm_up": len}}, "is a built-in signal"),
        (["gamma"], ["constant"], {"outputs": ["tau"]}, "unknown output 'tau'"),
        (["gamma"], ["constant"], {"outputs": []}, "nothing would be driven"),
    ],
)
def test_mistakes_fail_before_training(modulator, outputs, signals, arguments, message):
    with pytest.raises(ValueError, match=message):
        NeuromodulationCallback(modulator(*map(Output, outputs), signals=signals), **arguments)


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize("slot", ["every", "callback_on_new_best", "callback_after_eval"])
def test_it_refuses_to_run_inside_an_event_callback(build, slot, listed):
    ours = (
        CallbackList([NeuromodulationCallback("sb3-v0")])
        if listed
        else NeuromodulationCallback("sb3-v0")
    )
    model = build("A2C")
    if slot == "every":
        outer = EveryNTimesteps(1000, ours)
    else:
        outer = EvalCallback(build("A2C").env, eval_freq=2, **{slot: ours})
    with pytest.raises(ValueError, match=f"cannot go inside {type(outer).__name__}"):
        model.learn(5, outer)


def test_another_librarys_ppo_is_refused_by_its_full_name():
    with pytest.raises(TypeError, match=r"stable_baselines3's PPO, .* not sbx\.ppo\.PPO"):
        NeuromodulationCallback("sb3-v0").init_callback(
            type("PPO", (), {"__module__": "sbx.ppo"})()
        )


@pytest.mark.parametrize("verbose", [0, 1])
def test_verbose_prints_each_window(build, capsys, verbose):
    build("PPO", n_epochs=8).learn(32, NeuromodulationCallback("sb3-v0", verbose=verbose))
    starts = [line.split(",")[0] for line in capsys.readouterr().out.splitlines()]
    assert starts == ["timesteps=16", "timesteps=32"] * verbose


def test_a_missing_extra_is_named():
    code = "import sys; sys.modules['stable_baselines3'] = None; import grnm_gym.wrappers.sb3"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'grnm-gym[sb3]'" in result.stderr.splitlines()[-1]


def test_a_wild_first_update_is_answered_at_once(build):
    build("A2C", learning_rate=0.5).learn(10, callback := NeuromodulationCallback("sb3-v0"))
    assert callback.history[0]["timesteps"] == 5
    assert callback.modulation["learning_rate"] < 0.25
