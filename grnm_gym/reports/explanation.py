"""What `explain` found, as text, LaTeX or a spreadsheet."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grnm_gym import checks, files
from grnm_gym.grn.signals import SIGNALS
from grnm_gym.lives.trace import Trace
from grnm_gym.reports.equations import Equations
from grnm_gym.reports.summaries import Estimate, digits_of
from grnm_gym.reports.tables import Table, titled
from grnm_gym.wrappers import rollout_signals, update_signals

SUFFIXES = (".txt", ".tex", ".csv")


class Part(NamedTuple):
    """A signal or an output, on one task.

    Attributes:
        mean: Its mean over the steps of a few lives.
        low: The value that it is below on one step in twenty.
        high: Likewise, above.
        worth: How far the objective falls when it is held still. None if it never moved.
    """

    mean: float
    low: float
    high: float
    worth: Estimate | None


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What a modulator computes, and what that is worth. Print it, or `save` it.

    Attributes:
        title: What is explained.
        equations: Its step, with the methods `text` and `latex`.
        signals: Each that acts, with its `Part` if there was a task.
        outputs: Each one's `Part`, if there was a task.
        score: The objective with nothing held.
        life: One life's mean signals and outputs, with a row for each episode.
    """

    title: str
    equations: Equations
    signals: dict[str, Part | None]
    outputs: dict[str, Part] = dataclasses.field(default_factory=dict)
    score: Estimate | None = None
    life: Table | None = None

    def tables(self) -> dict[str, Table]:
        """The signals and the outputs, by title, with the most valuable first."""
        if self.score is None:
            rows = [[name, meaning_of(name)] for name in self.signals]
            return {"Signals": Table(["signal", "meaning"], rows)}
        header, digits = ["mean", "5%", "95%", "worth"], digits_of(self.score)
        signals = [[*row, meaning_of(row[0])] for row in _rows(self.signals, digits)]
        return {
            f"Signals. Worth is how far the score of {self.score:{digits}} falls if one is held "
            "at its mean": Table(["signal", *header, "meaning"], signals),
            "Outputs, likewise": Table(["output", *header], _rows(self.outputs, digits)),
        }

    def save(self, path: files.PathLike) -> None:
        """Write the equations and tables as `.txt` or `.tex`, or the life as `.csv`."""
        suffix = checks.one_of("file type", Path(path).suffix.lower(), SUFFIXES)
        if suffix == ".tex":
            text = f"{self.equations.latex()}\n\n{titled(self.tables(), suffix)}"
        elif suffix == ".txt":
            text = f"{self!r}\n"
        elif self.life is None:
            raise ValueError("a .csv file holds a life, which needs a task")
        else:
            text = self.life.csv()
        files.write_atomically(path, text.encode(errors="replace"))

    def __repr__(self) -> str:
        return (
            f"{self.title}\n\n{self.equations.text()}\n\n{titled(self.tables(), '.txt')}".rstrip()
        )


def meaning_of(signal: str) -> str:
    """The first line of a built-in signal's description."""
    if signal not in SIGNALS:
        return (update_signals.SIGNALS | rollout_signals.SIGNALS).get(signal, "")
    return (SIGNALS[signal].read.__doc__ or "").split("\n")[0].replace("`", "")


def life_table(trace: Trace) -> Table:
    """A row for each episode, with the mean of each signal and output over its steps."""
    series = [*trace.outputs.items(), *trace.signals.items()]
    ends, rows = trace.history.lengths.cumsum(), []
    for episode, (total, length) in enumerate(zip(*trace.history, strict=True)):
        kept = slice(
            *(-(-step // trace.stride) for step in (ends[episode] - length, ends[episode]))
        )
        means = [float(each[kept].mean()) if each[kept].size else None for _, each in series]
        rows.append([episode + 1, float(total), int(length), *means])
    return Table(["episode", "return", "steps", *(name for name, _ in series)], rows)


def _rows(parts: dict[str, Part] | dict[str, Part | None], digits: str) -> list[list[str]]:
    known = {name: part for name, part in parts.items() if part is not None}
    order = sorted(known, key=lambda name: -np.nan_to_num((known[name].worth or [-np.inf])[0]))
    return [
        [name, *(f"{x:.3g}" for x in known[name][:3]), format(worth, digits) if worth else ""]
        for name in order
        for worth in [known[name].worth]
    ]
