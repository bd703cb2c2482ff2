import numba
import numpy as np
import pytest
from scipy import stats

from grnm_gym.compiled import lanes
from grnm_gym.compiled.lanes import load, store


@pytest.mark.parametrize(("width", "dtype"), [(2, np.float64), (8, np.float64), (16, np.float32)])
def test_every_operation_agrees_with_numpy(width, dtype):
    @numba.njit
    def compute(values, out):
        a, b = load(values, 1, width), load(values, 1 + width, width)
        running = lanes.filled(values[0], width)
        running += a
        results = (
            *(a + b, a - b, a * b, a / b, 2 - a, a / 4, running, lanes.magnitude(a)),
            *(lanes.multiply_add(a, b, 3), lanes.where(a > b, a, 0)),
            lanes.where(lanes.only(1, width), 9.0, b),
        )
        for row in range(len(results)):
            store(out, row * width, results[row])
        return lanes.bits(a > b), lanes.bits(a < 0), lanes.bits(a == b)

    rng = np.random.default_rng(width)
    for _ in range(20):
        # Eighths make every product exact, fused or not, and make ties common.
        values = (rng.choice([-5, -2, -1, 1, 3, 7], 1 + 2 * width) / 8).astype(dtype)
        a, b = values[1:].reshape(2, width)
        out = np.zeros((12, width), dtype)
        masks = compute(values, out)
        expected = [a + b, a - b, a * b, a / b, 2 - a, a / 4, values[0] + a, abs(a), a * b + 3]
        expected += [np.where(a > b, a, 0), np.where(np.arange(width) == 1, 9, b), 0 * a]
        np.testing.assert_array_equal(out, expected)
        assert list(masks) == [mask @ 2 ** np.arange(width) for mask in (a > b, a < 0, a == b)]


@pytest.mark.parametrize("width", [1, 4, 16])
def test_the_total_agrees_with_numpy(width):
    @numba.njit
    def total(values):
        return lanes.total(load(values, 0, width))

    values = np.random.default_rng(width).normal(size=width)
    assert total(values) == pytest.approx(values.sum(), abs=1e-14)


def test_the_largest_lane_and_the_bits_of_a_mask_agree_with_numpy():
    @numba.njit
    def inspect(values, number):
        row = lanes.as_float64(load(values, 0, 8))
        chosen = lanes.where(lanes.mask_of(number, 8), row, -np.inf)
        return lanes.largest(chosen), lanes.take_lowest(number)

    rng = np.random.default_rng(0)
    for number in rng.integers(1, 256, 50).tolist():
        values, places = (
            rng.normal(size=8).astype(np.float32),
            np.flatnonzero(number >> np.r_[:8] & 1),
        )
        assert inspect(values, number) == (
            values[places].max(),
            (places[0], number - 2 ** places[0]),
        )
    assert inspect(values, -(2**63))[1] == (63, 0)


def test_each_lane_draws_from_its_own_stream():
    @numba.njit
    def fill(streams, out):
        for row in range(len(out)):
            store(out, 8 * row, lanes.draw(streams, 0, 8))

    streams = np.random.default_rng(0).integers(2**32, size=8, dtype=np.uint32)
    out = np.empty((5000, 8), np.float32)
    fill(streams, out)
    assert out.min() >= 0 and out.max() < 1
    assert stats.kstest(out.ravel(), "uniform").pvalue > 1e-3
    assert abs(np.corrcoef(out.T) - np.eye(8)).max() < 0.06


def test_bounds_checks_cover_both_ends_of_a_load():
    @numba.njit(boundscheck=True)
    def total(values, start):
        return lanes.total(load(values, start, 4))

    assert total(np.ones(6), 2) == 4
    for start in (-1, 3):
        with pytest.raises(IndexError):
            total(np.ones(6), start)


def test_lanes_of_both_precisions_can_be_filled_in_one_process():
    def add(values, out):
        store(out, 0, lanes.filled(values[0], 32) + load(values, 0, 32))

    for dtype in (np.float32, np.float64, np.uint32, np.float32, np.float64):
        values, out = np.arange(3, 35, dtype=dtype), np.zeros(32, dtype)
        numba.njit(add)(values, out)
        np.testing.assert_array_equal(out, values + 3)
