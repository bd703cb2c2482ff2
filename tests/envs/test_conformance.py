"""What every env in the catalogue must do."""

import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence

from grnm_gym.envs.catalogue import CATALOGUE, protocol_of
from grnm_gym.envs.vector import CompiledVectorEnv

pytestmark = pytest.mark.parametrize("env_id", CATALOGUE)


def test_passes_gymnasiums_checker_without_a_warning(env_id):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        if env_id in ("grnm/CartPole-v0", "grnm/Pendulum-v0"):  # Their spaces are Gymnasium's.
            warnings.filterwarnings("ignore", ".*(infinity|symmetric and normalized space)")
        check_env(gym.make(env_id).unwrapped)


def test_keeps_its_protocol_under_wrappers_and_through_json(env_id):
    spec = EnvSpec.from_json(gym.make(env_id).spec.to_json())
    env = gym.wrappers.RecordEpisodeStatistics(gym.make(spec))
    assert protocol_of(env) == CATALOGUE[env_id].protocol
    assert env.spec.max_episode_steps == CATALOGUE[env_id].protocol.max_steps


def test_results_stay_in_their_spaces(env_id, rollout):
    env = gym.make(env_id)
    env.reset(seed=0)
    for observation, *rest in rollout(env, 1500):
        assert observation in env.observation_space
        assert [type(value) for value in rest] in ([float, bool, bool, dict], [dict])


def test_frames_follow_the_state_and_leave_it_alone(env_id, rollout):
    env = gym.make(env_id, render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    rollout(env, 25)
    before = env.unwrapped.states.copy()
    later = env.render()
    assert later.dtype == np.uint8 and later.shape == first.shape and later.shape[2] == 3
    assert later.shape[0] % 16 == later.shape[1] % 16 == 0
    assert (later != first).any()
    assert env.unwrapped.states == before


def test_human_mode_shows_the_frame_in_a_window(env_id, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    import pygame

    with pytest.warns(UserWarning, match="HumanRendering"):
        env = gym.make(env_id, render_mode="human")
    with env:
        env.reset(seed=0)
        shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
        np.testing.assert_array_equal(shown, env.unwrapped.draw())


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_alike_and_apart(env_id, clone, rollout):
    env = gym.make(env_id, max_episode_steps=25)
    env.reset(seed=3)
    rollout(env, 10)
    twin = clone(env)
    assert data_equivalence(rollout(env), rollout(twin), exact=True)


def test_a_seed_replays_whatever_came_before(env_id, rollout):
    used, fresh = (gym.make(env_id, max_episode_steps=25) for _ in range(2))
    used.reset()
    rollout(used, seed=9)
    assert data_equivalence(used.reset(seed=2**64 - 1), fresh.reset(seed=2**64 - 1), exact=True)
    assert data_equivalence(rollout(used), rollout(fresh), exact=True)


def test_bad_actions_are_refused_and_change_nothing(env_id):
    env = gym.make(env_id).unwrapped
    env.reset(seed=0)
    before, space = env.states.copy(), env.action_space
    if isinstance(space, gym.spaces.Discrete):
        bad = [-1, space.n, 2**70, 1.0, np.array([0, 1])]
    else:
        bad = [0.5, np.zeros(space.shape[0] + 1), np.full(space.shape, np.nan), [space.low]]
    for action in [*bad, None, "1", float("nan")]:
        with pytest.raises(ValueError, match="action must be"):
            env.step(action)
    assert env.states == before


def test_calls_out_of_order_and_unknown_settings_are_refused(env_id):
    env = gym.make(env_id).unwrapped
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.action_space.sample())
    with pytest.raises(ValueError, match=r"no reset options.*low"):
        env.reset(options={"low": 0})
    with pytest.raises(ValueError, match="seed must be at least 0"):
        env.reset(seed=-1)
    with pytest.raises(ValueError, match="unknown render_mode"):
        type(env)(render_mode="ansi")
    with pytest.warns(UserWarning, match="draws nothing"):
        assert env.render() is None


def test_the_native_vector_env_equals_gymnasiums(env_id, assert_same_steps):
    # Enough envs to fill the widest vector unit twice, with some left over.
    settings = {"num_envs": 37, "max_episode_steps": 45}
    native = gym.make_vec(env_id, **settings)
    sync = gym.make_vec(env_id, vectorization_mode="sync", **settings)
    assert isinstance(native, CompiledVectorEnv)
    assert (native.observation_space, native.action_space) == (
        sync.observation_space,
        sync.action_space,
    )
    assert sum(assert_same_steps(native, sync)) >= 2 * 37
