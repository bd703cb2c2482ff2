import ast

import pytest

import grnm_gym as grnm
from benchmarks.specialists import NAMES
from grnm_gym.experiments import statistics


@pytest.mark.parametrize("name", NAMES)
def test_each_specialist_stands_alone_and_records_its_evolution(name):
    specialist = grnm.load(f"{name}-specialist")
    assert specialist.driven[:4] == ("alpha", "gamma", "lam", "epsilon")
    assert [task["task"] for task in specialist.provenance["tasks"]] == [f"grnm/{name}-v0"]
    assert ast.unparse(ast.parse(specialist.provenance["command"])).startswith("grnm.evolve(")


def test_the_cars_specialist_passes_the_score_that_the_2015_paper_gives():
    assert grnm.evaluate("grnm/MountainCar-v0", "MountainCar-specialist").mean > -170.5


def test_the_cost_maze_specialist_keeps_its_lead():
    ours = grnm.evaluate("grnm/CostMaze-v0", "CostMaze-specialist", runs=1000).scores
    tuned = grnm.evaluate("grnm/CostMaze-v0", grnm.tune("grnm/CostMaze-v0"), runs=1000).scores
    assert ours.mean() > -43
    assert statistics.difference(ours, tuned).low > 5
