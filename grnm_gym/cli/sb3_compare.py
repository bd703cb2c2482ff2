"""`grnm sb3-compare`."""

from pathlib import Path
from typing import Annotated

import typer

from grnm_gym.cli.options import AsJson, Workers, out_folder
from grnm_gym.cli.output import print_json


def command(
    out: Annotated[Path, out_folder("Keeps each run, so the same command resumes.")],
    modulator: Annotated[str, typer.Option(help="A shipped name or a .json path.")] = "sb3",
    seeds: Annotated[list[int] | None, typer.Argument(help="[default: 0 to 9]")] = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Compare a modulator with fixed learning rates, in real Stable-Baselines3 runs."""
    from grnm_gym.studies.sb3 import compare

    scores = compare.run_trials(modulator, out, seeds or range(10), workers)
    if as_json:
        fields = (*compare.Training._fields[:-1], "scores")
        print_json([dict(zip(fields, (*k, v), strict=True)) for k, v in scores.items()])
    else:
        print(compare.summary(scores).markdown(), compare.details(scores).markdown(), sep="\n\n")
