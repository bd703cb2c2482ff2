import math

import numpy as np
import pytest

import grnm_gym as grnm

MAZE = "grnm/CostMaze-v0"


def hill(fixed, seed):
    """Best at α = 0.0003, γ = 0.95, λ = 0.5 and ε = 0, with noise that no two settings share."""
    luck = np.random.default_rng([seed, abs(hash(tuple(fixed.at(0).values())))]).normal(0, 0.05)
    misses = math.log10(fixed.alpha / 3e-4), 10 * (fixed.gamma - 0.95), 3 * (fixed.lam - 0.5)
    return luck - sum(miss**2 for miss in misses) - 10 * fixed.epsilon


class Guesser:
    """Someone else's agent, which solves the corridor only at a tiny learning rate."""

    def __init__(self, env, seed):
        self.lr = 0.1

    def act(self, observation):
        return int(5e-5 < self.lr < 5e-4)

    def learn(self, *step):
        pass


def test_the_race_finds_a_known_optimum_at_a_small_learning_rate():
    found = grnm.tune(run=hill, workers=1)
    assert 2e-4 < found.alpha < 4.5e-4
    assert (found.gamma, found.lam, found.epsilon) == pytest.approx((0.95, 0.5, 0), abs=0.06)


@pytest.mark.parametrize("budget", [30, 99, 100, 180, 499, 500, 1234, 3000])
def test_the_race_keeps_to_its_budget_and_to_its_own_seeds(budget):
    seeds = []
    grnm.tune(run=lambda f, seed: seeds.append(seed) or hill(f, seed), budget=budget, workers=1)
    assert 0.6 * budget <= len(seeds) <= budget
    assert not set(seeds) & set(grnm.evaluate(run=lambda *_: 0, runs=2000, workers=1).seeds)


def test_the_grid_is_the_papers():
    seen = []

    def life(fixed, seed):
        seen.append(fixed)
        return -abs(fixed.alpha - 0.3) + fixed.gamma - fixed.lam

    found = grnm.tune(run=life, method="grid", workers=1)
    assert found.at(0) == pytest.approx({"alpha": 4 / 14, "gamma": 1, "lam": 0})
    assert (len(set(seen)), len(seen)) == (3375, 33750)


@pytest.mark.parametrize("one", ["alpha", grnm.Output("alpha", 0.5, 1)])
def test_one_parameter_needs_no_list(one):
    common = {"run": lambda fixed, _: fixed.alpha, "parameters": one, "workers": 1}
    assert grnm.tune(method="grid", **common) == grnm.Fixed(alpha=1)
    found = grnm.compare(None, grnm.Fixed(0.1), budget=30, runs=1, **common)
    assert [list(each["tuned"].at(0)) for each in found.candidates.values()] == [["alpha"]]


def test_tuning_beats_the_papers_table_on_unseen_seeds_whatever_the_workers():
    tuned = grnm.tune(MAZE, workers=1)
    assert tuned == grnm.tune(MAZE, workers=3)
    published = grnm.Fixed(1, 0.928571, 0.928571, 0.01)
    assert grnm.evaluate(MAZE, tuned, runs=400).mean > grnm.evaluate(MAZE, published, runs=400).mean


def test_what_is_set_is_not_tuned():
    assert list(grnm.tune(MAZE, budget=30, epsilon=0.2).at(0)) == ["alpha", "gamma", "lam"]
    assert grnm.tune(MAZE, budget=30, alpha_bound=True).alpha is None
    narrow = grnm.tune(MAZE, budget=100, parameters=[grnm.Output("alpha", 0.1, 0.2)])
    assert narrow.at(0) == {"alpha": pytest.approx(0.2, abs=0.03)}


def test_a_foreign_agent_is_tuned_through_its_attributes():
    corridor = grnm.Task(MAZE, {"layout": ["SG"]}, episodes=1, max_steps=5)
    found = grnm.tune(corridor, agent=Guesser, attributes={"alpha": "lr"}, budget=60, workers=1)
    assert list(found.at(0)) == ["alpha"]
    assert 5e-5 < found.alpha < 5e-4


def test_a_schedule_is_found_where_one_pays():
    def life(schedule, seed):
        return -abs(schedule.at(0)["epsilon"] - 0.5) - abs(schedule.at(50)["epsilon"] - 0.02)

    found = grnm.tune_decay(run=life, parameters=["epsilon"], workers=1)
    assert life(found, 0) > -0.03


def test_a_score_that_nothing_moves_is_reported():
    with pytest.warns(UserWarning, match="every setting scores the same"):
        grnm.tune(run=lambda *_: 1, budget=30, workers=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "gird"}, "did you mean 'grid'"),
        ({"method": "grid", "budget": 100}, "no effect"),
        ({"budget": 5}, "at least 30"),
        ({"budget": 10**9}, "at most"),
        ({"parameters": ["lambda"]}, "did you mean 'lam'"),
        ({"parameters": ["alpha"], "alpha": 0.1}, "no effect"),
        ({"parameters": ["lam"], "attributes": {"alpha": "alpha"}}, "driven parameter"),
        ({"agent": Guesser}, "attributes="),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        grnm.tune(MAZE, **arguments)
