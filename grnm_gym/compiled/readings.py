"""What a learner shows of itself, and a modulator's signals read. Neither knows the other."""

import numpy as np

PARAMETERS = ("alpha", "gamma", "lam", "epsilon")

# What a signal needs, beyond the env's stream. A learner keeps only what is asked for.
TD_ERROR, NORMS, VISITS = 1, 2, 4

READINGS = [
    ("td_error", np.float64),  # δ of the last update
    # NORMS: products of the weight vector w and the trace vector e.
    ("w_dot_e", np.float64),
    ("e_dot_e", np.float64),
    ("w_dot_w", np.float64),
    ("trace_sum", np.float64),
    ("weight_count", np.float64),
    # VISITS: means over the features of the state and action that the next update is for.
    ("visits", np.float64),
    ("trace_here", np.float64),
]
