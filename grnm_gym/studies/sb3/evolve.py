"""Evolving the callback's default modulator, on the miniatures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from grnm_gym import checks
from grnm_gym.experiments.search import Outcome, search
from grnm_gym.files import PathLike
from grnm_gym.grn.driver import Driver
from grnm_gym.grn.genome import Genome
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import Output
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.workers import Workers, raise_if_stopped
from grnm_gym.optimizers.cmaes import CMAES
from grnm_gym.studies.sb3.surrogates import ALGORITHMS, Miniature

OUTPUT = Output("learning_rate", 1 / 30, 30, "log", relative=True)

# Twice SB3's defaults, since the miniatures' networks are half as wide.
USUAL_RATES = {"PPO": 6e-4, "A2C": 1.4e-3, "DQN": 2e-4}

# The network has no regulators and a huge δ, so it has no memory. It must not: between two
# updates it steps 2,048 times under PPO's defaults, and 5 times under A2C's.
# With so small a β, an input whose tag is t, from 4 to 20, shifts the share of the output
# protein by (t - 12) / 4 times its signal. The constant, at 24, lies beyond that range.
_OUTPUT_PROTEINS = [(0, 4, 20), (0, 24, 0)]
_CONSTANT = (24, 24, 24)
# The search starts from a rule: hold the change per window near 0.2, after a gentle start.
FIRST_TAGS = {
    "sensitivity": 5.2,
    "policy_certainty": 12.0,
    "warm_up": 11.4,
    "budget_used": 11.4,
    "clipped": 5.7,
    "unclipped": 5.7,
    "replayed": 5.7,
}


def modulator_from(tags: Sequence[float] | np.ndarray, **provenance: Any) -> Modulator:
    """The modulator whose inputs have these tags, in the order of `FIRST_TAGS`."""
    inputs = [_CONSTANT, *[(tag, 24, 24) for tag in np.clip(tags, 0, 31)]]
    genome = Genome(inputs, _OUTPUT_PROTEINS, beta=1e-3, delta=1e6)
    return Modulator(genome, ["constant", *FIRST_TAGS], [OUTPUT], provenance)


def live(modulator: Modulator | None, problem: int) -> float:
    """A miniature's score. The problem also fixes how far off its learning rate is."""
    run = Miniature(problem, seed=0)
    rate = USUAL_RATES[run.algorithm] * 10 ** np.random.default_rng([problem, 1]).uniform(-1.1, 1.1)
    regulator = None if modulator is None else Driver(modulator)
    multiplier = 1.0
    for _ in range(run.windows):
        raise_if_stopped()
        if regulator is not None:
            for name in regulator.supplied:
                regulator.supply(name, run.pace.signals[name])
            (multiplier,) = regulator.step(0.0, False, False)
        run.advance(rate, multiplier)
    return run.score


def standing(modulators: Sequence[Modulator], problems: Sequence[int], pool: Workers) -> np.ndarray:
    """Each one's mean score over the problems, standardised within each problem."""
    jobs = [(modulator, problem) for modulator in modulators for problem in problems]
    scores = np.reshape(
        pool.map(lambda job: live(*job), jobs, compiled=True), (len(modulators), -1)
    )
    return np.mean((scores - scores.mean(0)) / (scores.std(0) + 1e-9), axis=1)


def evolve(
    *,
    generations: int = 20,
    population: int = 20,
    problems: int = 24,
    seed: int = 0,
    out: PathLike | None = None,
    resume: bool = False,
    workers: int | None = None,
    progress: bool = False,
) -> Outcome[Modulator]:
    """Tune the input proteins' tags by CMA-ES, on new random problems in each generation."""
    checks.whole("problems", problems, low=len(ALGORITHMS), high=10_000)
    made = {"generations": generations, "population": population, "problems": problems}
    command = " ".join(f"--{name} {value}" for name, value in (made | {"seed": seed}).items())

    def build(tags: np.ndarray) -> Modulator:
        return modulator_from(
            tags,
            command=f"grnm sb3-evolve {command} --out runs/sb3",
            trained_on="compiled miniatures of PPO, A2C and DQN, on random tasks on a plane",
        )

    def judge(candidates: list[np.ndarray], generation: int) -> np.ndarray:
        first = int(run_seeds(seed, 1, "evolve")[0]) + generation * problems
        # Consecutive problems cover every pair of an algorithm and a kind of task.
        return standing(list(map(modulator_from, candidates)), range(first, first + problems), pool)

    optimizer = CMAES(list(FIRST_TAGS.values()), sigma=0.3, population=population, seed=seed)
    with Workers(workers) as pool:
        return search(
            optimizer,
            judge,
            generations=generations,
            settings={"problems": problems},
            out=out,
            resume=resume,
            publish=build,
            progress=progress,
        )
