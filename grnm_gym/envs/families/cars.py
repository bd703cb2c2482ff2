"""The family of cars in a valley, with varied physics and rewards."""

import numpy as np

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import uniform
from grnm_gym.envs import mountain_car
from grnm_gym.envs.base import box
from grnm_gym.envs.catalogue import Protocol
from grnm_gym.envs.dynamics import Dynamics
from grnm_gym.envs.families.base import Dice, GeneratedEnv, begin_episode, disturbed
from grnm_gym.envs.mountain_car import LEFT_WALL, RIGHT_WALL, TOP_SPEED


@inlined
def start(car: Record, world: np.ndarray) -> None:
    begin_episode(car)
    car.position, car.velocity = uniform(car, -0.5 - car.scatter, -0.5 + car.scatter), 0.0


@inlined
def step(car: Record, action: int, world: np.ndarray) -> tuple[float, bool]:
    force = -car.force if car.changed else car.force
    push = (action - 1) * force + uniform(car, -car.gusts, car.gusts) - car.drag * car.velocity
    arrived = mountain_car.drive(car, push, car.gravity)
    if arrived and car.endless:
        car.position, car.velocity = -0.5, 0.0
    reward = car.step_reward + car.goal_reward * arrived + car.speed_reward * abs(car.velocity)
    return disturbed(car, reward), arrived and not car.endless


class RandomCar(GeneratedEnv):
    """Mountain Car with another motor, hill, wind and reward. A change reverses the motor."""

    def __init__(self, seed: int, changes: bool = False) -> None:
        dice = Dice(seed)
        style = dice.pick("costs", "costs", "costs", "sparse", "laps", "speed")
        force = (
            dice.scale(0.0016, 0.003) if style in ("sparse", "laps") else dice.scale(0.0008, 0.002)
        )
        endless = style in ("laps", "speed")
        state = {
            "position": -0.5,
            "velocity": 0.0,
            "goal": dice.between(0.3, RIGHT_WALL),
            "scatter": dice.pick(0.0, 0.1, 0.5),
            "force": force,
            "gravity": dice.between(0.002, 0.003),
            "drag": dice.pick(0.0, dice.between(0, 0.006)),
            "gusts": force * dice.pick(0.0, 0.0, dice.between(0.3, 3.0)),
            "step_reward": -1.0 if style == "costs" else 0.0,
            "goal_reward": dice.pick(0.0, dice.scale(10, 200)) if style == "costs" else 1.0,
            "speed_reward": 1 / TOP_SPEED if style == "speed" else 0.0,
            "endless": endless,
        }
        max_steps = dice.count(300, 800) if endless else dice.pick(300, 1000, 2000)
        episodes = 14_000 // max_steps if endless else dice.count(20, 70)
        super().__init__(
            Dynamics(start, step, mountain_car.observe),
            state,
            box([LEFT_WALL, -TOP_SPEED], [RIGHT_WALL, TOP_SPEED]),
            3,
            Protocol(episodes, max_steps, score="steps" if style == "sparse" else "return"),
            costly=style == "costs",
            tiles=dice.count(5, 14),
            reward_noise=dice.pick(0.0, 0.0, 1.0) * (style in ("costs", "speed")),
            reward_shift=dice.pick(0.0, -0.3, -1.0) * (style == "speed"),
            changes=changes,
        )
