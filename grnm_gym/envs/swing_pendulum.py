"""The pendulum behind the 2015 paper's "Acrobat" figures."""

from math import cos, pi, sin

import numpy as np

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.trig import clip, sine_cosine, wrap_angle
from grnm_gym.envs.base import CompiledEnv, box
from grnm_gym.envs.catalogue import CATALOGUE
from grnm_gym.envs.drawing import BLUE, FAINT, GREEN, INK, ORANGE, YELLOW, Canvas, blend
from grnm_gym.envs.dynamics import Dynamics

TOP_SPEED = 25 * pi


@inlined
def start(pendulum: Record, world: np.ndarray) -> None:
    pendulum.angle = pi / 2
    pendulum.velocity = 0.0


@inlined
def step(pendulum: Record, action: int, world: np.ndarray) -> tuple[float, bool]:
    torque = 2.0 * (action - 1)
    sine, _ = sine_cosine(pendulum.angle)
    pendulum.velocity = clip(0.99 * pendulum.velocity + 9.8 * sine + torque, -TOP_SPEED, TOP_SPEED)
    pendulum.angle = wrap_angle(pendulum.angle + 0.01 * pendulum.velocity)
    _, height = sine_cosine(pendulum.angle)
    return height, False


@inlined
def observe(pendulum: Record) -> tuple[float, float]:
    return pendulum.angle, pendulum.velocity


class SwingPendulum(CompiledEnv):
    """One link with a motor too weak to lift it must be swung up and held upright.

    - **Actions:** 0, 1 and 2 apply a torque of -2, 0 and 2.
    - **Observation:** the angle from upright in [-π, π), and its velocity within ±25π.
    - **Reward:** the cosine of the new angle.
    - **Start:** at rest, horizontal.
    - **End:** only at the step limit.

    Args:
        render_mode: None or "rgb_array".
    """

    metadata = {"render_fps": 60}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(
            Dynamics(start, step, observe),
            {"angle": pi / 2, "velocity": 0.0},
            box([-pi, -TOP_SPEED], [pi, TOP_SPEED]),
            actions=3,
            protocol=CATALOGUE["grnm/SwingPendulum-v0"].protocol,
            render_mode=render_mode,
        )

    def draw(self) -> np.ndarray:
        return draw_pendulum(self.state["angle"])


def draw_pendulum(tilt: float) -> np.ndarray:
    """A frame of a pendulum, at a clockwise angle from upright."""
    canvas = Canvas((-1.25, -1.25), (1.25, 1.25))
    for angle in np.linspace(-pi, pi, 48, endpoint=False):  # Green where the reward is high.
        reward = max(cos(angle), 0.0)
        canvas.disc(_tip(angle), 0.015 + 0.02 * reward**2, blend(FAINT, GREEN, reward**2))
    tip = _tip(tilt)
    canvas.line([(0, 0), tip], 0.07, BLUE)
    canvas.disc((0, 0), 0.075, INK)
    canvas.disc((0, 0), 0.038, YELLOW)
    canvas.disc(tip, 0.12, ORANGE)
    return canvas.frame()


def _tip(angle: float) -> tuple[float, float]:
    return sin(angle), cos(angle)


SwingPendulumVector = SwingPendulum.vector
