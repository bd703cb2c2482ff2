"""A multilayer perceptron's forward and backward passes, and its optimizer."""

import math

import numpy as np

from grnm_gym.agents.neural.layout import GRADIENT, LAYER, MOMENTUM, SQUARE
from grnm_gym.agents.neural.matrices import (
    LANES,
    LINEAR,
    NO_MEMORY,
    PADDING,
    TANH,
    ZERO,
    dot,
    product,
    tanh,
    transpose,
    vectors,
)
from grnm_gym.compiled.jit import Record, inlined, records
from grnm_gym.compiled.lanes import (
    filled,
    load,
    magnitude,
    multiply_add,
    square_root,
    store,
    total,
    where,
)
from grnm_gym.compiled.linking import own_address, shared

NO_LAYERS = records(LAYER)
# Moments are kept from decaying into subnormal numbers, which some processors are very slow on.
_TINY = 1e-30


@shared(NO_LAYERS, NO_MEMORY, 0, 0, 0)
def forward(layers: np.ndarray, memory: np.ndarray, first: int, rows: int, shift: int) -> int:
    """Pass the input's first rows through the network that starts at layer `first`.

    Its weights are read `shift` places on, which is how DQN runs its target.
    """
    for index in range(first, layers[first].head):
        layer = layers[index]
        shape, source = (rows, layer.inputs, layer.outputs), (layer.source, layer.source_stride, 1)
        weights, biases = layer.weights + shift, (layer.biases + shift, 0)
        product(memory, shape, layer.result, layer.stride, source, weights, biases, LINEAR)
        result, smooth = layer.result, layer.activation == TANH
        for vector in range(vectors(rows * layer.stride)):
            sums = load(memory, result + vector * LANES, LANES)
            store(
                memory, result + vector * LANES, tanh(sums) if smooth else where(sums < 0, 0, sums)
            )
    head = layers[layers[first].head]
    inputs, outputs, stride = head.inputs, head.outputs, head.source_stride
    source, result = head.source, head.result
    for output in range(outputs):
        weights, bias = head.weights + shift + output * stride, memory[head.biases + shift + output]
        for row in range(rows):
            value = dot(memory, source + row * stride, weights, inputs) + bias
            memory[np.uint64(result + row * outputs + output)] = value
    return own_address()


@shared(NO_LAYERS, NO_MEMORY, 0, 0, 0, False)
def backward(
    layers: np.ndarray, memory: np.ndarray, first: int, rows: int, shift: int, adding: bool
) -> int:
    """Follow `forward`, once the loss's derivatives have been written over the head's outputs.

    The gradient is written `shift` places after the weights, or added to what is there. Each
    layer's derivatives replace its activities in turn.
    """
    head = layers[layers[first].head]
    for output in range(head.outputs):
        gradient = memory[head.biases + shift + output] if adding else np.float32(0)
        for row in range(rows):
            gradient += memory[np.uint64(head.result + row * head.outputs + output)]
        memory[head.biases + shift + output] = gradient
    out, stride = head.weights + shift, head.source_stride
    shape, errors = (head.outputs, rows, head.inputs), (head.result, 1, head.outputs)
    product(
        memory, shape, out, stride, errors, head.source, (out if adding else ZERO, stride), LINEAR
    )
    above, weights = head, head.weights
    for index in range(layers[first].head - 1, first - 1, -1):
        layer = layers[index]
        result, stride = layer.result, layer.stride
        shape, errors = (rows, above.outputs, layer.outputs), (above.result, above.stride, 1)
        product(memory, shape, result, stride, errors, weights, (ZERO, 0), layer.activation)

        out, source = layer.weights + shift, (layer.source, 1, layer.source_stride)
        shape, addend = (layer.inputs, rows, layer.outputs), (out if adding else ZERO, stride)
        product(memory, shape, out, stride, source, result, addend, LINEAR)
        out = layer.biases + shift
        shape, addend = (1, rows, layer.outputs), (out if adding else ZERO, 0)
        product(memory, shape, out, stride, (layer.one, 0, 0), result, addend, LINEAR)
        if index > first:
            transpose(memory, layer.weights, layer.turned, layer.source_stride, stride)
        above, weights = layer, layer.turned
    return own_address()


@inlined
def descend(learner: Record, memory: np.ndarray) -> None:
    """Clip the gradient's norm, and take a step of Adam or RMSprop as PyTorch does.

    If the gradient is not finite, the learner has diverged and keeps the weights that it had.
    """
    size = learner.size
    squares = filled(np.float32(0), PADDING)
    for block in range(size // PADDING):
        part = load(memory, GRADIENT * size + block * PADDING, PADDING)
        squares = multiply_add(part, part, squares)
    norm = math.sqrt(total(squares))
    if not norm < math.inf:
        learner.diverged = True
        return
    shrink = min(1.0, learner.max_grad_norm / (norm + 1e-6))
    learner.descents += 1
    rate, beta1, beta2, boost, epsilon = learner.learning_rate, 0.0, 0.99, 1.0, learner.epsilon
    if not learner.use_rms_prop:
        beta1, beta2 = 0.9, 0.999
        rate /= 1 - math.pow(beta1, float(learner.descents))
        boost = 1 / math.sqrt(1 - math.pow(beta2, float(learner.descents)))
    for vector in range(vectors(size)):
        at = vector * LANES
        gradient = load(memory, GRADIENT * size + at, LANES) * shrink
        momentum = multiply_add(
            load(memory, MOMENTUM * size + at, LANES), beta1, gradient * (1 - beta1)
        )
        square = multiply_add(gradient * (1 - beta2), gradient, _TINY)
        square = multiply_add(load(memory, SQUARE * size + at, LANES), beta2, square)
        step = momentum / multiply_add(square_root(square), boost, epsilon)
        store(memory, at, multiply_add(step, -rate, load(memory, at, LANES)))
        store(memory, MOMENTUM * size + at, where(magnitude(momentum) < _TINY, 0, momentum))
        store(memory, SQUARE * size + at, square)
