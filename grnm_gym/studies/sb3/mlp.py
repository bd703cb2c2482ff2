"""A small neural network with two hidden layers, and its optimizer, as compiled rules."""

from __future__ import annotations

import math

import numpy as np

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.lanes import Lanes, filled, load, multiply_add, store, total, where

WIDTH = 32
MAX_INPUTS = 16
MAX_OUTPUTS = 4

# Weights are rows of WIDTH numbers. These are the first rows of each layer; a bias row follows.
FIRST, SECOND, LAST = 0, MAX_INPUTS + 1, MAX_INPUTS + WIDTH + 2
ROWS = LAST + MAX_OUTPUTS + 1
SIZE = ROWS * WIDTH
_OUTPUT_BIAS = SIZE - WIDTH

MLP = np.dtype(
    [
        *[(name, np.float64, SIZE) for name in ("weights", "gradient", "momentum", "square")],
        ("transposed", np.float64, WIDTH * WIDTH),  # the second layer, for the backward pass
        ("first", np.float64, WIDTH),
        ("second", np.float64, WIDTH),
        ("input", np.float64, MAX_INPUTS),
        ("output", np.float64, MAX_OUTPUTS),
        ("error", np.float64, MAX_OUTPUTS),  # the loss's derivative by each output
        *[(name, np.int64) for name in ("inputs", "outputs", "relu", "steps")],
        ("padding", np.float64, 4),  # to whole cache lines
    ],
    align=True,
)


def initialise(
    net: Record, inputs: int, outputs: int, gain: float | None, rng: np.random.Generator
) -> None:
    """Start as SB3 does: a tanh network with this gain on its outputs, or with None a ReLU one."""
    net["inputs"], net["outputs"], net["relu"] = inputs, outputs, gain is None
    rows = net["weights"].reshape(ROWS, WIDTH)
    if gain is None:
        rows[:] = rng.uniform(-1, 1, rows.shape) / math.sqrt(WIDTH)
        rows[:SECOND] *= math.sqrt(WIDTH / inputs)
    else:
        rows[:] = rng.normal(size=rows.shape) * math.sqrt(2 / WIDTH)
        rows[LAST:] *= gain / math.sqrt(2)
        rows[[SECOND - 1, LAST - 1, ROWS - 1]] = 0
    net["transposed"] = rows[SECOND : LAST - 1].T.ravel()


@inlined
def _weighted(values: np.ndarray, count: int, rows: np.ndarray, row: int, start: Lanes) -> Lanes:
    for k in range(count):
        start = multiply_add(values[k], load(rows, (row + k) * WIDTH, WIDTH), start)
    return start


@inlined
def _activated(net: Record, x: Lanes) -> Lanes:
    if net.relu:
        return where(x > 0.0, x, 0.0)
    x = where(x > 3.0, 3.0, where(x < -3.0, -3.0, x))
    return x * (27.0 + x * x) / (27.0 + 9.0 * x * x)  # within 0.025 of tanh


@inlined
def _through(net: Record, activity: Lanes, error: Lanes) -> Lanes:
    return where(activity > 0.0, error, 0.0) if net.relu else error * (1.0 - activity * activity)


@inlined
def _accumulate(net: Record, row: int, factor: float, lanes: Lanes) -> None:
    at = row * WIDTH
    store(net.gradient, at, multiply_add(factor, lanes, load(net.gradient, at, WIDTH)))


@inlined
def forward(net: Record) -> None:
    """Compute `output` from `input`."""
    weights = net.weights
    bias = load(weights, (SECOND - 1) * WIDTH, WIDTH)
    store(net.first, 0, _activated(net, _weighted(net.input, net.inputs, weights, FIRST, bias)))
    bias = load(weights, (LAST - 1) * WIDTH, WIDTH)
    second = _activated(net, _weighted(net.first, WIDTH, weights, SECOND, bias))
    store(net.second, 0, second)
    for k in range(net.outputs):
        row = load(weights, (LAST + k) * WIDTH, WIDTH)
        net.output[k] = total(row * second) + weights[_OUTPUT_BIAS + k]


@inlined
def backward(net: Record) -> None:
    """Add the last forward pass's gradient, given `error`. It overwrites the activities."""
    zero, second = filled(0.0, WIDTH), load(net.second, 0, WIDTH)
    for k in range(net.outputs):
        _accumulate(net, LAST + k, net.error[k], second)
        net.gradient[_OUTPUT_BIAS + k] += net.error[k]
    error = _through(net, second, _weighted(net.error, net.outputs, net.weights, LAST, zero))
    for k in range(WIDTH):
        _accumulate(net, SECOND + k, net.first[k], error)
    _accumulate(net, LAST - 1, 1.0, error)
    store(net.second, 0, error)
    first = load(net.first, 0, WIDTH)
    error = _through(net, first, _weighted(net.second, WIDTH, net.transposed, 0, zero))
    for k in range(net.inputs):
        _accumulate(net, FIRST + k, net.input[k], error)
    _accumulate(net, SECOND - 1, 1.0, error)


@inlined
def squared_gradient(net: Record) -> float:
    """The squared norm of the gradient."""
    sums = filled(0.0, WIDTH)
    for row in range(ROWS):
        lanes = load(net.gradient, row * WIDTH, WIDTH)
        sums = multiply_add(lanes, lanes, sums)
    return total(sums)


@inlined
def descend(net: Record, rate: float, scale: float, adam: bool, epsilon: float) -> None:
    """Take a step of torch's Adam, or of SB3's RMSprop, on `scale` times the gradient; clear it."""
    net.steps += 1
    keep, keep_square, unbias = 0.0, 0.99, 1.0
    if adam:
        keep, keep_square = 0.9, 0.999
        rate /= 1 - keep**net.steps
        unbias = 1 / (1 - keep_square**net.steps)
    for i in range(SIZE):
        gradient = scale * net.gradient[i] + 1e-30  # keeps idle weights' averages from denormals
        net.gradient[i] = 0.0
        net.momentum[i] = keep * net.momentum[i] + (1 - keep) * gradient
        net.square[i] = keep_square * net.square[i] + (1 - keep_square) * gradient * gradient
        net.weights[i] -= rate * net.momentum[i] / (math.sqrt(net.square[i] * unbias) + epsilon)
    for i in range(WIDTH):
        for k in range(WIDTH):
            net.transposed[k * WIDTH + i] = net.weights[(SECOND + i) * WIDTH + k]
