"""`grnm reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

import grnm_gym
from grnm_gym.cli.options import AsJson, Resume, Scheduler, Seed, WorkerCount, out_folder
from grnm_gym.cli.output import note, print_table
from grnm_gym.studies import PAPERS
lazy from grnm_gym.studies.reproduce import FINDINGS, REPORT


def command(
    paper: Annotated[str, typer.Argument(help=f"Its year: {' or '.join(PAPERS)}.")] = "2015",
    mode: Annotated[
        str, typer.Option(help="quick, medium, full, or for 2015 also raced.")
    ] = "quick",
    seed: Seed = 0,
    out: Annotated[
        Path | None, out_folder("The study's folder. [default: runs/PAPER-MODE]")
    ] = None,
    resume: Resume = False,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Redo a paper's experiments, and write a report with a verdict on each of its claims."""
    folder = out or Path("runs", f"{paper}-{mode}")
    try:
        findings = grnm_gym.reproduce(
            paper, folder, mode=mode, seed=seed, resume=resume, workers=workers, scheduler=scheduler
        )
    except KeyboardInterrupt:
        note("Stopped. To go on, repeat the command with --resume")
        raise
    if as_json:
        print((folder / FINDINGS).read_text(encoding="utf-8"), end="")
    else:
        print_table(*findings.verdicts)
    note(f"The report is {folder / REPORT}")
