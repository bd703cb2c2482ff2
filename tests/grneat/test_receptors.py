import json

import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.grn.regulator import Regulator
from grnm_gym.grneat.gradient import MirroredES
from grnm_gym.grneat.receptors import centred_gains, gains_of, genome_of_gains

GAINS, TARGETS = [1.0, 2.0, -1.5, 0.5, -3.0], [0, 1, 1, 2, 2]


@pytest.mark.parametrize("seed", range(5))
def test_outputs_settle_in_proportion_to_their_rectified_sums(seed):
    inputs = np.array([1.0, *np.random.default_rng(seed).random(4)])
    network = grnm.GRN(genome_of_gains(GAINS, TARGETS, 3))
    for _ in range(20):
        levels = network.step(inputs)
    expected = np.bincount(TARGETS, GAINS * inputs).clip(0)
    np.testing.assert_allclose(levels / levels[0], expected, atol=1e-3)


def test_gains_are_read_back_from_their_genome_and_from_no_other():
    genome = genome_of_gains(GAINS, TARGETS, 3)
    gains, targets = gains_of(genome)
    np.testing.assert_allclose(gains, GAINS)
    assert targets == TARGETS
    grown = grnm.Genome(genome.inputs, genome.outputs, [(1, 2, 3)], genome.beta, genome.delta)
    assert gains_of(grown) is None
    assert gains_of(grnm.Genome([(1, 2, 3)], [(4, 5, 6), (7, 8, 9)])) is None


def test_a_repeated_signal_feeds_each_of_its_proteins(tmp_path):
    random = np.random.default_rng(0)
    genome = grnm.Genome(*(random.uniform(0, 31, (n, 3)) for n in (5, 3, 2)), beta=0.2, delta=3)
    receptors = ["b", "a", "b", "c", "a"]
    grnm.Modulator(genome, receptors, [grnm.Output("x"), grnm.Output("y")]).save(
        tmp_path / "m.json"
    )
    modulator = grnm.load(tmp_path / "m.json")
    assert (modulator.signals, modulator.receptors) == (("b", "a", "c"), tuple(receptors))
    regulator, network = Regulator(modulator), grnm.GRN(genome)
    for values in random.random((30, 3)):
        signals = dict(zip("abc", values, strict=True))
        for name, value in signals.items():
            regulator.supply(name, value)
        normaliser, *levels = network.step([signals[name] for name in receptors])
        expected = [level / (level + normaliser + 0.001) for level in levels]
        np.testing.assert_allclose(regulator.step(0.0, False, False), expected, atol=1e-12)
    assert max(expected) > 0


def climb(optimizer, generations):
    for _ in range(generations):
        candidates = np.array(optimizer.ask())
        noise = np.random.default_rng(optimizer.generation).normal(0, 0.5, len(candidates))
        optimizer.tell(noise - ((candidates - [1, -2, 0.5]) ** 2).sum(axis=1))
    return optimizer


def test_the_evolution_strategy_finds_an_optimum_under_heavy_noise():
    (found, *_) = climb(MirroredES([0, 0, 0], 0.2, 16, memory=200), 600).finalists()
    np.testing.assert_allclose(found, [1, -2, 0.5], atol=0.1)


def test_the_evolution_strategy_resumes_exactly():
    resumed = MirroredES([0, 0, 0], 0.2, 8)
    resumed.restore(json.loads(json.dumps(climb(MirroredES([0, 0, 0], 0.2, 8), 7).state())))
    assert climb(resumed, 5).state() == climb(MirroredES([0, 0, 0], 0.2, 8), 12).state()


def test_diverged_candidates_count_as_worst_and_leave_the_mean_finite():
    optimizer = MirroredES([0.0], 1.0, 8)
    optimizer.tell([-np.inf if x > 1 else -abs(x + 3) for (x,) in optimizer.ask()])
    assert -2 < optimizer.mean[0] < 0
    with pytest.raises(ValueError, match="even"):
        MirroredES([0.0], 1.0, 7)


def test_centred_gains_move_an_output_only_by_its_first_step_at_middling_signals():
    steps = np.array([0.0, 0.3, -0.6, 0.2, 0.9])
    sums = np.bincount(TARGETS, centred_gains(steps, TARGETS) * [1, 1, 0.5, 1, 0.5])
    np.testing.assert_allclose(sums, [0.0, 0.3, 0.2], atol=1e-12)


def test_evolving_gains_learns_and_records_a_command_that_makes_it_again():
    task, settings = "grnm/CostMaze-v0", {"signals": ["youth", "news"], "optimizer": "gains"}
    first, later = (
        grnm.evolve(task, generations=count, population=32, runs=4, racing=False, **settings).best
        for count in (1, 80)
    )
    assert later.receptors == ("constant", *["constant", "youth", "news"] * 4)
    assert grnm.evaluate(task, later).mean > grnm.evaluate(task, first).mean + 5
    assert eval(first.provenance["command"]).best == first


def test_gains_refuses_a_start_that_has_none():
    with pytest.raises(ValueError, match="needs no start, or one that it made"):
        grnm.evolve("grnm/CostMaze-v0", start="CostMaze-specialist", optimizer="gains")
