"""`train`, and learning on Gymnasium's own tasks."""

import dataclasses

import gymnasium as gym
import numpy as np
import pytest

import grnm_gym as grnm
from benchmarks.gymnasium_tasks import TASKS


class Endless(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def __init__(self, reward=1.0):
        self.reward, self.seeds = reward, []

    def reset(self, *, seed=None, options=None):
        self.seeds.append(seed)
        return 0, {}

    def step(self, action):
        return 0, self.reward, False, False, {}


class Listener:
    def __init__(self):
        self.ends = []

    def act(self, observation):
        return 0

    def learn(self, observation, action, reward, following, terminated, truncated):
        self.ends.append((terminated, truncated))


def test_a_cap_truncates_and_only_the_first_reset_is_seeded():
    agent, env = Listener(), Endless(0.5)
    history = grnm.train(agent, env, 2, seed=7, max_steps=2)
    assert (history.returns.tolist(), history.lengths.tolist()) == ([1, 1], [2, 2])
    assert agent.ends == [(False, False), (False, True)] * 2
    assert env.seeds == [7, None]


@pytest.mark.parametrize(("steps", "lengths"), [(2, []), (6, [3, 3]), (7, [3, 3])])
@pytest.mark.parametrize("own_limit", [False, True])
def test_a_life_in_steps_reports_only_whole_episodes(steps, lengths, own_limit):
    agent, env = Listener(), gym.wrappers.TimeLimit(Endless(), 3) if own_limit else Endless()
    history = grnm.train(agent, env, steps=steps, seed=7, max_steps=None if own_limit else 3)
    assert history.lengths.tolist() == history.returns.tolist() == lengths
    assert len(agent.ends) == steps and agent.ends[-1] == (False, True)
    assert env.unwrapped.seeds == [7] + [None] * ((steps - 1) // 3)


def test_a_life_in_steps_needs_no_cap():
    agent = Listener()
    assert grnm.train(agent, Endless(), steps=10_001).lengths.size == 0
    assert agent.ends.count((False, True)) == 1


def test_an_endless_env_cannot_hang():
    assert grnm.train(Listener(), Endless(), 1).lengths == [10_000]
    assert grnm.evaluate(Endless, runs=1, episodes=1).lengths == [[10_000]]


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="reward of nan"):
        grnm.train(Listener(), Endless(float("nan")), 1)
    with pytest.raises(ValueError, match="own time limit is 5"):
        grnm.train(Listener(), gym.wrappers.TimeLimit(Endless(), 5), 1, max_steps=9)
    with pytest.raises(TypeError, match="an agent and then"):
        grnm.train(Endless(), Listener(), 1)
    for budget in ({}, {"steps": 5, "episodes": 5}):
        with pytest.raises(TypeError, match="either steps or episodes"):
            grnm.train(Listener(), Endless(), **budget)
    with pytest.raises(ValueError, match="episodes must be at most"):
        grnm.train(Listener(), Endless(), 10**12)


@pytest.mark.parametrize(
    ("name", "episodes", "least"),
    [
        ("CartPole", 300, 50),  # a random policy gets 22
        ("Acrobot", 25, -440),  # -499
        ("Taxi", 700, -20),  # -770
        ("CliffWalking", 100, -50),  # it walks off the cliff
        ("FrozenLake", 1500, 0.15),  # 0.01
        ("Blackjack", 8000, -0.26),  # -0.39
    ],
)
def test_sarsa_learns_gymnasiums_tasks(name, episodes, least):
    task = dataclasses.replace(TASKS[name], max_steps=100 if name == "CartPole" else None)
    runs = 4 if name == "Acrobot" else 1  # so that each bar is four standard errors away, or more
    result = grnm.evaluate(task, runs=runs, episodes=episodes, workers=1)
    assert np.mean(result.returns[:, -episodes // 4 :]) > least
