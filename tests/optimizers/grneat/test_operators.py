from collections import Counter
from random import Random

import numpy as np
import pytest

from grnm_gym import GRN, Genome
from grnm_gym.optimizers.grneat import operators
from grnm_gym.optimizers.grneat.genes import from_vector, to_vector


def genes(genome):
    return np.array([*np.ravel(genome.proteins), genome.beta, genome.delta])


def test_the_three_mutations_are_equally_likely_and_do_one_thing_each():
    random = Random(0)
    parent = operators.random_genome(random, 3, 4, 3)
    growth = Counter()
    for _ in range(1500):
        child = operators.mutate(random, parent, max_regulators=10)
        growth[len(child) - len(parent)] += 1
        if len(child) == len(parent):
            assert (genes(parent) != genes(child)).sum() == 1
        else:
            shorter, longer = sorted([parent, child], key=len)
            assert set(shorter.regulators) <= set(longer.regulators)
            assert child.proteins[:7] == parent.proteins[:7]
        assert all(gene.is_integer() for protein in child.proteins for gene in protein)
    assert [growth[each] for each in (-1, 0, 1)] == pytest.approx([500] * 3, abs=80)


def test_mutation_keeps_between_one_regulator_and_the_most_allowed():
    random = Random(1)
    genome, seen = operators.random_genome(random, 2, 2, 1), set()
    for _ in range(300):
        genome = operators.mutate(random, genome, max_regulators=3)
        seen.add(len(genome.regulators))
    assert seen == {1, 2, 3}


@pytest.mark.parametrize("operator", [operators.redraw_gene, operators.small_step])
def test_every_acting_gene_can_change(operator):
    random = Random(2)
    parent = operators.random_genome(random, 2, 2, 2)
    children = np.array([to_vector(operator(random, parent)) for _ in range(300)])
    assert (abs(children - to_vector(parent)) > 1e-6).any(axis=0).all()


def test_small_steps_are_small_and_stay_in_range_at_the_edges():
    random = Random(3)
    parent = Genome([(0, 31, 0)], [(31, 0, 31)], [(0, 0, 31)], beta=0, delta=1e14)
    steps = [
        to_vector(operators.small_step(random, parent)) - to_vector(parent) for _ in range(300)
    ]
    assert 0.005 < np.median(np.abs(steps).max(axis=1)) < 0.15


def test_crossover_keeps_one_of_each_aligned_pair_and_one_parents_leftovers():
    mother = Genome([(1, 1, 1)], [(2, 2, 2)], [(5, 5, 5), (30, 0, 0), (29, 9, 9)], 0.5, 0.1)
    father = Genome([(3, 3, 3)], [(4, 4, 4)], [(17, 31, 31), (6, 5, 5)], 1.5, 10)
    random = Random(4)
    children = [operators.crossover(random, mother, father) for _ in range(600)]
    assert {frozenset(child.regulators) for child in children} == {
        frozenset([aligned, *rest])
        for aligned in [(5, 5, 5), (6, 5, 5)]
        for rest in [[(30, 0, 0), (29, 9, 9)], [(17, 31, 31)]]
    }
    assert len({(c.inputs, c.outputs, c.beta, c.delta) for c in children}) == 16
    # A parent that gave none of the three aligned genes gives no leftovers either.
    for child in children:
        if child.proteins[:3] == mother.proteins[:3]:
            assert set(child.proteins) == set(mother.proteins)


def test_a_genome_survives_the_trip_through_a_vector_and_any_vector_is_a_genome():
    genome = operators.random_genome(Random(5), 3, 4, 2)
    back = from_vector(to_vector(genome), genome)
    assert np.allclose(back.proteins, genome.proteins)
    assert (back.beta, back.delta) == pytest.approx((genome.beta, genome.delta))
    for scale in (1, 1e6):
        assert len(from_vector(np.random.default_rng(0).normal(0, scale, 19), genome)) == 9


def test_lively_genomes_drive_every_output_and_uniform_ones_seldom_do():
    def share_awake(draw):
        random = Random(6)
        return np.mean([GRN(draw(random, 8, 5, 1)).step([0.5] * 8).all() for _ in range(300)])

    assert share_awake(operators.lively_genome) > 0.7
    assert share_awake(operators.random_genome) < 0.15
