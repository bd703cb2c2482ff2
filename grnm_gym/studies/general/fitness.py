"""Fitness over generated tasks: regret as a multiple of what fixed parameters achieve."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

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
# Where no step terminates, a short horizon or a slow rate is often best.
WIDER_PORTFOLIO = (*PORTFOLIO, Fixed(0.2, 0.7, 0.3, 0.03), Fixed(0.04, 0.5, 0.0, 0.08))
# Up to this ratio the loss is the ratio itself, so the worst tasks weigh most. Past it, it grows
# as a logarithm, so that one unlucky life cannot decide a generation.
_SOFTEN_AT = 1.5
_WORST_RATIO = 1e3
# We clip each loss to within this of the task's median loss, because larger gaps are mostly noise.
_LARGEST_SWING = 2.0
_GREEDY_STEPS = 5000

# From the candidates and a trial to each candidate's loss.
Loss = Callable[[Sequence[BaseModulator], Trial], np.ndarray]


class Regrets(NamedTuple):
    """Of one life each on one task.

    Attributes:
        learning: Each candidate's, while it learns.
        greedy: That of each one's greedy policy, over the best such policy that any life found.
        own_learning: The agent's, with its own settings and no modulator.
        own_greedy: Likewise.
        reference: What a good fixed setting achieves while it learns.
    """

    learning: np.ndarray
    greedy: np.ndarray
    own_learning: float
    own_greedy: float
    reference: float


def best_stretch(results: Sequence[Result], by_steps: bool) -> float:
    """An estimate of the best score: the best mean that any life kept up for a tenth of itself."""
    episodes = np.concatenate([-each.lengths if by_steps else each.returns for each in results])
    width = max(3, episodes.shape[1] // 10)
    sums = np.pad(episodes, ((0, 0), (1, 0))).cumsum(axis=1)
    means = (sums[:, width:] - sums[:, :-width]) / width
    return float(max(np.nanmax(means), *(each.mean for each in results)))


def losses_on(
    trials: Sequence[Trial], candidates: Sequence[BaseModulator], pool: Workers, of: Loss
) -> np.ndarray:
    """The (trials, candidates) losses."""
    losses = np.array(pool.map(functools.partial(of, candidates), trials, compiled=True))
    usual = np.median(losses, axis=1, keepdims=True)
    return losses.clip(usual - _LARGEST_SWING, usual + _LARGEST_SWING)


def loss(ratios: np.ndarray) -> np.ndarray:
    """What each regret ratio costs."""
    excess = np.maximum(ratios / _SOFTEN_AT, 1.0)
    return np.minimum(ratios, _SOFTEN_AT) + _SOFTEN_AT * np.log(excess)


def regrets_of(candidates: Sequence[BaseModulator], trial: Trial) -> Regrets:
    """Give each candidate a life and a greedy test, beside the agent's own settings."""
    runner: Any = trial.runner()
    task, rivals = runner.task, [Fixed()]
    if "alpha" not in runner.settings:  # else the learner is someone's own, and is its reference
        rivals += WIDER_PORTFOLIO
    lengths = runner.lives(Fixed(), [trial.life_seed]).lengths
    tests = 2 + int(min(lengths.sum() / 3, _GREEDY_STEPS) / lengths.mean())
    best, scores = -np.inf, []
    for each in (*rivals, *candidates):
        life = runner.lives(each, [trial.life_seed], tests)
        scores.append((life.mean, life.greedy_scores[0]))
        if life.mean > -np.inf:
            known = best_stretch([life], task.score == "steps") if task.best is None else task.best
            best = max(best, known, life.mean)
    learning, greedy = np.nan_to_num(np.transpose(scores), neginf=-1e30)
    learning, greedy, count = best - learning, greedy.max() - greedy, len(rivals)
    # The mean of the best two, since the best alone is mostly the luckiest.
    reference = max(np.sort(learning[:count])[:2].mean(), 0.25 * np.median(learning[count:]))
    return Regrets(learning[count:], greedy[count:], learning[0], greedy[0], reference)


def no_harm_loss(candidates: Sequence[BaseModulator], trial: Trial) -> np.ndarray:
    """Regret while learning and of the greedy policy, and again wherever it exceeds the agent's."""
    found = regrets_of(candidates, trial)
    if not 0 < found.reference < 1e29:
        return np.ones(len(candidates))
    parts = [found.learning, found.learning - found.own_learning]
    parts += [found.greedy, found.greedy - found.own_greedy]
    return [1.0, 1.0, 0.5, 1.0] @ loss(np.clip(np.array(parts) / found.reference, 0, _WORST_RATIO))


def learning_loss(candidates: Sequence[BaseModulator], trial: Trial) -> np.ndarray:
    """Regret while learning, and nothing else. The -v1 modulators were evolved by this."""
    runner: Any = trial.runner()
    seeds = [trial.life_seed]
    results = [runner.lives(each, seeds) for each in (*PORTFOLIO, *candidates)]
    scores = np.array([each.mean for each in results])
    regrets = best_stretch(results, runner.task.score == "steps") - scores
    # The mean of the best two, since the best alone is mostly the luckiest.
    reference = np.sort(regrets[: len(PORTFOLIO)])[:2].mean()
    if not 0 < reference < np.inf:
        return np.ones(len(candidates))
    return loss(np.minimum(regrets[len(PORTFOLIO) :] / reference, _WORST_RATIO))
