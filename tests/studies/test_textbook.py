import gymnasium as gym
import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.studies.general.textbook import LEARNERS, binning

each_learner = pytest.mark.parametrize("learner", LEARNERS.values(), ids=range(len(LEARNERS)))


class Line(gym.Env):
    """Walk to the middle of a line, at a cost of the distance from it."""

    observation_space = gym.spaces.Box(-1, 1, (1,))
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = self.np_random.uniform(-1, 1, 1)
        return self.at, {}

    def step(self, action):
        self.at = np.clip(self.at + 0.4 * action - 0.2, -1, 1)
        return self.at, -abs(self.at[0]), bool(abs(self.at[0]) < 0.2), False, {}


@each_learner
def test_it_learns_to_cross_a_small_lake(learner):
    lake = {"desc": ["SFF", "FHF", "FFG"], "is_slippery": False, "reward_schedule": (1, -1, -0.1)}
    env = gym.make("FrozenLake-v1", **lake)
    returns = grnm.train(learner(env, 0), env, 400, 0).returns
    assert np.median(returns[-100:]) == pytest.approx(1 - 3 * 0.1)


@each_learner
def test_it_learns_from_a_box_and_one_seed_gives_one_life(learner):
    def life(seed, **settings):
        return grnm.train(learner(Line(), seed, **settings), Line(), 400, 0, 50).returns

    assert life(0)[-100:].mean() > 0.3 * life(0, eps=1.0).mean()
    assert life(0).tolist() == life(0).tolist() != life(1).tolist()


@each_learner
@pytest.mark.parametrize("terminated", [False, True])
def test_it_reads_its_rate_anew_and_bootstraps_unless_terminated(learner, terminated):
    agent = learner(gym.make("FrozenLake-v1"), 0)
    tables = [agent.q, *([agent.twin] if hasattr(agent, "twin") else [])]
    for table in tables:
        table[1] = [10.0] * 4
    agent.lr = 0.5
    agent.learn(0, 2, 1.0, 1, terminated, not terminated)
    target = 1 if terminated else 1 + agent.gamma * 10
    assert sum(table[0][2] for table in tables) == pytest.approx(0.5 * target)


def test_bins_cover_bounded_and_unbounded_axes():
    key = binning(gym.spaces.Box(np.float32([0, -np.inf]), np.float32([1, np.inf])))
    points = np.array([[0, -99], [0.55, 0.1], [1, 99]])
    assert [key(point) for point in points] == [(0, 0), (5, 5), (9, 9)]
