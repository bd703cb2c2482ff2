"""The constant-time learners against the textbook's dense ones."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import grnm_gym as grnm

LEARNERS = [grnm.Sarsa, grnm.QLearning, grnm.ExpectedSarsa]
every_learner = pytest.mark.parametrize("learner", LEARNERS)
SQUARE = spaces.Box(0, 1, (2,))


class Dense:
    """Sutton and Barto's linear TD(λ) control, with every trace decayed on every step."""

    def __init__(self, shape, learner, accumulate=False, alpha_bound=False):
        self.w, self.e = np.zeros(shape), np.zeros(shape)
        self.learner, self.accumulate, self.bound = learner, accumulate, float(alpha_bound)
        self.peak = 0.0

    def learn(self, parameters, here, action, reward, there, then, greedy, terminated, truncated):
        alpha, gamma, lam, epsilon = parameters
        q = self.w[there].sum(0)
        target = {
            grnm.Sarsa: q[then],
            grnm.QLearning: q.max(),
            grnm.ExpectedSarsa: (1 - epsilon) * q.max() + epsilon * q.mean(),
        }[self.learner]
        delta = reward + (0 if terminated else gamma * target) - self.w[here, action].sum()
        self.e *= gamma * lam
        self.e[here, action] = 1 + self.accumulate * self.e[here, action]
        step = alpha / len(here)
        if self.bound:
            ahead = 0 if terminated else gamma * self.e[there, then].sum()
            product = abs(ahead - self.e[here, action].sum())
            step = self.bound = min(self.bound, 1 / product if product else 1)
        if self.accumulate:
            self.peak = max(self.peak * gamma * lam, self.e[here, action].sum())
            step = min(step, 1 / self.peak)
        self.w += step * delta * self.e
        if terminated or truncated or (self.learner is grnm.QLearning and not greedy):
            self.e[:] = self.peak = 0
        return delta


def follow(agent, dense, walk, rewards, most_alpha=1.0, ends=0.001):
    """Feed both the same transitions, under parameters that jump about and often hit 0 or 1."""
    rng = np.random.default_rng(0)
    state, parameters = walk(), np.ones(4)
    for step, reward in enumerate(rewards):
        if step % 400 < 200:  # then they hold still, so that traces grow long or die out
            parameters = np.clip(rng.uniform(-0.2, 1.5, 4) - [0.2, 0, 0, 0.7], 0, 1)
            parameters[0] *= most_alpha
        agent.alpha, agent.gamma, agent.lam, agent.epsilon = parameters.tolist()
        action, following = agent.act(state), walk()
        terminated, truncated = rng.random(2) < ends
        q = agent.values(following)  # rounding decides ties, so the agent says what is greedy
        agent.learn(state, action, reward, following, terminated, truncated)
        then = agent.learner["action"].item()
        here, there = agent.active_features(state), agent.active_features(following)
        ending = (q[then] == q.max(), terminated, truncated)
        yield dense.learn(parameters, here, action, reward, there, then, *ending)
        state = walk() if terminated or truncated else following


def wander(space):
    """Observations that mostly lie near the last one."""
    rng, place = np.random.default_rng(1), np.zeros(2)

    def walk():
        place[:] = (place + rng.normal(0, 0.06, 2)) % 1
        return int(place[0] * space.n) if isinstance(space, spaces.Discrete) else place.copy()

    return walk


SETUPS = {
    "table": (spaces.Discrete(30), 4, {}),
    "table, five actions": (spaces.Discrete(30), 5, {}),
    "tiles": (SQUARE, 3, {"tiles": 5}),
    "hashed tiles": (SQUARE, 3, {"table_size": 80}),
    "tiles and bias": (SQUARE, 3, {"tilings": 9, "tiles": 4, "bias": True}),
    "accumulating": (SQUARE, 3, {"tiles": 5, "accumulate": True}),
    "AlphaBound": (SQUARE, 3, {"tiles": 5, "alpha_bound": True}),
}


@every_learner
@pytest.mark.parametrize("setup", SETUPS)
def test_it_equals_the_dense_learner_under_any_parameters(env_with, learner, setup):
    space, actions, settings = SETUPS[setup]
    agent = learner(env_with(space, actions), 0, **settings)
    kinds = {key: settings[key] for key in ("accumulate", "alpha_bound") if key in settings}
    dense = Dense(agent.weights.shape, learner, **kinds)
    rewards = np.random.default_rng(2).normal(size=2400)
    for step, delta in enumerate(follow(agent, dense, wander(space), rewards)):
        size = 1 + np.abs(dense.w).max()
        assert abs(agent.td_error - delta) < 1e-6 * size
        if step % 50 == 49:
            w, e = dense.w.ravel(), dense.e.ravel()
            assert np.abs(agent.weights - dense.w).max() < 1e-6 * size
            assert np.abs(agent.traces - dense.e).max() < 1e-7
            norms = agent.readings[["w_dot_w", "w_dot_e", "e_dot_e", "trace_sum"]].item()
            assert norms == pytest.approx((w @ w, w @ e, e @ e, e.sum()), rel=1e-5, abs=1e-5)
    assert np.count_nonzero(dense.w) > dense.w.size / 2


def test_it_does_not_drift_over_one_very_long_episode(env_with):
    space = spaces.Discrete(30)
    agent = grnm.Sarsa(env_with(space, 4), 0)
    dense, rewards = Dense((30, 4), grnm.Sarsa), np.random.default_rng(2).normal(size=10_000)
    for _ in follow(agent, dense, wander(space), rewards, most_alpha=0.3, ends=0):
        pass
    np.testing.assert_allclose(agent.weights, dense.w, atol=1e-6)
    assert agent.readings["w_dot_w"] == pytest.approx((dense.w**2).sum(), rel=1e-6)


def test_small_updates_survive_a_huge_one(env_with):
    agent = grnm.Sarsa(env_with(spaces.Discrete(60), 1), 0, alpha=0.5, gamma=1, lam=0.5)
    dense = Dense((60, 1), grnm.Sarsa)
    for state, reward in enumerate([1e6] + [1e-3] * 50):
        agent.learn(state, 0, reward, state + 1, False, False)
        dense.learn((0.5, 1, 0.5, 0), [state], 0, reward, [state + 1], 0, True, False, False)
    np.testing.assert_allclose(agent.weights, dense.w, rtol=1e-4)


def test_a_sparse_reward_reaches_far_back_at_small_lambda(env_with):
    agent = grnm.Sarsa(env_with(spaces.Discrete(61), 1), 0, alpha=0.5, gamma=0.9, lam=0.1)
    for state in range(60):
        agent.learn(state, 0, float(state == 59), state + 1, state == 59, False)
    np.testing.assert_allclose(agent.weights[:60, 0], 0.5 * 0.09 ** np.arange(59, -1, -1))


def test_it_keeps_the_faint_values_that_lead_through_the_sparse_maze():
    parameters, env = (0.5, 0.9, 0.1, 0.1), gym.make("grnm/Maze-v0")
    dense = Dense((env.observation_space.n, 4), grnm.Sarsa)

    class Shadowed(grnm.Sarsa):
        def learn(self, state, action, reward, following, *ends):
            super().learn(state, action, reward, following, *ends)
            then = self.learner["action"].item()
            dense.learn(parameters, [state], action, reward, [following], then, True, *ends)

    agent = Shadowed(env, 0)
    agent.alpha, agent.gamma, agent.lam, agent.epsilon = parameters
    grnm.train(agent, env, 10, seed=0)
    np.testing.assert_allclose(agent.weights, dense.w, rtol=1e-3, atol=1e-80)
    assert ((dense.w > 1e-70) & (dense.w < 1e-10)).any()


@every_learner
def test_truncation_bootstraps_and_termination_does_not(env_with, learner):
    def value_after(terminated, truncated):
        agent = learner(env_with(spaces.Discrete(2), 1), 0, alpha=1, gamma=0.5)
        agent.learn(1, 0, 10.0, 1, True, False)
        agent.learn(0, 0, 1.0, 1, terminated, truncated)
        assert agent.traces.any() == (not terminated and not truncated)
        return round(agent.values(0).item(), 9)

    assert value_after(False, False) == value_after(False, True) == 6
    assert value_after(True, False) == value_after(True, True) == 1


def test_traces_do_not_cross_an_unannounced_reset(env_with):
    agent = grnm.Sarsa(env_with(spaces.Discrete(4), 1), 0, alpha=1)
    agent.learn(0, 0, 0.0, 1, False, False)
    agent.learn(2, 0, 1.0, 3, False, False)
    assert agent.weights[:, 0] == pytest.approx([0, 0, 1, 0])


def test_an_env_may_reuse_its_observation_array(env_with):
    agent, shared = grnm.Sarsa(env_with(SQUARE), 0, alpha=1), np.zeros(2)
    action = agent.act(shared)
    shared[:] = 1
    agent.learn(shared, action, 1.0, shared, True, False)
    assert (agent.values((0, 0)).max(), agent.values((1, 1)).max()) == pytest.approx((1, 0))


def test_q_learning_cuts_its_traces_when_another_policy_acts(env_with):
    agent = grnm.QLearning(env_with(spaces.Discrete(3), 2), 0, alpha=1, gamma=1, epsilon=0)
    agent.learn(1, 0, 1.0, 2, True, False)
    agent.learn(0, 0, 0.0, 1, False, False)
    agent.learn(1, 1, -100.0, 2, True, False)  # the greedy action was 0
    assert agent.values(0) == pytest.approx([1, 0])


def test_act_returns_the_action_that_learn_used(env_with):
    agent = grnm.Sarsa(env_with(spaces.Discrete(2), 4), 0, alpha=1, gamma=1, epsilon=1)
    for action in range(4):
        agent.learn(1, action, float(action), 1, True, False)
    agent.alpha = 0
    for _ in range(30):
        agent.learn(0, 0, 0.0, 1, False, False)
        assert agent.act(1) == pytest.approx(agent.td_error)


@pytest.mark.parametrize(
    ("epsilon", "shares"), [(0, [0, 0.5, 0, 0, 0.5]), (0.5, [0.1, 0.35, 0.1, 0.1, 0.35])]
)
def test_it_is_epsilon_greedy_and_breaks_ties_at_random(env_with, epsilon, shares):
    env = env_with(spaces.Discrete(1), spaces.Discrete(5, start=-2))
    agent = grnm.Sarsa(env, 0, alpha=1, epsilon=epsilon)
    for action, reward in zip(range(-2, 3), [-3.0, -1.0, -2.0, -3.0, -1.0], strict=True):
        agent.learn(0, action, reward, 0, True, False)
    count = 10_000  # so that the tolerance is five standard errors
    for actions in ([agent.act(0) for _ in range(count)], agent.predict(np.zeros(count, int))[0]):
        np.testing.assert_allclose(np.bincount(np.add(actions, 2)) / count, shares, atol=0.025)


def test_one_seed_gives_one_life():
    def lengths(seed):
        env = gym.make("grnm/Maze-v0")
        return grnm.train(grnm.Sarsa(env, seed), env, 3, seed=0).lengths.tolist()

    assert lengths(1) == lengths(1) != lengths(2)
    assert lengths(None) != lengths(None)


GOOD = {"observation": (0.5, 0.5), "action": 0, "reward": 1.0, "next_observation": (0.6, 0.5)}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"action": 3}, "action 3 is not in"),
        ({"action": -1}, "action -1 is not in"),
        ({"action": 1.0}, "action 1.0 is not in"),
        ({"reward": float("nan")}, "reward must be finite"),
        ({"reward": None}, "reward must be a number"),
        ({"observation": np.array([np.nan, 0])}, "NaN"),
        ({"next_observation": np.array([0, np.inf])}, "infinity"),
        ({"observation": np.zeros(3)}, "does not fit"),
        ({"observation": np.zeros((2, 2))}, "does not fit"),
        ({"observation": (np.zeros(2), {})}, "does not fit"),
        ({"observation": np.array(["a", "b"])}, "does not fit"),
        ({"alpha": 1.5}, "alpha must be between 0 and 1"),
        ({"gamma": float("nan")}, "gamma must be finite"),
        ({"lam": -0.1}, "lam must be between"),
        ({"epsilon": "0.1"}, "epsilon must be a number"),
    ],
)
def test_a_bad_step_is_named_and_nothing_is_learned(env_with, change, cause):
    agent = grnm.Sarsa(env_with(SQUARE), 0)
    vars(agent).update({key: value for key, value in change.items() if key not in GOOD})
    step = {key: change.get(key, value) for key, value in GOOD.items()}
    with pytest.raises((ValueError, TypeError), match=cause):
        agent.learn(**step, terminated=False, truncated=False)
    assert not agent.weights.any()


def test_bad_settings_are_named(env_with):
    with pytest.raises(ValueError, match="gamma must be between 0 and 1"):
        grnm.Sarsa(env_with(SQUARE), gamma=1.01)
    with pytest.raises(ValueError, match="no effect with alpha_bound"):
        grnm.Sarsa(env_with(SQUARE), alpha=0.1, alpha_bound=True)
    with pytest.raises(TypeError, match="one env"):
        grnm.Sarsa("grnm/Maze-v0")
    with pytest.raises(TypeError, match="base class"):
        grnm.LinearAgent(env_with(SQUARE))
    agent = grnm.Sarsa(env_with(SQUARE))
    agent.epsilon = 2.0
    for choose in (agent.act, agent.predict):
        with pytest.raises(ValueError, match="epsilon must be between"):
            choose((0, 0))


@every_learner
@pytest.mark.parametrize("settings", [{}, {"alpha": 1, "lam": 0.99}])
def test_accumulating_traces_do_not_overshoot_where_the_agent_lingers(env_with, learner, settings):
    agent = learner(env_with(SQUARE, 1), 0, accumulate=True, **settings)
    for here, there in itertools.pairwise(([(0.1, 0.1)] * 30 + [(0.15, 0.1), (0.9, 0.9)]) * 50):
        agent.learn(here, 0, float(there == (0.1, 0.1)), there, False, False)
    assert 20 < agent.values((0.1, 0.1)) < 110  # a reward of 1 for ever is worth 100


def test_accumulating_traces_are_stable_on_the_reward_field():
    assert not grnm.evaluate("grnm/RewardField-v0", accumulate=True, runs=20, workers=1).diverged


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_values_that_blow_up_are_reported_early_at_any_scale_of_reward(scale):
    env = gym.wrappers.TransformReward(gym.make("grnm/MountainCar-v0"), lambda r: r * scale)
    # Off-policy learning on features that are nearly all shared.
    agent = grnm.QLearning(env, 0, alpha=1, gamma=1, lam=1, table_size=20)
    with pytest.raises(grnm.DivergenceError, match="lower alpha"):
        grnm.train(agent, env, 200, seed=0)
    assert np.abs(agent.weights).max() < 1e8 * scale


def test_large_values_that_the_rewards_add_up_to_are_no_divergence(env_with):
    agent = grnm.Sarsa(env_with(spaces.Discrete(1), 1), 0, alpha=1, gamma=1)
    for _ in range(5000):
        agent.learn(0, 0, -1.0, 0, False, True)
    agent.learn(0, 0, 0.0, 0, True, False)
    assert agent.td_error == pytest.approx(5000)
