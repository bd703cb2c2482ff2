import math

import numba
import numpy as np
import pytest

from grnm_gym.compiled.trig import clip, exp, log, sine_cosine, wrap_angle

EDGES = np.arange(-600, 601) * (np.pi / 2)
ANGLES = np.concatenate(
    [
        np.random.default_rng(0).uniform(-1000, 1000, 100_000),
        np.linspace(-7, 7, 100_001),
        *(np.nextafter(EDGES, toward) for toward in (-np.inf, EDGES, np.inf)),
    ]
)


@numba.njit
def applied(angles):
    results = np.empty((3, len(angles)))
    for i, angle in enumerate(angles):
        results[0, i], results[1, i] = sine_cosine(angle)
        results[2, i] = wrap_angle(angle)
    return results


def test_sine_and_cosine_are_within_their_stated_error_of_numpys():
    sines, cosines, _ = applied(ANGLES)
    assert abs(sines - np.sin(ANGLES)).max() < 1e-15
    assert abs(cosines - np.cos(ANGLES)).max() < 1e-15


def test_one_angle_alone_rounds_as_it_does_in_a_vectorised_loop():
    alone = [applied(ANGLES[i : i + 1]) for i in range(500)]
    np.testing.assert_array_equal(np.hstack(alone), applied(ANGLES[:500]))


def test_a_wrapped_angle_is_the_same_angle_within_half_a_turn():
    wrapped = applied(ANGLES)[2]
    assert abs(wrapped).max() < np.pi + 1e-12
    assert abs(np.exp(1j * wrapped) - np.exp(1j * ANGLES)).max() < 1e-12
    assert applied(np.array([np.pi, -np.pi, 0.5]))[2].tolist() == [-np.pi, -np.pi, 0.5]


@pytest.mark.parametrize(
    ("value", "expected"), [(-3, -1), (0.5, 0.5), (2, 2), (math.inf, 2), (math.nan, -1)]
)
def test_clip(value, expected):
    assert clip(value, -1, 2) == expected


def test_log_and_exp_are_within_their_stated_error_of_numpys():
    @numba.njit
    def both(powers, numbers):
        for i in range(len(powers)):
            powers[i], numbers[i] = exp(powers[i]), log(numbers[i])

    powers = np.concatenate([np.linspace(-690, 700, 20_001), np.linspace(-1, 1, 20_001), [0.0]])
    numbers = np.exp(powers)
    exps, logs = powers.copy(), numbers.copy()
    both(exps, logs)
    np.testing.assert_allclose(exps, numbers, rtol=1e-13)
    np.testing.assert_allclose(logs, np.log(numbers), rtol=1e-15)
    assert (exps[-1], logs[-1]) == (1, 0)
