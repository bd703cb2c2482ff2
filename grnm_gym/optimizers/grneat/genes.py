"""The space that genomes are searched in, and the other forms that a genome takes there."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grnm_gym.grn.genome import MAX_TAG, Genome
from grnm_gym.optimizers.base import Optimizer
from grnm_gym.optimizers.cmaes import CMAES

BETA_RANGE = (0.05, 2.0)
LOG_DELTA_RANGE = (math.log(1e-3), math.log(1e3))  # slow networks are schedules, fast ones reflexes
BETA_SPAN = BETA_RANGE[1] - BETA_RANGE[0]
LOG_BETA_SPAN = math.log(BETA_RANGE[1] / BETA_RANGE[0])
LOG_DELTA_SPAN = LOG_DELTA_RANGE[1] - LOG_DELTA_RANGE[0]


def reflect(value: Any, high: float) -> Any:
    """Fold a number or an array into [0, high], as if by two mirrors."""
    return high - abs(value % (2 * high) - high)


def acting_genes(genome: Genome) -> list[int]:
    """Return the positions, among all the proteins' genes in a row, of those that act.

    Nothing regulates an input and an output regulates nothing, so an input's enhancer and
    inhibitor and an output's tag can at most rescale the other affinities.
    """
    first_output, first_regulator = (
        3 * len(genome.inputs),
        3 * (len(genome) - len(genome.regulators)),
    )
    return [
        *range(0, first_output, 3),
        *(index for index in range(first_output, first_regulator) if index % 3),
        *range(first_regulator, 3 * len(genome)),
    ]


def to_vector(genome: Genome) -> NDArray[np.float64]:
    """Return the acting genes, then β and δ, scaled so that equal steps matter about equally."""
    constants = np.log([max(genome.beta, 1e-9), genome.delta]) / (LOG_BETA_SPAN, LOG_DELTA_SPAN)
    return np.concatenate([np.ravel(genome.proteins)[acting_genes(genome)] / MAX_TAG, constants])


def from_vector(vector: NDArray[np.float64], like: Genome) -> Genome:
    """Invert `to_vector`, with the other genes from `like`. Any vector gives a valid genome."""
    genes = np.ravel(like.proteins)
    genes[acting_genes(like)] = reflect(vector[:-2] * MAX_TAG, MAX_TAG)
    beta, delta = np.exp(np.clip(vector[-2:] * (LOG_BETA_SPAN, LOG_DELTA_SPAN), -40, 40)).tolist()
    return rebuild(like, genes.reshape(-1, 3).tolist(), beta, delta)


def rebuild(like: Genome, proteins: Sequence[Sequence[float]], beta: float, delta: float) -> Genome:
    """Return a genome of these proteins, with as many inputs and outputs as `like`."""
    inputs, fixed = len(like.inputs), len(like.inputs) + len(like.outputs)
    return Genome(proteins[:inputs], proteins[inputs:fixed], proteins[fixed:], beta, delta)


class GenomeOptimizer(Optimizer[Genome]):
    """An optimizer whose candidates are genomes."""

    def encode(self, candidate: Genome) -> Any:
        genome = candidate
        return [genome.inputs, genome.outputs, genome.regulators, genome.beta, genome.delta]

    def decode(self, encoded: Any) -> Genome:
        return Genome(*encoded)


class GenomeCMAES(GenomeOptimizer):
    """Tune the tags, β and δ of a genome by CMA-ES, and keep its number of proteins.

    Args:
        start: The genome to begin at.
        sigma: The first step size, as a fraction of each gene's range.
        population: Candidates in a generation.
        seed: One seed gives one search.
    """

    def __init__(
        self, start: Genome, sigma: float = 0.05, population: int | None = None, seed: int = 0
    ) -> None:
        super().__init__(seed)
        self._start, self._vectors = start, CMAES(to_vector(start), sigma, population, seed)
        self.population = self._vectors.population

    def settings(self) -> dict[str, Any]:
        return self._vectors.settings()

    def report(self) -> dict[str, Any]:
        return self._vectors.report()

    def finalists(self) -> list[Genome]:
        return [from_vector(vector, self._start) for vector in self._vectors.finalists()]

    def _propose(self) -> list[Genome]:
        return [from_vector(vector, self._start) for vector in self._vectors.ask()]

    def _learn(self, fitness: NDArray[np.float64]) -> None:
        self._vectors.tell(fitness)

    def _state(self) -> dict[str, Any]:
        return {"vectors": self._vectors.state()}

    def _restore(self, state: dict[str, Any]) -> None:
        self._vectors.restore(state["vectors"])
