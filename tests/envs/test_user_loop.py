"""Users' rules inside the compiled loop."""

import math

import gymnasium as gym
import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.checks import MAX_STATE_NUMBERS
from grnm_gym.compiled.streams import uniform
from grnm_gym.lives.runner import Runner


def start(state, world):
    state.x = uniform(state, -0.2, 0.2)


def step(state, action, world):
    state.x += 0.2 * (action - 1) + uniform(state, -0.05, 0.05) + state.shove
    return world[0, state.column] - np.ones(2).sum(), abs(state.x) > 1


def observe(state):
    return np.array([state.x, state.x**2])


def make(shove=0.0, column=0, bonus=1.0):
    state = {"x": 0.0, "shove": shove, "column": column}
    # A state at the size limit must compile as promptly as a small one.
    state["spare"] = np.zeros(MAX_STATE_NUMBERS - len(state))
    space, protocol = gym.spaces.Box(-2, 2, (2,)), grnm.Protocol(episodes=20, max_steps=30)
    return grnm.CompiledEnv(grnm.Dynamics(start, step, observe), state, space, 3, bonus, protocol)


def test_the_compiled_loop_gives_the_python_loops_episodes():
    tasks = (make, lambda: gym.Wrapper(make()))
    assert [Runner(task).compiled for task in tasks] == [True, False]
    compiled, stepped = (grnm.evaluate(task, runs=4, workers=1) for task in tasks)
    np.testing.assert_array_equal(compiled.returns, stepped.returns)
    assert compiled.returns[:, -5:].mean() > compiled.returns[:, :5].mean()


@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        ({"bonus": math.nan}, ValueError, "reward that is NaN"),
        ({"shove": math.inf}, ValueError, "observe function gave NaN"),
        ({"column": 10**12}, IndexError, "out of bounds"),
    ],
)
def test_a_fault_in_a_worker_thread_reaches_the_caller(fault, error, message):
    with pytest.raises(error, match=message):
        grnm.evaluate(grnm.Task(make, fault), runs=4, workers=2)
