"""Weights and eligibility traces, at a cost per step that does not depend on λ.

All traces decay by the same factor, and all weights move by the same multiple of their trace.
So we keep the running product P of γλ and the running sum S of step · δ · P, and store for each
weight ê = e / P and u, where w = u + S ê. A step then touches only the active features, and γ and
λ may change freely (after Wiering and Schmidhuber's fast Q(λ)). When P grows small, `fold` settles
the accounts and starts again from P = 1 and S = 0.

The table is made of cells: one cache line with u, then ê, for one feature and four actions.
"""

from typing import NamedTuple

import numpy as np

from grnm_gym.compiled.jit import Record, aligned_zeros, inlined
from grnm_gym.compiled.lanes import (
    Lanes,
    bits,
    filled,
    load,
    magnitude,
    multiply_add,
    only,
    store,
    total,
    where,
)
from grnm_gym.compiled.readings import NORMS, TRACE_HERE, VISITS

WIDTH = 4
CELL = 2 * WIDTH
PAGE = 8  # cells per flag in `Weights.touched`

# Folding later than this loses small updates that follow a huge one.
FOLD_BELOW = 1e-3
# A faint trace is dropped, unless its weight is so small that it could still matter: under
# sparse rewards, any tiny value decides the action.
FAINT = 1e-9
VANISHED = 1e-100

TRACE_FIELDS = [
    ("decay", np.float64),  # P
    ("credit", np.float64),  # S
    ("largest_error", np.float64),
    ("reach", np.float64),  # the largest value that the rewards so far could add up to
    ("peak", np.float64),  # with accumulating traces, the largest ê · x of any step so far
    ("updates", np.float64),  # of the state and action last marked, as a mean over its features
    ("traced_count", np.int64),
    ("accumulate", np.bool_),
    ("keeps", np.int64),  # which readings to keep up
]


class Weights(NamedTuple):
    """The arrays whose size grows with the number of features."""

    cells: np.ndarray
    traced: np.ndarray  # the cells that hold a trace
    visits: np.ndarray  # updates so far, per weight
    touched: np.ndarray  # the pages that `wipe` must clear


def new_table(cells: int) -> Weights:
    """An empty table. Pages that are never visited take no memory."""
    pages = -(-cells // PAGE)
    return Weights(
        aligned_zeros((pages * PAGE * CELL,)),
        np.zeros(cells + 1, np.uint32),
        np.zeros(pages * PAGE * WIDTH, np.float32),
        np.zeros(pages, np.bool_),
    )


@inlined
def cell_of(learner: Record, feature: int, action: int) -> np.int64:
    """The cell that holds a feature's weight for an action."""
    groups = len(learner.values) // WIDTH
    return np.int64(feature) * groups + (action // WIDTH if groups > 1 else 0)


@inlined
def weights_and_traces(learner: Record, table: Weights, cell: np.int64) -> tuple[Lanes, Lanes]:
    """A cell's w and ê."""
    scaled = load(table.cells, cell * CELL + WIDTH, WIDTH)
    # Not fused: the product must round as it did in `mark`, so that a zero weight stays zero.
    return load(table.cells, cell * CELL, WIDTH) + learner.credit * scaled, scaled


@inlined
def _of_action(lanes: Lanes, action: int) -> float:
    return total(where(only(action % WIDTH, WIDTH), lanes, 0.0))


@inlined
def trace_on(learner: Record, table: Weights, features: np.ndarray, action: int) -> float:
    """e · x: the sum of the traces on some features, for one action."""
    scaled = filled(0.0, WIDTH)
    for feature in features:
        scaled += load(table.cells, cell_of(learner, feature, action) * CELL + WIDTH, WIDTH)
    return _of_action(scaled, action) * learner.decay


@inlined
def value_of(learner: Record, table: Weights, features: np.ndarray, action: int) -> float:
    """w · x, for one action."""
    weights = filled(0.0, WIDTH)
    for feature in features:
        weights += weights_and_traces(learner, table, cell_of(learner, feature, action))[0]
    return _of_action(weights, action)


@inlined
def count_visits(learner: Record, table: Weights, features: np.ndarray) -> None:
    """Set `learner.tries` to each action's updates so far, summed over these features."""
    for first in range(0, len(learner.tries), WIDTH):
        visits = filled(np.float32(0), WIDTH)
        for feature in features:
            visits += load(table.visits, cell_of(learner, feature, first) * WIDTH, WIDTH)
        store(learner.tries, first, visits)


@inlined
def fold(learner: Record, table: Weights) -> None:
    """Pay S into the weights and P into the traces, and drop the traces that no longer matter."""
    kept = 0
    for position in range(learner.traced_count):
        cell = np.int64(table.traced[np.uint64(position)])
        weights, scaled = weights_and_traces(learner, table, cell)
        traces = scaled * learner.decay
        negligible = traces * learner.largest_error < FAINT * magnitude(weights)
        floor = where(negligible, filled(FAINT, WIDTH), VANISHED)
        alive = traces > floor
        store(table.cells, cell * CELL, weights)
        store(table.cells, cell * CELL + WIDTH, where(alive, traces, 0.0))
        table.touched[np.uint64(cell) // np.uint64(PAGE)] = True
        table.traced[np.uint64(kept)] = cell
        kept += bits(alive) != 0
    learner.traced_count = kept
    learner.peak *= learner.decay
    learner.decay, learner.credit = 1.0, 0.0


@inlined
def decay(learner: Record, table: Weights, readings: Record, factor: float) -> None:
    """e ← factor · e. A factor of 0 clears the traces."""
    learner.decay *= factor
    if learner.decay < FOLD_BELOW:
        fold(learner, table)
    if learner.keeps & NORMS:
        readings.w_dot_e *= factor
        readings.e_dot_e *= factor * factor
        readings.trace_sum *= factor


@inlined
def mark(learner: Record, table: Weights, readings: Record, action: int, height: float) -> float:
    """Set the active features' traces for an action to `height`, or add it. Return its value."""
    # With constants in place of the two choices, each of these compiles to its own short loop.
    if learner.accumulate:
        return _mark(learner, table, readings, action, height, True, True)
    if learner.keeps & NORMS:
        return _mark(learner, table, readings, action, height, False, True)
    return _mark(learner, table, readings, action, height, False, False)


@inlined
def count_update(learner: Record, table: Weights, action: int) -> None:
    """Count a visit to the active features, for an action, and set `learner.updates`."""
    visits = filled(np.float32(0), WIDTH)
    one = where(only(action % WIDTH, WIDTH), filled(np.float32(1), WIDTH), visits)
    for feature in learner.active:
        place = cell_of(learner, feature, action) * WIDTH
        counted = load(table.visits, place, WIDTH) + one
        store(table.visits, place, counted)
        visits += counted
    learner.updates = total(visits * one) * (1.0 / len(learner.active))


@inlined
def _mark(
    learner: Record,
    table: Weights,
    readings: Record,
    action: int,
    height: float,
    accumulate: bool,
    norms: bool,
) -> float:
    taken = only(action % WIDTH, WIDTH)
    new = where(taken, filled(height / learner.decay, WIDTH), 0.0)
    credit, count = learner.credit, learner.traced_count
    sum_w = sum_e = sum_we = sum_ee = filled(0.0, WIDTH)
    for feature in learner.active:
        cell = cell_of(learner, feature, action)
        weights, scaled = weights_and_traces(learner, table, cell)
        marked = scaled + new if accumulate else where(taken, new, scaled)
        store(table.cells, cell * CELL, weights - credit * marked)
        store(table.cells, cell * CELL + WIDTH, marked)
        table.traced[np.uint64(count)] = cell  # it counts only if the cell had no trace
        count += bits(scaled > 0.0) == 0
        sum_w, sum_e = sum_w + weights, sum_e + scaled
        sum_we, sum_ee = multiply_add(weights, scaled, sum_we), multiply_add(scaled, scaled, sum_ee)
    learner.traced_count = count
    value, added, unit = _of_action(sum_w, action), len(learner.active) * height, learner.decay
    if accumulate:
        learner.peak = max(learner.peak, _of_action(sum_e, action) + added / unit)
        readings.w_dot_e += height * value
        readings.e_dot_e += height * (added + 2 * unit * _of_action(sum_e, action))
        readings.trace_sum += added
    elif norms:
        readings.w_dot_e += height * value - unit * _of_action(sum_we, action)
        readings.e_dot_e += height * added - unit * unit * _of_action(sum_ee, action)
        readings.trace_sum += added - unit * _of_action(sum_e, action)
    return value


@inlined
def reinforce(learner: Record, readings: Record, step_size: float, td_error: float) -> None:
    """w ← w + step_size · δ · e."""
    change = step_size * td_error
    learner.credit += change * learner.decay
    learner.largest_error = max(learner.largest_error, abs(td_error))
    if learner.keeps & NORMS:
        readings.w_dot_w += change * (2 * readings.w_dot_e + change * readings.e_dot_e)
        readings.w_dot_e += change * readings.e_dot_e


@inlined
def survey(learner: Record, table: Weights, readings: Record) -> None:
    """Take the readings of the state and action that the next update is for."""
    share = 1.0 / len(learner.active)
    if learner.keeps & VISITS:
        visits, stride = np.float32(0), len(learner.values)
        for feature in learner.active:
            visits += table.visits[np.uint64(np.int64(feature) * stride + learner.action)]
        readings.visits = visits * share
    if learner.keeps & TRACE_HERE:
        readings.trace_here = trace_on(learner, table, learner.active, learner.action) * share


@inlined
def rescale(learner: Record, table: Weights, readings: Record, factor: float) -> None:
    """w ← factor · w."""
    fold(learner, table)
    for page in range(len(table.touched)):
        if table.touched[page]:
            for cell in range(page * PAGE, (page + 1) * PAGE):
                store(table.cells, cell * CELL, load(table.cells, cell * CELL, WIDTH) * factor)
    learner.largest_error *= factor
    learner.reach *= factor
    readings.w_dot_e *= factor
    readings.w_dot_w *= factor * factor


@inlined
def wipe(table: Weights) -> None:
    """Zero a table whose traces have been cleared, in time that grows with what was used."""
    for page in range(len(table.touched)):
        if table.touched[page]:
            table.touched[page] = False
            table.cells[page * PAGE * CELL : (page + 1) * PAGE * CELL] = 0.0
            table.visits[page * PAGE * WIDTH : (page + 1) * PAGE * WIDTH] = 0.0
