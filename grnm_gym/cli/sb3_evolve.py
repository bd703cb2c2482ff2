"""`grnm sb3-evolve`."""

from typing import Annotated

import typer

from grnm_gym.cli.options import Generations, Resume, RunOut, Seed, Workers


def command(
    out: RunOut,
    generations: Generations = 20,
    population: Annotated[int, typer.Option(help="Candidates in a generation.")] = 20,
    problems: Annotated[int, typer.Option(help="Random problems that judge a generation.")] = 24,
    seed: Seed = 0,
    resume: Resume = False,
    workers: Workers = None,
) -> None:
    """Evolve a modulator of the learning rate, on PPO, A2C and DQN."""
    from grnm_gym.experiments.run_folder import BEST
    from grnm_gym.studies.sb3.evolve import evolve

    evolve(
        generations=generations,
        population=population,
        problems=problems,
        seed=seed,
        out=out,
        resume=resume,
        workers=workers,
        progress=True,
    )
    print(out / BEST)
