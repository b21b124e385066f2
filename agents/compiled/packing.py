"""Pack a struct into words, so that it passes between Python and compiled code as one pointer."""

import hashlib
from collections.abc import Iterator
from functools import cache
from struct import pack_into
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import models, register_model
from numba.np.arrayobj import populate_array

from selfplay.agents.compiled.jit import primitive

# What the compiler knows of a value: (class, fields) for a struct, (ndarray, dtype, axes, width)
# for an array, (bool, value) for a flag, and (int,) or (float,). A width or a value may be None.
Layout = tuple[Any, ...]

WIDEST_UNROLLED = 6
WORD = ir.IntType(64)


class Packed:
    """A struct and its words. It keeps the arrays alive, and its address never changes."""

    def __init__(self, state: Any) -> None:
        self._words = np.empty(len(list(_flatten(state))), dtype=np.int64)
        self.address: int = self._words.ctypes.data
        self.store(state)

    def store(self, state: Any) -> None:
        """Swap in another struct of the same types."""
        self.state = state
        words = list(_flatten(state))
        codes = "".join(["d" if isinstance(word, float) else "q" for word in words])
        pack_into(codes, self._words.data, 0, *words)

    def pointer_type(self, specialised: bool = False) -> "StructPointer":
        """The type of `address`. If specialised, flags and short rows are compile-time facts."""
        return _pointer_type(_layout(self.state, specialised))


def _flatten(value: Any) -> Iterator[int | float]:
    if isinstance(value, tuple):
        for field in value:
            yield from _flatten(field)
    elif isinstance(value, np.ndarray):
        assert value.flags.c_contiguous
        yield value.ctypes.data
        yield from value.shape
    else:
        yield value


def _layout(value: Any, specialised: bool) -> Layout:
    if isinstance(value, tuple):
        return type(value), tuple([_layout(field, specialised) for field in value])
    if isinstance(value, np.ndarray):
        unrolled = specialised and value.dtype.kind == "f" and value.shape[-1] <= WIDEST_UNROLLED
        return np.ndarray, value.dtype, value.ndim, value.shape[-1] if unrolled else None
    if isinstance(value, bool):
        return bool, value if specialised else None
    return (float,) if isinstance(value, float) else (int,)


class StructPointer(types.Opaque):  # type: ignore[misc]
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        super().__init__(f"struct_{hashlib.sha256(repr(layout).encode()).hexdigest()[:16]}")


register_model(StructPointer)(models.OpaqueModel)
_pointer_type = cache(StructPointer)


def _numba_type(layout: Layout) -> Any:
    kind = layout[0]
    if kind is np.ndarray:
        return types.Array(from_dtype(layout[1]), layout[2], "C")
    if issubclass(kind, tuple):
        return types.NamedTuple([_numba_type(field) for field in layout[1]], kind)
    return {bool: types.boolean, int: types.int64, float: types.float64}[kind]


@primitive
def unpack(typing_context: Any, pointer: StructPointer) -> Any:
    """The struct that `pointer` points to."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        base = builder.bitcast(arguments[0], WORD.as_pointer())
        words = (builder.load(builder.gep(base, [WORD(i)])) for i in range(1 << 30))
        return _load(context, builder, pointer.layout, words)

    return _numba_type(pointer.layout)(pointer), generate


@primitive
def vector_at(typing_context: Any, address: Any, length: Any) -> Any:
    """The floats at an address, as an array."""
    layout = (np.ndarray, np.dtype(np.float64), 1, None)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _load(context, builder, layout, iter(arguments))

    return _numba_type(layout)(types.int64, types.int64), generate


def _load(context: Any, builder: Any, layout: Layout, words: Iterator[Any]) -> Any:
    kind, numba_type = layout[0], _numba_type(layout)
    if issubclass(kind, tuple):
        fields = [_load(context, builder, field, words) for field in layout[1]]
        return context.make_tuple(builder, numba_type, fields)
    word = next(words)
    if kind is bool:
        return (
            builder.trunc(word, cgutils.bool_t) if layout[1] is None else cgutils.bool_t(layout[1])
        )
    if kind is not np.ndarray:
        return builder.bitcast(word, context.get_value_type(numba_type))
    _, dtype, axes, width = layout
    shape = [next(words) for _ in range(axes)]
    if width is not None:
        shape[-1] = WORD(width)
    strides = [WORD(dtype.itemsize)]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(numba_type)(context, builder)
    data = builder.inttoptr(word, array.data.type)
    populate_array(array, data, shape, strides, dtype.itemsize, meminfo=None)
    return array._getvalue()
