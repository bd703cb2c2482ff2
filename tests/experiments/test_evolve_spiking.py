import json

import pytest

import grnm_gym as grnm
from grnm_gym.agents.spiking.design import as_design
from grnm_gym.cli import main

SMALL = {"population": 8, "agents": 16, "turns": 100}


def test_evolution_improves_on_its_start():
    found = grnm.evolve_spiking(architecture="none", generations=25, workers=1, **SMALL)
    fitness = grnm.evaluate_spiking(architecture=found.best, turns=100).fitness.mean()
    assert fitness > found.log[0]["median"] + 30


def test_a_resumed_run_on_two_workers_equals_an_unbroken_one(tmp_path):
    whole = grnm.evolve_spiking(generations=4, workers=1, **SMALL)
    grnm.evolve_spiking(generations=2, workers=2, out=tmp_path, **SMALL)
    resumed = grnm.evolve_spiking(generations=4, workers=2, out=tmp_path, resume=True, **SMALL)
    assert resumed.best == whole.best == grnm.SpikingDesign.load(tmp_path / "best.json")
    assert whole.best != grnm.evolve_spiking(generations=4, seed=1, workers=1, **SMALL).best
    inhibitory = grnm.Architecture([grnm.Pathway("middle", "output", "inhibitory")])
    with pytest.raises(ValueError, match="architecture"):
        grnm.evolve_spiking(architecture=inhibitory, out=tmp_path, resume=True, **SMALL)


def test_refining_starts_from_the_design():
    shipped = as_design("none", continuous=False)
    settings = {"generations": 1, "population": 24, "agents": 16, "workers": 1}
    fresh, refined = (grnm.evolve_spiking(architecture=a, **settings) for a in ("none", shipped))
    assert refined.best.provenance["start"] == shipped.parameters
    assert refined.log[0]["median"] > fresh.log[0]["median"]


def test_settings_beside_habitats_are_refused():
    with pytest.raises(TypeError, match="give swap_at to each Habitat"):
        grnm.evolve_spiking([grnm.Habitat()], swap_at=5)


def test_the_commands_evolve_a_file_and_evaluate_it(tmp_path, capsys):
    life = ["grnm/HomeostasisContinuous-v0", "--turns", "50", "--env-arg", "swap_at=20", "--json"]
    assert main(["spiking-evolve", *life, "--generations", "2", "--out", str(tmp_path)]) == 0
    evolved = json.loads(capsys.readouterr().out)
    assert main(["spiking-evaluate", *life, "--architecture", str(tmp_path / "best.json")]) == 0
    assert json.loads(capsys.readouterr().out) == evolved
    assert evolved["age"] <= 50
    assert main(["spiking-evaluate", "--agents", "16"]) == 0
    assert "switch_rate" in capsys.readouterr().out
    assert main(["spiking-evaluate", "--architecture", "exploiter"]) == 1
    assert "did you mean 'exploit'" in capsys.readouterr().err
