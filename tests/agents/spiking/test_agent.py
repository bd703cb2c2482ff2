import copy
import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym import Architecture, Pathway, SpikingAgent, SpikingDesign

SAMPLE = Path(__file__).parents[2] / "samples" / "spiking-design.json"
OBSERVATIONS = np.random.default_rng(0).random((60, 4))


@pytest.fixture
def env():
    return gym.make("grnm/Homeostasis-v0")


def actions(agent):
    return [agent.act(observation) for observation in OBSERVATIONS]


def test_one_seed_gives_one_agent_and_a_copy_goes_on_alike(env):
    agent = SpikingAgent(env, seed=1)
    assert (
        actions(agent) == actions(SpikingAgent(env, seed=1)) != actions(SpikingAgent(env, seed=2))
    )
    twin = copy.deepcopy(agent)
    assert actions(twin) == actions(agent)
    np.testing.assert_array_equal(twin.weights[1], agent.weights[1])


def test_it_never_sees_the_reward(env):
    spiteful = gym.wrappers.TransformReward(gym.make("grnm/Homeostasis-v0"), lambda r: -r)
    returns = [grnm.train(SpikingAgent(e, 0), e, 1, seed=0).returns[0] for e in (env, spiteful)]
    assert returns[0] == -returns[1] > 2000


def test_it_runs_under_evaluate():
    result = grnm.evaluate(
        "grnm/Homeostasis-v0", agent=SpikingAgent, architecture="explore", runs=3, workers=1
    )
    lives = grnm.evaluate_spiking(architecture="explore", agents=3)
    np.testing.assert_array_equal(result.scores, lives.fitness)


def test_a_silent_network_is_inactive(env):
    assert SpikingAgent(env, 0).act(np.zeros(4)) == 10
    assert not SpikingAgent(gym.make("grnm/HomeostasisContinuous-v0"), 0).act(np.zeros(4)).any()


def test_the_strongest_output_wins(env):
    agent = SpikingAgent(env, 0)
    turns = [(agent.act(seen), agent.activations) for seen in OBSERVATIONS]
    wins = [action == outputs.argmax() for action, outputs in turns if outputs.max() > 1e-3]
    assert all(wins) and len(wins) > 10


def test_setting_an_attribute_equals_giving_the_parameter(env):
    agent = SpikingAgent(env, 0)
    agent.firing_probability = 0.4
    assert agent.firing_probability == 0.4
    assert actions(agent) == actions(SpikingAgent(env, 0, firing_probability=0.4))
    assert actions(SpikingAgent(env, 0, firing_probability=0.4)) != actions(SpikingAgent(env, 0))


def test_switching_off_plasticity_and_modulators(env):
    design = SpikingAgent(env, 0, receptor_strength=5, secretion=1).design
    frozen = SpikingAgent(env, 0, architecture=design.without_plasticity())
    born = frozen.weights
    actions(frozen)
    np.testing.assert_equal(frozen.weights, born)
    deaf = actions(SpikingAgent(env, 0, architecture=design, receptor_strength=0))
    assert deaf == actions(SpikingAgent(env, 0, architecture=design.without_modulators()))
    assert deaf != actions(SpikingAgent(env, 0, architecture=design))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"architecture": "explor"}, "did you mean 'explore'"),
        ({"architecture": "none", "reuptake": 0.5}, "no effect .* without modulators"),
        ({"architecture": Architecture(satiety=False), "satiety_gain": 0.1}, "without satiety"),
        ({"output_gain": 2}, "no effect on discrete"),
        ({"re_uptake": 0.5}, "did you mean 'reuptake'"),
        ({"reuptake": 2}, "reuptake must be between"),
        ({"threshold": 0}, "threshold must be between"),
        ({"need_gain": float("nan")}, "need_gain must be finite"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_arguments_are_named(env, arguments, message):
    with pytest.raises(ValueError, match=message):
        SpikingAgent(env, **arguments)


@pytest.mark.parametrize(
    ("name", "value"),
    [("connectivity", 0.5), ("reuptake", 0.5), ("output_gain", 1), ("leak_step", 2), ("spikes", 0)],
)
def test_attributes_that_would_do_nothing_or_harm_are_refused(env, name, value):
    with pytest.raises((ValueError, AttributeError), match=name):
        setattr(SpikingAgent(env, architecture="none"), name, value)


@pytest.mark.parametrize("observation", [[0, 0, 0], [0, 0, 0, np.nan], [0, 2, 0, 0], 0.5])
def test_bad_observations_are_refused(env, observation):
    with pytest.raises(ValueError, match="4 numbers in"):
        SpikingAgent(env).act(observation)


def test_other_spaces_are_refused(env):
    with pytest.raises(ValueError, match="needs observations"):
        SpikingAgent(gym.make("CartPole-v1"))
    with pytest.raises(ValueError, match="is for discrete actions"):
        SpikingAgent(gym.make("grnm/HomeostasisContinuous-v0"), architecture=SAMPLE)


def test_bad_architectures_are_refused():
    with pytest.raises(ValueError, match="did you mean 'middle'"):
        Pathway("input", "midle")
    with pytest.raises(ValueError, match="at most 4"):
        Architecture([Pathway("input", "middle")] * 5)
    with pytest.raises(TypeError, match="list of Pathway"):
        Architecture(Pathway("input", "middle"))


def test_a_design_survives_its_file(tmp_path):
    design = SpikingDesign.load(SAMPLE)
    assert design.architecture.pathways[1] == Pathway("water", "middle", "inhibitory")
    design.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(SAMPLE.read_text())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"threshold"', '"treshold"', "did you mean 'threshold'"),
        ('"inhibitory"', '"calming"', "unknown kind of receptors"),
        ('"readout"', '"read_out"', "read_out"),
        ('"acts_on"', '"acts"', "acts"),
        ('"version": 1', '"version": 2', "newer"),
    ],
)
def test_an_edited_file_gives_a_clear_error(tmp_path, old, new, message):
    (tmp_path / "edited.json").write_text(SAMPLE.read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"edited.json .*{message}"):
        SpikingDesign.load(tmp_path / "edited.json")
