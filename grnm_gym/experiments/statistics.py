"""Summaries of scores, with 95% bootstrap intervals. Higher scores are better.

Two arrays of scores are paired: they come from the same seeds, in the same order, and are
resampled together. A diverged life's score of -inf stays in, so a mean may be -inf.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit

from grnm_gym import checks

CONFIDENCE = 0.95
RESAMPLES = 2000
_PICKS_AT_ONCE = 2**20

# From rows of indices of lives to one value per row.
_Statistic = Callable[[np.ndarray], np.ndarray]


class Estimate(NamedTuple):
    """A value and its 95% interval. NaN stands for what the scores cannot tell."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        value, low, high = (format(each, spec or ".4g") for each in self)
        return value if math.isnan(self.low) else f"{value} [{low}, {high}]"

    def __str__(self) -> str:
        return format(self)


def mean(scores: ArrayLike) -> Estimate:
    """The mean score."""
    (values,) = _paired(scores)
    return _estimate(lambda picks: values[picks].mean(axis=1), len(values))


def interquartile_mean(scores: ArrayLike) -> Estimate:
    """The mean of the middle half, which a few freak lives cannot move (Agarwal et al., 2021)."""
    (values,) = _paired(scores)
    middle = slice(len(values) // 4, len(values) - len(values) // 4)
    return _estimate(lambda picks: np.sort(values[picks])[:, middle].mean(axis=1), len(values))


def difference(scores: ArrayLike, baseline: ArrayLike) -> Estimate:
    """How much higher the mean score is than the baseline's."""
    ours, theirs = _paired(scores, baseline)
    return _estimate(lambda picks: ours[picks].mean(1) - theirs[picks].mean(1), len(ours))


def worst_tenth_difference(scores: ArrayLike, baseline: ArrayLike) -> Estimate:
    """How much higher the mean of the worst tenth is than the baseline's.

    Unlike the minimum, that mean does not sink as lives are added.
    """
    ours, theirs = _paired(scores, baseline)
    return _estimate(
        lambda picks: _worst_tenth(ours[picks]) - _worst_tenth(theirs[picks]), len(ours)
    )


def chance_of_improvement(scores: ArrayLike, baseline: ArrayLike) -> Estimate:
    """The chance that a random life beats a random one of the baseline's. A tie counts half."""
    ours, theirs = _paired(scores, baseline)
    runs, order = len(ours), np.argsort(theirs)
    below, up_to = (theirs[order].searchsorted(ours, side) for side in ("left", "right"))

    def chance(picks: np.ndarray) -> np.ndarray:
        copies = np.array([np.bincount(row, minlength=runs) for row in picks])
        lowest = np.pad(copies[:, order].cumsum(axis=1), ((0, 0), (1, 0)))
        return (copies * (lowest[:, below] + lowest[:, up_to])).sum(axis=1) / (2 * runs**2)

    return _estimate(chance, runs)


def regret_ratio(scores: ArrayLike, baseline: ArrayLike, best: float) -> Estimate:
    """(best - mean score) / (best - the baseline's). Below 1 beats the baseline.

    It is NaN if either mean reaches `best`, which is then no yardstick.
    """
    return mean_regret_ratio([scores], [baseline], [best])


def mean_regret_ratio(
    scores: Sequence[ArrayLike], baselines: Sequence[ArrayLike], bests: Sequence[float]
) -> Estimate:
    """The geometric mean of the regret ratios on several tasks, given one item per task.

    Lives are resampled within each task, so the interval speaks of these tasks, not of new ones.
    """
    checks.whole("the number of tasks", len(scores))
    pairs = [_paired(*pair) for pair in zip(scores, baselines, strict=True)]
    logs = [
        _resample(_log_regret_ratio(ours, theirs, checks.real("best", best)), len(ours), task)
        for task, ((ours, theirs), best) in enumerate(zip(pairs, bests, strict=True))
    ]
    with np.errstate(invalid="ignore"):
        return _interval(np.exp(np.mean(logs, axis=0)), min(len(ours) for ours, _ in pairs))


def _log_regret_ratio(ours: np.ndarray, theirs: np.ndarray, best: float) -> _Statistic:
    def statistic(picks: np.ndarray) -> np.ndarray:
        regrets = np.array([best - ours[picks].mean(axis=1), best - theirs[picks].mean(axis=1)])
        return np.subtract(*np.log(np.where(regrets > 0, regrets, np.nan)))

    return statistic


def _worst_tenth(rows: np.ndarray) -> np.ndarray:
    return np.sort(rows)[:, : math.ceil(rows.shape[1] / 10)].mean(axis=1)


def _paired(*samples: ArrayLike) -> list[np.ndarray]:
    arrays = [np.asarray(sample, np.float64) for sample in samples]
    for array in arrays:
        if array.ndim != 1 or not array.size or not (array < np.inf).all():
            raise ValueError("scores must be a list of at least one number, with no NaN or +inf")
        if array.shape != arrays[0].shape:
            raise ValueError(f"scores are paired by seed, but {len(arrays[0])} meet {len(array)}")
    return arrays


def _estimate(statistic: _Statistic, runs: int) -> Estimate:
    return _interval(_resample(statistic, runs), runs)


def _resample(statistic: _Statistic, runs: int, stream: int = 0) -> np.ndarray:
    """The statistic of the lives as they are, and then of each resample.

    SciPy's `bootstrap` would do, but that it gives NaN as soon as one life has diverged.
    """
    random, rows = np.random.default_rng(stream), max(1, _PICKS_AT_ONCE // runs)
    sizes = [min(rows, RESAMPLES - done) for done in range(0, RESAMPLES, rows)]
    with np.errstate(invalid="ignore"):
        resampled = [statistic(random.integers(runs, size=(size, runs))) for size in sizes]
        return np.concatenate([statistic(np.arange(runs)[None]), *resampled])


def _interval(values: np.ndarray, runs: int) -> Estimate:
    if runs == 1:
        return Estimate(float(values[0]), math.nan, math.nan)
    # Plain percentiles are too narrow for few lives. Hesterberg's expansion widens them as
    # Student's t widens the normal.
    tail = ndtr(math.sqrt(runs / (runs - 1)) * stdtrit(runs - 1, (1 - CONFIDENCE) / 2))
    low = np.quantile(values[1:], tail, method="lower")
    high = np.quantile(values[1:], 1 - tail, method="higher")
    return Estimate(float(values[0]), float(low), float(high))
