"""`grnm compare`."""

import functools
from pathlib import Path
from typing import Annotated, Any

import typer

import grnm_gym
from grnm_gym import files
from grnm_gym.cli.options import AsJson, Runs, Seed, Setup, TaskNames, split_names
from grnm_gym.cli.output import note, print_json
from grnm_gym.cli.tune import Budget, Objective, Parameters
lazy from grnm_gym.experiments.compare import Later
lazy from grnm_gym.experiments.comparison_results import suffix_of

_MODULATOR_HELP = "A shipped name or a .json file; repeatable. [default: by agent]"
_BASELINES_HELP = "all, none, or some of tuned,levers,decay,alpha-bound,random,untuned."
_OUT_HELP = "A .png, .svg, .pdf, .html, .json, .csv, .md, .tex or .txt file to write; repeatable."


def command(
    setup: Setup,
    tasks: TaskNames = None,
    modulator: Annotated[
        list[str] | None, typer.Option("--modulator", "-m", help=_MODULATOR_HELP)
    ] = None,
    evolve: Annotated[
        int | None,
        typer.Option(help="Also enter a modulator evolved on each task.", metavar="GENERATIONS"),
    ] = None,
    objective: Objective = "learning",
    baselines: Annotated[str | None, typer.Option(help=_BASELINES_HELP)] = None,
    against: Annotated[
        str | None, typer.Option(help="The entry that gains are measured from. [default: tuned]")
    ] = None,
    budget: Budget = None,
    parameters: Parameters = None,
    runs: Runs = 100,
    seed: Seed = 0,
    greedy_episodes: Annotated[
        int | None, typer.Option(help="Test episodes after each life. [default: 5]")
    ] = None,
    out: Annotated[list[Path] | None, typer.Option(help=_OUT_HELP)] = None,
    as_json: AsJson = False,
) -> None:
    """Compare modulators with tuned baselines, on the same unseen seeds."""
    for path in out or []:
        suffix_of(path)
        files.check_writable(path)
    chosen, keywords = setup.tasks(tasks), {"seed": seed, **setup.keywords()}
    entries: Any = modulator
    if evolve is not None:
        entries = {name: grnm_gym.load(name) for name in modulator or []}

        def evolved(task: Any) -> Any:
            aim = None if objective == "learning" else objective
            search: Any = {"generations": evolve, "objective": aim, "progress": True}
            return grnm_gym.evolve(task, **search, **keywords).best

        entries["evolved"] = [Later(functools.partial(evolved, task)) for task in chosen]
    comparison = grnm_gym.compare(
        chosen,
        entries,
        baselines=[] if baselines == "none" else split_names(baselines, ["all"]),
        objective=objective,
        against=against,
        budget=budget,
        parameters=split_names(parameters),
        runs=runs,
        greedy_episodes=greedy_episodes,
        **keywords,
    )
    # Printed first, so that a file that cannot be written does not cost the result.
    if as_json:
        print_json(comparison.to_dict())
    else:
        print(comparison)
    for path in out or []:
        comparison.save(path)
        note(f"Wrote {path}")
