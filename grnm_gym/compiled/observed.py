"""Rounding an observation as Gymnasium's arrays do, so that compiled loops see the same."""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def as_observed(_: Any, observation: Any) -> Any:
    """What an agent sees of `observe`'s result: a tuple of float64, rounded through float32."""
    scalar = not isinstance(observation, types.BaseTuple)
    kinds = [observation] if scalar else list(observation)
    result = types.UniTuple(types.float64, len(kinds))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        numbers = []
        for position, kind in enumerate(kinds):
            value = values[0] if scalar else builder.extract_value(values[0], position)
            stored = types.float32 if isinstance(kind, types.Float) else types.int64
            value = context.cast(builder, value, kind, stored)
            numbers.append(context.cast(builder, value, stored, types.float64))
        return context.make_tuple(builder, result, numbers)

    return result(observation), emit
