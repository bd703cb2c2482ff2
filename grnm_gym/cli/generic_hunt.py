"""`grnm generic-hunt`."""

from typing import Annotated

import typer

from grnm_gym import checks
from grnm_gym.cli.options import AsJson, Seed, WorkerCount
from grnm_gym.cli.output import print_json, print_table
lazy from grnm_gym.grn.loading import load
lazy from grnm_gym.lives.workers import Workers
lazy from grnm_gym.studies.general.hunt import hunt


def command(
    modulator: Annotated[str, typer.Argument(help="A shipped name or a .json file.")] = "generic",
    tasks: Annotated[int, typer.Option(help="Generated tasks to try.")] = 600,
    keep: Annotated[int, typer.Option(help="How many of the worst to measure in full.")] = 8,
    seed: Seed = 0,
    workers: WorkerCount = None,
    as_json: AsJson = False,
) -> None:
    """Find the generated tasks on which a modulator does worst, and print its regret ratios."""
    checks.whole("--keep", keep, high=checks.whole("--tasks", tasks, high=1_000_000))
    with Workers(workers) as pool:
        table = hunt(pool, load(modulator), tasks, keep, seed)
    if as_json:
        print_json(table._asdict())
    else:
        print_table(*table)
