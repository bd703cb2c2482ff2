"""The data that a task's rules work on: its state record and its world."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from grnm_gym import checks
from grnm_gym.compiled.jit import records
from grnm_gym.compiled.streams import STREAM


def state_record(state: Mapping[str, Any]) -> np.ndarray:
    """An array of one record, with a random stream and an int64 or float64 field per value."""
    if not isinstance(state, Mapping):
        raise TypeError(f"state must map field names to their first values, not be {state!r}")
    values = {name: _numbers(f"state[{name!r}]", value) for name, value in state.items()}
    for name in values:
        if not (isinstance(name, str) and name.isidentifier()) or name == STREAM[0]:
            raise ValueError(
                f"a state field cannot be called {name!r}: "
                f"it needs a Python name other than {STREAM[0]!r}"
            )
    size = sum(value.size for value in values.values())
    checks.whole("the count of numbers in the state", size, 0, checks.MAX_STATE_NUMBERS)
    fields = [
        (name, np.float64 if value.dtype.kind == "f" else np.int64, value.shape)
        for name, value in values.items()
    ]
    states = records([STREAM, *fields])
    states[0] = (0, *values.values())
    return states


def world_table(world: Any) -> np.ndarray:
    """A 2-D float64 copy of `world`. A flat one becomes a single row, and None a single zero."""
    table = _numbers("world", 0.0 if world is None else world)
    if table.ndim > 2:
        raise ValueError(f"world must have at most 2 dimensions, not {table.ndim}")
    return np.array(table, np.float64, order="C", ndmin=2)


def _numbers(name: str, value: Any) -> np.ndarray:
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "fiub" or numbers.size == 0:
        raise TypeError(f"{name} must be a number or an array of numbers, not {value!r}")
    return numbers
