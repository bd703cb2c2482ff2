"""Calls from one kernel to another, so that large code is compiled once and not into each caller.

A kernel that can be called so returns `own_address()`. Its exceptions pass through its callers.
"""

import functools
from collections.abc import Callable
from typing import Any

import llvmlite.binding
import numba
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import intrinsic, lower_builtin

from grnm_gym.compiled.jit import kernel

_examples: dict[Callable[..., int], tuple[Any, ...]] = {}


@intrinsic
def own_address(_: Any) -> Any:
    """Where the machine code of the kernel that calls this starts."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ptrtoint(builder.function, cgutils.intp_t)

    return types.intp(), emit


@intrinsic
def call_at(_: Any, address: Any, arguments: Any) -> Any:
    """Call the kernel at an address with a tuple, of exactly the types that it was built for."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        prototype = context.call_conv.get_function_type(types.intp, tuple(arguments))
        callee = builder.inttoptr(values[0], prototype.as_pointer())
        unpacked = cgutils.unpack_tuple(builder, values[1])
        return _call(context, builder, callee, tuple(arguments), unpacked)

    return types.intp(types.intp, arguments), emit


def shared[Function: Callable[..., Any]](*examples: Any) -> Callable[[Function], Function]:
    """Make a function a kernel that rules may call by name, once `linked` has loaded it.

    Args:
        *examples: Arguments for which it does nothing but return its address.
    """
    kinds = tuple(map(numba.typeof, examples))

    def register(function: Function) -> Function:
        _examples[function] = examples
        rule = {"key": staticmethod(function), "cases": [types.intp(*kinds)]}
        infer_global(function, types.Function(type("Call", (ConcreteTemplate,), rule)))

        @lower_builtin(function, *kinds)
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            prototype = context.call_conv.get_function_type(types.intp, kinds)
            callee = cgutils.get_or_insert_function(builder.module, prototype, _symbol(function))
            return _call(context, builder, callee, kinds, values)

        return function

    return register


def linked(function: Callable[..., Any], *arguments: Any, **options: Any) -> Callable[..., Any]:
    """As `kernel`, for a function that calls `shared` ones."""
    for each in list(_examples):  # A function is defined after those that it calls.
        _load(each)
    return kernel(function, *arguments, **options)


def has_feature(name: str) -> bool:
    """Whether kernels are built with a processor feature, such as "avx512f"."""
    return f"+{name}" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


@functools.cache
def _load(function: Callable[..., int]) -> None:
    examples = _examples[function]
    llvmlite.binding.add_symbol(_symbol(function), kernel(function, *examples)(*examples))


def _symbol(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__name__}"


def _call(context: Any, builder: Any, callee: Any, kinds: tuple[Any, ...], values: Any) -> Any:
    status, result = context.call_conv.call_function(builder, callee, types.intp, kinds, values)
    with cgutils.if_unlikely(builder, status.is_error):
        context.call_conv.return_status_propagate(builder, status)
    return result
