"""`grnm evolve`."""

import dataclasses
import itertools
import re
import shlex
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import grnm_gym
from grnm_gym.cli.options import (
    AsJson,
    Resume,
    Seed,
    Setup,
    TaskNames,
    out_folder,
    parse_pairs,
    split_names,
)
from grnm_gym.cli.output import mean_and_error, note, print_json, print_table

_SCORES = ("evolved", "fixed", "gain")
_POOL = ("workers", "scheduler")


def command(
    setup: Setup,
    tasks: TaskNames = None,
    generations: Annotated[
        int | None, typer.Option(help="In all; a resume may raise it. [default: 50; 30 if neural]")
    ] = None,
    population: Annotated[
        int | None, typer.Option(help="Candidates in a generation. [default: 100; 16 if neural]")
    ] = None,
    runs: Annotated[
        int | None, typer.Option(help="Lives per task for a contender. [default: 25; 1 if neural]")
    ] = None,
    seed: Seed = 0,
    signals: Annotated[
        str | None, typer.Option(help="scale-free, paper, stream, or a,b,c. [default: by agent]")
    ] = None,
    outputs: Annotated[
        str | None,
        typer.Option(help="default, paper, receptor, or some of alpha,gamma,lam,epsilon."),
    ] = None,
    start: Annotated[str | None, typer.Option(help="A modulator to begin from.")] = None,
    optimizer: Annotated[
        str, typer.Option(help="default, paper, gains, cma-es, or settings as a=1,b=2.")
    ] = "default",
    racing: Annotated[bool, typer.Option(help="Give hopeless genomes fewer lives.")] = True,
    out: Annotated[
        Path | None, out_folder("The run's folder. By default a new one in runs/.")
    ] = None,
    resume: Resume = False,
    test_runs: Annotated[
        int, typer.Option(help="Unseen lives for the closing comparison; 0 skips it.")
    ] = 200,
    as_json: AsJson = False,
) -> None:
    """Evolve a modulator, and compare it with fixed parameters on unseen seeds."""
    from grnm_gym.experiments.evolve import size_of_search
    from grnm_gym.experiments.run_folder import BEST
    from grnm_gym.experiments.search import Interrupted
    from grnm_gym.experiments.tune import SMALLEST_BUDGET, as_budget
    from grnm_gym.grn.outputs import OUTPUT_SETS
    from grnm_gym.grn.signals import SIGNAL_SETS

    if resume and out is None:
        raise ValueError("--resume needs the run's folder, as --out")
    chosen, keywords = setup.tasks(tasks), setup.keywords()
    setup.check_test_runs(chosen, test_runs, entries=2)
    folder = out or _new_folder(tasks[0] if tasks else "run")
    runner = setup.runner(chosen[0])
    generations, population, runs = size_of_search(runner, generations, population, runs)
    recipe: dict[str, Any] = {"generations": generations, "population": population, "runs": runs}
    recipe |= {"seed": seed, "signals": signals, "outputs": outputs, "start": start}
    recipe |= {"optimizer": optimizer, "racing": racing}
    given = recipe | dataclasses.asdict(setup)

    def again(versioned_start: str | None) -> str:
        return _spell_command(tasks or [], given | {"start": versioned_start})

    recipe["signals"] = split_names(signals, SIGNAL_SETS)
    recipe["outputs"] = split_names(outputs, OUTPUT_SETS)
    if "=" in optimizer:
        recipe["optimizer"] = parse_pairs("--optimizer", optimizer.split(","))
    try:
        outcome = grnm_gym.evolve(
            chosen, **recipe, **keywords, out=folder, resume=resume, progress=True, command=again
        )
    except Interrupted as interrupted:
        note(f"{interrupted}. To go on, repeat with --out {shlex.quote(str(folder))} --resume")
        raise
    best = outcome.best
    if best.provenance.get("kept_start"):
        note(f"Nothing clearly beat {start}, so it is the winner.")
    note(f"The winner is in {folder / BEST}")

    lives = sum(record.get("lives", 0) for record in outcome.log) // len(chosen)
    budget = min(max(lives, SMALLEST_BUDGET), as_budget(None, runner))
    closing = (best, budget, runner.neural, test_runs, seed, keywords)
    tests = [_test(task, *closing) for task in chosen if test_runs]
    if as_json:
        for test in tests:
            test |= {name: test[name].mean() for name in _SCORES}
        print_json({"best": str(folder / BEST), "modulator": best.to_dict(), "tests": tests})
    elif tests:
        print_table(
            ["task", "evolved", "tuned fixed", "gain", "the fixed parameters"],
            [_row(test) for test in tests],
        )
        print(f"Mean ± standard error over {test_runs} lives, on seeds that neither search saw.")


def _test(
    task: Any, best: Any, budget: int, neural: bool, runs: int, seed: int, keywords: dict[str, Any]
) -> dict[str, Any]:
    """Score the winner, and fixed values tuned over the parameters that it drives."""
    from grnm_gym.compiled.readings import PARAMETERS

    tuning: dict[str, Any] = {"baselines": "untuned"}
    names = None if neural else [name for name in best.driven if name in PARAMETERS]
    if neural or names:
        note(f"Tuning fixed parameters to compare it with, in {budget} lives")
        tuning = {"baselines": "tuned", "parameters": names, "budget": budget}
    found = grnm_gym.compare(
        task, {"evolved": best}, runs=runs, seed=seed, greedy_episodes=0, **tuning, **keywords
    )
    ((name, results),) = found.results.items()
    evolved, fixed = results.values()
    with np.errstate(invalid="ignore"):  # both may have diverged
        scores = evolved.scores, fixed.scores, evolved.scores - fixed.scores
    test = {"task": name, "runs": runs, "parameters": found.candidates[name][found.against].at(0)}
    return test | dict(zip(_SCORES, scores, strict=True))


def _row(test: dict[str, Any]) -> list[str]:
    fixed = ", ".join(f"{name} {value:g}" for name, value in test["parameters"].items())
    return [test["task"], *(mean_and_error(test[name]) for name in _SCORES), fixed or "the agent's"]


def _new_folder(task: str) -> Path:
    stem = re.sub(r"\W+", "-", task.rpartition("/")[2])[:60]
    folders = (Path("runs", f"{stem}-{number}") for number in itertools.count(1))
    return next(folder for folder in folders if not folder.exists())


def _spell_command(tasks: list[str], options: dict[str, Any]) -> str:
    """The command with its defaults spelt out, and without what cannot change the result."""
    words = ["grnm", "evolve", *tasks]
    for name, given in options.items():
        flag = name.replace("_", "-")
        if given is None or name in _POOL:
            continue
        if isinstance(given, bool):
            words.append(f"--{flag}" if given else f"--no-{flag}")
            continue
        for value in given if isinstance(given, list) else [given]:
            words += [f"--{flag}", str(value)]
    return shlex.join(words)
