"""`grnm show`."""

from pathlib import Path
from typing import Annotated

import typer

import grnm_gym
from grnm_gym import checks, files
from grnm_gym.cli.options import Setup, TaskName
from grnm_gym.cli.output import note
lazy from grnm_gym.reports.plots.style import PICTURE_SUFFIXES


def command(
    setup: Setup,
    subject: Annotated[
        str, typer.Argument(help="A shipped name, a .json file, or an evolution's folder.")
    ],
    task: TaskName = None,
    seed: Annotated[int | None, typer.Option(help="Chooses the life. [default: 0]")] = None,
    out: Annotated[
        Path | None, typer.Option(help="A .png, .svg or .pdf file. [default: a new show-N.png]")
    ] = None,
) -> None:
    """Draw a modulator's network, its life on a task, or an evolution's progress."""
    if out is None:
        out = next(path for n in range(1, 10**6) if not (path := Path(f"show-{n}.png")).exists())
    checks.one_of("file type", out.suffix.lower(), PICTURE_SUFFIXES)
    files.check_writable(out)
    keywords = setup.keywords()
    for name in keywords.keys() & {"run", "workers", "scheduler"}:
        raise ValueError(f"--{name} has no effect on show, which steps through one life itself")
    chosen = setup.task(task) if task or setup != Setup() else None
    grnm_gym.show(subject, chosen, seed=seed, **keywords).save(out)
    note(f"Wrote {out}")
