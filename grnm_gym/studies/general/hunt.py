"""Hunting the generated families for the tasks on which a modulator does worst."""

import functools
import logging
from typing import Any

import numpy as np

from grnm_gym.experiments import statistics
from grnm_gym.experiments.evaluate import run_lives
from grnm_gym.experiments.tune import best_fixed
from grnm_gym.grn.baselines import Fixed
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.lives.runner import Runner
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.workers import Workers
from grnm_gym.reports.tables import Table
from grnm_gym.studies.general.fitness import best_stretch, no_harm_loss
from grnm_gym.studies.general.tasks import FAMILIES, Niche
from grnm_gym.studies.general.trials import Trial, trials

_ROUNDS = (1, 3, 9)  # new lives for each task that is still in the hunt
_TEST_LIVES, _TUNING_LIVES = 30, 300

_log = logging.getLogger(__name__)


def hunt(pool: Workers, modulator: BaseModulator, tasks: int, keep: int, seed: int) -> Table:
    """Draw tasks of every family, narrow them down to the worst, and measure those anew.

    A task's seed decides all of its parameters, so this is a random search over them, as in
    GROOVE (Jackson et al., 2023). The learner is SARSA(λ) with its default settings.
    """
    suspects, lived = trials(Niche(tuple(FAMILIES)), seed, "validate", tasks), 0
    for lives in _ROUNDS:
        _log.info("%d tasks", len(suspects))
        repeats = range(lived, lived := lived + lives)
        jobs = [each._replace(repeat=repeat) for each in suspects for repeat in repeats]
        losses = pool.map(functools.partial(no_harm_loss, [modulator]), jobs, compiled=True)
        order = np.argsort(-np.reshape(losses, (-1, lives)).mean(axis=1), kind="stable")
        places = keep if lives == _ROUNDS[-1] else max(keep, len(suspects) // 4)
        suspects = [suspects[place] for place in order[:places]]
    rows = [_measured(pool, modulator, each) for each in suspects]
    return Table(["task", "steps", "against no modulator", "against tuning"], rows)


def _measured(pool: Workers, modulator: BaseModulator, trial: Trial) -> list[str]:
    runner = trial.runner()
    rivals = Fixed(), best_fixed(pool, runner, trial.seed, _TUNING_LIVES)
    seeds = run_seeds(trial.seed, _TEST_LIVES, "evaluate")
    ours, *theirs = results = [
        run_lives(pool, runner, each, seeds) for each in (modulator, *rivals)
    ]
    best = best_of(runner, results)
    ratios = [f"{statistics.regret_ratio(ours.scores, each.scores, best):.2f}" for each in theirs]
    return [runner.name, f"{ours.lengths.sum(axis=1).mean():,.0f}", *ratios]


def best_of(runner: Runner, results: list[Any]) -> float:
    """A generated task's best score: exact where it is known, and else as these lives suggest."""
    task: Any = runner.task
    return best_stretch(results, task.score == "steps") if task.best is None else task.best
