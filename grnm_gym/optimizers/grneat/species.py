"""Distances between genomes, and the species that they define."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grnm_gym.compiled.jit import inlined, kernel
from grnm_gym.grn.genome import TAG_RANGE, Genome
from grnm_gym.optimizers.grneat.genes import BETA_SPAN, LOG_DELTA_SPAN

THRESHOLD_STEP = 0.01
THRESHOLD_RANGE = (0.03, 0.5)


@dataclass
class Species:
    """Similar genomes. A newcomer may join if it is within `threshold` of the representative."""

    id: int
    threshold: float
    members: list[Genome]


@inlined
def protein_distance(a: Any, b: Any) -> float:
    """The distance between two (tag, enhancer, inhibitor) triples, from 0 to 1."""
    return (0.75 * abs(a[0] - b[0]) + 0.125 * (abs(a[1] - b[1]) + abs(a[2] - b[2]))) / TAG_RANGE


def assign(
    genomes: Sequence[Genome],
    representatives: Sequence[Genome],
    thresholds: Sequence[float],
    new_threshold: float,
) -> list[int]:
    """Return each genome's species: the nearest that is within its own threshold, or a new one.

    Species are numbered as `representatives`, and new ones after those, in order of founding.
    """
    everyone, known = [*representatives, *genomes], len(representatives)
    arguments = (
        np.array([protein for genome in everyone for protein in genome.proteins]),
        np.cumsum([0, *map(len, everyone)]),
        np.array([(g.beta / BETA_SPAN, math.log(g.delta) / LOG_DELTA_SPAN) for g in everyone]),
        len(genomes[0].inputs) + len(genomes[0].outputs),
        known,
        np.arange(len(everyone)),
        np.array([*thresholds, *[new_threshold] * len(genomes)], dtype=np.float64),
        labels := np.zeros(len(everyone), np.int64),
    )
    kernel(_sort_into_species, *arguments)(*arguments)
    return labels[known:].tolist()


def adapt_thresholds(species: Sequence[Species]) -> None:
    """Widen the species that are smaller than average, and narrow the others."""
    average = sum(len(each.members) for each in species) / len(species)
    low, high = THRESHOLD_RANGE
    for each in species:
        step = THRESHOLD_STEP if len(each.members) < average else -THRESHOLD_STEP
        each.threshold = min(max(each.threshold + step, low), high)


@inlined
def _distance(
    proteins: NDArray, starts: NDArray, constants: NDArray, fixed: int, a: int, b: int, limit: float
) -> float:
    """The distance between genomes `a` and `b`, or anything above `limit` once it is past that."""
    if starts[a + 1] - starts[a] < starts[b + 1] - starts[b]:
        a, b = b, a
    divisor = starts[a + 1] - starts[a] + 2
    total = abs(constants[a, 0] - constants[b, 0]) + abs(constants[a, 1] - constants[b, 1])
    for position in range(fixed):
        total += protein_distance(proteins[starts[a] + position], proteins[starts[b] + position])
    for mine in range(starts[a] + fixed, starts[a + 1]):
        if total > limit * divisor:
            break
        nearest = 1.0
        for theirs in range(starts[b] + fixed, starts[b + 1]):
            nearest = min(nearest, protein_distance(proteins[mine], proteins[theirs]))
        total += nearest
    return total / divisor


def _sort_into_species(
    proteins: NDArray,
    starts: NDArray,
    constants: NDArray,
    fixed: int,
    known: int,
    representatives: NDArray,
    thresholds: NDArray,
    labels: NDArray,
) -> None:
    count = known
    for genome in range(known, len(labels)):
        home, nearest = count, np.inf
        for species in range(count):
            limit = min(nearest, thresholds[species])
            other = representatives[species]
            distance = _distance(proteins, starts, constants, fixed, genome, other, limit)
            if distance < limit:
                home, nearest = species, distance
        labels[genome] = home
        if home == count:
            representatives[count] = genome
            count += 1
