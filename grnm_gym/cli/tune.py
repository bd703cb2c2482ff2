"""`grnm tune`."""

from typing import Annotated

import typer

import grnm_gym
from grnm_gym.cli.options import AsJson, Seed, Setup, TaskName, split_names
from grnm_gym.cli.output import print_json, print_table
lazy from grnm_gym.experiments import statistics
lazy from grnm_gym.experiments.objectives import OBJECTIVES
lazy from grnm_gym.reports.summaries import describe_baseline

Budget = Annotated[
    int | None,
    typer.Option(help="The most lives that a search may run. [default: 3000; 300 if neural]"),
]
OBJECTIVE_HELP = "What counts: learning, greedy (the final policy), worst (lives) or balanced."
Objective = Annotated[str, typer.Option(help=OBJECTIVE_HELP)]
Parameters = Annotated[
    str | None, typer.Option(help="What to tune, as alpha,epsilon. [default: all that is not set]")
]


def command(
    setup: Setup,
    task: TaskName = None,
    objective: Objective = "learning",
    method: Annotated[str, typer.Option(help="race, or grid for the 2015 paper's.")] = "race",
    decay: Annotated[bool, typer.Option("--decay", help="Tune a decay schedule.")] = False,
    budget: Budget = None,
    parameters: Parameters = None,
    seed: Seed = 0,
    test_runs: Annotated[
        int, typer.Option(help="Unseen lives to score the winner on; 0 skips them.")
    ] = 100,
    as_json: AsJson = False,
) -> None:
    """Find the best fixed parameters for a task, and score them on unseen seeds."""
    if decay and method != "race":
        raise ValueError("a decay schedule is tuned only by --method race")
    chosen, keywords = setup.task(task), {"seed": seed, **setup.keywords()}
    setup.check_test_runs([chosen], test_runs)
    search = {"budget": budget, "parameters": split_names(parameters), **keywords}
    search["objective"] = objective
    best: grnm_gym.Fixed | grnm_gym.Decay
    if decay:
        best = grnm_gym.tune_decay(chosen, **search)
    else:
        best = grnm_gym.tune(chosen, method=method, **search)
    score = None
    if test_runs:
        aim = OBJECTIVES[objective]
        lives = grnm_gym.evaluate(
            chosen, best, runs=test_runs, greedy_episodes=aim.tests, **keywords
        )
        scores = aim.scores(aim.parts_of(lives, setup.runner(chosen)))
        score = statistics.mean(aim.credits(scores))
    if as_json:
        tuned = {k: v for k, v in best.to_dict().items() if k not in ("format", "version")}
        print_json({"tuned": tuned, "score": score and score._asdict()})
    elif score:
        header = ["tuned", f"{objective} score on {test_runs} unseen lives [95%]"]
        print_table(header, [[describe_baseline(best), score]])
    else:
        print(describe_baseline(best))
