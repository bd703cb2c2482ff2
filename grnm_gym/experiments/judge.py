"""Judging an optimizer's candidates by the lives that they lead."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grnm_gym.experiments.racing import Scorer, race
from grnm_gym.experiments.search import Verdict
from grnm_gym.experiments.seeds import run_seeds
from grnm_gym.experiments.workers import Workers
from grnm_gym.grneat.base import Optimizer

# The last contenders for the win get this many times a generation's lives: more after a longer run.
SELECTION_FACTORS = (4, 16)


@dataclass(frozen=True)
class Judge:
    """A judge for `search`. A generation shares its seeds, and the next has new ones.

    Attributes:
        optimizer: Whose candidates these are. Its reigning best is always scored in full.
        express: Turns one of them into what the runners score, such as a `Modulator`.
        runners: One per task.
        pool: Where lives run.
        runs: Lives per task for a contender.
        seed: Decides the lives' seeds.
        racing: False gives every candidate all `runs`.
    """

    optimizer: Optimizer
    express: Callable[[Any], Any]
    runners: Sequence[Scorer]
    pool: Workers
    runs: int
    seed: int
    racing: bool = True

    def __call__(self, candidates: list[Any], generation: int) -> Verdict:
        best = self.optimizer.best
        reigning = [
            index
            for index, candidate in enumerate(candidates)
            if not isinstance(candidate, np.ndarray) and candidate == best
        ]
        result = race(
            [self.express(candidate) for candidate in candidates],
            self.runners,
            run_seeds(self.seed, self.runs, "evolve", start=generation * self.runs),
            self.pool,
            first=1 if self.racing else self.runs,
            favourites=reigning[:1],
        )
        scores = result.means.mean(axis=1)
        log = {
            "best": scores[result.winner],
            "median": np.quantile(scores, 0.5, method="higher"),
            "best_by_task": result.means[result.winner],
            "diverged": np.isinf(scores).sum(),
            "lives": result.runs.sum() * len(self.runners),
        }
        return Verdict(result.fitness, log)

    def select(self, finalists: list[Any]) -> NDArray[np.float64]:
        """Race the finalists on seeds that no generation saw.

        The race is long because the fastest learners are near the edge of failing: one ruined
        life in a hundred can cost all that a modulator gains, and a generation seldom sees it.
        """
        fewest, most = SELECTION_FACTORS
        lives = self.runs * min(max(self.optimizer.generation // 3, fewest), most)
        return race(
            [self.express(finalist) for finalist in finalists],
            self.runners,
            run_seeds(self.seed, lives, "select"),
            self.pool,
            first=max(1, lives // 9),
        ).fitness
