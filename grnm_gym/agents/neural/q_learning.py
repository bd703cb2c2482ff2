"""The rules of DQN (Mnih et al. 2015), in SB3's form.

The replay buffer is a ring of unscaled steps. They are scaled as they are drawn.
"""

import math

import numpy as np

from grnm_gym.agents.neural.inputs import feed, scaled_reward
from grnm_gym.agents.neural.layout import CHUNK, GRADIENT, TARGET
from grnm_gym.agents.neural.mlp import backward, descend, forward
from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import below, random


@inlined
def _best(memory: np.ndarray, values: int, choices: int) -> int:
    best = 0
    for choice in range(1, choices):
        best = choice if memory[values + choice] > memory[values + best] else best
    return best


@inlined
def act(learner: Record, layers: np.ndarray, memory: np.ndarray, slots: np.ndarray) -> None:
    """Give each env an ε-greedy action. As in SB3, one coin decides for all of them."""
    warming_up = learner.learning and learner.steps < learner.learning_starts
    exploring = not learner.deterministic and (
        warming_up or random(learner) < learner.exploration_rate
    )
    for first in range(0, len(slots), CHUNK):
        rows = min(CHUNK, len(slots) - first)
        if not exploring:
            for row in range(rows):
                feed(learner, layers[0], memory, row, slots[first + row].shown, False)
            forward(layers, memory, 0, rows, 0)
        for row in range(rows):
            if exploring:
                action = below(learner, learner.choices)
            else:
                values = layers[layers[0].head].result + row * learner.choices
                action = _best(memory, values, learner.choices)
                learner.diverged |= not math.isfinite(memory[values + action])
            slot = slots[first + row]
            slot.drawn[0], slot.action[0] = action, action + learner.first_choice


@inlined
def remember(
    learner: Record,
    layers: np.ndarray,
    memory: np.ndarray,
    slots: np.ndarray,
    table: np.ndarray,
    steps: np.ndarray,
) -> bool:
    """Store each env's step, move the target and ε on, and return whether an update is due."""
    envs, observed = len(slots), learner.observed
    capacity = max(learner.buffer_size // envs, 1) * envs
    for env in range(envs):
        slot, index = slots[env], learner.position
        if slot.skipped:
            continue
        following = slot.final if slot.terminated or slot.truncated else slot.seen
        for axis in range(observed):
            table[index, axis] = slot.before[axis]
            table[index, observed + 1 + axis] = following[axis]
        table[index, observed] = slot.drawn[0]
        step = steps[index]
        step.reward = step.raw_reward = slot.reward
        step.terminated, step.truncated = slot.terminated, slot.truncated
        learner.stored = max(learner.stored, index + 1)
        learner.position = index + 1 if index + 1 < capacity else 0
    learner.wanted = min(learner.stored + envs, capacity)

    learner.rounds += 1
    if learner.rounds % max(learner.target_update_interval // envs, 1) == 0:
        tau, target = np.float32(learner.tau), TARGET * learner.size
        keep = np.float32(1 - learner.tau)
        for index in range(learner.size):
            at = np.uint64(target + index)
            memory[at] = keep * memory[at] + tau * memory[index]
    learner.exploration_rate = learner.exploration_final_eps
    if learner.progress < learner.exploration_fraction:
        left = 1 - learner.progress / learner.exploration_fraction
        fall = learner.exploration_initial_eps - learner.exploration_final_eps
        learner.exploration_rate += left * fall
    return learner.collected + 1 >= learner.train_freq


@inlined
def appraise(
    learner: Record,
    layers: np.ndarray,
    memory: np.ndarray,
    slots: np.ndarray,
    table: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Nothing needs to be worked out before an update."""


@inlined
def update(
    learner: Record,
    layers: np.ndarray,
    memory: np.ndarray,
    envs: int,
    table: np.ndarray,
    steps: np.ndarray,
    order: np.ndarray,
) -> bool:
    """Take a gradient step on Huber's loss, and return whether the update is complete."""
    due = learner.gradient_steps if learner.gradient_steps >= 0 else learner.collected * envs
    if learner.steps <= learner.learning_starts or learner.stored == 0 or learner.epoch >= due:
        return True
    if learner.epoch == 0:
        learner.value_loss = learner.terms = 0.0
    count, choices, outputs = learner.batch_size, learner.choices, layers[layers[0].head].result
    for first in range(0, count, CHUNK):
        rows = min(CHUNK, count - first)
        for row in range(rows):
            order[row] = below(learner, learner.stored)
        for row in range(rows):
            feed(learner, layers[0], memory, row, table[order[row], learner.observed + 1 :], True)
        forward(layers, memory, 0, rows, TARGET * learner.size)
        for row in range(rows):
            step, values = steps[order[row]], outputs + row * choices
            future = 0.0 if step.terminated else memory[values + _best(memory, values, choices)]
            learner.targets[row] = scaled_reward(learner, step.reward) + learner.gamma * future
            feed(learner, layers[0], memory, row, table[order[row], 0:], True)
        forward(layers, memory, 0, rows, 0)
        for row in range(rows):
            values, action = outputs + row * choices, int(table[order[row], learner.observed])
            error = memory[values + action] - learner.targets[row]
            slope = min(max(error, -1.0), 1.0)
            learner.value_loss += slope * (error - slope / 2)
            for choice in range(choices):
                memory[values + choice] = slope / count if choice == action else 0.0
        backward(layers, memory, 0, rows, GRADIENT * learner.size, first > 0)
    # Huber's loss has a bounded slope, so the gradient alone would not show an infinite value.
    learner.diverged |= not math.isfinite(learner.value_loss)
    if not learner.diverged:
        descend(learner, memory)
    learner.terms += count
    learner.effort += (count + CHUNK) * learner.size
    learner.epoch += 1
    return learner.epoch >= due
