"""Short vectors of floats as values in compiled code.

Numba leaves vectorising to LLVM's guesswork, which fails on the short rows that learners and
networks work on. `Lanes` states it: `a + b * c` is one instruction per operator on any processor
with vector units, and the order of every sum is fixed. Scalars mix in freely.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# How a `LanesType` value is annotated in rules.
Lanes = Any

_INT32 = ir.IntType(32)


_ELEMENTS = {types.float32: ir.FloatType(), types.uint32: _INT32, types.boolean: ir.IntType(1)}


class LanesType(types.Type):
    """Numba's type for `width` numbers, or for as many truth values.

    Lanes are float64, unless they came from float32 or from uint32. The latter are indices, and
    take only `+` and `&`.
    """

    def __init__(self, width: int, truth: bool = False, source: Any = None) -> None:
        self.width, self.truth = width, truth
        source = types.boolean if truth else source
        self.element = source if source in _ELEMENTS else types.float64
        super().__init__(f"Lanes({self.element} x {width})")

    @property
    def llvm(self) -> ir.VectorType:
        return ir.VectorType(_ELEMENTS.get(self.element, ir.DoubleType()), self.width)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, kind.llvm)


def _common(*kinds: Any) -> Any:
    """The type that a mix of lanes and scalars is computed in."""
    return next((k for k in kinds if isinstance(k, LanesType) and not k.truth), types.float64)


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    positions = ir.Constant(ir.VectorType(_INT32, len(order)), order)
    return builder.shuffle_vector(vector, vector, positions)


def _widened(context: Any, builder: Any, value: Any, kind: Any, target: Any) -> Any:
    if isinstance(kind, LanesType):
        return value
    scalar = context.cast(builder, value, kind, getattr(target, "element", types.float64))
    if not isinstance(target, LanesType):
        return scalar
    first = builder.insert_element(ir.Constant(target.llvm, None), scalar, _INT32(0))
    return _shuffled(builder, first, [0] * target.width)


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    target = _common(*signature.args)
    pairs = zip(values, signature.args, strict=True)
    return [_widened(context, builder, value, kind, target) for value, kind in pairs]


def _call(builder: Any, name: str, *operands: Any) -> Any:
    kind = operands[0].type
    suffix = (
        f"v{kind.count}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else "f64"
    )
    prototype = ir.FunctionType(kind, [kind] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.{name}.{suffix}")
    return builder.call(function, operands)


def _define(symbol: Any, emit: Callable[..., Any], truth: bool = False) -> None:
    @type_callable(symbol)
    def infer(_: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            kind = _common(left, right)
            if not isinstance(kind, LanesType):
                return None
            return LanesType(kind.width, truth=True) if truth else kind

        return typer

    @lower_builtin(symbol, LanesType, LanesType)
    @lower_builtin(symbol, LanesType, types.Number)
    @lower_builtin(symbol, types.Number, LanesType)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_operands(context, builder, signature, values))


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.add(a, b) if a.type.element == _INT32 else builder.fadd(a, b)


for _symbol in (operator.add, operator.iadd):
    _define(_symbol, _add)
_define(operator.and_, lambda builder, a, b: builder.and_(a, b))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), truth=True)
_define(operator.lt, lambda builder, a, b: builder.fcmp_ordered("<", a, b), truth=True)
_define(operator.eq, lambda builder, a, b: builder.fcmp_ordered("==", a, b), truth=True)


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any, lanes: Any) -> Any:
    view = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(lanes.width - 1))):
            cgutils.do_boundscheck(context, builder, index, view.nitems)
    return builder.bitcast(builder.gep(view.data, [start]), lanes.llvm.as_pointer())


@intrinsic
def width_of(_: Any, field: Any) -> Any:
    """The length of a record's array field, as the constant that `load` needs."""
    width = types.literal(field.nitems)
    return width(field), lambda context, *_: context.get_constant(types.intp, field.nitems)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, start: Any, width: Any) -> Any:
    """`array.flat[start : start + width]`, for a constant width."""
    lanes = LanesType(width.literal_value, source=array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], values[1], lanes), align=4)

    return lanes(array, types.intp, width), emit


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write lanes to `array.flat`, from `start` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(
            values[2], _address(context, builder, array, values[0], values[1], lanes), align=4
        )

    return types.none(array, types.intp, lanes), emit


@intrinsic(prefer_literal=True)
def filled(_: Any, value: Any, width: Any) -> Any:
    """The same value in every lane."""
    lanes = LanesType(width.literal_value, source=value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _widened(context, builder, values[0], lanes.element, lanes)

    # Numba finds an intrinsic's code by its arguments' types alone, so they must tell lanes apart.
    return lanes(lanes.element, width), emit


@intrinsic(prefer_literal=True)
def draw(_: Any, streams: Any, start: Any, width: Any) -> Any:
    """Float32 lanes from [0, 1), one from each uint32 in `streams.flat[start : start + width]`.

    Each is the top 24 bits of a congruential generator: enough for a coin, and three instructions.
    """
    lanes = LanesType(width.literal_value, source=types.float32)
    words = ir.VectorType(_INT32, lanes.width)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, streams, values[0], values[1], lanes)
        address = builder.bitcast(address, words.as_pointer())
        state = builder.mul(builder.load(address, align=4), words([747796405] * lanes.width))
        state = builder.add(state, words([1013904223] * lanes.width))
        builder.store(state, address, align=4)
        top = builder.sitofp(builder.lshr(state, words([8] * lanes.width)), lanes.llvm)
        return builder.fmul(top, lanes.llvm([2.0**-24] * lanes.width))

    return lanes(streams, types.intp, width), emit


@intrinsic(prefer_literal=True)
def only(_: Any, position: Any, width: Any) -> Any:
    """A mask that is true in one lane."""
    mask = LanesType(width.literal_value, truth=True)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bit = builder.shl(values[0].type(1), values[0])
        return builder.bitcast(builder.trunc(bit, ir.IntType(mask.width)), mask.llvm)

    return mask(types.intp, width), emit


@intrinsic(prefer_literal=True)
def mask_of(_: Any, number: Any, width: Any) -> Any:
    """The inverse of `bits`."""
    mask = LanesType(width.literal_value, truth=True)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(builder.trunc(values[0], ir.IntType(mask.width)), mask.llvm)

    return mask(types.intp, width), emit


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A mask as a number, with lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """As `np.where`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(*_operands(context, builder, signature, values))

    return _common(chosen, otherwise)(mask, chosen, otherwise), emit


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """`left * right + addend` in one instruction, for lanes or scalars."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "fmuladd", *_operands(context, builder, signature, values))

    return _common(left, right, addend)(left, right, addend), emit


@intrinsic
def magnitude(_: Any, lanes: Any) -> Any:
    """Each lane's absolute value."""
    return lanes(lanes), lambda context, builder, signature, values: _call(builder, "fabs", *values)


@intrinsic
def square_root(_: Any, lanes: Any) -> Any:
    """Each lane's square root."""
    return lanes(lanes), lambda context, builder, signature, values: _call(builder, "sqrt", *values)


@intrinsic(prefer_literal=True)
def transpose_square(
    _: Any, array: Any, source: Any, source_step: Any, target: Any, target_step: Any, width: Any
) -> Any:
    """Copy `width` rows of `width` numbers within `array.flat`, with rows and columns swapped."""
    size = width.literal_value
    lanes = LanesType(size, source=array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def address(start: Any, step: Any, row: int) -> Any:
            start = builder.add(start, builder.mul(step, step.type(row)))
            return _address(context, builder, array, values[0], start, lanes)

        rows = [builder.load(address(values[1], values[2], row), align=4) for row in range(size)]
        # Swap the off-diagonal blocks, at every size of block.
        for block in (2**power for power in range(size.bit_length() - 1)):
            upper = [size + i - block if i & block else i for i in range(size)]
            orders = [ir.VectorType(_INT32, size)([i + by for i in upper]) for by in (0, block)]
            rows = [
                builder.shuffle_vector(rows[i & ~block], rows[i | block], orders[bool(i & block)])
                for i in range(size)
            ]
        for row in range(size):
            builder.store(rows[row], address(values[3], values[4], row), align=4)

    return types.none(array, *[types.intp] * 4, width), emit


def _pairwise(lanes: Any, combine: Callable[[Any, Any, Any], Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (vector,), reach = values, lanes.width // 2
        while reach:
            partners = _shuffled(builder, vector, [i ^ reach for i in range(lanes.width)])
            vector, reach = combine(builder, vector, partners), reach // 2
        return builder.extract_element(vector, _INT32(0))

    return lanes.element(lanes), emit


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, added pairwise."""
    return _pairwise(lanes, _add)


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """The largest of the lanes."""
    return _pairwise(lanes, lambda code, a, b: code.select(code.fcmp_ordered(">", a, b), a, b))


@intrinsic
def as_float64(_: Any, lanes: Any) -> Any:
    """Lanes of float32, made wider."""
    wide = LanesType(lanes.width)
    return wide(lanes), lambda context, builder, signature, values: builder.fpext(
        *values, wide.llvm
    )


@intrinsic
def take_lowest(_: Any, number: Any) -> Any:
    """The position of the lowest bit that is set, and the number without that bit."""
    pair = types.UniTuple(types.int64, 2)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (number,) = values
        rest = builder.and_(number, builder.sub(number, number.type(1)))
        return context.make_tuple(builder, pair, [builder.cttz(number, cgutils.false_bit), rest])

    return pair(types.int64), emit


@intrinsic
def count_ones(_: Any, number: Any) -> Any:
    """How many bits are set."""
    return number(number), lambda context, builder, signature, values: builder.ctpop(*values)
