"""How the neural learners meet envs, budgets, callers and bad input."""

import copy
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

import grnm_gym as grnm
from grnm_gym.compiled.streams import uniform

CART, PENDULUM = "grnm/CartPole-v0", "grnm/Pendulum-v0"
QUICK = {grnm.PPO: {"n_steps": 50, "n_epochs": 2}, grnm.A2C: {}, grnm.DQN: {"buffer_size": 300}}
each_learner = pytest.mark.parametrize("cls", QUICK)


def assert_same_lives(cls, first, second, seed=3, **settings):
    agents = [cls(env, 1, **QUICK[cls] | settings) for env in (first, second)]
    for each_seed in (seed, None):
        lives = [agent.live(steps=600, seed=each_seed) for agent in agents]
        assert len(lives[0].returns) > 3
        np.testing.assert_equal(*lives)
        np.testing.assert_equal(*(agent.weights for agent in agents))
        if isinstance(first, gym.vector.VectorEnv) or isinstance(second, gym.vector.VectorEnv):
            break
    return agents


class Scripted(gym.Env):
    """Gives the same observation and reward for ever."""

    def __init__(self, observation=(0.0, 0.0), reward=0.0, observations=None, actions=None):
        self.observation_space = observations or spaces.Box(-1, 1, (2,))
        self.action_space = actions or spaces.Discrete(2)
        self.result, self.actions = (observation, reward, False, False, {}), []

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(0)
        return self.observation_space.sample(), {}

    def step(self, action):
        self.actions.append(action)
        return self.result


@pytest.mark.parametrize(
    ("cls", "name", "settings"),
    [
        (grnm.PPO, CART, {}),
        (grnm.PPO, PENDULUM, {"n_envs": 3, "normalize": True}),
        (grnm.A2C, "grnm/MountainCarContinuous-v0", {"normalize": True}),
        (grnm.A2C, "grnm/Maze-v0", {"n_envs": 2, "normalize": True}),
        (grnm.DQN, CART, {"n_envs": 2, "normalize": True}),
    ],
)
def test_a_compiled_life_is_the_one_stepped_from_python(cls, name, settings, monkeypatch):
    compiled, stepped = (gym.make(name, max_episode_steps=25) for _ in range(2))
    monkeypatch.setattr(gym.wrappers.TimeLimit, "step", None)
    cls(compiled, 0).live(steps=10)  # It never calls `step`.
    monkeypatch.undo()
    agents = assert_same_lives(cls, compiled, gym.Wrapper(stepped), **settings)
    np.testing.assert_equal(*(agent.play(episodes=3, seed=9) for agent in agents))


def test_a_users_compiled_env_runs_and_its_errors_come_through():
    def start(state, world):
        state.x = uniform(state, -1, 1)

    def step(state, action, world):
        state.x, state.count = state.x + action[0] - action[1], state.count + 1
        return world[0, state.count // 1300] - abs(state.x), abs(state.x) > 2

    def make():
        rules = grnm.Dynamics(start, step, lambda state: (state.x,))
        actions = spaces.Box(-0.7, 0.7, (2,), np.float64)
        return grnm.CompiledEnv(rules, {"x": 0.0, "count": 0}, spaces.Box(-9, 9, (1,)), actions)

    agent, _ = assert_same_lives(grnm.A2C, make(), gym.Wrapper(make()))
    with pytest.raises(IndexError):
        agent.learn(200)


@each_learner
@pytest.mark.parametrize("mode", AutoresetMode)
def test_vector_envs_in_any_mode_give_the_life_of_copies(cls, mode):
    single, both = gym.make(CART, max_episode_steps=20), {"num_envs": 3, "max_episode_steps": 20}
    native = gym.make_vec(CART, autoreset_mode=mode, **both)
    sync = gym.make_vec(
        CART, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **both
    )
    for vector in (native, sync):
        assert_same_lives(cls, single, vector, n_envs=3, normalize=True)


def test_envs_in_other_processes_give_it_too():
    vector = gym.make_vec("CartPole-v1", 2, "async", {"context": "spawn"})
    try:
        assert_same_lives(grnm.A2C, gym.make("CartPole-v1"), vector, n_envs=2)
    finally:
        vector.close()


@each_learner
def test_steps_spent_on_resets_are_not_learned_from(cls):
    """This vector env ignores `reset_mask`. Its reward is 0 on a reset, and otherwise 1."""
    agent = cls(gym.make_vec("CartPole-v1", 4, "vector_entry_point"), 0, **QUICK[cls])
    twin, skipped = copy.deepcopy(agent), []

    def spoil(agent):
        if cls is not grnm.DQN:
            rollout = agent.rollout
            assert (rollout.rewards == ~rollout.skipped).all()
            rollout.rewards[rollout.skipped] = 1000
            skipped.append(rollout.skipped.sum())

    life = agent.live(steps=500, seed=0, before_update=spoil)
    np.testing.assert_equal((life, agent.weights), (twin.live(steps=500, seed=0), twin.weights))
    assert (life.returns == life.lengths).all() and 500 <= agent.num_timesteps < 504
    assert (agent.replay(500).rewards == 1).all() if cls is grnm.DQN else sum(skipped) > 5


@pytest.mark.parametrize(
    ("cls", "name", "settings", "steps", "least"),
    [
        (grnm.PPO, CART, {}, 20_000, 150),  # a random policy gets 22
        (
            grnm.PPO,
            PENDULUM,
            {"normalize": True, "gamma": 0.9, "learning_rate": 1e-3},
            50_000,
            -500,
        ),
        (grnm.A2C, CART, {"n_envs": 4}, 50_000, 100),
        (grnm.DQN, CART, {"learning_rate": 1e-3, "target_update_interval": 250}, 30_000, 80),
    ],
)
def test_they_learn(cls, name, settings, steps, least):
    scores = []
    for seed in range(3):
        agent = cls(name, seed, **settings)
        grnm.train(agent, agent.env, steps=steps, seed=seed)
        scores.append(agent.play(episodes=5, seed=99).returns.mean())
    assert np.median(scores) > least


@each_learner
def test_budgets(cls):
    env = gym.make(PENDULUM if cls is grnm.PPO else "grnm/SwingPendulum-v0")
    agent, before = cls(env, 0), cls(env, 0).weights
    assert grnm.train(agent, env, steps=130, max_steps=40).lengths.tolist() == [40] * 3
    assert agent.num_timesteps == 130
    assert all((agent.weights[name] != before[name]).any() for name in before)
    assert len(grnm.train(cls(env, 0, n_envs=2), env, 2501, max_steps=2).returns) == 2501
    whole = {grnm.PPO: 2048, grnm.A2C: 5, grnm.DQN: 4}[cls]
    assert agent.learn(1).num_timesteps == whole
    assert agent.learn(1, reset_num_timesteps=False).num_timesteps == 2 * whole


def test_learning_in_parts_is_learning_at_once():
    parts = grnm.A2C(CART, 4).learn(100).learn(200, reset_num_timesteps=False)
    whole = grnm.A2C(CART, 4)
    grnm.train(whole, whole.env, steps=300, seed=4)
    np.testing.assert_equal(parts.weights, whole.weights)


@each_learner
def test_looking_on_changes_nothing(cls):
    plain, watched = (cls(CART, 0, normalize=True, **QUICK[cls]) for _ in range(2))
    other, calls = gym.make(CART), []

    def look(agent):
        calls.append(agent.num_timesteps)
        agent.predict(np.zeros(4)), agent.values(np.ones((70, 4))), agent.play(other, 1)
        with pytest.raises(ValueError, match="middle of an episode"):
            agent.play()

    life = watched.live(steps=600, seed=0, before_update=look, every=200)
    np.testing.assert_equal((life, watched.weights), (plain.live(steps=600, seed=0), plain.weights))
    assert calls == [200, 400, 600]


CHANGES = {"learning_rate": 0.01, "gamma": 0.5, "max_grad_norm": 0.01}
POLICY_CHANGES = CHANGES | {"gae_lambda": 0.3, "ent_coef": 0.2, "vf_coef": 3.0}


@pytest.mark.parametrize(
    ("cls", "changes"),
    [
        (grnm.PPO, POLICY_CHANGES | {"clip_range": 1e-4, "batch_size": 9, "n_epochs": 1}),
        (grnm.A2C, POLICY_CHANGES | {"normalize_advantage": True}),
        (grnm.DQN, CHANGES | {"gradient_steps": 3, "target_update_interval": 7}),
        (grnm.DQN, {"exploration_final_eps": 0.9, "exploration_fraction": 0.9}),
    ],
)
def test_a_setting_changed_before_the_first_update_acts_as_if_it_was_given(cls, changes):
    def biases(hook=None, **settings):
        agent = cls(CART, 0, **QUICK[cls] | settings)
        agent.live(steps=200, seed=0, before_update=hook)
        return np.concatenate([each for each in agent.weights.values() if each.ndim == 1])

    for name, value in changes.items():
        changed = biases(lambda agent: setattr(agent, name, value))  # noqa: B023
        assert (changed == biases(**{name: value})).all() and (changed != biases()).any(), name


def test_rollouts_change_length_between_updates():
    lengths, seen = iter([5000, 3, 40, 40]), []

    def resize(agent):
        seen.append(agent.rollout.advantages.shape)
        agent.n_steps = next(lengths)

    grnm.PPO(CART, 0, n_steps=8, n_envs=2, n_epochs=1).live(steps=10_042, before_update=resize)
    assert seen == [(8, 2), (5000, 2), (3, 2), (10, 2)]


def test_a_long_update_rests_and_goes_on_unchanged():
    def weights(room):
        agent, places = grnm.PPO(CART, 0, n_steps=4096, n_epochs=40), []
        agent._grow(room)
        cursor = agent._learner["cursor"]
        agent.live(steps=4096, seed=0, between_calls=lambda: places.append(cursor.item()))
        assert any(places)
        return agent.weights

    np.testing.assert_equal(weights(0), weights(10_000))


def test_a_schedule_is_read_at_each_update_until_a_number_replaces_it():
    agent, rates = grnm.A2C(CART, 0, learning_rate=lambda left: left / 100), []
    agent.live(steps=20, before_update=lambda agent: rates.append(agent.learning_rate))
    assert rates == pytest.approx([0.0075, 0.005, 0.0025, 0])
    agent.learning_rate = 0.001
    assert agent.learn(20).learning_rate == 0.001


def test_threads_and_copies_give_the_same_lives():
    agent = grnm.PPO(PENDULUM, 0, n_steps=100).learn(100)
    agents = [copy.deepcopy(agent), pickle.loads(pickle.dumps(agent)), agent]
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda each: each.learn(2000).weights, agents)
    np.testing.assert_equal(others, [first] * 2)


@each_learner
def test_memory_does_not_grow_with_the_steps(cls):
    agent, peaks = cls(CART, 0, **QUICK[cls]).learn(500), []
    for steps in (500, 50_000):
        tracemalloc.start()
        agent.learn(steps)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 20_000


@pytest.mark.parametrize(
    ("cls", "name"), [(grnm.PPO, PENDULUM), (grnm.A2C, CART), (grnm.DQN, CART)]
)
def test_divergence_is_flagged(cls, name, tmp_path):
    agent = cls(name, 0, learning_rate=1e30, **QUICK[cls])
    life = agent.live(steps=5000, seed=0)
    assert life.diverged and agent.diverged and np.isfinite(life.returns).all()
    seen = agent.env.reset()[0]
    for call in (
        lambda: grnm.train(agent, agent.env, 1),
        lambda: agent.predict(seen),
        lambda: agent.save(tmp_path / "agent.json"),
        agent.play,
    ):
        with pytest.raises(grnm.DivergenceError):
            call()


@each_learner
def test_spaces_may_start_anywhere(cls):
    env = Scripted(-2, 1.0, spaces.Discrete(3, start=-4), spaces.Discrete(2, start=7))
    agent = cls(env, 0, **QUICK[cls]).learn(150)
    assert set(env.actions) == {7, 8} and agent.predict(-3)[0] in env.action_space


def test_predict_keeps_shapes_bounds_and_chances():
    env = Scripted(np.zeros((2, 3)), 0, spaces.Box(-1, 1, (2, 3)), spaces.Box(-2, 0.5, (2, 2)))
    agent = grnm.A2C(env, 0, policy_kwargs={"log_std_init": np.log(0.5)})
    assert agent.predict(np.zeros((2, 3)))[0] in env.action_space
    actions = agent.predict(np.zeros((2000, 2, 3)))[0]
    assert actions.shape == (2000, 2, 2) and actions.max() == 0.5
    assert np.quantile(actions, [0.159, 0.5]) == pytest.approx([-0.5, 0], abs=0.04)
    assert all(action in env.action_space for action in agent.learn(5).env.actions)

    agent = grnm.A2C(Scripted(actions=spaces.Discrete(3)), 0)
    agent._layout.views(agent._memory)["action_net.bias"][:] = np.log([0.1, 0.6, 0.3])
    counts = np.bincount(agent.predict(np.zeros((4000, 2)))[0])
    assert counts / 4000 == pytest.approx([0.1, 0.6, 0.3], abs=0.04)

    agent = grnm.DQN(Scripted(), 0, exploration_final_eps=0.4, learning_rate=0).learn(4000)
    best = agent.values([0, 0]).argmax()
    assert np.mean(agent.env.actions[400:] != best) == pytest.approx(0.2, abs=0.04)


@each_learner
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ({"observation": [0, np.nan]}, "holds NaN"),
        ({"observation": [1e39, 0]}, "infinite as float32"),
        ({"observation": [0.0]}, r"shape \(1,.*does not fit"),
        ({"reward": np.inf}, "reward of inf"),
        ({"observation": 3, "observations": spaces.Discrete(3)}, "3 does not fit"),
        ({"observation": 0.5, "observations": spaces.Discrete(3)}, "0.5 does not fit"),
    ],
)
def test_bad_numbers_are_named_and_never_learned(cls, script, cause):
    agent = cls(Scripted(**script), 0, normalize=True)
    with pytest.raises(ValueError, match=cause):
        agent.learn(10)
    if "reward" not in script:
        with pytest.raises(ValueError, match=cause):
            agent.predict(script["observation"])
    assert np.isfinite(agent.values(agent.env.reset()[0])).all()


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: grnm.PPO("MlpPolicy", CART), "leave out 'MlpPolicy'"),
        (lambda: grnm.PPO(CART, gama=0.9), "did you mean 'gamma'"),
        (lambda: grnm.PPO(CART, gamma=float("nan")), "gamma must be finite"),
        (lambda: grnm.PPO(CART, learning_rate=lambda _: -1), "learning_rate must be between"),
        (lambda: grnm.PPO(CART, n_steps=10**10), "n_steps × n_envs must be at most"),
        (lambda: grnm.PPO(CART, policy_kwargs={"activation_fn": "ELU"}), "activation_fn 'ELU'"),
        (lambda: grnm.PPO(CART, policy_kwargs={"optimizer_class": 1}), "'optimizer_class' is SB3"),
        (lambda: grnm.PPO(CART, policy_kwargs={"net_arch": [9999]}), "width in net_arch"),
        (lambda: grnm.PPO("FrozenLake-v1", normalize={"norm_obs": True}), "needs a Box"),
        (lambda: grnm.PPO("Blackjack-v1"), "observation space must be a Box or Discrete"),
        (lambda: grnm.PPO(Scripted(observations=spaces.Box(0, 1, (513,)))), "at most 512"),
        (lambda: grnm.PPO(Scripted(actions=spaces.MultiBinary(2))), "action space must be"),
        (lambda: grnm.PPO(gym.make_vec(CART, 2), n_envs=3), "vector env has 2"),
        (lambda: grnm.PPO(CART).live(PENDULUM, steps=1), "was built for"),
        (lambda: grnm.PPO(CART).live(gym.make_vec(CART), steps=1, max_steps=5), "no effect"),
        (lambda: grnm.PPO(CART).learn(1, callback=print), "'callback' is SB3's alone"),
        (lambda: grnm.DQN(PENDULUM), "DQN needs a Discrete"),
        (lambda: grnm.DQN(CART, train_freq=(1, "episode")), "only be counted in steps"),
        (lambda: setattr(grnm.DQN(CART), "buffer_size", 5), "buffer_size cannot be set"),
        (lambda: setattr(grnm.A2C(CART), "clip_range", 0.1), "clip_range cannot be set"),
    ],
)
def test_mistakes_are_named(build, cause):
    with pytest.raises((TypeError, ValueError, AttributeError), match=cause):
        build()
