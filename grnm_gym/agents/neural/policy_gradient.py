"""The rules of PPO (Schulman et al. 2017) and A2C (Mnih et al. 2016), in SB3's form.

A rollout is stored step by step, with one row for each env at each step.
"""

import math

import numpy as np

from grnm_gym.agents.neural.inputs import feed, scaled_reward
from grnm_gym.agents.neural.layout import CHUNK, GRADIENT
from grnm_gym.agents.neural.mlp import backward, descend, forward
from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import below, random

_HALF_LOG_TAU = 0.5 * math.log(2 * math.pi)


@inlined
def _softmax(learner: Record, memory: np.ndarray, logits: int) -> float:
    """Fill `chances`, and return the logarithm of the sum of the logits' exponentials."""
    best = 0
    for choice in range(1, learner.choices):
        best = choice if memory[logits + choice] > memory[logits + best] else best
    top, mass = np.float64(memory[logits + best]), 0.0
    for choice in range(learner.choices):
        learner.chances[choice] = math.exp(memory[logits + choice] - top)
        mass += learner.chances[choice]
    for choice in range(learner.choices):
        learner.chances[choice] /= mass
    return top + math.log(mass)


@inlined
def _choose(learner: Record, memory: np.ndarray, logits: int, slot: Record) -> None:
    normalizer, action = _softmax(learner, memory, logits), 0
    if learner.deterministic:
        for choice in range(learner.choices):
            action = choice if memory[logits + choice] > memory[logits + action] else action
    else:
        rest = random(learner) - learner.chances[0]
        while rest >= 0 and action < learner.choices - 1:
            action += 1
            rest -= learner.chances[action]
    slot.drawn[0], slot.action[0] = action, action + learner.first_choice
    slot.log_prob = memory[logits + action] - normalizer


@inlined
def _steer(learner: Record, memory: np.ndarray, means: int, slot: Record) -> None:
    slot.log_prob = 0.0
    for axis in range(learner.controls):
        log_std, noise = np.float64(memory[learner.log_std + axis]), 0.0
        if not learner.deterministic:  # Box and Muller's normal variate
            noise = math.sqrt(-2 * math.log(1 - random(learner)))
            noise *= math.cos(2 * math.pi * random(learner))
        std = math.exp(log_std)
        slot.drawn[axis] = memory[means + axis] + std * noise
        z = (np.float64(slot.drawn[axis]) - memory[means + axis]) / std
        slot.log_prob += -0.5 * z * z - log_std - _HALF_LOG_TAU
        slot.action[axis] = min(max(slot.drawn[axis], learner.low[axis]), learner.high[axis])


@inlined
def act(learner: Record, layers: np.ndarray, memory: np.ndarray, slots: np.ndarray) -> None:
    """Give each env an action."""
    head = layers[layers[0].head]
    for first in range(0, len(slots), CHUNK):
        rows = min(CHUNK, len(slots) - first)
        for row in range(rows):
            feed(learner, layers[0], memory, row, slots[first + row].shown, False)
        forward(layers, memory, 0, rows, 0)
        for row in range(rows):
            slot, outputs = slots[first + row], head.result + row * head.outputs
            if learner.choices:
                _choose(learner, memory, outputs, slot)
            else:
                _steer(learner, memory, outputs, slot)
            learner.diverged |= not math.isfinite(slot.log_prob)


@inlined
def _values(learner: Record, layers: np.ndarray, memory: np.ndarray, rows: int) -> int:
    """Run the critic on the rows that have been fed, and return where its outputs are."""
    forward(layers, memory, learner.critic, rows, 0)
    return layers[layers[learner.critic].head].result


@inlined
def remember(
    learner: Record,
    layers: np.ndarray,
    memory: np.ndarray,
    slots: np.ndarray,
    table: np.ndarray,
    steps: np.ndarray,
) -> bool:
    """Store the step that each env has taken, and return whether the rollout is complete."""
    if learner.collected == 0:
        learner.stored = 0
    for env in range(len(slots)):
        slot, index = slots[env], learner.stored + env
        for axis in range(learner.observed):
            table[index, axis] = slot.shown[axis]
        for axis in range(learner.controls):
            table[index, learner.observed + axis] = slot.drawn[axis]
        step = steps[index]
        step.reward, step.log_prob = scaled_reward(learner, slot.reward), slot.log_prob
        step.terminated, step.truncated = slot.terminated, slot.truncated
        step.skipped, step.next_value, step.raw_reward = slot.skipped, 0, slot.reward
        if slot.truncated and not slot.terminated:
            feed(learner, layers[0], memory, 0, slot.final, True)
            step.next_value = memory[_values(learner, layers, memory, 1)]
    learner.stored += len(slots)
    learner.wanted = learner.stored + len(slots)
    return learner.collected + 1 >= learner.n_steps


@inlined
def _estimate_advantages(learner: Record, envs: int, steps: np.ndarray) -> None:
    """GAE (Schulman et al. 2016). A time-out is bootstrapped, and ends the sum."""
    for env in range(envs):
        advantage = 0.0
        for index in range(learner.stored - envs + env, -1, -envs):
            step = steps[index]
            if step.terminated or step.truncated:
                advantage = 0.0
            delta = step.reward + learner.gamma * step.next_value - step.value
            advantage = delta + learner.gamma * learner.gae_lambda * advantage
            step.advantage = advantage


@inlined
def appraise(
    learner: Record,
    layers: np.ndarray,
    memory: np.ndarray,
    slots: np.ndarray,
    table: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Run the critic over the whole rollout, and over where each env now stands."""
    stored, envs = learner.stored, len(slots)
    for first in range(0, stored + envs, CHUNK):
        rows = min(CHUNK, stored + envs - first)
        for index in range(first, first + rows):
            seen = table[index] if index < stored else slots[index - stored].shown[:]
            feed(learner, layers[0], memory, index - first, seen, False)
        values = _values(learner, layers, memory, rows)
        for index in range(first, first + rows):
            if index < stored:
                steps[index].value = memory[values + index - first]
            if index >= envs:
                earlier = steps[index - envs]
                if not (earlier.terminated or earlier.truncated):
                    earlier.next_value = memory[values + index - first]
    _estimate_advantages(learner, envs, steps)


@inlined
def _surrogate_slope(learner: Record, advantage: float, log_ratio: float) -> float:
    """The derivative of the policy's loss by the logarithm of the action's probability."""
    if not learner.proximal:
        return -advantage
    ratio = math.exp(log_ratio)
    learner.approx_kl += ratio - 1 - log_ratio
    clipped = min(max(ratio, 1 - learner.clip_range), 1 + learner.clip_range)
    return 0.0 if advantage * clipped < advantage * ratio else -advantage * ratio


@inlined
def _categorical_errors(
    learner: Record,
    memory: np.ndarray,
    logits: int,
    action: int,
    old_log_prob: float,
    advantage: float,
    share: float,
) -> None:
    """Write the loss's derivatives over one sample's logits."""
    normalizer, entropy = _softmax(learner, memory, logits), 0.0
    for choice in range(learner.choices):
        entropy -= learner.chances[choice] * (memory[logits + choice] - normalizer)
    slope = _surrogate_slope(
        learner, advantage, memory[logits + action] - normalizer - old_log_prob
    )
    for choice in range(learner.choices):
        chance, log_chance = learner.chances[choice], memory[logits + choice] - normalizer
        error = slope * ((choice == action) - chance)
        memory[logits + choice] = share * (
            error + learner.ent_coef * chance * (log_chance + entropy)
        )
    learner.entropy += entropy


@inlined
def _gaussian_errors(
    learner: Record,
    memory: np.ndarray,
    means: int,
    action: np.ndarray,
    old_log_prob: float,
    advantage: float,
    share: float,
) -> None:
    """Write the loss's derivatives over one sample's means, and add those by `log_std`."""
    log_prob = 0.0
    for axis in range(learner.controls):
        z = (np.float64(action[axis]) - memory[means + axis]) * learner.precision[axis]
        log_prob += -0.5 * z * z - memory[learner.log_std + axis] - _HALF_LOG_TAU
        learner.entropy += 0.5 + memory[learner.log_std + axis] + _HALF_LOG_TAU
    slope = _surrogate_slope(learner, advantage, log_prob - old_log_prob)
    gradient = GRADIENT * learner.size + learner.log_std
    for axis in range(learner.controls):
        z = (np.float64(action[axis]) - memory[means + axis]) * learner.precision[axis]
        memory[means + axis] = share * slope * z * learner.precision[axis]
        memory[gradient + axis] += share * (slope * (z * z - 1) - learner.ent_coef)


@inlined
def _value_error(learner: Record, step: Record, value: float) -> float:
    """The derivative of the critic's squared error, whose estimate may be clipped."""
    change = np.float64(value) - step.value
    clipped = min(max(change, -learner.clip_range_vf), learner.clip_range_vf)
    error = clipped - step.advantage
    learner.value_loss += error * error
    return 0.0 if abs(change) > learner.clip_range_vf else 2 * learner.vf_coef * error


@inlined
def _find_gradient(
    learner: Record,
    layers: np.ndarray,
    memory: np.ndarray,
    table: np.ndarray,
    steps: np.ndarray,
    batch: np.ndarray,
) -> None:
    """The gradient of the mean loss over one minibatch, given as indices."""
    count, mean, scale = len(batch), 0.0, 1.0
    share, shift, head = 1 / count, GRADIENT * learner.size, layers[layers[0].head]
    if learner.normalize_advantage and count > 1:
        squares = 0.0
        for i in range(count):
            mean += share * steps[batch[i]].advantage
        for i in range(count):
            squares += (steps[batch[i]].advantage - mean) ** 2
        scale = 1 / (math.sqrt(squares / (count - 1)) + 1e-8)
    for axis in range(0 if learner.choices else learner.controls):
        learner.precision[axis] = math.exp(-np.float64(memory[learner.log_std + axis]))
        memory[shift + learner.log_std + axis] = 0
    for first in range(0, count, CHUNK):
        rows = min(CHUNK, count - first)
        for row in range(rows):
            feed(learner, layers[0], memory, row, table[batch[first + row]], False)
        forward(layers, memory, 0, rows, 0)
        for row in range(rows):
            step, action = steps[batch[first + row]], table[batch[first + row], learner.observed :]
            at, old = head.result + row * head.outputs, step.log_prob
            advantage = (step.advantage - mean) * scale
            if learner.choices:
                _categorical_errors(learner, memory, at, int(action[0]), old, advantage, share)
            else:
                _gaussian_errors(learner, memory, at, action, old, advantage, share)
        backward(layers, memory, 0, rows, shift, first > 0)
        values = _values(learner, layers, memory, rows)
        for row in range(rows):
            step = steps[batch[first + row]]
            memory[values + row] = share * _value_error(learner, step, memory[values + row])
        backward(layers, memory, learner.critic, rows, shift, first > 0)
    learner.terms += count
    learner.effort += count * learner.size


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
    """Learn from the next minibatch, and return whether the update is complete."""
    if learner.cursor == 0:
        if learner.epoch == 0:
            _estimate_advantages(learner, envs, steps)  # γ, λ or the rewards may have been changed.
        learner.approx_kl = learner.entropy = learner.value_loss = learner.terms = 0.0
        learner.samples = 0
        for index in range(learner.stored):  # Fisher and Yates's shuffle, from the inside out
            if not steps[index].skipped:
                place = below(learner, learner.samples + 1)
                order[learner.samples] = order[place]
                order[place] = index
                learner.samples += 1
        if learner.samples == 0:
            return True
    start, divergence = learner.cursor, learner.approx_kl
    end = min(start + learner.batch_size, learner.samples)
    _find_gradient(learner, layers, memory, table, steps, order[start:end])
    if (learner.approx_kl - divergence) / (end - start) > 1.5 * learner.target_kl:
        return True
    descend(learner, memory)
    learner.cursor = end
    if end == learner.samples:
        learner.epoch, learner.cursor = learner.epoch + 1, 0
    return learner.epoch >= learner.n_epochs
