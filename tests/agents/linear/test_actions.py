"""Action masks, and grids of continuous actions."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import grnm_gym as grnm
from grnm_gym.studies.general.problems.validation import inventory

TAXI = max(name for name in gym.registry if name.startswith("Taxi-v"))


class Referee(gym.Wrapper):
    fouls = 0

    def step(self, action):
        self.fouls += not self.unwrapped.action_mask(self.unwrapped.s)[action]
        return self.env.step(action)


@pytest.mark.parametrize("learner", [grnm.Sarsa, grnm.QLearning, grnm.ExpectedSarsa])
def test_no_masked_action_is_taken_on_taxi_unless_masks_are_off(learner):
    for honoured in (True, False):
        env = Referee(gym.make(TAXI))
        grnm.train(learner(env, 0, epsilon=0.5, action_masks=honoured), env, 5, seed=0)
        assert (env.fouls == 0) == honoured


def test_the_wrapper_passes_masks_on_in_a_users_own_loop():
    agent = grnm.Sarsa(referee := Referee(gym.make(TAXI)), 0)
    env = grnm.Neuromodulation(referee, agent=agent)
    here, _ = env.reset(seed=0)
    for _ in range(150):
        there, reward, terminated, truncated, _ = env.step(action := agent.act(here))
        agent.learn(here, action, reward, there, terminated, truncated)
        here = env.reset()[0] if terminated else there
    assert referee.fouls == 0


@pytest.mark.parametrize(("learner", "target"), [(grnm.QLearning, 2), (grnm.ExpectedSarsa, 1.75)])
def test_a_masked_action_is_not_bootstrapped_from(env_with, learner, target):
    agent = learner(env_with(spaces.Discrete(2), 3), 0, alpha=1, gamma=1, lam=0, epsilon=0.5)
    for action, reward in enumerate([1.0, 9.0, 2.0]):
        agent.learn(1, action, reward, 0, True, False)
    agent.allow(1, [1, 0, 1])
    agent.learn(0, 0, 0.0, 1, False, False)
    assert agent.values(0)[0] == target and agent.values(1).tolist() == [1, 9, 2]


def test_predictions_use_the_masks_that_were_seen_even_after_saving(tmp_path):
    # Orders that do not fit are never tried, so their value of 0 is the highest.
    env = inventory()
    grnm.train(agent := grnm.Sarsa(env, 0, epsilon=1), env, 40, seed=0)
    agent.save(tmp_path / "agent.json")
    agent = grnm.Sarsa.load(tmp_path / "agent.json")
    stocks = np.arange(1, 9)
    assert (agent.predict(stocks, deterministic=True)[0] + stocks <= 12).all()
    assert agent.predict(8, action_masks=np.eye(13)[11])[0] == 11


def test_a_mask_that_allows_nothing_is_passed_over_and_a_misshapen_one_refused(env_with):
    agent = grnm.Sarsa(env_with(spaces.Discrete(2), 3), 0, epsilon=1)
    agent.allow(0, [0, 0, 0])
    assert {agent.act(0) for _ in range(60)} == {0, 1, 2}
    with pytest.raises(ValueError, match=r"3 zeros and ones.*action_masks=False"):
        agent.allow(0, [1, 0])


def test_the_readmes_lines_learn_gymnasiums_pendulum():
    env = gym.make("Pendulum-v1")
    agent = grnm.Sarsa(env, seed=0)
    returns = grnm.train(agent, grnm.Neuromodulation(env, "generic", agent), 150, seed=0).returns
    assert returns[-40:].mean() > returns[:20].mean() + 300


def test_a_box_becomes_a_grid_that_survives_saving(tmp_path):
    env = gym.Env()
    env.observation_space = spaces.Discrete(1)
    env.action_space = spaces.Box(np.float32([[0, -1]]), np.float32([[4, 1]]))
    agent = grnm.Sarsa(env, 0, epsilon=1, levels=3)
    taken = [agent.act(0) for _ in range(200)]
    assert all(action in env.action_space for action in taken)
    assert {tuple(a[0]) for a in taken} == {(x, y) for x in (0, 2, 4) for y in (-1, 0, 1)}
    agent.learn(0, [[3.5, 0.2]], 1.0, 0, True, False)
    agent.save(tmp_path / "agent.json")
    best, _ = grnm.Sarsa.load(tmp_path / "agent.json").predict([0, 0], deterministic=True)
    assert best.tolist() == [[[4, 0]]] * 2


@pytest.mark.parametrize(
    ("space", "settings", "message"),
    [
        (spaces.Box(-np.inf, 1, (1,)), {}, "bounded Box"),
        (spaces.Box(0, 1, (17,)), {}, r"levels \*\* dimensions must be at most"),
        (spaces.Box(0, 1, (1,)), {"levels": 1}, "levels must be at least 2"),
        (spaces.Discrete(2), {"levels": 3}, "no effect"),
    ],
)
def test_actions_that_make_no_grid_are_refused(space, settings, message):
    env = gym.Env()
    env.observation_space, env.action_space = spaces.Discrete(1), space
    with pytest.raises((TypeError, ValueError), match=message):
        grnm.Sarsa(env, **settings)
