"""Putting "generic" and "blackbox" to the test, on tasks that neither training nor choosing saw."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from grnm_gym.agents.linear.agent import ExpectedSarsa, QLearning, Sarsa
from grnm_gym.compiled.readings import TUNABLE
from grnm_gym.envs.families.grids import CHANGES
from grnm_gym.experiments import statistics
from grnm_gym.experiments.evaluate import run_lives
from grnm_gym.experiments.evolve import evolve
from grnm_gym.experiments.tune import RANGES, best_fixed, best_with_levers
from grnm_gym.grn.baselines import Fixed
from grnm_gym.grn.modulator import Modulator
from grnm_gym.lives.result import Result
from grnm_gym.lives.runner import Runner
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.task import Task
from grnm_gym.lives.workers import Workers
from grnm_gym.optimizers.cmaes import CMAES
from grnm_gym.reports.tables import Table
from grnm_gym.studies.general.ablation import ablation
from grnm_gym.studies.general.fitness import losses_on, no_harm_loss
from grnm_gym.studies.general.hunt import best_of
from grnm_gym.studies.general.problems.held_out import HELD_OUT
from grnm_gym.studies.general.problems.validation import VALIDATION
from grnm_gym.studies.general.regulators import regulators
from grnm_gym.studies.general.tasks import FAMILIES, Niche, generated_task
from grnm_gym.studies.general.textbook import LEARNERS
from grnm_gym.studies.general.trials import trials

MOST_HARM = 1.1  # the most regret that we allow, as a multiple of the same agent's without us
# Centring is only of use whole, so it is not searched.
_WITH_LEVERS = [name for name in TUNABLE if name != "centring"]
_ONWARD: dict[str, Any] = {"population": 32, "runs": 3}
_ONWARD_SEEDS = 3
_DIVERGED = 1000  # the ratio that a task counts as if a life diverges

_log = logging.getLogger(__name__)


@dataclasses.dataclass
class TransferStudy:
    """Each method gives one table.

    Attributes:
        generic: The modulator for our agents.
        blackbox: The one that reads only the env's stream.
        pool: Where lives run.
        runs: Lives for each entry on a test task. Hand-written learners get a tenth as many, and
            so do generated tasks.
        budget: Lives for each tuning on a test task. Generated tasks get a fifth.
        tasks: Generated tasks of each kind.
        seed: Decides the lives and the generated tasks.
    """

    generic: Modulator
    blackbox: Modulator
    pool: Workers
    runs: int
    budget: int
    tasks: int
    seed: int = 0

    def test_set(self, tasks: Sequence[Task] = HELD_OUT) -> Table:
        """Regret ratios against SARSA(λ) with α, γ, λ and ε tuned for each task."""
        rows, columns = [], []
        for task in tasks:
            _log.info("%s", task.name)
            plain, centred = Runner(task), Runner(task, centring=1.0)
            search = (self.seed, self.budget)
            fixed = best_fixed(self.pool, plain, *search)
            levered = best_with_levers(self.pool, centred, fixed, *search, _WITH_LEVERS)
            tuned = self._lives(plain, fixed).scores
            entrants = [(plain, self.generic), (centred, levered), (plain, self.one_setting)]
            scores = [self._lives(*entrant).scores for entrant in entrants]
            pairs = [*((each, tuned) for each in scores), (scores[0], scores[1])]
            columns.append([(*pair, plain.task.best) for pair in pairs])  # type: ignore[union-attr]
            rows.append([task.name, f"{tuned.mean():.4g}", *map(_ratio, columns[-1])])
        rows.append(["geometric mean", "", *map(_ratio, *columns, strict=True)])
        header = ["generic", "tuned with levers", "one setting", "generic against tuned levers"]
        return Table(["task", "tuned score", *header], rows)

    def validation(self) -> Table:
        """The same on the tasks that informed the design."""
        return self.test_set(VALIDATION)

    def no_harm(self, tasks: Sequence[Task] = HELD_OUT) -> Table:
        """Our three learners with "generic", against the same learners without it."""
        learners = {each.__name__: each for each in (Sarsa, QLearning, ExpectedSarsa)}
        return self._harm(tasks, learners, self.generic, 1)

    def q_learner(self, tasks: Sequence[Task] = HELD_OUT) -> Table:
        """Three hand-written learners with "blackbox", against their textbook settings."""
        attributes = {"alpha": "lr", "epsilon": "eps"}
        return self._harm(tasks, LEARNERS, self.blackbox, 10, attributes=attributes)

    def generated(self) -> Table:
        """Regret ratios on new tasks of the training families."""
        return self._on_generated({family: (family, False) for family in FAMILIES})

    def changing(self) -> Table:
        """The same on tasks that change in mid-life. No grid's controls turned in training."""
        kinds: dict[str, Any] = {f"grid, {change}": ("grid", change) for change in CHANGES}
        others = ("car", "field", "ridge")
        return self._on_generated(kinds | {family: (family, True) for family in others})

    def ablation(self) -> Table:
        """How much each expert's loss rises on validation tasks without one of its signals."""
        modulators = {"generic-v2": self.generic, "blackbox-v2": self.blackbox}
        return ablation(self.pool, modulators, self.seed, self.tasks)

    def regulators(self) -> Table:
        """What recurrent regulators add to "generic"."""
        return regulators(self.pool, self.generic, self.seed, 15 * self.tasks)

    def onward(self) -> Table:
        """Scores before and after a short evolution from "generic"."""
        rows, seeds = [], range(self.seed, self.seed + _ONWARD_SEEDS)
        for task in VALIDATION[:4]:
            _log.info("%s", task.name)
            size: Any = _ONWARD | {"generations": 2 * self.tasks, "workers": self.pool.count}
            found = [evolve(task, start=self.generic, seed=seed, **size).best for seed in seeds]
            before, *after = (self._lives(Runner(task), m).mean for m in (self.generic, *found))
            rows.append([task.name, f"{before:.1f}", ", ".join(f"{x:.1f}" for x in sorted(after))])
        return Table(["task", "generic", "evolved on"], rows)

    @cached_property
    def one_setting(self) -> Fixed:
        """The best single setting, levers included, by the modulators' own tasks and fitness."""
        optimizer = CMAES([0.4] * len(_WITH_LEVERS), 0.2, population=16, seed=self.seed)

        def setting(vector: np.ndarray) -> Fixed:
            places = zip(_WITH_LEVERS, vector.clip(0, 1), strict=True)
            values: Any = {name: RANGES[name].at(x) for name, x in places}
            return Fixed(centring=1.0, **values)

        means = []
        for generation in range(5 * self.tasks):
            batch = trials(Niche(tuple(FAMILIES)), self.seed, "evolve", 9 * self.tasks, generation)
            settings = [setting(vector) for vector in optimizer.ask()]
            optimizer.tell(-losses_on(batch, settings, self.pool, no_harm_loss).mean(axis=0))
            means.append(optimizer.mean)
        chosen = setting(np.mean(means[len(means) // 2 :], axis=0))
        _log.info("The best single setting is %s", chosen.label)
        return chosen

    def _lives(self, runner: Runner, candidate: Any, share: int = 1, greedy: int = 0) -> Result:
        seeds = run_seeds(self.seed, max(2, self.runs // share), "evaluate")
        return run_lives(self.pool, runner, candidate, seeds, greedy)

    def _harm(
        self,
        tasks: Sequence[Task],
        learners: Mapping[str, Any],
        modulator: Modulator,
        share: int,
        **settings: Any,
    ) -> Table:
        """Regret ratios while learning and greedily. A ! marks one that is clearly too high."""
        rows, learning = [], []
        for task in tasks:
            _log.info("%s", task.name)
            row, columns = [task.name], []
            for learner in learners.values():
                runner: Any = Runner(task, learner, **settings)
                best, tests = runner.task.best, max(1, runner.task.episodes // 5)
                ours, own = (self._lives(runner, m, share, tests) for m in (modulator, Fixed()))
                columns.append((ours.scores, own.scores, best))
                row += [
                    _harm_in(*columns[-1]),
                    _harm_in(ours.greedy_scores, own.greedy_scores, best),
                ]
            rows.append(row)
            learning.append(columns)
        means = [cell for mean in map(_ratio, *learning, strict=True) for cell in (mean, "")]
        header = [cell for name in learners for cell in (name, "greedy")]
        return Table(["task", *header], [*rows, ["geometric mean", *means]])

    def _on_generated(self, kinds: dict[str, tuple[str, Any]]) -> Table:
        logs = {}
        for number, (kind, (family, changes)) in enumerate(kinds.items()):
            _log.info("%s", kind)
            found = []
            for seed in run_seeds(self.seed, self.tasks, "evaluate", number * self.tasks).tolist():
                runner = Runner(generated_task(family, seed, changes))
                tuned = best_fixed(self.pool, runner, self.seed, max(30, self.budget // 5))
                results = [self._lives(runner, m, 10) for m in (tuned, self.generic, self.blackbox)]
                regrets = best_of(runner, results) - np.array([each.mean for each in results])
                if regrets.min() > 0:  # otherwise nothing on this task can be told apart
                    found.append(np.log(np.minimum(regrets[1:] / regrets[0], _DIVERGED)))
            logs[kind] = np.array(found).reshape(-1, 2)
        logs["all"] = np.concatenate(list(logs.values()))
        rows = [
            [kind, f"{(each[:, 0] < 0).sum()} of {len(each)}", *map(_geometric_mean, each.T)]
            for kind, each in logs.items()
            if len(each)
        ]
        return Table(["tasks", "generic beats tuned", "generic", "blackbox"], rows)


def _ratio(*by_task: tuple[Any, Any, Any]) -> str:
    """The mean regret ratio, from (scores, the baseline's, the best score) on each task."""
    return f"{statistics.mean_regret_ratio(*zip(*by_task, strict=True)):.2f}"


def _harm_in(ours: Any, own: Any, best: float) -> str:
    """A ratio of regrets; or both regrets, if noise or an optimal policy leaves no ratio."""
    regrets = best - ours.mean(), best - own.mean()
    if regrets[1] > 1e-9 and regrets[0] > -1e-9:
        cell = f"{abs(regrets[0]) / regrets[1]:.2f}"
    else:
        cell = " vs ".join(f"{round(regret, 9) + 0.0:.2g}" for regret in regrets)
    excess = statistics.difference(best - ours.clip(-1e300), MOST_HARM * (best - own.clip(-1e300)))
    return cell + " !" * (excess.low > 1e-9)


def _geometric_mean(logs: np.ndarray) -> str:
    return f"{statistics.Estimate(*np.exp(statistics.mean(logs))):.2f}"
