import pickle

import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.experiments.fitness import steady_fitness
from grnm_gym.experiments.objectives import OBJECTIVES

MAZE = "grnm/CostMaze-v0"
# Exploring costs much while the agent learns, and pays a little in the policy that it ends with.
ARMS = {arm: [(1.0, 0, pay, True)] for arm, pay in enumerate([0.8, 0.9, 1.0, -10.0])}
BANDIT = grnm.tabular_task({0: ARMS}, start=0, episodes=100, max_steps=1)


def gamble(fixed, seed):
    """A higher α gains 10 in most lives, and loses 20 in one of five."""
    return fixed.alpha * (10 if np.random.default_rng(seed).random() > 0.2 else -20)


@pytest.mark.parametrize("runs", [1, 9, 10, 11, 57])
def test_credits_average_to_the_worst_tenth(runs):
    scores = np.random.default_rng(runs).normal(size=(3, runs))
    worst = np.sort(scores)[:, : -(-runs // 10)].mean(axis=1)
    np.testing.assert_allclose(OBJECTIVES["worst"].credits(scores).mean(axis=1), worst)
    scores[0, 0] = -np.inf
    assert all(each.credits(scores)[0].mean() == -np.inf for each in OBJECTIVES.values())


def test_tuning_for_the_worst_lives_refuses_a_gamble_that_pays_on_average():
    search = {"run": gamble, "parameters": grnm.Output("alpha"), "budget": 3000, "workers": 1}
    assert grnm.tune(**search).alpha > 0.9 > 0.1 > grnm.tune(objective="worst", **search).alpha
    with pytest.raises(ValueError, match="run= keeps to itself"):
        grnm.tune(objective="greedy", **search)


def test_compare_tunes_for_its_objective_and_leads_with_it():
    search = {"parameters": "epsilon", "budget": 300}
    eager = grnm.tune(BANDIT, **search)
    found = grnm.compare(BANDIT, {"eager": eager}, objective="greedy", **search)
    assert found.candidates[BANDIT.name]["tuned"].epsilon > eager.epsilon
    assert found.summary(BANDIT.name, "eager").verdict == "better"
    assert found.summary(BANDIT.name, "eager", "greedy").verdict == "worse"
    assert str(found).startswith("The greedy policy")
    worst = np.sort(found.results[BANDIT.name]["eager"].scores)[:10].mean()
    assert found.summary(BANDIT.name, "eager", "worst").mean.value == pytest.approx(worst)


def test_evolution_gets_what_it_aims_at():
    size = {"generations": 25, "outputs": ["epsilon"]}
    quick, thorough = (
        grnm.evaluate(BANDIT, grnm.evolve(BANDIT, objective=aim, **size).best, greedy_episodes=1)
        for aim in ("learning", "greedy")
    )
    assert quick.mean > thorough.mean
    assert thorough.greedy_scores.mean() > quick.greedy_scores.mean()


def test_a_ruined_life_costs_more_than_the_slowest_one():
    scores = np.linspace(-110, -100, 8)
    slow, ruined = (
        steady_fitness(np.c_[each, each][:, None, None], OBJECTIVES["learning"])
        for each in (scores, [-np.inf, *scores[1:]])
    )
    assert (slow - ruined).tolist() == [8, *[0] * 7]


@pytest.mark.parametrize("life", [{"episodes": 12}, {"steps": 1500}])
def test_a_result_hands_back_the_agent_that_train_gives(life):
    task = grnm.Task("grnm/MountainCar-v0", max_steps=400)
    result = grnm.evaluate(task, "generic", runs=3, **life)
    seed, env = int(result.seeds[2]), task.make()
    by_hand = grnm.Sarsa(env, seed)
    grnm.train(by_hand, grnm.Neuromodulation(env, "generic", agent=by_hand), seed=seed, **life)
    np.testing.assert_array_equal(result.agent(2).weights, by_hand.weights)
    assert (result.agent(0).weights != by_hand.weights).any()
    with pytest.raises(ValueError, match="at most 2"):
        result.agent(3)
    with pytest.raises(ValueError, match="pickled"):
        pickle.loads(pickle.dumps(result)).agent()


def test_a_neural_learner_is_handed_back_too():
    found = grnm.compare("grnm/CartPole-v0", agent=grnm.A2C, steps=300, runs=2, baselines="untuned")
    assert found.results["grnm/CartPole-v0"]["untuned"].agent(1).num_timesteps == 300
