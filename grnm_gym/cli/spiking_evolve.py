"""`grnm spiking-evolve`."""

from typing import Annotated

import typer

import grnm_gym
from grnm_gym.cli.options import (
    AsJson,
    EnvArgs,
    Generations,
    Resume,
    RunOut,
    Scheduler,
    Seed,
    WorkerCount,
    parse_pairs,
)
from grnm_gym.cli.output import note
from grnm_gym.cli.spiking_evaluate import Body, Design, Turns, print_lives
lazy from grnm_gym.experiments.run_folder import BEST
lazy from grnm_gym.experiments.search import Interrupted


def command(
    out: RunOut,
    task: Body = "grnm/Homeostasis-v0",
    architecture: Design = "exploit",
    generations: Generations = 120,
    population: Annotated[int, typer.Option(help="Candidates in a generation.")] = 16,
    agents: Annotated[int, typer.Option(help="Lives for each candidate.")] = 32,
    seed: Seed = 0,
    turns: Turns = None,
    env_arg: EnvArgs = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    resume: Resume = False,
    as_json: AsJson = False,
) -> None:
    """Evolve a spiking network's parameters, and test the winner on 450 fresh agents."""
    settings = {"turns": turns, **parse_pairs("--env-arg", env_arg or [])}
    try:
        best = grnm_gym.evolve_spiking(
            task,
            architecture,
            generations=generations,
            population=population,
            agents=agents,
            seed=seed,
            workers=workers,
            scheduler=scheduler,
            out=out,
            resume=resume,
            progress=True,
            **settings,
        ).best
    except Interrupted as interrupted:
        note(f"{interrupted}. To go on, repeat with --resume")
        raise
    note(f"The winner is in {out / BEST}")
    print_lives(grnm_gym.evaluate_spiking(task, best, seed=seed, **settings), as_json)
