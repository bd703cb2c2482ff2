"""The inverted pendulum with a continuous torque, as Gymnasium's `Pendulum-v1`."""

from math import pi

import numpy as np

from grnm_gym import checks
from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import uniform
from grnm_gym.compiled.trig import clip, sine_cosine, wrap_angle
from grnm_gym.envs.base import CompiledEnv, box
from grnm_gym.envs.catalogue import CATALOGUE
from grnm_gym.envs.dynamics import Dynamics
from grnm_gym.envs.swing_pendulum import draw_pendulum

TOP_SPEED, TOP_TORQUE, TICK = 8.0, 2.0, 0.05


@inlined
def start(pendulum: Record, world: np.ndarray) -> None:
    pendulum.angle, pendulum.velocity = uniform(pendulum, -pi, pi), uniform(pendulum, -1, 1)


@inlined
def step(pendulum: Record, action: np.ndarray, world: np.ndarray) -> tuple[float, bool]:
    cost = pendulum.angle**2 + 0.1 * pendulum.velocity**2 + 0.001 * action[0] ** 2
    sine, _ = sine_cosine(pendulum.angle)
    turning = 1.5 * pendulum.g * sine + 3 * action[0]
    pendulum.velocity = clip(pendulum.velocity + turning * TICK, -TOP_SPEED, TOP_SPEED)
    pendulum.angle = wrap_angle(pendulum.angle + pendulum.velocity * TICK)
    return -cost, False


@inlined
def observe(pendulum: Record) -> tuple[float, float, float]:
    sine, cosine = sine_cosine(pendulum.angle)
    return cosine, sine, pendulum.velocity


class Pendulum(CompiledEnv):
    """A pendulum must be swung up and held, with little effort. Gymnasium's `Pendulum-v1`.

    - **Action:** a torque in [-2, 2].
    - **Observation:** the cosine and sine of the angle from upright, and its velocity within ±8.
    - **Reward:** -(angle² + 0.1 velocity² + 0.001 torque²), before the move.
    - **Start:** at any angle, with a velocity within ±1.
    - **End:** only at the step limit.

    Args:
        g: The acceleration of gravity.
        render_mode: None or "rgb_array".
    """

    def __init__(self, g: float = 10.0, render_mode: str | None = None) -> None:
        protocol = CATALOGUE["grnm/Pendulum-v0"].protocol
        super().__init__(
            Dynamics(start, step, observe),
            {"angle": pi, "velocity": 0.0, "g": checks.real("g", g, 0, 1000)},
            box([-1, -1, -TOP_SPEED], [1, 1, TOP_SPEED]),
            actions=box([-TOP_TORQUE], [TOP_TORQUE]),
            protocol=protocol if g == 10 else protocol._replace(best=None),
            render_mode=render_mode,
        )

    def draw(self) -> np.ndarray:
        return draw_pendulum(-self.state["angle"])  # Gymnasium's angles run anticlockwise.


PendulumVector = Pendulum.vector
