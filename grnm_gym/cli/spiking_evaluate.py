"""`grnm spiking-evaluate`."""

from typing import Annotated, Any

import typer

import grnm_gym
from grnm_gym.cli.options import AsJson, EnvArgs, Seed, parse_pairs
from grnm_gym.cli.output import mean_and_error, print_json, print_table

Body = Annotated[str, typer.Argument(metavar="TASK", help="The id of one of the three bodies.")]
Design = Annotated[str, typer.Option(help="none, explore, exploit, or a design's .json file.")]
Turns = Annotated[int | None, typer.Option(help="The length of a life; by default 1000.")]


def command(
    task: Body = "grnm/Homeostasis-v0",
    architecture: Design = "exploit",
    modulator: Annotated[str | None, typer.Option(help="A file that drives parameters.")] = None,
    agents: Annotated[int, typer.Option(help="Each lives one life.")] = 450,
    seed: Seed = 0,
    turns: Turns = None,
    blind: Annotated[bool, typer.Option("--blind", help="Feed random observations.")] = False,
    env_arg: EnvArgs = None,
    as_json: AsJson = False,
) -> None:
    """Measure the gains and the exploration of a population of spiking agents."""
    settings = {"turns": turns, "blind": blind, **parse_pairs("--env-arg", env_arg or [])}
    lives = grnm_gym.evaluate_spiking(
        task, architecture, modulator=modulator, agents=agents, seed=seed, **settings
    )
    print_lives(lives, as_json)


def print_lives(lives: Any, as_json: bool) -> None:
    """Print each measure's mean over the agents."""
    names = ["energy", "water", "weaker", "age", "fitness"]
    names += [] if lives.effects is None else ["best_share", "entropy", "switch_rate"]
    measures = {name: getattr(lives, name) for name in names}
    if as_json:
        print_json({"agents": len(lives.age)} | {k: v.mean() for k, v in measures.items()})
    else:
        rows = [(name, mean_and_error(values)) for name, values in measures.items()]
        print_table([f"{len(lives.age)} agents", "mean ± s.e."], rows)
