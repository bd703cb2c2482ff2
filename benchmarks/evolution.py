"""What an evolution on Mountain Car costs, and what racing saves.

python -m benchmarks.evolution racing      # raced against fully scored, over several seeds
python -m benchmarks.evolution full        # the paper's budget: 500 genomes, 150 generations
python -m benchmarks.evolution crowd       # the share of bookkeeping at 5,000 genomes
"""

from __future__ import annotations

import argparse
import resource
import tempfile
import time
from typing import Any
from unittest import mock

import numpy as np
from grnm_gym.experiments.judge import Judge

import grnm_gym as grnm

TASK = "grnm/MountainCar-v0"


def racing(options: argparse.Namespace) -> None:
    # Racing at twice the generations still takes under a quarter of the time.
    results: dict[tuple[bool, int], list[tuple[float, float]]] = {
        (True, 20): [],
        (True, 40): [],
        (False, 20): [],
    }
    for seed in range(options.seeds):
        for (raced, generations), rows in results.items():
            began = time.process_time()
            best = grnm.evolve(
                TASK, generations=generations, population=60, racing=raced, seed=seed, workers=1
            ).best
            seconds = time.process_time() - began
            rows.append((grnm.evaluate(TASK, best, runs=500, workers=1).mean, seconds))
    for (raced, generations), rows in results.items():
        scores, times = np.array(rows).T
        error = scores.std(ddof=1) / np.sqrt(len(scores))
        print(
            f"racing {raced}, {generations} generations: "
            f"{scores.mean():.1f} ± {error:.1f} (s.e.), {times.mean():.1f} CPU s"
        )


def cost(**settings: Any) -> None:
    """Run an evolution with checkpoints, and split its CPU time into judging and the rest."""
    judging, judge = [], Judge.__call__

    def timed(*arguments: Any) -> Any:
        began = time.process_time()
        verdict = judge(*arguments)
        judging.append(time.process_time() - began)
        return verdict

    def report(record: dict[str, Any]) -> None:
        generation, total = record["generation"], time.process_time() - began
        if generation % max(1, settings["generations"] // 10) == 0:
            megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(
                f"generation {generation}: best {record['best']:.1f}, {total:.0f} CPU s, "
                f"bookkeeping {1 - sum(judging) / total:.1%}, peak {megabytes:.0f} MB",
                flush=True,
            )

    with tempfile.TemporaryDirectory() as out, mock.patch.object(Judge, "__call__", timed):
        began, clock = time.process_time(), time.perf_counter()
        best = grnm.evolve(TASK, out=out, progress=report, **settings).best
        cpu, wall = time.process_time() - began, time.perf_counter() - clock
    score = grnm.evaluate(TASK, best, runs=500).mean
    print(f"{cpu:.0f} CPU s, {wall:.0f} s on the clock; {score:.1f} on unseen seeds")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["racing", "full", "crowd"])
    parser.add_argument("--seeds", type=int, default=6)
    options = parser.parse_args()
    grnm.evolve(TASK, generations=1, population=8, runs=1)  # compiles
    if options.study == "racing":
        racing(options)
    elif options.study == "full":
        cost(generations=150, population=500)
    else:
        cost(generations=2, population=5000)


if __name__ == "__main__":
    main()
