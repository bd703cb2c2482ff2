"""`evolve` with every default, against tuning: `python -m benchmarks.evolution --keep FOLDER`.

Finished searches are kept in the folder, and a repeated command skips them.
"""

import argparse
import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import grnm_gym as grnm
from grnm_gym.experiments import statistics
from grnm_gym.files import as_json, read_or_make
from grnm_gym.lives.runner import Runner
from grnm_gym.reports.tables import Table

TASKS = ("MountainCar", "Maze", "PuddleWorld", "Acrobot", "CostMaze", "RewardField")
TASKS += ("SwingPendulum",)
TUNING_BUDGET = 10_000


def kept(folder: Path, name: str, make: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    return read_or_make(folder / f"{name}.json", "benchmark", 1, dict, lambda: as_json(make()))


def tuned(folder: Path, name: str) -> grnm.Fixed:
    def search() -> dict[str, Any]:
        found = grnm.tune(f"grnm/{name}-v0", budget=TUNING_BUDGET, workers=1)
        return {"settings": found.settings}

    return grnm.Fixed(**kept(folder, f"{name}-tuned", search)["settings"])


def evolved(name: str, seed: int) -> dict[str, Any]:
    Runner(task := f"grnm/{name}-v0").prepare(grnm.Fixed())  # compiles
    began = time.process_time()
    best = grnm.evolve(task, seed=seed, workers=1).best
    return {"modulator": best.to_dict(), "seconds": time.process_time() - began}


def lives(name: str, modulator: Any, runs: int) -> dict[str, Any]:
    result = grnm.evaluate(f"grnm/{name}-v0", modulator, runs=runs, greedy_episodes=5, workers=1)
    return {"learning": result.scores, "greedy": result.greedy_scores}


def measure(folder: Path, name: str, seed: int, runs: int) -> dict[str, Any]:
    """One search, and its winner against tuning on the same unseen lives."""
    found = kept(folder, f"{name}-{seed}", functools.partial(evolved, name, seed))
    entries = {seed: found["modulator"], "tuned": tuned(folder, name)}
    ours, theirs = (
        kept(folder, f"{name}-{label}-on-{runs}", functools.partial(lives, name, each, runs))
        for label, each in entries.items()
    )
    learning, greedy = (
        [np.nan_to_num(np.array(each[part], float), nan=-np.inf) for each in (ours, theirs)]
        for part in ("learning", "greedy")
    )
    best = getattr(Runner(f"grnm/{name}-v0").task, "best", np.nan)
    return {
        "scores": (*learning, best),
        "ratio": statistics.regret_ratio(*learning, best),
        "worst": statistics.worst_tenth_difference(*learning),
        "greedy": statistics.difference(*greedy),
        "seconds": found["seconds"],
    }


def tables(by_seed: list[dict[str, dict[str, Any]]]) -> list[Table]:
    """The regret ratios; then the gains in the worst tenth and of the greedy policy."""
    header = ["task", *(f"seed {seed}" for seed in range(len(by_seed)))]

    def rows(part: str, digits: str) -> list[list[str]]:
        return [[name, *(format(each[name][part], digits) for each in by_seed)] for name in TASKS]

    means = (
        statistics.mean_regret_ratio(*zip(*(row["scores"] for row in each.values()), strict=True))
        for each in by_seed
    )
    ratios = [*rows("ratio", ".2f"), ["geometric mean", *(f"{mean:.3f}" for mean in means)]]
    parts = ratios, rows("worst", ".0f"), rows("greedy", ".1f"), rows("seconds", ".0f")
    return [Table(header, each) for each in parts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--runs", type=int, default=400, help="unseen lives for each winner")
    options = parser.parse_args()
    by_seed: list[dict[str, dict[str, Any]]] = [{} for _ in range(options.seeds)]
    for seed, found in enumerate(by_seed):
        for name in TASKS:
            found[name] = row = measure(options.keep, name, seed, options.runs)
            shown = (f"{part} {row[part]:.2f}" for part in ("ratio", "worst", "greedy", "seconds"))
            print(name, seed, *shown, sep="  ", flush=True)
    print("\n\n".join(table.markdown() for table in tables(by_seed)))


if __name__ == "__main__":
    main()
