"""Is GRNEAT earning its keep? Each optimizer gets the same lives, and the same racing judge.

    python -m benchmarks.optimizers grnm/CostMaze-v0 --lives 12000 --seeds 6

A winner is scored on 500 lives that no search saw. With `--keep FOLDER`, finished searches are
kept there, and a repeated command skips them.
"""

import argparse
import re
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

import grnm_gym as grnm
from grnm_gym.cli.options import parse_pairs
from grnm_gym.experiments.fitness import Fitness
from grnm_gym.files import read_or_make
from grnm_gym.grn.outputs import DEFAULT_OUTPUTS, RECEPTOR_OUTPUTS
from grnm_gym.grn.signals import SCALE_FREE_SIGNALS
from grnm_gym.lives.runner import Runner
from grnm_gym.lives.workers import Workers
from grnm_gym.optimizers.base import Optimizer, best_first
from grnm_gym.optimizers.grneat import operators
from grnm_gym.optimizers.grneat.genes import GenomeOptimizer, rebuild
from grnm_gym.optimizers.grneat.optimizer import PRESETS
from grnm_gym.optimizers.weights import blank_network, weight_search

INPUTS, OUTPUTS = len(SCALE_FREE_SIGNALS), len(DEFAULT_OUTPUTS) + 1
POPULATION, RUNS, REGULATORS = 100, 9, 3


class PlainGA(GenomeOptimizer):
    """One pool of equal-sized genomes: tournaments, uniform crossover, redrawn genes, an elite."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.random = Random(seed)
        self.genomes = [self.draw() for _ in range(POPULATION)]

    def draw(self) -> grnm.Genome:
        return operators.random_genome(self.random, INPUTS, OUTPUTS, REGULATORS)

    def child(self, ranked: list[grnm.Genome]) -> grnm.Genome:
        mother, father = (ranked[min(self.random.sample(range(POPULATION), 3))] for _ in range(2))
        pairs = zip(mother.proteins, father.proteins, strict=True)
        mixed = rebuild(mother, list(map(self.random.choice, pairs)), mother.beta, father.delta)
        return operators.redraw_gene(self.random, operators.redraw_gene(self.random, mixed))

    def _propose(self) -> list[grnm.Genome]:
        return self.genomes

    def _learn(self, fitness: np.ndarray) -> None:
        ranked = [self.genomes[index] for index in best_first(fitness)]
        self.genomes = [ranked[0], *(self.child(ranked) for _ in ranked[1:])]

    def settings(self) -> dict[str, Any]:
        return {}

    def _state(self) -> dict[str, Any]:
        raise NotImplementedError("a benchmark is not resumed")

    def _restore(self, state: dict[str, Any]) -> None:
        raise NotImplementedError("a benchmark is not resumed")


class RandomSearch(PlainGA):
    """The best so far, against new random genomes."""

    def child(self, ranked: list[grnm.Genome]) -> grnm.Genome:
        return self.draw()


def network(genome: grnm.Genome) -> grnm.Modulator:
    return grnm.Modulator(genome, SCALE_FREE_SIGNALS, DEFAULT_OUTPUTS)


def linear(vector: np.ndarray) -> grnm.LinearMap:
    return grnm.LinearMap(vector.reshape(-1, INPUTS))


BLANK = blank_network(SCALE_FREE_SIGNALS, RECEPTOR_OUTPUTS)


def weighted(vector: np.ndarray) -> grnm.Modulator:
    return BLANK.with_matrix(vector.reshape(BLANK.matrix.shape))


def grneat(**settings: Any) -> Callable[[int], Optimizer]:
    return lambda seed: grnm.GRNEAT(INPUTS, OUTPUTS, POPULATION, seed, **settings)


OURS = PRESETS["grneat"]
CONTENDERS: dict[str, tuple[Callable[[int], Optimizer], Callable]] = {
    "grneat": (grneat(**OURS), network),
    "grneat-v0": (grneat(**PRESETS["grneat-v0"]), network),
    "paper": (grneat(), network),
    "plain-ga": (PlainGA, network),
    "random": (RandomSearch, network),
    "no-regulators": (grneat(**OURS | {"regulators": 0, "max_regulators": 0}), network),
    "linear": (lambda seed: grnm.CMAES(np.zeros(INPUTS * (OUTPUTS - 1)), 1, 30, seed), linear),
    "gains": (lambda seed: weight_search(BLANK, POPULATION, seed), weighted),
}


def winner_within(lives: int, name: str, runner: Runner, seed: int) -> Any:
    """`name` is a contender's, or changes to our GRNEAT such as crossover=0.5,regulators=3."""
    if "=" in name:
        make, express = grneat(**OURS | parse_pairs("--only", name.split(","))), network
    else:
        make, express = CONTENDERS[name]
    return spend(lives, make(seed), express, runner)


def spend(lives: int, optimizer: Optimizer, express: Callable, runner: Runner) -> Any:
    """Search until the lives are spent, and then choose among the finalists as `evolve` does."""
    judge = Fitness(optimizer, express, [runner], Workers(1), RUNS, optimizer.seed)
    champions: list[Any] = []
    while lives > 0:
        verdict = judge(optimizer.ask(), optimizer.generation)
        optimizer.tell(verdict.fitness)
        champions.insert(0, optimizer.best)
        lives -= verdict.log["lives"]
    finalists = [*optimizer.finalists(), *champions[:16]]
    finalists = list({repr(optimizer.encode(each)): each for each in finalists}.values())
    return express(finalists[judge.select(finalists).argmax()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--lives", type=int, default=12_000)
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", default=list(CONTENDERS))
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    runner = Runner(options.task)
    runner.prepare(grnm.Fixed())

    def measure(name: str, seed: int) -> dict[str, float]:
        began = time.process_time()
        winner = winner_within(options.lives, name, runner, seed)
        seconds = time.process_time() - began
        score = grnm.evaluate(options.task, winner, runs=500, workers=1).mean
        return {"score": score, "seconds": seconds}

    def kept(name: str, seed: int) -> dict[str, float]:
        stem = re.sub(r"\W+", "-", f"{options.task} {options.lives} {name} {seed}")
        path = options.keep / f"{stem}.json"
        return read_or_make(path, "benchmark", 1, dict, lambda: measure(name, seed))

    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for name in options.only:
        rows = [(kept if options.keep else measure)(name, seed) for seed in seeds]
        scores, seconds = np.array([(row["score"], row["seconds"]) for row in rows], float).T
        error = scores.std(ddof=1) / np.sqrt(len(scores))
        print(
            f"{name:15} {scores.mean():8.1f} ± {error:5.1f} (s.e.)  median {np.median(scores):8.1f}"
            f"  worst {scores.min():8.1f}  {seconds.mean():5.1f} CPU s a search",
            flush=True,
        )


if __name__ == "__main__":
    main()
