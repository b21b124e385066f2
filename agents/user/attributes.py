"""How a traced learner's attributes are stored in memory, and how the trace sees `self`."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from selfplay.kernels.lanes.arrays import DTYPES, Array, Buffer, Selection, values_of
from selfplay.kernels.lanes.expressions import Object
from selfplay.kernels.lanes.flow import UNSET, Maybe, assigned
from selfplay.kernels.lanes.graph import Untraceable, Variables
from selfplay.kernels.lanes.interpreter import Interpreter
from selfplay.kernels.lanes.symbols import NUMBERS, Failure, Symbol, is_native, is_whole, kind_of

_HOOKS = "__setattr__", "__getattribute__"


class Slot(NamedTuple):
    """The type of an attribute that is kept in memory. Any other is a constant in the trace."""

    kind: str
    shape: tuple[int, ...] | None = None  # None for a number
    native: bool = False  # as for a Symbol
    whole: bool = False
    is_assigned: bool = False
    absent: str = ""  # "None" or "unset", if that is what it may be

    @classmethod
    def of(cls, value: Any) -> "Slot | None":
        if isinstance(value, Array):
            return cls(value.kind, value.shape)
        if type(value) is np.ndarray and value.dtype in DTYPES.values() and value.ndim:
            return cls(value.dtype.kind, value.shape)
        if isinstance(value, Symbol | int | float | np.int64 | np.bool_):
            kind = kind_of(value)
            return cls(kind, None, is_native(value), kind == "f" and is_whole(value))
        return None

    def joined(self, other: "Slot") -> "Slot":
        """A type that holds the values of both."""
        kind = max(self.kind, other.kind, key="biuf".index)
        whole = kind == "f" and all(
            operand.whole or operand.kind != "f" for operand in (self, other)
        )
        native, absent = self.native and other.native, self.absent or other.absent
        return Slot(kind, self.shape, native, whole, True, absent)


Slots = dict[str, Slot]


class Retrace(BaseException):
    """An attribute needs a wider type than the trace has assumed."""


def members_of(player: Any) -> dict[str, Any]:
    """The data on an object and on its classes."""
    owners = (*reversed(type(player).__mro__[:-1]), player)
    members = {
        name: member for owner in owners for name, member in getattr(owner, "__dict__", {}).items()
    }
    data = {}
    for name, member in sorted(members.items()):
        if inspect.ismemberdescriptor(member):  # of a class with __slots__
            member = getattr(player, name, UNSET)
        is_method = hasattr(member, "__get__") and name not in getattr(player, "__dict__", ())
        if not (name.startswith(("__", "_abc_")) or is_method or member is UNSET):
            data[name] = member
    return data


def slots_for(members: Mapping[str, Any], earlier: Slots) -> Slots:
    """Choose the attributes to store in memory.

    Integers and flags stay compile-time constants until they are assigned, since they may be array
    sizes.
    """
    slots = {}
    for name in sorted({*members, *earlier}):
        value, old = members.get(name, UNSET), earlier.get(name)
        slot = Slot.of(value)
        if old and old.is_assigned and (value is None or value is UNSET):
            slots[name] = old._replace(absent="None" if value is None else "unset")
        elif old and old.is_assigned and slot and slot.shape == old.shape:
            slots[name] = old.joined(slot)
        elif slot and (slot.shape is not None or slot.kind == "f"):
            slots[name] = slot
    return slots


class Attributes(NamedTuple):
    """For each slot: an array, or one with a single number, and whether it is present."""

    values: tuple[Any, ...]
    present: Any

    @classmethod
    def of(cls, player: Any, slots: Slots, adopt: bool) -> "Attributes":
        """With `adopt`, an array that is never assigned is shared with the object."""
        members, values = members_of(player), list[Any]()
        present = [members.get(name) is not None for name in slots]
        for (name, slot), is_present in zip(slots.items(), present, strict=True):
            value = members[name] if is_present else np.zeros(slot.shape or 1)
            copy = True if slot.is_assigned or not np.asarray(value).flags.writeable else None
            values.append(np.array(value, DTYPES[slot.kind], order="C", ndmin=1, copy=copy))
            if (
                adopt
                and slot.shape is not None
                and not slot.is_assigned
                and values[-1] is not value
            ):
                setattr(player, name, values[-1])
        return cls(tuple(values), np.array(present, bool))

    def write_to(self, player: Any, slots: Slots) -> None:
        for (name, slot), array, is_present in zip(
            slots.items(), self.values, self.present, strict=True
        ):
            if slot.is_assigned and is_present:
                setattr(
                    player, name, _number(array[0], slot) if slot.shape is None else array.copy()
                )
            elif slot.absent == "None":
                setattr(player, name, None)


def _number(value: Any, slot: Slot) -> Any:
    return (
        int(value) if slot.whole and np.isfinite(value) else value.item() if slot.native else value
    )


@dataclass
class Findings:
    """What the calls of a learner's methods have shown about its attributes."""

    shared: list[set[str]] = field(default_factory=list)  # may be one array. "" is one outside self
    changed_in_place: set[str] = field(default_factory=set)
    unset: set[str] = field(default_factory=set)  # read, and not known to be set anywhere


class Self(Object):
    """The learner during one call. What is assigned reaches memory when the call ends."""

    def __init__(
        self,
        cls: type,
        members: dict[str, Any],
        slots: Slots,
        memory: Attributes,
        tracer: Interpreter,
        findings: Findings,
    ) -> None:
        if any(getattr(cls, hook) is not getattr(object, hook) for hook in _HOOKS):
            raise Untraceable(f"it defines {' or '.join(_HOOKS)}")
        self._class, self._members, self._slots = cls, members, slots
        self._arrays, self._present = dict(zip(slots, memory.values, strict=True)), memory.present
        self._tracer, self._findings = tracer, findings
        self._first = {name: self._loaded(name) for name in slots}
        self._now = Variables(dict(self._first))

    def _loaded(self, name: str) -> Any:
        slot, value = self._slots[name], self._arrays[name]
        if slot.shape is None:
            value = Symbol(value[0].node, slot.kind, slot.native, slot.whole)
        if not slot.absent:
            return value
        is_present = self._present[list(self._slots).index(name)]
        return Maybe(is_present, value, None if slot.absent == "None" else UNSET)

    def get(self, name: str, after: type | None = None) -> Any:
        if name in self._slots:
            return assigned(self._now.read(name))
        if isinstance(constant := self._members.get(name), Unreadable):
            raise Untraceable(f"it uses self.{name}, which is {constant}")
        if name in self._members:
            return self._tracer.imported(constant, f"self.{name}")
        classes = self._class.__mro__[self._class.__mro__.index(after) + 1 if after else 0 :]
        member = next((vars(cls)[name] for cls in classes if name in vars(cls)), UNSET)
        if member is UNSET:
            self._findings.unset.add(name)  # a later assignment may still show its type
            raise Failure
        if isinstance(member, property):
            return self._tracer.call(member.fget, [self], {})
        if isinstance(member, staticmethod | classmethod):
            return member.__get__(None, self._class)
        if not isinstance(member, FunctionType):
            raise Untraceable(f"it uses self.{name}, which is a {type(member).__name__}")
        return MethodType(member, self)

    def after(self, cls: type) -> Object:
        """What super() gives."""
        view = Object()
        view.get = lambda name: self.get(name, cls)  # type: ignore[method-assign]
        return view

    def assign(self, name: str, value: Any) -> None:
        if name.startswith("__") or isinstance(getattr(self._class, name, None), property):
            raise Untraceable(f"it assigns to self.{name}, which is not a plain attribute")
        given = value.value if isinstance(value, Maybe) else value
        old, new = self._slots.get(name), Slot.of(given)
        first = self._members.get(name, UNSET)
        if given is None and first is None and old is None:
            return
        if new is None and given is not None:
            what = (
                "a part of an array"
                if isinstance(given, Selection)
                else f"a {type(given).__name__}"
            )
            raise Untraceable(f"it assigns {what} to self.{name}. Keep state in arrays and numbers")
        if old is None and (first is None or first is UNSET):
            old = new and new._replace(absent="None" if first is None else "unset")
        old = old or Slot.of(first)
        if old is None or (new and old.shape != new.shape):
            raise Untraceable(f"it changes the type or the shape of self.{name}")
        wanted = old.joined(new or old)
        if isinstance(value, Maybe) or value is None:
            wanted = wanted._replace(absent=wanted.absent or "None")
            if wanted.absent != "None":
                raise Untraceable(f"it assigns None to self.{name}, which `start` did not set")
        if wanted != self._slots.get(name):
            raise Retrace(name, wanted)
        if isinstance(value, Array) and value.kind != wanted.kind:
            raise Untraceable(f"self.{name} holds both integers and floats")
        self._now.write(name, value)

    def finish(self) -> None:
        """Store what was assigned."""
        ends = {name: self._now.read(name) for name in self._slots}
        self._note_sharing(ends)
        changed = {name: _parts(end) for name, end in ends.items() if end is not self._first[name]}
        for name, (is_present, values) in changed.items():
            if self._slots[name].absent:
                self._present[list(self._slots).index(name)] = is_present
            if values is not None:
                self._arrays[name].assign(values)
                self._arrays[name].buffer.was_written = False

    def _note_sharing(self, ends: dict[str, Any]) -> None:
        holders: dict[Buffer, set[str]] = {}
        for name, end in ends.items():
            if self._arrays[name].buffer.was_written:
                self._findings.changed_in_place.add(name)
            if any(
                np.shares_memory(self._members.get(name), array) for array in self._tracer.outside
            ):
                self._findings.shared.append({"", name})
            array = end.value if isinstance(end, Maybe) else end
            for place in array.places if isinstance(array, Array) else ():
                for buffer in (place.buffer, *place.buffer.aliases):
                    holders.setdefault(buffer, {""} if buffer.read_only else set()).add(name)
        self._findings.shared += [names for names in holders.values() if len(names) > 1]


def _parts(value: Any) -> tuple[Any, Any]:
    """Whether it is present, and its items."""
    if isinstance(value, Maybe):
        return value.present, _parts(value.value)[1]
    return value is not None, None if value is None else values_of(assigned(value))


class Unreadable(str):
    """Says what an attribute is that a trace cannot read."""


def described(value: Any) -> Any:
    """The value, if it can be a slot or a constant of a trace."""
    if _is_plain(value) or Slot.of(value):
        return value
    is_array = isinstance(value, np.ndarray)
    return Unreadable(f"an array of {value.dtype}" if is_array else f"a {type(value).__name__}")


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, (*NUMBERS, str, range, FunctionType, np.ufunc))
