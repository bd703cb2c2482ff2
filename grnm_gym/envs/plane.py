"""Random tasks for a point on a plane, easy enough for a neural learner's first 20,000 steps.

A state is a row of (x, y, x velocity, y velocity, steps into the episode).
"""

from __future__ import annotations

import math

import numpy as np

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import uniform

STATE = 5
CELLS = 4  # along each axis, for tasks that show only which cell the point is in
KINDS = ("balance", "reach", "seek", "track")

_NUMBERS = "push inertia lean noise spread step_reward goal_reward distance_cost reach"
PLANE = np.dtype(
    [
        *[(name, np.float64) for name in _NUMBERS.split()],
        ("mixing", np.float64, (4, 4)),
        *[(name, np.int64) for name in ("actions", "inputs", "deadly_edge", "cap")],
    ],
    align=True,
)


def draw(task: Record, kind: str, rng: np.random.Generator) -> None:
    """Fill a zeroed `PLANE` record with a random task of one of the `KINDS`."""

    def between(low: float, high: float) -> float:
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    inertia, speed = rng.uniform(0.3, 0.9), between(0.06, 0.2)
    settings: dict[str, float] = {"actions": 4, "inputs": 4, "spread": 0.1, "cap": between(80, 300)}
    if kind == "balance":  # stay on a hilltop
        inertia, speed = rng.uniform(0.8, 0.95), between(0.1, 0.3)
        lean = speed * (1 - inertia) * rng.uniform(0.3, 1)
        settings |= {"actions": rng.choice([2, 4]), "lean": lean, "deadly_edge": 1}
        settings |= {"step_reward": between(0.2, 2), "cap": between(150, 500)}
    elif kind == "reach":  # every step costs until the goal
        settings |= {"step_reward": -between(0.2, 2), "reach": between(0.15, 0.35)}
    elif kind == "seek":  # only the goal pays, and the edge ends the episode
        settings |= {"goal_reward": between(0.5, 5), "reach": between(0.2, 0.4), "deadly_edge": 1}
        settings |= {"inputs": rng.choice([4, CELLS**2])}
    else:  # distance from the goal costs
        settings |= {"distance_cost": between(0.1, 3), "spread": 0.8, "cap": between(30, 120)}
    push = speed * (1 - inertia)
    settings |= {"inertia": inertia, "push": push, "noise": push * between(0.2, 1.5)}
    for name, value in settings.items():
        task[name] = value
    task["mixing"] = rng.normal(size=(4, 4)) * between(0.3, 1.5) * [1, 1, 0.5 / speed, 0.5 / speed]


@inlined
def start(task: Record, state: np.ndarray, owner: Record) -> None:
    """Start an episode, with numbers from the owner's stream."""
    for axis in range(2):
        state[axis], state[2 + axis] = uniform(owner, -task.spread, task.spread), 0.0
    state[4] = 0.0


@inlined
def move(task: Record, state: np.ndarray, action: int, owner: Record) -> tuple[float, bool]:
    """Push along an axis. Return the reward, and whether the episode terminated."""
    fell = False
    for axis in range(task.actions // 2):
        push = task.push * (2 * (action % 2) - 1) if action // 2 == axis else 0.0
        force = push + task.lean * state[axis] + uniform(owner, -task.noise, task.noise)
        state[2 + axis] = task.inertia * state[2 + axis] + force
        state[axis] += state[2 + axis]
        if abs(state[axis]) > 1:
            state[axis], state[2 + axis], fell = math.copysign(1, state[axis]), 0.0, True
    state[4] += 1
    distance = math.sqrt((state[0] - 0.6) ** 2 + (state[1] - 0.6) ** 2)
    arrived = distance < task.reach
    reward = task.step_reward - task.distance_cost * distance + task.goal_reward * arrived
    return reward, arrived or (fell and task.deadly_edge == 1)


@inlined
def observe(task: Record, state: np.ndarray, seen: np.ndarray) -> None:
    """Write a random linear mix of the state, or the cell as one-hot."""
    if task.inputs == 4:
        for i in range(4):
            seen[i] = 0.0
            for k in range(4):
                seen[i] += task.mixing[i, k] * state[k]
    else:
        column, row = int((state[0] + 1) * 0.499 * CELLS), int((state[1] + 1) * 0.499 * CELLS)
        for i in range(CELLS**2):
            seen[i] = 1.0 if i == row * CELLS + column else 0.0
