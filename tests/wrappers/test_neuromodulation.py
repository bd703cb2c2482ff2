import copy
import json
import pickle
import warnings
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

import grnm_gym as grnm
from grnm_gym.grn.signals import SIGNALS

CAR = "grnm/MountainCar-v0"
SAMPLES = Path(__file__).parents[1] / "samples"
DECAY = grnm.Decay(grnm.Fixed(0.8, epsilon=0.4), grnm.Fixed(0.2, epsilon=0.0), half_life=1)


@pytest.fixture
def life(random_modulator):
    def start(modulator=None, **options):
        env = gym.make(CAR, max_episode_steps=60)
        agent = grnm.Sarsa(env, seed=0)
        modulator = modulator or random_modulator(list(SIGNALS))
        return agent, grnm.Neuromodulation(env, modulator, agent=agent, **options)

    return start


def parameters(agent):
    return {name: getattr(agent, name) for name in ("alpha", "gamma", "lam", "epsilon")}


def go_on(agent, env, observation, steps):
    """Learn for some steps. Returns each step's outputs, and where the agent has got to."""
    outputs = []
    for _ in range(steps):
        action = agent.act(observation)
        following, reward, terminated, truncated, _ = env.step(action)
        agent.learn(observation, action, reward, following, terminated, truncated)
        outputs.append(env.modulation)
        observation = env.reset()[0] if terminated or truncated else following
    return outputs, observation


def test_outputs_are_on_the_agent_before_it_learns(life):
    agent, env = life()
    own = parameters(agent)
    env.reset(seed=0)
    assert parameters(agent) == own == env.modulation  # the first action uses the agent's own ε
    seen = set()
    for _ in range(5):
        env.step(1)
        assert parameters(agent) == env.modulation != own
        seen.add(agent.alpha)
    assert len(seen) == 5


def test_seeding_every_reset_does_not_restart_the_modulator(life):
    (seeded_agent, seeded), (agent, env) = life(), life()
    for episode in range(3):
        grnm.train(seeded_agent, seeded, 1, seed=episode)
    grnm.train(agent, env, 3, seed=0)  # Mountain Car has no randomness of its own
    assert seeded.state_dict() == env.state_dict()
    assert seeded.signals["experience"] == 2 / 12


def test_a_reset_ends_a_running_episode_but_not_an_empty_one(life):
    _, env = life()
    for steps in (3, 0, 0, 1):
        env.reset()
        for _ in range(steps):
            env.step(0)
    assert env.signals["experience"] == 1 / 11
    assert env.signals["lateness"] == 1 / (1 + 3)


@pytest.mark.parametrize("modulator", [None, DECAY])
def test_a_frozen_greedy_test_changes_nothing(life, modulator):
    agent, env = life(modulator)
    grnm.train(agent, env, 2, seed=0)
    before, weights = env.state_dict(), agent.weights
    agent.epsilon = 0.0
    with env.frozen():
        observation, _ = env.reset()
        with env.frozen():
            env.step(0)
        for _ in range(70):
            observation, *_ = env.step(agent.act(observation))
    assert (env.state_dict(), agent.epsilon) == (before, 0.0)
    np.testing.assert_array_equal(agent.weights, weights)
    grnm.train(agent, env, 1)
    assert agent.epsilon > 0


def test_an_exception_thaws_the_wrapper(life):
    _, env = life()
    env.reset()
    with pytest.raises(ValueError, match="action"), env.frozen():
        env.step(7)
    before = env.modulation
    env.step(0)
    assert env.modulation != before


@pytest.mark.parametrize("kind", ["network", "decay"])
def test_restart_begins_a_new_life(random_modulator, kind):
    agent = SimpleNamespace(alpha=0.1, gamma=0.9, lam=0.8, epsilon=0.3)
    own = parameters(agent)
    modulator = DECAY if kind == "decay" else random_modulator("stream")
    env = grnm.Neuromodulation(gym.make(CAR), modulator, agent)
    lives = []
    for _ in range(2):
        lives.append([])
        for _ in range(3):
            env.reset()
            env.step(0)
            lives[-1].append(parameters(agent))
        env.restart()
        assert parameters(agent) == own
    assert lives[0] == lives[1]
    env.step(0)  # without a reset
    assert parameters(agent) == lives[0][0]


def test_baselines_are_written_at_each_episodes_start(life):
    agent, env = life(DECAY)
    for alpha, epsilon in [(0.8, 0.4), (0.5, 0.2), (0.35, 0.1)]:
        env.reset()
        assert (agent.alpha, agent.epsilon) == pytest.approx((alpha, epsilon))
        while not env.step(1)[3]:
            pass
        assert (agent.alpha, agent.gamma) == pytest.approx((alpha, 0.99))


def test_info_holds_the_outputs_only_on_request(life):
    _, quiet = life()
    assert quiet.reset()[1] == quiet.step(0)[4] == {}
    _, env = life(info=True)
    infos = [env.reset()[1], env.step(0)[4], env.step(0)[4]]
    assert infos[-1] == {"modulation": env.modulation} != infos[-2]
    for info in infos:
        assert list(info["modulation"]) == ["alpha", "gamma", "lam", "epsilon"]
        assert {type(value) for value in info["modulation"].values()} == {float}


def test_info_survives_a_vector_env_around_wrappers(life):
    envs = gym.vector.SyncVectorEnv([lambda: life(info=True)[1]] * 2)
    envs.reset(seed=0)
    alphas = envs.step(np.array([0, 2]))[4]["modulation"]["alpha"]
    assert alphas.tolist() == [env.agent.alpha for env in envs.envs]


def test_without_an_agent_the_outputs_can_be_read(random_modulator):
    env = grnm.Neuromodulation(gym.make(CAR), random_modulator("stream"))
    assert env.modulation == {"alpha": 0.5, "gamma": 0.875, "lam": 0.75, "epsilon": 0.0625}
    env.reset()
    env.step(0)
    assert env.modulation["alpha"] != 0.5 and env.driven == ()


def test_check_env_passes_without_warnings(life):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*different from the unwrapped")  # said of any wrapper
        check_env(life()[1])


@pytest.mark.parametrize("kind", ["network", "fixed", "decay", "linear map"])
def test_the_spec_round_trips_through_json(life, kind, random_modulator):
    modulator = {
        "network": random_modulator("paper", "paper"),
        "fixed": grnm.Fixed(0.3, lam=0.5),
        "decay": DECAY,
        "linear map": grnm.LinearMap(np.random.default_rng(0).normal(size=(4, 8))),
    }[kind]
    agent, env = life(modulator, t_max=30, info=True)
    outer = gym.wrappers.RecordEpisodeStatistics(env)
    again = gym.make(EnvSpec.from_json(outer.spec.to_json()))
    assert again.spec == outer.spec
    again.reset()
    with pytest.raises(RuntimeError, match=r"attach\(agent\)"):
        again.step(0)
    twin = grnm.Sarsa(again, seed=0)
    again.get_wrapper_attr("attach")(twin)
    grnm.train(twin, again, 2)
    grnm.train(agent, outer, 2)
    np.testing.assert_array_equal(twin.weights, agent.weights)


@pytest.mark.parametrize("name", ["blackbox", "blackbox-v0"])
def test_a_modulator_is_not_taken_for_the_shipped_one_whose_name_it_has(name):
    genome = grnm.Genome([(1, 2, 3)], [(1, 2, 3)] * 3)
    mine = grnm.Modulator(genome, ["constant"], ["epsilon", "lam"], name=name)
    for modulator in (mine, grnm.load(name)):
        assert grnm.Neuromodulation(gym.make(CAR), modulator).spec.make().modulator == modulator
    with pytest.raises(AttributeError, match="no attribute lam"):
        grnm.Neuromodulation(gym.make(CAR), mine, SimpleNamespace(epsilon=0.1))


@pytest.mark.parametrize("name", ["generic", "blackbox"])
def test_a_state_of_an_earlier_shipped_version_is_refused_by_that_name(life, name):
    with pytest.raises(ValueError, match=f"another modulator, '{name}-v0'"):
        life(name)[1].load_state_dict(life(f"{name}-v0")[1].state_dict())


def test_a_spec_without_an_agent_needs_none(random_modulator):
    env = grnm.Neuromodulation(gym.make(CAR), random_modulator("stream"), info=True)
    again = EnvSpec.from_json(env.spec.to_json()).make()
    env.reset(), again.reset()
    assert env.step(0)[4] == again.step(0)[4] != {}


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_alike_and_drives_its_own_agent(life, clone):
    agent, env = life()
    _, observation = go_on(agent, env, env.reset(seed=0)[0], 90)
    twin, before = clone(env), parameters(agent)
    copied, _ = go_on(twin.agent, twin, observation, 90)
    assert parameters(agent) == before
    assert go_on(agent, env, observation, 90)[0] == copied
    np.testing.assert_array_equal(twin.agent.weights, agent.weights)


def test_it_is_reachable_through_outer_wrappers(life):
    agent, env = life()
    outer = gym.wrappers.RecordEpisodeStatistics(gym.wrappers.ClipReward(env, -1, 1))
    grnm.train(agent, outer, 1)
    assert outer.get_wrapper_attr("modulation") == parameters(agent)
    state = outer.get_wrapper_attr("state_dict")()
    with outer.get_wrapper_attr("frozen")():
        outer.reset(), outer.step(0)
    assert env.state_dict() == state
    outer.get_wrapper_attr("restart")()
    assert agent.alpha == 0.5


@pytest.mark.parametrize("modulator", [None, DECAY])
def test_state_saved_as_json_resumes_exactly_in_mid_episode(life, modulator):
    agent, env = life(modulator)
    _, observation = go_on(agent, env, env.reset(seed=0)[0], 100)
    state = json.loads(json.dumps(env.state_dict(), allow_nan=False))
    twin = copy.deepcopy(agent)
    twin.alpha = 0.123
    resumed = grnm.Neuromodulation(copy.deepcopy(env.env), env.modulator, twin)
    resumed.load_state_dict(state)
    assert parameters(twin) == parameters(agent)
    assert go_on(twin, resumed, observation, 100)[0] == go_on(agent, env, observation, 100)[0]
    resumed.restart()
    assert twin.alpha == 0.5


def test_the_saved_sample_state_still_loads():
    saved = json.loads((SAMPLES / "modulation_state.json").read_text())
    agent = SimpleNamespace(lr=1.0, epsilon=1.0)
    attributes = {"alpha": "lr", "epsilon": "epsilon"}
    env = grnm.Neuromodulation(gym.make(CAR), saved["modulator"], agent, attributes=attributes)
    env.reset()
    env.load_state_dict(saved)
    env.step(0)
    # Saved 40 steps into the second episode, after one of 60.
    assert env.signals["lateness"] == 41 / (41 + 60)
    assert agent.lr == pytest.approx(saved["values"]["alpha"], rel=0.02)
    env.restart()
    assert (agent.lr, agent.epsilon) == (0.01, 0.2)


def test_a_state_that_does_not_fit_is_refused_whole(life, random_modulator):
    agent, env = life()
    grnm.train(agent, env, 1)
    good = env.state_dict()
    other = life(random_modulator(list(SIGNALS), seed=1))[1].state_dict()
    memory = good["memory"]
    for bad, cause in [
        (other, "another modulator"),
        (good | {"version": 2}, "newer"),
        (good | {"envs": 4}, "4 envs"),
        (good | {"starts": {}}, "drove"),
        (good | {"memory": memory | {"life": {"regulator_count": [10**6]}}}, "regulator_count"),
        (good | {"memory": memory | {"episodes": {"t": [-1]}}}, "t must be at least 0"),
        (good | {"memory": memory | {"life": {"steps": [1, 2]}}}, "at most 1"),
        ([], "format"),
    ]:
        with pytest.raises(ValueError, match=cause):
            env.load_state_dict(bad)
        assert env.state_dict() == good


@pytest.mark.parametrize("part", ["starts", "values"])
def test_a_state_cannot_put_a_parameter_out_of_range(life, part):
    _, env = life()
    state = env.state_dict()
    state[part]["gamma"] = 2.0
    with pytest.raises(ValueError, match="gamma must be between 0 and 1"):
        env.load_state_dict(state)


@pytest.mark.parametrize("modulator", [None, DECAY])
def test_a_damaged_state_is_refused_or_safe(life, damaged, modulator):
    agent, env = life(modulator)
    go_on(agent, env, env.reset()[0], 100)
    good = env.state_dict()
    parts = {key: good[key] for key in ("starts", "values", "memory")}

    @settings(max_examples=100, derandomize=True, deadline=None, database=None)
    @given(st.data())
    def check(data):
        try:
            env.load_state_dict(good | data.draw(damaged(parts)))
        except ValueError as error:
            assert "cannot be restored" in str(error)
        else:
            env.step(0)
            assert all(0 <= value <= 1 for value in env.modulation.values())

    check()


def test_training_another_agent_than_the_driven_one_is_refused(life):
    first, env = life()
    second = grnm.Sarsa(env, seed=0)
    with pytest.raises(ValueError, match=r"another Sarsa; call env\.attach"):
        grnm.train(second, env, 1)
    env.attach(second)
    grnm.train(second, env, 1)
    assert parameters(second) == env.modulation != parameters(first)


def test_a_nan_reward_is_refused_before_the_network_sees_it(random_modulator):
    broken = gym.wrappers.TransformReward(gym.make(CAR), lambda _: float("nan"))
    env = grnm.Neuromodulation(broken, random_modulator("stream"))
    env.reset()
    before = env.state_dict()
    with pytest.raises(ValueError, match="reward must be finite"):
        env.step(0)
    assert env.state_dict() == before


def test_mistakes_are_named_at_once(random_modulator):
    env, paper = gym.make("MountainCar-v0"), random_modulator("paper", "paper")
    with pytest.raises(ValueError, match="t_max="):
        grnm.Neuromodulation(env, paper, grnm.Sarsa(env))
    with pytest.raises(ValueError, match="alpha_bound"):
        grnm.Neuromodulation(env, paper, grnm.Sarsa(env, alpha_bound=True), t_max=10)
    with pytest.raises(ValueError, match=r"unknown modulator 'generik'.*\.json"):
        grnm.Neuromodulation(env, "generik")
    with pytest.raises(TypeError, match="expected a Modulator"):
        grnm.Neuromodulation(env, grnm.Sarsa(env))
    with pytest.raises(TypeError, match=r"Fixed\("):
        grnm.Neuromodulation(env, {"alpha": 0.1})
    with pytest.raises(TypeError, match="VectorNeuromodulation"):
        grnm.Neuromodulation(gym.make_vec("MountainCar-v0", 2), paper)
