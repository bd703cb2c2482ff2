"""What `compare` measured, with its statistics. `reports` turns those into tables and plots."""

import dataclasses
import math
from pathlib import Path
from typing import Any

import numpy as np

from grnm_gym import checks, files
from grnm_gym.experiments import statistics
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.lives.result import Result
from grnm_gym.lives.task import Task
from grnm_gym.reports.page import Report
from grnm_gym.reports.summaries import (
    Curves,
    Estimate,
    Summary,
    baseline_table,
    ratio_table,
    summary_table,
)
from grnm_gym.reports.tables import Table, titled
lazy from grnm_gym.reports.plots import scores
lazy from grnm_gym.reports.plots.style import Picture

FORMAT, VERSION = "comparison", 1
SUFFIXES = (".html", ".png", ".svg", ".pdf", ".json", ".csv", ".md", ".tex", ".txt")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Several entries' lives on the same seeds. Print it, `plot` it or `save` it.

    Attributes:
        results: `results[task][entry]` is a `Result`, with every life's score.
        candidates: `candidates[task][entry]` is what ran, such as the tuned `Fixed`.
        tasks: Each `Task` by name, with its protocol filled in. None for a `run=` function.
        against: The entry that the others are measured against.
        settings: How the comparison was run, as JSON values.
    """

    results: dict[str, dict[str, Result]]
    candidates: dict[str, dict[str, BaseModulator]]
    tasks: dict[str, Task | None]
    against: str
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def labels(self) -> list[str]:
        """The entries' names."""
        return list(dict.fromkeys(label for each in self.results.values() for label in each))

    def summary(self, task: str, entry: str, phase: str = "learning") -> Summary:
        """One entry's statistics: of "learning", the "greedy" policy, or the "worst" tenth."""
        checks.one_of("entry", entry, self.results[checks.one_of("task", task, self.results)])
        checks.one_of("phase", phase, dict.fromkeys([*self._phases, "worst"]))
        field = "greedy_scores" if phase == "greedy" else "scores"
        scores, theirs = (getattr(self.results[task][e], field) for e in (entry, self.against))
        found = {"mean": statistics.mean(scores), "iqm": statistics.interquartile_mean(scores)}
        if phase == "worst":
            found = {"mean": statistics.worst_tenth_difference(scores, np.zeros(len(scores)))}
            if entry != self.against:
                found["gain"] = statistics.worst_tenth_difference(scores, theirs)
        elif entry != self.against:
            found["gain"] = statistics.difference(scores, theirs)
            found["chance"] = statistics.chance_of_improvement(scores, theirs)
            best = getattr(self.tasks[task], "best", None)
            if best is not None and phase == "learning":
                found["regret_ratio"] = statistics.regret_ratio(scores, theirs, best)
        diverged = self.results[task][entry].diverged
        return Summary(task, entry, phase, len(scores), diverged, float(scores.min()), **found)

    def rows(self) -> list[dict[str, Any]]:
        """Every summary as a flat dict, ready for `pandas.DataFrame`."""
        return [each.to_dict() for phase in self._phases for each in self._all(phase)]

    def regret_ratios(self) -> dict[str, dict[str, Estimate]]:
        """By entry and then by task, wherever there is one."""
        ratios: dict[str, dict[str, Estimate]] = {}
        for each in self._all("learning"):
            if not math.isnan(each.regret_ratio.value):
                ratios.setdefault(each.entry, {})[each.task] = each.regret_ratio
        return ratios

    def mean_regret_ratios(self) -> dict[str, Estimate]:
        """The geometric mean over the tasks with a best score, for each entry that ran on all."""
        bests = {name: task.best for name, task in self.tasks.items() if task}
        rated = {name: best for name, best in bests.items() if best is not None}
        return {
            label: statistics.mean_regret_ratio(
                [self.results[task][label].scores for task in rated],
                [self.results[task][self.against].scores for task in rated],
                list(rated.values()),
            )
            for label in self.regret_ratios()
            if all(label in self.results[task] for task in rated)
        }

    def curves(self, task: str) -> Curves:
        """Each entry's mean learning curve, over the lives that did not diverge."""
        by_steps, curves = getattr(self.tasks[task], "score", None) == "steps", {}
        steps = getattr(self.tasks[task], "steps", None)
        for label, result in self.results[task].items():
            lives = (-result.lengths if by_steps else result.returns)[np.isfinite(result.scores)]
            if len(lives):
                # Long lives are averaged over stretches of episodes, or a curve would be all noise.
                starts = np.arange(0, lives.shape[1], math.ceil(lives.shape[1] / 100))
                sizes = np.diff(starts, append=lives.shape[1])
                stretches = np.add.reduceat(lives, starts, axis=1) / sizes
                means = np.transpose([statistics.mean(each) for each in stretches.T])
                middles = starts + (sizes + 1) / 2
                at = (middles - 0.5) * steps / lives.shape[1] if steps else middles
                curves[label] = np.vstack([at, means])
        return Curves("− steps" if by_steps else "return", curves, "step" if steps else "episode")

    def table(self, phase: str = "learning") -> Table:
        """One phase's statistics, rounded for reading."""
        return summary_table(self._all(phase), self.against)

    def tables(self) -> dict[str, Table]:
        """All that there is to say, by title."""
        runs = self._all("learning")[0].runs
        own = any(callable(getattr(task, "score", None)) for task in self.tasks.values())
        unit = " (mean return, in place of a score function)" if own else ""
        titles = {
            "learning": f"Learning: {runs:,} lives on unseen seeds, with 95% intervals",
            "greedy": f"The greedy policy after learning{unit}",
            "worst": "The worst tenth of the lives",
        }
        tables = {titles[phase]: self.table(phase) for phase in self._phases}
        rated = sum(getattr(task, "best", None) is not None for task in self.tasks.values())
        if rated > 1 and (means := self.mean_regret_ratios()):
            tables[f"Over {rated} tasks"] = ratio_table(means)
        if (baselines := baseline_table(self.candidates)).rows:
            tables["Parameters"] = baselines
        return tables

    def plot(self, kind: str = "learning") -> Picture:
        """A Matplotlib figure: "learning" for curves and spreads, or "regret" for ratios."""
        colours = scores.colours_of(self.labels, self.against)
        if checks.one_of("plot", kind, ("learning", "regret")) == "regret":
            return scores.regret(
                self.regret_ratios(), self.mean_regret_ratios(), colours, self.against
            )
        return scores.learning(
            self.results, {t: self.curves(t) for t in self.tasks if self.tasks[t]}, colours
        )

    def to_dict(self) -> dict[str, Any]:
        """Settings, summaries and every life's score, as JSON values. None is for not finite."""
        entries = [
            {
                "task": task,
                "entry": label,
                "modulator": result.modulator,
                "definition": self.candidates[task][label].to_dict(provenance=False),
                "scores": result.scores,
                "greedy_scores": result.greedy_scores,
            }
            for task, results in self.results.items()
            for label, result in results.items()
        ]
        means = {label: ratio._asdict() for label, ratio in self.mean_regret_ratios().items()}
        body = {"settings": self.settings, "against": self.against, "rows": self.rows()}
        body |= {"mean_regret_ratios": means, "entries": entries}
        return files.as_document(FORMAT, VERSION, files.as_json(body))

    def save(self, path: files.PathLike) -> None:
        """Write a file of the type that its name asks for.

        `.html` is a report with tables and plots; `.png`, `.svg` and `.pdf` the learning plot;
        `.json` all scores; `.csv` the rows; `.md`, `.tex` and `.txt` the tables.
        """
        suffix = suffix_of(path)
        if suffix == ".html":
            self._report().save(path)
        elif suffix == ".json":
            files.write_document(path, FORMAT, VERSION, self.to_dict(), indent=-1)
        elif suffix in (".csv", ".md", ".tex", ".txt"):
            files.write_atomically(path, self._text(suffix).encode(errors="replace"))
        else:
            self.plot().save(path)

    def __repr__(self) -> str:
        return self._text(".txt").rstrip()

    def _repr_html_(self) -> str:
        return "\n".join(f"<h4>{title}</h4>{each.html()}" for title, each in self.tables().items())

    @property
    def _phases(self) -> tuple[str, ...]:
        tested = next(iter(self.results.values()))[self.against].greedy_scores is not None
        aim = self.settings.get("objective")
        shown = {"learning": True, "greedy": tested, "worst": aim in ("worst", "balanced")}
        return tuple(sorted(filter(shown.get, shown), key=lambda phase: phase != aim))

    def _all(self, phase: str) -> list[Summary]:
        results = self.results.items()
        return [self.summary(task, label, phase) for task, each in results for label in each]

    def _text(self, suffix: str) -> str:
        if suffix == ".csv":
            rows = self.rows()
            return Table(list(rows[0]), [list(row.values()) for row in rows]).csv()
        return titled(self.tables(), suffix)

    def _report(self) -> Report:
        report = Report(f"{', '.join(self.labels)} on {', '.join(self.results)}")
        report.figure(
            self.plot(),
            "Curves are means with 95% bands. Boxes hold the middle half of the lives, whiskers "
            "reach the worst and the best, and the dot is the mean.",
        )
        if len(self.results) > 1 and self.regret_ratios():
            report.figure(self.plot("regret"), "Regret ratios, with 95% intervals.")
        for title, table in self.tables().items():
            report.heading(title)
            report.table(*table)
        return report


def suffix_of(path: files.PathLike) -> str:
    """The type of file that a comparison would be saved as. Raises if there is none."""
    return checks.one_of("file type", Path(path).suffix.lower(), SUFFIXES)
