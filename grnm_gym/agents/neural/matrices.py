"""Float32 matrix arithmetic. A matrix is an offset into one flat `memory`, and a stride.

Every sum has a fixed order, whatever the width of the processor's vectors.
"""

import numpy as np

from grnm_gym.compiled.jit import inlined
from grnm_gym.compiled.lanes import (
    Lanes,
    filled,
    load,
    multiply_add,
    store,
    total,
    transpose_square,
    where,
)
from grnm_gym.compiled.linking import has_feature, own_address, shared

LANES = 16
# Strides are multiples of this, and the numbers past a row's end are zero.
PADDING = 64
# A product works on four rows of this many columns, which fill half of the vector registers.
_STRIP, _SQUARE = (64, 16) if has_feature("avx512f") else (16, 8)

LINEAR, TANH, RELU = range(3)
ZERO = -1  # in place of an offset

NO_MEMORY = np.zeros(0, np.float32)


@inlined
def _start(memory: np.ndarray, start: int, offset: int) -> Lanes:
    return filled(np.float32(0), _STRIP) if start == ZERO else load(memory, start + offset, _STRIP)


@inlined
def _finish(memory: np.ndarray, out: int, sums: Lanes, slope: int) -> None:
    if slope == TANH:
        activity = load(memory, out, _STRIP)
        sums = sums * (1 - activity * activity)
    elif slope == RELU:
        sums = where(load(memory, out, _STRIP) > 0, sums, 0)
    store(memory, out, sums)


@shared(NO_MEMORY, (0, 0, 0), 0, 0, (0, 0, 0), 0, (0, 0), 0)
def product(
    memory: np.ndarray,
    shape: tuple[int, int, int],
    out: int,
    stride: int,
    left: tuple[int, int, int],
    right: int,
    addend: tuple[int, int],
    slope: int,
) -> int:
    """out = (addend + left × right) ⊙ f′, where `out` held the activities of the function f.

    Args:
        memory: Holds all four matrices.
        shape: The rows of `left`, its columns, and the columns of `right`.
        out: The result's offset.
        stride: Of `out` and of `right`.
        left: Its offset, and the steps between its rows and between its columns.
        right: Its offset.
        addend: Its offset or `ZERO`, and the step between its rows.
        slope: The function f.
    """
    (rows, depth, columns), (origin, down, across), (start, step) = shape, left, addend
    for strip_index in range((columns + _STRIP - 1) // _STRIP):
        column, row = strip_index * _STRIP, 0
        while row + 4 <= rows:
            a = _start(memory, start, row * step + column)
            b = _start(memory, start, (row + 1) * step + column)
            c = _start(memory, start, (row + 2) * step + column)
            d = _start(memory, start, (row + 3) * step + column)
            for k in range(depth):
                strip = load(memory, right + k * stride + column, _STRIP)
                at = origin + row * down + k * across
                a = multiply_add(memory[np.uint64(at)], strip, a)
                b = multiply_add(memory[np.uint64(at + down)], strip, b)
                c = multiply_add(memory[np.uint64(at + 2 * down)], strip, c)
                d = multiply_add(memory[np.uint64(at + 3 * down)], strip, d)
            _finish(memory, out + row * stride + column, a, slope)
            _finish(memory, out + (row + 1) * stride + column, b, slope)
            _finish(memory, out + (row + 2) * stride + column, c, slope)
            _finish(memory, out + (row + 3) * stride + column, d, slope)
            row += 4
        while row < rows:
            a = _start(memory, start, row * step + column)
            for k in range(depth):
                strip = load(memory, right + k * stride + column, _STRIP)
                a = multiply_add(memory[np.uint64(origin + row * down + k * across)], strip, a)
            _finish(memory, out + row * stride + column, a, slope)
            row += 1
    return own_address()


@inlined
def vectors(count: int) -> int:
    """How many vectors cover `count` numbers."""
    return (count + LANES - 1) >> 4


@inlined
def dot(memory: np.ndarray, left: int, right: int, count: int) -> float:
    """The dot product of two rows."""
    sums = filled(np.float32(0), LANES)
    for vector in range(vectors(count)):
        at = vector * LANES
        sums = multiply_add(load(memory, left + at, LANES), load(memory, right + at, LANES), sums)
    return total(sums)


@inlined
def transpose(memory: np.ndarray, source: int, target: int, rows: int, columns: int) -> None:
    """Copy a matrix of `rows` by `columns`, both padded, with its rows as columns."""
    for i in range(rows // _SQUARE):
        for j in range(columns // _SQUARE):
            here, there = (i * columns + j) * _SQUARE, (j * rows + i) * _SQUARE
            transpose_square(memory, source + here, columns, target + there, rows, _SQUARE)


@inlined
def tanh(x: Lanes) -> Lanes:
    """A ratio of polynomials, fitted to tanh on [-8.5, 8.5] to within float32's rounding."""
    x = where(x > 8.5, 8.5, x)
    x = where(x < -8.5, -8.5, x)
    s = x * x
    above = multiply_add(multiply_add(1.43330286e-8, s, 2.12993878e-5), s, 3.53707877e-3)
    below = multiply_add(multiply_add(8.17189009e-7, s, 3.35377273e-4), s, 2.60344919e-2)
    above = multiply_add(multiply_add(above, s, 0.134158596), s, 1)
    below = multiply_add(multiply_add(below, s, 0.467491859), s, 1)
    return x * above / below
