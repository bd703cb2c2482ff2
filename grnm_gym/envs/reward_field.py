"""The field of rewards behind the 2015 paper's "Puddle World" figures."""

import numpy as np

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import uniform
from grnm_gym.compiled.trig import clip
from grnm_gym.envs.base import CompiledEnv, box
from grnm_gym.envs.catalogue import CATALOGUE
from grnm_gym.envs.drawing import GREEN, GREY, ORANGE, PAPER, YELLOW, Canvas, blend
from grnm_gym.envs.dynamics import Dynamics
from grnm_gym.envs.moves import heading

EDGE = 50.0
START = -49.0
NOISE = 0.05
STEP_COST = 0.1
DISC_RADIUS = 1.2
LAST_VALUE = 15.0
# (x, y, value)
DISCS = (
    (-45.0, -45.0, 1.0),
    (-40.0, -45.0, 2.0),
    (-35.0, 30.0, 3.0),
    (-15.0, 10.0, 4.0),
    (0.0, 0.0, 5.0),
    (5.0, 15.0, 6.0),
    (25.0, 30.0, 7.0),
    (40.0, 35.0, 8.0),
    (45.0, 45.0, 9.0),
    (49.0, 49.0, LAST_VALUE),
)


@inlined
def start(forager: Record, world: np.ndarray) -> None:
    forager.x = forager.y = START
    forager.finished = False


@inlined
def step(forager: Record, action: int, world: np.ndarray) -> tuple[float, bool]:
    if forager.finished:
        return LAST_VALUE - STEP_COST, True
    right, up = heading(action)
    x = clip(forager.x + uniform(forager, -NOISE, NOISE) + right, -EDGE, EDGE)
    y = clip(forager.y + uniform(forager, -NOISE, NOISE) + up, -EDGE, EDGE)
    found = 0.0
    for disc_x, disc_y, value in DISCS:
        if (x - disc_x) * (x - disc_x) + (y - disc_y) * (y - disc_y) <= DISC_RADIUS * DISC_RADIUS:
            found = value
    forager.x, forager.y, forager.finished = x, y, found == LAST_VALUE
    return found - STEP_COST, False


@inlined
def observe(forager: Record) -> tuple[float, float]:
    return forager.x, forager.y


class RewardField(CompiledEnv):
    """Ten small discs pay for every step spent on them; the further away, the more.

    - **Actions:** 0 left, 1 right, 2 down, 3 up, 4 stay, each with noise within ±0.05.
    - **Observation:** x and y in [-50, 50].
    - **Reward:** -0.1, plus a disc's value within 1.2 of its centre.
    - **Start:** (-49, -49).
    - **End:** on the step after reaching the last disc, which pays again.

    Args:
        render_mode: None or "rgb_array".
    """

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(
            Dynamics(start, step, observe),
            {"x": START, "y": START, "finished": False},
            box([-EDGE, -EDGE], [EDGE, EDGE]),
            actions=5,
            protocol=CATALOGUE["grnm/RewardField-v0"].protocol,
            render_mode=render_mode,
        )

    def draw(self) -> np.ndarray:
        canvas = Canvas((-EDGE - 6, -EDGE - 6), (EDGE + 6, EDGE + 6))
        corners = [(-EDGE, -EDGE), (EDGE, -EDGE), (EDGE, EDGE), (-EDGE, EDGE), (-EDGE, -EDGE)]
        canvas.line(corners, 0.4, GREY)
        for x, y, value in DISCS:
            colour = GREEN if value == LAST_VALUE else YELLOW
            canvas.disc((x, y), 2 * DISC_RADIUS, blend(PAPER, colour, 0.25))
            canvas.disc((x, y), DISC_RADIUS, colour)
            canvas.text((x, y + (4.2 if value == LAST_VALUE or y < 0 else -4.4)), f"{value:g}", 13)
        canvas.disc((self.state["x"], self.state["y"]), 1.4, PAPER)
        canvas.disc((self.state["x"], self.state["y"]), 1.1, ORANGE)
        return canvas.frame()


RewardFieldVector = RewardField.vector
