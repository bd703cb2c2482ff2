"""`grnm sb3-compare`."""

from pathlib import Path
from typing import Annotated

import typer

from grnm_gym import checks
from grnm_gym.cli.options import AsJson, WorkerCount, out_folder
from grnm_gym.cli.output import print_json
lazy from grnm_gym.grn.loading import load
lazy from grnm_gym.lives.workers import Workers
lazy from grnm_gym.studies.sb3 import compare
lazy from grnm_gym.studies.sb3.study import NeuralStudy

PARTS: tuple[str, ...] = ("rates", "validation", "test-set", "dqn", "a2c", "defaults", "zoo")
PARTS += ("mistakes", "tuning", "hunt", "off-policy")


def command(
    out: Annotated[Path, out_folder("Keeps each run, so the same command resumes.")],
    modulator: Annotated[str, typer.Option(help="A shipped name or a .json path.")] = "sb3",
    seeds: Annotated[list[int] | None, typer.Argument(help="[default: 0 to 9]")] = None,
    part: Annotated[str, typer.Option(help=f"One of {', '.join(PARTS)}.")] = "rates",
    task: Annotated[list[str] | None, typer.Option(help="Run only this; may be repeated.")] = None,
    steps: Annotated[int | None, typer.Option(help="Another budget for each run.")] = None,
    real: Annotated[bool, typer.Option("--real", help="Run SB3, not our learners.")] = False,
    workers: WorkerCount = None,
    as_json: AsJson = False,
) -> None:
    """Compare a modulator with SB3's defaults, with fixed learning rates, or with tuning."""
    if checks.one_of("part", part, PARTS) == "rates":
        if task or steps:
            raise ValueError("--task and --steps have no effect on the part 'rates'")
        return _rates(modulator, out, seeds, workers, as_json)
    if part == "hunt" and (task or real):
        raise ValueError("--task and --real have no effect on the part 'hunt'")
    with Workers(workers) as pool:
        study = NeuralStudy(load(modulator), pool, out, seeds or range(10), task or (), real, steps)
        table = getattr(study, part.replace("-", "_"))()
    print_json(table._asdict()) if as_json else print(table.markdown())


def _rates(
    modulator: str, out: Path, seeds: list[int] | None, workers: int | None, as_json: bool
) -> None:
    scores = compare.run_trials(modulator, out, seeds or range(10), workers)
    if as_json:
        fields = (*compare.Training._fields[:-1], "scores")
        print_json([dict(zip(fields, (*k, v), strict=True)) for k, v in scores.items()])
    else:
        print(compare.summary(scores).markdown(), compare.details(scores).markdown(), sep="\n\n")
