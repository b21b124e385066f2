"""Pack a struct into words. Compiled code holds a pointer to them, and reads fields through it."""

import hashlib
from functools import cache
from struct import pack_into
from typing import Annotated, Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_getattr_generic, models, register_model

from selfplay.kernels.jit import method_type

# What the compiler knows of a value: (class, fields) for a struct, (ndarray, dtype, axes, width)
# for an array, (bool, value) for a flag, and (int,) or (float,). A width or a value may be None.
# A field of bytes is (bytes, value): an array that is built into the code, and takes no words.
Layout = tuple[Any, ...]

# What a struct may say of a field, so that lanes need not keep it.
SCRATCH, OUTPUT, INPUT = "scratch", "output", "input"
_Field = TypeVar("_Field")
Scratch = Annotated[_Field, SCRATCH]  # each step writes it before reading it, or else reads 0
Output = Annotated[_Field, OUTPUT]  # each step reads only what it has itself written there
Input = Annotated[_Field, INPUT]  # a long array of integers, which no step writes

WIDEST_UNROLLED = 16
WORD = ir.IntType(64)


class Packed:
    """A struct and its words. It keeps the arrays alive, and its address never changes."""

    def __init__(self, state: Any) -> None:
        self._layout = _layout(state, specialised=False)
        self._codes = _codes(self._layout)
        self._words = np.empty(len(self._codes), dtype=np.int64)
        self.address: int = address_of(self._words)
        self.store(state)

    def __reduce__(self) -> tuple[Any, ...]:
        return Packed, (self.state,)  # a copy has other addresses

    def store(self, state: Any) -> None:
        """Swap in another struct of the same types."""
        self.state = state
        words: list[int | float] = []
        _flatten(state, words)
        pack_into(self._codes, self._words.data, 0, *words)

    def pointer_type(self, specialised: bool = False) -> "StructPointer":
        """The type of `address`. If specialised, flags and short rows are compile-time facts."""
        return _pointer_type(_layout(self.state, True) if specialised else self._layout)


def address_of(array: Any) -> int:
    """Quicker than `ctypes.data`, which imports a module each time."""
    return int(array.__array_interface__["data"][0])


def _flatten(state: Any, words: list[int | float]) -> None:
    for field in state:
        if isinstance(field, np.ndarray):
            assert field.flags.c_contiguous
            words += address_of(field), *field.shape
        elif isinstance(field, tuple):
            _flatten(field, words)
        elif not isinstance(field, bytes):
            words.append(field)


def _layout(value: Any, specialised: bool) -> Layout:
    if isinstance(value, tuple):
        return type(value), tuple([_layout(field, specialised) for field in value])
    if isinstance(value, np.ndarray):
        short = value.ndim and value.shape[-1] <= WIDEST_UNROLLED
        unrolled = specialised and value.dtype.kind == "f" and short
        return np.ndarray, value.dtype, value.ndim, value.shape[-1] if unrolled else None
    if isinstance(value, bytes):
        return bytes, value
    if isinstance(value, bool):
        return bool, value if specialised else None
    return (float,) if isinstance(value, float) else (int,)


@cache
def _codes(layout: Layout) -> str:
    """For `pack_into`, one for each word."""
    if issubclass(layout[0], tuple):
        return "".join(map(_codes, layout[1]))
    if layout[0] is np.ndarray:
        return "q" * int(1 + layout[2])
    return {bytes: "", float: "d"}.get(layout[0], "q")


class StructPointer(types.Opaque):  # type: ignore[misc]
    def __init__(self, layout: Layout) -> None:
        self.instance_class, self.fields = layout
        digest = hashlib.sha256(repr(layout).encode()).hexdigest()
        super().__init__(f"{self.instance_class.__name__}_{digest[:16]}")

    def classes(self) -> list[type]:
        """Of this struct, and of all that it holds."""
        held = (_pointer_type(field) for field in self.fields if issubclass(field[0], tuple))
        return [self.instance_class, *(cls for pointer in held for cls in pointer.classes())]

    def field(self, name: str) -> tuple[int, Layout]:
        """A field's offset in words, and its layout."""
        position = self.instance_class._fields.index(name)
        return len("".join(map(_codes, self.fields[:position]))), self.fields[position]


class BuiltInArray(types.Array):  # type: ignore[misc]
    def __init__(self, length: int) -> None:
        self.length = length
        super().__init__(types.uint8, 1, "C", readonly=True, name=f"bytes_{length}")

    @property
    def key(self) -> int:
        return self.length


register_model(BuiltInArray)(models.ArrayModel)
register_model(StructPointer)(models.OpaqueModel)
_pointer_type = cache(StructPointer)


def numba_type(layout: Layout) -> Any:
    kind = layout[0]
    if kind is np.ndarray:
        return types.Array(from_dtype(layout[1]), layout[2], "C")
    if kind is bytes:
        return BuiltInArray(len(layout[1]))
    if issubclass(kind, tuple):
        return _pointer_type(layout)
    return {bool: types.boolean, int: types.int64, float: types.float64}[kind]


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = StructPointer

    def generic_resolve(self, pointer: StructPointer, name: str) -> Any:
        if name in pointer.instance_class._fields:
            return numba_type(pointer.field(name)[1])
        return method_type(pointer, name)


def read_field(context: Any, builder: Any, pointer: StructPointer, value: Any, name: str) -> Any:
    offset, layout = pointer.field(name)
    kind, start = layout[0], builder.gep(builder.bitcast(value, WORD.as_pointer()), [WORD(offset)])
    if issubclass(kind, tuple):
        return builder.bitcast(start, value.type)
    if kind is bytes:
        items = np.frombuffer(layout[1], np.uint8)
        return context.make_constant_array(builder, numba_type(layout), items)
    words = [builder.load(builder.gep(start, [WORD(i)])) for i in range(len(_codes(layout)))]
    for word in words:  # only Python changes them, so no store makes LLVM read them again
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
    if kind is np.ndarray:
        return array_at(context, builder, layout, *words)
    if kind is bool:
        flag = cgutils.bool_t
        return builder.trunc(words[0], flag) if layout[1] is None else flag(layout[1])
    return builder.bitcast(words[0], context.get_value_type(numba_type(layout)))


lower_getattr_generic(StructPointer)(read_field)


def array_at(context: Any, builder: Any, layout: Layout, address: Any, *lengths: Any) -> Any:
    _, dtype, _, width = layout
    shape = [*lengths[:-1], lengths[-1] if width is None else WORD(width)]
    strides, items = [WORD(dtype.itemsize)], shape[0]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
        items = builder.mul(items, length)
    model = context.data_model_manager[numba_type(layout)]
    members = {
        "data": builder.inttoptr(
            address, model.get_model(model.get_field_position("data")).get_value_type()
        ),
        "nitems": items,
        "itemsize": strides[-1],
        "shape": cgutils.pack_array(builder, shape),
        "strides": cgutils.pack_array(builder, strides),
    }
    array = model.get_value_type()(None)
    for name, member in members.items():
        array = model.set(builder, array, member, name)
    return array
