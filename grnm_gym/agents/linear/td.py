"""The rules of linear SARSA(λ), Watkins's Q(λ) and Expected SARSA(λ)."""

import numpy as np

from grnm_gym.agents.linear import levers, traces
from grnm_gym.agents.linear.features import encode
from grnm_gym.agents.linear.observations import Flat
from grnm_gym.agents.linear.traces import TRACE_FIELDS, WIDTH, Weights
from grnm_gym.compiled.jit import Record, inlined, records
from grnm_gym.compiled.lanes import (
    as_float64,
    bits,
    count_ones,
    filled,
    largest,
    load,
    mask_of,
    store,
    take_lowest,
    total,
    where,
    width_of,
)
from grnm_gym.compiled.readings import FORESIGHT, LEVERED, TUNABLE, VISITS
from grnm_gym.compiled.streams import STREAM, below, random

SARSA, Q_LEARNING, EXPECTED_SARSA = range(3)

# A TD error past this means divergence. Its square still fits a float, as the norms need.
DIVERGED = 1e100
# So does one that is this many times any value that the rewards so far could add up to.
OUT_OF_REACH = 100.0


def new_learner(active: int, actions: int, method: int) -> np.ndarray:
    """The record of a learner that has learned nothing."""
    padded = (-(-actions // WIDTH) * WIDTH,)
    learner = records(
        [
            ("values", np.float64, padded),  # Q of each action, in the newest state
            ("padding", np.float64, padded),  # -inf where there is no action, or it is masked
            ("tries", np.float32, padded),  # the visits of each there
            ("scores", np.float64, padded),  # the values with their exploration bonuses
            ("best", np.float64),  # the largest of the values
            STREAM,
            *((name, np.float64) for name in TUNABLE),
            ("bounded_step", np.float64),  # AlphaBound's step size, or 0 to use α
            ("method", np.int64),
            ("actions", np.int64),
            ("allowed", np.int64),  # how many of them are not masked
            ("first_tie", np.bool_),
            ("action", np.int64),
            ("next_action", np.int64),
            ("target", np.float64),
            ("explores", np.bool_),  # for Q-learning: what follows then says nothing of greed
            *TRACE_FIELDS,
            ("active", np.uint32, (active,)),
            ("upcoming", np.uint32, (active,)),
            *levers.LEVER_FIELDS,
        ]
    )
    learner["padding"][0, actions:] = -np.inf
    learner["actions"] = learner["allowed"] = actions
    learner["method"], learner["decay"] = method, 1.0
    return learner


@inlined
def allow(learner: Record, mask: np.ndarray) -> None:
    """Mask the actions of the next state to be appraised. A mask that allows none allows all."""
    count = 0
    for first in range(0, len(learner.padding), WIDTH):
        allowed = 0
        for lane in range(min(WIDTH, len(mask) - first)):
            allowed |= (mask[np.uint64(first + lane)] != 0) << lane
        store(learner.padding, first, where(mask_of(allowed, WIDTH), filled(0.0, WIDTH), -np.inf))
        count += count_ones(allowed)
    if count == 0:
        for action in range(len(mask)):
            learner.padding[action] = 0.0
    learner.allowed = count if count else len(mask)


@inlined
def appraise(learner: Record, table: Weights, features: np.ndarray) -> None:
    """Set the learner's `values`, `best` and `tries` for the state with these features."""
    for first in range(0, len(learner.values), WIDTH):
        # Two sums in turn, since the next step waits for this chain of additions.
        even, odd = load(learner.padding, first, WIDTH), filled(-0.0, WIDTH)
        for tiling in range(len(features)):
            cell = traces.cell_of(learner, features[tiling], first)
            even, odd = odd + traces.weights_and_traces(learner, table, cell)[0], even
        store(learner.values, first, even + odd)
    learner.best = _largest_of(learner.values)
    if learner.keeps & (FORESIGHT | LEVERED):
        traces.count_visits(learner, table, features)


@inlined
def _largest_of(values: np.ndarray) -> float:
    best = load(values, 0, WIDTH)
    for first in range(WIDTH, len(values), WIDTH):
        others = load(values, first, WIDTH)
        best = where(others > best, others, best)
    return largest(best)


@inlined
def _find(values: np.ndarray, value: float) -> tuple[int, int]:
    """The first action that has this value, or 0 if none has; and how many have it."""
    action = count = 0
    for first in range(len(values) - WIDTH, -1, -WIDTH):
        equal = bits(load(values, first, WIDTH) == value)
        action = first + take_lowest(equal)[0] if equal else action
        count += count_ones(equal)
    return action, count


@inlined
def _nth_equal(values: np.ndarray, value: float, skip: int) -> int:
    action = 0
    for other in range(len(values)):
        if values[other] == value:
            action = other if skip == 0 else action
            skip -= 1
    return action


@inlined
def choose(learner: Record) -> int:
    """An ε-greedy action in the state that was last appraised."""
    if random(learner) < learner.epsilon:
        action = below(learner, learner.allowed)
        masked = learner.allowed < learner.actions
        return _nth_equal(learner.padding, 0.0, action) if masked else action
    if learner.bonus > 0:
        levers.add_bonus(learner)
        return _greedy(learner, learner.scores, _largest_of(learner.scores))
    return _greedy(learner, learner.values, learner.best)


@inlined
def _greedy(learner: Record, values: np.ndarray, best: float) -> int:
    action, ties = _find(values, best)
    if ties == 1 or learner.first_tie:
        return action
    return _nth_equal(values, best, below(learner, ties))


@inlined
def act(
    learner: Record,
    table: Weights,
    readings: Record,
    coder: Record,
    shares: np.ndarray,
    observation: Flat,
) -> int:
    """Choose an action where `learn` has not: at an episode's start, or without learning."""
    encode(coder, shares, observation, learner.active)
    appraise(learner, table, learner.active)
    learner.action = choose(learner)
    traces.survey(learner, table, readings)
    return learner.action


@inlined
def look(
    learner: Record,
    table: Weights,
    coder: Record,
    shares: np.ndarray,
    there: Flat,
    terminated: bool,
) -> None:
    """Appraise the state that a step led to, as `foresee` and `learn` need."""
    if not terminated:
        encode(coder, shares, there, learner.upcoming)
        appraise(learner, table, learner.upcoming)


@inlined
def foresee(
    learner: Record, table: Weights, readings: Record, reward: float, terminated: bool
) -> None:
    """Take the readings of a step before it is learned from. Nothing that is learned changes."""
    readings.move = np.int64(learner.active[0]) * learner.actions + learner.action
    readings.outcome = -1.0
    readings.best_value = readings.lead = readings.best_trace = 0.0
    readings.best_visits = readings.fewest_visits = 0.0
    if not terminated:
        best, fewest, share = learner.best, np.inf, 1.0 / len(learner.active)
        action, _ = _find(learner.values, best)
        for first in range(0, len(learner.tries), WIDTH):
            tries = as_float64(load(learner.tries, first, WIDTH))
            fewest = min(fewest, -largest(load(learner.padding, first, WIDTH) - tries))
        readings.outcome = learner.upcoming[0]
        readings.best_value, readings.lead = best, best - _mean_value(learner)
        readings.best_visits = learner.tries[np.uint64(action)] * share
        readings.fewest_visits = fewest * share
        readings.best_trace = traces.trace_on(learner, table, learner.upcoming, action) * share
    value = traces.value_of(learner, table, learner.active, learner.action)
    readings.coming_error = reward + learner.gamma * readings.best_value - value


@inlined
def learn(
    learner: Record,
    table: Weights,
    readings: Record,
    reward: float,
    terminated: bool,
    truncated: bool,
) -> int:
    """Learn from the step that `learner.action` took from `learner.active`, after a `look`.

    δ = r + γ Q' - Q;  e ← γλ e;  active traces ← 1;  w ← w + step · δ · e.
    Returns the next action. A learner that has diverged is left with an infinite TD error.
    """
    aim(learner, table, readings, reward, terminated)
    update(learner, table, readings, terminated, truncated)
    return learner.action


@inlined
def aim(learner: Record, table: Weights, readings: Record, reward: float, terminated: bool) -> int:
    """The first half of `learn`: form the target r + γ Q', and return the next action."""
    levered = learner.keeps & LEVERED
    if levered and (learner.centring > 0 or learner.optimism > 0):
        reach = learner.reach
        reward = levers.shaped_reward(learner, table, readings, reward, terminated)
        if learner.reach != reach and not terminated:  # the values have been rescaled
            appraise(learner, table, learner.upcoming)
    elif levered:
        learner.has_scale = True
    next_action, next_value, learner.explores = 0, 0.0, False
    if not terminated:
        next_action, best = choose(learner), learner.best
        next_value = learner.values[np.uint64(next_action)]
        if learner.method == Q_LEARNING:
            learner.explores, next_value = next_value != best, best
        elif learner.method == EXPECTED_SARSA:
            next_value = best + learner.epsilon * (_mean_value(learner) - best)
    learner.next_action, learner.target = next_action, reward + learner.gamma * next_value
    learner.reach = max(learner.reach, abs(reward) + learner.gamma * learner.reach)
    return next_action


@inlined
def update(
    learner: Record, table: Weights, readings: Record, terminated: bool, truncated: bool
) -> None:
    """The second half of `learn`: move the traces and the weights, and go on to the next state."""
    traces.decay(learner, table, readings, learner.gamma * learner.lam)
    if learner.keeps & (VISITS | FORESIGHT | LEVERED):
        traces.count_update(learner, table, learner.action)
    rate, height = learner.alpha, 1.0
    if learner.keeps & LEVERED and learner.averaging > 0:
        # The rate goes into the trace, or a new state's would upset the settled ones before it.
        rate, height = 1.0, levers.averaged_rate(learner)
    value = traces.mark(learner, table, readings, learner.action, height)
    readings.td_error = learner.target - value
    if learner.keeps & LEVERED:
        levers.note_error(learner, readings.td_error)
    step_size = rate * (1.0 / len(learner.active))
    if learner.bounded_step > 0:
        step_size = _alpha_bound(learner, table, learner.next_action, terminated)
    if learner.accumulate:
        # A step moves a value by step · (e · x) times δ. More than δ would overshoot, and grow.
        step_size = min(step_size, 1.0 / (learner.peak * learner.decay))
    traces.reinforce(learner, readings, step_size, readings.td_error)
    if abs(readings.td_error) > OUT_OF_REACH * learner.reach:
        readings.td_error = np.inf
    if terminated or truncated or learner.explores:
        traces.decay(learner, table, readings, 0.0)

    learner.action = learner.next_action
    store(learner.active, 0, load(learner.upcoming, 0, width_of(learner.upcoming)))
    traces.survey(learner, table, readings)


@inlined
def _mean_value(learner: Record) -> float:
    sums = filled(0.0, WIDTH)
    for first in range(0, len(learner.values), WIDTH):
        values = load(learner.values, first, WIDTH)
        sums += where(values > -np.inf, values, 0.0)
    return total(sums) / learner.allowed


@inlined
def _alpha_bound(learner: Record, table: Weights, next_action: int, terminated: bool) -> float:
    """Dabney and Barto (2012): step ← min(step, 1 / |e · (γx' - x)|)."""
    product = -traces.trace_on(learner, table, learner.active, learner.action)
    if not terminated:
        product += learner.gamma * traces.trace_on(learner, table, learner.upcoming, next_action)
    learner.bounded_step = min(learner.bounded_step, 1.0 / abs(product))
    return learner.bounded_step
