"""The record through which a neural learner and one of its envs pass each other a step."""

import numpy as np

from grnm_gym.checks import MAX_NEURAL_CONTROLS, MAX_NEURAL_OBSERVATION

# Sized for the largest spaces, so that one kernel serves every env.
SLOT = np.dtype(
    [
        # Written by the env.
        ("reward", np.float64),
        ("terminated", np.bool_),
        ("truncated", np.bool_),
        ("skipped", np.bool_),  # the env spent this step on a reset, and ignored the action
        ("seen", np.float64, (MAX_NEURAL_OBSERVATION,)),  # the observation to act on next
        ("final", np.float64, (MAX_NEURAL_OBSERVATION,)),  # the last one, if the episode ended
        # Written by the learner.
        ("action", np.float64, (MAX_NEURAL_CONTROLS,)),
        ("length", np.int64),  # of the episode, before this step
        # For the learner alone.
        ("total", np.float64),
        ("discounted", np.float64),
        ("log_prob", np.float64),
        ("drawn", np.float32, (MAX_NEURAL_CONTROLS,)),  # the action, before it was clipped
        ("before", np.float64, (MAX_NEURAL_OBSERVATION,)),  # the observation that it acted on
        ("shown", np.float32, (MAX_NEURAL_OBSERVATION,)),  # the same, as the network got it
    ],
    align=True,
)
