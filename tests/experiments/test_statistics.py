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
        (statistics.worst_tenth_difference, lambda a, b: np.mean((np.sort(a) - np.sort(b))[:41])),
        (lambda a, b: statistics.regret_ratio(a, b, 5), lambda a, b: (5 - a).sum() / (5 - b).sum()),
    ],
)
def test_with_many_lives_intervals_match_scipys_bootstrap(ours, plain):
    random = np.random.default_rng(2)
    pair = random.normal(1, 1, 410).round(1) + random.normal(0, 0.5, (2, 410)).round(1)
    found = ours(*pair)
    options = {"paired": True, "vectorized": False, "method": "percentile", "n_resamples": 1000}
    expected = stats.bootstrap(tuple(pair), plain, rng=1, **options).confidence_interval
    assert found.value == pytest.approx(plain(*pair))
    assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=0.3)


SHAPES = {"normal": lambda random, size: random.normal(-9, 1, size)}
SHAPES["skewed"] = lambda random, size: -random.exponential(size=size)
INTERVALS = {
    "mean": lambda a, b: statistics.mean(a),
    "iqm": lambda a, b: statistics.interquartile_mean(a),
    "gain": statistics.difference,
    "chance": statistics.chance_of_improvement,
    "worst tenth": statistics.worst_tenth_difference,
    "ratio": lambda a, b: statistics.regret_ratio(a, b, 0),
    "ratio on shared seeds": lambda a, b: statistics.mean_regret_ratio([a] * 3, [b] * 3, [0] * 3),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", INTERVALS)
def test_intervals_cover_the_truth_from_two_lives_up(name, shape):
    random = np.random.default_rng(1)

    def trial(runs):
        return INTERVALS[name](*SHAPES[shape](random, (2, runs)) * [[1], [1.3]])

    truth = trial(200_000).value
    for runs in (2, 3, 5, 30):
        _, low, high = np.transpose([trial(runs) for _ in range(400)])
        assert np.mean((low <= truth) & (truth <= high)) > 0.89, runs  # 0.94, less four errors


@pytest.mark.parametrize("runs", [2, 3, 4, 10])
@pytest.mark.parametrize("outcomes", [range(1000), [0, 1], [-np.inf, 0, 1, 2]])
def test_equal_methods_are_seldom_called_different(outcomes, runs):
    trials = np.random.default_rng(0).choice(outcomes, (800, 2, runs))
    _, low, high = np.transpose([statistics.difference(*pair) for pair in trials])
    assert np.mean((low > 0) | (high < 0)) < 0.08


@pytest.mark.parametrize(("runs", "gap"), [(3, 15), (5, 4), (100, 0.45)])
def test_a_real_gap_is_found(runs, gap):
    trials = np.random.default_rng(0).normal([[gap], [0]], size=(200, 2, runs))
    assert np.mean([statistics.difference(*pair).low > 0 for pair in trials]) > 0.7


def test_pairing_cancels_the_luck_of_a_seed():
    assert statistics.difference(OURS + 0.01, OURS) == pytest.approx((0.01, 0.01, 0.01))


def test_the_mean_regret_ratio_is_geometric():
    ratio = statistics.mean_regret_ratio([[-2] * 4, [8] * 5], [[-1] * 4, [-6] * 5], [0, 10])
    assert ratio == pytest.approx((0.5, 0.5, 0.5))  # √(2 · 1/8)


def test_a_best_score_that_is_beaten_gives_no_ratio():
    assert math.isnan(statistics.regret_ratio([2, 3], [3, 4], best=1).value)


@pytest.mark.filterwarnings("error")
def test_a_diverged_life_counts_as_the_worst():
    scores = np.r_[-np.inf, OURS[1:]]
    assert statistics.mean(scores)[:2] == (-np.inf, -np.inf)
    assert np.isfinite(statistics.interquartile_mean(scores)).all()
    assert statistics.regret_ratio(scores, THEIRS, 5).value == np.inf


def test_one_life_gives_no_interval_and_a_tie_of_two_no_bound():
    assert f"{statistics.mean([3]):.1f}" == "3.0"
    assert f"{statistics.mean([3, 3]):.1f}" == "3.0 [-inf, inf]"


@pytest.mark.parametrize("scores", [[], [[1, 2]], [1, np.nan], [1, 2, 3]])
def test_bad_scores_are_refused(scores):
    with pytest.raises(ValueError, match="scores"):
        statistics.difference(scores, [1, 2])
