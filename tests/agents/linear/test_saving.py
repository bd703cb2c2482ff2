"""Saving, loading and `predict`."""

import copy
import json
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array
from hypothesis import given, settings
from hypothesis import strategies as st

import grnm_gym as grnm
from grnm_gym import checks
from grnm_gym.grn.signals import SIGNALS

SAMPLE = Path(__file__).parents[2] / "samples" / "agent.json"
PAIR = spaces.Tuple([spaces.Discrete(3), spaces.Discrete(4, start=-1)])
SPACES = {
    "Discrete": (spaces.Discrete(7, start=3), {}),
    "Box": (spaces.Box(-np.inf, np.array([np.inf, 2], np.float32)), {"bounds": (-2, 2)}),
    "flat Box": (spaces.Box(0, np.array([[0, 9]]), dtype=np.uint8), {"tiles": (1, 4)}),
    "hashed": (spaces.Box(0, 1, (2,)), {"tilings": 9, "bias": True, "table_size": 100}),
    "MultiDiscrete": (spaces.MultiDiscrete([2, 5], start=[1, -2]), {}),
    "MultiBinary": (spaces.MultiBinary(2), {}),
    "Tuple": (PAIR, {}),
    "Dict": (spaces.Dict([("z", spaces.Box(0, 1, ())), ("a", spaces.Discrete(2))]), {}),
}
every_space = pytest.mark.parametrize("name", SPACES)


def go_on(agent, env, observation, steps):
    actions = []
    for _ in range(steps):
        actions.append(agent.act(observation))
        following, reward, terminated, truncated, _ = env.step(actions[-1])
        agent.learn(observation, actions[-1], reward, following, terminated, truncated)
        observation = env.reset()[0] if terminated or truncated else following
    return actions, observation


@pytest.fixture
def taught(env_with):
    """An agent that has learned noise on one of the spaces, and the observations it saw."""

    def teach(name):
        space, options = SPACES[name]
        agent = grnm.Sarsa(env_with(space, spaces.Discrete(3, start=1)), 0, **options)
        space.seed(0)
        seen = [space.sample() for _ in range(40)]
        for step in range(39):
            agent.learn(seen[step], step % 3 + 1, np.sin(step), seen[step + 1], False, False)
        return agent, seen

    return teach


@pytest.mark.parametrize(
    ("learner", "task", "options"),
    [
        (grnm.Sarsa, "grnm/MountainCar-v0", {}),
        (grnm.QLearning, "grnm/CostMaze-v0", {"epsilon": 0.3}),
        (grnm.Sarsa, "grnm/MountainCar-v0", {"accumulate": True}),
        (grnm.ExpectedSarsa, "grnm/PuddleWorld-v0", {"accumulate": True, "alpha_bound": True}),
    ],
)
def test_a_modulated_life_resumes_exactly(learner, task, options, tmp_path, random_modulator):
    modulator = random_modulator(list(SIGNALS), ["gamma", "lam"])
    env = gym.make(task, max_episode_steps=200)
    env = grnm.Neuromodulation(env, modulator, agent := learner(env, 0, **options))
    _, observation = go_on(agent, env, env.reset(seed=0)[0], 333)
    agent.save(tmp_path / "agent.json")
    loaded = grnm.LinearAgent.load(tmp_path / "agent.json")
    resumed = grnm.Neuromodulation(copy.deepcopy(env.env), modulator, loaded)
    resumed.load_state_dict(env.state_dict())

    assert type(loaded) is learner and loaded.td_error == agent.td_error
    assert go_on(loaded, resumed, observation, 500)[0] == go_on(agent, env, observation, 500)[0]
    np.testing.assert_array_equal(loaded.weights, agent.weights)
    assert resumed.state_dict() == env.state_dict()
    loaded.epsilon = agent.epsilon = 0.5
    assert (loaded.predict([observation] * 50)[0] == agent.predict([observation] * 50)[0]).all()


@every_space
def test_every_space_is_saved(taught, name, tmp_path):
    agent, seen = taught(name)
    agent.save(tmp_path / "agent.json")
    for twin in (grnm.Sarsa.load(tmp_path / "agent.json"), pickle.loads(pickle.dumps(agent))):
        assert (twin.observation_space, twin.action_space) == (SPACES[name][0], agent.action_space)
        np.testing.assert_array_equal(twin.traces, agent.traces)
        for observation in seen:
            np.testing.assert_array_equal(twin.values(observation), agent.values(observation))


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(16, dtype=np.int32),
        spaces.Discrete(5, start=250, dtype=np.uint8),
        spaces.MultiBinary([2]),
        spaces.MultiBinary([1, 2]),
        spaces.MultiDiscrete([[2, 127]], np.int8, start=[[-128, 0]]),
        spaces.Box(0, 1, (2,), bool),
        spaces.Box(-0.1, 0.3, (2,), np.float16),
        spaces.Box(-0.1, 1e-300, (2,), np.float64),
        spaces.Box(0, 2**63 + 1, (2,), np.uint64),
        spaces.Dict({1: spaces.Discrete(2, dtype=np.int8), 0: spaces.Tuple([PAIR[0]])}),
    ],
    ids=str,
)
def test_spaces_come_back_equal(env_with, space, tmp_path):
    actions = spaces.Discrete(3, dtype=np.int16)
    grnm.Sarsa(env_with(space, actions)).save(tmp_path / "agent.json")
    loaded = grnm.Sarsa.load(tmp_path / "agent.json")
    assert (loaded.observation_space, loaded.action_space) == (space, actions)


def test_an_agent_whose_file_kept_no_dtype_still_gets_the_generic_modulator(env_with):
    space = spaces.Discrete(16, dtype=np.int32)
    env = gym.wrappers.TransformObservation(gym.make("FrozenLake-v1"), np.int32, space)
    agent = grnm.Sarsa(env_with(spaces.Discrete(16), 4))
    assert grnm.Neuromodulation(env, agent=agent).modulator == grnm.load("generic")


def test_the_saved_sample_goes_on_learning():
    env = gym.make("grnm/MountainCar-v0")
    assert grnm.train(grnm.Sarsa.load(SAMPLE), env, 5).returns.mean() > -500


def test_the_saved_sample_still_drives_the_car():
    agent, env = grnm.Sarsa.load(SAMPLE), gym.make("grnm/MountainCar-v0", max_episode_steps=200)
    observation, terminated, truncated = env.reset()[0], False, False
    while not (terminated or truncated):
        action, _ = agent.predict(observation, deterministic=True)
        observation, _, terminated, truncated, _ = env.step(action)
    assert terminated


def test_a_damaged_file_gives_an_agent_that_works_or_a_clear_error(taught, damaged, tmp_path):
    path, documents = tmp_path / "agent.json", []
    for name in SPACES:
        agent, seen = taught(name)
        agent.save(path)
        documents.append((json.loads(path.read_text()), seen))

    @settings(max_examples=400, derandomize=True, deadline=None, database=None)
    @given(st.data())
    def check(data):
        document, seen = documents[data.draw(st.integers(0, len(documents) - 1))]
        path.write_text(json.dumps(data.draw(damaged(document))))
        try:
            agent = grnm.Sarsa.load(path)
        except ValueError as error:
            assert "agent.json is not a valid agent file" in str(error)
            return
        shape = (agent.features.active, agent.action_space.n, len(agent.features.axes))
        if shape in {(1, 3, 1), (1, 3, 2), (10, 3, 2)}:  # any other would compile a kernel
            try:
                agent.learn(seen[-1], agent.act(seen[-1]), 1.0, seen[0], False, True)
                assert not agent.traces.any()
            except (ValueError, grnm.DivergenceError) as error:
                assert "does not fit" in str(error) or "diverged" in str(error)

    check()


def test_the_wrong_file_is_named(tmp_path, random_modulator):
    with pytest.raises(ValueError, match=r"holds a Sarsa; read it with Sarsa\.load"):
        grnm.QLearning.load(SAMPLE)
    random_modulator().save(tmp_path / "modulator.json")
    (tmp_path / "cut.json").write_bytes(SAMPLE.read_bytes()[:999])
    (tmp_path / "pickle.json").write_bytes(pickle.dumps(grnm.Sarsa.load(SAMPLE)))
    for name, cause in [("modulator", "grnm-agent"), ("cut", "truncated"), ("pickle", "UTF-8")]:
        with pytest.raises(ValueError, match=cause):
            grnm.Sarsa.load(tmp_path / f"{name}.json")


def test_what_could_not_be_loaded_does_not_replace_a_good_file(taught, tmp_path, monkeypatch):
    (agent, seen), path = taught("Discrete"), tmp_path / "agent.json"
    agent.save(path)
    good = path.read_bytes()
    agent.learn(seen[-1], 1, 1.0, seen[0], False, False)
    monkeypatch.setattr(checks, "MAX_FILE_BYTES", 100)
    with pytest.raises(ValueError, match="size of an agent's file"):
        agent.save(path)
    with pytest.raises(grnm.DivergenceError):
        agent.learn(seen[0], 1, 1e200, seen[1], False, False)
    with pytest.raises(grnm.DivergenceError):
        agent.save(path)
    assert path.read_bytes() == good


@every_space
def test_predict_takes_one_observation_or_a_vector_envs_batch(taught, name):
    agent, seen = taught(name)
    values = np.array([agent.weights[agent.active_features(each)].sum(0) for each in seen])
    singly = [agent.predict(each, deterministic=True) for each in seen]
    assert singly == [(best + 1, None) for best in values.argmax(1)]
    assert type(singly[0][0]) is int
    space = agent.observation_space
    for count in (1, 2, 40):
        batch = concatenate(space, seen[:count], create_empty_array(space, count))
        np.testing.assert_allclose(agent.values(batch), values[:count], atol=1e-12)
        actions, _ = agent.predict(batch, None, np.zeros(count, bool), deterministic=True)
        assert actions.tolist() == [action for action, _ in singly[:count]]


def test_predict_leaves_learning_alone(random_modulator):
    def life(interrupted):
        env = gym.make("grnm/MountainCar-v0")
        env = grnm.Neuromodulation(env, random_modulator(), agent := grnm.Sarsa(env, 0))
        observation, _ = env.reset()
        for _ in range(100):
            _, observation = go_on(agent, env, observation, 3)
            if interrupted:
                agent.predict(observation), agent.predict(np.zeros((5, 2)))
        return agent.weights

    np.testing.assert_array_equal(life(True), life(False))


def test_predict_refuses_a_bad_batch(taught):
    with pytest.raises(ValueError, match="NaN"):
        taught("Box")[0].predict(np.array([[0, 0], [np.nan, 0]]))
    with pytest.raises(ValueError, match="differ in length"):
        taught("Tuple")[0].predict((np.zeros(2, int), np.zeros(3, int)))


def test_stable_baselines_can_evaluate_our_agent():
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    envs = make_vec_env("grnm/MountainCar-v0", 2)
    mean, _ = evaluate_policy(grnm.Sarsa.load(SAMPLE), envs, n_eval_episodes=2)
    assert mean > -200
