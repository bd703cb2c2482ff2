"""Fitness over generated tasks: regret as a multiple of what fixed parameters achieve."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from grnm_gym.grn.baselines import Fixed
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.lives.result import Result
from grnm_gym.lives.workers import Workers
from grnm_gym.studies.general.trials import Trial

# Tuning each fresh task would cost more than the evolution. The best of these stands in for it.
PORTFOLIO = (
    Fixed(0.8, 1.0, 0.9, 0.0),
    Fixed(0.6, 0.99, 0.8, 0.0),
    Fixed(0.8, 0.93, 0.7, 0.0),
    Fixed(0.3, 0.97, 0.6, 0.01),
    Fixed(0.1, 0.98, 0.8, 0.03),
    Fixed(0.5, 0.93, 0.8, 0.15),
)
# Up to this ratio the loss is the ratio itself, so the worst tasks weigh most. Past it, it grows
# as a logarithm, so that one unlucky life cannot decide a generation.
_SOFTEN_AT = 1.5
_WORST_RATIO = 1e3
# How far one life's loss may count from the task's median. The rest is mostly luck.
_LARGEST_SWING = 2.0


def best_stretch(results: Sequence[Result], by_steps: bool) -> float:
    """An estimate of the best score: the best mean that any life kept up for a tenth of itself."""
    episodes = np.concatenate([-each.lengths if by_steps else each.returns for each in results])
    width = max(3, episodes.shape[1] // 10)
    sums = np.pad(episodes, ((0, 0), (1, 0))).cumsum(axis=1)
    means = (sums[:, width:] - sums[:, :-width]) / width
    return float(max(np.nanmax(means), *(each.mean for each in results)))


def losses_on(
    trials: Sequence[Trial], candidates: Sequence[BaseModulator], pool: Workers
) -> np.ndarray:
    """The (trials, candidates) losses."""
    ratios = pool.map(functools.partial(_regret_ratios, candidates), trials, compiled=True)
    losses = loss(np.array(ratios))
    usual = np.median(losses, axis=1, keepdims=True)
    return losses.clip(usual - _LARGEST_SWING, usual + _LARGEST_SWING)


def loss(ratios: np.ndarray) -> np.ndarray:
    """What each regret ratio costs."""
    excess = np.maximum(ratios / _SOFTEN_AT, 1.0)
    return np.minimum(ratios, _SOFTEN_AT) + _SOFTEN_AT * np.log(excess)


def _regret_ratios(candidates: Sequence[BaseModulator], trial: Trial) -> np.ndarray:
    runner: Any = trial.runner()
    seeds = [trial.life_seed]
    results = [runner.lives(each, seeds) for each in (*PORTFOLIO, *candidates)]
    scores = np.array([each.mean for each in results])
    regrets = best_stretch(results, runner.task.score == "steps") - scores
    # The mean of the best two, since the best alone is mostly the luckiest.
    reference = np.sort(regrets[: len(PORTFOLIO)])[:2].mean()
    if not 0 < reference < np.inf:
        return np.ones(len(candidates))
    return np.minimum(regrets[len(PORTFOLIO) :] / reference, _WORST_RATIO)
