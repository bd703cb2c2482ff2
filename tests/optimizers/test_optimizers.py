import json
from random import Random

import numpy as np
import pytest

from grnm_gym import CMAES, GRNEAT
from grnm_gym.optimizers.grneat.genes import GenomeCMAES
from grnm_gym.optimizers.grneat.operators import random_genome
from grnm_gym.optimizers.grneat.optimizer import PRESETS, offspring_shares

START = random_genome(Random(0), 2, 3, 2)
OPTIMIZERS = {
    "grneat": lambda seed: GRNEAT(2, 3, 60, seed),
    "small steps": lambda seed: GRNEAT(2, 3, 60, seed, small_steps=0.7),
    "mutated children": lambda seed: GRNEAT(2, 3, 60, seed, **PRESETS["grneat"]),
    "cma-es": lambda seed: GenomeCMAES(START, 0.2, 12, seed),
}


def closeness(genome):
    """At most 0: for four regulators, and input tags of 7."""
    return -np.abs(np.array(genome.inputs)[:, 0] - 7).sum() - 3 * abs(len(genome.regulators) - 4)


def advance(optimizer, generations, fitness=closeness):
    for _ in range(generations):
        optimizer.tell([fitness(candidate) for candidate in optimizer.ask()])
    return optimizer


def test_the_first_generation_is_25_families_of_20_with_one_regulator():
    optimizer = GRNEAT(3, 4)
    genomes = optimizer.ask()
    assert len(genomes) == 500
    # Now and then a family splits, and its smaller part is replaced by mutants of others.
    assert sum(len(genome.regulators) == 1 for genome in genomes) >= 480
    vectors = np.array([[*np.ravel(g.proteins), g.beta, g.delta] for g in genomes])
    one_gene_away = ((vectors[:, None] != vectors[None]).sum(axis=2) == 1).sum(axis=1)
    assert 22 <= (one_gene_away >= 19).sum() <= 25
    assert 20 <= optimizer.report()["species"] <= 25


def test_grneat_grows_and_tunes_a_genome_when_all_fitness_is_negative():
    bests = [advance(GRNEAT(2, 3, 100, seed), 60).best for seed in range(5)]
    assert np.median([len(best.regulators) for best in bests]) == 4
    assert np.median([closeness(best) for best in bests]) >= -2


@pytest.mark.parametrize("population", [2, 14, 31, 120])
def test_the_population_is_constant_and_the_best_is_never_lost(population):
    optimizer, noise = GRNEAT(2, 3, population, seed=population, small_steps=0.3), Random(0)
    for _ in range(25):
        genomes = optimizer.ask()
        assert len(genomes) == population
        assert optimizer.best is None or optimizer.best in genomes
        sizes = optimizer.report()["species_sizes"].values()
        assert min(sizes) >= 15 or len(sizes) == 1 or population < 30
        optimizer.tell([noise.choice([np.nan, -np.inf, noise.random()]) for _ in genomes])


def test_offspring_go_by_rank_and_one_diverged_member_does_not_doom_a_species():
    fitness = np.repeat([-1000.0, -100, -101], 21)
    assert offspring_shares(fitness, [21] * 3) == [11, 31, 21]
    fitness[30] = -np.inf
    assert offspring_shares(fitness, [21] * 3) == [11, 21, 31]
    assert offspring_shares(np.full(20, -np.inf), [5, 15]) == [10, 10]


def test_a_start_genome_is_in_the_first_generation():
    assert START in GRNEAT(2, 3, 30, start=START).ask()


@pytest.mark.parametrize("make", OPTIMIZERS.values(), ids=OPTIMIZERS)
def test_state_through_json_continues_the_same_search_and_seeds_differ(make):
    restored = make(0)
    restored.restore(json.loads(json.dumps(advance(make(0), 4).state())))
    unbroken = advance(make(0), 8)
    assert advance(restored, 4).state() == unbroken.state()
    assert restored.finalists() == unbroken.finalists()
    assert advance(make(1), 8).best != unbroken.best


@pytest.mark.parametrize("make", OPTIMIZERS.values(), ids=OPTIMIZERS)
def test_calls_out_of_order_and_bad_fitness_are_refused_and_lose_nothing(make):
    optimizer = make(0)
    with pytest.raises(RuntimeError, match="ask"):
        optimizer.tell([1])
    genomes = optimizer.ask()
    with pytest.raises(RuntimeError, match="twice"):
        optimizer.ask()
    for fitness in ([1.0], [None] * len(genomes), ["1"] * len(genomes)):
        with pytest.raises(ValueError, match="one number for each"):
            optimizer.tell(fitness)
    optimizer.tell([np.nan, 5] + [0] * (len(genomes) - 2))
    assert optimizer.best == genomes[1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"population": 10**9}, "population must be at most"),
        ({"crossover": 2}, "crossover"),
        ({"cross_over": 0.1}, "did you mean 'crossover'"),
        ({"max_regulators": 1000}, "max_regulators"),
        ({"start": random_genome(Random(0), 3, 3, 1)}, "2 inputs and 3 outputs"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        GRNEAT(2, 3, **settings)


def test_cma_es_solves_rosenbrock_and_a_rotated_ill_conditioned_ellipsoid():
    def rosenbrock(x):
        return -(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()

    # Some searches end in the function's second, local optimum, and need a restart.
    searches = (advance(CMAES(np.zeros(10), 0.5, seed=seed), 750, rosenbrock) for seed in range(5))
    assert any(each.mean == pytest.approx(1, abs=1e-4) for each in searches)

    # With a condition of 1e6, a strategy that does not learn the covariance needs millions.
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(10, 10)))[0]
    scales = np.logspace(0, 3, 10)
    found = advance(CMAES(np.ones(10), 0.5), 750, lambda x: -np.sum((scales * (rotation @ x)) ** 2))
    assert found.mean == pytest.approx(0, abs=1e-4)


def test_cma_es_tunes_a_genome_and_keeps_its_size():
    mean = advance(GenomeCMAES(START, 0.2, 12), 300).finalists()[0]
    assert len(mean) == len(START)
    assert np.array(mean.inputs)[:, 0] == pytest.approx(7, abs=0.3)


def test_only_mutated_children_of_crossover_have_genes_that_no_parent_had():
    def has_new_genes(child_mutation):
        rules = {"crossover": 1, "min_species": 1, "child_mutation": child_mutation}
        optimizer = GRNEAT(2, 3, 40, small_steps=1, **rules)
        parents = {protein for genome in optimizer.ask() for protein in genome.proteins}
        optimizer.tell(range(40))
        return any({*genome.proteins} - parents for genome in optimizer.ask())

    assert has_new_genes(True) and not has_new_genes(False)
