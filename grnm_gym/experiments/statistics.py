"""Summaries of scores, with 95% intervals that hold from two lives up. Higher scores are better.

Two arrays of scores are paired: they come from the same seeds, in the same order. A diverged
life's score of -inf stays in, so a mean may be -inf.

To first order, each statistic errs by the mean of one number per life, that life's influence.
Its interval is Student's for that mean. We do not bootstrap, because a bootstrap cannot reach
past the scores it was given, and so is far too narrow for few lives.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from grnm_gym import checks
from grnm_gym.reports.summaries import Estimate

CONFIDENCE = 0.95
# Fewer lives than this may all tie, or diverge on one side alone, by chance.
_BEYOND_CHANCE = 4


def mean(scores: ArrayLike) -> Estimate:
    """The mean score."""
    return _mean(*_paired(scores))


def interquartile_mean(scores: ArrayLike) -> Estimate:
    """The mean of the middle half, which a few freak lives cannot move (Agarwal et al., 2021)."""
    values = np.sort(_paired(scores)[0])
    middle = values[len(values) // 4 : len(values) - len(values) // 4]
    # Yuen's variance, from scores that are clipped to the middle half.
    scale = math.sqrt(math.perm(len(values), 2) / max(math.perm(len(middle), 2), 1))
    return _estimate(middle.mean(), scale * values.clip(middle[0], middle[-1]), len(middle))


@np.errstate(invalid="ignore")
def difference(scores: ArrayLike, baseline: ArrayLike) -> Estimate:
    """How much higher the mean score is than the baseline's."""
    return _mean(np.subtract(*_paired(scores, baseline)))


@np.errstate(invalid="ignore")
def worst_tenth_difference(scores: ArrayLike, baseline: ArrayLike) -> Estimate:
    """How much higher the mean of the worst tenth is than the baseline's.

    Unlike the minimum, that mean does not sink as lives are added. Ten lives do not bound it.
    """
    both = np.array(_paired(scores, baseline))
    runs, ranked = both.shape[1], np.sort(both)
    tenth = math.ceil(runs / 10)
    influence = np.minimum(both, ranked[:, [min(tenth, runs - 1)]]) * runs / tenth
    return _estimate(np.subtract(*ranked[:, :tenth].mean(axis=1)), np.subtract(*influence), tenth)


def chance_of_improvement(scores: ArrayLike, baseline: ArrayLike) -> Estimate:
    """The chance that a random life beats a random one of the baseline's. A tie counts half."""
    ours, theirs = _paired(scores, baseline)
    wins, losses = _share_beaten(ours, theirs), _share_beaten(theirs, ours)
    runs, chance = len(ours), float(wins.mean())
    if runs == 1:
        return Estimate(chance, math.nan, math.nan)
    # Wilson's interval, for as many coin tosses as would vary so much, keeps its width at 0 and 1.
    variance = np.var(wins - losses, ddof=1) / runs
    tosses = chance * (1 - chance) / variance if variance > 1e-24 else runs
    pull = _student(runs) ** 2 / tosses
    reach = math.sqrt(pull * chance * (1 - chance) + pull**2 / 4)
    ends = (chance + pull / 2 + np.array([-reach, reach])) / (1 + pull)
    return Estimate(chance, *ends.clip([0, chance], [chance, 1]).tolist())


def regret_ratio(scores: ArrayLike, baseline: ArrayLike, best: float) -> Estimate:
    """(best - mean score) / (best - the baseline's). Below 1 beats the baseline.

    It is NaN if either mean reaches `best`, which is then no yardstick.
    """
    return mean_regret_ratio([scores], [baseline], [best])


@np.errstate(invalid="ignore", over="ignore")
def mean_regret_ratio(
    scores: Sequence[ArrayLike], baselines: Sequence[ArrayLike], bests: Sequence[float]
) -> Estimate:
    """The geometric mean of the regret ratios on several tasks, given one item per task.

    The interval speaks of these tasks, not of new ones.
    """
    checks.whole("the number of tasks", len(scores))
    log_ratio = 0.0
    # Tasks with as many lives may share their seeds, and so their luck.
    influences: dict[int, np.ndarray] = {}
    for ours, theirs, best in zip(scores, baselines, bests, strict=True):
        regrets = checks.real("best", best) - np.array(_paired(ours, theirs))
        runs, means = regrets.shape[1], regrets.mean(axis=1)
        means[means <= 0] = np.nan
        log_ratio += np.subtract(*np.log(means))
        influences[runs] = influences.get(runs, 0) + np.subtract(*regrets / means[:, None])
    reaches = [_estimate(0, each, runs)[1:] for runs, each in influences.items()]
    below, above = np.linalg.norm(reaches, axis=0)
    logs = log_ratio + np.array([0, -below, above])
    return Estimate(*np.exp(logs / len(scores)).tolist())


def _paired(*samples: ArrayLike) -> list[np.ndarray]:
    arrays = [np.asarray(sample, np.float64) for sample in samples]
    for array in arrays:
        if array.ndim != 1 or not array.size or not (array < np.inf).all():
            raise ValueError("scores must be a list of at least one number, with no NaN or +inf")
        if array.shape != arrays[0].shape:
            raise ValueError(f"scores are paired by seed, but {len(arrays[0])} meet {len(array)}")
    return arrays


def _share_beaten(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    places = [np.sort(others).searchsorted(scores, side) for side in ("left", "right")]
    return np.mean(places, axis=0) / len(others)


def _student(lives: int) -> float:
    return float(stdtrit(lives - 1, (1 + CONFIDENCE) / 2))


def _mean(values: np.ndarray) -> Estimate:
    value, finite = float(values.mean()), values[np.isfinite(values)]
    if not math.isinf(value) or len(values) == 1:
        return _estimate(value, values, len(values))
    if len(values) - len(finite) >= _BEYOND_CHANCE:
        return Estimate(value, value, value)
    # A few divergences open one end, and the other lives set the other.
    _, low, high = _mean(finite) if len(finite) > 1 else (0, -math.inf, math.inf)
    return Estimate(value, min(low, value), max(high, value))


def _estimate(value: float, influence: np.ndarray, lives: int) -> Estimate:
    """Student's interval, for a value that rests on so many of the lives."""
    value, runs = float(value), len(influence)
    if runs == 1 or math.isnan(value):
        return Estimate(value, math.nan, math.nan)
    if lives == 1 or not np.isfinite(influence).all():
        return Estimate(value, -math.inf, math.inf)
    spread = float(influence.std(ddof=1))
    if spread <= 1e-12 * max(abs(influence[0]), abs(value)):
        reach = 0 if lives >= _BEYOND_CHANCE else math.inf
        return Estimate(value, value - reach, value + reach)
    skew = float(np.mean(((influence - influence.mean()) / spread) ** 3))
    skew *= runs**2 / ((runs - 1) * max(runs - 2, 1))
    # Johnson's (1978) term for skew widens each side. A sample shows less of a long tail than
    # there is, and a small one may show none: hence the doubling and the floor.
    t, root = _student(lives), math.sqrt(runs)
    lean = np.maximum([-2 * skew, 2 * skew], 1 / root) * (2 * t**2 + 1) / (6 * root)
    below, above = ((t + lean) * spread / root).tolist()
    return Estimate(value, value - below, value + above)
