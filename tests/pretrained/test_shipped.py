"""A versioned name never changes: each shipped modulator answers a scripted life as at first."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym.grn.signals import SIGNALS
from grnm_gym.pretrained import shipped

PINNED = Path(__file__).parent / "shipped_outputs.json"
NAMES = [name for name, path in shipped().items() if name == path.stem]
# Tables and tiles, with costs and without, so that every gate opens.
TASKS = ("CostMaze", "Maze", "MountainCar", "SwingPendulum")


def outputs_in_a_scripted_life(name, task):
    """Their means over each third. They reach neither the actions nor the learner, so that a
    difference in rounding cannot grow."""
    modulator, random = grnm.load(name), np.random.default_rng(0)
    env = gym.make(f"grnm/{task}-v0", max_episode_steps=150)
    agent = grnm.ExpectedSarsa(env, seed=0, alpha=0.3, gamma=0.95, lam=0.5, epsilon=0.1)
    supplied = {
        each: lambda *_: random.random() for each in modulator.signals if each not in SIGNALS
    }
    first = modulator.outputs[0].name
    hookup = {"attributes": {first: lambda _: None}, "starts": {first: 0.5}}
    env, rows = grnm.Neuromodulation(env, modulator, agent, custom_signals=supplied, **hookup), []
    here, _ = env.reset(seed=0)
    for action in random.integers(env.action_space.n, size=1500).tolist():
        there, reward, terminated, truncated, _ = env.step(action)
        agent.learn(here, action, reward, there, terminated, truncated)
        here = env.reset()[0] if terminated or truncated else there
        rows.append(list(env.modulation.values()))
    return np.reshape(rows, (3, 500, -1)).mean(axis=1)


@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_modulator_gives_the_outputs_that_it_was_released_with(name):
    pinned = json.loads(PINNED.read_text(encoding="utf-8"))[name]
    found = [outputs_in_a_scripted_life(name, task) for task in TASKS]
    np.testing.assert_allclose(found, pinned, rtol=2e-3, atol=2e-4)
