import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from grnm_gym import CompiledVectorEnv, checks
from grnm_gym.envs.mountain_car import MountainCar

PUDDLES = {"id": "grnm/PuddleWorld-v0", "step_size": 30, "random_start": True}
CORRIDOR = {"id": "grnm/Maze-v0", "layout": ["S..G"]}


def pair(task, mode=AutoresetMode.NEXT_STEP, num_envs=19, **settings):
    settings = {"num_envs": num_envs, "max_episode_steps": 12, **task, **settings}
    sync = gym.make_vec(
        vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **settings
    )
    return gym.make_vec(autoreset_mode=mode, **settings), sync


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("task", [PUDDLES, CORRIDOR])
@pytest.mark.parametrize("num_envs", [1, 19])
def test_episodes_that_end_at_different_times_equal_sync(task, mode, num_envs, assert_same_steps):
    native, sync = pair(task, mode, num_envs)
    assert native.metadata["autoreset_mode"] is mode
    assert min(assert_same_steps(native, sync, steps=200)) > 0


def test_seed_lists_masks_and_unseeded_resets_equal_sync():
    native, sync = pair(PUDDLES, num_envs=3)
    mask = np.array([True, False, True])
    for seed, masked in [([7, 7, 2], False), (None, False), ([None, 1, 4], False), (9, True)]:
        results = [
            (
                each.reset(seed=seed, options={"reset_mask": mask} if masked else None),
                [each.step(np.array([0, 1, 2])) for _ in range(7)],
            )
            for each in (native, sync)
        ]
        assert data_equivalence(*results, exact=True)


def test_unseeded_envs_differ_from_each_other_and_between_runs():
    starts = [gym.make_vec(num_envs=8, **PUDDLES).reset()[0] for _ in range(2)]
    assert len(np.unique(np.concatenate(starts), axis=0)) == 16


def test_results_are_not_overwritten_by_later_steps():
    envs = gym.make_vec(num_envs=4, **PUDDLES)
    envs.reset(seed=0)
    first, second = (envs.step([0, 1, 2, 3])[:4] for _ in range(2))
    assert not any(np.shares_memory(a, b) for a in first for b in second)


@pytest.mark.parametrize(
    "actions",
    [
        [1, 0, 1],
        np.array([1, 0, 1], np.uint8),
        np.array([1, 0, 1], ">i4"),
        np.array([True, False, True]),
        np.array([1, 9, 0, 9, 1])[::2],
        np.frombuffer(np.array([1, 0, 1]).tobytes(), np.int64),
    ],
)
def test_actions_may_come_in_any_whole_type_or_layout(actions):
    envs = gym.make_vec(num_envs=3, **CORRIDOR)
    envs.reset(seed=0)
    assert envs.step(actions)[0].tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([0, 4, 0], "env 1 got 4"),
        ([0, 0, -1], "env 2 got -1"),
        (np.array([0, 0, 2**63], np.uint64), f"env 2 got {2**63}"),
        ([0.0, 1.0, 0.0], "whole numbers"),
        ([0, 1], r"shape \(3,\)"),
        ([[0], [1], [0]], r"shape \(3,\)"),
        (None, "whole numbers"),
    ],
)
def test_bad_actions_move_no_env(actions, message):
    envs = gym.make_vec(num_envs=3, **PUDDLES)
    envs.reset(seed=0)
    before = envs.states.copy()
    with pytest.raises(ValueError, match=message):
        envs.step(actions)
    assert (envs.states == before).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seed": [1, 2]}, "2 seeds for 3 envs"),
        ({"seed": 2**64 - 2}, "seed must be at most"),
        ({"seed": [1, -2, 3]}, "seed must be at least"),
        ({"options": {"reset_mask": np.array([1, 0, 1])}}, "must be bools"),
        ({"options": {"reset_mask": np.ones(4, bool)}}, "must be bools"),
        ({"options": {"mask": None}}, "unknown reset option"),
    ],
)
def test_bad_resets_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec(num_envs=3, **CORRIDOR).reset(**arguments)


def test_steps_that_need_a_reset_first_are_refused():
    envs = gym.make_vec(num_envs=2, max_episode_steps=1, autoreset_mode="Disabled", **CORRIDOR)
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([0, 0])
    with pytest.raises(gym.error.ResetNeeded, match="every env"):
        envs.reset(options={"reset_mask": np.array([True, False])})
    envs.reset()
    envs.step([0, 0])
    with pytest.raises(gym.error.ResetNeeded, match="reset_mask"):
        envs.step([0, 0])


@pytest.mark.parametrize(("limit", "expected"), [(None, [2500]), (1000, [1000, 2001]), (-1, [])])
def test_the_step_limit(limit, expected):
    envs = CompiledVectorEnv(MountainCar(), 1, limit)
    envs.reset(seed=0)
    assert [t for t in range(1, 2600) if envs.step([1])[3][0]] == expected


@pytest.mark.parametrize(
    "arguments",
    [{"num_envs": 0}, {"num_envs": checks.MAX_VECTOR_ENVS + 1}, {"max_episode_steps": 0}],
)
def test_bad_sizes_are_refused_by_name(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        CompiledVectorEnv(MountainCar(), **arguments)


def test_behaviour_that_compiled_code_would_skip_is_refused():
    class Shaped(MountainCar):
        def step(self, action):
            observation, reward, *rest = super().step(action)
            return observation, reward + observation[0], *rest

    for env in (Shaped(), gym.make("grnm/MountainCar-v0")):
        with pytest.raises(TypeError, match="not a bare CompiledEnv"):
            CompiledVectorEnv(env, 2)


def test_each_env_is_drawn_as_sync_draws_it(assert_same_steps):
    native, sync = pair(PUDDLES, num_envs=3, render_mode="rgb_array")
    assert_same_steps(native, sync, steps=3)
    np.testing.assert_array_equal(native.render(), sync.render())


def test_the_copied_env_is_left_alone_and_each_copy_can_have_its_own_setting():
    env = MountainCar(render_mode="rgb_array")
    before = env.states.copy()
    envs = CompiledVectorEnv(env, 2)
    envs.reset(seed=0)
    envs.states["goal"] = [-0.4999, 0.6]
    assert envs.step([2, 2])[2].tolist() == [True, False]
    envs.render()
    assert env.states == before


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
def test_a_copy_carries_on_alike(clone):
    envs = gym.make_vec(num_envs=3, max_episode_steps=4, **PUDDLES)
    envs.reset(seed=0)
    envs.step([0, 1, 2])
    runs = [[each.step([1, 3, 1]) for _ in range(9)] for each in (clone(envs), envs)]
    assert data_equivalence(*runs, exact=True)


def test_gymnasiums_vector_wrappers_see_whole_episodes():
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec(num_envs=2, **CORRIDOR))
    envs.reset(seed=0)
    for _ in range(8):
        envs.step(np.array([1, 0]))
    assert (list(envs.return_queue), list(envs.length_queue)) == ([1, 1], [3, 3])
