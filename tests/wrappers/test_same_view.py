"""A modulator reads the steps that the agent learns from, or an error says why it cannot."""

import copy
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers

import grnm_gym as grnm

CAR = "grnm/MountainCar-v0"
DECAY = grnm.Decay(grnm.Fixed(epsilon=1.0), grnm.Fixed(epsilon=0.0), half_life=1)


class OwnAutoreset(gym.Wrapper):
    ended = False

    def step(self, action):
        if self.ended:
            self.ended = False
            return self.env.reset()[0], 0.0, False, False, {}
        outcome = self.env.step(action)
        self.ended = outcome[2] or outcome[3]
        return outcome


class Charging(gym.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward - 1, *rest


class Reusing(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.shared = np.zeros(2, np.float32)

    def observation(self, observation):
        self.shared[:] = observation
        return self.shared


def halved(env):
    return wrappers.TransformObservation(env, lambda seen: seen / 2, None)


def mirrored(env):
    return wrappers.TransformAction(env, lambda action: 2 - action, None)


@pytest.mark.parametrize("decaying", [False, True])
@pytest.mark.parametrize(
    "automatic",
    [
        lambda env: wrappers.Autoreset(Charging(env)),
        lambda env: Charging(wrappers.Autoreset(env)),
        lambda env: OwnAutoreset(Charging(env)),
    ],
)
def test_a_step_that_only_resets_counts_as_a_reset(random_modulator, automatic, decaying):
    modulator = DECAY if decaying else random_modulator("stream")
    plain, auto = (
        grnm.Neuromodulation(wrap(gym.make(CAR, max_episode_steps=3)), modulator)
        for wrap in (Charging, automatic)
    )
    plain.reset(), auto.reset()
    for step in range(1, 14):
        plain.step(1) if step % 4 else plain.reset()
        auto.step(1)
        assert auto.state_dict() == plain.state_dict()


@pytest.mark.parametrize("kind", ["single", "dict", "vector"])
def test_a_custom_signal_sees_both_ends_of_a_step_in_a_reused_array(random_modulator, kind):
    steps, wrap, action = [], grnm.Neuromodulation, 0
    env = Reusing(gym.make(CAR))
    if kind == "dict":
        space = gym.spaces.Dict(car=env.observation_space)
        env = wrappers.TransformObservation(env, lambda seen: {"car": seen}, space)
    if kind == "vector":
        env = gym.make_vec(CAR, 2, "sync", vector_kwargs={"copy": False})
        wrap, action = grnm.VectorNeuromodulation, np.zeros(2, int)
    signals = {"mine": lambda _, step: steps.append(copy.deepcopy(step)) or 0}
    env = wrap(env, random_modulator(["mine"]), custom_signals=signals)
    seen = [copy.deepcopy(env.reset()[0]), *(copy.deepcopy(env.step(action)[0]) for _ in range(3))]
    np.testing.assert_equal([step.observation for step in steps], seen[:-1])
    np.testing.assert_equal([step.next_observation for step in steps], seen[1:])


def test_foresight_is_not_misled_by_a_reused_array_when_another_policy_acts():
    def outputs(env):
        env = grnm.Neuromodulation(env, "generic", agent := grnm.Sarsa(env, 0))
        here = env.reset()[0].copy()
        for _ in range(60):
            there = env.step(0)[0].copy()
            agent.learn(here, 0, -1.0, there, False, False)
            here = there
        return env.state_dict()

    assert outputs(Reusing(gym.make(CAR))) == outputs(gym.make(CAR))


@pytest.mark.parametrize(
    ("modulator", "change"),
    [
        ("generic", Charging),
        ("generic", halved),
        ("generic", mirrored),
        ("blackbox", Charging),
        ("blackbox", wrappers.NormalizeReward),
    ],
)
def test_our_agent_refuses_a_step_that_was_changed_outside(modulator, change):
    env = gym.make(CAR, max_episode_steps=50)
    agent = grnm.Sarsa(env, 0)
    grnm.train(agent, grnm.Neuromodulation(change(env), modulator, agent), 1)
    with pytest.raises(ValueError, match="wrapper inside Neuromodulation"):
        grnm.train(agent, change(grnm.Neuromodulation(env, modulator, agent)), 1)


@pytest.mark.parametrize(
    ("modulator", "change"),
    [
        (DECAY, Charging),
        ("blackbox", halved),
        ("generic", lambda env: wrappers.TransformObservation(env, np.float64, None)),
        ("generic", lambda env: wrappers.TransformReward(env, np.float32)),
    ],
)
def test_a_change_that_misleads_nothing_is_allowed(modulator, change):
    env = gym.make("grnm/PuddleWorld-v0", max_episode_steps=50, random_start=True)
    env = change(grnm.Neuromodulation(env, modulator, agent := grnm.Sarsa(env, 0)))
    grnm.train(agent, env, 10, seed=0)
    assert agent.epsilon != 0.1


def test_steps_may_be_replayed_or_learned_late():
    env = gym.make(CAR)
    env = grnm.Neuromodulation(env, "generic", agent := grnm.Sarsa(env, 0))
    here, steps = env.reset()[0], []
    for _ in range(5):
        steps.append((here, action := agent.act(here), -1.0, here := env.step(action)[0]))
    for step in steps * 2:
        agent.learn(*step, False, False)
    assert agent.weights.any()


@pytest.mark.parametrize("vector", [False, True])
@pytest.mark.parametrize("name", ["TransformReward", "NormalizeReward", "TransformObservation"])
def test_gymnasiums_changing_wrappers_are_refused_outside_any_agents(
    random_modulator, vector, name
):
    def outside(modulator, **options):
        env = gym.make_vec(CAR, 2) if vector else gym.make(CAR)
        wrap = grnm.VectorNeuromodulation if vector else grnm.Neuromodulation
        env = wrap(env, modulator, SimpleNamespace(epsilon=0.1), **options)
        family = wrappers.vector if vector else wrappers
        arguments = {"TransformReward": [abs], "TransformObservation": [abs, None]}.get(name, [])
        return getattr(family, name)(family.RecordEpisodeStatistics(env), *arguments)

    mine = random_modulator(["reward_sign", "mine"], ["epsilon"])
    with pytest.raises(ValueError, match=f"{name} changes.*wrapper inside"):
        outside(mine, custom_signals={"mine": lambda *_: 0}).reset()
    outside(DECAY).reset()
