"""`grnm evaluate`."""

from typing import Annotated

import typer

import grnm_gym
from grnm_gym.cli.options import AsJson, Runs, Seed, Setup, TaskName
from grnm_gym.cli.output import mean_and_error, print_json, print_table

_MODULATOR_HELP = "A shipped name or a .json file. Without one, the agent's parameters stay fixed."


def command(
    setup: Setup,
    task: TaskName = None,
    named: Annotated[str | None, typer.Argument(metavar="MODULATOR", help=_MODULATOR_HELP)] = None,
    modulator: Annotated[str | None, typer.Option(help="The same, as an option.")] = None,
    runs: Runs = 100,
    seed: Seed = 0,
    greedy_episodes: Annotated[
        int, typer.Option(help="Test episodes after each life, with no exploring or learning.")
    ] = 0,
    as_json: AsJson = False,
) -> None:
    """Score a modulator, or fixed parameters, on seeds that evolution never uses."""
    if named is not None and modulator is not None:
        raise ValueError(f"two modulators are given, {named} and {modulator}; see `grnm compare`")
    result = grnm_gym.evaluate(
        setup.task(task),
        modulator if named is None else named,
        runs=runs,
        seed=seed,
        greedy_episodes=greedy_episodes,
        **setup.keywords(),
    )
    if as_json:
        print_json(result.to_dict())
        return
    cells = {"task": result.task, "modulator": result.modulator, "runs": runs}
    cells["score ± s.e."] = mean_and_error(result.scores)
    cells["worst"] = f"{result.scores.min():.4g}"
    if result.greedy_scores is not None:
        cells["greedy ± s.e."] = mean_and_error(result.greedy_scores)
    if result.diverged:
        cells["diverged"] = result.diverged
    print_table(list(cells), [list(cells.values())])
