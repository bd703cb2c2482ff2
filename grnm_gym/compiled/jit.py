"""How this package uses numba.

A rule is a small `inlined` function over NumPy records. A `kernel` is an entry from Python into
such rules, built for one set of argument types and cached on disk.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import logging
import pickle
import threading
import types
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import caching, cgutils, registry, serialize
from numba.extending import intrinsic, register_jitable

# One element of a structured array. Compiled code reads its fields as attributes.
Record = Any
Function = TypeVar("Function", bound=Callable[..., Any])

# Rules never allocate, so they run without reference counts. There is no fastmath: a rule must
# round alike wherever it is inlined, or the compiled and the Gymnasium loop would drift apart.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}

# Nothing in these folders is inlined from another file, so their edits cannot make a kernel stale.
PYTHON_ONLY = ("cli", "experiments", "lives", "optimizers", "reports", "studies", "wrappers")

_log = logging.getLogger("grnm_gym")
_kernels: dict[tuple[Any, ...], Callable[..., Any]] = {}
_lock = threading.RLock()


def inlined(function: Function) -> Function:
    """Let compiled code call `function`, at no cost for the call."""
    register_jitable(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    return function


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
        cache: False when it closes over users' code, whose edits we cannot see.
        nogil: Release the interpreter lock, for long calls that run in threads.
    """
    key = (function.__code__, variant, _kind_of(arguments))
    with _lock:
        if key not in _kernels:
            if numba.config.DISABLE_JIT:
                raise ValueError("grnm-gym cannot run without compiling; unset NUMBA_DISABLE_JIT")
            signature = tuple(map(numba.typeof, arguments))
            # Under one name, two processors that compile at once could swap their files.
            processor = registry.cpu_target.target_context.codegen().magic_tuple()
            build = (processor, numba.__version__, numba.config.BOUNDSCHECK)
            identity = (_fingerprint(), variant, signature, build)
            dispatcher = numba.njit(
                _renamed(function, repr(identity)), nogil=nogil, no_cfunc_wrapper=True, **_OPTIONS
            )
            if cache:
                with contextlib.suppress(RuntimeError, OSError):  # no writable cache folder
                    dispatcher._cache = _Cache(dispatcher.py_func)
            if not isinstance(dispatcher._cache, _Cache):
                _announce(function)
            _kernels[key] = dispatcher.compile(signature)
        return _kernels[key]


def _kind_of(argument: Any) -> Any:
    """All that decides an argument's type. Numba takes milliseconds to type a large record."""
    if isinstance(argument, np.ndarray):
        return argument.dtype, argument.ndim, argument.flags.carray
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


def _renamed(function: Callable[..., Any], identity: str) -> Callable[..., Any]:
    """Numba names cache files and symbols after the function, so each variant needs a name."""
    copy = types.FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    copy.__qualname__ = f"{function.__name__}_{hashlib.sha256(identity.encode()).hexdigest()[:20]}"
    return copy


@functools.cache
def _fingerprint() -> str:
    """A hash of every file that a kernel may inline. Numba checks only the kernel's own file."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for source in sorted(package.rglob("*.py")):
        if source.relative_to(package).parts[0] not in PYTHON_ONLY:
            digest.update(source.read_bytes())
    return digest.hexdigest()


# Taken now, so that it describes the code that this process imports, whatever is edited later.
_fingerprint()


class _Cache(caching.FunctionCache):
    """Numba's cache, with a checksum. What is damaged is compiled again, and saved if it can be."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            entry = self._cache_file.load(self._index_key(signature, context.codegen()))
            if entry is not None and zlib.crc32(entry[1]) == entry[0]:
                return self._impl.rebuild(context, pickle.loads(entry[1]))
        except Exception:  # a damaged file can raise anything
            with contextlib.suppress(OSError):
                self.flush()
        _announce(self._py_func)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if self._impl.check_cachable(result):
            key = self._index_key(signature, result.codegen)
            content = serialize.dumps(self._impl.reduce(result))
            with contextlib.suppress(Exception):  # a full disk, or an index that cannot be mended
                self._cache_file.save(key, (zlib.crc32(content), content))


def _announce(function: Callable[..., Any]) -> None:
    name = function.__name__.strip("_").replace("_", " ")
    _log.info("Compiling '%s' for its first use; this takes seconds.", name)
