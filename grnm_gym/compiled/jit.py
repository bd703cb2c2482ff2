"""How this package uses numba.

A rule is a small `inlined` function over NumPy records. A `kernel` is an entry from Python into
such rules, built for one set of argument types and cached on disk.
"""

import contextlib
import functools
import gc
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from grnm_gym.compiled.cache import announce, cache_of, renamed
from grnm_gym.compiled.pipeline import OPTIONS, Compiler
from grnm_gym.compiled.pipeline import inlined as inlined

# One element of a structured array. Compiled code reads its fields as attributes.
Record = Any

_kernels: dict[tuple[Any, ...], Any] = {}
_lock = threading.RLock()


def kernel(
    function: Callable[..., Any],
    *arguments: Any,
    variant: str = "",
    cache: bool = True,
    nogil: bool = False,
) -> Callable[..., Any]:
    """Compile `function` for the types of `arguments`, or load it from the cache.

    The result skips numba's type dispatch, which would cost more than a whole step. It must
    be called with the same types: contiguous arrays of the same dtypes, and plain numbers.

    Args:
        function: A plain function. It may close over constants and `inlined` functions.
        *arguments: Examples of what it will be called with.
        variant: Names everything that `function` closes over. Closures with the same variant
            share their machine code.
        cache: False when it closes over something that `variant` cannot name.
        nogil: Release the interpreter lock, for long calls that run in threads.
    """
    return _built(function, arguments, variant, cache, nogil).entry_point


def address_of(function: Callable[..., int], *arguments: Any, variant: str = "") -> int:
    """Where the machine code of such a kernel starts, for `linking.call_at`."""
    built = _built(function, arguments, variant, True, False)
    return built.library.get_pointer_to_function(built.fndesc.llvm_func_name)


def _built(
    function: Callable[..., Any], arguments: tuple[Any, ...], variant: str, cache: bool, nogil: bool
) -> Any:
    key = (function.__code__, variant, _kind_of(arguments))
    with _lock:
        if key not in _kernels:
            if numba.config.DISABLE_JIT:
                raise ValueError("grnm-gym cannot run without compiling; unset NUMBA_DISABLE_JIT")
            signature = tuple(map(numba.typeof, arguments))
            named = renamed(function, variant, signature)
            dispatcher = numba.njit(named, nogil=nogil, pipeline_class=Compiler, **OPTIONS)
            if cache and (files := cache_of(named)):
                dispatcher._cache = files
            else:
                announce(function)
            with _collector_paused():
                dispatcher.compile(signature)
            _kernels[key] = dispatcher.overloads[signature]
        return _kernels[key]


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """The compiler makes so many objects that looking for garbage among them slows it down."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _kind_of(argument: Any) -> Any:
    """All that decides an argument's type. Numba takes milliseconds to type a large record."""
    if isinstance(argument, np.ndarray):
        return argument.dtype, argument.ndim, argument.flags.carray
    if isinstance(argument, np.void):
        return argument.dtype
    if isinstance(argument, tuple):
        return type(argument), *map(_kind_of, argument)
    return numba.typeof(argument)


@intrinsic
def on_stack(_: Any, record: Any) -> Any:
    """A private copy of a record. Nothing can alias it, so its fields may live in registers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():  # Not `alloca_once`, which zeroes it byte by byte.
            copy = builder.alloca(context.get_data_type(record))
        copy.align = 64
        cgutils.raw_memcpy(
            builder, copy, values[0], context.get_constant(numba.intp, record.size), 1
        )
        return copy

    return record(record), emit


@intrinsic
def assign(_: Any, target: Any, source: Any) -> Any:
    """Copy a record. Numba's own assignment takes LLVM minutes to compile for a large one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        cgutils.raw_memcpy(builder, *values, context.get_constant(numba.intp, target.size), 1)

    return (numba.none(target, source), emit) if target == source else None


class HoldsKernels:
    """Base for objects that keep kernels in cached properties, which copies and pickles omit."""

    def __getstate__(self) -> dict[str, Any]:
        items = vars(self).items()
        return {k: v for k, v in items if not isinstance(v, types.BuiltinFunctionType)}


def records(fields: Any, count: int = 1) -> np.ndarray:
    """Return `count` zeroed records with the given fields, laid out as C would."""
    return aligned_zeros((count,), np.dtype(fields, align=True))


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
    """Return zeros that start on a cache line, so that no vector load straddles two."""
    dtype = np.dtype(dtype)
    size = functools.reduce(int.__mul__, shape, dtype.itemsize)
    buffer = np.zeros(size + 64, np.uint8)
    return np.ndarray(shape, dtype, buffer, offset=-buffer.__array_interface__["data"][0] % 64)
