"""`grnm explain`."""

from pathlib import Path
from typing import Annotated

import typer

import grnm_gym
from grnm_gym import checks, files
from grnm_gym.cli.options import Setup, TaskName
from grnm_gym.cli.output import note
from grnm_gym.cli.tune import OBJECTIVE_HELP
lazy from grnm_gym.reports.explanation import SUFFIXES

_OUT_HELP = "A .txt or .tex file for all this, or a .csv for a life's values; repeatable."


def command(
    setup: Setup,
    modulator: Annotated[
        str, typer.Argument(help="A shipped name, a .json file, or an evolution's folder.")
    ],
    task: TaskName = None,
    objective: Annotated[str | None, typer.Option(help=OBJECTIVE_HELP)] = None,
    runs: Annotated[int | None, typer.Option(help="Lives for each test. [default: 100]")] = None,
    seed: Annotated[int | None, typer.Option(help="One seed gives one result.")] = None,
    out: Annotated[list[Path] | None, typer.Option(help=_OUT_HELP)] = None,
) -> None:
    """Print a modulator's equations, and what each signal and output is worth on a task."""
    for path in out or []:
        if checks.one_of("file type", path.suffix.lower(), SUFFIXES) == ".csv" and task is None:
            raise ValueError("a .csv file holds a life, which needs a task")
        files.check_writable(path)
    if setup.run is not None:
        raise ValueError("--run has no effect on explain, which must watch a life itself")
    chosen = setup.task(task) if task or setup != Setup() else None
    test = {"objective": objective, "runs": runs, "seed": seed, **setup.keywords()}
    print(found := grnm_gym.explain(modulator, chosen, **test))
    for path in out or []:
        found.save(path)
        note(f"Wrote {path}")
