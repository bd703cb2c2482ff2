"""A smooth way to write a genome: as a gain for each receptor.

An output protein has one enhancer and one inhibitor, so among freely placed tags it hears one or
two signals well, and a small change of a tag can turn it to another. Here each output has a
stretch of the tag line to itself, with its inhibitor at one end and its enhancer at the other.
A signal reaches it through an input protein of its own, a receptor, whose tag lies between the
two. Moving that tag turns one gain smoothly from negative to positive, and changes nothing else.
The result is an ordinary genome, which GRNEAT can go on to change.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grnm_gym.grn.genome import MAX_TAG, Genome
from grnm_gym.grn.outputs import SWITCH_POWER
from grnm_gym.grneat.cmaes import GenomeSearch
from grnm_gym.grneat.gradient import MirroredES
from grnm_gym.grneat.whitening import whitening

_DELTA = 1000.0  # fast: the outputs follow the signals within a step or two
_REACH = 1.0  # β times the distance from a stretch's middle to its ends
_GAP = 10.0  # β times the distance between stretches, across which affinity falls by e⁻¹⁰
_CENTRED: dict[str, Any] = {"sigma": 0.1, "rate": 1.5, "memory": 200}
_WHITENED: dict[str, Any] = {"sigma": 0.25, "rate": 3.0, "memory": 200, "halving": 15}
_SIGNAL_SPREAD = 0.3
LARGEST_GAIN = 10.0
_UNIT = (1 - math.exp(-2 * _REACH)) / LARGEST_GAIN  # the affinity of a gain of 1


def genome_of_gains(
    gains: ArrayLike, targets: Sequence[int], outputs: int, delta: float = _DELTA
) -> Genome:
    """A network in which each output protein settles in proportion to max(0, Σ gain · signal).

    Args:
        gains: One per receptor. Those past ±10 are clipped.
        targets: Each receptor's output protein, where 0 is the normaliser.
        outputs: The number of output proteins.
        delta: The network's δ. The outputs lag unless it is far above the number of proteins.
    """
    beta = outputs * (2 * _REACH + _GAP) / MAX_TAG
    middles = (np.arange(outputs) + 0.5) * MAX_TAG / outputs
    # At a distance u from the middle, W = exp(-reach + βu) - exp(-reach - βu).
    affinity = _UNIT * np.clip(gains, -LARGEST_GAIN, LARGEST_GAIN)
    tags = middles[list(targets)] + np.arcsinh(affinity * math.exp(_REACH) / 2) / beta
    # A receptor's own sites match its tag, which holds the largest u⁺ and u⁻ at p.
    receptors = [(tag, tag, tag) for tag in tags.tolist()]
    half = _REACH / beta
    return Genome(receptors, [(m, m + half, m - half) for m in middles.tolist()], (), beta, delta)


def gains_of(genome: Genome) -> tuple[np.ndarray, list[int]] | None:
    """The gains and targets from which `genome_of_gains` gave this genome; None if it did not."""
    outputs, tags = len(genome.outputs), np.array(genome.inputs)[:, 0]
    stretch = MAX_TAG / outputs
    targets = np.minimum(tags // stretch, outputs - 1).astype(int)
    offsets = (tags - (targets + 0.5) * stretch) * (2 * _REACH + _GAP) / stretch
    gains = 2 * math.exp(-_REACH) * np.sinh(offsets) / _UNIT
    again = genome_of_gains(gains, targets.tolist(), outputs, genome.delta)
    same = len(again) == len(genome) and np.allclose(
        [*np.ravel(again.proteins), again.beta], [*np.ravel(genome.proteins), genome.beta]
    )
    return (gains, targets.tolist()) if same else None


def centred_gains(steps: np.ndarray, targets: Sequence[int]) -> np.ndarray:
    """Gains that move each output by about `steps`, without the signals' moving its mean.

    Each output's first receptor must hear a constant 1. It makes up for the others' counting
    from 0, where they should count from one half.
    """
    first = np.unique(targets, return_index=True)[1]
    gains = steps / _SIGNAL_SPREAD
    gains[first] = 0.0
    gains[first] = steps[first] - 0.5 * np.bincount(targets, gains)[np.unique(targets)]
    return gains


def gain_search(
    start: Genome, population: int, seed: int, moments: np.ndarray | None = None
) -> GenomeSearch | None:
    """A search of the gains of a genome that `genome_of_gains` gave; None for any other genome.

    With the receptors' `moments`, its steps are whitened, and small enough for switches.
    """
    if (found := gains_of(start)) is None:
        return None
    gains, targets = found
    if moments is None:
        step, settings = _centred_steps(gains, targets), _CENTRED
    else:
        step, settings = _whitened_steps(moments, targets), _WHITENED

    def genome_of(vector: np.ndarray) -> Genome:
        return genome_of_gains(gains + step(vector), targets, len(start.outputs), start.delta)

    pairs = population + population % 2
    vectors = MirroredES(np.zeros(len(gains)), population=pairs, seed=seed, **settings)
    return GenomeSearch(vectors, genome_of)


def _centred_steps(gains: np.ndarray, targets: list[int]) -> Callable[[np.ndarray], np.ndarray]:
    # An output moves in proportion to its level at middling signals. The normaliser stays.
    levels = (np.bincount(targets, gains)[targets] + gains[[targets.index(t) for t in targets]]) / 2
    units = np.where(np.equal(targets, 0), 0.0, np.maximum(0.5, 0.8 * levels))
    return lambda vector: centred_gains(units * vector, targets)


def _whitened_steps(moments: np.ndarray, targets: list[int]) -> Callable[[np.ndarray], np.ndarray]:
    basis = whitening(moments * np.equal.outer(targets, targets)) * np.not_equal(targets, 0)
    return lambda vector: vector @ basis / SWITCH_POWER
