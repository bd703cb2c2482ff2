"""From an env's numbers to a network's: `VecNormalize`'s running moments, and one-hot codes."""

import math

import numpy as np

from grnm_gym.compiled.jit import Record, inlined

EPSILON = 1e-8


@inlined
def _merged(
    mean: float, var: float, count: float, new_mean: float, new_var: float, new_count: int
) -> tuple[float, float]:
    """The mean and variance of two samples together (Chan, Golub and LeVeque)."""
    share, gap = new_count / (count + new_count), new_mean - mean
    return mean + gap * share, (var + gap * gap * share) * (1 - share) + new_var * share


@inlined
def track_observations(learner: Record, slots: np.ndarray) -> None:
    """Add what the envs now show to the running moments."""
    count = len(slots)
    for axis in range(learner.observed):
        mean = var = 0.0
        for env in range(count):
            mean += slots[env].seen[axis]
        mean /= count
        for env in range(count):
            var += (slots[env].seen[axis] - mean) ** 2
        learner.obs_mean[axis], learner.obs_var[axis] = _merged(
            learner.obs_mean[axis],
            learner.obs_var[axis],
            learner.obs_count,
            mean,
            var / count,
            count,
        )
        learner.obs_scale[axis] = 1 / math.sqrt(learner.obs_var[axis] + EPSILON)
    learner.obs_count += count


@inlined
def track_returns(learner: Record, slots: np.ndarray) -> None:
    """Add each env's discounted sum of rewards to the running moments."""
    for env in range(len(slots)):
        slot = slots[env]
        if not slot.skipped:
            slot.discounted = slot.discounted * learner.return_gamma + slot.reward
            learner.return_mean, learner.return_var = _merged(
                learner.return_mean,
                learner.return_var,
                learner.return_count,
                slot.discounted,
                0.0,
                1,
            )
            learner.return_count += 1


@inlined
def scaled_reward(learner: Record, reward: float) -> float:
    """A reward as the learner learns from it."""
    if not learner.norm_reward:
        return reward
    scaled = reward / math.sqrt(learner.return_var + EPSILON)
    return min(max(scaled, -learner.clip_reward), learner.clip_reward)


@inlined
def scaled(learner: Record, value: float, axis: int) -> float:
    """One number of an observation as the learner sees it."""
    if not learner.norm_obs:
        return value
    value = (value - learner.obs_mean[axis]) * learner.obs_scale[axis]
    return min(max(value, -learner.clip_obs), learner.clip_obs)


@inlined
def feed(
    learner: Record, layer: Record, memory: np.ndarray, row: int, numbers: np.ndarray, raw: bool
) -> None:
    """Make an observation one row of a first layer's input. A `raw` one is yet to be scaled."""
    start = layer.source + row * layer.source_stride
    if learner.states:
        for state in range(learner.states):
            memory[np.uint64(start + state)] = 0
        memory[start + int(numbers[0]) - learner.first_state] = 1
    else:
        for axis in range(learner.observed):
            value = numbers[axis]
            memory[np.uint64(start + axis)] = scaled(learner, value, axis) if raw else value
