"""Each write reaches the real library: the oracle is the same value given to its constructor."""

import subprocess
import sys

import pytest
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

from grnm_gym import Fixed, Output
from grnm_gym.wrappers import update_signals as pace
from grnm_gym.wrappers.sb3 import NeuromodulationCallback
from grnm_gym.wrappers.sb3.knobs import LEDGER, knobs_of

STEPS = 48
ALGORITHMS = ["PPO", "A2C", "DQN", "SAC", "TD3"]
VALUES = {
    "learning_rate": 0.005,
    "gamma": 0.7,
    "gae_lambda": 0.4,
    "ent_coef": 0.3,
    "target_entropy": 4.0,
    "clip_range": 1e-4,
    "exploration_rate": 0.6,
    "tau": 0.3,
}
ON_POLICY = ["learning_rate", "gamma", "gae_lambda", "ent_coef"]
OFF_POLICY = ["learning_rate", "gamma", "tau"]
CASES = [
    ("PPO", {}, [*ON_POLICY, "clip_range"]),
    ("A2C", {}, ON_POLICY),
    ("DQN", {}, [*OFF_POLICY, "exploration_rate"]),
    ("SAC", {}, [*OFF_POLICY, "target_entropy"]),
    ("SAC", {"ent_coef": 0.1}, [*OFF_POLICY, "ent_coef"]),
    ("TD3", {}, OFF_POLICY),
]
EVERY_PROBE = ("constant", "surprise", *pace.SIGNALS)


def constant(name):
    return Output(name, VALUES[name], VALUES[name])


def as_arguments(*names):
    arguments = {name: VALUES[name] for name in names}
    if "exploration_rate" in arguments:
        rate = arguments.pop("exploration_rate")
        arguments |= {"exploration_initial_eps": rate, "exploration_final_eps": rate}
    return arguments


@pytest.mark.parametrize(("algorithm", "settings", "names"), CASES)
def test_each_constant_output_equals_the_constructors_argument(
    build, weights, modulator, algorithm, settings, names
):
    untouched = build(algorithm, **settings).learn(STEPS)
    assert set(knobs_of(untouched)) == set(names)
    for name in names:
        expected = weights(build(algorithm, **settings | as_arguments(name)).learn(STEPS))
        callback = NeuromodulationCallback(modulator(constant(name)))
        assert weights(build(algorithm, **settings).learn(STEPS, callback)) == expected, name
        assert expected != weights(untouched), f"{name} made no difference, so this shows nothing"


@pytest.mark.parametrize(("algorithm", "settings", "names"), CASES)
def test_a_neutral_modulator_changes_nothing(build, weights, modulator, algorithm, settings, names):
    settings = settings | {"learning_rate": lambda remaining: 1e-3 * (0.1 + remaining)}
    neutral = [Output(name, 1, 1, relative=True) for name in names]
    callback = NeuromodulationCallback(modulator(*neutral, signals=EVERY_PROBE))
    expected = weights(build(algorithm, **settings).learn(4 * STEPS))
    assert weights(build(algorithm, **settings).learn(4 * STEPS, callback)) == expected
    assert callback.history[-1]["warm_up"] < 1, "the probes never ran"


def normalised(make, envs):
    return VecNormalize(make_vec_env(make, envs))


def forked(make, envs):
    return make_vec_env(
        make, envs, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "fork"}
    )


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        *[(algorithm, {"envs": 3, "vectorise": normalised}) for algorithm in ALGORITHMS],
        *[(algorithm, {"envs": 2, "vectorise": forked}) for algorithm in ("PPO", "DQN")],
        *[(algorithm, {"envs": 2, "n_steps": 3}) for algorithm in ("DQN", "SAC", "TD3")],
    ],
)
def test_with_several_envs_subprocesses_normalisation_and_n_step_replay(
    build, weights, modulator, algorithm, settings
):
    names = ("learning_rate", "gamma")
    plain = build(algorithm, **settings, **as_arguments(*names)).learn(2 * STEPS)
    callback = NeuromodulationCallback(modulator(*map(constant, names), signals=EVERY_PROBE))
    driven = build(algorithm, **settings).learn(2 * STEPS, callback)
    plain.env.close()
    driven.env.close()
    assert weights(driven) == weights(plain)


def test_fixed_takes_our_agents_names(build, weights):
    expected = weights(build("A2C", **as_arguments(*ON_POLICY[:3])).learn(STEPS))
    callback = NeuromodulationCallback(Fixed(alpha=0.005, gamma=0.7, lam=0.4))
    assert weights(build("A2C").learn(STEPS, callback)) == expected


def test_a_tabular_step_size_becomes_a_multiple(build, modulator):
    callback = NeuromodulationCallback(modulator(Output("alpha")))
    build("A2C", learning_rate=1e-3).learn(STEPS, callback)
    assert 1e-3 < callback.modulation["learning_rate"] <= 2e-3


def test_a_multiple_stays_within_the_hyperparameters_range(build, modulator):
    callback = NeuromodulationCallback(modulator(Output("tau", 2, 2, relative=True)))
    build("DQN", tau=0.8).learn(8, callback)
    assert callback.modulation == {"tau": 1.0}


@pytest.fixture
def halving(modulator):
    names = ("learning_rate", "gamma", "clip_range")
    halves = modulator(*[Output(name, 0.5, 0.5, relative=True) for name in names])
    return lambda: NeuromodulationCallback(halves)


HALVED = {"learning_rate": 1.5e-4, "gamma": 0.495, "clip_range": 0.1}


class Crash(BaseCallback):
    def _on_step(self):
        if self.n_calls > 20:
            raise RuntimeError("crash")
        return True


def test_two_calls_do_not_compound(build, weights, halving):
    expected = weights(build("PPO", **HALVED).learn(STEPS).learn(STEPS).learn(STEPS))
    callback = halving()
    model = build("PPO").learn(STEPS, callback).learn(STEPS, callback).learn(STEPS, halving())
    assert weights(model) == expected
    assert (model.gamma, model.rollout_buffer.gamma) == (0.99, 0.99)
    assert (model.lr_schedule(1), model.clip_range(1)) == (3e-4, 0.2)
    assert not hasattr(model, LEDGER)


def test_a_call_after_an_exception_does_not_compound_and_keeps_the_users_change(build, halving):
    model = build("PPO")
    with pytest.raises(RuntimeError, match="crash"):
        model.learn(STEPS, [halving(), Crash()])
    model.gamma = 0.8
    model.learn(STEPS, callback := halving())
    assert callback.modulation == HALVED | {"gamma": 0.4}
    assert model.gamma == 0.8


def test_dqn_explores_at_its_own_rate_afterwards(build, modulator):
    model = build("DQN").learn(
        STEPS, NeuromodulationCallback(modulator(constant("exploration_rate")))
    )
    assert model.exploration_rate == 0.05


def test_a_checkpoint_resumes_without_compounding(build, halving, tmp_path):
    model = build("PPO").learn(STEPS, [halving(), CheckpointCallback(40, tmp_path)])
    loaded = type(model).load(tmp_path / "rl_model_40_steps.zip", model.env)
    loaded.learn(STEPS, callback := halving(), reset_num_timesteps=False)
    assert callback.modulation == HALVED
    assert (loaded.gamma, loaded.clip_range(1)) == (0.99, 0.2)


LOAD_WITHOUT_US = """
import sys, warnings, gymnasium, stable_baselines3
from pathlib import Path
sys.modules["grnm_gym"] = None
warnings.filterwarnings("error", "Could not deserialize")
for path in sorted(Path().glob("*.zip")):
    name = path.name[:3]
    env = gymnasium.make("Pendulum-v1" if name in ("SAC", "TD3") else "CartPole-v1")
    print(name, getattr(stable_baselines3, name).load(path, env).learn(16).num_timesteps >= 16)
"""


def test_a_model_saved_mid_run_loads_and_learns_without_this_package(build, modulator, tmp_path):
    for index, (algorithm, settings, names) in enumerate(CASES):
        callback = NeuromodulationCallback(modulator(*map(constant, names)))
        saving = CheckpointCallback(20, tmp_path, f"{algorithm}{index}")
        build(algorithm, **settings).learn(24, [callback, saving])
    command = [sys.executable, "-c", LOAD_WITHOUT_US]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.splitlines() == sorted(f"{case[0]} True" for case in CASES), result.stderr
