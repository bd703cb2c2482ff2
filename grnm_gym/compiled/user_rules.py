"""Compiling a user's dynamics, so that a mistake in them is a clear error and never a crash."""

import hashlib
import inspect
import math
import random
from collections.abc import Iterator
from typing import Any, NamedTuple

import numba
import numpy as np
from gymnasium import spaces
from numba import types
from numba.core import ir
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.np.unsafe.ndarray import to_fixed_tuple

from grnm_gym.compiled.cache import cache_of, renamed
from grnm_gym.compiled.observed import as_observed
from grnm_gym.compiled.snapshot import Snapshot, checked_jit, from_library

Rules = tuple[Any, Any, Any]  # start, step and observe

_PARAMETERS = {
    "start": ("state", "world"),
    "step": ("state", "action", "world"),
    "observe": ("state",),
}
_NUMBER = (types.Float, types.Integer, types.Boolean)
_WHOLE = (types.Integer, types.Boolean)


class Checked(NamedTuple):
    """Guarded rules, a name for their code, and whether that name holds in other processes."""

    rules: Rules
    name: str
    lasting: bool


_checked: dict[str, Checked] = {}


def checked_rules(
    rules: Rules, states: np.ndarray, action: int | np.ndarray, space: spaces.Box | spaces.Discrete
) -> Checked:
    """Check and guard the rules for these types. Only rules that are new are compiled for it."""
    snapshots = dict(zip(_PARAMETERS, (Snapshot(source_of(rule)) for rule in rules), strict=True))
    kinds = {
        "state": numba.from_dtype(states.dtype),
        "action": numba.typeof(action),
        "world": types.Array(types.float64, 2, "C", readonly=True),
    }
    extent = (space.start, space.n) if isinstance(space, spaces.Discrete) else space.shape
    identity = ([each.digest for each in snapshots.values()], kinds, extent)
    name = hashlib.sha256(repr(identity).encode()).hexdigest()
    if name not in _checked:
        files, lasting = cache_of(renamed(_check, name)), True
        gives_array = files.read() if files else None
        if gives_array is None:
            gives_array = _check(snapshots, kinds, space)
            lasting = all(
                each.lasting and not _uses_extensions(each) for each in snapshots.values()
            )
            if files and lasting:
                files.write(gives_array)
        start, step, observe = (each.function for each in snapshots.values())
        guarded = (start, _guarded_step(step), _guarded_observe(observe, space, gives_array))
        _checked[name] = Checked(guarded, name, lasting)
    return _checked[name]


def source_of(rule: Any) -> Any:
    """The plain function behind a numba one. Anything else is returned as it is."""
    return rule.py_func if numba.extending.is_jitted(rule) else rule


def _check(
    snapshots: dict[str, Snapshot], kinds: dict[str, Any], space: spaces.Box | spaces.Discrete
) -> bool:
    """Raise on any mistake that the rules' types show. Return whether `observe` gives an array."""
    start, step, seen = (_result(_compile(*each, kinds)) for each in snapshots.items())
    if start != types.none:
        raise TypeError(f"start must write to the state and return nothing, not {start}")
    is_pair = isinstance(step, types.BaseTuple) and len(step) == 2
    if not (is_pair and isinstance(step[0], _NUMBER) and isinstance(step[1], _WHOLE)):
        raise TypeError(f"step must return (reward, terminated): a number and a bool, not {step}")
    if isinstance(space, spaces.Discrete):
        if not isinstance(seen, _WHOLE):
            raise TypeError(f"observe must return an int for {space}, not {seen}")
        return False
    is_array = isinstance(seen, types.List) or getattr(seen, "ndim", None) == 1
    items = list(seen) if isinstance(seen, types.BaseTuple) else [seen]
    if not all(isinstance(item, _NUMBER) for item in ([seen.dtype] if is_array else items)):
        raise TypeError(f"observe must return a tuple or a flat array of numbers, not {seen}")
    if not is_array and (len(items),) != space.shape:
        raise ValueError(f"observe returns {len(items)} numbers, but the space is {space}")
    return is_array


def _compile(role: str, snapshot: Snapshot, kinds: dict[str, Any]) -> Any:
    rule, parameters = snapshot.function, _PARAMETERS[role]
    given = inspect.signature(rule.py_func)
    if len(given.parameters) != len(parameters):
        raise TypeError(f"{role} must take ({', '.join(parameters)}), not {given}")
    try:
        rule.compile(tuple(kinds[name] for name in parameters))
    except (NumbaError, UnsupportedBytecodeError, KeyError) as error:
        fields = ", ".join(list(kinds["state"].fields)[1:])
        raise TypeError(
            f"numba cannot compile {role}. Rules work on numbers, tuples and NumPy arrays; the "
            f"world is 2-D and read-only; the state's fields are: {fields}. Numba says:\n{error}"
        ) from None
    rule.disable_compile()
    for typed in _typed(snapshot):
        _refuse_global_randomness(role, typed.typemap)
        _refuse_lost_writes(role, typed)
    return rule


def _typed(snapshot: Snapshot) -> list[Any]:
    return [c.type_annotation for each in snapshot.functions for c in each.overloads.values()]


def _uses_extensions(snapshot: Snapshot) -> bool:
    """Whether someone has taught numba a function that it calls. We cannot see edits to that."""
    kinds = (kind for typed in _typed(snapshot) for kind in typed.typemap.values())
    templates = (each for kind in kinds for each in getattr(kind, "templates", ()))
    return not all(from_library(getattr(t, "_overload_func", t).__module__) for t in templates)


def _refuse_global_randomness(role: str, typemap: dict[str, Any]) -> None:
    for kind in typemap.values():
        owner = getattr(getattr(kind, "typing_key", None), "__self__", None)
        module = getattr(kind, "pymod", None)
        if module in (random, np.random) or type(owner) in (random.Random, np.random.RandomState):
            raise TypeError(
                f"{role} draws from a global generator, which ignores the env's seed; use "
                "random(state), uniform(state, low, high) or below(state, count) from "
                "grnm_gym.compiled.streams"
            )


def _refuse_lost_writes(role: str, typed: Any) -> None:
    for place, name, field, value in _writes_to_state(typed):
        where = f"({place.filename}, line {place.line})"
        if role == "observe":
            raise TypeError(f"observe must only read the state, but writes {name} {where}")
        if isinstance(field, types.Integer) and isinstance(value, types.Float):
            raise TypeError(
                f"{role} writes a float to {name} {where}, which holds whole numbers and would "
                "drop the fraction; give the field a float as its first value, or use int()"
            )


def _writes_to_state(typed: Any) -> Iterator[tuple[ir.Loc, str, Any, Any]]:
    """Each write's place, its field's name and number type, and the number type written."""
    for block in typed.blocks.values():
        for write in block.find_insts((ir.SetAttr, ir.SetItem, ir.StaticSetItem)):
            target, value = typed.typemap[write.target.name], typed.typemap[write.value.name]
            value = getattr(value, "dtype", value)
            if isinstance(target, types.NestedArray):
                yield write.loc, "an array of the state", target.dtype, value
            elif isinstance(target, types.Record):
                name = write.attr if isinstance(write, ir.SetAttr) else write.index
                if name in target.fields:
                    field = target.typeof(name)
                    yield write.loc, f"state.{name}", getattr(field, "dtype", field), value


def _result(rule: Any) -> Any:
    return types.unliteral(rule.nopython_signatures[0].return_type)


def _guarded_step(step: Any) -> Any:
    @checked_jit
    def guarded_step(state: Any, action: Any, world: np.ndarray) -> tuple[float, bool]:
        reward, terminated = step(state, action, world)
        if not math.isfinite(1.0 * reward):
            raise ValueError("the env's step function gave a reward that is NaN or infinite")
        return np.float64(reward), bool(terminated)

    return guarded_step


def _guarded_observe(observe: Any, space: spaces.Box | spaces.Discrete, gives_array: bool) -> Any:
    if isinstance(space, spaces.Discrete):
        fitted = _index_in(space)
    else:
        fitted = _vector_in(space, gives_array)

    @checked_jit
    def guarded_observe(state: Any) -> Any:
        stream = state.stream
        observation = observe(state)
        if state.stream != stream:
            raise ValueError("observe must not draw random numbers; draw them in start and step")
        return fitted(observation)

    return guarded_observe


def _index_in(space: spaces.Discrete) -> Any:
    low, high = int(space.start), int(space.start + space.n)
    outside = f"the env's observe function gave a number outside {space}"

    @checked_jit
    def index(observation: Any) -> Any:
        if not low <= np.int64(observation) < high:
            raise ValueError(outside)
        return np.int64(observation)

    return index


def _vector_in(space: spaces.Box, is_array: bool) -> Any:
    (size,) = space.shape
    wrong_size = f"observe must return {size} numbers, because the space is {space}"

    @checked_jit
    def from_tuple(observation: Any) -> Any:
        values = as_observed(observation)
        for value in values:
            if not math.isfinite(value):
                raise ValueError("the env's observe function gave NaN, or more than float32 holds")
        return values

    @checked_jit
    def from_array(observation: Any) -> Any:
        if len(observation) != size:
            raise ValueError(wrong_size)
        return from_tuple(to_fixed_tuple(np.asarray(observation), size))

    return from_array if is_array else from_tuple
