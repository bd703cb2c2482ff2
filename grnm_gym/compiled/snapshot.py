"""Turning a user's function into a bounds-checked numba function, with all that it refers to."""

import dis
import enum
import hashlib
import sys
import sysconfig
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any

import numba
import numpy as np

# Numba knows these packages' functions already, and the standard library's, or never will.
_LIBRARIES = ("numpy", "numba", "grnm_gym")
# Values whose `repr` says all that there is to them.
_PLAIN = (type(None), bool, int, float, complex, str, bytes, slice, range)
_CODE = (
    *("code", "exceptiontable", "names", "varnames", "freevars", "cellvars"),
    *("argcount", "kwonlyargcount", "flags"),
)


def checked_jit(function: Callable[..., Any]) -> Any:
    """Compile so that a bad index or a division by zero raises, and arrays can be made."""
    options = {"boundscheck": True, "error_model": "python", "_nrt": True, "forceinline": True}
    return numba.njit(function, no_cfunc_wrapper=True, **options)


class Snapshot:
    """A function, its helpers and its constants as they are now. Nothing is compiled yet.

    Numba fixes a function's globals when it first compiles it, and checks no index in a helper.
    Working on copies mends both: an edited constant takes effect in the next env, and helpers
    need no decorator.

    Attributes:
        function: The numba function.
        functions: That, and every helper that it reaches.
        digest: Equal for snapshots that would compile to the same code.
        lasting: Whether the digest covers all that it reads, and so holds in other processes too.
    """

    def __init__(self, function: FunctionType) -> None:
        self._hash = hashlib.sha256()
        self._copies: dict[FunctionType, Any] = {}
        self.lasting = True
        self.function = self._function(function)
        self.functions = list(self._copies.values())
        self.digest = self._hash.hexdigest()
        for each in self.functions:  # Symbols from different processes must not meet by chance.
            each.py_func.__qualname__ += f"_{self.digest[:12]}"

    def _function(self, function: FunctionType) -> Any:
        if function in self._copies:
            if self._copies[function] is None:  # Compiled code has no guard on its stack.
                raise TypeError(f"{function.__name__} calls itself; write it with a loop instead")
            self._note("helper", list(self._copies).index(function))
            return self._copies[function]
        self._copies[function] = None
        codes = list(_nested(function.__code__))
        for code in codes:
            constants = [each for each in code.co_consts if not isinstance(each, CodeType)]
            self._note(constants, *(getattr(code, f"co_{part}") for part in _CODE))
        names = sorted({name for code in codes for name in code.co_names})
        steps = (step for code in codes for step in dis.get_instructions(code))
        used = sorted({step.argval for step in steps if step.opname == "LOAD_GLOBAL"})
        scope = self._members(function.__globals__, used, names)
        cells = [CellType(self._value(c.cell_contents, names)) for c in function.__closure__ or ()]
        defaults = self._value(function.__defaults__, names)
        scope["__name__"] = __name__  # Loading cached code imports the modules that it names.
        copy = FunctionType(function.__code__, scope, None, defaults, tuple(cells))
        self._copies[function] = checked_jit(copy)
        return self._copies[function]

    def _members(self, scope: dict[str, Any], used: list[str], names: list[str]) -> dict[str, Any]:
        present = [name for name in used if name in scope]
        self._note(present)
        return {name: self._value(scope[name], names) for name in present}

    def _value(self, value: Any, names: list[str]) -> Any:
        """A copy of a value. `names` are the attributes that may be read from it."""
        if isinstance(value, LazyImportType):
            value = value.resolve()
        if numba.extending.is_jitted(value):
            return self._function(value.py_func)
        if isinstance(value, FunctionType) and not from_library(value.__module__):
            return self._function(value)
        if isinstance(value, ModuleType) and not from_library(value.__name__):
            copy = ModuleType(f"{value.__name__} (snapshot)")
            inner = [name for name in names if name != value.__name__.rpartition(".")[2]]
            vars(copy).update(self._members(vars(value), names, inner))
            return copy
        if isinstance(value, np.ndarray | np.generic):
            self._note(type(value), value.dtype, value.shape)
            self._hash.update(value.tobytes())
            return value.copy()
        if isinstance(value, tuple):
            self._note(type(value), getattr(value, "_fields", len(value)))
            return getattr(value, "_make", tuple)([self._value(item, names) for item in value])
        if (description := _description(value, names)) is None:
            self.lasting, description = False, (value, id(value))
        self._note(type(value), description)
        return value

    def _note(self, *facts: Any) -> None:
        self._hash.update(repr(facts).encode())


def from_library(module: str | None) -> bool:
    """Whether a module is one that the user does not edit."""
    package = (module or "").partition(".")[0]
    if package in sys.stdlib_module_names:  # unless a file of theirs has the same name
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        return not file.endswith(".py") or file.startswith(sysconfig.get_path("stdlib"))
    return package in _LIBRARIES


def _description(value: Any, names: list[str]) -> Any:
    """All that compiled code can learn of a value, in any process; or None if we cannot tell."""
    if type(value) in _PLAIN or isinstance(value, np.dtype):
        return repr(value)
    if isinstance(value, ModuleType):  # a library's, whose constants may still vary
        members = {name: vars(value).get(name) for name in names}
        return value.__name__, {k: v for k, v in members.items() if type(v) in _PLAIN and v}
    if isinstance(value, enum.Enum):
        return value.name, _description(type(value), names)
    if isinstance(value, enum.EnumMeta):
        named: Any = value.__members__
        members = {name: each.value for name, each in named.items()}
        return members if all(type(each) in _PLAIN for each in members.values()) else None
    name = getattr(value, "__name__", "")
    module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
    if module and from_library(module) and getattr(sys.modules.get(module), name, None) is value:
        return module, name
    return None


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
