"""Cart-pole (Barto, Sutton and Anderson 1983), as Gymnasium's `CartPole-v1`."""

from math import cos, inf, pi, sin

import numpy as np

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import uniform
from grnm_gym.compiled.trig import sine_cosine
from grnm_gym.envs.base import CompiledEnv, box
from grnm_gym.envs.catalogue import CATALOGUE
from grnm_gym.envs.drawing import BLUE, GREY, INK, ORANGE, YELLOW, Canvas
from grnm_gym.envs.dynamics import Dynamics

GRAVITY, FORCE, TICK = 9.8, 10.0, 0.02
POLE_MASS, TOTAL_MASS, HALF_POLE = 0.1, 1.1, 0.5
TRACK_END, FALLEN = 2.4, 12 * 2 * pi / 360


@inlined
def start(cart: Record, world: np.ndarray) -> None:
    cart.position, cart.velocity = uniform(cart, -0.05, 0.05), uniform(cart, -0.05, 0.05)
    cart.angle, cart.spin = uniform(cart, -0.05, 0.05), uniform(cart, -0.05, 0.05)


@inlined
def step(cart: Record, action: int, world: np.ndarray) -> tuple[float, bool]:
    sine, cosine = sine_cosine(cart.angle)
    push = (FORCE * (2 * action - 1) + POLE_MASS * HALF_POLE * cart.spin**2 * sine) / TOTAL_MASS
    inertia = HALF_POLE * (4 / 3 - POLE_MASS * cosine**2 / TOTAL_MASS)
    turning = (GRAVITY * sine - cosine * push) / inertia
    cart.position += TICK * cart.velocity
    cart.velocity += TICK * (push - POLE_MASS * HALF_POLE * turning * cosine / TOTAL_MASS)
    cart.angle += TICK * cart.spin
    cart.spin += TICK * turning
    return 1.0, (abs(cart.position) > TRACK_END) | (abs(cart.angle) > FALLEN)


@inlined
def observe(cart: Record) -> tuple[float, float, float, float]:
    return cart.position, cart.velocity, cart.angle, cart.spin


class CartPole(CompiledEnv):
    """A pole must be kept upright on a cart. Gymnasium's `CartPole-v1`.

    - **Actions:** 0 pushes left, 1 pushes right.
    - **Observation:** the cart's position and velocity, and the pole's angle and its velocity.
    - **Reward:** 1 on every step.
    - **Start:** all four values within ±0.05.
    - **End:** when the pole leans by more than 12°, or the cart is more than 2.4 from the middle.

    Args:
        render_mode: None or "rgb_array".
    """

    metadata = {"render_fps": 50}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        high = [2 * TRACK_END, inf, 2 * FALLEN, inf]
        super().__init__(
            Dynamics(start, step, observe),
            dict.fromkeys(("position", "velocity", "angle", "spin"), 0.0),
            box([-each for each in high], high),
            actions=2,
            protocol=CATALOGUE["grnm/CartPole-v0"].protocol,
            render_mode=render_mode,
        )

    def draw(self) -> np.ndarray:
        canvas = Canvas((-2.8, -0.5), (2.8, 1.4), (640, 224))
        canvas.line([(-2.7, -0.25), (2.7, -0.25)], 0.025, INK)
        for end in (-TRACK_END, TRACK_END):
            canvas.line([(end, -0.25), (end, -0.4)], 0.025, GREY)
        x, angle = self.state["position"], self.state["angle"]
        canvas.rectangle((x - 0.3, -0.16), (x + 0.3, 0.08), BLUE, 0.04)
        for wheel in (x - 0.18, x + 0.18):
            canvas.disc((wheel, -0.17), 0.07, INK)
        canvas.line([(x, 0.05), (x + sin(angle), 0.05 + cos(angle))], 0.07, ORANGE)
        canvas.disc((x, 0.05), 0.045, YELLOW)
        return canvas.frame()


CartPoleVector = CartPole.vector
