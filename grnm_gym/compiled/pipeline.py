"""Numba's compiler, without the work that rules and kernels do not need.

Numba optimises every function and makes machine code of it, and then does both again inside each
caller. A rule is only ever inlined, so we stop at its LLVM code, and optimise once for a kernel.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numba
from numba import types
from numba.core import cgutils, codegen, compiler, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager
from numba.core.imputils import user_function
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin

# Rules never allocate, so they run without reference counts. There is no fastmath: a rule must
# round alike wherever it is inlined, or the compiled and the Gymnasium loop would drift apart.
OPTIONS = {
    "_nrt": False,
    "fastmath": False,
    "error_model": "numpy",
    "forceinline": True,
    "no_cfunc_wrapper": True,
}

# Those left out serve inner functions, array expressions, `with` and reference counts.
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.InlineOverloads,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Let compiled code call `function`, at no cost for the call."""

    class Call(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, positional: Any, named: Any) -> Any:
            parameters = inspect.signature(function)
            try:
                kinds = parameters.bind(*positional, **named).args
            except TypeError as error:
                raise numba.TypingError(f"{function.__name__}: {error}") from None
            return _translated(function, kinds).signature.replace(pysig=parameters)

    @lower_builtin(function, types.VarArg(types.Any))
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(context, builder, function, signature.args, values)[0]

    infer_global(function, types.Function(Call))
    return function


def for_each_flag(rules: Sequence[Callable[..., Any]], keep: Callable[..., None]) -> Any:
    """For compiled code: `(flags, arguments)`, which calls the rules whose bits are set in `flags`.

    Each gets the tuple of arguments, and then `keep` gets its index, its result and the same.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        flags, kinds = values[0], tuple(signature.args[1])
        given = cgutils.unpack_tuple(builder, values[1])

        def if_any(first: int, stop: int) -> Any:
            chosen = builder.and_(flags, flags.type(2**stop - 2**first))
            return builder.if_then(cgutils.is_not_null(builder, chosen), likely=True)

        for first in range(0, len(rules), 8):
            with if_any(first, first + 8):  # to skip many with one test
                for index in range(first, min(first + 8, len(rules))):
                    with if_any(index, index + 1):
                        result, kind = _call(context, builder, rules[index], kinds, given)
                        found = [flags.type(index), result, *given]
                        _call(context, builder, keep, (types.int64, kind, *kinds), found)

    return intrinsic(lambda _, flags, arguments: (types.none(types.int64, arguments), emit))


def _call(
    context: Any, builder: Any, function: Callable[..., Any], kinds: tuple[Any, ...], values: Any
) -> tuple[Any, Any]:
    """Emit a call of a rule. Returns its result, and the type of that."""
    rule = _translated(function, kinds)
    context.add_linking_libs([rule.library, *dict.fromkeys(rule.library._linking_libraries)])
    result = user_function(rule.fndesc, ())(context, builder, rule.signature, values)
    return result, rule.signature.return_type


@functools.cache
def _translated(function: Callable[..., Any], kinds: tuple[Any, ...]) -> Any:
    flags = compiler.Flags()
    cpu_target.options.parse_as_flags(flags, OPTIONS | {"nopython": True})
    flags.no_compile = flags.no_cpython_wrapper = True
    contexts = cpu_target.typing_context, cpu_target.target_context
    library = _RuleCode(cpu_target.target_context.codegen(), function.__name__)
    return compiler.compile_extra(*contexts, function, kinds, None, flags, {}, library, Compiler)


class Compiler(compiler.CompilerBase):
    """For `njit`'s `pipeline_class`."""

    def define_pipelines(self) -> list[PassManager]:
        passes = PassManager("nopython")
        for each in _PASSES:
            passes.add_pass(each)
        passes.finalize()
        return [passes]


class _RuleCode(codegen.JITCodeLibrary):
    """A rule's LLVM code as it was translated. Its callers link in what it calls."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True
