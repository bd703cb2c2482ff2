"""Putting "generic" and "blackbox" to the test, on tasks that neither training nor choosing saw."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from grnm_gym.envs.families.grids import CHANGES
from grnm_gym.experiments import statistics
from grnm_gym.experiments.evaluate import run_lives
from grnm_gym.experiments.evolve import evolve
from grnm_gym.experiments.tune import best_fixed
from grnm_gym.grn.baselines import Fixed
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import DEFAULT_OUTPUTS
from grnm_gym.lives.runner import Runner
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.task import Task
from grnm_gym.lives.workers import Workers
from grnm_gym.optimizers.cmaes import CMAES
from grnm_gym.reports.tables import Table
from grnm_gym.studies.general.ablation import ablation
from grnm_gym.studies.general.fitness import best_stretch, losses_on
from grnm_gym.studies.general.q_learner import QLearner
from grnm_gym.studies.general.tasks import FAMILIES, TABLES, Niche, generated_task
from grnm_gym.studies.general.toy_text import ToyTextCopy
from grnm_gym.studies.general.trials import PLAIN_Q_LEARNER, trials

# These three informed the choice of signals, though nothing was trained or chosen on them.
PARTLY_SEEN = [
    Task(f"grnm/{name}-v0", name=name) for name in ("Acrobot", "PuddleWorld", "SwingPendulum")
]
UNSEEN = [
    Task(ToyTextCopy, {"name": name}, name=name) for name in ("CliffWalking", "Taxi", "FrozenLake")
]

_ONWARD: dict[str, Any] = {"population": 50, "runs": 9}
_ONWARD_SEEDS = 3

_log = logging.getLogger(__name__)


@dataclasses.dataclass
class TransferStudy:
    """Each method gives one table.

    Attributes:
        generic: The modulator for our agents.
        blackbox: The one that reads only the env's stream.
        pool: Where lives run.
        runs: Lives for each entry on a test task. Generated tasks get a tenth each.
        budget: Lives for tuning the baseline on a test task. Generated tasks get a third.
        tasks: Generated tasks of each kind.
        seed: Decides the lives and the generated tasks.
    """

    generic: Modulator
    blackbox: Modulator
    pool: Workers
    runs: int = 300
    budget: int = 3000
    tasks: int = 10
    seed: int = 0

    def test_set(self) -> Table:
        """Regret ratios on the six test tasks."""
        without_alpha = dataclasses.replace(self.one_setting, alpha=None)
        entries: dict[str, Callable[[Task], np.ndarray]] = {
            "generic": lambda task: self._scores(Runner(task), self.generic),
            "blackbox": lambda task: self._scores(Runner(task), self.blackbox),
            "one setting": lambda task: self._scores(Runner(task), self.one_setting),
            "AlphaBound": lambda task: self._scores(Runner(task, alpha_bound=True), without_alpha),
        }
        groups = {"unseen": UNSEEN, "partly seen": PARTLY_SEEN}
        return self._ratios(groups, entries, Runner)

    def q_learner(self) -> Table:
        """The same for a tabular Q-learner that knows nothing of this package."""
        setting = self._best_setting(PLAIN_Q_LEARNER)
        driven: Any = {"agent": QLearner, "attributes": {"alpha": "lr", "epsilon": "eps"}}

        def entry(candidate: Any, **start: Any) -> Callable[[Task], np.ndarray]:
            return lambda task: self._scores(Runner(task, **driven, **start), candidate, share=5)

        entries = {
            f"blackbox from lr {setting.alpha:.2f}": entry(self.blackbox, lr=setting.alpha),
            f"one setting ({setting.alpha:.2f}, {setting.epsilon:.3f})": entry(setting),
            "blackbox from lr 0.1": entry(self.blackbox, lr=0.1),
            "textbook (0.1, 0.1)": entry(Fixed(alpha=0.1, epsilon=0.1)),
        }
        # Our Q(0) learns by the same rule, and is a hundred times quicker to tune.
        return self._ratios({"unseen": UNSEEN}, entries, lambda t: Runner(t, **PLAIN_Q_LEARNER), 5)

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
        modulators = {"generic": self.generic, "blackbox": self.blackbox}
        return ablation(self.pool, modulators, self.seed, self.tasks)

    def onward(self) -> Table:
        """Evolving on from "generic", against evolving from nothing with five times the lives."""
        rows = []
        for task in PARTLY_SEEN + UNSEEN[:1]:
            _log.info("%s", task.name)
            runner = Runner(task)
            row = [task.name, f"{self._scores(runner, self.generic).mean():.1f}"]
            for start, generations in ((self.generic, self.tasks), (None, 5 * self.tasks)):
                found = [
                    evolve(task, generations=generations, start=start, seed=seed, **_ONWARD)
                    for seed in range(self.seed, self.seed + _ONWARD_SEEDS)
                ]
                lives = np.mean([sum(record["lives"] for record in each.log) for each in found])
                means = [self._scores(runner, each.best).mean() for each in found]
                row += [f"{lives:,.0f}", ", ".join(f"{mean:.1f}" for mean in sorted(means))]
            rows.append(row)
        return Table(["task", "generic", "lives", "onward", "lives", "from nothing"], rows)

    @cached_property
    def one_setting(self) -> Fixed:
        """The best single setting for SARSA(λ), by the modulators' own tasks and fitness."""
        return self._best_setting({})

    def _best_setting(self, learner: dict[str, Any]) -> Fixed:
        outputs = [o for o in DEFAULT_OUTPUTS if o.name in learner.get("attributes", [o.name])]
        optimizer = CMAES([0.4] * len(outputs), 0.2, population=16, seed=self.seed)

        def setting(vector: np.ndarray) -> Fixed:
            return Fixed(
                **{o.name: o.at(x) for o, x in zip(outputs, vector.clip(0, 1), strict=True)}
            )

        niche, plain_share = (Niche(TABLES), 1.0) if learner else (Niche(), 0.0)
        means = []
        for generation in range(2 * self.tasks):
            batch = trials(niche, self.seed, "evolve", 9 * self.tasks, generation, plain_share)
            settings = [setting(vector) for vector in optimizer.ask()]
            optimizer.tell(-losses_on(batch, settings, self.pool).mean(axis=0))
            means.append(optimizer.mean)
        chosen = setting(np.mean(means[len(means) // 2 :], axis=0))
        _log.info("The best single setting is %s", chosen)
        return chosen

    def _scores(self, runner: Runner, candidate: Any, share: int = 1) -> np.ndarray:
        seeds = run_seeds(self.seed, max(2, self.runs // share), "evaluate")
        return run_lives(self.pool, runner, candidate, seeds).scores

    def _ratios(
        self,
        groups: dict[str, list[Task]],
        entries: dict[str, Callable[[Task], np.ndarray]],
        tunable: Callable[[Task], Runner],
        share: int = 1,
    ) -> Table:
        rows, measured = [], {}
        for task in (task for group in groups.values() for task in group):
            _log.info("%s", task.name)
            runner: Any = tunable(task)
            tuned = self._scores(
                runner, best_fixed(self.pool, runner, self.seed, self.budget), share
            )
            scores = [entry(task) for entry in entries.values()]
            measured[task.name] = scores, tuned, runner.task.best
            rows.append([task.name, f"{tuned.mean():.4g}", *_mean_ratios([measured[task.name]])])
        if len(groups) > 1:
            groups = groups | {"all": [task for group in groups.values() for task in group]}
        for name, group in groups.items():
            rows.append([f"mean, {name}", "", *_mean_ratios([measured[t.name] for t in group])])
        return Table(["task", "tuned score", *entries], rows)

    def _on_generated(self, kinds: dict[str, tuple[str, Any]]) -> Table:
        candidates = (self.generic, self.blackbox, self.one_setting)
        lives = run_seeds(self.seed, max(2, self.runs // 10), "evaluate")
        logs = {}
        for number, (kind, (family, changes)) in enumerate(kinds.items()):
            _log.info("%s", kind)
            found = []
            for seed in run_seeds(self.seed, self.tasks, "evaluate", number * self.tasks).tolist():
                runner: Any = Runner(generated_task(family, seed, changes))
                tuned = best_fixed(self.pool, runner, self.seed, max(30, self.budget // 3))
                results = [run_lives(self.pool, runner, c, lives) for c in (tuned, *candidates)]
                best = best_stretch(results, runner.task.score == "steps")
                regrets = np.array([best - result.mean for result in results])
                if regrets.min() > 0:  # otherwise nothing on this task can be told apart
                    found.append(np.log(regrets[1:] / regrets[0]))
            logs[kind] = np.array(found).reshape(-1, len(candidates))
        logs["all"] = np.concatenate(list(logs.values()))
        rows = [
            [kind, f"{(each[:, 0] < 0).sum()} of {len(each)}", *map(_geometric_mean, each.T)]
            for kind, each in logs.items()
            if len(each)
        ]
        return Table(["tasks", "generic beats tuned", "generic", "blackbox", "one setting"], rows)


def _mean_ratios(measured: Sequence[tuple[list[np.ndarray], np.ndarray, float]]) -> list[str]:
    scores, tuned, bests = zip(*measured, strict=True)
    by_entry = zip(*scores, strict=True)
    return [f"{statistics.mean_regret_ratio(each, tuned, bests):.2f}" for each in by_entry]


def _geometric_mean(logs: np.ndarray) -> str:
    return f"{statistics.Estimate(*np.exp(statistics.mean(logs))):.2f}"
