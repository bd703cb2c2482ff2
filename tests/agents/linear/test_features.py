"""Tile coding and tables, for every supported space."""

import itertools
import math
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import grnm_gym as grnm

SQUARE = spaces.Box(0, 1, (2,))


def assert_same_features(agent, observations, named_features):
    """The agent's features are the named ones, whatever numbers it gives them."""
    pairs = {
        pair
        for observation in observations
        for pair in zip(
            agent.active_features(observation), named_features(observation), strict=True
        )
    }
    indices, names = map(set, zip(*pairs, strict=True))
    assert len(pairs) == len(indices) == len(names)
    assert 0 <= min(indices) <= max(indices) < len(agent.weights)


def test_two_dimensions_are_tiled_as_the_method_says(env_with):
    low, high = np.array([-1.2, -0.07]), np.array([0.6, 0.07])
    agent = grnm.Sarsa(env_with(spaces.Box(low, high, dtype=np.float64)))
    points = [*np.random.default_rng(0).uniform(low, high, (3000, 2)), low, high]

    def tiles(point):
        scaled = (point - low) / (high - low)
        return [(k, *(min(9, math.floor((91 * x + k) / 10)) for x in scaled)) for k in range(10)]

    assert agent.weights.shape == (1000, 3)
    assert_same_features(agent, points, tiles)


def test_more_dimensions_are_shifted_by_odd_multiples(env_with):
    counts = (6, 3, 4, 2)
    agent = grnm.Sarsa(env_with(spaces.Box(0, 1, (2, 2))), tiles=counts, tilings=7, bias=True)

    def tile(x, count, shift):
        return min(count - 1, math.floor((((count - 1) * 7 + 1) * x + shift % 7) / 7))

    def tiles(point):
        axes = list(zip(point.ravel(), counts, (1, 3, 5, 7), strict=True))
        return [(k, *(tile(x, n, odd * k) for x, n, odd in axes)) for k in range(7)] + ["bias"]

    assert_same_features(agent, np.random.default_rng(0).random((2000, 2, 2)), tiles)


def test_observations_beyond_the_bounds_count_as_at_them(env_with):
    agent = grnm.Sarsa(env_with(SQUARE))
    for far in (1e-9, 1.0, 1e30, np.finfo(float).max):
        for beyond, at in [((1 + far, 1 + far), (1, 1)), ((-far, 1 + far), (0, 1))]:
            assert (agent.active_features(np.array(beyond)) == agent.active_features(at)).all()


@pytest.mark.parametrize(
    ("space", "observations"),
    [
        (spaces.Discrete(5, start=-2), range(-2, 3)),
        (spaces.MultiDiscrete([2, 3], start=[1, -1]), itertools.product((1, 2), (-1, 0, 1))),
        (spaces.MultiBinary(2), itertools.product((0, 1), repeat=2)),
        (spaces.Tuple([spaces.Discrete(3)] * 2), itertools.product(range(3), repeat=2)),
        (
            spaces.Dict(a=spaces.Discrete(2), b=spaces.Tuple([spaces.Discrete(3)])),
            [{"b": (b,), "a": a} for a in range(2) for b in range(3)],
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_each_discrete_state_has_a_row_of_its_own(env_with, space, observations):
    agent = grnm.Sarsa(env_with(space))
    rows = [agent.active_features(observation).item() for observation in observations]
    assert sorted(rows) == list(range(len(agent.weights)))


def test_a_mixed_space_generalises_only_along_its_continuous_parts(env_with):
    space = spaces.Dict(room=spaces.Discrete(3), x=spaces.Box(0, 1, ()))
    agent = grnm.Sarsa(env_with(space))

    def tiles(seen):
        return [(k, seen["room"], min(9, math.floor((91 * seen["x"] + k) / 10))) for k in range(10)]

    space.seed(0)
    assert_same_features(agent, [space.sample() for _ in range(500)], tiles)


def test_hashing_keeps_the_tiles_and_spreads_them(env_with):
    exact = grnm.Sarsa(env_with(SQUARE), tiles=60)
    hashed = grnm.Sarsa(env_with(SQUARE), tiles=60, table_size=12_000)
    assert hashed.features.hashed and len(hashed.weights) <= 12_000 < len(exact.weights)
    points = np.random.default_rng(0).random((600, 2))
    tiles, rows = (np.ravel([a.active_features(p) for p in points]) for a in (exact, hashed))
    assert len(set(zip(tiles, rows, strict=True))) == len(set(tiles))  # a tile has one row
    size = len(hashed.weights)
    by_chance = size * (1 - (1 - 1 / size) ** len(set(tiles)))
    assert len(set(rows)) == pytest.approx(by_chance, rel=0.05)


@pytest.mark.parametrize(
    "space", [spaces.Discrete(10**18, start=5), spaces.MultiDiscrete([1000] * 4)], ids=str
)
def test_a_huge_discrete_space_is_hashed(env_with, space):
    agent = grnm.Sarsa(env_with(space), table_size=2**16)
    space.seed(0)
    states = [space.sample() for _ in range(100)]
    rows = {agent.active_features(state + step).item() for state in states[:1] for step in (0, 1)}
    rows |= {agent.active_features(state).item() for state in states}
    assert agent.features.hashed and len(rows) > 95 and max(rows) < 2**16


def test_unbounded_dimensions_are_named():
    env = gym.make("CartPole-v1")
    with pytest.raises(ValueError, match=r"dimensions \[1, 3\] are unbounded.*bounds="):
        grnm.Sarsa(env)
    with pytest.raises(ValueError, match=r"dimensions \[3\]"):
        grnm.Sarsa(env, bounds={1: (-3, 3)})


def test_the_forms_of_bounds_agree(env_with):
    env = env_with(spaces.Box(-3.4e38, 3.4e38, (2,)))
    with pytest.raises(ValueError, match=r"\[0, 1\] are unbounded"):
        grnm.Sarsa(env)
    expected = grnm.Sarsa(env_with(SQUARE)).active_features((0.3, 0.8))
    for bounds in [(0, 1), ([0, 0], [1, 1]), SQUARE, {0: (0, 1), 1: (0, 1)}]:
        assert (grnm.Sarsa(env, bounds=bounds).active_features((0.3, 0.8)) == expected).all()


@pytest.mark.parametrize(
    ("space", "settings", "cause"),
    [
        (spaces.Text(5), {}, "not supported"),
        (spaces.Tuple([SQUARE, spaces.Sequence(SQUARE)]), {}, "Sequence.*not supported"),
        (spaces.Dict(), {}, "dimensions"),
        (spaces.Discrete(5), {"tiles": 3}, "tiles= has no effect"),
        (SQUARE, {"tiles": (3, 3, 3)}, "3 entries for 2"),
        (SQUARE, {"tiles": 0}, "tiles must be at least 1"),
        (SQUARE, {"bounds": {2: (0, 1)}}, "dimension 2"),
        (SQUARE, {"bounds": (1, 0)}, "low < high"),
        (SQUARE, {"bounds": (0, float("nan"))}, "low < high"),
        (SQUARE, {"bounds": 3}, "bounds must be"),
        (SQUARE, {"bias": "no"}, "True or False"),
    ],
)
def test_bad_features_are_named(env_with, space, settings, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        grnm.Sarsa(env_with(space), **settings)


@pytest.mark.parametrize(
    ("space", "observation"),
    [
        (spaces.Discrete(5, start=1), 0),
        (spaces.Discrete(5), 5),
        (spaces.Discrete(5), 1.5),
        (spaces.MultiDiscrete([2, 3]), [0, 3]),
        (spaces.MultiDiscrete([2, 3]), [0, 1.5]),
        (spaces.Tuple([spaces.Discrete(3)] * 2), (1, 1, 1)),
        (spaces.Dict(a=spaces.Discrete(2)), {"b": 0}),
        (SQUARE, None),
        (SQUARE, [10**400, 0]),
    ],
)
def test_an_observation_that_does_not_fit_is_refused(env_with, space, observation):
    with pytest.raises(ValueError, match="does not fit"):
        grnm.Sarsa(env_with(space)).act(observation)


@pytest.mark.parametrize(
    ("space", "actions", "settings"),
    [
        (SQUARE, 3, {"table_size": 10**12}),
        (SQUARE, 3, {"tiles": 10**12}),
        (SQUARE, 3, {"tilings": 10**9}),
        (SQUARE, 10**9, {}),
        (spaces.Box(0, 255, (210, 160, 3)), 3, {}),
        (spaces.MultiDiscrete([10**12, 2]), 3, {}),
    ],
)
def test_limits_are_refused_before_allocating(env_with, space, actions, settings):
    build = grnm.Sarsa
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"at most|limit"):
            build(env_with(space, actions), **settings)
        assert tracemalloc.get_traced_memory()[1] < 100_000
    finally:
        tracemalloc.stop()
