"""Evolving anything by the lives that it leads, in a race for each generation and one to close."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grnm_gym.experiments import statistics
from grnm_gym.experiments.objectives import LEARNING, Objective, Scores
from grnm_gym.experiments.racing import Scorer, most_lives, race, score_all, score_parts
from grnm_gym.experiments.search import CHAMPIONS_KEPT, Outcome, Verdict, search
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.workers import Workers
from grnm_gym.optimizers.base import Optimizer, ranks

# The last contenders for the win get this many times a generation's lives: more after a longer run.
SELECTION_FACTORS = (4, 16)
# The winner and the start get about half of the search's lives each, within these limits.
_DUEL_LIVES = (8, 500)
_MOST_FINALISTS = 8 + CHAMPIONS_KEPT
# Shares of a search's lives, and their limits: for tuning a rival, and for each in the last race.
_TUNING_SHARE, _TUNING_LIVES = 0.1, (30, 3000)
_CLOSING_SHARE, _CLOSING_LIVES = 0.02, (8, 500)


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
        objective: What all are ranked by.
        steady: Judge for a gradient search: by `steady_fitness`, with all `runs` for everyone.
        rivals: Instead of the finalists and `start`, at most two that the optimizer's answer must
            outrun, by name. It is given the lives that it may spend on finding them.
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
    objective: Objective = LEARNING
    steady: bool = False
    rivals: Callable[[int], Mapping[str, Any]] | None = None

    def evolve(self, publish: Callable[[Any], Any] = lambda it: it, **options: Any) -> Outcome[Any]:
        """Run the search. `publish` takes what the runners score; `options` are `search`'s."""
        outsiders = [self.start]

        def confirm(winner: Any) -> Any:
            if self.rivals is None:
                return winner if self.start is None else self._winner_or_start(winner)
            outsiders.extend(self.rivals(self._shares(self.optimizer.generation)[0]).values())
            return self._winner_or_rival(winner, outsiders[1:])

        def expressed(best: Any) -> Any:
            return best if any(best is each for each in outsiders) else self.express(best)

        return search(
            self.optimizer,
            self,
            select=None if self.rivals else self.select,
            confirm=confirm,
            publish=lambda best: publish(expressed(best)),
            **options,
        )

    @property
    def lives_a_generation(self) -> int:
        """On each task, at most."""
        return most_lives(self.optimizer.population, self.runs, self._first_round)

    @property
    def _first_round(self) -> int:
        return self.objective.fewest if self.racing and not self.steady else self.runs

    def most_lives(self, generations: int) -> int:
        """What so many generations and the choice of a winner may cost on each task."""
        lives = generations * self.lives_a_generation
        if self.rivals:
            tuning, closing = self._shares(generations)
            return lives + tuning + 3 * closing
        final, finalists = self._final_runs(generations), min(_MOST_FINALISTS, 8 + generations)
        lives += most_lives(finalists, final, max(1, final // 9))
        return lives + (0 if self.start is None else 2 * self._duel_runs(generations))

    def __call__(self, candidates: list[Any], generation: int) -> Verdict:
        field, objective = list(map(self.express, candidates)), self.objective
        seeds = run_seeds(self.seed, self.runs, "evolve", start=generation * self.runs)
        if self.steady:
            parts = score_parts(field, self.runners, seeds, self.pool, objective)
            fitness, lives = steady_fitness(parts, objective), len(field) * self.runs
            means = objective.credits(objective.scores(parts)).mean(axis=2)
        else:
            best = self.optimizer.best
            reigning = [
                index
                for index, candidate in enumerate(candidates)
                if not isinstance(candidate, np.ndarray) and candidate == best
            ]
            rules: Any = {"first": self._first_round, "favourites": reigning[:1]}
            result = race(field, self.runners, seeds, self.pool, objective=objective, **rules)
            fitness, means, lives = result.fitness, result.means, int(result.runs.sum())
        scores, winner = means.mean(axis=1), fitness.argmax()
        log = {
            "best": scores[winner],
            "median": np.quantile(scores, 0.5, method="higher"),
            "best_by_task": means[winner],
            "diverged": np.isinf(scores).sum(),
            "lives": lives * len(self.runners),
        }
        return Verdict(fitness, log)

    def select(self, finalists: list[Any]) -> NDArray[np.float64]:
        """Race the finalists on seeds that no generation saw.

        The race is long because the fastest learners are near the edge of failing: one ruined
        life in a hundred can cost all that a modulator gains, and a generation seldom sees it.
        """
        lives = self._final_runs(self.optimizer.generation)
        return race(
            [self.express(finalist) for finalist in finalists],
            self.runners,
            run_seeds(self.seed, lives, "select"),
            self.pool,
            first=max(1, lives // 9),
            objective=self.objective,
        ).fitness

    def _final_runs(self, generations: int) -> int:
        fewest, most = SELECTION_FACTORS
        return self.final_runs or self.runs * min(max(generations // 3, fewest), most)

    def _duel_runs(self, generations: int) -> int:
        spent = generations * self.optimizer.population * min(self.runs, 3)
        return max(int(np.clip(spent // 2, *_DUEL_LIVES)), self._final_runs(generations))

    def _shares(self, generations: int) -> tuple[int, int]:
        spent = generations * self.lives_a_generation
        tuning = np.clip(_TUNING_SHARE * spent, *_TUNING_LIVES)
        return int(tuning), int(np.clip(_CLOSING_SHARE * spent, *_CLOSING_LIVES))

    def _winner_or_start(self, winner: Any) -> Any:
        """The last round. It uses new seeds, since the winner was partly lucky on the old ones."""
        done, pair = self.optimizer.generation, [self.express(winner), self.start]
        seeds = run_seeds(self.seed, self._duel_runs(done), "select", start=self._final_runs(done))
        scores = score_all(pair, self.runners, seeds, self.pool, self.objective)
        return winner if clearly_better(*self.objective.credits(scores)) else self.start

    def _winner_or_rival(self, winner: Any, rivals: list[Any]) -> Any:
        seeds = run_seeds(self.seed, self._shares(self.optimizer.generation)[1], "select")
        field, rules = [self.express(winner), *rivals], (self.runners, seeds, self.pool)
        place = race(field, *rules, first=len(seeds), objective=self.objective).winner
        return [winner, *rivals][place]


def steady_fitness(parts: Scores, objective: Objective) -> Scores:
    """Each candidate's summed ranks, from (candidates, tasks, lives, parts) scores.

    Ranks keep a gradient steady under heavy tails. But they make a ruined life look only a little
    worse than a slow one, so a score that lies far below the others costs a whole field of ranks.
    """
    merits = objective.credits(np.moveaxis(parts, -1, 0)).mean(axis=-1).clip(-1e300)
    fitness = np.zeros(len(parts))
    for weight, by_task in zip((1 - objective.greedy, objective.greedy), merits, strict=True):
        for scores in by_task.T:
            low, median, high = np.quantile(scores, [0.25, 0.5, 0.75])
            ruined = scores < low - 3 * max(high - low, 0.1 * abs(median))
            fitness += weight * (ranks(scores) - len(scores) * ruined)
    return fitness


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
