"""Times MushroomRL's SARSA(λ) on Mountain Car, with 10 tilings of 10 x 10. Prints JSON."""

import json

import gymnasium as gym
import numpy as np
from mushroom_rl.algorithms.value import SARSALambdaContinuous
from mushroom_rl.approximators.parametric import LinearApproximator
from mushroom_rl.core import Core, Environment, MDPInfo
from mushroom_rl.features import Features
from mushroom_rl.features.tiles import Tiles
from mushroom_rl.policy import EpsGreedy
from mushroom_rl.utils import spaces
from mushroom_rl.utils.parameters import Parameter

from benchmarks.timing import seconds_per_step

STEPS = 1000


class MountainCar(Environment):
    """Gymnasium's env. MushroomRL's own adapter needs the retired `gym` package."""

    def __init__(self) -> None:
        self._env = gym.make("MountainCar-v0").unwrapped
        box = spaces.Box(self._env.low, self._env.high)
        super().__init__(MDPInfo(box, spaces.Discrete(3), gamma=1.0, horizon=2500))

    def reset(self, state: None = None) -> np.ndarray:
        return self._env.reset()[0]

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, dict]:
        return *self._env.step(int(action[0]))[:3], {}


if __name__ == "__main__":
    env = MountainCar()
    box = env.info.observation_space
    features = Features(tilings=Tiles.generate(10, [10, 10], box.low, box.high))
    shapes = {"input_shape": (features.size,), "output_shape": (3,), "n_actions": 3}
    agent = SARSALambdaContinuous(
        env.info, EpsGreedy(0.01), LinearApproximator, Parameter(0.05), 0.9, features, shapes
    )

    def work() -> int:
        Core(agent, env).learn(n_steps=STEPS, n_steps_per_fit=1, quiet=True)
        return STEPS

    print(json.dumps({"sarsa": seconds_per_step(work)}))
