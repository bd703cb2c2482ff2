"""Evolving anything by the lives that it leads, in a race for each generation and one to close."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grnm_gym.experiments import statistics
from grnm_gym.experiments.racing import Scorer, race, score_all
from grnm_gym.experiments.search import Outcome, Verdict, search
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.workers import Workers
from grnm_gym.optimizers.base import Optimizer

# The last contenders for the win get this many times a generation's lives: more after a longer run.
SELECTION_FACTORS = (4, 16)
# The winner and the start get about half of the search's lives each, within these limits.
_DUEL_LIVES = (8, 500)


@dataclass(frozen=True)
class Fitness:
    """A judge for `search`. A generation shares its seeds, and the next has new ones.

    Attributes:
        optimizer: Whose candidates these are. Its reigning best is always scored in full.
        express: Turns one of them into what the runners score, such as a `Modulator`.
        runners: One per task.
        pool: Where lives run.
        runs: Lives per task for a contender.
        seed: Decides the lives' seeds.
        racing: False gives every candidate all `runs`.
        start: What the search began from, as the runners score it. It wins unless clearly beaten.
        final_runs: Lives for the last contenders of the closing race. By default it depends on
            the length of the search.
    """

    optimizer: Optimizer
    express: Callable[[Any], Any]
    runners: Sequence[Scorer]
    pool: Workers
    runs: int
    seed: int
    racing: bool = True
    start: Any = None
    final_runs: int | None = None

    def evolve(self, publish: Callable[[Any], Any] = lambda it: it, **options: Any) -> Outcome[Any]:
        """Run the search. `publish` takes what the runners score; `options` are `search`'s."""
        return search(
            self.optimizer,
            self,
            select=self.select,
            confirm=None if self.start is None else self._winner_or_start,
            publish=lambda best: publish(best if best is self.start else self.express(best)),
            **options,
        )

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
        lives = self._final_runs()
        return race(
            [self.express(finalist) for finalist in finalists],
            self.runners,
            run_seeds(self.seed, lives, "select"),
            self.pool,
            first=max(1, lives // 9),
        ).fitness

    def _final_runs(self) -> int:
        fewest, most = SELECTION_FACTORS
        return self.final_runs or self.runs * min(max(self.optimizer.generation // 3, fewest), most)

    def _winner_or_start(self, winner: Any) -> Any:
        """The last round. It uses new seeds, since the winner was partly lucky on the old ones."""
        spent = self.optimizer.generation * self.optimizer.population * min(self.runs, 3)
        lives = max(int(np.clip(spent // 2, *_DUEL_LIVES)), self._final_runs())
        seeds = run_seeds(self.seed, lives, "select", start=self._final_runs())
        scores = score_all([self.express(winner), self.start], self.runners, seeds, self.pool)
        return winner if clearly_better(*scores) else self.start


def clearly_better(ours: NDArray[np.float64], theirs: NDArray[np.float64]) -> bool:
    """Whether (tasks, lives) scores beat others from the same seeds, and lose on no task."""
    ours_diverged, theirs_diverged = np.isneginf(ours), np.isneginf(theirs)
    if ours_diverged.sum() != theirs_diverged.sum():
        return bool(ours_diverged.sum() < theirs_diverged.sum())
    sound = ~(ours_diverged | theirs_diverged)
    gains = np.subtract(ours, theirs, out=np.zeros(ours.shape), where=sound)
    if any(statistics.mean(task).high < 0 for task in gains):
        return False
    sizes = np.sqrt(np.mean(gains**2, axis=1, keepdims=True))  # so that each task counts alike
    return statistics.mean((gains / np.where(sizes > 0, sizes, 1)).sum(axis=0)).low > 0
