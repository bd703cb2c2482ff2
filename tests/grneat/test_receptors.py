import json

import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.grn.regulator import Regulator
from grnm_gym.grneat.gradient import InTurns, MirroredES
from grnm_gym.grneat.receptors import centred_gains, gains_of, genome_of_gains
from grnm_gym.grneat.whitening import moments_of, pruning, whitening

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


@pytest.mark.parametrize("regulators", [0, 20])
def test_a_gated_receptor_hears_the_product_of_its_signals(random_modulator, regulators):
    receptors = ["a*b", "c", "a * b * d", "b*a", "a*b*c*e", "a*e", "e", "a*b"]
    outputs = [grnm.Output("x"), grnm.Output("y")]
    genome = random_modulator(list("stuvwxyz"), outputs, regulators=regulators).genome
    regulator, network = Regulator(grnm.Modulator(genome, receptors, outputs)), grnm.GRN(genome)
    for values in np.random.default_rng(0).uniform(-0.3, 1, (40, 5)).clip(0):
        signals = dict(zip("abcde", values, strict=True))
        for name, value in signals.items():
            regulator.supply(name, value)
        normaliser, *levels = network.step([eval(name, dict(signals)) for name in receptors])
        expected = [level / (level + normaliser + 0.001) for level in levels]
        np.testing.assert_allclose(regulator.step(0.0, False, False), expected, atol=1e-12)
    assert min(expected) > 0


@pytest.mark.parametrize(
    ("receptors", "message"),
    [
        (["a*b*c*d*e"], "signals in a product must be at most 4"),
        (["a*"], "signals must be names"),
        ([f"a{n % 9}*b{n // 9}*c" for n in range(65)], "gates must be at most 64"),
    ],
)
def test_bad_products_are_refused(receptors, message):
    genome = grnm.Genome([(0, 0, 0)] * len(receptors), [(0, 0, 0)] * 2)
    with pytest.raises(ValueError, match=message):
        grnm.Modulator(genome, receptors, ["alpha"])


@pytest.mark.parametrize(
    ("level", "expected"), [(0.4, 2), (1.0, 3), (1.25, 1.995 + 1.01 / (1 + 0.8**8) * 2), (3.0, 4)]
)
def test_a_switch_is_logistic_in_its_level_and_reaches_both_ends(level, expected):
    outputs = [grnm.Output("x", 2, 4, "switch"), grnm.Output("y")]
    genome = genome_of_gains([1.0, level, level], [0, 1, 2], 3, delta=1e6)
    x, activity = Regulator(grnm.Modulator(genome, ["constant"] * 3, outputs)).step(0, False, False)
    assert x == pytest.approx(outputs[0].at(activity), rel=1e-3)
    assert x == pytest.approx(expected, abs=0.02 if 2 < expected < 4 else 0)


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


def test_a_search_in_turns_varies_one_part_at_a_time_and_resumes_exactly():
    def new():
        settings = {"sigma": 0.2, "population": 16, "memory": 100, "halving": 100}
        return InTurns([MirroredES([0], **settings), MirroredES([0, 0], seed=1, **settings)])

    for done, varied in ((4, [True, False, False]), (5, [False, True, True])):
        assert (np.ptp(climb(new(), done).ask(), axis=0) > 0).tolist() == varied
    resumed = new()
    resumed.restore(json.loads(json.dumps(climb(new(), 7).state())))
    assert climb(resumed, 793).state() == climb(new(), 800).state()
    np.testing.assert_allclose(resumed.finalists()[0], [1, -2, 0.5], atol=0.1)


def test_halving_slows_a_search_and_a_pull_keeps_it_from_wandering():
    def distance(**settings):
        optimizer, noise = MirroredES(np.zeros(50), 1.0, 8, **settings), np.random.default_rng(0)
        for _ in range(200):
            optimizer.tell(noise.random(len(optimizer.ask())))
        return np.sqrt(np.mean(optimizer.mean**2))

    # Each step has a variance of a quarter, times the square of the rate.
    assert distance() == pytest.approx(np.sqrt(200 / 4), rel=0.25)
    assert distance(halving=10) == pytest.approx(np.sqrt(9 / 4), rel=0.25)
    assert distance(pull=0.1) == pytest.approx(np.sqrt(0.81 / 0.19 / 4), rel=0.25)


def test_whitened_steps_are_independent_and_pruned_gains_imitate_the_others():
    a, b = np.random.default_rng(0).random((2, 5000))
    signals = {"constant": np.ones(5000), "a": a, "b": b, "half": a / 2 + 0.25}
    effects = whitening(moments_of(["constant", "a", "a*b"], [signals])) @ [a**0, a, a * b]
    np.testing.assert_allclose(effects @ effects.T / 5000, np.eye(3), atol=0.1)
    moments = moments_of(list(signals), [signals])
    np.testing.assert_allclose([0, 0, 1, 2] @ pruning(moments, [0, 1, 2]), [0.5, 1, 1], atol=0.05)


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
