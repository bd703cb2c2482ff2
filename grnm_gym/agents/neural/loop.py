"""The one loop of a neural learner's life: act, let the envs step, remember, and update.

It is a kernel that returns whenever it needs Python, and goes on from there when called again.
It steps a compiled env through that env's own kernel, and returns to have any other env stepped.
So each algorithm is compiled once for all envs, and gives the same life either way.
"""

import functools
from collections.abc import Callable
from types import ModuleType

import numpy as np

from grnm_gym.agents.neural.inputs import scaled, track_observations, track_returns
from grnm_gym.agents.neural.matrices import NO_MEMORY
from grnm_gym.agents.neural.mlp import NO_LAYERS
from grnm_gym.agents.neural.state import EPISODE, LEARNER, STEP
from grnm_gym.compiled.jit import Record, inlined, records
from grnm_gym.compiled.linking import call_at, linked
from grnm_gym.compiled.slots import SLOT

# What the loop does next.
BEGIN, ACT, ABSORB, UPDATE = range(4)
# Why it returned.
STEP_ENVS, PAUSED, RESTING, DONE, BAD_NUMBER = range(5)

NEVER = 2**62
# The envs' part of the loop's arguments, when Python steps them.
NO_KERNEL = (0, np.zeros(0, np.uint8), np.zeros((0, 0)), 0)
# The loop rests after this many rows times parameters, tens of milliseconds, to let Ctrl-C through.
_EFFORT_PER_CALL = 1_000_000_000
LARGEST = float(np.finfo(np.float32).max)


@inlined
def _fits(learner: Record, observation: np.ndarray) -> bool:
    if learner.states:
        state = observation[0] - learner.first_state
        return 0 <= state < learner.states and state == np.floor(state)
    fits = True
    for axis in range(learner.observed):
        fits &= abs(observation[axis]) <= LARGEST
    return fits


@inlined
def _sound(learner: Record, slots: np.ndarray) -> bool:
    """Whether the envs gave numbers that can be learned from."""
    sound = True
    for env in range(len(slots)):
        slot = slots[env]
        sound &= _fits(learner, slot.seen) and abs(slot.reward) <= LARGEST
        if slot.terminated or slot.truncated:
            sound &= _fits(learner, slot.final)
    return sound


@inlined
def _keep_count(learner: Record, slots: np.ndarray, log: np.ndarray) -> None:
    for env in range(len(slots)):
        slot = slots[env]
        if slot.skipped:
            continue
        learner.steps += 1
        slot.total, slot.length = slot.total + slot.reward, slot.length + 1
        if slot.terminated or slot.truncated:
            entry = log[learner.logged]
            entry.total, entry.length, entry.end = slot.total, slot.length, learner.steps
            learner.logged, learner.episodes = learner.logged + 1, learner.episodes + 1
            slot.total, slot.length, slot.discounted = 0.0, 0, 0.0
    spent = max(learner.steps / learner.step_budget, learner.episodes / learner.episode_budget)
    learner.progress = min(spent, 1.0)


@inlined
def _look(learner: Record, slots: np.ndarray) -> None:
    for env in range(len(slots)):
        slot = slots[env]
        for axis in range(learner.observed):
            slot.before[axis] = slot.seen[axis]
            slot.shown[axis] = scaled(learner, slot.seen[axis], axis)


@functools.cache
def loop_for(rules: ModuleType) -> Callable[..., int]:
    """The loop's kernel, for `policy_gradient` or `q_learning`."""
    act, remember, appraise, update = rules.act, rules.remember, rules.appraise, rules.update

    def neural_learning_loop(
        learners: np.ndarray,
        layers: np.ndarray,
        memory: np.ndarray,
        table: np.ndarray,
        steps: np.ndarray,
        order: np.ndarray,
        log: np.ndarray,
        slots: np.ndarray,
        stepper: int,
        states: np.ndarray,
        world: np.ndarray,
        limit: int,
    ) -> int:
        learner, envs = learners[0], len(slots)
        learner.effort = 0
        while not learner.diverged:
            if learner.effort > _EFFORT_PER_CALL:
                return RESTING
            if learner.phase == UPDATE:
                if update(learner, layers, memory, envs, table, steps, order):
                    learner.phase, learner.collected = ACT, 0
            elif learner.phase == ACT:
                unfinished = learner.whole_rollouts and learner.collected > 0
                if learner.progress >= 1 and not unfinished:
                    return DONE
                if learner.wanted > len(steps) or learner.logged + envs > len(log):
                    return RESTING
                act(learner, layers, memory, slots)
                if learner.diverged:
                    return DONE
                learner.phase = ABSORB
                learner.effort += 8 * envs * learner.size
                if stepper == 0:
                    return STEP_ENVS
                call_at(stepper, (slots, states, world, limit))
            else:
                if not _sound(learner, slots):
                    return BAD_NUMBER
                if learner.learning and learner.norm_obs:
                    track_observations(learner, slots)
                due = False
                if learner.phase == ABSORB:
                    if learner.learning and learner.norm_reward:
                        track_returns(learner, slots)
                    _keep_count(learner, slots, log)
                    if learner.learning:
                        due = remember(learner, layers, memory, slots, table, steps)
                        due |= learner.progress >= 1 and not learner.whole_rollouts
                        learner.collected += 1
                _look(learner, slots)
                learner.phase = ACT
                if due:
                    appraise(learner, layers, memory, slots, table, steps)
                    learner.phase, learner.epoch, learner.cursor = UPDATE, 0, 0
                    if learner.steps >= learner.pause_at:
                        return PAUSED
        return DONE

    stores = (np.zeros((1, 1), np.float32), records(STEP), np.zeros(1, np.int64), records(EPISODE))
    examples = (records(LEARNER), NO_LAYERS, NO_MEMORY, *stores, records(SLOT), *NO_KERNEL)
    return linked(neural_learning_loop, *examples, variant=rules.__name__, nogil=True)
