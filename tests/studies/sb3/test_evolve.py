import shutil
from pathlib import Path

import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.cli import main
from grnm_gym.grn.driver import Driver
from grnm_gym.studies.sb3 import evolve as study
from grnm_gym.studies.sb3.evolve import FIRST_WEIGHTS, modulator_from


def test_the_first_network_answers_a_tenfold_sensitivity_with_a_tenth_of_the_rate():
    regulator = Driver(modulator_from(list(FIRST_WEIGHTS.values())))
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


def test_the_problems_cover_every_learner_on_every_family():
    runners = [study.problem(8 * index, index) for index in range(12)]
    assert len({(runner.agent, runner.name.split()[0]) for runner in runners}) == 12
    assert all(runner.compiled for runner in runners)


def test_a_run_of_the_stand_ins_is_refused_and_left_whole(tmp_path, capsys):
    out = shutil.copytree(Path(__file__).parents[2] / "samples/runs-v1/sb3", tmp_path / "run")
    before = {file: file.read_bytes() for file in out.iterdir()}
    assert main(["sb3-evolve", "--out", str(out), "--resume"]) == 1
    assert "0.2.0 scored that run" in capsys.readouterr().err
    assert before == {file: file.read_bytes() for file in before}
    assert grnm.load(out / "best.json").driven == ("learning_rate",)


def test_a_resumed_evolution_equals_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(study, "STEPS", (1500, 2000))
    monkeypatch.setattr(study, "FAMILIES", ("cart-pole",))

    def evolve(folder, generations, *flags):
        sizes = ["--population", "4", "--problems", "3", "--generations", str(generations)]
        assert main(["sb3-evolve", "--out", str(tmp_path / folder), *sizes, *flags]) == 0
        return grnm.load(tmp_path / folder / "best.json")

    halfway = evolve("broken", 1, "--workers", "1")
    resumed = evolve("broken", 2, "--resume")
    assert resumed == evolve("whole", 2) != halfway
    assert resumed.genome is None
    assert "--generations 2" in resumed.provenance["command"]
