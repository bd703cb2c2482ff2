"""`grnm generic-evolve`."""

from pathlib import Path
from typing import Annotated

import typer

from grnm_gym.cli.options import Resume, Scheduler, Seed, WorkerCount, out_folder
lazy from grnm_gym.experiments.run_folder import BEST
lazy from grnm_gym.studies.general.evolve import evolve_general


def command(
    name: Annotated[str, typer.Argument(metavar="generic|blackbox", help="Which to make.")],
    out: Annotated[Path, out_folder("A folder for the checkpoint, log and best.json.")],
    generations: Annotated[int | None, typer.Option(help="[default: as shipped]")] = None,
    population: Annotated[int | None, typer.Option(help="Even. [default: as shipped]")] = None,
    seed: Seed = 0,
    resume: Resume = False,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Evolve "generic" or "blackbox" again, on generated tasks."""
    evolve_general(
        name,
        generations=generations,
        population=population,
        seed=seed,
        out=out,
        resume=resume,
        progress=True,
        workers=workers,
        scheduler=scheduler,
    )
    print(out / BEST)
