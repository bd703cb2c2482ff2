import json

import gymnasium as gym
import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.cli import main
from grnm_gym.grn.driver import Driver
from grnm_gym.grn.signals import PAPER_SIGNALS, needs_of
from grnm_gym.lives.result import Result
from grnm_gym.studies.general import ablation, evolve
from grnm_gym.studies.general.ablation import held
from grnm_gym.studies.general.experts import assemble
from grnm_gym.studies.general.fitness import best_stretch, loss, losses_on
from grnm_gym.studies.general.recipes import RECIPES

NAMES = ["generic", "blackbox"]


@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_modulator_has_its_recipes_shape_and_command(name):
    shipped, recipe = grnm.load(name), RECIPES[name]
    pruned = [expert._replace(spares=()) for expert in recipe.experts]
    blank = assemble([(expert, np.zeros((4, len(expert.receptors)))) for expert in pruned])
    assert (shipped.inputs, shipped.outputs) == (blank.inputs, blank.outputs)
    assert (
        f"generic-evolve {name} --generations {recipe.generations} "
        in shipped.provenance["command"]
    )
    assert not set(shipped.signals) & set(PAPER_SIGNALS)


def test_blackbox_reads_nothing_of_the_agent():
    assert needs_of(grnm.load("blackbox").signals) == 0


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("task", ["PuddleWorld", "SwingPendulum", "CostMaze", "Maze"])
def test_the_scale_of_rewards_changes_no_step(name, task):
    def life(scale):
        env = gym.wrappers.TransformReward(gym.make(f"grnm/{task}-v0"), lambda r: r * scale)
        agent = grnm.Sarsa(env, seed=0)
        history = grnm.train(agent, grnm.Neuromodulation(env, name, agent), 8, seed=0)
        return history.lengths, history.returns / scale

    # Powers of two scale without rounding, so whole lives must agree.
    for factor in (2.0**10, 2.0**-10):
        np.testing.assert_array_equal(life(factor), life(1.0))


def test_an_expert_is_heard_only_behind_its_gate_and_can_be_held_to_a_constant():
    costly, free = (
        expert._replace(hears=("age",), spares=()) for expert in RECIPES["blackbox"].experts
    )
    gains = np.array([[0.0, 30.0], *np.zeros((3, 2))]) / 4
    modulator = assemble([(costly, gains), (free, -gains)])

    def alpha(modulator, reward, steps):
        regulator = Driver(modulator)
        return [regulator.step(reward, False, False) for _ in range(steps)][-1][0]

    assert alpha(modulator, -1.0, 1) == pytest.approx(0.5, abs=0.02)
    assert alpha(modulator, -1.0, 1000) == 1 and alpha(modulator, 1.0, 1000) == 0.02
    assert alpha(held(modulator, "costly", {"age": 0.0}), -1.0, 1000) == pytest.approx(
        0.5, abs=0.02
    )
    assert alpha(held(modulator, "costly", {"age": 0.25}), -1.0, 1) == 1
    assert alpha(held(modulator, "costly", {"age": 0.0}), 1.0, 1000) == 0.02


@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_modulator_beats_the_agents_defaults(name):
    modulated, plain = (grnm.evaluate("grnm/MountainCar-v0", m, runs=30) for m in (name, None))
    assert modulated.mean > plain.mean + 30


def test_the_best_stretch_is_the_best_mean_over_a_tenth_of_a_life():
    returns = np.zeros((2, 40))
    returns[0, 5], returns[1, 10:14] = 10, [3, 4, 5, 4]
    lengths = np.full((2, 40), 9)
    lengths[0, -4:] = 7
    life = Result("task", "it", np.arange(2), np.array([-20.0, -20.0]), returns, lengths)
    assert best_stretch([life], by_steps=False) == 4
    assert best_stretch([life], by_steps=True) == -7


def test_the_loss_is_the_ratio_until_it_softens():
    np.testing.assert_allclose(loss(np.array([0.4, 1.5, 1.5 * np.e])), [0.4, 1.5, 3.0])


def test_the_command_resumes_to_the_result_of_an_unbroken_run(tmp_path, monkeypatch):
    monkeypatch.setattr(evolve, "TRACED", 3)
    monkeypatch.setitem(RECIPES, "blackbox", RECIPES["blackbox"]._replace(pruned_at=2))
    command = ["generic-evolve", "blackbox", "--population", "4", "--out", str(tmp_path / "run")]
    assert main([*command, "--generations", "1"]) == 0
    early = grnm.load(tmp_path / "run" / "best.json")
    assert main([*command, "--generations", "3", "--resume"]) == 0
    unbroken = evolve.evolve_general("blackbox", generations=3, population=4, workers=1).best
    assert grnm.load(tmp_path / "run" / "best.json") == unbroken
    assert set(unbroken.receptors) == set(grnm.load("blackbox").receptors) < set(early.receptors)


def test_the_comparison_prints_a_row_per_task_and_kind(capsys, monkeypatch):
    # The ablation has at least 100 tasks for each row, and a few give the same rows.
    monkeypatch.setattr(ablation, "losses_on", lambda batch, *rest: losses_on(batch[:4], *rest))
    small = ["--runs", "4", "--budget", "30", "--tasks", "1", "--json"]
    assert main(["generic-compare", "test-set", "q-learner", "changing", "ablation", *small]) == 0
    tables = json.loads(capsys.readouterr().out)
    rows = {part: {row[0]: row[1:] for row in table["rows"]} for part, table in tables.items()}
    assert len(rows["test-set"]) == 9 and len(rows["q-learner"]) == 4
    ratios = [float(row[1].split()[0]) for row in rows["test-set"].values()]
    assert ratios[-1] == pytest.approx(np.exp(np.log(ratios[:6]).mean()), abs=0.02)
    assert "all" in rows["changing"]
    signals = {signal for name in NAMES for signal in grnm.load(name).signals}
    assert signals - rows["ablation"].keys() == {"constant", "tabular", "tiled", "costly", "free"}


def test_a_gated_network_is_drawn_with_a_panel_for_each_gate():
    panels = grnm.show("blackbox").axes
    assert [axes.get_title("left") for axes in panels] == ["no gate", "costly", "free"]
    rows = [label.get_text() for label in panels[0].get_yticklabels()]
    assert set(rows) == set(grnm.load("blackbox").signals) - {"costly", "free"}
    heard = [axes.images[0].get_array()[rows.index("youth")].any() for axes in panels]
    assert heard == [False, False, True]
