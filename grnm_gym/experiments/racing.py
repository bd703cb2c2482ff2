"""Racing: every candidate gets a life, and only the promising ones get more."""

import functools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from grnm_gym import checks
from grnm_gym.experiments.objectives import LEARNING, Objective, Scores
from grnm_gym.lives.workers import Workers
from grnm_gym.optimizers.base import best_first, ranks

GROWTH = 3  # each round keeps a third of the candidates, and triples their lives
FEWEST_CONTENDERS = 4


class Scorer(Protocol):
    """What a race needs of a `Runner`."""

    @property
    def compiled(self) -> bool:
        """Whether `scores` releases the GIL."""

    def scores(self, candidate: Any, seeds: Any) -> NDArray[np.float64]:
        """Return one life's score for each seed."""


@dataclass(frozen=True)
class Race:
    """A finished race.

    Attributes:
        fitness: (candidates,) standings from 0 to 1. Whoever lasted longer stands higher, unless
            it diverged.
        means: (candidates, tasks) the objective, over the lives that each candidate got.
        runs: (candidates,) how many lives each got on each task.
    """

    fitness: NDArray[np.float64]
    means: NDArray[np.float64]
    runs: NDArray[np.int64]

    @property
    def winner(self) -> int:
        """The index of the best candidate."""
        return int(self.fitness.argmax())


def race(
    candidates: Sequence[Any],
    runners: Sequence[Scorer],
    seeds: Sequence[int] | NDArray[np.int64],
    pool: Workers,
    *,
    first: int = 1,
    favourites: Collection[int] = (),
    objective: Objective = LEARNING,
) -> Race:
    """Rank candidates by successive halving (in thirds), all on the same seeds.

    Over several tasks, a candidate's standing in a round is the sum of its ranks on each, so
    the tasks' scales do not matter.

    Args:
        candidates: Whatever the runners score.
        runners: One per task.
        seeds: The lives that the last contenders get.
        pool: Where lives run.
        first: Lives in the first round. With as many as there are seeds, nobody is dropped.
        favourites: Indices of candidates that are never dropped, since one unlucky life should
            not undo what earlier races showed.
        objective: What they are ranked by.
    """
    count, total = len(candidates), checks.whole("runs", len(seeds))
    means, runs = np.zeros((count, len(runners))), np.zeros(count, np.int64)
    standing = np.zeros(count)
    contenders = np.arange(count)
    scores, all_alike = np.zeros((count, len(runners), 0)), True
    for done, lives in _rounds(checks.whole("first", first), total):
        field = [candidates[index] for index in contenders.tolist()]
        scores = np.dstack([scores, score_all(field, runners, seeds[done:lives], pool, objective)])
        all_alike &= bool((scores == scores[0]).all())
        means[contenders] = objective.credits(scores).mean(axis=2)
        runs[contenders] = lives
        merit = sum(ranks(task) for task in means[contenders].T)
        standing[contenders] = standing.max() + merit
        places = _places(len(contenders))
        leaders = contenders[best_first(_diverged_last(standing, means)[contenders])[:places]]
        staying = np.isin(contenders, [*leaders, *favourites])
        contenders, scores = contenders[staying], scores[staying]
    fitness = ranks(np.zeros(count) if all_alike else _diverged_last(standing, means)) / count
    return Race(fitness, means, runs)


def most_lives(count: int, total: int, first: int = 1) -> int:
    """What a race with one favourite may cost on each task."""
    cost = 0
    for done, lives in _rounds(first, total):
        cost, count = cost + count * (lives - done), min(count, _places(count) + 1)
    return cost


def score_all(
    candidates: Sequence[Any],
    runners: Sequence[Scorer],
    seeds: Sequence[int] | NDArray[np.int64],
    pool: Workers,
    objective: Objective = LEARNING,
) -> NDArray[np.float64]:
    """Return the (candidates, tasks, seeds) scores of every life. NaN becomes -inf."""
    return objective.scores(score_parts(candidates, runners, seeds, pool, objective))


def score_parts(
    candidates: Sequence[Any],
    runners: Sequence[Scorer],
    seeds: Sequence[int] | NDArray[np.int64],
    pool: Workers,
    objective: Objective,
) -> Scores:
    """As `score_all`, with a last axis for the objective's two parts."""
    shape = len(candidates), len(runners), len(seeds)
    checks.whole("candidates x tasks x runs", math.prod(shape), high=checks.MAX_RESULT_EPISODES)
    scores = np.empty((*shape, 2))
    # With few candidates, their lives are split up to keep every worker busy.
    pieces = min(len(seeds), math.ceil(4 * (pool.count - 1) / len(candidates)) or 1)
    parts = np.array_split(np.asarray(seeds), pieces)
    jobs = [(candidate, part) for candidate in candidates for part in parts]
    for task, runner in enumerate(runners):
        score = functools.partial(_score, objective, runner)
        answers = pool.map(score, jobs, compiled=runner.compiled)
        scores[:, task] = np.concatenate(answers).reshape(len(candidates), -1, 2)
    return np.where(np.isnan(scores), -np.inf, scores)


def _rounds(lives: int, total: int) -> Iterator[tuple[int, int]]:
    """The lives that a contender has had before each round, and after it."""
    done = 0
    while done < total:
        # A round that would add few lives is merged into the last.
        lives = total if 1.5 * lives > total else lives
        yield done, lives
        done, lives = lives, lives * GROWTH


def _places(contenders: int) -> int:
    return max(math.ceil(contenders / GROWTH), FEWEST_CONTENDERS)


def _diverged_last(standing: Scores, means: Scores) -> Scores:
    return standing - np.isneginf(means).sum(axis=1) * (standing.max() + 1)


def _score(objective: Objective, runner: Scorer, job: tuple[Any, NDArray[np.int64]]) -> Scores:
    return objective.parts(runner, *job)
