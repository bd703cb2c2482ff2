import gymnasium as gym
import numpy as np
import pytest

from grnm_gym.envs.tabular import TabularEnv, best_return, outcomes_of
from grnm_gym.envs.vector import CompiledVectorEnv
from grnm_gym.studies.general.problems.validation import inventory, toy_text


def gamble(state, action):
    return [(0.25, 1, 4.0, 0), (0.75, 0, 0.0, 0)] if action else [(1, 0, 0.5, 0)]


def test_outcomes_and_noise_come_as_the_table_says():
    env = TabularEnv(outcomes_of(2, 2, gamble), np.array([0, 1.0]), None, noise=2.0)
    assert env.reset(seed=0)[0] == 1
    states, rewards = np.transpose([env.step(1)[:2] for _ in range(20_000)])
    assert states.mean() == pytest.approx(0.25, abs=0.02)
    assert (rewards - 4 * states).std() == pytest.approx(2, abs=0.06)


@pytest.mark.parametrize("steps", [1, 7, 10**6])
def test_the_best_return_of_a_gamble_is_its_mean_for_each_step(steps):
    outcomes, starts = outcomes_of(2, 2, gamble), np.array([1.0, 0])
    assert best_return(outcomes, starts, steps) == pytest.approx(steps)
    assert best_return(outcomes, starts, steps, np.array([[1, 0]] * 2)) == pytest.approx(steps / 2)


@pytest.mark.parametrize(("name", "best"), [("CliffWalking", -13), ("FrozenLake", 0.74)])
def test_the_best_returns_of_gymnasiums_tables_are_the_published_ones(name, best):
    core = gym.make(f"{name}-v1").unwrapped
    outcomes = outcomes_of(len(core.P), 4, lambda state, action: core.P[state][action])
    assert best_return(outcomes, core.initial_state_distrib, 100) == pytest.approx(best, abs=0.01)


def test_a_compiled_taxi_gives_gymnasiums_masks():
    original = gym.make(max(key for key in gym.registry if key.startswith("Taxi-v"))).unwrapped
    state, info = (env := toy_text("Taxi")).reset(seed=0)
    for action in np.random.default_rng(0).integers(6, size=200):
        assert info["action_mask"].tolist() == original.action_mask(state).tolist()
        state, *_, info = env.step(action)
    assert inventory().reset()[1]["action_mask"].all()


@pytest.mark.parametrize("outcome", [(1, 2, 0, 0), (1, -1, 0, 0), (0.5, 0, 0, 0)])
def test_a_table_that_leads_nowhere_is_refused(outcome):
    with pytest.raises(ValueError, match="must"):
        TabularEnv(outcomes_of(2, 1, lambda *_: [outcome]), np.array([1.0, 0]), None)


@pytest.mark.parametrize("mode", gym.vector.AutoresetMode)
def test_a_vector_env_gives_the_masks_that_gymnasiums_would(mode):
    ours = CompiledVectorEnv(toy_text("Taxi"), 3, 4, mode)
    makers = [lambda: gym.wrappers.TimeLimit(toy_text("Taxi"), 4)] * 3
    both = ours, gym.vector.SyncVectorEnv(makers, autoreset_mode=mode)
    np.testing.assert_equal(*(envs.reset(seed=0)[1] for envs in both))
    for step, actions in enumerate(np.random.default_rng(0).integers(6, size=(12, 3))):
        first, second = (envs.step(actions) for envs in both)
        np.testing.assert_equal(first[4], second[4])
        ended = first[2] | first[3] | (np.arange(3) == step)
        if ended.any() and mode is mode.DISABLED:
            np.testing.assert_equal(*(e.reset(options={"reset_mask": ended})[1] for e in both))
