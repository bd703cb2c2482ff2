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
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from grnm_gym.grn.genome import MAX_TAG, Genome
from grnm_gym.grneat.cmaes import GenomeSearch
from grnm_gym.grneat.gradient import MirroredES

_DELTA = 1000.0  # fast: the outputs follow the signals within a step or two
_REACH = 1.0  # β times the distance from a stretch's middle to its ends
_GAP = 10.0  # β times the distance between stretches, across which affinity falls by e⁻¹⁰
_SIGMA, _RATE, _MEMORY = 0.1, 1.5, 200
_SIGNAL_SPREAD = 0.3
LARGEST_GAIN = 10.0
_UNIT = (1 - math.exp(-2 * _REACH)) / LARGEST_GAIN  # the affinity of a gain of 1


def genome_of_gains(gains: ArrayLike, targets: Sequence[int], outputs: int) -> Genome:
    """A network in which each output protein settles in proportion to max(0, Σ gain · signal).

    Args:
        gains: One per receptor. Those past ±10 are clipped.
        targets: Each receptor's output protein, where 0 is the normaliser.
        outputs: The number of output proteins.
    """
    beta = outputs * (2 * _REACH + _GAP) / MAX_TAG
    middles = (np.arange(outputs) + 0.5) * MAX_TAG / outputs
    # At a distance u from the middle, W = exp(-reach + βu) - exp(-reach - βu).
    affinity = _UNIT * np.clip(gains, -LARGEST_GAIN, LARGEST_GAIN)
    tags = middles[list(targets)] + np.arcsinh(affinity * math.exp(_REACH) / 2) / beta
    # A receptor's own sites match its tag, which holds the largest u⁺ and u⁻ at p.
    receptors = [(tag, tag, tag) for tag in tags.tolist()]
    half = _REACH / beta
    return Genome(receptors, [(m, m + half, m - half) for m in middles.tolist()], (), beta, _DELTA)


def gains_of(genome: Genome) -> tuple[np.ndarray, list[int]] | None:
    """The gains and targets from which `genome_of_gains` gave this genome; None if it did not."""
    outputs, tags = len(genome.outputs), np.array(genome.inputs)[:, 0]
    stretch = MAX_TAG / outputs
    targets = np.minimum(tags // stretch, outputs - 1).astype(int)
    offsets = (tags - (targets + 0.5) * stretch) * (2 * _REACH + _GAP) / stretch
    gains = 2 * math.exp(-_REACH) * np.sinh(offsets) / _UNIT
    again = genome_of_gains(gains, targets.tolist(), outputs)
    same = len(again) == len(genome) and np.allclose(
        [*np.ravel(again.proteins), again.beta, again.delta],
        [*np.ravel(genome.proteins), genome.beta, genome.delta],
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


def gain_search(start: Genome, population: int, seed: int) -> GenomeSearch | None:
    """A search of the gains of a genome that `genome_of_gains` gave; None for any other genome."""
    if (found := gains_of(start)) is None:
        return None
    gains, targets = found
    # An output moves in proportion to its level at middling signals. The normaliser stays.
    levels = (np.bincount(targets, gains)[targets] + gains[[targets.index(t) for t in targets]]) / 2
    units = np.where(np.equal(targets, 0), 0.0, np.maximum(0.5, 0.8 * levels))

    def genome_of(vector: np.ndarray) -> Genome:
        moved = gains + centred_gains(units * vector, targets)
        return genome_of_gains(moved, targets, len(start.outputs))

    pairs = population + population % 2
    return GenomeSearch(
        MirroredES(np.zeros(len(gains)), _SIGMA, pairs, _RATE, _MEMORY, seed), genome_of
    )
