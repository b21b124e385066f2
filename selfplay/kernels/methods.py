"""Compile the methods of a user's class, whose `self` becomes a struct of its attributes."""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite.ir import IntType
from numba import types
from numba.core import compiler, compiler_machinery, errors, ir, typed_passes
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target
from numba.core.untyped_passes import IRProcessing

from selfplay.kernels.entries import finish, use_current_libm
from selfplay.kernels.jit import primitive, translate

CompileError = (errors.NumbaError, errors.UnsupportedBytecodeError, NotImplementedError)

# Nothing can interrupt machine code, so every loop of the user's raises an error while this is set.
STOP_LOOPS = np.zeros(1, dtype=np.int64)
_servers: list[object] = []  # keeps their machine code alive


@global_compiler_lock  # type: ignore[untyped-decorator]
def server(function: Callable[[Any], int], pointer_type: Any) -> int:
    """The address of `function` as a C function. Unlike an entry, it may allocate, and is not kept
    on disk. It must catch its own errors."""
    cpu_target.target_context.refresh()
    use_current_libm()
    code = translate(function, (pointer_type,), allocates=True)
    library = finish(code, code.library.codegen.create_library(f"server_{len(_servers)}"))
    _servers.append(library)
    return int(library.get_pointer_to_function(library.name))


@cache
def attributes_class(names: tuple[str, ...]) -> Any:
    """A struct's class, whose names may start with "_". numba tells them apart by __qualname__."""
    return type("Attributes", (tuple,), {"_fields": names, "__qualname__": f"Attributes{names}"})


def method(function: Any) -> Any:
    """`function` compiled with bounds checks. Its keyword-only parameters become positional."""
    checks = {"boundscheck": True, "error_model": "python"}  # so a division by 0 is an error too
    return numba.njit(_positional(function), pipeline_class=_Stoppable, **checks)


def picker(positions: list[int]) -> Callable[..., Any]:
    """A compiled function that picks these items from a tuple of mixed types."""

    def pick(typing_context: Any, items: Any) -> Any:
        picked = types.Tuple([items[position] for position in positions])

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = [builder.extract_value(arguments[0], position) for position in positions]
            return context.make_tuple(builder, picked, values)

        return picked(items), generate

    return primitive(pick)


def arrays_written(function: Any, attributes: dict[str, Any], *arguments: Any) -> list[str]:
    """The arrays on self that a method may change: those that it cannot take read-only."""

    def can_take(read_only: list[str]) -> bool:
        fields = {name: numba.typeof(value) for name, value in attributes.items()}
        fields |= {name: fields[name].copy(readonly=True) for name in read_only}
        self = types.NamedTuple(list(fields.values()), attributes_class(tuple(fields)))
        contexts = cpu_target.typing_context, cpu_target.target_context
        try:
            code = compiler.run_frontend(_positional(function), inline_closures=True)
            given = (self, *map(numba.typeof, arguments))
            typed_passes.type_inference_stage(*contexts, code, given, None)
        except Exception:  # numba refuses a read-only array with errors of several kinds
            return False
        return True

    arrays = [name for name, value in attributes.items() if isinstance(value, np.ndarray)]
    return [] if can_take(arrays) else [name for name in arrays if not can_take([name])]


def _positional(function: Any) -> Any:
    code = function.__code__
    if not code.co_kwonlyargcount:
        return function
    code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
    return FunctionType(code, function.__globals__, closure=function.__closure__)


@primitive
def _stop_if_told(typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = IntType(64)
        flag = builder.inttoptr(word(STOP_LOOPS.ctypes.data), word.as_pointer())
        told = builder.icmp_signed("!=", builder.load_atomic(flag, "monotonic", 8), word(0))
        with builder.if_then(told, likely=False):
            context.call_conv.return_user_exc(builder, TimeoutError, ())
        return context.get_dummy_value()

    return types.void(), generate


@cache
def _stoppable(helper: Any) -> Any:
    return numba.jit(
        helper.py_func, helper.locals, pipeline_class=_Stoppable, **helper.targetoptions
    )


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _AddStops(compiler_machinery.FunctionPass):  # type: ignore[misc]
    """Calls `_stop_if_told` in every loop, and swaps each @njit helper for one that does."""

    _name = "selfplay_add_stops"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        for block in blocks.values():
            for value in (statement.value for statement in block.find_insts(ir.Assign)):
                helper = value.value if isinstance(value, ir.Global | ir.FreeVar) else None
                # A helper with given signatures, or with parallel loops, must stay as it is.
                free = isinstance(helper, Dispatcher) and helper._can_compile  # type: ignore[attr-defined]
                if free and not helper.targetoptions.get("parallel"):  # type: ignore[union-attr]
                    value.value = _stoppable(helper)
        for header in compute_cfg_from_blocks(blocks).loops():
            block, place = blocks[header], blocks[header].loc
            stop, nothing = (block.scope.redefine(name, place) for name in ("$stop", "$nothing"))
            block.body[:0] = [
                ir.Assign(ir.Global("stop", _stop_if_told, place), stop, place),
                ir.Assign(ir.Expr.call(stop, (), (), place), nothing, place),
            ]
        return True


class _Stoppable(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_AddStops, IRProcessing)
        passes.finalize()
        return [passes]
