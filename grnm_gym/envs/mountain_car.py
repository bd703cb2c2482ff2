"""Mountain Car (Moore 1990)."""

from __future__ import annotations

import numpy as np

from grnm_gym import checks
from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import uniform
from grnm_gym.compiled.trig import clip, sine_cosine
from grnm_gym.envs.base import CompiledEnv, box
from grnm_gym.envs.catalogue import CATALOGUE
from grnm_gym.envs.dynamics import Dynamics

LEFT_WALL, RIGHT_WALL = -1.2, 0.6
TOP_SPEED = 0.07
FORCE, GRAVITY = 0.001, 0.0025


@inlined
def start(car: Record, world: np.ndarray) -> None:
    car.position = uniform(car, -0.6, -0.4) if car.random_start else -0.5
    car.velocity = 0.0


@inlined
def step(car: Record, action: int, world: np.ndarray) -> tuple[float, bool]:
    _, slope = sine_cosine(3 * car.position)
    velocity = clip(car.velocity + ((action - 1) * FORCE - slope * GRAVITY), -TOP_SPEED, TOP_SPEED)
    car.position = clip(car.position + velocity, LEFT_WALL, RIGHT_WALL)
    car.velocity = 0.0 if (car.position == LEFT_WALL) & (velocity < 0) else velocity
    return -1.0, (car.position >= car.goal) & (car.velocity >= 0)


@inlined
def observe(car: Record) -> tuple[float, float]:
    return car.position, car.velocity


class MountainCar(CompiledEnv):
    """A car too weak to climb the hill must rock back and forth. Gymnasium's dynamics.

    - **Actions:** 0 pushes left, 1 coasts, 2 pushes right.
    - **Observation:** position in [-1.2, 0.6] and velocity in [-0.07, 0.07].
    - **Reward:** -1 on every step.
    - **Start:** at rest at -0.5.
    - **End:** at the goal.

    Args:
        goal: The position that ends an episode. Gymnasium's is 0.5.
        random_start: Start anywhere in [-0.6, -0.4], as Gymnasium does.
        render_mode: None or "rgb_array".
    """

    def __init__(
        self, goal: float = RIGHT_WALL, random_start: bool = False, render_mode: str | None = None
    ) -> None:
        state = {
            "position": -0.5,
            "velocity": 0.0,
            "goal": checks.real("goal", goal, -0.4, RIGHT_WALL),
            "random_start": checks.flag("random_start", random_start),
        }
        protocol = CATALOGUE["grnm/MountainCar-v0"].protocol
        super().__init__(
            Dynamics(start, step, observe),
            state,
            box([LEFT_WALL, -TOP_SPEED], [RIGHT_WALL, TOP_SPEED]),
            actions=3,
            protocol=protocol._replace(best=None)
            if random_start or goal < RIGHT_WALL
            else protocol,
            render_mode=render_mode,
        )


MountainCarVector = MountainCar.vector
