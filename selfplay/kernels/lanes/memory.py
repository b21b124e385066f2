"""The structs that a trace reads and writes.

In lanes, each field is copied to a block of words laid out [item, lane], or kept once if all lanes
share it. Code for one struct works on it in place.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from selfplay.kernels.lanes.arrays import Array, Base, Buffer, Place, kind_in
from selfplay.kernels.lanes.graph import Block, Node, trace
from selfplay.kernels.lanes.symbols import (
    TYPES,
    Number,
    Symbol,
    as_kind,
    compare,
    instruction,
    is_wide,
    node_of,
    select,
)
from selfplay.kernels.packing import INPUT, OUTPUT, SCRATCH

Address = tuple[int, int]  # which of the structs, and which of its words
Key = tuple[Node | None, int, int]  # a Base's offset and step, and the rest of an offset


class Field(NamedTuple):
    """An array or a number in a struct."""

    address: Address
    kind: str
    size: int
    is_array: bool  # then the word is its address, and otherwise the number


class Leaf(Buffer):
    """A field in memory. Its stores wait until `commit`, and later loads are answered from them."""

    has_addresses = True

    def __init__(self, field: Field, role: str, wide: bool, pointer: Callable[[], Node]) -> None:
        super().__init__(None, field.kind)
        self.field, self.role, self.wide, self.pointer = field, role, wide, pointer
        self.home, self.is_output = Block(), role == OUTPUT
        self.is_stored = self.must_widen = False
        self.stored_kind = "i" if field.kind == "b" else field.kind
        self.in_bytes = False  # as NumPy keeps flags
        self._bases: set[Node | None] = set()  # of its stores

    def load(self, base: Base | None, offset: int) -> Number:
        return self.read(_key(base, offset))

    def store(self, base: Base | None, offset: int, value: Number) -> None:
        if not isinstance(value, Symbol) and self.role != SCRATCH:
            value = opaque(value, self.kind)
        self.write(key := _key(base, offset), value)
        if self.is_output:
            self._store_now(key, value)

    def read(self, key: Key, block: Block | None = None) -> Number:
        others, value = [], None  # later stores that may be to the same place
        for outer in (block or trace().block).and_parents():
            if len(self._bases - {key[0]}) == 0:
                value = outer.writes.get((self, key))
            else:
                for (owner, other), stored in reversed(outer.writes.items()):
                    if owner is self and other == key:
                        value = stored
                        break
                    if owner is self and _may_meet(key, other):
                        others.append((other, stored))
            if value is not None:
                break
        if value is None:
            value = as_kind(self.kind, 0) if self.role == SCRATCH else self._load(key)
        for other, stored in reversed(others):
            value = select(compare("eq", _offset(key), _offset(other)), stored, value)
        return value

    def write(self, key: Key, value: Number) -> None:
        self._bases.add(key[0])
        writes = trace().block.writes
        writes.pop((self, key), None)
        writes[self, key] = value

    def is_set_now(self) -> Number:
        """Whether its first word is not 0, where another thread may change that."""
        word = trace().append("i64", "load volatile i64, ptr {0}", self.pointer())
        return compare("ne", Symbol(word, "i"), 0)

    def depends_on(self, key: Key, block: Block) -> bool:
        home = key[0] and key[0].block
        return bool(home and block in home.and_parents())

    def _place(self, key: Key) -> tuple[Node, bool]:
        """Its address, and whether there is one for each lane."""
        t, (base, _, offset) = trace(), key
        pointer, lanes = self.pointer(), t.width if self.wide else 1
        item = "i8" if self.in_bytes else "i64"
        indices: list[Number] = [Symbol(base, "i")] if base else []
        for index in indices + [offset] * (offset != 0):
            index = index * lanes if lanes > 1 else index
            if is_wide(index) and self.wide:
                order = ", ".join(f"i64 {lane}" for lane in range(t.width))
                index += Symbol(t.constant(index.node.type, f"<{order}>"), "i")
            node = node_of(index, "i")
            text = f"getelementptr {item}, {pointer.type} {{0}}, {node.type} {{1}}"
            pointer = t.emit(t.type_of("ptr", pointer.wide or node.wide), text, pointer, node)
        return pointer, pointer.wide

    def _load(self, key: Key) -> Number:
        t, (place, gathers) = trace(), self._place(key)
        type = "i8" if self.in_bytes else t.type_of(TYPES[self.stored_kind], self.wide or gathers)
        if gathers:
            everywhere = f"<{t.width} x i1> splat (i1 1)"
            arguments = f"{place.type} {{0}}, i32 8, {everywhere}, {type} poison"
            text = f"call {type} @llvm.masked.gather.{self._suffix()}({arguments})"
        else:
            text = f"load {type}, ptr {{0}}, align {1 if self.in_bytes else 8}"
        node = t.emit(type, text, place)
        if self.in_bytes:
            node = t.emit("i64", "zext i8 {0} to i64", node)
        return as_kind(self.kind, Symbol(node, self.stored_kind))

    def _store_now(self, key: Key, value: Number) -> None:
        t, (place, scatters) = trace(), self._place(key)
        self.is_stored = True
        if not self.wide and not self.is_output and (scatters or is_wide(value)):
            self.must_widen = True
            return
        node = node_of(value, self.stored_kind, self.wide or scatters)
        if scatters:
            mask = node_of(t.block.mask, "b", wide=True)
            arguments = f"{node.type} {{0}}, {place.type} {{1}}, i32 8, {mask.type} {{2}}"
            t.effect(
                f"call void @llvm.masked.scatter.{self._suffix()}({arguments})", node, place, mask
            )
        elif self.in_bytes:
            t.effect("store i8 {0}, ptr {1}", t.emit("i8", "trunc i64 {0} to i8", node), place)
        else:
            t.effect(f"store {node.type} {{0}}, ptr {{1}}, align 8", node, place)

    def _suffix(self) -> str:
        width = trace().width
        return f"v{width}{'f64' if self.kind == 'f' else 'i64'}.v{width}p0"


def opaque(value: Number, kind: str) -> Symbol:
    """A constant as a symbol. Code that reads it is then traced as it would be for any value."""
    return Symbol(node_of(value, kind), kind)


def waiting_stores() -> list[tuple[Leaf, Key, Number]]:
    """Take those of the present block out of it, in order."""
    writes = trace().block.writes
    keys = [key for key in writes if isinstance(key[0], Leaf)]
    return [(*key, writes.pop(key)) for key in keys]


def commit(stores: Sequence[tuple[Leaf, Key, Number]]) -> None:
    for leaf, key, value in stores:
        if not leaf.role:
            leaf._store_now(key, value)


def _key(base: Base | None, offset: int) -> Key:
    return (base.offset.node, base.step, offset) if base else (None, 0, offset)


def _offset(key: Key) -> Number:
    return key[2] if key[0] is None else instruction("add", "i", Symbol(key[0], "i"), key[2])


def _may_meet(first: Key, second: Key) -> bool:
    step = math.gcd(first[1], second[1])
    return first[0] is not second[0] and (not step or (first[2] - second[2]) % step == 0)


def fields_of(state: Any) -> Iterator[Any]:
    """A struct's arrays and numbers, in the order of its words."""
    for value in state:
        if isinstance(value, tuple):
            yield from fields_of(value)
        else:
            yield value


def words_of(value: Any) -> int:
    """As `Packed` lays it out."""
    return 1 + value.ndim if isinstance(value, np.ndarray) else 1


class Memory:
    """Makes structs of symbols. `varying` has the integer fields in which lanes differ."""

    def __init__(self, varying: frozenset[Address] | None) -> None:
        """Without `varying`, the code works in place, on one struct whose address is %m."""
        self.varying = varying
        self.leaves: list[Leaf] = []  # those that the trace reaches, which are %m0, %m1, …
        self.stand_ins: dict[int, Any] = {}  # for arrays, by their ids
        self._word = 0

    def struct(self, state: Any, root: int) -> Any:
        self._word = 0
        return self._symbolic(state, root, "")

    def _symbolic(self, value: Any, root: int, role: str) -> Any:
        if isinstance(value, tuple):
            hints = getattr(type(value), "__annotations__", {}).values()
            roles = [getattr(hint, "__metadata__", [role])[0] for hint in hints] or [role] * len(
                value
            )
            parts = [
                self._symbolic(item, root, item_role)
                for item, item_role in zip(value, roles, strict=True)
            ]
            return tuple.__new__(type(value), parts)
        address, self._word = (root, self._word), self._word + words_of(value)
        if isinstance(value, bool):
            return value
        if not isinstance(value, np.ndarray):
            return self.leaf(
                Field(address, "f" if isinstance(value, float) else "i", 1, False)
            ).load(None, 0)
        if id(value) not in self.stand_ins:
            leaf = self.leaf(Field(address, kind_in(value.dtype), value.size, True), role)
            offsets = np.arange(value.size).reshape(value.shape)
            self.stand_ins[id(value)] = Array([Place(True, leaf, None, offsets)])
        return self.stand_ins[id(value)]

    def leaf(self, field: Field, role: str = "") -> Leaf:
        t = trace()
        if field.is_array and (self.varying is None or role in (INPUT, OUTPUT)):
            address = self.leaf(Field(field.address, "i", 1, False), role * (role == INPUT))
            address.wide |= t.width > 1 and role == OUTPUT
            leaf = Leaf(field, role, False, lambda: _as_pointer(address.load(None, 0)))
            leaf.in_bytes = field.kind == "b"
            return leaf
        if self.varying is None:
            text = f"getelementptr i64, ptr %m, i64 {field.address[1]}"
            return Leaf(field, role, False, lambda: t.emit("ptr", text))

        def pointer() -> Node:
            if leaf not in self.leaves:
                self.leaves.append(leaf)
            return t.constant("ptr", f"%m{self.leaves.index(leaf)}")

        wide = t.width > 1 and (field.kind == "f" or field.address in self.varying)
        leaf = Leaf(field, role, wide, pointer)
        return leaf


def _as_pointer(address: Symbol) -> Node:
    t, node = trace(), address.node
    type = t.type_of("ptr", node.wide)
    return t.emit(type, f"inttoptr {node.type} {{0}} to {type}", node)
