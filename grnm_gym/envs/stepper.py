"""The kernel through which a neural learner steps copies of a compiled env without Python."""

import numpy as np

from grnm_gym.compiled.jit import records
from grnm_gym.compiled.linking import own_address
from grnm_gym.compiled.slots import SLOT
from grnm_gym.envs.dynamics import Dynamics, write_observation


def stepper_address(dynamics: Dynamics, state: np.dtype, action: int | np.ndarray) -> int:
    """Where to call a kernel that steps one env for each slot, and restarts those that end.

    It takes the slots, the envs' states as bytes, the world, and the step that truncates.

    Args:
        dynamics: An env's rules.
        state: The type of its state record.
        action: An example of its actions.
    """
    start, step, observe = dynamics.start, dynamics.step, dynamics.observe
    size = len(action) if isinstance(action, np.ndarray) else 0

    def learner_step(slots: np.ndarray, data: np.ndarray, world: np.ndarray, limit: int) -> int:
        states = data.view(state)
        for env in range(len(slots)):
            slot = slots[env]
            if size:  # a constant, so only one branch is compiled
                slot.reward, slot.terminated = step(states[env], slot.action[:size], world)
            else:
                slot.reward, slot.terminated = step(states[env], int(slot.action[0]), world)
            slot.truncated = slot.length + 1 == limit
            if slot.terminated or slot.truncated:
                write_observation(observe(states[env]), slot.final, 0)
                start(states[env], world)
            write_observation(observe(states[env]), slot.seen, 0)
        return own_address()

    no_envs = (records(SLOT, 0), np.zeros(0, np.uint8), np.zeros((0, 0)), 0)
    return dynamics.kernel(learner_step, *no_envs, variant=f"{state} {size}")(*no_envs)
