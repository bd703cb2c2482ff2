"""The acrobot of Sutton and Barto's book."""

from math import cos, pi, sin

import numpy as np

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import uniform
from grnm_gym.compiled.trig import clip, sine_cosine, wrap_angle
from grnm_gym.envs.base import CompiledEnv, box
from grnm_gym.envs.catalogue import CATALOGUE
from grnm_gym.envs.drawing import BLUE, GREEN, INK, ORANGE, PAPER, YELLOW, Canvas, blend
from grnm_gym.envs.dynamics import Dynamics

TIME_STEP = 0.2
GRAVITY = 9.8
TOP_SPEED_1, TOP_SPEED_2 = 4 * pi, 9 * pi

# Both angles, then both velocities; or the rates of change of those.
Motion = tuple[float, float, float, float]


@inlined
def _rates(motion: Motion, torque: float) -> Motion:
    """The book's equations, with its unit masses, lengths and inertias put in."""
    angle1, angle2, velocity1, velocity2 = motion
    sin1, cos1 = sine_cosine(angle1)
    sin2, cos2 = sine_cosine(angle2)
    d1 = 3.5 + cos2
    d2 = 1.25 + 0.5 * cos2
    phi2 = 0.5 * GRAVITY * (sin1 * cos2 + cos1 * sin2)
    phi1 = 1.5 * GRAVITY * sin1 - (0.5 * velocity2 + velocity1) * velocity2 * sin2 + phi2
    drive = torque - 0.5 * velocity1 * velocity1 * sin2 - phi2
    inverse = 1 / (1.25 * d1 - d2 * d2)
    acceleration1 = -(d2 * drive + 1.25 * phi1) * inverse
    acceleration2 = (d1 * drive + d2 * phi1) * inverse
    return velocity1, velocity2, acceleration1, acceleration2


@inlined
def _moved(now: Motion, rates: Motion, time: float) -> Motion:
    return (
        now[0] + time * rates[0],
        now[1] + time * rates[1],
        now[2] + time * rates[2],
        now[3] + time * rates[3],
    )


@inlined
def start(arm: Record, world: np.ndarray) -> None:
    arm.angle1 = uniform(arm, -0.1, 0.1)
    arm.angle2 = uniform(arm, -0.1, 0.1)
    arm.velocity1 = uniform(arm, -0.1, 0.1)
    arm.velocity2 = uniform(arm, -0.1, 0.1)


@inlined
def step(arm: Record, action: int, world: np.ndarray) -> tuple[float, bool]:
    torque = action - 1.0
    now = observe(arm)
    k1 = _rates(now, torque)  # one step of fourth-order Runge-Kutta
    k2 = _rates(_moved(now, k1, TIME_STEP / 2), torque)
    k3 = _rates(_moved(now, k2, TIME_STEP / 2), torque)
    k4 = _rates(_moved(now, k3, TIME_STEP), torque)
    new = _moved(_moved(now, k1, TIME_STEP / 6), k2, TIME_STEP / 3)
    new = _moved(_moved(new, k3, TIME_STEP / 3), k4, TIME_STEP / 6)
    arm.angle1 = wrap_angle(new[0])
    arm.angle2 = wrap_angle(new[1])
    arm.velocity1 = clip(new[2], -TOP_SPEED_1, TOP_SPEED_1)
    arm.velocity2 = clip(new[3], -TOP_SPEED_2, TOP_SPEED_2)
    height = -sine_cosine(new[0])[1] - sine_cosine(new[0] + new[1])[1]
    return -1.0, height > 1


@inlined
def observe(arm: Record) -> Motion:
    return arm.angle1, arm.angle2, arm.velocity1, arm.velocity2


class Acrobot(CompiledEnv):
    """Two links hang from a bar, with a motor between them. Gymnasium's "book" dynamics.

    - **Actions:** 0, 1 and 2 apply a torque of -1, 0 and 1.
    - **Observation:** both angles in [-π, π), then their velocities, within ±4π and ±9π.
    - **Reward:** -1 on every step, the last included.
    - **Start:** hanging, with all four values drawn from [-0.1, 0.1].
    - **End:** when the tip is one link's length above the bar.

    Args:
        render_mode: None or "rgb_array".
    """

    metadata = {"render_fps": 15}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(
            Dynamics(start, step, observe),
            dict.fromkeys(("angle1", "angle2", "velocity1", "velocity2"), 0.0),
            box([-pi, -pi, -TOP_SPEED_1, -TOP_SPEED_2], [pi, pi, TOP_SPEED_1, TOP_SPEED_2]),
            actions=3,
            protocol=CATALOGUE["grnm/Acrobot-v0"].protocol,
            render_mode=render_mode,
        )

    def draw(self) -> np.ndarray:
        first, second = self.state["angle1"], self.state["angle1"] + self.state["angle2"]
        elbow = (sin(first), -cos(first))
        tip = (elbow[0] + sin(second), elbow[1] - cos(second))
        canvas = Canvas((-2.25, -2.25), (2.25, 2.25))
        canvas.rectangle((-3, 1), (3, 3), blend(PAPER, GREEN, 0.15))
        canvas.line([(-3, 1), (3, 1)], 0.02, GREEN)
        canvas.line([(0, 0), elbow], 0.17, BLUE)
        canvas.line([elbow, tip], 0.14, blend(BLUE, PAPER, 0.3))
        for joint, colour in (((0, 0), PAPER), (elbow, YELLOW)):
            canvas.disc(joint, 0.11, INK)
            canvas.disc(joint, 0.055, colour)
        canvas.disc(tip, 0.11, ORANGE)
        return canvas.frame()


AcrobotVector = Acrobot.vector
