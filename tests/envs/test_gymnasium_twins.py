"""The envs that restate Gymnasium's own, against the originals."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

# Each original, our state's fields in the order of its state, and the range to try them in.
TWINS = {
    "CartPole": ("v1", ["position", "velocity", "angle", "spin"], [2.45, 3, 0.22, 3]),
    "Pendulum": ("v1", ["angle", "velocity"], [np.pi, 8]),
    "MountainCarContinuous": ("v0", ["position", "velocity"], None),
}
pytestmark = pytest.mark.parametrize("name", TWINS)


def pair(name):
    return gym.make(f"grnm/{name}-v0"), gym.make(f"{name}-{TWINS[name][0]}")


def test_spaces_limits_and_starts_are_the_originals(name):
    ours, theirs = pair(name)
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    assert ours.spec.max_episode_steps == theirs.spec.max_episode_steps
    starts = [np.array([env.reset(seed=seed)[0] for seed in range(1500)]) for env in (ours, theirs)]
    assert stats.ks_2samp(*starts).pvalue.min() > 1e-4


def test_a_step_from_any_state_is_the_originals(name):
    ours, theirs = (env.unwrapped for env in pair(name))
    _, fields, reach = TWINS[name]
    space, ends = ours.observation_space, 0
    low, high = (space.low, space.high) if reach is None else (-np.array(reach), reach)
    ours.action_space.seed(0)
    for state in np.random.default_rng(0).uniform(low, high, (2000, len(fields))):
        ours.reset(), theirs.reset()
        theirs.state, action = state, ours.action_space.sample()
        for field, value in zip(fields, state, strict=True):
            ours.state[field] = value
        mine, expected = ours.step(action), theirs.step(action)
        np.testing.assert_allclose(mine[0], expected[0], rtol=0, atol=1e-6)
        assert mine[1:] == (pytest.approx(expected[1], abs=1e-6), *expected[2:])
        ends += mine[2]
    assert ends > 50 or name == "Pendulum"


def test_a_whole_episode_is_the_originals(name):
    ours, theirs = pair(name)
    ours.reset(seed=0), theirs.reset(seed=0), ours.action_space.seed(0)
    theirs.unwrapped.state = np.array([ours.unwrapped.state[field] for field in TWINS[name][1]])
    ended = False
    while not ended:
        action = ours.action_space.sample()
        mine, expected = ours.step(action), theirs.step(action)
        # Gymnasium rounds some of its arithmetic to float32, and the gap grows along the way.
        np.testing.assert_allclose(mine[0], expected[0], rtol=0, atol=1e-3)
        assert mine[2:] == expected[2:]
        ended = mine[2] or mine[3]
