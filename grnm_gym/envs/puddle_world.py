"""Puddle World (Boyan and Moore 1995)."""

import math

import numpy as np

from grnm_gym import checks
from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import uniform
from grnm_gym.compiled.trig import clip
from grnm_gym.envs.base import CompiledEnv, box
from grnm_gym.envs.catalogue import CATALOGUE
from grnm_gym.envs.drawing import BLUE, FAINT, GREEN, GREY, ORANGE, PAPER, Canvas, blend
from grnm_gym.envs.dynamics import Dynamics
from grnm_gym.envs.moves import heading

SIDE = 100.0
START = (20.0, 40.0)
GOAL_SUM = 190.0
NOISE = 0.1
PUDDLE_RADIUS = 10.0
# Each puddle surrounds a segment, level or upright: (x1, y1, x2, y2).
PUDDLES = ((10.0, 75.0, 45.0, 75.0), (45.0, 40.0, 45.0, 80.0))


@inlined
def _squared_distance(x: float, y: float, segment: tuple[float, float, float, float]) -> float:
    x1, y1, x2, y2 = segment
    across, along = x - clip(x, x1, x2), y - clip(y, y1, y2)
    return across * across + along * along


@inlined
def start(walker: Record, world: np.ndarray) -> None:
    walker.x, walker.y = START
    while walker.random_start:
        walker.x, walker.y = uniform(walker, 0.0, SIDE), uniform(walker, 0.0, SIDE)
        if walker.x + walker.y < GOAL_SUM:
            break


@inlined
def step(walker: Record, action: int, world: np.ndarray) -> tuple[float, bool]:
    right, up = heading(action)
    x = clip(walker.x + uniform(walker, -NOISE, NOISE) + right * walker.step_size, 0.0, SIDE)
    y = clip(walker.y + uniform(walker, -NOISE, NOISE) + up * walker.step_size, 0.0, SIDE)
    walker.x, walker.y = x, y
    nearest = min(_squared_distance(x, y, PUDDLES[0]), _squared_distance(x, y, PUDDLES[1]))
    depth = max(0.0, PUDDLE_RADIUS - math.sqrt(nearest))
    return -1.0 - (400 / SIDE) * depth, x + y >= GOAL_SUM


@inlined
def observe(walker: Record) -> tuple[float, float]:
    return walker.x, walker.y


class PuddleWorld(CompiledEnv):
    """Reach the far corner of a square, around two puddles.

    - **Actions:** 0 left, 1 right, 2 down, 3 up, each with noise within ±0.1 on both axes.
    - **Observation:** x and y in [0, 100].
    - **Reward:** -1, and a further -4 per unit of depth into a puddle (at most 10).
    - **Start:** (20, 40).
    - **End:** when x + y reaches 190.

    Args:
        step_size: The length of a move. Sutton's is 5.
        random_start: Start anywhere outside the goal.
        render_mode: None or "rgb_array".
    """

    def __init__(
        self, step_size: float = 1.0, random_start: bool = False, render_mode: str | None = None
    ) -> None:
        state = {
            "x": START[0],
            "y": START[1],
            "step_size": checks.positive("step_size", step_size),
            "random_start": checks.flag("random_start", random_start),
        }
        protocol = CATALOGUE["grnm/PuddleWorld-v0"].protocol
        super().__init__(
            Dynamics(start, step, observe),
            state,
            box([0, 0], [SIDE, SIDE]),
            actions=4,
            protocol=protocol._replace(best=None) if random_start or step_size != 1 else protocol,
            render_mode=render_mode,
        )

    def draw(self) -> np.ndarray:
        canvas = Canvas((-4, -4), (SIDE + 4, SIDE + 4))
        for depth in range(int(PUDDLE_RADIUS)):
            water = blend(PAPER, BLUE, 0.25 + 0.07 * depth)
            for x1, y1, x2, y2 in PUDDLES:
                canvas.line([(x1, y1), (x2, y2)], 2 * (PUDDLE_RADIUS - depth), water)
        canvas.polygon([(GOAL_SUM - SIDE, SIDE), (SIDE, SIDE), (SIDE, GOAL_SUM - SIDE)], GREEN)
        canvas.line([(0, 0), (SIDE, 0), (SIDE, SIDE), (0, SIDE), (0, 0)], 0.4, GREY)
        if not self.state["random_start"]:
            canvas.disc(START, 1.8, FAINT)
        canvas.disc((self.state["x"], self.state["y"]), 2.2, PAPER)
        canvas.disc((self.state["x"], self.state["y"]), 1.8, ORANGE)
        return canvas.frame()


PuddleWorldVector = PuddleWorld.vector
