"""The validation tasks against their sources."""

import itertools
import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import ndimage, stats

from grnm_gym.envs.tabular import best_return
from grnm_gym.studies.general.problems import validation_operations as operations
from grnm_gym.studies.general.problems import validation_tables as tables
from grnm_gym.studies.general.problems.held_out import HELD_OUT
from grnm_gym.studies.general.problems.validation import CLASSICS

TASKS = {task.name: task for task in CLASSICS + HELD_OUT}
TABULAR = [task for task in TASKS.values() if task.env_args]


def action_values(table, steps):
    """Each state's optimal action values, with this many steps to go."""
    chance, following, reward, ends = np.moveaxis(table.outcomes, -1, 0)
    values = np.zeros(chance.shape[:2])
    for _ in range(steps):
        onward = values.max(axis=1)[following.astype(int)]
        values = (chance * (reward + (1 - ends) * onward)).sum(axis=2)
    return dict(zip(table.states, values, strict=True))


def policy_return(table, policy, steps):
    chosen = table.outcomes[range(len(table.states)), [int(policy(s)) for s in table.states]]
    return best_return(chosen[:, None], table.starts, steps)


def play(env, policy, seed=None):
    (observation, _), rewards, over = env.reset(seed=seed), [], False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(int(policy(observation)))
        rewards.append(reward)
        over = terminated or truncated
    return rewards


@pytest.mark.parametrize("task", TABULAR, ids=range(len(TABULAR)))
def test_the_best_score_is_the_optimum_with_or_without_the_mask(task):
    table = task.env_args["build"]()
    for allowed in (table.allowed, None):
        best = best_return(table.outcomes, table.starts, task.max_steps, allowed)
        assert task.best == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize("task", TASKS.values(), ids=range(len(TASKS)))
def test_random_play_stays_in_the_observation_space(task):
    env, random = task.make(), np.random.default_rng(0)

    def policy(observation):
        assert env.observation_space.contains(observation)
        return random.integers(env.action_space.n)

    assert len(play(env, policy, seed=0)) <= task.max_steps


def test_blackjack_deals_and_pays_as_gymnasium_does():
    table, env = tables.blackjack(), gym.make("Blackjack-v1", sab=False).unwrapped
    numbers = {state: number for number, state in enumerate(table.states)}
    chances, rewards = table.outcomes[..., 0], table.outcomes[..., 2]
    surprises, dealt = [], []
    for seed in [0, *[None] * 2999]:
        (state, _), over = env.reset(seed=seed), False
        dealt.append(state)
        while not over:
            action = int(state[0] < 18 and len(surprises) % 4 > 0)
            here = numbers[state], action
            state, reward, over, _, _ = env.step(action)
            assert [reward, over] in table.outcomes[here][chances[here] > 0, 2:].tolist()
            assert over or numbers[state] in table.outcomes[here][:, 1]
            surprises.append(reward - chances[here] @ rewards[here])
    assert abs(np.mean(surprises)) < 4 * stats.sem(surprises)
    gaps = np.mean(dealt, axis=0) - table.starts @ np.array(table.states)
    assert (np.abs(gaps) < 4 * stats.sem(dealt)).all()


def test_blackjack_has_the_optimal_policy_of_figure_5_2():
    # The least sum to stick on, when the dealer shows an ace, 2, ..., 10.
    least = {
        False: (17, 13, 13, 12, 12, 12, 17, 17, 17, 17),
        True: (19, 18, 18, 18, 18, 18, 18, 18, 19, 19),
    }
    for (total, shown, usable), (stick, hit) in action_values(tables.blackjack(), 30).items():
        assert (stick > hit) == (total >= least[usable][shown - 1])


def test_the_pendulum_moves_as_gymnasium_s_does():
    ours, theirs = TASKS["pendulum"].make(), gym.make("Pendulum-v1").unwrapped
    for seed in range(10):
        observation, _ = ours.reset(seed=seed)
        for _ in range(100):
            theirs.state = np.array([ours.unwrapped.state[key] for key in ("angle", "velocity")])
            action = seed % 3 if seed < 6 else 2 * int(observation[2] > 0)  # up to top speed
            expected, cost, *_ = theirs.step(np.array([2.0 * (action - 1)]))
            observation, reward, *_ = ours.step(action)
            assert [*observation, reward] == pytest.approx([*expected, cost], abs=1e-5)


def test_the_pendulum_s_best_is_near_a_coarse_plan_s():
    theirs, moves = gym.make("Pendulum-v1").unwrapped, []
    angles, speeds = np.linspace(-np.pi, np.pi, 101), np.linspace(-8, 8, 101)
    for torque in (-2.0, 0.0, 2.0):
        theirs.state = np.array(np.meshgrid(angles, speeds, indexing="ij"))
        reward = theirs.step(np.array([torque]))[1]
        angle, speed = theirs.state
        moves.append((reward, [(angle + np.pi) / (2 * np.pi) % 1 * 100, (speed + 8) / 16 * 100]))
    values = np.zeros((101, 101))
    for _ in range(200):
        onward = [r + ndimage.map_coordinates(values, at, order=1) for r, at in moves]
        values = np.max(onward, axis=0)
    assert values[1:, np.abs(speeds) <= 1].mean() == pytest.approx(TASKS["pendulum"].best, rel=0.03)


def test_the_gambler_does_best_by_bold_play():
    """Dubins and Savage's theorem, and the values in figure 4.3."""
    values = action_values(tables.gambler(), 60)
    assert [values[capital].max() for capital in (25, 50, 75)] == pytest.approx([0.16, 0.4, 0.64])
    for capital, stakes in values.items():
        assert stakes[min(capital, 100 - capital) - 1] == pytest.approx(stakes.max())


def test_tic_tac_toe_has_the_known_number_of_positions():
    """Of the game's 4,520 unfinished positions, 2,423 are the first player's to move in."""
    assert len(tables.tic_tac_toe().states) == 2423


def test_access_control_keeps_servers_for_high_priorities_as_in_figure_10_5():
    values = action_values(tables.access_control(), 300)
    accepted = {
        priority: [free for free in range(1, 11) if values[free, priority].argmax()]
        for priority in (1, 2, 4, 8)
    }
    assert accepted[8] == accepted[4] == list(range(1, 11))
    assert accepted[2] == list(range(4, 11))
    assert accepted[1] == []


def test_bsuite_s_tasks_have_its_lengths_and_rewards():
    catch, umbrella, discounting = (TASKS[n].make() for n in ("catch", "umbrella", "discounting"))
    assert play(catch, lambda _: 1, seed=0)[:-1] == [0] * 8
    assert policy_return(tables.catch(), lambda _: 1, 9) == pytest.approx(1 / 5 - 4 / 5)
    assert np.abs(play(umbrella, lambda _: 0, seed=0)).tolist() == [1] * 20
    wrong_at_first = policy_return(tables.umbrella(), lambda s: s[1] ^ (s[0] == 0), 20)
    assert wrong_at_first == pytest.approx(-1)
    for action, paid_at in enumerate((1, 3, 10, 30, 100)):
        rewards = play(discounting, lambda _, action=action: action, seed=0)
        assert (len(rewards), np.flatnonzero(rewards).tolist()) == (100, [paid_at - 1])


def test_the_knapsack_s_published_packing_is_the_best():
    items = iter((0, 1, 2, 3, 5))
    assert sum(play(TASKS["knapsack"].make(), lambda _: next(items))) == TASKS["knapsack"].best


def test_the_salesman_s_best_is_the_shortest_of_all_tours():
    def length(order):
        legs = itertools.pairwise((0, *order, 0))
        return sum(operations.DISTANCES[max(leg)][min(leg)] for leg in legs)

    assert TASKS["salesman"].best == -min(map(length, itertools.permutations(range(1, 8))))


def test_pricing_earns_about_gallego_and_van_ryzin_s_closed_form():
    values = action_values(operations.pricing(), 20)
    closed_form = math.log(sum(10**sold / math.factorial(sold) for sold in range(6)))
    # Whole periods make demand a little steadier than Poisson's.
    assert closed_form < values[20, 5].max() < 1.03 * closed_form


def test_scheduling_follows_the_c_mu_rule_away_from_full_queues():
    values = action_values(operations.scheduling(), 500)
    for jobs in itertools.product(range(1, 4), repeat=2):
        assert values[jobs].argmax() == 0
    assert values[0, 1].argmax() == 1


def test_the_fishery_sustains_schaefer_s_yield_and_can_be_fished_out():
    table = operations.fishery()
    short, long = (best_return(table.outcomes, table.starts, steps) for steps in (100, 200))
    assert (long - short) / 100 == 0.5 * 40 / 4
    assert play(TASKS["fishery"].make(), lambda _: 6)[-1] == 0


def test_the_put_has_black_and_scholes_s_prices_and_payoff():
    env, changes = TASKS["American put"].make(), []
    state = env.unwrapped.state
    for seed in range(600):
        prices = []

        def hold_until(_, prices=prices, date=50 - seed % 2 * 20):
            prices.append(float(state["price"]))
            return len(prices) > date

        rewards = play(env, hold_until, seed)
        assert state["date"] == (30 if seed % 2 else 50)
        payoff = math.exp(-0.06 * state["date"] / 50) * max(40 - state["price"], 0)
        assert sum(rewards) == pytest.approx(payoff)
        changes += np.diff(np.log(prices)).tolist()
    assert stats.kstest(changes, stats.norm(0.04 / 50, 0.2 / 50**0.5).cdf).pvalue > 1e-4
