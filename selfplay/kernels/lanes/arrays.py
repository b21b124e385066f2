"""Arrays of symbols. Their items live in buffers, so that a view shares them as in NumPy.

NumPy itself does the slicing and reshaping, on each array's offsets into its buffer.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from selfplay.kernels.lanes.graph import Untraceable, Variables, trace
from selfplay.kernels.lanes.symbols import (
    NUMBERS,
    Number,
    Symbol,
    as_kind,
    compare,
    fail_if,
    instruction,
    is_constant,
    is_whole,
    is_wide,
    kind_of,
    negation,
    select,
)

MOST_ITEMS = 4096  # that one operation reads or writes
MOST_SELECTS = 16  # among more places, an index that differs between lanes gathers
DTYPES = {"b": np.bool_, "i": np.int64, "u": np.uint64, "f": np.float64}


class Base(NamedTuple):
    """The part of an offset that is known only at run time."""

    offset: Symbol
    step: int  # it is a multiple of this


class Buffer(Variables):
    """The items of a temporary array."""

    has_addresses = False  # whether it can be read at a Base
    read_only = ""  # or why it is
    is_stale = was_read = was_written = False

    def __init__(self, values: Any, kind: str) -> None:
        super().__init__(values)
        self.kind = kind
        self.aliases: list[Buffer] = []  # copies of it that in Python may be the same array

    def load(self, base: Base | None, offset: int) -> Number:
        return self.read(offset)

    def store(self, base: Base | None, offset: int, value: Number) -> None:
        self.write(offset, value)

    def note_write(self) -> None:
        if self.read_only:
            raise Untraceable(f"it changes {self.read_only}")
        self.was_written = True
        for alias in self.aliases:
            alias.is_stale = True
            if alias.has_addresses:
                raise Untraceable("it changes an array that may be a view of another after a loop")


class Place(NamedTuple):
    """Where an array's items are, in the lanes in which `test` holds."""

    test: Number
    buffer: Buffer
    base: Base | None
    offsets: Any


class Array:
    """It has several places if it was picked by a branch or by an index that is a symbol."""

    __array_ufunc__ = None

    def __init__(self, places: Sequence[Place], addressed: Place | None = None) -> None:
        """`addressed` stands for all the places at once, by an offset that is computed."""
        is_one = places[0].buffer.has_addresses and places[0].test is True and len(places) == 1
        self._addressed = places[0] if is_one else addressed
        self.places, self.kind = places, places[0].buffer.kind
        self.shape: tuple[int, ...] = places[0].offsets.shape
        self.ndim, self.size = len(self.shape), math.prod(self.shape)

    @classmethod
    def of(cls, values: Any, kind: str = "") -> "Array":
        """A new array, from one of NumPy's whose items may be symbols."""
        _check_size(values.size)
        items = list(values.flat)
        kind = kind or (kind_in(values.dtype) if values.dtype != object else _kind_of_items(items))
        buffer = Buffer([as_kind(kind, item) for item in items], kind)
        return cls([Place(True, buffer, None, np.arange(values.size).reshape(values.shape))])

    @property
    def buffer(self) -> Any:
        """Of an array that has just one place."""
        (place,) = self.places
        return place.buffer

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def values(self) -> Any:
        """The items as they are now, in an array of objects."""
        for place in self.places:
            if place.buffer.is_stale:
                raise Untraceable("it reads an array that may be a view of another after a loop")
            place.buffer.was_read = True
        return self.unchecked_values()

    def unchecked_values(self) -> Any:
        _check_size(self.size)
        items: list[Number] = []
        for test, buffer, base, offsets in self.places:
            loaded = [buffer.load(base, offset) for offset in offsets.ravel().tolist()]
            items = [select(test, *pair) for pair in zip(loaded, items, strict=False)] or loaded
        values = np.empty(self.size, object)
        values[:] = items
        return values.reshape(self.shape)

    def assign(self, value: Any) -> None:
        values = values_of(value)
        while values.ndim > self.ndim and len(values) == 1:
            values = values.reshape(values.shape[1:])
        _check_size(self.size)
        items = [as_kind(self.kind, item) for item in np.broadcast_to(values, self.shape).flat]
        for test, buffer, base, offsets in self.places:
            buffer.note_write()
            for offset, item in zip(offsets.ravel().tolist(), items, strict=True):
                chosen = item if test is True else select(test, item, buffer.load(base, offset))
                buffer.store(base, offset, chosen)

    def rearranged(self, function: Callable[[Any], Any]) -> "Array":
        """A view where NumPy's `function` gives one, and otherwise a copy."""
        moved = self._with_offsets(function)
        is_view = np.may_share_memory(moved.places[0].offsets, self.places[0].offsets)
        return moved if is_view else Array.of(moved.values(), self.kind)

    def _with_offsets(self, function: Callable[[Any], Any]) -> "Array":
        def moved(place: Place) -> Place:
            return Place(*place[:3], np.asarray(function(place.offsets)))

        addressed = self._addressed and self.places[1:] and moved(self._addressed)
        return Array(list(map(moved, self.places)), addressed or None)

    def __getitem__(self, index: Any) -> Any:
        array, rest, varying = self._resolved(index)
        if varying is not None:
            return array._pick(varying)
        if all(isinstance(part, int) for part in rest):  # the usual case, and always a view
            picked = array._with_offsets(lambda offsets: offsets[(*rest, ...)])
        else:
            picked = array.rearranged(lambda offsets: offsets[rest])
        return picked if picked.ndim else picked.values().item()

    def __setitem__(self, index: Any, value: Any) -> None:
        array, rest, varying = self._resolved(index)
        if varying is None:
            array._with_offsets(lambda offsets: offsets[rest]).assign(value)
        elif isinstance(varying, Array) and varying.kind != "b":
            items = np.broadcast_to(values_of(value), varying.shape)
            for position, item in zip(varying.values().flat, items.flat, strict=True):
                array[position] = item
        else:
            mask, old = array._mask(varying), array.values().ravel()
            new = (
                value.matching(mask)
                if isinstance(value, Selection)
                else [_number(value)] * len(old)
            )
            array.assign(np.reshape(objects(list(map(select, mask, new, old))), array.shape))

    def _resolved(self, index: Any) -> tuple["Array", tuple[Any, ...], Any]:
        """Apply the parts of an index that are symbols. Gives that view, the parts that NumPy can
        apply to it, and a last part if that picks a varying set of items."""
        parts = [_plain(part) for part in (index if isinstance(index, tuple) else (index,))]
        if parts and _varies(parts[-1]):
            view = self[tuple(parts[:-1])] if parts[:-1] else self
            if view.ndim > 1 and getattr(parts[-1], "shape", ()) != view.shape:
                raise Untraceable("it picks rows or columns by an array whose values change")
            return view, (), parts[-1]
        array, axis = self, 0
        for position, part in enumerate(parts):
            if _varies(part):
                raise Untraceable("it picks rows or columns by an array whose values change")
            if isinstance(part, Symbol):
                array, parts[position] = array._at(axis, part), 0
            if part is Ellipsis:
                axis = self.ndim - sum(later is not None for later in parts[position + 1 :])
            else:
                axis += part is not None
        return array, tuple(parts), None

    def _at(self, axis: int, index: Symbol) -> "Array":
        """With that position moved to the front of the axis, which keeps only its first item."""
        length, before = self.shape[axis], (slice(None),) * axis
        index, addressed = _checked(index, length), None
        if (place := self._addressed) and length > 1:
            first = place.offsets[(*before, slice(1))]
            step = int((place.offsets[(*before, slice(1, 2))] - first).flat[0]) if first.size else 0
            base = Base(instruction("mul", "i", index, step), abs(step))
            if place.base:
                offset = instruction("add", "i", place.base.offset, base.offset)
                base = Base(offset, math.gcd(place.base.step, step))
            addressed = Place(True, place.buffer, base, first)
            gathers = self.places[0].base and is_wide(self.places[0].base.offset)
            if gathers or not is_wide(index) or length * len(self.places) > MOST_SELECTS:
                return Array([addressed])
        places = [
            Place(
                compare("eq", index, k) & test if length > 1 else test,
                buffer,
                base,
                offsets[(*before, slice(k, k + 1))],
            )
            for test, buffer, base, offsets in self.places
            for k in range(length)
        ]
        return Array(places, addressed)

    def _mask(self, varying: Any) -> list[Number]:
        if isinstance(varying, slice):
            if varying.step is not None:
                raise Untraceable("a slice with a step has ends that change")
            start, stop = (
                default if end is None else select(end < 0, end + len(self), end)
                for end, default in ((varying.start, 0), (varying.stop, len(self)))
            )
            return [(start <= k) & (stop > k) for k in range(len(self))]
        if isinstance(varying, Selection):
            if not is_constant(*varying.items) or varying.items != list(range(self.size)):
                raise Untraceable("it indexes by a list of positions whose length changes")
            return varying.mask
        if varying.shape != self.shape:
            raise Untraceable("a mask has another shape than its array")
        return list(varying.values().flat)

    def _pick(self, varying: Any) -> Any:
        if isinstance(varying, Array) and varying.kind != "b":
            items = objects([self[position] for position in varying.values().flat])
            return Array.of(items.reshape(varying.shape), self.kind)
        if isinstance(varying, slice):  # a view in NumPy, which this copy must never pass for
            copy = Buffer([], self.kind)
            for place in self.places:
                place.buffer.aliases.append(copy)
            return Selection(list(self.values().flat), self._mask(varying), copy)
        return Selection(list(self.values().flat), self._mask(varying))


@dataclass(eq=False)
class Selection:
    """An array whose length varies, such as x[x > 0]: those of the items whose mask is true."""

    _items: list[Number]
    mask: list[Number]
    view_of: Buffer | None = None

    @property
    def items(self) -> list[Number]:
        if self.view_of and self.view_of.is_stale:
            raise Untraceable("it keeps a slice whose ends change")
        return self._items

    def count(self) -> Number:
        return sum(as_kind("i", flag, native=True) for flag in self.mask)

    def matching(self, mask: list[Number]) -> list[Number]:
        nodes = ([getattr(flag, "node", flag) for flag in flags] for flags in (mask, self.mask))
        if next(nodes) != next(nodes):
            raise Untraceable("it combines arrays that were picked by different masks")
        return self.items

    def __getitem__(self, index: Any) -> Number:
        if not isinstance(index, int):
            raise Untraceable("it indexes an array of varying length by more than a fixed number")
        pairs = list(zip(self.items, self.mask, strict=True))[:: -1 if index < 0 else 1]
        wanted, seen, found = -index - 1 if index < 0 else index, 0, pairs[0][0]
        for item, flag in pairs:
            found = select(compare("eq", seen, wanted) & flag, item, found)
            seen = seen + as_kind("i", flag)
        fail_if(seen <= wanted)
        return found


def objects(items: Sequence[Any]) -> Any:
    values = np.empty(len(items), object)
    values[:] = items
    return values


def values_of(value: Any) -> Any:
    """A number, an array or nested lists, as an array of objects."""
    if isinstance(value, Array):
        return value.values()
    if isinstance(value, list | tuple | range):
        return np.stack([values_of(item) for item in value]) if len(value) else objects([])
    if isinstance(value, np.ndarray):
        return objects(list(value.flat)).reshape(value.shape)
    return objects([_number(value)]).reshape(())


def as_array(value: Any) -> Array:
    return value if isinstance(value, Array) else Array.of(values_of(value))


def kind_in(dtype: Any) -> str:
    if np.dtype(dtype) not in DTYPES.values():
        raise Untraceable(
            f"it has an array of {np.dtype(dtype)}, and not of float64, int64 or bool"
        )
    return str(np.dtype(dtype).kind)


def constant_in(value: Any) -> Any:
    """With NumPy's own arrays in place of ours. Raises LookupError if it holds a symbol."""
    if isinstance(value, Array):
        if any(place.buffer.has_addresses for place in value.places):
            raise LookupError
        return np.array(constant_in(value.values().tolist()), DTYPES[value.kind]).reshape(
            value.shape
        )
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(constant_in, value))
    if isinstance(value, Symbol | Selection):
        raise LookupError
    return value


def _number(value: Any) -> Number:
    if isinstance(value, Selection):
        raise Untraceable("it needs the items of an array whose length changes")
    if not isinstance(value, NUMBERS):
        raise Untraceable(f"it needs a number, and has a {type(value).__name__}")
    return value


def _kind_of_items(items: list[Number]) -> str:
    kind = kind_of(*items) if items else "f"
    return "i" if kind == "f" and items and is_whole(*items) else kind


def _plain(part: Any) -> Any:
    """A part of an index, in NumPy's own types if it holds no symbol."""
    if isinstance(part, np.integer):
        return int(part)
    if not isinstance(part, Array | list | tuple):
        return part
    try:
        return constant_in(part)
    except LookupError:
        return as_array(part)


def _varies(part: Any) -> bool:
    if isinstance(part, slice):
        return not is_constant(part.start, part.stop, part.step)
    return isinstance(part, Array | Selection)


def _checked(index: Symbol, length: int) -> Symbol:
    """An index that is safe to use even in a lane that has failed."""
    if not trace().checks or 0 < index.below <= length:
        return index
    if index.kind == "b" or not is_whole(index):
        raise Untraceable("an index is not an integer")
    index = as_kind("i", index)
    index = select(index < 0, index + length, index)
    valid = (index >= 0) & (index < length)
    fail_if(negation(valid))
    checked: Symbol = select(valid, index, 0)
    return checked


def _check_size(items: int) -> None:
    if items > MOST_ITEMS:
        raise Untraceable(f"it works on {items:,} numbers at once, and the limit is {MOST_ITEMS:,}")
