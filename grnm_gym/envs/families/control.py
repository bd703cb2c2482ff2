"""Generated control tasks for neural learners: how a body is steered, seen and paid."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.envs.base import CompiledEnv, box
from grnm_gym.envs.catalogue import Protocol
from grnm_gym.envs.dynamics import Dynamics
from grnm_gym.envs.families.bodies import SLOTS, move, place

_PLAIN_BODY: dict[str, Any] = {
    **dict.fromkeys(["position", "velocity", "control"], np.zeros(SLOTS)),
    "angle": np.zeros(2),
    **dict.fromkeys(["kind", "falls", "tick"], 0),
    **dict.fromkeys(["joints", "payday"], 1),
    **dict.fromkeys(["power", "gravity", "coupling", "damping", "gusts", "size", "scatter"], 0.0),
    **dict.fromkeys(["first_angle", "shaping", "bonus", "wage", "effort", "owed"], 0.0),
    **dict.fromkeys(["lag", "unit"], 1.0),
}


@inlined
def start(body: Record, world: np.ndarray) -> None:
    body.tick, body.owed = 0, 0.0
    place(body)


@inlined
def steer(body: Record, action: np.ndarray, world: np.ndarray) -> tuple[float, bool]:
    """What is earned is paid a share at a time, on paydays, and all at termination."""
    for joint in range(body.joints):
        body.control[joint] = action[joint]
        body.owed -= body.effort * action[joint] ** 2 / body.joints
    earned, terminated = move(body)
    body.tick, body.owed = body.tick + 1, body.owed + earned + body.wage
    paid = body.owed if terminated else body.owed / body.lag * (body.tick % body.payday == 0)
    body.owed -= paid
    return body.unit * paid, terminated


@inlined
def choose(body: Record, action: int, world: np.ndarray) -> tuple[float, bool]:
    return steer(body, world[action], world)


@inlined
def observe(body: Record) -> tuple[float, ...]:
    x, v = body.position, body.velocity
    positions = (x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7])
    return positions + (v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7])  # noqa: RUF005


class ControlEnv(CompiledEnv):
    """A body with these fields. A discrete action works one joint at full power, or none."""

    def __init__(self, fields: Mapping[str, Any], discrete: bool, max_steps: int) -> None:
        state = _PLAIN_BODY | dict(fields)
        joints = np.eye(state["joints"])
        moves = np.vstack([0 * joints[0], joints, -joints])
        super().__init__(
            Dynamics(start, choose if discrete else steer, observe),
            state,
            box([-np.inf] * 2 * SLOTS, [np.inf] * 2 * SLOTS),
            len(moves) if discrete else box([-1] * len(joints), [1] * len(joints)),
            moves,
            Protocol(100, max_steps),
        )
