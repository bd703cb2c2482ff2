"""Tables of transitions in the compiled loop: Gymnasium's, and a user's own."""

import functools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv

import grnm_gym as grnm
from grnm_gym import Task, checks
from grnm_gym.lives.runner import Runner

LAKE, CLIFF = "FrozenLake-v1", "CliffWalking-v1"
TAXI = max(name for name in gym.registry if name.startswith("Taxi-v"))


@pytest.mark.parametrize(
    ("task", "modulator", "settings"),
    [
        (Task(TAXI, episodes=6), "generic", {}),
        (Task(TAXI, {"is_rainy": True}, steps=700), "generic", {"agent": grnm.QLearning}),
        (Task(LAKE, episodes=60), "blackbox", {}),
        (Task(LAKE, {"desc": ["SFS", "FHF", "SFG"], "render_mode": "ansi"}, 40, 6), None, {}),
        (Task(CLIFF, episodes=5), "generic", {"agent": grnm.ExpectedSarsa}),
        (Task(CLIFF, {"is_slippery": True}, episodes=3, max_steps=200), None, {}),
    ],
)
def test_gymnasiums_tables_give_the_episodes_of_its_own_envs(task, modulator, settings):
    wrapped = Task(lambda: gym.Wrapper(task.make()), episodes=task.episodes, steps=task.steps)
    runners = [Runner(each, **settings) for each in (task, wrapped)]
    assert [runner.compiled for runner in runners] == [True, False]
    candidate = grnm.load(modulator) if modulator else grnm.Fixed()
    ours, theirs = (runner.lives(candidate, [0, 2**31 - 1], 2) for runner in runners)
    for field in ("returns", "lengths", "greedy_scores"):
        np.testing.assert_array_equal(getattr(ours, field), getattr(theirs, field))
    assert not np.array_equal(*np.stack([ours.returns, ours.lengths], axis=1))


class Thaw(FrozenLakeEnv):
    pass


@pytest.mark.parametrize(
    "task",
    [
        Task(TAXI, {"fickle_passenger": True}),
        Task(LAKE, {"map_name": None}),
        Task(LAKE, {"render_mode": "human"}),
        Task(LAKE, {"success_rate": 1.5}),
        Task(lambda: gym.make(LAKE)),
        Task("Blackjack-v1"),
    ],
)
def test_what_could_make_a_difference_is_stepped_from_python(task):
    assert not Runner(task).compiled


def test_so_are_other_entry_points_wrappers_and_patched_classes(monkeypatch):
    def compiles(entry_point, **options):
        spec = gym.envs.registration.EnvSpec("Mine-v0", entry_point, **options)
        monkeypatch.setitem(gym.registry, "Mine-v0", spec)
        return Runner("Mine-v0").compiled

    clip = gym.wrappers.ClipReward.wrapper_spec(min_reward=0, max_reward=0.5)
    assert compiles(FrozenLakeEnv)
    assert not compiles(Thaw)
    assert not compiles(lambda: FrozenLakeEnv())
    assert not compiles(FrozenLakeEnv, additional_wrappers=(clip,))
    step = FrozenLakeEnv.step
    monkeypatch.setattr(FrozenLakeEnv, "step", functools.wraps(step)(lambda *given: step(*given)))
    assert not compiles(FrozenLakeEnv)


def test_a_table_in_either_form_is_the_same_compiled_task():
    rng = np.random.default_rng(0)
    chances = rng.random((5, 2, 5)) * (rng.random((5, 2, 5)) < 0.5) + np.eye(5)[[4, 1]]
    chances, rewards = chances / chances.sum(2, keepdims=True), rng.normal(size=(5, 2, 5))
    lists = {
        s: {a: [(p, n, rewards[s, a, n], n == 4) for n, p in enumerate(row)] for a, row in pairs}
        for s, pairs in enumerate(map(enumerate, chances))
    }
    listed = grnm.tabular_task(lists, start=2, episodes=30)
    arrays = grnm.tabular_task(chances, rewards, start=np.eye(5)[2], terminal=[4], episodes=30)
    assert Runner(listed).compiled
    first, second = (grnm.evaluate(task, runs=3, workers=1) for task in (listed, arrays))
    np.testing.assert_array_equal(first.returns, second.returns)

    env, counts = grnm.tabular_task(chances, rewards[..., 0]).make(), np.zeros((5, 2, 5))
    state, _ = env.reset(seed=0)
    for action in rng.integers(2, size=9000):
        following, reward, *_ = env.step(action)
        assert reward == rewards[state, action, 0]
        counts[state, action, following] += 1
        state = following
    assert (abs(counts - chances * (n := counts.sum(2, keepdims=True))) <= 2.5 * np.sqrt(n)).all()


STAY = [(1.0, 0, 0.0, False)]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({}, {}, "must hold the states"),
        ({0: {0: STAY}, 2: {0: STAY}}, {}, r"transitions\[1\]\[0\]"),
        ([[STAY], [STAY, STAY]], {}, "the same actions"),
        (np.ones((1, 1, 1)), {}, "needs rewards="),
        ({0: [STAY]}, {"rewards": [[0]]}, "no effect"),
        (np.ones((2, 1, 1)), {"rewards": np.ones((2, 1))}, "must be shaped"),
        (np.zeros((1, 1, 1)), {"rewards": [[0]]}, "state 0, action 0"),
        ([[STAY, [(1.5, 0, 0, 0), (-0.5, 0, 0, 0)]]], {}, "state 0, action 1"),
        ([[[(1, 0.5, 0, 0)]]], {}, "must lead to"),
        ([[[(1, 0, np.nan, 0)]]], {}, "finite"),
        ([[STAY]], {"start": 1}, "start must be at most 0"),
        ([[STAY]], {"start": [0.0]}, "the starts"),
        ([[STAY]], {"terminal": [1]}, "terminal state"),
        ([[STAY]], {"allowed": [1]}, "allowed must be shaped"),
        ([[STAY * 60, STAY]], {}, "at most 100"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(table, options, message, monkeypatch):
    monkeypatch.setattr(checks, "MAX_TABLE_OUTCOMES", 100)
    with pytest.raises(ValueError, match=message):
        grnm.tabular_task(table, **options)
