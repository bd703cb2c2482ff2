"""A neural learner's file."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grnm_gym as grnm

CART, PENDULUM = "grnm/CartPole-v0", "grnm/Pendulum-v0"
SAMPLE = Path(__file__).parents[2] / "samples" / "neural-agent.json"


@pytest.mark.parametrize(
    ("cls", "name", "arguments"),
    [
        (grnm.PPO, PENDULUM, {"n_steps": 50, "n_envs": 2, "clip_range": lambda left: left / 4}),
        (grnm.A2C, "grnm/Maze-v0", {"policy_kwargs": {"net_arch": {"pi": [8]}}}),
        # The buffer is not saved, so here it holds nothing from before by the first update.
        (grnm.DQN, CART, {"buffer_size": 1, "target_update_interval": 70, "max_grad_norm": None}),
    ],
)
def test_a_loaded_learner_goes_on_as_the_saved_one(cls, name, arguments, tmp_path):
    agent = cls(name, 2**64 - 1, normalize=True, **arguments).learn(200)
    agent.gamma = 0.9
    agent.save(tmp_path / "agent.json")
    loaded, seen = cls.load(tmp_path / "agent.json", name), [agent.env.reset(seed=0)[0]] * 20
    np.testing.assert_equal(loaded.predict(seen), agent.predict(seen))
    np.testing.assert_equal(loaded.learn(400).weights, agent.learn(400).weights)


def test_the_sample_opens_with_no_env():
    agent = grnm.PPO.load(SAMPLE)
    assert agent.predict([1, 0, 0.5], deterministic=True)[0] == pytest.approx(-0.116991, rel=1e-4)
    assert agent.schedules["learning_rate"](0.3) == pytest.approx(0.003)
    with pytest.raises(ValueError, match="loaded without an env"):
        agent.learn(1)
    with pytest.raises(ValueError, match=r"read it with PPO\.load"):
        grnm.DQN.load(SAMPLE)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.data())
def test_a_damaged_file_is_refused_or_works(damaged, tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "damaged-neural.json"
    path.write_text(json.dumps(data.draw(damaged(json.loads(SAMPLE.read_text())))))
    try:
        agent = grnm.PPO.load(path)
    except ValueError as error:
        assert path.name in str(error)
    else:
        assert all(np.isfinite(each).all() for each in agent.weights.values())
        assert np.isfinite(agent.predict(np.zeros(agent.observation_space.shape))[0]).all()
