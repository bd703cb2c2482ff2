import contextlib
import copy
import json
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import grnm_gym as grnm

CAR = "grnm/MountainCar-v0"
SIGNALS = ["constant", "experience", "lateness", "reward_sign", "error_sign"]
every_mode = pytest.mark.parametrize("mode", AutoresetMode, ids=lambda mode: mode.name)


class Countdown(gym.Env):
    """Episodes of a set length, in which every step pays."""

    observation_space, action_space = gym.spaces.Discrete(100), gym.spaces.Discrete(2)

    def __init__(self, length):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.left = self.length
        return self.left, {}

    def step(self, action):
        self.left -= 1
        return self.left, (-1.0) ** self.left * self.length, self.left == 0, False, {}


def countdowns(lengths, mode):
    makers = [lambda length=length: Countdown(length) for length in lengths]
    return gym.vector.SyncVectorEnv(makers, autoreset_mode=mode)


def new_agent():
    return SimpleNamespace(alpha=0.1, gamma=0.9, lam=0.5, epsilon=0.2, td_error=0.0)


def run(envs, steps):
    """Step as a user of each mode must. Returns the outputs after each step."""
    outputs = []
    for _ in range(steps):
        _, _, terminated, truncated, _ = envs.step(np.zeros(envs.num_envs, int))
        outputs.append(envs.modulation)
        ended = terminated | truncated
        if envs.unwrapped.autoreset_mode == AutoresetMode.DISABLED and ended.any():
            envs.reset(options={"reset_mask": ended})
    return outputs


@every_mode
@pytest.mark.parametrize("native", [False, True], ids=["sync", "native"])
def test_one_env_gives_what_the_single_wrapper_does(random_modulator, mode, native):
    modulator = random_modulator([*SIGNALS, "episode_time"])
    single = grnm.Neuromodulation(gym.make(CAR, max_episode_steps=5), modulator, new_agent())
    expected = []
    for _ in range(3):
        single.reset()
        expected += [single.step(0) and single.modulation for _ in range(5)]
        if mode == AutoresetMode.NEXT_STEP:
            expected.append(expected[-1])  # a step that only resets changes nothing
    sync = {"vectorization_mode": "sync", "vector_kwargs": {"autoreset_mode": mode}}
    options = {"autoreset_mode": mode} if native else sync
    envs = gym.make_vec(CAR, 1, max_episode_steps=5, **options)
    envs = grnm.VectorNeuromodulation(envs, modulator, agent := new_agent())
    envs.reset(seed=0)
    assert run(envs, len(expected)) == expected
    assert agent.alpha == expected[-1]["alpha"]


@every_mode
def test_envs_out_of_step_are_each_counted_once(random_modulator, mode):
    lengths, rewards = (2, 5), []
    custom = {"left": lambda _, step: rewards.append(step.reward) or step.observation / 100}
    modulator = random_modulator([*SIGNALS, "left"])
    envs = countdowns(lengths, mode)
    countdowns([1], AutoresetMode.SAME_STEP)  # another vector env may overwrite the metadata
    envs = grnm.VectorNeuromodulation(envs, modulator, new_agent(), custom_signals=custom)
    envs.reset()
    run(envs, 27)
    real = np.count_nonzero(rewards, axis=0)
    assert real.tolist() == ([18, 23] if mode == AutoresetMode.NEXT_STEP else [27, 27])
    memory = envs.state_dict()["memory"]["life"]
    assert memory["steps"] == [real.sum()]
    assert memory["episodes"] == [(real // lengths).sum()]
    # The mean over the rows that stepped; in NEXT_STEP the first has just reset.
    assert envs.signals["left"] == (0.03 if mode == AutoresetMode.NEXT_STEP else (0.02 + 0.04) / 2)


def test_signals_are_the_mean_over_the_envs(random_modulator):
    envs = countdowns((9, 9), AutoresetMode.DISABLED)
    envs = grnm.VectorNeuromodulation(envs, random_modulator(["lateness"]))
    envs.reset()
    run(envs, 3)
    envs.reset(options={"reset_mask": np.array([True, False])})  # ends one episode, of 3 steps
    run(envs, 1)
    assert envs.signals["lateness"] == pytest.approx((1 / (1 + 3) + 4 / (4 + 3)) / 2)


def test_a_reset_straight_after_an_end_leaves_no_row_to_skip(random_modulator):
    envs = countdowns((2, 2), AutoresetMode.NEXT_STEP)
    envs = grnm.VectorNeuromodulation(envs, random_modulator("stream"))
    for _ in range(2):
        envs.reset()
        run(envs, 2)
    assert envs.state_dict()["memory"]["life"]["steps"] == [8]


def test_td_errors_are_one_or_one_per_env(random_modulator):
    agent = new_agent()
    envs = countdowns((9, 9), AutoresetMode.NEXT_STEP)
    envs = grnm.VectorNeuromodulation(envs, random_modulator(["error_sign"]), agent)
    envs.reset()
    agent.td_error = np.array([1.0, -1.0])
    run(envs, 1)
    assert envs.signals["error_sign"] == pytest.approx(0.75, abs=0.01)  # 1, then about a half
    agent.td_error = np.zeros(32)
    with pytest.raises(ValueError, match="each of 2 envs, not 32"):
        run(envs, 1)
    agent.td_error = np.array([0.0, np.nan])
    with pytest.raises(grnm.DivergenceError):
        run(envs, 1)


@every_mode
def test_a_decay_counts_the_episodes_of_all_envs(mode):
    agent = new_agent()
    decay = grnm.Decay(grnm.Fixed(epsilon=1.0), grnm.Fixed(epsilon=0.0), half_life=1)
    envs = grnm.VectorNeuromodulation(countdowns((3, 4, 9), mode), decay, agent)
    envs.reset()
    assert agent.epsilon == 1.0
    run(envs, 5)
    assert agent.epsilon == 0.25


@every_mode
def test_freezing_saving_and_restarting(random_modulator, mode):
    modulator, agent = random_modulator(SIGNALS), new_agent()
    envs = grnm.VectorNeuromodulation(countdowns((3, 7), mode), modulator, agent)
    envs.reset()
    first = run(envs, 11)
    state, twin = json.loads(json.dumps(envs.state_dict())), copy.deepcopy(envs)
    with envs.frozen():
        run(envs, 5)
    assert envs.state_dict() == state
    twin.restart()
    twin.load_state_dict(state)
    rest = run(twin, 10)
    envs.restart()
    assert agent.alpha == 0.1
    envs.reset()
    assert run(envs, 21) == first + rest


def test_info_follows_the_vector_convention(random_modulator):
    envs = countdowns((3, 7), AutoresetMode.NEXT_STEP)
    envs = grnm.VectorNeuromodulation(envs, random_modulator("stream"), info=True)
    listed = gym.wrappers.vector.DictInfoToList(envs)
    assert listed.reset()[1] == [{"modulation": envs.modulation}] * 2
    assert listed.step(np.zeros(2, int))[4] == [{"modulation": envs.modulation}] * 2


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_t_max_comes_from_the_envs_however_they_were_made(random_modulator, mode):
    def task():
        env = gym.make(f"grnm_gym:{CAR}").unwrapped  # a worker starts with no envs of ours
        env.protocol = env.protocol._replace(t_max=7)
        return env

    def episode_time(wrap, env, action):
        env = wrap(env, random_modulator(["episode_time"]))
        env.reset(), env.step(action), env.close()
        return env.signals

    kind = {"sync": gym.vector.SyncVectorEnv, "async": gym.vector.AsyncVectorEnv}[mode]
    expected = episode_time(grnm.Neuromodulation, task(), 0)
    assert expected != episode_time(grnm.Neuromodulation, gym.make(CAR), 0)
    for envs in (kind([task] * 2), grnm.CompiledVectorEnv(task(), 2)):
        assert episode_time(grnm.VectorNeuromodulation, envs, np.zeros(2, int)) == expected
    for makers in ([task, lambda: gym.make(f"grnm_gym:{CAR}")], [lambda: Countdown(3)]):
        with contextlib.closing(kind(makers)) as envs, pytest.raises(ValueError, match="t_max="):
            grnm.VectorNeuromodulation(envs, random_modulator(["episode_time"]))


def test_a_single_env_is_refused(random_modulator):
    with pytest.raises(TypeError, match="vector env"):
        grnm.VectorNeuromodulation(gym.make(CAR), random_modulator("stream"))
