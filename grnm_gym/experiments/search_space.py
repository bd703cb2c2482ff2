"""What `evolve` searches, and with which optimizer."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from grnm_gym import checks
from grnm_gym.experiments.racing import score_all
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import Output
from grnm_gym.grn.sources import gate_of
from grnm_gym.lives.runner import Runner
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.trace import sample_signals
from grnm_gym.lives.workers import Workers
from grnm_gym.optimizers.base import Optimizer
from grnm_gym.optimizers.cmaes import CMAES
from grnm_gym.optimizers.grneat.genes import GenomeCMAES
from grnm_gym.optimizers.grneat.optimizer import GRNEAT, PRESETS
from grnm_gym.optimizers.weights import weight_search
from grnm_gym.optimizers.whitening import moments_of, product_of

OPTIMIZERS = ("default", *PRESETS, "gains", "cma-es")
# Behind a gate that is open for less of a life than this, weights would only wander.
_LEAST_OPENING = 0.02


class Space(NamedTuple):
    """A search that has not begun.

    Attributes:
        optimizer: What proposes candidates.
        express: Turns one of them into a modulator.
        moments: How the inputs vary together, if that shapes the steps.
    """

    optimizer: Optimizer
    express: Callable[[Any], BaseModulator]
    moments: np.ndarray | None = None


def genome_space(
    choice: str | Mapping[str, Any],
    signals: Sequence[str],
    outputs: Sequence[Output],
    population: int,
    seed: int,
    start: BaseModulator | None = None,
) -> Space:
    """A search of genomes: by CMA-ES, or by GRNEAT with a preset's settings or with a dict's."""
    genome = getattr(start, "genome", None)
    if start is not None and genome is None:
        raise ValueError(f'GRNEAT needs a start with a genome; for {start.label} use "gains"')
    optimizer: Optimizer
    if choice != "cma-es":
        choice = "grneat" if choice == "default" else choice
        settings = choice if isinstance(choice, Mapping) else PRESETS[choice]
        optimizer = GRNEAT(len(signals), len(outputs) + 1, population, seed, genome, **settings)
    elif genome is None:
        raise ValueError("the optimizer cma-es tunes an existing modulator, so it needs a start")
    else:
        optimizer = GenomeCMAES(genome, population=population, seed=seed)
    return Space(optimizer, lambda candidate: Modulator(candidate, signals, outputs))


def moves_weights(choice: str | Mapping[str, Any], start: BaseModulator) -> bool:
    """Whether this choice of optimizer searches the start's weights, and not its genome."""
    if choice not in ("default", "cma-es"):
        return choice == "gains"
    genome = getattr(start, "genome", None)
    # A genome with several proteins for a signal and no regulators encodes exact weights in its
    # tags, as the shipped general modulators do. GRNEAT's mutations would wreck those.
    return genome is None or (not start.regulators and len(genome.inputs) > len(start.inputs))


def weight_space(
    choice: str | Mapping[str, Any],
    start: BaseModulator,
    population: int,
    seed: int,
    runners: Sequence[Runner],
    pool: Workers,
    afar: bool = False,
) -> Space:
    """A search of the start's weights: along a gradient, or for a linear map by CMA-ES.

    `afar` says that the start is only a first guess.
    """
    checks.whole("population", population, 3, checks.MAX_POPULATION)

    def express(vector: np.ndarray) -> BaseModulator:
        return start.with_matrix(vector.reshape(start.matrix.shape))

    if start.logistic and choice != "gains":
        sigma = 0.3 if start.matrix.any() else 1.0
        return Space(CMAES(start.matrix.ravel(), sigma, population, seed), express)
    gates = sorted({*map(gate_of, start.inputs)} - {""})
    steep = any(output.steep for output in start.outputs)
    life_seeds = run_seeds(seed, 2, "show")
    if runners[0].task is None:  # no life can be watched, so signals are taken to be independent
        random = np.random.default_rng(seed)
        lives = [
            {name: random.random(1000) for name in start.signals} | {"constant": np.ones(1000)}
        ]
        closed = _without_effect(gates, start, runners, life_seeds, pool)
    else:
        watched = runners if gates or steep else []
        lives = [sample_signals(runner, start, int(life_seeds[0])) for runner in watched]
        opening = {gate: max(product_of(gate, life).mean() for life in lives) for gate in gates}
        closed = [gate for gate in gates if opening[gate] < _LEAST_OPENING]
    moments = moments_of(start.inputs, lives) if steep else None
    return Space(weight_search(start, population, seed, moments, closed, afar), express, moments)


def _without_effect(
    gates: list[str], start: BaseModulator, runners: Sequence[Runner], seeds: Any, pool: Workers
) -> list[str]:
    """The gates behind which even huge weights change no life's score."""
    if not gates:
        return []
    altered, huge = [start], 100 * np.abs(start.matrix).max() or 1.0
    for gate in gates:
        for shift in (huge, -huge):
            matrix = start.matrix.copy()
            matrix[1:, [i for i, name in enumerate(start.inputs) if gate_of(name) == gate]] += shift
            altered.append(start.with_matrix(matrix))
    intact, *others = score_all(altered, runners, seeds, pool)
    same = (np.array(others) == intact).reshape(len(gates), -1).all(axis=1)
    return [gate for gate, unchanged in zip(gates, same, strict=True) if unchanged]
