"""Modulators that are made from weights, and what all kinds of modulator have in common."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.grn.driver import Driver

SAMPLES = Path(__file__).parents[1] / "samples"
XY = [grnm.Output("x"), grnm.Output("y")]
KINDS = [
    grnm.Fixed(alpha=0.3),
    grnm.Decay(grnm.Fixed(alpha=0.8), grnm.Fixed(alpha=0.2), 2),
    grnm.LinearMap([[0.5, -2]], ["constant", "experience"], ["alpha"]),
    grnm.Modulator(weights=[[3, 0], [3, -2]], signals=["constant", "age"], outputs=["alpha"]),
    grnm.load("CostMaze-specialist"),
]


def step(driver, signals):
    for name, value in signals.items():
        driver.supply(name, value)
    return driver.step(0.0, False, False)


@pytest.mark.parametrize("regulators", [0, 3, 20])
def test_weights_follow_the_papers_update_rule(regulators):
    random, heard = np.random.default_rng(0), ["a", "b*c", "a", "c"]
    weights = random.normal(0.2, 0.3, (3 + regulators, 4 + regulators))
    driver, c = (
        Driver(grnm.Modulator(weights=weights, signals=heard, outputs=XY)),
        0 * weights[:, 0],
    )
    for values in random.random((30, 3)):
        signals = dict(zip("abc", values, strict=True))
        c = np.maximum(0, c + weights @ [*(eval(name, dict(signals)) for name in heard), *c[3:]])
        c /= c.sum()
        np.testing.assert_allclose(step(driver, signals), c[1:3] / (c[1:3] + c[0] + 0.001))


@pytest.mark.parametrize("regulators", [0, 20])
def test_a_genome_and_its_weights_agree_with_its_plain_network(random_modulator, regulators):
    receptors = ["a*b", "c", "a * b * d", "b*a", "a*b*c*e", "c", "e", "a*b"]
    genome = random_modulator(list("stuvwxyz"), XY, regulators=regulators).genome
    modulator, network = grnm.Modulator(genome, receptors, XY), grnm.GRN(genome)
    drivers = Driver(modulator), Driver(modulator.with_matrix(modulator.matrix))
    for values in np.random.default_rng(0).uniform(-0.3, 1, (40, 5)).clip(0):
        signals = dict(zip("abcde", values, strict=True))
        normaliser, *levels = network.step([eval(name, dict(signals)) for name in receptors])
        expected = [level / (level + normaliser + 0.001) for level in levels]
        for driver in drivers:
            np.testing.assert_allclose(step(driver, signals), expected, atol=1e-12)
    assert min(expected) > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"signals": ["a*b*c*d*e*f"]}, "signals in a product must be at most 5"),
        ({"signals": ["a*"]}, "signals must be names"),
        ({"signals": [f"a{n % 9}*b{n // 9}*c" for n in range(65)]}, "gates must be at most 64"),
        ({"weights": [[1], [np.nan]]}, "finite numbers"),
        ({"weights": [[1], [1, 2]]}, "all of one length"),
        ({"weights": [[1]]}, "must have 2 rows"),
        ({"weights": [[1, 1], [1, 1]]}, "1 columns"),
        ({"weights": np.ones((602, 601))}, "proteins must be at most 512"),
        ({"genome": grnm.Genome([(0, 0, 0)], [(0, 0, 0)] * 2)}, "not both"),
    ],
)
def test_a_bad_network_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        grnm.Modulator(
            **{"weights": [[1], [1]], "signals": ["a"], "outputs": ["alpha"]} | arguments
        )


@pytest.mark.parametrize(
    ("level", "expected"), [(0.4, 2), (1.0, 3), (1.25, 1.995 + 1.01 / (1 + 0.8**8) * 2), (3.0, 4)]
)
def test_a_switch_is_logistic_in_its_level_and_reaches_both_ends(level, expected):
    outputs = [grnm.Output("x", 2, 4, "switch"), grnm.Output("y")]
    modulator = grnm.Modulator(None, ["constant"], outputs, weights=[[1.0], [level], [level]])
    x, activity = Driver(modulator).step(0, False, False)
    assert x == pytest.approx(outputs[0].at(activity), rel=1e-3)
    assert x == pytest.approx(expected, abs=0.02 if 2 < expected < 4 else 0)


@pytest.mark.parametrize("modulator", KINDS, ids=lambda each: each.label)
def test_every_kind_is_saved_copied_and_run_alike(modulator, tmp_path):
    modulator.save(tmp_path / "it.json")
    assert grnm.load(tmp_path / "it.json") == dataclasses.replace(modulator) == modulator
    given = (modulator, modulator.to_dict(), tmp_path / "it.json", None)
    means = [grnm.evaluate("grnm/CostMaze-v0", each, runs=3).mean for each in given]
    assert means[0] == means[1] == means[2] != means[3]


def test_a_copy_under_another_name_keeps_repeated_and_gated_signals():
    generic = grnm.load("generic")
    mine = dataclasses.replace(generic, name="mine")
    assert (mine, mine.name, mine.provenance) == (generic, "mine", generic.provenance)


def test_a_saved_modulator_of_weights_opens():
    assert grnm.load(SAMPLES / "modulator-weights.json") == KINDS[3]


def test_a_schedules_state_from_the_first_version_goes_on_in_mid_episode():
    driver = Driver(KINDS[1])
    driver.restore(json.loads((SAMPLES / "schedule_state.json").read_text("utf-8"))["memory"])
    assert driver.values == pytest.approx({"alpha": 0.5})
    driver.end_episodes()
    assert driver.values == pytest.approx({"alpha": 0.2 + 0.6 * 0.5**1.5})
