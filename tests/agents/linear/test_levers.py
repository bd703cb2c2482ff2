"""The levers against plain formulas, and what they promise."""

import itertools
import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import grnm_gym as grnm
from grnm_gym.studies.general.problems.validation import VALIDATION, circuit

TASKS = {task.name: task for task in VALIDATION}
LEVERS = {"bonus": 0.2, "averaging": 0.7, "centring": 1.0, "optimism": 0.6}


def pull(agent, action, reward, terminated=True):
    agent.learn(0, action, reward, 0, terminated, False)


@pytest.fixture
def arms(env_with):
    return env_with(spaces.Discrete(1), 3)


def test_averaging_of_one_half_gives_the_plain_mean_until_alpha_takes_over(arms):
    agent, rewards = grnm.Sarsa(arms, 0, alpha=0.1, averaging=0.5), np.arange(11.0) ** 2
    for reward in rewards[:10]:
        pull(agent, 1, reward)
    assert agent.values(0)[1] == pytest.approx(rewards[:10].mean())
    mean = agent.values(0)[1]
    pull(agent, 1, rewards[10])
    assert agent.values(0)[1] == pytest.approx(mean + 0.1 * (rewards[10] - mean))


def test_with_averaging_each_pair_learns_at_its_own_rate_all_down_the_trace(env_with):
    settings = {"alpha": 0.02, "gamma": 0.9, "lam": 0.8, "averaging": 0.4}
    agent, random = (
        grnm.Sarsa(env_with(spaces.Discrete(6), 1), 0, **settings),
        np.random.default_rng(0),
    )
    values, traces, visits = np.zeros((3, 6))
    for here, there in itertools.pairwise([0] * 30 + random.integers(6, size=100).tolist()):
        reward = random.normal()
        agent.learn(here, 0, reward, there, False, False)
        visits[here] += 1
        traces *= 0.9 * 0.8
        traces[here] = max(0.02, visits[here] ** -1.25)
        values += (reward + 0.9 * values[there] - values[here]) * traces
    np.testing.assert_allclose(agent.weights[:, 0], values, rtol=1e-5)


def test_the_bonus_follows_its_formula_and_stays_out_of_predictions(arms):
    agent, random = grnm.Sarsa(arms, 0, epsilon=0, bonus=0.5), np.random.default_rng(0)
    visits, errors, explored = np.zeros(3), [1.0], 0
    pull(agent, 0, 1.0)
    visits[0] = 1
    for _ in range(300):
        size = np.average(np.abs(errors), weights=0.995 ** np.arange(len(errors))[::-1])
        scores = agent.values(0) + 4 * 0.5 * size / np.sqrt(visits + 0.1)
        action = agent.act(0)
        assert scores[action] == pytest.approx(scores.max(), rel=1e-5)
        explored += action != agent.predict(0)[0]
        pull(agent, action, random.normal(0.2 * action))
        visits[action] += 1
        errors.append(agent.td_error)
    assert explored > 10 and agent.predict(0)[0] == agent.values(0).argmax()


@pytest.mark.parametrize("optimism", [0.0, 0.25, 0.5, 1.0])
def test_centred_rewards_follow_their_formula(arms, optimism):
    agent = grnm.Sarsa(arms, 0, alpha=1, gamma=0, centring=1, optimism=optimism)
    rewards = np.random.default_rng(0).normal(50, 3, 40)
    for count, reward in enumerate(rewards, 1):
        pull(agent, 0, reward, terminated=False)
        seen = rewards[:count]
        hope = min(2 * optimism, 1) * (seen.max() - seen.mean())
        hope += max(2 * optimism - 1, 0) * 0.1 * np.ptp(seen)
        assert agent.values(0)[0] == pytest.approx(reward - seen.mean() - hope, abs=1e-9)


def test_uncentred_optimism_is_the_same_as_starting_every_value_higher(env_with):
    agent = grnm.QLearning(env_with(spaces.Discrete(5), 2), 0, lam=0, gamma=0.9, optimism=0.5)
    random, plain = np.random.default_rng(0), np.full((5, 2), 2.0)
    for step in range(200):
        here, action, there = random.integers([5, 2, 5]).tolist()
        reward, ends = random.uniform(-1, 2) if step else 2.0, random.random() < 0.2
        agent.learn(here, action, reward, there, ends, False)
        plain[here, action] += 0.5 * (
            reward + 0.9 * plain[there].max() * (not ends) - plain[here, action]
        )
    np.testing.assert_allclose(agent.weights + 2, plain)


def test_centring_costs_nothing_on_a_task_whose_steps_all_cost_the_same():
    # It stops at the first termination, and what was learned until then is kept.
    plain, centred = (grnm.evaluate("grnm/CostMaze-v0", runs=200, centring=c) for c in (0, 1))
    assert centred.lengths[:, 0].tolist() == plain.lengths[:, 0].tolist()
    assert centred.mean == pytest.approx(plain.mean, rel=0.03)  # rounding breaks later ties


@pytest.mark.parametrize("modulator", [grnm.Fixed(**LEVERS), "generic"], ids=["fixed", "generic"])
@pytest.mark.parametrize("name", ["costly circuit", "inventory", "paying bandit"])
def test_neither_an_offset_nor_a_scale_changes_an_action(modulator, name):
    def actions(scale, offset):
        # In eighths, so that adding the offset rounds nothing.
        change = lambda reward: round(8 * reward) / 8 * scale + offset  # noqa: E731
        env = gym.wrappers.TransformReward(TASKS[name].make(), change)
        taken, agent = [], grnm.Sarsa(env, 0)
        env = gym.wrappers.TransformAction(env, lambda a: taken.append(a) or a, None)
        grnm.train(
            agent,
            grnm.Neuromodulation(env, modulator, agent),
            math.ceil(1500 / env.unwrapped.protocol.max_steps),
            0,
        )
        return taken

    assert (
        actions(1, 0)
        == actions(1, 100)
        == actions(1, -100)
        == actions(2**-10, 0)
        == actions(2**20, 0)
    )


@pytest.mark.parametrize("name", ["costly circuit", "FrozenLake", "Taxi", "PuddleWorld"])
@pytest.mark.parametrize("modulator", [grnm.Fixed(**LEVERS), "generic", "blackbox"], ids=str)
def test_the_compiled_loop_and_the_python_one_agree(name, modulator):
    compiled = TASKS[name]
    stepped = grnm.Task(lambda: gym.Wrapper(compiled.make()))
    size = {"runs": 2, "episodes": 6, "greedy_episodes": 1, "workers": 1}
    ours, theirs = (grnm.evaluate(task, modulator, **size) for task in (compiled, stepped))
    assert ours.returns.tolist() == theirs.returns.tolist()
    assert ours.greedy_scores.tolist() == theirs.greedy_scores.tolist()


def test_a_saved_learner_goes_on_with_its_levers(tmp_path):
    def life(interrupted):
        env = gym.make("grnm/CostMaze-v0", max_episode_steps=20)
        agent = grnm.Sarsa(env, 0, ties="first", **LEVERS)
        grnm.train(agent, env, 3, seed=0)  # too short to reach the goal, so it is still centred
        if interrupted:
            agent.save(tmp_path / "agent.json")
            agent = grnm.Sarsa.load(tmp_path / "agent.json")
        grnm.train(agent, gym.make("grnm/CostMaze-v0"), 3, seed=1)
        return agent.weights

    np.testing.assert_allclose(life(True), life(False))


def test_a_greedy_test_goes_without_the_bonus():
    agent = grnm.Sarsa(env := circuit(-1, 1, 10), 0, bonus=0.3)
    with grnm.Neuromodulation(env, grnm.Fixed(alpha=0.2), agent).frozen():
        assert agent.bonus == 0
    assert agent.bonus == 0.3


def test_first_ties_go_to_the_first_action(arms):
    chosen = [
        {grnm.Sarsa(arms, s, epsilon=0, ties=t).act(0) for s in range(40)}
        for t in ("first", "random")
    ]
    assert chosen == [{0}, {0, 1, 2}]


@pytest.mark.parametrize("name", LEVERS)
def test_a_lever_out_of_range_is_refused(arms, name):
    with pytest.raises(ValueError, match=name):
        grnm.Sarsa(arms, **{name: 1.5})
    with pytest.raises(ValueError, match=name):
        grnm.evaluate(
            "grnm/CostMaze-v0", grnm.LinearMap([[0]], ["constant"], [grnm.Output(name, 0, 5)])
        )
