"""`grnm generic-compare`."""

from typing import Annotated

import typer

from grnm_gym import checks
from grnm_gym.cli.options import AsJson, Seed
from grnm_gym.cli.output import print_json, print_table
lazy from grnm_gym.experiments.tune import SMALLEST_BUDGET
lazy from grnm_gym.grn.loading import load
lazy from grnm_gym.lives.workers import Workers
lazy from grnm_gym.studies.general.study import TransferStudy

PARTS: tuple[str, ...] = ("test-set", "no-harm", "q-learner", "validation", "generated", "changing")
PARTS += ("ablation", "regulators", "onward")


def command(
    parts: Annotated[
        list[str] | None, typer.Argument(help=f"Of {', '.join(PARTS)}. [default: all]")
    ] = None,
    generic: Annotated[str, typer.Option(help="A modulator to test in its place.")] = "generic",
    blackbox: Annotated[str, typer.Option(help="A modulator to test in its place.")] = "blackbox",
    runs: Annotated[int, typer.Option(help="Lives per entry on a test task.")] = 100,
    budget: Annotated[int, typer.Option(help="Lives for tuning on a test task.")] = 1500,
    tasks: Annotated[int, typer.Option(help="Generated tasks of each kind.")] = 5,
    seed: Seed = 0,
    workers: Annotated[int | None, typer.Option(help="[default: one a core]")] = None,
    as_json: AsJson = False,
) -> None:
    """Compare "generic" and "blackbox" with tuning, on tasks that they never saw."""
    chosen = [checks.one_of("part", part, PARTS) for part in parts or PARTS]
    checks.whole("--runs", runs)
    checks.whole("--tasks", tasks)
    checks.whole("--budget", budget, SMALLEST_BUDGET, checks.MAX_TUNING_LIVES)
    tables = {}
    with Workers(workers) as pool:
        study = TransferStudy(load(generic), load(blackbox), pool, runs, budget, tasks, seed)
        for part in chosen:
            tables[part] = getattr(study, part.replace("-", "_"))()
            if not as_json:
                print(f"\n{part}")
                print_table(*tables[part])
    if as_json:
        print_json({part: table._asdict() for part, table in tables.items()})
