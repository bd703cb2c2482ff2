"""Your own task as three plain functions: a ferry must cross a river and land at a jetty.

They give a Gymnasium env, a vector env, and the compiled loop behind `evaluate` and `evolve`.
"""

import math

import gymnasium as gym
import numpy as np

import grnm_gym as grnm
from grnm_gym.compiled.streams import uniform
from grnm_gym.envs.drawing import BLUE, GREEN, ORANGE, PAPER, Canvas, blend

SPEED = 0.04
JETTY, JETTY_REACH = 0.3, 0.08


def start(ferry, currents):
    ferry.x, ferry.y = 0.0, uniform(ferry, 0.3, 0.7)


def current_at(x, currents):
    lanes = currents.shape[1]
    return currents[0, min(int(x * lanes), lanes - 1)]


def step(ferry, action, currents):
    heading = (action - 2) * math.pi / 4  # from straight downstream to straight upstream
    drift = ferry.flood * current_at(ferry.x, currents) * uniform(ferry, 0.5, 1.5)
    ferry.x = min(ferry.x + SPEED * math.cos(heading), 1.0)
    ferry.y = min(max(ferry.y + SPEED * math.sin(heading) - drift, 0.0), 1.0)
    return -1.0, ferry.x == 1 and abs(ferry.y - JETTY) < JETTY_REACH


def observe(ferry):
    return ferry.x, ferry.y


class Ferry(grnm.CompiledEnv):
    def __init__(self, flood=1.0, render_mode=None):
        super().__init__(
            grnm.Dynamics(start, step, observe),
            state={"x": 0.0, "y": 0.5, "flood": float(flood)},
            observation_space=gym.spaces.Box(0, 1, (2,)),
            actions=5,
            world=[0.005, 0.02, 0.03, 0.02, 0.005],
            protocol=grnm.Protocol(episodes=40, max_steps=300),
            render_mode=render_mode,
        )

    def draw(self):
        canvas = Canvas((-0.1, 0), (1.1, 1), size=(480, 400))
        banks = np.linspace(0, 1, self.world.size + 1)
        for lane, current in enumerate(self.world[0]):
            water = blend(PAPER, BLUE, 0.2 + 0.5 * current / self.world.max())
            canvas.rectangle((banks[lane], 0), (banks[lane + 1], 1), water)
        canvas.rectangle((0.98, JETTY - JETTY_REACH), (1.06, JETTY + JETTY_REACH), GREEN)
        canvas.disc((self.state["x"], self.state["y"]), 0.025, ORANGE)
        return canvas.frame()


gym.register("Ferry-v0", Ferry, vector_entry_point=Ferry.vector, max_episode_steps=300)

if __name__ == "__main__":
    env = gym.make("Ferry-v0", render_mode="rgb_array")
    env.reset(seed=0)
    print("One env steps to", env.step(2)[0], "and draws a frame of", env.render().shape)

    envs = gym.make_vec("Ferry-v0", num_envs=256, flood=1.5)
    envs.reset(seed=0)
    print("A vector env gives observations of", envs.step(envs.action_space.sample())[0].shape)

    found = grnm.evolve("Ferry-v0", generations=8, population=60, seed=0).best
    for name, modulator in [("the default parameters", None), ("an evolved modulator", found)]:
        print(f"Mean return with {name}: {grnm.evaluate('Ferry-v0', modulator).mean:.1f}")
