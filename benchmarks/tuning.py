"""The raced search against the paper's grid: `python -m benchmarks.tuning [TASK ...]`."""

import argparse
import time

import grnm_gym as grnm
from grnm_gym.experiments import statistics
from grnm_gym.reports.tables import Table

RACES = 5


def measure(task: str, runs: int) -> list[list[object]]:
    """One grid, and a few races with ε held at the grid's and with ε free."""
    grnm.evaluate(task, runs=1)  # compiles
    searches = {
        "grid, ε = 0.01": ({"method": "grid", "epsilon": 0.01}, 1),
        "race, ε = 0.01": ({"epsilon": 0.01}, RACES),
        "race, ε free": ({}, RACES),
    }
    rows = []
    for name, (settings, repeats) in searches.items():
        started = time.process_time()
        winners = [grnm.tune(task, seed=seed, workers=1, **settings) for seed in range(repeats)]
        seconds = (time.process_time() - started) / repeats
        held = {key: settings[key] for key in settings.keys() & {"epsilon"}}
        scores = [grnm.evaluate(task, each, runs=runs, **held).scores for each in winners]
        worst = min(each.mean() for each in scores) if repeats > 1 else None
        mean = statistics.mean(sum(scores) / repeats)
        rows.append([task, name, f"{seconds:.1f}", f"{mean:.1f}", worst and f"{worst:.1f}"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["grnm/CostMaze-v0", "grnm/MountainCar-v0"])
    parser.add_argument("--runs", type=int, default=500, help="unseen lives for each winner")
    options = parser.parse_args()
    rows = [row for task in options.tasks for row in measure(task, options.runs)]
    header = ["task", "search", "CPU seconds", "score of the winner", f"worst of {RACES} races"]
    print(Table(header, rows).markdown())


if __name__ == "__main__":
    main()
