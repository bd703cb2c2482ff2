import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import grnm_gym as grnm
from grnm_gym.agents.spiking.design import as_design
from grnm_gym.lives.spiking.measures import Lives

DISCRETE, CONTINUOUS = "grnm/Homeostasis-v0", "grnm/HomeostasisContinuous-v0"
PRESETS = ["none", "explore", "exploit"]


def modulator(signals=("constant", "need", "satisfaction", "reward_sign"), outputs=None):
    outputs = outputs or [
        grnm.Output("reuptake", 0.001, 1, "log"),
        grnm.Output("need_gain", 0.2, 2, relative=True),
    ]
    proteins = [tuple(row) for row in np.random.default_rng(3).integers(32, size=(12, 3)).tolist()]
    ends = proteins[: len(signals)], proteins[5 : 6 + len(outputs)], proteins[9:]
    return grnm.Modulator(grnm.Genome(*ends, beta=0.5, delta=1.0), signals, outputs)


def stepped(task, design, seed, driver=None, **env_args):
    env = gym.make(task, max_episode_steps=300, **env_args)
    agent = grnm.SpikingAgent(env, seed, architecture=design)
    if driver is not None:
        env = grnm.Neuromodulation(env, driver, agent=agent, custom_signals=agent.senses)
    history = grnm.train(agent, env, episodes=1, seed=seed)
    state = env.unwrapped.state
    return state["energy"] - 100, state["water"] - 100, history.lengths[0]


@pytest.mark.parametrize("driver", [None, modulator()], ids=["alone", "driven"])
@pytest.mark.parametrize(
    ("task", "preset", "env_args"),
    [
        (DISCRETE, "explore", {}),
        (CONTINUOUS, "exploit", {"swap_at": 100}),
        ("grnm/UseItOrLoseIt-v0", "exploit", {"ratio": 0.95, "swap_at": 150}),
    ],
)
def test_the_compiled_loop_lives_the_same_lives_as_train(task, preset, env_args, driver):
    lives = grnm.Habitat(task, turns=300, **env_args).lives(preset, range(19), driver)
    for seed in (0, 7, 15, 16, 18):
        found = lives.energy[seed], lives.water[seed], lives.age[seed]
        assert found == stepped(task, preset, seed, driver, **env_args)


def test_the_shipped_modulator_drives_its_network_through_the_wrapper():
    task, swap = "grnm/UseItOrLoseIt-v0", {"swap_at": 150}
    lives = grnm.Habitat(task, turns=300, **swap).lives("driven", [4], grnm.load("reuptake"))
    assert (lives.energy, lives.water, lives.age) == stepped(task, "driven", 4, "reuptake", **swap)
    assert lives.gain > 200


def test_a_modulator_changes_the_lives():
    alone, driven = (grnm.Habitat().lives("exploit", range(8), m) for m in (None, modulator()))
    assert (alone.fitness != driven.fitness).sum() > 4


def test_a_death_ends_one_life_and_leaves_its_brood_alone():
    design = as_design(
        "none", False, need_gain=0.01, satisfaction_gain=2, input_leak=0, connectivity=1
    )
    lives = grnm.Habitat(turns=300).lives(design, range(16), record=True)
    assert 0 < (lives.age < 300).sum() < 16
    for seed in range(16):
        assert (lives.energy[seed], lives.water[seed], lives.age[seed]) == stepped(
            DISCRETE, design, seed
        )
    np.testing.assert_array_equal((lives.effects >= 0).sum(axis=1), lives.age)
    np.testing.assert_array_equal(lives.changes.sum(axis=1).T, [lives.energy, lives.water])


def test_a_life_depends_on_its_seed_alone():
    habitat = grnm.Habitat(turns=20)
    many = habitat.lives("exploit", range(2100), record=True)
    few = habitat.lives("exploit", [2099, 3, 1024], record=True)
    np.testing.assert_array_equal(few.effects, many.effects[[2099, 3, 1024]])


@pytest.mark.parametrize("preset", PRESETS)
def test_shipped_agents_beat_the_papers_table_and_balance_their_resources(preset):
    lives = grnm.evaluate_spiking(DISCRETE, preset, seed=5)
    assert min(lives.energy.mean(), lives.water.mean()) > 853
    assert lives.best_share.mean() >= 0.88
    assert lives.weaker.mean() >= 800


@pytest.mark.parametrize("preset", PRESETS)
def test_shipped_agents_learn_continuous_actions(preset):
    assert grnm.evaluate_spiking(CONTINUOUS, preset, agents=96).weaker.mean() > 1500


@pytest.mark.parametrize("task", [DISCRETE, CONTINUOUS])
def test_blind_agents_gain_nothing(task):
    lives = grnm.evaluate_spiking(task, blind=True)
    assert lives.weaker.mean() < 0
    # Death cuts losing streaks short, so whole lives gain a little. Nobody dies by turn 33.
    income = lives.income(0, 33)
    assert income.mean() < 3 * stats.sem(income) < 0.2


def test_measures_on_a_life_worked_by_hand():
    effects = np.array([[4, 4, 9, 9, 2, 2, 4, 4], [0, 10, -1, -1, -1, -1, -1, -1]], np.int8)
    changes = np.zeros((2, 8, 2), np.float32)
    changes[0, [0, 1, 6, 7], 0] = changes[0, [2, 3], 1] = 2
    lives = Lives(np.array([8, -4]), np.array([4, -2]), np.array([8, 2]), effects, changes)
    assert lives.weaker.tolist() == [4, -4]
    assert lives.fitness.tolist() == [16, -6]
    assert lives.best_share.tolist() == [0.75, 0]
    np.testing.assert_allclose(lives.entropy, [1.5, 1])
    np.testing.assert_allclose(lives.switch_rate, [3 / 7, 1])
    assert lives.income(3, 7)[0] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "CartPole-v1"}, "unknown task"),
        ({"agents": 0}, "agents must be"),
        ({"agents": 10**6}, "recorded turns"),
        ({"swap_at": 1000}, "swap_at must be less"),
        ({"ratio": 0.5}, "ratio"),
        ({"max_episode_steps": 5}, "as turns"),
        ({"modulator": modulator(), "architecture": "none"}, "'reuptake'"),
        ({"modulator": modulator(["surprise"])}, "'surprise'"),
        ({"modulator": modulator(outputs=[grnm.Output("reuptake", 0, 2)])}, "must be between"),
        ({"modulator": grnm.Fixed(alpha=0.1)}, "must be a Modulator"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        grnm.evaluate_spiking(**arguments)
