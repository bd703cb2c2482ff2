"""Envs built from users' own functions."""

import copy
import math
import pickle
import random
import sys
import types

import cloudpickle
import numba
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers import TimeLimit
from numpy.random import rand

from grnm_gym import CompiledEnv, CompiledVectorEnv, Dynamics, checks, evaluate
from grnm_gym.compiled.snapshot import Snapshot
from grnm_gym.compiled.streams import uniform
from grnm_gym.envs.mountain_car import MountainCar

STRIDE = 0.25
PLANE = spaces.Box(-9, 9, (2,))


def start(state, world):
    state.x, state.count = uniform(state, -0.5, 0.5), 0
    state.visits[:] = 0


def moved(x, action):
    return x + STRIDE * (2 * action - 1)


def step(state, action, world):
    state.x = moved(state.x, action)
    state.count += 1
    state.visits[action] += 1
    return world[0, action], abs(state.x) > 1


def observe(state):
    return state.x, state.visits[1]


def build(start=start, step=step, observe=observe, **changes):
    arguments = {
        "state": {"x": 0.0, "count": 0, "visits": np.zeros(2, int)},
        "observation_space": PLANE,
        "actions": 2,
        "world": [-1, -2],
    }
    return CompiledEnv(Dynamics(start, step, observe), **arguments | changes)


def first_step(env, action=1):
    env.reset(seed=0)
    return env.step(action)


def test_plain_functions_give_an_env_that_follows_them():
    env = build()
    x = env.reset(seed=0)[0][0]
    observation, *rest = env.step(1)
    assert observation.tolist() == pytest.approx([x + 0.25, 1])
    assert rest == [-2, False, False, {}]
    assert env.state["visits"].tolist() == [0, 1]
    check_env(env, skip_render_check=True)


def test_they_give_a_vector_env_too(assert_same_steps):
    sync = SyncVectorEnv([lambda: TimeLimit(build(), 9)] * 5)
    assert min(assert_same_steps(CompiledVectorEnv(build(), 5, 9), sync)) > 0


def test_numba_functions_and_fresh_copies_share_one_compilation():
    jitted = build(*(numba.njit(rule) for rule in (start, step, observe)))
    assert jitted.dynamics.step is build().dynamics.step


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(cloudpickle.dumps(env))])
def test_a_copy_carries_on_alike(clone, rollout):
    env = build()
    first_step(env)
    twin = clone(env)
    assert data_equivalence(rollout(env), rollout(twin), exact=True)


def test_an_edited_constant_reaches_the_next_env_and_not_the_last(monkeypatch):
    old = build()
    monkeypatch.setitem(globals(), "STRIDE", 0.5)
    assert first_step(build())[0][0] - first_step(old)[0][0] == pytest.approx(0.25)


def test_closures_defaults_arrays_and_modules_are_told_apart():
    def name(closed=1, default=1, item=1, setting=1):
        table, config = (np.array([item]),), types.ModuleType("config")
        config.setting = setting

        def bonus(scale=default):
            return scale * closed * table[0][0] * config.setting

        return Snapshot(lambda: bonus())

    snapshots = [name(), name(closed=2), name(default=2), name(item=2), name(setting=2)]
    assert len({each.digest for each in snapshots}) == 5
    assert name().digest == snapshots[0].digest
    assert name(2, 3, 5, 7).function() == 210


def test_continuous_actions_arrive_clipped_and_leave_the_callers_alone(assert_same_steps):
    def push(state, action, world):
        state.x += action[0] - action[1]
        return (action**2).sum(), state.x > 1

    def make():
        return build(step=push, actions=spaces.Box(0, 1, (2,)))

    action = np.array([7.0, 0.5])
    assert first_step(make(), action)[1] == 1.25
    assert action.tolist() == [7, 0.5]
    native = CompiledVectorEnv(make(), 3, 6)
    assert min(assert_same_steps(native, SyncVectorEnv([lambda: TimeLimit(make(), 6)] * 3))) > 0
    assert native.reset() and native.step(np.eye(2, 3).T * 4)[1].tolist() == [1, 1, 0]
    with pytest.raises(ValueError, match="must be finite"):
        native.step([[0, 0], [0, math.inf], [0, 0]])


@pytest.mark.parametrize(
    ("rule", "space", "expected"),
    [
        (lambda state: np.array([state.count, 0.5]), PLANE, [1, 0.5]),
        (lambda state: state.visits, PLANE, [0, 1]),
        (lambda state: state.count * 0.5, spaces.Box(0, 9, (1,)), [0.5]),
        (lambda state: state.count - 3, spaces.Discrete(4, start=-3), -2),
    ],
)
def test_forms_of_observation(rule, space, expected):
    observation = first_step(build(observe=rule, observation_space=space))[0]
    assert observation in space
    np.testing.assert_array_equal(observation, expected)


def misspells(state, action, world):
    state.xx = 1.0
    return 0.0, False


def writes_world(state, action, world):
    world[0, 0] = 1.0
    return 0.0, False


def drift(state):
    state.count += 0.5


def drops_fraction(state, action, world):
    drift(state)
    return 0.0, False


def drops_fraction_in_array(state, action, world):
    state.visits[0] = 0.5
    return 0.0, False


def counts_looks(state):
    state.count += 1
    return 0.0, 0.0


def endless(state, action, world):
    return endless(state, action, world)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"step": print}, "step must be a plain or numba function"),
        ({"step": lambda state, action: 0}, r"step must take \(state, action, world\)"),
        ({"step": misspells}, r"(?s)cannot compile step.*fields are: x, count, visits.*xx"),
        ({"step": writes_world}, "(?s)cannot compile step.*readonly"),
        ({"step": lambda s, a, w: (sys.getrefcount(a), False)}, "(?s)compile step.*getrefcount"),
        ({"step": lambda s, a, w: (undefined, False)}, "(?s)compile step.*undefined"),  # noqa: F821
        ({"step": lambda s, a, w: -1.0}, r"must return \(reward, terminated\)"),
        ({"step": lambda s, a, w: (False, -1.0)}, r"must return \(reward, terminated\)"),
        ({"step": lambda s, a, w: (0.0, False, False)}, r"must return \(reward, terminated\)"),
        ({"step": lambda s, a, w: (np.random.normal(), False)}, "ignores the env's seed"),  # noqa: NPY002
        ({"step": lambda s, a, w: (random.random(), False)}, "ignores the env's seed"),
        ({"step": lambda s, a, w: (rand(), False)}, "ignores the env's seed"),  # noqa: NPY002
        ({"step": drops_fraction}, r"writes a float to state.count \(.*test_user_rules.py, line"),
        ({"step": drops_fraction_in_array}, "writes a float to an array of the state"),
        ({"step": endless}, "endless calls itself"),
        ({"start": lambda state, world: 0.5}, "return nothing"),
        ({"observe": counts_looks}, "observe must only read the state"),
        ({"observe": lambda state: (1.0, 2.0, 3.0)}, "observe returns 3 numbers"),
        ({"observe": lambda state: None}, "a tuple or a flat array"),
        ({"observation_space": spaces.Discrete(3)}, "observe must return an int"),
    ],
)
def test_mistakes_in_rules_are_named_when_the_env_is_built(rules, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build(**rules)


@numba.njit
def unchecked_lookup(table, index):
    return table[0, index]


def faulty_step(state, action, world):
    if action == 1:
        return unchecked_lookup(world, 10**12), False
    if action == 2:
        return 1 / state.count, False
    state.count = action
    return (math.nan if action == 3 else 0.0), False


def faulty_observe(state):
    if state.count == 4:
        return np.array([0.0, 1e39])
    if state.count == 5:
        return np.array([math.nan, 0.0])
    if state.count == 6:
        return np.array([uniform(state, 0, 1), 0.0])
    return np.zeros(10**4 if state.count == 7 else 2)


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (1, IndexError, "out of bounds"),
        (2, ZeroDivisionError, "division by zero"),
        (3, ValueError, "reward that is NaN"),
        (4, ValueError, "more than float32 holds"),
        (5, ValueError, "gave NaN"),
        (6, ValueError, "must not draw"),
        (7, ValueError, "must return 2 numbers"),
    ],
)
def test_faults_while_running_raise_in_both_faces(action, error, message):
    env = build(step=faulty_step, observe=faulty_observe, actions=8)
    for face, actions in ((CompiledVectorEnv(env, 2), [0, action]), (env, action)):
        with pytest.raises(error, match=message):
            first_step(face, actions)


def test_a_discrete_observation_outside_its_space_raises():
    env = build(
        observe=lambda state: state.count - 3, observation_space=spaces.Discrete(4, start=-3)
    )
    env.reset(seed=0)
    assert [env.step(action)[0] for action in (0, 1, 0)] == [-2, -1, 0]
    with pytest.raises(ValueError, match="outside Discrete"):
        env.step(1)


def test_a_rules_own_exception_reaches_the_caller():
    def refuses(state, action, world):
        if action:
            raise RuntimeError("no action", action)
        return 0.0, False

    with pytest.raises(RuntimeError, match="no action"):
        first_step(build(step=refuses))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"state": [0.0]}, "state must map"),
        ({"state": {"x": "0"}}, r"state\['x'\] must be a number"),
        ({"state": {"stream": 0}}, "cannot be called 'stream'"),
        ({"state": {"my x": 0}}, "cannot be called 'my x'"),
        ({"state": {"x": np.zeros(checks.MAX_STATE_NUMBERS + 1)}}, "must be at most"),
        ({"world": np.zeros((2, 2, 2))}, "at most 2 dimensions"),
        ({"world": []}, "world must be a number"),
        ({"actions": 0}, "actions must be at least 1"),
        ({"actions": spaces.MultiDiscrete([2, 2])}, "actions must be a count"),
        ({"actions": spaces.Box(0, 1, (2, 2))}, "one-dimensional"),
        ({"observation_space": spaces.Box(0, 1, (2,), np.float64)}, "float32 Box"),
        ({"protocol": (10, 100)}, "protocol must be"),
    ],
)
def test_bad_arguments_are_named(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build(**changes)


def test_built_in_rules_are_checked_against_someone_elses_space():
    car = MountainCar()
    state = {name: car.state[name] for name in car.states.dtype.names[1:]}
    with pytest.raises(ValueError, match="observe returns 2 numbers"):
        CompiledEnv(car.dynamics, state, spaces.Box(0, 1, (1,)), 3)


def test_what_kernels_rely_on_cannot_be_swapped():
    env = build()
    for name in ("states", "world", "dynamics"):
        with pytest.raises(AttributeError):
            setattr(env, name, None)


@pytest.mark.parametrize("name", ["observation_space", "action_space"])
def test_a_space_that_no_longer_fits_the_rules_is_refused(name):
    def make():
        env = MountainCar()
        setattr(env, name, spaces.Discrete(9))
        return env

    for use in (lambda: CompiledVectorEnv(make()), lambda: evaluate(make, runs=1)):
        with pytest.raises(ValueError, match="has been changed to Discrete"):
            use()


def test_a_draw_method_adds_rgb_array_to_a_classs_own_render_modes():
    class Printed(CompiledEnv):
        metadata = {"render_modes": ["ansi"], "render_fps": 2}  # noqa: RUF012

    class Drawn(Printed):
        draw = MountainCar.draw

    assert Printed.metadata["render_modes"] == ["ansi"]
    assert Drawn.metadata == {"render_modes": ["ansi", "rgb_array"], "render_fps": 2}
