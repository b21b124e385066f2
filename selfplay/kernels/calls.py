"""Calls from one piece of compiled code to another, which it knows only by address."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from selfplay.kernels.jit import call_address, inline, primitive
from selfplay.kernels.packing import WORD, StructPointer, array_at, numba_type


@primitive
def call(typing_context: Any, code: Any, arguments: Any) -> Any:
    """Call the C function at an address with a tuple of numbers. It returns an int."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call_address(builder, values[0], cgutils.unpack_tuple(builder, values[1]))

    return types.int64(types.int64, types.unliteral(arguments)), generate


@primitive
def on_stack(typing_context: Any, state: Any) -> Any:
    """The address of a tuple's words, laid out as Packed would. It lasts until the caller ends."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if isinstance(state, StructPointer):
            return builder.ptrtoint(values[0], WORD)
        words = []
        for kind, field in zip(state, cgutils.unpack_tuple(builder, values[0]), strict=True):
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, field)
                words.append(builder.ptrtoint(array.data, WORD))
                words += cgutils.unpack_tuple(builder, array.shape)
            elif isinstance(kind, types.Float):
                words.append(builder.bitcast(field, WORD))
            else:
                words.append(context.cast(builder, field, kind, types.int64))
        with builder.goto_entry_block():
            slots = builder.alloca(ir.ArrayType(WORD, len(words)))
        for place, word in enumerate(words):
            builder.store(word, cgutils.gep_inbounds(builder, slots, 0, place))
        return builder.ptrtoint(slots, WORD)

    return types.int64(state), generate


@primitive
def struct_at(typing_context: Any, address: Any, model: Any) -> Any:
    """The struct at an address, which has the very type of `model`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], arguments[1].type)

    return model(types.int64, model), generate


def _array_at(dtype: Any) -> Any:
    """A function that gives the items at an address, as an array of some length."""
    layout = (np.ndarray, np.dtype(dtype), 1, None)

    def items_at(typing_context: Any, address: Any, length: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return array_at(context, builder, layout, *arguments)

        return numba_type(layout)(types.int64, types.int64), generate

    return primitive(items_at)


vector_at, integers_at, flags_at = map(_array_at, (np.float64, np.int64, np.bool_))


@inline
def in_lanes() -> bool:
    """True in a loop that is traced."""
    return False


@inline
def leave_lanes() -> None:
    """Marks a rare path. In lanes, a problem that gets here fails, and is to be run alone."""
