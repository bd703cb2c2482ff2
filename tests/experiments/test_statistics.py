import math

import numpy as np
import pytest
from scipy import stats

from grnm_gym.experiments import statistics

RANDOM = np.random.default_rng(0)
OURS, THEIRS = RANDOM.normal(1, 2, 203).round(1), RANDOM.exponential(1, 203).round(1)


def test_values_match_scipy():
    assert statistics.mean(OURS).value == pytest.approx(OURS.mean())
    assert statistics.interquartile_mean(OURS).value == pytest.approx(stats.trim_mean(OURS, 0.25))
    wins = stats.mannwhitneyu(OURS, THEIRS).statistic
    assert statistics.chance_of_improvement(OURS, THEIRS).value == pytest.approx(wins / 203**2)


@pytest.mark.parametrize(
    ("ours", "plain"),
    [
        (statistics.difference, lambda a, b: a.mean() - b.mean()),
        (statistics.chance_of_improvement, lambda a, b: np.sign(a[:, None] - b).mean() / 2 + 0.5),
        (statistics.worst_tenth_difference, lambda a, b: np.mean((np.sort(a) - np.sort(b))[:21])),
        (lambda a, b: statistics.regret_ratio(a, b, 5), lambda a, b: (5 - a).sum() / (5 - b).sum()),
    ],
)
def test_intervals_match_scipys_bootstrap(ours, plain):
    found = ours(OURS, THEIRS)
    options = {"paired": True, "vectorized": False, "method": "percentile", "n_resamples": 2000}
    expected = stats.bootstrap((OURS, THEIRS), plain, rng=1, **options).confidence_interval
    assert found.value == pytest.approx(plain(OURS, THEIRS))
    assert found[1:] == pytest.approx(tuple(expected), abs=0.07 * (expected.high - expected.low))


def test_intervals_cover_the_truth_even_with_ten_lives():
    intervals = [statistics.mean(row) for row in np.random.default_rng(1).normal(size=(600, 10))]
    assert 0.925 < np.mean([each.low < 0 < each.high for each in intervals]) < 0.975


def test_pairing_cancels_the_luck_of_a_seed():
    assert statistics.difference(OURS + 0.01, OURS) == pytest.approx((0.01, 0.01, 0.01))


def test_the_mean_regret_ratio_is_geometric():
    ratio = statistics.mean_regret_ratio([[-2, -2], [8, 8]], [[-1, -1], [-6, -6]], [0, 10])
    assert ratio == pytest.approx((0.5, 0.5, 0.5))  # √(2 · 1/8)


def test_a_best_score_that_is_beaten_gives_no_ratio():
    assert math.isnan(statistics.regret_ratio([2, 3], [3, 4], best=1).value)


@pytest.mark.filterwarnings("error")
def test_a_diverged_life_counts_as_the_worst():
    scores = np.r_[-np.inf, OURS[1:]]
    assert statistics.mean(scores)[:2] == (-np.inf, -np.inf)
    assert np.isfinite(statistics.interquartile_mean(scores)).all()
    assert statistics.regret_ratio(scores, THEIRS, 5).value == np.inf


def test_one_life_gives_no_interval():
    assert f"{statistics.mean([3]):.1f}" == "3.0"
    assert f"{statistics.mean([3, 5]):.1f}" == "4.0 [3.0, 5.0]"


@pytest.mark.parametrize("scores", [[], [[1, 2]], [1, np.nan], [1, 2, 3]])
def test_bad_scores_are_refused(scores):
    with pytest.raises(ValueError, match="scores"):
        statistics.difference(scores, [1, 2])
