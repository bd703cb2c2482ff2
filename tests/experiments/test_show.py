import matplotlib as mpl
import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.grn.network import affinities
from grnm_gym.lives.runner import Runner
from grnm_gym.lives.trace import trace_life

MAZE = "grnm/CostMaze-v0"
GENOME = grnm.Genome([(3, 9, 20), (25, 1, 1)], [(9, 3, 30), (9, 25, 3)], [(14, 2, 3)], 0.3, 0.5)
MODULATOR = grnm.Modulator(GENOME, ["constant", "experience"], ["alpha"], name="$\\odd$")


def test_the_trace_is_of_the_life_that_evaluate_runs():
    result = grnm.evaluate(MAZE, MODULATOR, runs=1, episodes=4)
    trace = trace_life(Runner(MAZE, episodes=4), MODULATOR, int(result.seeds[0]))
    np.testing.assert_array_equal(trace.history.lengths, result.lengths[0])
    done = np.repeat(range(4), result.lengths[0])
    np.testing.assert_allclose(trace.signals["experience"], done / (done + 10))
    replay = grnm.GRN(GENOME)
    levels = np.array([replay.step([1, n / (n + 10)]) for n in done])
    np.testing.assert_allclose(trace.outputs["alpha"], levels[:, 1] / (levels.sum(1) + 0.001), 1e-5)


def test_a_long_life_is_thinned_evenly(monkeypatch):
    whole = trace_life(Runner(MAZE, episodes=4), MODULATOR, 0)
    monkeypatch.setattr(grnm.checks, "MAX_TRACE_STEPS", 10)
    thin = trace_life(Runner(MAZE, episodes=4), MODULATOR, 0)
    assert 3 < len(thin.outputs["alpha"]) <= 10
    np.testing.assert_array_equal(thin.outputs["alpha"], whole.outputs["alpha"][:: thin.stride])


@pytest.mark.parametrize("limit", [10**6, 200])
def test_a_life_is_drawn_with_equal_room_for_each_episode(monkeypatch, limit):
    monkeypatch.setattr(grnm.checks, "MAX_TRACE_STEPS", limit)
    schedule = grnm.Decay(grnm.Fixed(epsilon=0.8), grnm.Fixed(epsilon=0), half_life=1)
    episodes, epsilon = grnm.show(schedule, MAZE, episodes=3).axes[0].lines[0].get_data()
    assert np.interp([0.5, 1.5, 2.5], episodes, epsilon) == pytest.approx([0.8, 0.4, 0.2])


def test_the_network_shows_its_weights_and_leaves_matplotlib_alone(tmp_path):
    before = dict(mpl.rcParams)
    picture = grnm.show(MODULATOR)
    weights = affinities(GENOME)[:, [0, 1, 4]]
    np.testing.assert_allclose(picture.axes[1].images[0].get_array(), weights / abs(weights).max())
    picture.save(tmp_path / "network.svg")
    assert "$\\odd$" in (tmp_path / "network.svg").read_text(encoding="utf-8")
    assert dict(mpl.rcParams) == before


def test_an_evolution_is_drawn_alike_from_its_outcome_and_its_folder(tmp_path):
    size = {"generations": 3, "population": 30, "runs": 1, "episodes": 3}
    outcome = grnm.evolve(MAZE, optimizer="paper", out=tmp_path, **size)
    for subject in (outcome, outcome.log, tmp_path, tmp_path / "log.jsonl"):
        scores, species, _ = grnm.show(subject).axes
        assert list(scores.lines[0].get_ydata()) == [each["best"] for each in outcome.log]
        assert species.dataLim.ymax == 30
    assert len(grnm.show(tmp_path, MAZE, episodes=1).axes) == 1 + 4 + 2


@pytest.mark.parametrize(
    ("subject", "arguments", "message"),
    [
        (MODULATOR, {"episodes": 3}, "without a task"),
        (grnm.Fixed(0.5), {}, "no network"),
        ([], {}, "not finished a generation"),
        ([{"generation": "one"}], {}, "not the log of an evolution"),
    ],
)
def test_mistakes_are_named(subject, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        grnm.show(subject, **arguments)


def test_a_life_shows_gamma_as_a_horizon_and_no_signal_behind_a_closed_gate():
    signals = ["constant", "tabular*youth", "tiled*age"]
    gated = grnm.Modulator(weights=[[9, 0, 0], [9, 1, 1]], signals=signals, outputs=["alpha"])
    shown = grnm.show(gated, MAZE, episodes=2).axes[0].get_yticklabels()
    assert {label.get_text() for label in shown} == {"constant", "tabular", "youth"}
    horizon = grnm.show(grnm.Fixed(gamma=0.98), MAZE, episodes=2).axes[0]
    assert horizon.lines[0].get_ydata() == pytest.approx(50)
    assert "log scale" in horizon.get_ylabel()


def test_a_product_behind_a_gate_is_a_row_of_that_gates_panel():
    signals = ["constant", "tabular*youth", "tabular*youth*age", "tiled*age"]
    gated = grnm.Modulator(weights=np.ones((2, 4)), signals=signals, outputs=["alpha"])
    rows = [
        [label.get_text() for label in axes.get_yticklabels()] for axes in grnm.show(gated).axes
    ]
    assert rows[:3] == [["constant"], ["youth", "youth × age"], ["age"]]
