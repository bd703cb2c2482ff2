"""The search that `evolve` runs for our linear learners, unless it is told otherwise."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.experiments import specialising, statistics
from grnm_gym.lives.runner import Runner
from grnm_gym.lives.trace import trace_life

MAZE = "grnm/CostMaze-v0"
SHORT = grnm.Task(MAZE, episodes=5, max_steps=300)
pytestmark = pytest.mark.filterwarnings("ignore:every candidate")


def test_a_fifth_of_the_default_budget_beats_tuning():
    found = grnm.evolve("grnm/Maze-v0", budget=2000).best
    ours, tuned = (
        grnm.evaluate("grnm/Maze-v0", each, runs=300).scores
        for each in (found, grnm.tune("grnm/Maze-v0"))
    )
    assert "rival" not in found.provenance
    assert statistics.regret_ratio(ours, tuned, -14).value < 0.8


def test_a_search_that_goes_nowhere_gives_way_to_a_rival(monkeypatch):
    monkeypatch.setitem(specialising.FIRST_VALUES, "epsilon", 0.99)
    found = grnm.evolve(MAZE, generations=2, outputs=["alpha", "epsilon"]).best
    assert found.provenance["rival"] == "tuned"
    assert trace_life(Runner(MAZE), found, 0).outputs["epsilon"].max() < 0.5


def test_a_network_can_hold_any_values():
    values = {"alpha": 1.0, "gamma": 0.9977, "lam": 0.3, "epsilon": 0.0003}
    first = specialising.first_network([Runner(SHORT)], None, None)
    held = specialising.holding(values, first.inputs, first.outputs)
    for name, series in trace_life(Runner(SHORT), held, 0).outputs.items():
        np.testing.assert_allclose(series, values.get(name, 0), rtol=1e-6)


def test_what_the_user_sets_is_not_driven():
    found = grnm.evolve(SHORT, generations=1, population=4, gamma=1, alpha_bound=True).best
    assert found.driven == ("lam", "epsilon", "bonus", "centring", "optimism")


@pytest.mark.parametrize("budget", [150, 700])
@pytest.mark.parametrize(
    "search", [{}, {"optimizer": "grneat"}, {"start": "blackbox"}, {"objective": "worst"}]
)
def test_a_search_keeps_to_its_budget(monkeypatch, search, budget):
    lives, run = [], Runner._episodes
    monkeypatch.setattr(Runner, "_episodes", lambda *a: lives.extend(a[3]) or run(*a))
    grnm.evolve(SHORT, budget=budget, workers=1, **search)
    assert 0.6 * budget < len(lives) <= budget


def test_a_run_that_the_clock_ended_records_how_to_make_it_again():
    outcome = grnm.evolve(SHORT, seconds=0.2, workers=1)
    assert sum(record["seconds"] for record in outcome.log[:-1]) < 0.2
    assert eval(outcome.best.provenance["command"]).best == outcome.best


def test_a_resume_may_raise_the_budget(tmp_path):
    first = grnm.evolve(SHORT, budget=200, out=tmp_path)
    resumed = grnm.evolve(SHORT, budget=400, out=tmp_path, resume=True)
    assert len(resumed.log) > len(first.log)
    assert eval(resumed.best.provenance["command"]).best == resumed.best
    with pytest.raises(ValueError, match="objective was 'balanced' and is now 'greedy'"):
        grnm.evolve(SHORT, budget=400, objective="greedy", out=tmp_path, resume=True)


def test_a_run_from_when_grneat_was_the_default_goes_on_as_it_began(tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "samples" / "run-v2", tmp_path / "run")
    found = grnm.evolve(
        MAZE, signals=["age"], outputs=["alpha"], generations=2, out=out, resume=True
    )
    assert found.best.genome is not None and len(found.log) == 2
