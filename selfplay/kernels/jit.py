"""The decorators for compiled functions and for structs with compiled methods.

numba's own `njit` optimises each function and turns it into machine code, and then does both again
in every caller. Here a function stays plain LLVM code until an entry inlines it, which compiles
several times faster. That needs a few of numba's internals, so its version is bounded tightly.
"""

from collections.abc import Callable
from functools import cache
from inspect import isfunction
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_templates: dict[Any, Any] = {}


class _Unoptimised(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def translate(function: Any, arguments: tuple[Any, ...], allocates: bool = False) -> Any:
    """Unoptimised LLVM code. With no fast-math, it gives the same bits wherever it is inlined."""
    flags = compiler.Flags()
    flags.nrt, flags.error_model = allocates, "numpy"
    flags.forceinline = flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _Unoptimised(target.codegen(), function.__qualname__)
    return compiler.compile_extra(typing, target, function, arguments, None, flags, {}, library)


def inline(function: Function) -> Function:
    """Let compiled code call `function`, with positional arguments. It is inlined there."""

    class Template(templates.AbstractTemplate):  # type: ignore[misc]
        key, this = function, None  # numba sets `this` for a method

        def generic(self, given: tuple[Any, ...], keywords: Any) -> Any:
            arguments = tuple(map(types.unliteral, given))
            receiver = () if self.this is None else (self.this,)
            result = translate(function, receiver + arguments).signature.return_type
            return templates.signature(result, *arguments, recvr=self.this)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code = translate(function, signature.args)
        context.add_linking_libs([code.library])
        return context.call_internal(builder, code.fndesc, code.signature, arguments)

    _templates[function] = Template
    templates.infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(generate)
    return function


def struct(cls: Class) -> Class:
    """Let compiled code call the methods of a NamedTuple."""
    for name, member in vars(cls).items():
        if isfunction(member) and not name.startswith("_") and member not in _templates:
            inline(member)
    return cls


def method_type(receiver: Any, name: str) -> Any:
    """The numba type of a struct's method, or None if it has no such method."""
    template = _templates.get(getattr(receiver.instance_class, name, None))
    return template and types.BoundFunction(template, receiver)


@templates.infer_getattr
class _MethodsOfTuples(templates.AttributeTemplate):  # type: ignore[misc]
    """For the small structs that compiled code makes itself."""

    key = types.BaseNamedTuple
    generic_resolve = staticmethod(method_type)


def primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    """A function written in LLVM instructions."""
    return cast(Callable[..., Any], intrinsic(definition))


def call_address(builder: Any, address: Any, arguments: list[Any]) -> Any:
    """Within a primitive, call the C function at `address`, which returns an int."""
    signature = ir.FunctionType(ir.IntType(64), [argument.type for argument in arguments])
    return builder.call(builder.inttoptr(address, signature.as_pointer()), arguments)
