"""Four further parameters of a linear learner. Each is from 0 to 1, and at 0 does nothing.

With n the updates so far of a state and action:

    bonus       actions are chosen by Q + 4 · bonus · mean|δ| / √(n + 0.1)
    averaging   each pair has its own learning rate, of at least n^(-1 / (2 · averaging))
    centring    this share of the mean reward is taken from each reward (Naik et al., 2024)
    optimism    rewards are lowered further, so that what is untried looks better
"""

import numpy as np

from grnm_gym.agents.linear import traces
from grnm_gym.agents.linear.traces import WIDTH, Weights
from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.lanes import as_float64, load, square_root, store
from grnm_gym.compiled.trig import exp, log

# Until rewards differ, nothing gives them a scale. A cost this small makes the learner explore
# meanwhile, and is lost in rounding beside any real reward.
TINY = 2.0**-200
_ERROR_RATE, _REWARD_RATE = 0.005, 0.001
_LARGEST_LEAP = 10.0
_DEAREST_STEP = 0.1  # as a share of the range of rewards

LEVER_FIELDS = [
    ("error_size", np.float64),  # mean |δ|
    ("error_weight", np.float64),  # the sum of the weights in that mean
    ("rewards_seen", np.float64),
    ("first_reward", np.float64),
    ("mean_excess", np.float64),  # the mean reward, less the first
    ("best_excess", np.float64),
    ("worst_excess", np.float64),
    ("last_hope", np.float64),
    ("has_scale", np.bool_),  # whether anything but TINY has been learned
    ("has_ended", np.bool_),
    ("has_gone_on", np.bool_),
]


@inlined
def note_error(learner: Record, td_error: float) -> None:
    """Keep mean |δ|. It stays above 0, so that the bonus breaks ties before any reward."""
    learner.error_size += _ERROR_RATE * (abs(td_error) + TINY * TINY - learner.error_size)
    learner.error_weight += _ERROR_RATE * (1.0 - learner.error_weight)


@inlined
def add_bonus(learner: Record) -> None:
    """Set `learner.scores` to the values of the appraised state's actions, with their bonuses."""
    size = learner.bonus * (4.0 * learner.error_size / max(learner.error_weight, _ERROR_RATE))
    for first in range(0, len(learner.scores), WIDTH):
        visits = load(learner.tries, first, WIDTH) * (1.0 / len(learner.active))
        novelty = as_float64(1.0 / square_root(visits + 0.1))
        store(learner.scores, first, load(learner.values, first, WIDTH) + size * novelty)


@inlined
def averaged_rate(learner: Record) -> float:
    """The learning rate for an update that has been counted. At one half it is a plain mean."""
    if learner.alpha * learner.alpha * learner.updates >= 1:
        return learner.alpha  # since it is at least 1 / √n, which averaging never exceeds
    return max(learner.alpha, exp(max(-0.5 * log(learner.updates) / learner.averaging, -700.0)))


@inlined
def shaped_reward(
    learner: Record, table: Weights, readings: Record, reward: float, terminated: bool
) -> float:
    """The reward to learn from, after centring and optimism.

    Taking a constant from every reward leaves the best policy alone only if no step terminates
    or all do. So centring stops for good once both kinds of step have been seen.
    """
    if learner.rewards_seen == 0:
        learner.first_reward = reward
    was_centred = not (learner.has_ended and learner.has_gone_on) and learner.rewards_seen > 0
    learner.has_ended |= terminated
    learner.has_gone_on |= not terminated
    centring = 0.0 if learner.has_ended and learner.has_gone_on else learner.centring
    excess, mean_reward = reward - learner.first_reward, learner.first_reward + learner.mean_excess

    learner.rewards_seen += 1
    rate = max(1.0 / learner.rewards_seen, _REWARD_RATE)
    learner.mean_excess += rate * (excess - learner.mean_excess)
    learner.mean_excess = learner.mean_excess if abs(learner.mean_excess) > 1e-200 else 0.0
    learner.best_excess = max(learner.best_excess, excess)
    learner.worst_excess = min(learner.worst_excess, excess)
    shift = (1.0 - centring) * learner.first_reward - centring * learner.mean_excess
    # At an optimism of one half, the best reward so far comes to 0. Past that, even it costs.
    hope = min(2.0 * learner.optimism, 1.0) * max(learner.best_excess + shift, 0.0) + TINY
    span = learner.best_excess - learner.worst_excess
    hope += max(2.0 * learner.optimism - 1.0, 0.0) * _DEAREST_STEP * span

    # The values mark where the learner has been, in units of what a step has cost. When that
    # unit leaps, they must follow it, or the learner would explore the same ground again.
    factor = 1.0
    if not learner.has_scale and (excess != 0 or centring != 1):
        cost = -mean_reward if centring == 0 else hope - shift
        learner.has_scale, factor = True, max(cost, 0.0) / TINY
    elif was_centred and centring == 0 and learner.centring == 1:
        factor = min(max(-mean_reward / max(learner.last_hope, TINY), 1.0), _LARGEST_LEAP)
    if factor != 1 and learner.rewards_seen > 1:
        traces.rescale(learner, table, readings, factor)
        learner.error_size *= factor
    learner.last_hope = hope
    # Uncentred, this is the same as starting every value at `hope`, and changes no policy.
    share = 1.0 if terminated else centring + (1.0 - centring) * (1.0 - learner.gamma)
    return excess + shift - share * hope
