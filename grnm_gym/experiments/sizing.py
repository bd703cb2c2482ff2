"""How large a search is: by default, or to fit a budget of lives or of seconds."""

import bisect
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from grnm_gym import checks
from grnm_gym.experiments.objectives import Objective
from grnm_gym.experiments.racing import score_all
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.lives.runner import Runner
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.workers import Workers

MOST_GENERATIONS = 1_000_000
# The gradient search's default budget is so many steps on a task, within these limits on its lives.
_STEPS, _LIVES = 100_000_000, (2000, 10_000)


class Size(NamedTuple):
    """Of a search. Without `generations`, a budget decides."""

    generations: int | None
    population: int
    runs: int


NEURAL, GENOMES = Size(30, 16, 1), Size(50, 100, 25)


def gradient_size(objective: Objective) -> Size:
    """Many cheap generations. One life cannot show a candidate's worst."""
    return Size(None, 32, 4 if objective.tail == 1 else 1)


def check_length(generations: int | None, budget: int | None, seconds: float | None) -> None:
    """Raise unless the length of a search is given once, or not at all."""
    if sum(each is not None for each in (generations, budget, seconds)) > 1:
        raise ValueError("give only one of generations, budget and seconds")
    if generations is not None:
        checks.whole("generations", generations)
    if budget is not None:
        checks.whole("budget", budget, high=checks.MAX_RESULT_EPISODES)
    if seconds is not None:
        checks.positive("seconds", seconds)


def fitted(usual: Size, lives: int | None, given: Mapping[str, Any]) -> Size:
    """`usual`, made smaller for few lives so that they last some generations, and then `given`."""
    population, runs = usual.population, usual.runs
    if lives is not None:
        population = min(population, max(4, 2 * round(0.35 * math.sqrt(lives))))
        runs = min(runs, max(1, lives // 600))
    size = Size(usual.generations if lives is None else None, population, runs)
    return size._replace(**{name: each for name, each in given.items() if each is not None})


def usual_budget(sample: BaseModulator, runners: Sequence[Runner], seed: int) -> int:
    """Fewer lives where they are long. It counts steps, so that it is the same on any machine."""
    seeds = run_seeds(seed, 4, "show")
    steps = [
        getattr(runner.task, "steps", None) or runner.lives(sample, seeds).lengths.sum() / 4
        for runner in runners
    ]
    return int(np.clip(_STEPS / max(np.mean(steps), 1), *_LIVES))


def lives_in(
    seconds: float, sample: BaseModulator, runners: Sequence[Runner], pool: Workers, seed: int
) -> int:
    """Roughly how many lives on each task fit in so long."""
    seeds, began = run_seeds(seed, 2 * pool.count, "show"), time.perf_counter()
    score_all([sample], runners, seeds, pool)
    lives = seconds * len(seeds) / max(time.perf_counter() - began, 1e-6)
    return math.ceil(min(lives, checks.MAX_RESULT_EPISODES))


def generations_within(budget: int, most_lives: Callable[[int], int]) -> int:
    """The most generations that the budget pays for, with all that follows them; perhaps 0."""
    return bisect.bisect_right(range(1, MOST_GENERATIONS), budget, key=most_lives)
