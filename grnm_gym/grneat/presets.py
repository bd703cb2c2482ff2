"""The optimizers that `evolve` knows by name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from grnm_gym import checks
from grnm_gym.grn.genome import Genome
from grnm_gym.grneat.cmaes import GenomeCMAES
from grnm_gym.grneat.genes import GenomeOptimizer
from grnm_gym.grneat.optimizer import GRNEAT
from grnm_gym.grneat.receptors import gain_search

PRESETS: dict[str, dict[str, Any]] = {
    "default": {"small_steps": 0.8, "duplicates": 0, "lively": True, "threshold": 0.3},
    "paper": {},
}


def make_optimizer(
    choice: str | Mapping[str, Any],
    inputs: int,
    outputs: int,
    population: int,
    seed: int,
    start: Genome | None = None,
    moments: np.ndarray | None = None,
) -> GenomeOptimizer:
    """Build "default", "paper", "gains" or "cma-es", or GRNEAT with amended settings.

    `moments` are those of the receptors of `start`, for `gain_search`.
    """
    if isinstance(choice, Mapping):
        return GRNEAT(inputs, outputs, population, seed, start, **choice)
    checks.one_of("optimizer", choice, [*PRESETS, "gains", "cma-es"])
    # Steps that suit freely placed tags would wreck a network of receptors.
    if choice != "paper" and start and (tuner := gain_search(start, population, seed, moments)):
        return tuner
    if choice in PRESETS:
        return GRNEAT(inputs, outputs, population, seed, start, **PRESETS[choice])
    if choice == "gains":
        raise ValueError("the optimizer gains needs no start, or one that it made, such as generic")
    if start is None:
        raise ValueError("the optimizer cma-es tunes an existing modulator, so it needs a start")
    return GenomeCMAES(start, population=population, seed=seed)
