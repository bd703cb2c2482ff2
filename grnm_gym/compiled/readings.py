"""What a learner shows of itself, and a modulator's signals read. Neither knows the other."""

import numpy as np

PARAMETERS = ("alpha", "gamma", "lam", "epsilon")
# What our linear learners have besides. Each does nothing at 0.
LEVERS = ("bonus", "averaging", "centring", "optimism")
TUNABLE = PARAMETERS + LEVERS

# What a signal needs, beyond the env's stream. A learner keeps only what is asked for.
TD_ERROR, NORMS, VISITS, FORESIGHT = 1, 2, 4, 8
MOVES = 16  # the env's states and actions, as numbers
LEVERED = 32  # no signal's need: the learner must keep what its levers use
TRACE_HERE = 64
# What only our own learners can give.
INTERNAL = NORMS | VISITS | FORESIGHT | TRACE_HERE

READINGS = [
    ("td_error", np.float64),  # δ of the last update
    # NORMS: products of the weight vector w and the trace vector e.
    ("w_dot_e", np.float64),
    ("e_dot_e", np.float64),
    ("w_dot_w", np.float64),
    ("trace_sum", np.float64),
    ("weight_count", np.float64),
    # VISITS, TRACE_HERE: means over the features of the state and action to be updated next.
    ("visits", np.float64),
    ("trace_here", np.float64),
    # FORESIGHT: the step that the next update is for, and the state s' that it led to.
    ("tabular", np.float64),
    ("move", np.float64),  # a number for its state and action
    ("outcome", np.float64),  # a number for s', or -1 after termination
    ("coming_error", np.float64),  # r + γ max Q(s', ·) - Q(s, a), with the last γ
    ("best_value", np.float64),  # max Q(s', ·)
    ("lead", np.float64),  # that, less the mean of Q(s', ·)
    ("best_visits", np.float64),  # of the first best action in s'
    ("best_trace", np.float64),
    ("fewest_visits", np.float64),  # of any action in s'
]
