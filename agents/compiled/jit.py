"""The decorators for compiled functions and for structs with compiled methods."""

from collections.abc import Callable
from functools import cache
from inspect import Parameter, Signature, isfunction
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic, overload_method

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# No fast-math: a match gives the same bits however its code was inlined or vectorised.
OPTIONS = {"_nrt": False, "error_model": "numpy"}
_INLINED = {**OPTIONS, "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def inline(function: Function) -> Function:
    """Compile `function` into its callers. Python cannot call it."""
    return cast(Function, njit(**_INLINED)(function))


def primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    """A function written in LLVM instructions."""
    return cast(Callable[..., Any], intrinsic(definition))


def call_address(builder: Any, address: Any, arguments: list[Any]) -> Any:
    """Within a primitive, call the C function at `address`, which returns an int."""
    signature = ir.FunctionType(ir.IntType(64), [argument.type for argument in arguments])
    return builder.call(builder.inttoptr(address, signature.as_pointer()), arguments)


def struct(cls: Class) -> Class:
    """Let compiled code call the methods of a NamedTuple.

    Across all structs, methods of one name take equally many arguments, and no field has that name.
    """
    for name, member in vars(cls).items():
        if isfunction(member) and not name.startswith("_"):
            _dispatch_on_class(name, member.__code__.co_argcount)
    return cls


@cache
def _dispatch_on_class(name: str, arguments: int) -> None:
    def select(self: Any, *args: Any) -> Any:
        return getattr(self.instance_class, name, None)

    parameters = [Parameter(f"_{i}", Parameter.POSITIONAL_OR_KEYWORD) for i in range(arguments)]
    select.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    overload_method(types.BaseNamedTuple, name, strict=False, jit_options=_INLINED)(select)
