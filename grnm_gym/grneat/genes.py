"""The space that genomes are searched in, and the other forms that a genome takes there."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grnm_gym.grn.genome import MAX_TAG, Genome
from grnm_gym.grneat.base import Optimizer

BETA_RANGE = (0.05, 2.0)
LOG_DELTA_RANGE = (math.log(1e-3), math.log(1e3))  # slow networks are schedules, fast ones reflexes
BETA_SPAN = BETA_RANGE[1] - BETA_RANGE[0]
LOG_DELTA_SPAN = LOG_DELTA_RANGE[1] - LOG_DELTA_RANGE[0]


def reflect(value: Any, high: float) -> Any:
    """Fold a number or an array into [0, high], as if by two mirrors."""
    return high - abs(value % (2 * high) - high)


def to_vector(genome: Genome) -> NDArray[np.float64]:
    """Return the genes as one vector, each scaled so that its usual range is one unit wide."""
    constants = genome.beta / BETA_SPAN, math.log(genome.delta) / LOG_DELTA_SPAN
    return np.concatenate([np.ravel(genome.proteins) / MAX_TAG, constants])


def from_vector(vector: NDArray[np.float64], inputs: int, outputs: int) -> Genome:
    """Invert `to_vector`. Any vector gives a valid genome."""
    proteins = reflect(vector[:-2] * MAX_TAG, MAX_TAG).reshape(-1, 3).tolist()
    return Genome(
        proteins[:inputs],
        proteins[inputs : inputs + outputs],
        proteins[inputs + outputs :],
        beta=abs(vector[-2]) * BETA_SPAN,
        delta=math.exp(min(max(vector[-1] * LOG_DELTA_SPAN, -40), 40)),
    )


class GenomeOptimizer(Optimizer[Genome]):
    """An optimizer whose candidates are genomes."""

    def encode(self, candidate: Genome) -> Any:
        genome = candidate
        return [genome.inputs, genome.outputs, genome.regulators, genome.beta, genome.delta]

    def decode(self, encoded: Any) -> Genome:
        return Genome(*encoded)
