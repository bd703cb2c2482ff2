"""Mountain Car (Moore 1990)."""

import functools
import math

import numpy as np

from grnm_gym import checks
from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import uniform
from grnm_gym.compiled.trig import clip, sine_cosine
from grnm_gym.envs.base import CompiledEnv, box
from grnm_gym.envs.catalogue import CATALOGUE
from grnm_gym.envs.drawing import FAINT, GREEN, GREY, INK, ORANGE, PAPER, Canvas, Point, blend
from grnm_gym.envs.dynamics import Dynamics

LEFT_WALL, RIGHT_WALL = -1.2, 0.6
TOP_SPEED = 0.07
FORCE, POWER, GRAVITY = 0.001, 0.0015, 0.0025

# The picture: the hills' height, and the car's outline as (ahead, above).
_HILL = 0.33
_BODY = (
    *((-0.078, 0.025), (0.078, 0.025), (0.078, 0.055), (0.042, 0.066)),
    *((0.02, 0.098), (-0.045, 0.098), (-0.06, 0.066), (-0.078, 0.062)),
)
_WINDOW = ((-0.047, 0.067), (0.03, 0.067), (0.015, 0.09), (-0.038, 0.09))


@inlined
def start(car: Record, world: np.ndarray) -> None:
    car.position = uniform(car, -0.6, -0.4) if car.random_start else -0.5
    car.velocity = 0.0


@inlined
def drive(car: Record, push: float, gravity: float) -> bool:
    """Move the car, and return whether it has reached its goal."""
    _, slope = sine_cosine(3 * car.position)
    velocity = clip(car.velocity + (push - slope * gravity), -TOP_SPEED, TOP_SPEED)
    car.position = clip(car.position + velocity, LEFT_WALL, RIGHT_WALL)
    car.velocity = 0.0 if (car.position == LEFT_WALL) & (velocity < 0) else velocity
    return (car.position >= car.goal) & (car.velocity >= 0)


@inlined
def step(car: Record, action: int, world: np.ndarray) -> tuple[float, bool]:
    return -1.0, drive(car, (action - 1) * FORCE, GRAVITY)


@inlined
def throttle(car: Record, action: np.ndarray, world: np.ndarray) -> tuple[float, bool]:
    arrived = drive(car, action[0] * POWER, GRAVITY)
    return 100.0 * arrived - 0.1 * action[0] ** 2, arrived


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

    def draw(self) -> np.ndarray:
        return _draw(self.state)


class MountainCarContinuous(CompiledEnv):
    """Mountain Car with a throttle, and pay only at the goal. Gymnasium's env of the same name.

    - **Action:** a push in [-1, 1].
    - **Observation:** position in [-1.2, 0.6] and velocity in [-0.07, 0.07].
    - **Reward:** -0.1 push², and 100 more at the goal.
    - **Start:** at rest, anywhere in [-0.6, -0.4].
    - **End:** at position 0.45.

    Args:
        render_mode: None or "rgb_array".
    """

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(
            Dynamics(start, throttle, observe),
            {"position": -0.5, "velocity": 0.0, "goal": 0.45, "random_start": True},
            box([LEFT_WALL, -TOP_SPEED], [RIGHT_WALL, TOP_SPEED]),
            actions=box([-1], [1]),
            protocol=CATALOGUE["grnm/MountainCarContinuous-v0"].protocol,
            render_mode=render_mode,
        )

    def draw(self) -> np.ndarray:
        return _draw(self.state)


def _draw(state: np.void) -> np.ndarray:
    """A frame of the car and its goal."""
    canvas = Canvas((LEFT_WALL - 0.12, -0.42), (RIGHT_WALL + 0.18, 0.58), (640, 352))
    road = [_on_road(x) for x in np.linspace(LEFT_WALL - 0.2, RIGHT_WALL + 0.3, 120)]
    canvas.polygon([*road, (road[-1][0], -1), (road[0][0], -1)], blend(PAPER, GREEN, 0.22))
    wall = LEFT_WALL - 0.085
    canvas.line([_on_road(wall), _on_road(wall, above=0.09)], 0.016, GREY)
    x, y = _on_road(state["goal"])
    canvas.polygon([(x, y + 0.2), (x + 0.11, y + 0.16), (x, y + 0.12)], GREEN)
    canvas.line([(x, y), (x, y + 0.2)], 0.008, INK)
    canvas.line(road, 0.008, INK)
    car = functools.partial(_on_road, state["position"])
    canvas.polygon([car(*corner) for corner in _BODY], ORANGE)
    canvas.polygon([car(*corner) for corner in _WINDOW], PAPER)
    for ahead in (-0.045, 0.045):
        canvas.disc(car(ahead, 0.024), 0.021, INK)
        canvas.disc(car(ahead, 0.024), 0.008, FAINT)
    return canvas.frame()


def _on_road(position: float, ahead: float = 0.0, above: float = 0.0) -> Point:
    """Where to draw a point given along and across the road, from a position on it."""
    tilt = math.atan(3 * _HILL * math.cos(3 * position))
    sine, cosine = math.sin(tilt), math.cos(tilt)
    height = _HILL * math.sin(3 * position)
    return position + ahead * cosine - above * sine, height + ahead * sine + above * cosine


MountainCarVector = MountainCar.vector
MountainCarContinuousVector = MountainCarContinuous.vector
