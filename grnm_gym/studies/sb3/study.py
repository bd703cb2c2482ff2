"""Putting the modulator for neural learners to the test, against defaults and against tuning."""

import dataclasses
import functools
import itertools
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from scipy import stats

from grnm_gym import checks, files
from grnm_gym.experiments import statistics
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.workers import Workers
from grnm_gym.reports.tables import Table
from grnm_gym.studies.sb3 import public_tasks as public
from grnm_gym.studies.sb3.evolve import contest
from grnm_gym.studies.sb3.runs import Run, Scores, scores_of
from grnm_gym.studies.sb3.tasks import problem

_TUNING_RUNS, _TUNING_SEED = 30, 2**20
_HUNTED, _HUNT_ROUNDS = 48, (1, 3)
_OFF_POLICY_STEPS, _SMALL = 5000, {"policy_kwargs": {"net_arch": [64, 64]}, "batch_size": 64}

_log = logging.getLogger(__name__)


@dataclasses.dataclass
class NeuralStudy:
    """Each public method gives one table, of the greedy policy's return after training.

    Attributes:
        modulator: What is judged.
        pool: Where runs take place.
        out: Keeps each run, so that none is made twice.
        seeds: One run of each entry for each.
        tasks: The only tasks to run, of those that a table has. By default all.
        real: Whether SB3 is the learner, and not ours.
        steps: The budget, if not the usual one.
    """

    modulator: BaseModulator
    pool: Workers
    out: files.PathLike
    seeds: Sequence[int]
    tasks: Sequence[str] = ()
    real: bool = False
    steps: int | None = None

    def __post_init__(self) -> None:
        if len(self.seeds) < 2 or len(set(self.seeds)) < len(self.seeds):
            raise ValueError("give at least two seeds, each once")
        for seed in self.seeds:
            checks.whole("seed", seed, 0, _TUNING_SEED - 1)
        for task in self.tasks:
            checks.one_of("task", task, (*public.VALIDATION, *public.TEST))
        if self.steps is not None:
            checks.whole("steps", self.steps, 1000, checks.MAX_COUNT)

    def validation(self) -> Table:
        """PPO, on the tasks that informed the design."""
        return self._efficiency("PPO", public.VALIDATION)

    def test_set(self) -> Table:
        """PPO, on those that did not."""
        return self._efficiency("PPO", public.TEST)

    def dqn(self) -> Table:
        """DQN, on the tasks with discrete actions."""
        return self._efficiency("DQN", public.DISCRETE)

    def a2c(self) -> Table:
        """A2C, on the validation tasks."""
        return self._efficiency("A2C", public.VALIDATION)

    def defaults(self) -> Table:
        """PPO at one budget alone, which suits long runs and SB3."""
        return self._starts({"defaults": lambda task: public.BASELINE}, public.VALIDATION)

    def zoo(self) -> Table:
        """PPO, starting from RL Zoo's tuned settings."""
        return self._starts({"RL Zoo": public.ZOO.__getitem__}, list(public.ZOO))

    def mistakes(self) -> Table:
        """PPO, starting from a rate that is ten times off, or without normalising."""
        starts = {
            "rate × 10": lambda task: public.BASELINE | {"learning_rate": 3e-3},
            "rate / 10": lambda task: public.BASELINE | {"learning_rate": 3e-5},
            "not normalised": lambda task: {},
        }
        return self._starts(starts, public.VALIDATION)

    def off_policy(self) -> Table:
        """SB3's SAC and TD3, which only a modulator that steps on every env step drives."""
        rows = []
        for algorithm, task in itertools.product(("SAC", "TD3"), self._chosen(public.OFF_POLICY)):
            run = Run(algorithm, task, self.steps or _OFF_POLICY_STEPS, _SMALL, real=True)
            plain, ours = (
                self._greedy(run._replace(modulator=each))[0] for each in (None, self.modulator)
            )
            rows.append([algorithm, task, _mean(plain), _mean(ours), _gain(ours, plain)])
        return Table(["algorithm", "task", "as it is", "modulated", "gain"], rows)

    def tuning(self) -> Table:
        """One modulated run against the best of 30, chosen for each task and for all at once."""
        tasks = self._chosen(public.VALIDATION)
        candidates = list(map(public.tuning_candidate, range(_TUNING_RUNS)))
        runs = [self._run("PPO", t, c, seed=_TUNING_SEED) for t in tasks for c in candidates]
        # A solved task gives many the same greedy score, so the last fifth of training counts too.
        tried = [each.greedy[0] + np.mean(each.curve[-2:]) for each in self._make(runs)]
        ranks = stats.rankdata(np.reshape(tried, (len(tasks), -1)), axis=1)
        single, schedule = (2 * ranks.mean(axis=0)[odd::2].argmax() + odd for odd in (0, 1))
        rows = []
        for task, best in zip(tasks, ranks.argmax(axis=1), strict=True):
            ours = self._greedy(self._run("PPO", task, public.BASELINE, self.modulator))[0]
            rivals = [
                self._greedy(self._run("PPO", task, candidates[c]))[0]
                for c in (best, single, schedule)
            ]
            rows.append([task, *map(_mean, (ours, *rivals)), _gain(ours, rivals[0])])
        header = ["modulated", "best of 30", "one setting", "one schedule", "gain over best of 30"]
        return Table(["task", *header], rows)

    def hunt(self) -> Table:
        """The generated problems on which it does worst against no modulator, measured anew."""
        rows = []
        for algorithm in public.STEPS:
            seeds = run_seeds(self.seeds[0], _HUNTED, "validate").tolist()
            suspects = [problem(algorithm, seed, kind) for kind, seed in enumerate(seeds)]
            suspects = [each._replace(steps=self.steps or each.steps) for each in suspects]
            first = 0
            for lives in _HUNT_ROUNDS:
                gains = self._gains(suspects, range(first, first := first + lives)).mean(axis=1)
                if len(suspects) == _HUNTED:
                    rows.append(
                        [algorithm, f"all {_HUNTED}", None, f"{statistics.mean(gains):.2f}"]
                    )
                suspects = [suspects[i] for i in np.argsort(gains)[: len(suspects) // 5 or 1]]
            (gains,) = self._gains(suspects[:1], range(first, first + len(self.seeds)))
            worst = suspects[0]
            rows.append(
                [
                    algorithm,
                    f"worst: {worst.kind}",
                    str(worst.steps),
                    f"{statistics.mean(gains):.2f}",
                ]
            )
        return Table(["algorithm", "problems", "steps", "gain, as a share of progress"], rows)

    def curves(self, task: str) -> tuple[np.ndarray, np.ndarray]:
        """PPO's learning curves, by seed: the baseline's for twice the steps, and the modulated."""
        plain = self._run("PPO", task, public.BASELINE, stages=2)
        ours = self._run("PPO", task, public.BASELINE, self.modulator)
        first, second = (np.array([s.curve for s in self._seeded(run)]) for run in (plain, ours))
        return first, second

    def _gains(self, problems: Sequence[Any], repeats: range) -> np.ndarray:
        jobs = [each._replace(seed=each.seed + repeat) for each in problems for repeat in repeats]
        scores = self.pool.map(lambda job: contest(job, self.modulator, None)[0], jobs)
        return np.subtract(*np.transpose(scores)).reshape(len(problems), -1)

    def _efficiency(self, algorithm: str, tasks: Sequence[str]) -> Table:
        rows = []
        for task in self._chosen(tasks):
            once, twice = self._greedy(self._run(algorithm, task, public.BASELINE, stages=2))
            (ours,) = self._greedy(self._run(algorithm, task, public.BASELINE, self.modulator))
            rows.append([task, *map(_mean, (once, twice, ours)), _gain(ours, once)])
        return Table(["task", "defaults", "defaults, twice the steps", "modulated", "gain"], rows)

    def _starts(self, starts: Mapping[str, Callable[[str], Any]], tasks: Sequence[str]) -> Table:
        rows = []
        for task in self._chosen(tasks):
            for label, settings in starts.items():
                runs = (self._run("PPO", task, settings(task), m) for m in (None, self.modulator))
                plain, ours = (self._greedy(run)[0] for run in runs)
                rows.append([task, label, _mean(plain), _mean(ours), _gain(ours, plain)])
        return Table(["task", "start", "as it is", "modulated", "gain"], rows)

    def _chosen(self, tasks: Sequence[str]) -> list[str]:
        if not (chosen := [task for task in tasks if not self.tasks or task in self.tasks]):
            raise ValueError(f"this table has none of those tasks, only {', '.join(tasks)}")
        for task in chosen:  # MuJoCo or Box2D may be missing
            gym.make(task).close()
        return chosen

    def _run(self, algorithm: str, task: str, *given: Any, **named: Any) -> Run:
        steps = self.steps or public.STEPS[algorithm]
        return Run(algorithm, task, steps, *given, **named)._replace(real=self.real)

    def _make(self, runs: list[Run]) -> list[Scores]:
        return self.pool.map(functools.partial(scores_of, self.out), runs)

    def _seeded(self, run: Run) -> list[Scores]:
        _log.info("%s on %s", run.algorithm, run.env_id)
        return self._make([run._replace(seed=seed) for seed in self.seeds])

    def _greedy(self, run: Run) -> np.ndarray:
        """Scores shaped (stages, seeds)."""
        return np.transpose([each.greedy for each in self._seeded(run)])


def _mean(scores: np.ndarray) -> str:
    return f"{scores.mean():.{0 if abs(scores.mean()) >= 100 else 1}f}"


def _gain(ours: np.ndarray, theirs: np.ndarray) -> str:
    gain = statistics.difference(ours, theirs)
    return f"{gain:.{0 if gain.high - gain.low >= 20 else 1}f}"
