import ast

import pytest

import grnm_gym as grnm
from benchmarks.specialists import NAMES
from grnm_gym.experiments import statistics


@pytest.mark.parametrize("name", NAMES)
def test_each_specialist_stands_alone_and_records_its_evolution(name):
    specialist = grnm.load(f"{name}-specialist")
    assert [output.name for output in specialist.outputs] == ["alpha", "gamma", "lam", "epsilon"]
    assert [task["task"] for task in specialist.provenance["tasks"]] == [f"grnm/{name}-v0"]
    assert ast.unparse(ast.parse(specialist.provenance["command"])).startswith("grnm.evolve(")


def test_the_cost_maze_specialist_keeps_its_lead():
    ours = grnm.evaluate("grnm/CostMaze-v0", "CostMaze-specialist", runs=1000).scores
    tuned = grnm.evaluate("grnm/CostMaze-v0", grnm.tune("grnm/CostMaze-v0"), runs=1000).scores
    assert ours.mean() > -43
    assert statistics.difference(ours, tuned).low > 5
