"""Lives that are counted in steps."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grnm_gym as grnm
from grnm_gym.lives.timed import Lived

MAZE = "grnm/Maze-v0"
DECAY = grnm.Decay(grnm.Fixed(epsilon=0.5), grnm.Fixed(epsilon=0.0), 200)


def history(*episodes):
    return grnm.History(
        *(np.array([e[i] for e in episodes], k) for i, k in enumerate((float, int)))
    )


EPISODE = st.tuples(st.integers(-99, 99), st.integers(1, 30))


@settings(derandomize=True, deadline=None)
@given(st.lists(EPISODE, max_size=8), EPISODE, st.integers(1, 7))
def test_each_step_is_credited_with_its_episodes_return(ended, cut, parts):
    last = ended[-1] if ended and ended[-1][1] >= cut[1] else cut
    steps = [each for each in ended for _ in range(each[1])] + [last] * cut[1]
    expected = np.repeat(steps, parts, axis=0).reshape(parts, -1, 2).mean(axis=1).T
    found = Lived(history(*ended), history(cut)).in_parts(parts)
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_each_env_has_its_own_episodes():
    lived = Lived(
        history((1, 2), (5, 4), (3, 2)), history((9, 1), (9, 1)), envs=np.array([0, 1, 0])
    )
    assert lived.in_parts(5)[0].tolist() == [3, 3, 4, 4, 4]


@pytest.mark.parametrize("modulator", [None, "generic", DECAY], ids=["own", "generic", "decay"])
def test_the_compiled_loop_gives_the_stepped_ones_lives(modulator):
    options = {"steps": 12_345, "runs": 2, "greedy_episodes": 2, "workers": 1}
    compiled = grnm.evaluate(grnm.Task(MAZE, max_steps=40), modulator, **options)
    wrapped = grnm.Task(lambda: gym.Wrapper(gym.make(MAZE)), max_steps=40)
    stepped = grnm.evaluate(wrapped, modulator, **options)
    for name in ("scores", "returns", "lengths", "greedy_scores"):
        np.testing.assert_array_equal(getattr(compiled, name), getattr(stepped, name))
    assert compiled.returns.shape == (2, 100) and compiled.steps == 12_345


def test_a_score_function_gets_the_episodes_of_train():
    seen = []
    task = grnm.Task(MAZE, steps=3000, score=lambda life: seen.append(life) or 1.0)
    seed, env = int(grnm.evaluate(task, runs=1).seeds[0]), gym.make(MAZE)
    expected = grnm.train(grnm.Sarsa(env, seed), env, steps=3000, seed=seed).lengths
    assert seen[-1].lengths[: len(expected)].tolist() == expected.tolist()
    assert len(seen[-1].lengths) <= len(expected) + 1


@pytest.mark.parametrize("agent", [grnm.Sarsa, grnm.DQN])
def test_an_episode_that_never_ended_counts_as_it_stands(agent):
    assert grnm.evaluate(MAZE, agent=agent, steps=5, runs=2).scores == pytest.approx([-5, -5])


def test_a_life_has_one_length():
    with pytest.raises(ValueError, match="only one"):
        grnm.evaluate(MAZE, steps=10, episodes=10)
    assert grnm.evaluate(grnm.Task(MAZE, steps=10), episodes=3, runs=1).returns.shape == (1, 3)
    assert grnm.evaluate(grnm.Task(MAZE, episodes=3), steps=10, runs=1).steps == 10


def test_curves_and_schedules_follow_the_steps():
    found = grnm.compare(
        MAZE, "generic-v1", baselines=["tuned", "decay"], steps=2000, runs=3, budget=30
    )
    curves = found.curves(MAZE)
    assert curves.unit == "step" and curves.by_entry["decay"][0, [0, -1]].tolist() == [10, 1990]
