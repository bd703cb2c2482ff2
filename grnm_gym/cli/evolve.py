"""`grnm evolve`."""

import dataclasses
import itertools
import re
import shlex
from pathlib import Path
from typing import Annotated, Any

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
from grnm_gym.cli.tune import OBJECTIVE_HELP
lazy from grnm_gym.compiled.readings import PARAMETERS
lazy from grnm_gym.experiments.run_folder import BEST
lazy from grnm_gym.experiments.search import Interrupted
lazy from grnm_gym.experiments.tune import SMALLEST_BUDGET, as_budget
lazy from grnm_gym.grn.outputs import OUTPUT_SETS
lazy from grnm_gym.grn.signals import SIGNAL_SETS
lazy from grnm_gym.lives.traits import is_ours
lazy from grnm_gym.reports.summaries import describe_baseline

_SETTLED = ("objective", "generations", "population", "runs", "start", "optimizer")
_RIVALS = {"tuned": "a network that holds tuned values", "generic": "the general modulator"}
_POOL = ("workers", "scheduler")


def command(
    setup: Setup,
    tasks: TaskNames = None,
    objective: Annotated[
        str | None, typer.Option(help=f"{OBJECTIVE_HELP} [default: balanced if linear]")
    ] = None,
    budget: Annotated[int | None, typer.Option(help="The most lives on each task.")] = None,
    seconds: Annotated[float | None, typer.Option(help="Instead, about how long to run.")] = None,
    generations: Annotated[int | None, typer.Option(help="Instead, how many in all.")] = None,
    population: Annotated[
        int | None, typer.Option(help="Candidates in a generation. [default: by optimizer]")
    ] = None,
    runs: Annotated[
        int | None, typer.Option(help="Lives per task for a contender. [default: by optimizer]")
    ] = None,
    seed: Seed = 0,
    signals: Annotated[
        str | None, typer.Option(help="scale-free, paper, stream, or a,b,c. [default: by agent]")
    ] = None,
    outputs: Annotated[
        str | None,
        typer.Option(help="default, paper, receptor, or names such as alpha,epsilon."),
    ] = None,
    start: Annotated[str | None, typer.Option(help="A modulator to begin from.")] = None,
    optimizer: Annotated[
        str, typer.Option(help="default, grneat, paper, gains, cma-es, or settings as a=1,b=2.")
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
    if resume and out is None:
        raise ValueError("--resume needs the run's folder, as --out")
    chosen, keywords = setup.tasks(tasks), setup.keywords()
    setup.check_test_runs(chosen, test_runs, entries=2)
    folder = out or _new_folder(tasks[0] if tasks else "run")
    runner = setup.runner(chosen[0])
    recipe: dict[str, Any] = {"objective": objective, "generations": generations}
    recipe |= {"population": population, "runs": runs, "seed": seed, "signals": signals}
    recipe |= {"outputs": outputs, "start": start, "optimizer": optimizer, "racing": racing}
    given = recipe | dataclasses.asdict(setup)
    recipe |= {"budget": budget, "seconds": seconds}

    def again(call: dict[str, Any]) -> str:
        settled = {k: call[k] for k in _SETTLED if isinstance(call.get(k), str | int)}
        return _spell_command(tasks or [], given | settled)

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
    if rival := best.provenance.get("rival"):
        note(f"The search did not beat {_RIVALS[rival]}, so that is what you get.")
    note(f"The winner is in {folder / BEST}")

    lives = sum(record.get("lives", 0) for record in outcome.log) // len(chosen)
    closing = {"runs": test_runs, "seed": seed, "objective": objective or "learning", **keywords}
    closing["budget"] = min(max(lives, SMALLEST_BUDGET), as_budget(None, runner))
    tests = [_test(task, best, setup.runner(task), closing) for task in chosen if test_runs]
    if as_json:
        summaries = [_summary(test) for test in tests]
        print_json({"best": str(folder / BEST), "modulator": best.to_dict(), "tests": summaries})
    elif tests:
        header = ["task", "entry", "learning", "worst tenth", "greedy policy", "fixed parameters"]
        print_table(header, [row for test in tests for row in _rows(test)])
        print(f"Mean ± standard error over {test_runs} lives, on seeds that no search saw.")


def _test(task: Any, best: Any, runner: Any, options: dict[str, Any]) -> Any:
    """Compare the winner with fixed values that are tuned over the parameters that it drives."""
    names = None if runner.neural else [name for name in best.driven if name in PARAMETERS]
    if runner.neural or names:
        note(f"Tuning fixed parameters to compare it with, in {options['budget']} lives")
        options = options | {"parameters": names}
    else:
        options = options | {"baselines": "untuned", "budget": None}
    # Someone else's agent may have no ε to switch off.
    if not (runner.neural or is_ours(runner) or options["objective"] in ("greedy", "balanced")):
        options["greedy_episodes"] = 0
    return grnm_gym.compare(task, {"evolved": best}, **options)


def _summary(found: Any) -> dict[str, Any]:
    ((task, results),) = found.results.items()
    evolved, fixed = results["evolved"].mean, results[found.against].mean
    summary = {"task": task, "runs": len(results["evolved"].scores)}
    summary["parameters"] = found.candidates[task][found.against].at(0)
    summary |= {"evolved": evolved, "fixed": fixed, "gain": evolved - fixed}
    return summary | {"rows": found.rows()}


def _rows(found: Any) -> list[list[str]]:
    ((task, results),) = found.results.items()
    return [
        [
            task,
            "tuned with levers" if label == "levers" else label,
            mean_and_error(result.scores),
            f"{found.summary(task, label, 'worst').mean.value:.4g}",
            "" if result.greedy_scores is None else mean_and_error(result.greedy_scores),
            "" if label == "evolved" else describe_baseline(found.candidates[task][label]),
        ]
        for label, result in results.items()
    ]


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
