"""Each task's rules against Gymnasium's, or against a plain restatement of them."""

import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from grnm_gym.envs.catalogue import protocol_of

MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1), (0, 0)]
SUTTON = [".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."]
DISCS = {(-45, -45): 1, (-40, -45): 2, (-35, 30): 3, (-15, 10): 4, (0, 0): 5}
DISCS |= {(5, 15): 6, (25, 30): 7, (40, 35): 8, (45, 45): 9, (49, 49): 15}


def bare(env_id, **arguments):
    env = gym.make(env_id, **arguments).unwrapped
    env.reset(seed=0)
    return env


def step_from(env, action, **state):
    """Return the exact new values of the given fields, the reward and whether it terminated."""
    for name, value in state.items():
        env.state[name] = value
    observation, reward, terminated, truncated, _ = env.step(action)
    reached = np.array([env.state[name] for name in state])
    if isinstance(observation, np.ndarray):
        np.testing.assert_array_equal(observation, reached.astype(np.float32))
    assert not truncated
    return reached, reward, terminated


def assert_uniform(values, low, high):
    assert low <= min(values) and max(values) <= high
    assert stats.kstest(values, stats.uniform(low, high - low).cdf).pvalue > 1e-6


def starts(env, count=3000):
    return np.array([env.reset()[0] for _ in range(count)], float)


@pytest.mark.parametrize("goal", [0.5, 0.6])
def test_mountain_car_steps_as_gymnasiums(goal):
    ours, theirs = bare("grnm/MountainCar-v0", goal=goal), bare("MountainCar-v0")
    theirs.goal_position = goal
    rng, stops, ends = np.random.default_rng(0), 0, 0
    for position, velocity in rng.uniform([-1.2, -0.07], [0.6, 0.07], (3000, 2)):
        action, theirs.state = int(rng.integers(3)), (position, velocity)
        reached, *outcome = step_from(ours, action, position=position, velocity=velocity)
        assert tuple(outcome) == theirs.step(action)[1:3]
        np.testing.assert_allclose(reached, theirs.state, rtol=0, atol=1e-15)
        stops, ends = stops + (reached[1] == 0), ends + outcome[1]
    assert stops > 10 and ends > 10


def test_mountain_car_starts():
    assert np.unique(starts(bare("grnm/MountainCar-v0")), axis=0).tolist() == [[-0.5, 0]]
    positions, velocities = starts(bare("grnm/MountainCar-v0", random_start=True)).T
    assert_uniform(positions, -0.6, -0.4)
    assert not velocities.any()


def test_acrobot_steps_as_gymnasiums():
    ours, theirs = bare("grnm/Acrobot-v0"), bare("Acrobot-v1")
    rng, top = np.random.default_rng(0), np.pi * np.array([1, 1, 4, 9])
    names, ends, clipped = ("angle1", "angle2", "velocity1", "velocity2"), 0, 0
    for state in rng.uniform(-top, top, (2000, 4)):
        action, theirs.state = int(rng.integers(3)), state
        reached, *outcome = step_from(ours, action, **dict(zip(names, state, strict=True)))
        assert outcome == [-1, theirs.step(action)[2]]
        np.testing.assert_allclose(reached, theirs.state, rtol=0, atol=1e-8)
        ends, clipped = ends + outcome[1], clipped + (abs(reached) == top).any()
    assert ends > 10 and clipped > 10


def test_acrobot_starts_near_rest():
    values = starts(bare("grnm/Acrobot-v0"))
    for column in values.T:
        assert_uniform(column, -0.1, 0.1)
    assert abs(np.corrcoef(values.T) - np.eye(4)).max() < 0.1


def test_the_pendulum_follows_its_equations():
    env, rng = bare("grnm/SwingPendulum-v0"), np.random.default_rng(0)
    assert env.reset()[0].tolist() == [np.float32(np.pi / 2), 0]
    for angle, velocity in rng.uniform([-np.pi, -25 * np.pi], [np.pi, 25 * np.pi], (2000, 2)):
        action = int(rng.integers(3))
        reached, reward, terminated = step_from(env, action, angle=angle, velocity=velocity)
        velocity = 0.99 * velocity + 9.8 * math.sin(angle) + (-2, 0, 2)[action]
        velocity = min(max(velocity, -25 * math.pi), 25 * math.pi)
        angle = math.remainder(angle + 0.01 * velocity, 2 * math.pi)
        np.testing.assert_allclose([*reached, reward], [angle, velocity, math.cos(angle)], 0, 1e-13)
        assert not terminated


@pytest.mark.parametrize(("env_id", "border"), [("grnm/Maze-v0", 0), ("grnm/CostMaze-v0", 1)])
def test_every_move_of_the_mazes(env_id, border):
    env, width = bare(env_id), 9 + 2 * border
    cells = {(r, c): cell for r, row in enumerate(SUTTON) for c, cell in enumerate(row)}
    assert (env.observation_space.n, env.action_space.n) == ((88, 5) if border else (54, 4))
    assert env.reset()[0] == (2 + border) * width + border
    for row, column in (place for place, cell in cells.items() if cell in ".S"):
        for action, (right, up) in enumerate(MOVES[: env.action_space.n]):
            target = (row - up, column + right)
            target = (row, column) if cells.get(target, "#") == "#" else target
            arrived = cells[target] == "G"
            env.state["row"], env.state["column"] = row + border, column + border
            index = (target[0] + border) * width + target[1] + border
            assert env.step(action)[:3] == (index, -1 if border else arrived, arrived)


def puddle_depth(point):
    def distance(a, b):
        a, b = np.array(a), np.array(b)
        share = np.clip((point - a) @ (b - a) / ((b - a) @ (b - a)), 0, 1)
        return np.linalg.norm(point - a - share * (b - a))

    return max(0, 10 - distance((10, 75), (45, 75)), 10 - distance((45, 40), (45, 80))) / 100


def test_puddle_world_pays_and_ends_by_where_it_lands():
    env, rng = bare("grnm/PuddleWorld-v0"), np.random.default_rng(0)
    assert env.reset()[0].tolist() == [20, 40]
    outcomes = []
    for x, y in [*rng.uniform(0, 100, (3000, 2)), *[(30, 74), (98, 98)] * 4]:
        reached, reward, terminated = step_from(env, int(rng.integers(4)), x=x, y=y)
        assert reward == pytest.approx(-1 - 400 * puddle_depth(reached), abs=1e-12)
        assert terminated == (reached.sum() >= 190)
        outcomes.append((reward < -30, terminated))
    assert np.sum(outcomes, axis=0).min() > 3


@pytest.mark.parametrize(
    ("env_id", "arguments", "noise"),
    [
        ("grnm/PuddleWorld-v0", {}, 0.1),
        ("grnm/PuddleWorld-v0", {"step_size": 5}, 0.1),
        ("grnm/RewardField-v0", {}, 0.05),
    ],
)
def test_moves_have_independent_uniform_noise_and_stop_at_walls(env_id, arguments, noise):
    env = bare(env_id, **arguments)
    actions = np.arange(3000) % env.action_space.n
    reached = np.array([step_from(env, action, x=20, y=20)[0] for action in actions])
    errors = reached - 20 - np.array(MOVES)[actions] * arguments.get("step_size", 1)
    for column in errors.T:
        assert_uniform(column, -noise, noise)
    assert abs(np.corrcoef(errors.T)[0, 1]) < 0.1
    low, high = env.observation_space.low[0], env.observation_space.high[0]
    for action, wall in enumerate([low, high, low, high]):
        x, y = (wall, 20) if action < 2 else (20, wall)
        assert step_from(env, action, x=x, y=y)[0][action // 2] == wall


def test_puddle_worlds_random_starts_fill_the_square_but_not_the_goal():
    points = starts(bare("grnm/PuddleWorld-v0", random_start=True), 3000)
    assert 183 < points.sum(axis=1).max() < 190
    assert_uniform(points[points[:, 1] < 90, 0], 0, 100)


def test_the_reward_field_pays_within_each_disc():
    env, rng, paid = bare("grnm/RewardField-v0"), np.random.default_rng(0), set()
    for centre in DISCS:
        for x, y in np.clip(centre + rng.uniform(-2, 2, (150, 2)), -50, 50):
            assert env.reset()[0].tolist() == [-49, -49]
            reached, reward, terminated = step_from(env, 4, x=x, y=y)
            found = sum(value for at, value in DISCS.items() if math.dist(reached, at) <= 1.2)
            assert (reward, terminated) == (pytest.approx(found - 0.1), False)
            after = env.step(0)[1:3]
            assert after == (14.9, True) if found == 15 else not after[1]
            paid.add(found)
    assert paid == {0, *DISCS.values()}


@pytest.mark.parametrize(
    ("env_id", "arguments", "best"),
    [
        ("grnm/MountainCar-v0", {"goal": 0.5}, None),
        ("grnm/MountainCar-v0", {"random_start": True}, None),
        ("grnm/PuddleWorld-v0", {"step_size": 5}, None),
        ("grnm/Maze-v0", {"layout": ["S..G"]}, -3),
        ("grnm/CostMaze-v0", {"layout": ["S..G"]}, -3),
    ],
)
def test_a_changed_task_does_not_keep_the_usual_best_score(env_id, arguments, best):
    assert protocol_of(gym.make(env_id, **arguments)).best == best


@pytest.mark.parametrize(
    ("env_id", "name", "value"),
    [
        ("grnm/MountainCar-v0", "goal", 0.7),
        ("grnm/MountainCar-v0", "goal", math.nan),
        ("grnm/MountainCar-v0", "random_start", "false"),
        ("grnm/PuddleWorld-v0", "step_size", 0),
        ("grnm/Maze-v0", "layout", 7),
    ],
)
def test_bad_settings_are_refused_by_name(env_id, name, value):
    with pytest.raises((ValueError, TypeError), match=f"{name} must be"):
        gym.make(env_id, **{name: value})
