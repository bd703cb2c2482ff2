import numpy as np
import pytest
from grnm_gym.studies.sb3.surrogates import ALGORITHMS, Miniature

import grnm_gym as grnm
from grnm_gym.cli import main
from grnm_gym.grn.driver import Driver
from grnm_gym.studies.sb3.evolve import FIRST_TAGS, live, modulator_from


def score(problem, rate):
    run = Miniature(problem, seed=0)
    for _ in range(run.windows):
        run.advance(rate)
    return run.score


@pytest.mark.parametrize(("algorithm", "problem"), list(zip(ALGORITHMS, (0, 4, 8), strict=True)))
def test_each_miniature_learns_to_balance(algorithm, problem):
    assert (Miniature(problem, 0).algorithm, Miniature(problem, 0).kind) == (algorithm, "balance")
    assert score(problem, 3e-3) > 3 * score(problem, 0.0)
    assert score(problem, 3e-3) == score(problem, 3e-3)


def test_the_first_network_answers_a_tenfold_sensitivity_with_a_tenth_of_the_rate():
    regulator = Driver(modulator_from(list(FIRST_TAGS.values())))
    regulator.supply("clipped", 1)
    rates = []
    for sensitivity in (0.4, 0.6):
        regulator.supply("sensitivity", sensitivity)
        rates += regulator.step(0.0, False, False)
    assert rates[0] / rates[1] == pytest.approx(10, rel=0.05)


def test_the_shipped_network_has_no_memory():
    used, rng = Driver(grnm.load("sb3")), np.random.default_rng(0)
    for _ in range(20):
        fresh = Driver(used.modulator)
        for name, value in zip(used.supplied, [*rng.random(4), 0, 1, 0], strict=True):
            used.supply(name, value)
            fresh.supply(name, value)
        assert used.step(0.0, False, False) == pytest.approx(
            fresh.step(0.0, False, False), rel=0.02
        )


def test_the_shipped_modulator_helps_on_most_new_problems():
    wins = [live(grnm.load("sb3"), problem) > live(None, problem) for problem in range(96)]
    assert sum(wins) > 54  # 69 are expected, give or take 4.4


def test_a_resumed_evolution_equals_an_unbroken_one(tmp_path):
    def evolve(folder, generations, *flags):
        sizes = ["--population", "4", "--problems", "3", "--generations", str(generations)]
        assert main(["sb3-evolve", "--out", str(tmp_path / folder), *sizes, *flags]) == 0
        return grnm.load(tmp_path / folder / "best.json")

    halfway = evolve("broken", 1, "--workers", "1")
    resumed = evolve("broken", 2, "--resume")
    assert resumed == evolve("whole", 2) != halfway
    assert "--generations 2" in resumed.provenance["command"]
