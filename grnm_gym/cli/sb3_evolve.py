"""`grnm sb3-evolve`."""

from typing import Annotated

import typer

from grnm_gym.cli.options import Generations, Resume, RunOut, Seed, WorkerCount
lazy from grnm_gym.experiments.run_folder import BEST
lazy from grnm_gym.studies.sb3.evolve import evolve


def command(
    out: RunOut,
    generations: Generations = 120,
    population: Annotated[int, typer.Option(help="Candidates in a generation.")] = 32,
    seed: Seed = 0,
    resume: Resume = False,
    workers: WorkerCount = None,
) -> None:
    """Evolve the modulator for PPO, A2C and DQN, on generated tasks."""
    evolve(
        generations=generations,
        population=population,
        seed=seed,
        out=out,
        resume=resume,
        workers=workers,
        progress=True,
    )
    print(out / BEST)
