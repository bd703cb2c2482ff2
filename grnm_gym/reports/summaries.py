"""Estimates and summaries of scores, and the tables that show them."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from grnm_gym.reports.tables import Table


class Estimate(NamedTuple):
    """A value and its 95% interval. NaN stands for what the scores cannot tell."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        value, low, high = (format(each, spec or ".4g") for each in self)
        return value if math.isnan(self.low) else f"{value} [{low}, {high}]"

    def __str__(self) -> str:
        return format(self)


class Curves(NamedTuple):
    """Learning curves on one task.

    Attributes:
        measure: What is averaged in each episode.
        by_entry: Four rows for each entry: the episodes, the means, and their intervals' ends.
        unit: "step" if the first row counts those instead.
    """

    measure: str
    by_entry: dict[str, np.ndarray]
    unit: str = "episode"


_UNKNOWN = Estimate(math.nan, math.nan, math.nan)


@dataclasses.dataclass(frozen=True)
class Summary:
    """One entry on one task, in one phase. Each `Estimate` has a `value`, a `low` and a `high`.

    Attributes:
        task: The task's name.
        entry: The modulator's or the baseline's.
        phase: "learning" for the score of whole lives, "greedy" for the test after them, and
            "worst" for the worst tenth of whole lives, which has only a mean and a gain.
        runs: How many lives.
        diverged: In how many the learner diverged. Those score -inf.
        worst: The lowest score.
        mean: The mean score.
        iqm: The interquartile mean.
        gain: The mean, less that of the entry that all are measured against.
        chance: The chance that a life beats one of that entry's.
        regret_ratio: (best - mean) / (best - that entry's mean), in the learning phase.
    """

    task: str
    entry: str
    phase: str
    runs: int
    diverged: int
    worst: float
    mean: Estimate
    iqm: Estimate = _UNKNOWN
    gain: Estimate = _UNKNOWN
    chance: Estimate = _UNKNOWN
    regret_ratio: Estimate = _UNKNOWN

    @property
    def verdict(self) -> str:
        """By the gain's interval: "better", "worse" or "unclear". Empty if there is no gain."""
        if math.isnan(self.gain.value):
            return ""
        return "better" if self.gain.low > 0 else "worse" if self.gain.high < 0 else "unclear"

    def to_dict(self) -> dict[str, Any]:
        """One flat row, in which an interval's ends are `<name>_low` and `<name>_high`."""
        row: dict[str, Any] = {}
        for name, value in vars(self).items():
            if isinstance(value, Estimate):
                row |= {name: value.value, f"{name}_low": value.low, f"{name}_high": value.high}
            else:
                row[name] = value
        return row | {"verdict": self.verdict}


def summary_table(summaries: Sequence[Summary], against: str) -> Table:
    """A row for each summary, rounded for reading. Columns that would be empty are left out."""
    header = ["task", "entry", "mean", "IQM", "worst", f"gain over {against}"]
    header += ["chance to beat it", "regret ratio", "verdict", "diverged"]
    digits = {each.task: digits_of(each.mean) for each in summaries if each.entry == against}
    rows = []
    for each in summaries:
        cells = [_cell(x, digits[each.task]) for x in (each.mean, each.iqm, each.worst, each.gain)]
        cells += [_cell(each.chance, ".2f"), _cell(each.regret_ratio, ".2f")]
        rows.append([each.task, each.entry, *cells, each.verdict, each.diverged or ""])
    used = [index for index in range(len(header)) if any(row[index] for row in rows)]
    return Table([header[i] for i in used], [[row[i] for i in used] for row in rows])


def ratio_table(means: Mapping[str, Estimate]) -> Table:
    """Each entry's mean regret ratio."""
    rows = [[entry, _cell(ratio, ".3f")] for entry, ratio in means.items()]
    return Table(["entry", "mean regret ratio"], rows)


def baseline_table(candidates: Mapping[str, Mapping[str, Any]]) -> Table:
    """The values of every baseline among the modulators, which are given by task and entry."""
    rows = [
        [task, entry, describe_baseline(candidate)]
        for task, entries in candidates.items()
        for entry, candidate in entries.items()
        if not candidate.signals
    ]
    return Table(["task", "entry", "values"], rows)


def describe_baseline(baseline: Any) -> str:
    """The values of fixed parameters or of a decay schedule, as text."""
    if baseline.constant:
        values = [f"{name} {_value(value)}" for name, value in baseline.at(0).items()]
        return ", ".join(values) or "the agent's own"
    ends = baseline.end.at(0)
    values = [
        f"{name} {_value(x)} to {_value(ends[name])}" for name, x in baseline.start.at(0).items()
    ]
    return ", ".join([*values, f"half-life {baseline.half_life:.4g} episodes"])


def _value(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.4g}"


def digits_of(mean: Estimate) -> str:
    """A format that gives three or four digits of this mean, for all the scores beside it."""
    size = abs(mean.value)
    if not 1e-4 < size < 1e7:
        return ".4g"
    return f".{max(int(size < 1000), 2 - math.floor(math.log10(size)))}f"


def _cell(number: Estimate | float, digits: str) -> str:
    return "" if math.isnan(np.ravel(number)[0]) else format(number, digits)
