"""Evolving loses nothing: not the start's score, not its other experts, not the way to redo it."""

import dataclasses
import functools

import gymnasium as gym
import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.experiments.fitness import clearly_better
from grnm_gym.grn.driver import Driver

MAZE, CAR = "grnm/CostMaze-v0", "grnm/MountainCar-v0"
TINY = {"generations": 1, "population": 4, "runs": 1, "workers": 1}
pytestmark = pytest.mark.filterwarnings("ignore:every ")


def alpha_of(modulator, reward=-1.0, steps=20):
    driver = Driver(modulator)
    return [driver.step(reward, False, False) for _ in range(steps)][-1][0]


def near(modulator, seed, target=0.5, noise=0.0):
    luck = np.random.default_rng([seed, int(1e9 * (alpha := alpha_of(modulator)))]).normal()
    return noise * luck - abs(alpha - target)


def starts(random_modulator):
    genome = random_modulator(["constant", "age"], ["alpha"])
    linear = grnm.LinearMap([[0.3, 0.1]], ["constant", "age"], ["alpha"])
    return {"genome": genome, "weights": genome.with_matrix(genome.matrix), "linear": linear}


SEARCHES = [
    *(("genome", name) for name in ("default", "paper", "cma-es", "gains")),
    ("weights", "default"),
    ("linear", "default"),
    ("linear", "gains"),
]


@pytest.mark.parametrize(("kind", "optimizer"), SEARCHES)
def test_a_start_that_cannot_be_beaten_comes_back(random_modulator, kind, optimizer):
    start = starts(random_modulator)[kind]
    run = functools.partial(near, target=alpha_of(start))
    found = grnm.evolve(run=run, start=start, optimizer=optimizer, **TINY).best
    assert found == start and found.provenance["kept_start"]


@pytest.mark.parametrize(("kind", "optimizer"), SEARCHES)
def test_a_start_that_can_be_beaten_is(random_modulator, kind, optimizer, tmp_path):
    start = starts(random_modulator)[kind]
    run = functools.partial(near, target=alpha_of(start) - 0.2)
    size = TINY | {"generations": 25, "population": 16}
    found = grnm.evolve(run=run, start=start, optimizer=optimizer, out=tmp_path, **size).best
    assert run(found, 0) > -0.1 and "kept_start" not in found.provenance
    assert type(found) is type(start) and grnm.load(tmp_path / "best.json") == found


def test_the_gradient_search_moves_the_weights_of_regulators(random_modulator):
    start = starts(random_modulator)["genome"]
    run, size = functools.partial(near, target=0.0), TINY | {"generations": 5, "population": 16}
    found = grnm.evolve(run=run, start=start, optimizer="gains", **size).best
    assert found.regulators == 4 and (found.matrix != start.matrix).all()


def test_luck_alone_seldom_unseats_a_start():
    random = np.random.default_rng(0)
    wins = [clearly_better(*random.normal(size=(2, 2, 8))) for _ in range(200)]
    assert np.mean(wins) < 0.08


def test_a_winner_may_neither_diverge_more_nor_lose_on_a_task():
    base = np.random.default_rng(0).normal(size=(3, 20))
    assert clearly_better(base + np.c_[[1, 1e-3, 0]], base)
    assert not clearly_better(base + np.c_[[1, 1, -1]], base)
    ruined = np.where(np.arange(20) == 3, -np.inf, base + 9)
    assert not clearly_better(ruined, base) and clearly_better(base, ruined)


def test_evolving_on_from_generic_improves_it_and_leaves_its_other_experts_alone():
    generic = grnm.load("generic")
    slow = grnm.Task(MAZE, episodes=15, max_steps=400, score=lambda life: life.lengths.mean())
    onward = grnm.evolve(slow, start="generic", generations=15, population=16).best
    assert grnm.evaluate(slow, onward).mean > grnm.evaluate(slow, generic).mean + 10
    moved = np.array(generic.inputs)[(onward.matrix != generic.matrix).any(axis=0)]
    assert all("tabular" in name and "free" not in name for name in moved)
    before, after = (grnm.evaluate(CAR, each, runs=5).scores for each in (generic, onward))
    assert before.tolist() == after.tolist()


def test_gates_that_never_open_are_found_in_a_life_that_cannot_be_watched():
    start = grnm.load("blackbox")
    found = grnm.evolve(run=near, start=start, **TINY | {"generations": 30, "population": 16}).best
    assert near(found, 0) > -0.05 > -0.2 > near(start, 0)
    assert alpha_of(found, reward=1.0) == alpha_of(start, reward=1.0)


@dataclasses.dataclass
class Weather:
    wind: float = np.inf


def windy_maze(weather, size):
    return gym.make(MAZE, max_episode_steps=size[0])


@pytest.mark.parametrize(
    "call",
    [
        {"tasks": MAZE, "start": grnm.load("blackbox")},
        {"tasks": MAZE, "start": dataclasses.replace(grnm.load("blackbox-v0"), name="generic-v1")},
        {"tasks": MAZE, "start": grnm.LinearMap(np.zeros((4, 8)))},
        {"tasks": MAZE, "optimizer": "gains", "signals": ["age"], "gamma": np.float64(1)}
        | {"outputs": ["alpha"]},
        {"tasks": grnm.generated_task("grid", 1), "agent": grnm.QLearning, "episodes": 3},
        {"tasks": [grnm.Task(windy_maze, {"weather": Weather(), "size": (9,)}, episodes=2)]},
        {"run": functools.partial(near, target=0.1), "optimizer": {"crossover": 0.5}},
    ],
)
def test_a_recorded_command_needs_only_grnm_and_makes_the_same_modulator(call):
    found = grnm.evolve(**call, **TINY).best
    command = found.provenance["command"].removesuffix(")") + ", workers=1)"
    assert eval(command, {"grnm": grnm}).best == found


@pytest.mark.parametrize("start", ["blackbox", grnm.load("blackbox")])
def test_a_recorded_command_names_the_version(start):
    found = grnm.evolve(run=near, start=start, **TINY).best
    assert f"start={grnm.load('blackbox').name!r}" in found.provenance["command"]
    assert "-v" in grnm.load("blackbox").name
