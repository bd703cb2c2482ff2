import dataclasses
import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.cli import main
from grnm_gym.compiled.readings import MOVES
from grnm_gym.grn.driver import Driver
from grnm_gym.grn.signals import PAPER_SIGNALS, needs_of
from grnm_gym.lives.result import Result
from grnm_gym.lives.workers import Workers
from grnm_gym.studies.general import evolve, hunt, study
from grnm_gym.studies.general.ablation import held
from grnm_gym.studies.general.fitness import best_stretch, loss, no_harm_loss
from grnm_gym.studies.general.problems.validation import VALIDATION
from grnm_gym.studies.general.recipes import RECIPES
from grnm_gym.studies.general.tasks import Niche
from grnm_gym.studies.general.textbook import LEARNERS
from grnm_gym.studies.general.trials import Trial

NAMES = ["generic", "blackbox"]
TASKS = {task.name: task for task in VALIDATION}
SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.mark.parametrize("name", RECIPES)
def test_a_shipped_modulator_has_its_recipes_shape_and_command(name):
    shipped, recipe = grnm.load(name), RECIPES[name]
    inputs = [each for expert in recipe.experts for each in expert.inputs(pruned=True)]
    blank = recipe.assemble(inputs, np.zeros((len(recipe.levers), len(inputs))))
    assert (shipped.inputs, shipped.outputs) == (blank.inputs, blank.outputs)
    size = f" --generations {recipe.generations} --population {recipe.population} "
    assert size in shipped.provenance["command"]
    assert not set(shipped.signals) & set(PAPER_SIGNALS)


def test_blackbox_reads_nothing_of_the_agent():
    assert needs_of(grnm.load("blackbox").signals) == MOVES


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
    gains = np.array([[7.5, -7.5], *np.zeros((3, 2))])
    modulator = RECIPES["blackbox-v1"].assemble(["costly*age", "free*age"], gains)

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


ORDINARY = ["paying bandit", "costly circuit", "endless circuit", "inventory", "FrozenLake"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("task", ORDINARY)
def test_the_added_line_cuts_the_regret_of_ordinary_problems(name, task):
    textbook = {"agent": grnm.QLearning, "alpha": 0.1, "lam": 0.0} if name == "blackbox" else {}
    ours, own = (grnm.evaluate(TASKS[task], m, runs=60, **textbook) for m in (name, None))
    assert ours.mean > own.mean


def test_blackbox_moves_gamma_only_if_it_is_named_and_then_stays_near():
    for attributes in (None, {"gamma": "gamma", "lam": "lam"}):
        agent = {"alpha": 0.1, "epsilon": 0.1, "gamma": 0.99, "lam": 0.95}
        env = grnm.Neuromodulation(
            gym.make("CartPole-v1"), "blackbox", agent, attributes=attributes
        )
        env.reset(seed=0)
        env.step(0)
        assert 0.985 <= agent["gamma"] <= 0.995 and 0.925 <= agent["lam"] <= 0.975
        assert (agent["gamma"] == 0.99) == (agent["lam"] == 0.95) == (attributes is None)


@pytest.mark.parametrize("env_id", ["CartPole-v1", "CliffWalking-v1"])
def test_blackbox_keeps_a_networks_rate_near_its_own_and_a_greedy_agent_greedy(env_id):
    agent = {"alpha": 3e-4, "epsilon": 0.0}
    env = grnm.Neuromodulation(gym.make(env_id), agent=agent)
    env.reset(seed=0)
    for _ in range(8):
        env.step(0)
        assert 1.5e-4 < agent["alpha"] < 6e-4 and agent["epsilon"] == 0


def test_without_an_agent_blackbox_gives_values_that_a_textbook_learner_could_use():
    env = grnm.Neuromodulation(gym.make("FrozenLake-v1"))
    env.reset(seed=0)
    env.step(0)
    assert all(0 < value <= 1 for value in env.modulation.values())


def test_the_loss_punishes_a_poor_greedy_policy_and_doing_worse_than_the_agent():
    # Never learning, and learning well while exploring all the time, against good settings.
    candidates = [grnm.Fixed(alpha=0), grnm.Fixed(0.05, epsilon=1), grnm.Fixed(0.05, averaging=0.5)]
    batch = [Trial(Niche(("bandit",)), 0, "validate", number) for number in range(12)]
    idle, restless, good = np.mean([no_harm_loss(candidates, each) for each in batch], axis=0)
    assert idle > restless > good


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


@pytest.fixture
def small_recipes(monkeypatch):
    """Tables with four actions, so that nothing new is compiled."""
    monkeypatch.setattr(evolve, "TRACED", 2)
    for name, recipe in list(RECIPES.items()):
        small = {"niche": Niche(("queue", "lock")), "batch": 4}
        experts = tuple(dataclasses.replace(each, **small) for each in recipe.experts[:2])
        monkeypatch.setitem(RECIPES, name, recipe._replace(experts=experts))


@pytest.mark.parametrize("name", NAMES)
def test_the_command_resumes_to_the_result_of_an_unbroken_run(tmp_path, small_recipes, name):
    command = ["generic-evolve", name, "--population", "4", "--out", str(tmp_path / "run")]
    assert main([*command, "--generations", "2"]) == 0
    assert main([*command, "--generations", "4", "--resume"]) == 0
    unbroken = evolve.evolve_general(name, generations=4, population=4, workers=1)
    assert grnm.load(tmp_path / "run" / "best.json") == unbroken.best
    assert f"generic-evolve {name}-v2 " in unbroken.best.provenance["command"]
    assert [len(each) for each in unbroken.log[-1]["hardest"].values()] == [1, 1]


def test_a_run_of_the_first_version_resumes_by_its_bare_name(tmp_path, small_recipes):
    out = shutil.copytree(SAMPLES / "runs-v1" / "blackbox", tmp_path / "run")
    found = evolve.evolve_general("blackbox", generations=2, population=4, out=out, resume=True)
    assert len(found.log) == 2 and "generic-evolve blackbox-v1 " in found.best.provenance["command"]


def test_the_hunt_finds_the_tasks_that_a_setting_is_worst_at(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(hunt, "FAMILIES", ["queue", "lock"])
    monkeypatch.setattr(hunt, "_TUNING_LIVES", 30)
    grnm.Fixed(alpha=1, gamma=1, lam=1, epsilon=0).save(path := tmp_path / "rash.json")
    assert main(["generic-hunt", str(path), "--tasks", "16", "--keep", "2", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert len(rows) == 2 and all(float(row[3].split()[0]) > 2 for row in rows)


def test_the_studys_tables_hold_what_evaluate_gives(monkeypatch):
    monkeypatch.setattr(study, "FAMILIES", ["queue"])
    tasks = [TASKS["paying bandit"], TASKS["costly circuit"]]
    tested = study.TransferStudy(grnm.load("generic"), grnm.load("blackbox"), Workers(1), 4, 30, 1)
    *rows, mean = tested.test_set(tasks).rows
    ratios = [float(row[2].split()[0]) for row in rows]
    assert float(mean[2].split()[0]) == pytest.approx(np.sqrt(np.prod(ratios)), rel=0.1, abs=0.02)
    ours, own = (1 - grnm.evaluate(tasks[0], m, runs=4).mean for m in ("generic", None))
    assert tested.no_harm(tasks[:1]).rows[0][1] == f"{ours / own:.2f}"
    assert tested.q_learner(tasks[:1]).header[1::2] == list(LEARNERS)
    assert [row[0] for row in tested.generated().rows] == ["queue", "all"]


def test_harm_is_flagged_only_where_it_is_clear():
    own = -1 + 0.01 * np.random.default_rng(0).normal(size=20)
    cells = [study._harm_in(factor * own, own, 0.0) for factor in (0.5, 1.09, 1.2)]
    assert cells == ["0.50", "1.09", "1.20 !"]
    assert study._harm_in(own, 0 * own, 0.0) == "1 vs 0 !"


def test_a_gated_network_is_drawn_with_a_panel_for_each_gate():
    *panels, _colour_bar = grnm.show("blackbox-v1").axes
    assert [axes.get_title("left") for axes in panels] == ["no gate", "costly", "free"]
    rows = [{label.get_text() for label in axes.get_yticklabels()} for axes in panels]
    assert set().union(*rows) == set(grnm.load("blackbox-v1").signals) - {"costly", "free"}
    heard = ["youth" in each for each in rows]
    assert heard == [False, False, True]
