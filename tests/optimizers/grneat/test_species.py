import math
from random import Random

import pytest

from grnm_gym.optimizers.grneat.operators import mutate, random_genome
from grnm_gym.optimizers.grneat.species import Species, adapt_thresholds, assign


def plain_distance(a, b):
    def between(p, q):
        return sum(w * abs(x - y) for w, x, y in zip((0.75, 0.125, 0.125), p, q, strict=True)) / 32

    larger, smaller = (a, b) if len(a) >= len(b) else (b, a)
    total = sum(map(between, a.inputs + a.outputs, b.inputs + b.outputs, strict=True))
    total += sum(min(between(p, q) for q in smaller.regulators) for p in larger.regulators)
    total += abs(a.beta - b.beta) / 1.95 + abs(math.log10(a.delta / b.delta)) / 6
    return total / (len(larger) + 2)


def plain_assign(genomes, representatives, thresholds, new_threshold):
    species, labels = list(zip(representatives, thresholds, strict=True)), []
    for genome in genomes:
        near = [
            (distance, label)
            for label, (face, threshold) in enumerate(species)
            if (distance := plain_distance(genome, face)) < threshold
        ]
        labels.append(min(near)[1] if near else len(species))
        if not near:
            species.append((genome, new_threshold))
    return labels


@pytest.mark.parametrize("seed", range(4))
def test_species_match_a_plain_oracle(seed):
    random = Random(seed)
    genomes = [random_genome(random, 3, 4, random.randint(1, 5)) for _ in range(12)]
    while len(genomes) < 120:
        genomes.append(mutate(random, random.choice(genomes), 10))
    known, thresholds = genomes[:seed], [random.uniform(0.03, 0.15) for _ in range(seed)]
    labels = assign(genomes, known, thresholds, 0.06)
    assert labels == plain_assign(genomes, known, thresholds, 0.06)
    assert 3 < len(set(labels)) < 60


def test_thresholds_widen_for_small_species_and_stay_in_range():
    cases = [(0.15, 1), (0.5, 1), (0.15, 9), (0.03, 9), (0.2, 5)]
    species = [Species(0, threshold, [None] * size) for threshold, size in cases]
    adapt_thresholds(species)
    assert [each.threshold for each in species] == pytest.approx([0.16, 0.5, 0.14, 0.03, 0.19])
