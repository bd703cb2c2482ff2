import json

import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.grn.driver import Driver
from grnm_gym.optimizers.gradient import InTurns, MirroredES
from grnm_gym.optimizers.weights import blank_network, steps_of
from grnm_gym.optimizers.whitening import moments_of, pruning, whitening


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
        optimizer, noise = MirroredES(np.zeros(400), 1.0, 8, **settings), np.random.default_rng(0)
        for _ in range(200):
            optimizer.tell(noise.random(len(optimizer.ask())))
        return np.sqrt(np.mean(optimizer.mean**2))

    # Each step has a variance of a quarter, times the square of the rate.
    assert distance() == pytest.approx(np.sqrt(200 / 4), rel=0.2)
    assert distance(halving=10) == pytest.approx(np.sqrt(9 / 4), rel=0.2)
    assert distance(pull=0.1) == pytest.approx(np.sqrt(0.81 / 0.19 / 4), rel=0.2)


def test_whitened_steps_are_independent_and_pruned_gains_imitate_the_others():
    a, b = np.random.default_rng(0).random((2, 5000))
    signals = {"constant": np.ones(5000), "a": a, "b": b, "half": a / 2 + 0.25}
    effects = whitening(moments_of(["constant", "a", "a*b"], [signals])) @ [a**0, a, a * b]
    np.testing.assert_allclose(effects @ effects.T / 5000, np.eye(3), atol=0.1)
    moments = moments_of(list(signals), [signals])
    np.testing.assert_allclose([0, 0, 1, 2] @ pruning(moments, [0, 1, 2]), [0.5, 1, 1], atol=0.05)


def test_diverged_candidates_count_as_worst_and_leave_the_mean_finite():
    optimizer = MirroredES([0.0], 1.0, 8)
    steps = np.ravel(optimizer.ask())
    optimizer.tell(np.where(steps == steps.max(), -np.inf, -steps))
    assert -steps.max() < optimizer.mean[0] < 0
    with pytest.raises(ValueError, match="even"):
        MirroredES([0.0], 1.0, 7)


def test_steps_move_an_output_only_by_its_first_number_at_middling_signals():
    start = blank_network(["a", "b"], [grnm.Output("x"), grnm.Output("y")])
    noise = np.random.default_rng(0).normal(size=(3, 3))
    sums = steps_of(start)(noise).reshape(3, 3) @ [1, 0.5, 0.5]
    np.testing.assert_allclose(sums, 0.8 * start.matrix[:, 0] * noise[:, 0] * [0, 1, 1])


def test_a_blank_network_starts_switches_away_from_their_ends():
    outputs = [grnm.Output(name, curve="switch") for name in ("alpha", "gamma", "lam", "epsilon")]
    driver = Driver(blank_network(["age"], outputs))
    values = [driver.step(0.0, False, False) for _ in range(20)][-1]
    assert values == pytest.approx([0.4 / 1.4, 2 / 3, 0.7 / 1.7, 0.1 / 1.1], abs=0.02)


def test_evolving_gains_learns_and_records_a_command_that_makes_it_again():
    task, settings = "grnm/CostMaze-v0", {"signals": ["youth", "news"], "optimizer": "gains"}
    first, later = (
        grnm.evolve(task, generations=count, population=32, runs=4, racing=False, **settings).best
        for count in (1, 80)
    )
    assert later.receptors == ("constant", "youth", "news")
    assert grnm.evaluate(task, later).mean > grnm.evaluate(task, first).mean + 5
    assert eval(first.provenance["command"]).best == first
