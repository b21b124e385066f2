"""An object as it was at first, from which any number of fresh copies can be had in microseconds.

A copy has its own data, closures and default arguments. It shares its classes with the original,
so that `isinstance` still works, and the data on those classes are put back as they were. The
variables of modules are left alone, as are caches of functools and random generators.
"""

import io
import pickle
from collections.abc import Callable
from enum import Enum
from types import BuiltinFunctionType, CellType, FunctionType, ModuleType
from typing import Any

from selfplay.common.openspiel_copies import is_openspiel_game
from selfplay.common.quick_copies import is_class_data
from selfplay.common.snapshot import (
    CACHED_FUNCTION,
    GENERATORS,
    CodePickler,
    contents_of,
    is_importable,
)
from selfplay.common.user_code import is_users

_CONSTANTS = (type(None), bool, int, float, complex, str, bytes)
_FUNCTION_DATA = ("__defaults__", "__kwdefaults__", "__dict__")


class Original:
    def __init__(self, value: Any) -> None:
        self._value, self._data = value, b""
        if _is_constant(value):
            return
        # The data of shared code may hold further code, so go on until none turns up.
        self._places: list[tuple[Any, str]] = []
        while True:
            pickler = _Copier()
            self._data = pickler.bytes_of((value, [getattr(*place) for place in self._places]))
            if len(pickler.places) <= len(self._places):
                break
            self._places = [*pickler.places.values()]
        self._classes = [(cls, {*vars(cls)}) for cls in pickler.classes]
        members = {"persistent_load": staticmethod(pickler.shared.__getitem__)}
        self._unpickler = type("Unpickler", (pickle.Unpickler,), members)

    def copy(self, reset_shared: bool = True) -> Any:
        if not self._data:
            return self._value
        value, data = self._unpickler(io.BytesIO(self._data)).load()
        if not reset_shared:
            return value
        for place, datum in zip(self._places, data, strict=True) if data else ():
            if getattr(*place, place) is not datum:
                setattr(*place, datum)
        for cls, names in self._classes:
            if len(vars(cls)) > len(names):
                for name in vars(cls).keys() - names:
                    if name[:2] != "__":  # those are Python's own notes
                        delattr(cls, name)
        return value


class _Copier(CodePickler):
    def __init__(self) -> None:
        self.shared: dict[int, Any] = {}
        self.classes: list[type] = []
        self.places: dict[tuple[int, str], tuple[Any, str]] = {}  # where shared code holds data
        super().__init__()

    def persistent_id(self, item: Any) -> int | None:
        if id(item) not in self.shared:
            if not self._is_shared(item):
                return None
            self.shared[id(item)] = item
        return id(item)

    def _is_shared(self, item: Any) -> bool:
        if isinstance(item, type):
            for cls in item.__mro__:
                self._note_class(cls)
            return True
        if isinstance(item, FunctionType):
            if is_importable(item):
                return True
            self.places[id(item), "__dict__"] = item, "__dict__"
            return not (self._note_function(item) or item.__closure__)
        if isinstance(item, BuiltinFunctionType):  # to look one up again would take an import
            return isinstance(item.__self__, ModuleType)
        fixed = isinstance(item, (ModuleType, CACHED_FUNCTION, *GENERATORS))
        return fixed or type(item).__name__ == "CPUDispatcher" or is_openspiel_game(item)

    def _note_class(self, cls: type) -> None:
        if not is_users(cls.__module__) or issubclass(cls, Enum) or cls in self.classes:
            return
        self.classes.append(cls)
        for name, member in vars(cls).items():
            method = getattr(member, "__func__", member)
            if isinstance(method, FunctionType) and not is_importable(method):
                self._note_function(method)
                for cell in method.__closure__ or ():
                    if any(is_class_data("", value) for value in contents_of(cell)):
                        self.places[id(cell), ""] = cell, "cell_contents"
            elif is_class_data(name, member) or (_is_constant(member) and name[:2] != "__"):
                self.places[id(cls), name] = cls, name

    def _note_function(self, function: FunctionType) -> bool:
        """Its own name still leads to the original, as in `act.calls += 1`."""
        names = [name for name in _FUNCTION_DATA if not _holds_constants(function, name)]
        self.places.update({(id(function), name): (function, name) for name in names})
        return bool(names)

    def _function(self, function: FunctionType) -> tuple[Any, ...]:
        blank = _Blank(function)
        self.shared[id(blank)] = blank
        data = [getattr(function, name) for name in _FUNCTION_DATA]
        return _made, (blank, function.__closure__), data, None, None, _fill


class _Blank:
    """Makes functions with the code and the global variables of one."""

    def __init__(self, function: FunctionType) -> None:
        self.function = function


def _made(blank: _Blank, closure: tuple[CellType, ...] | None) -> Callable[..., Any]:
    old = blank.function
    new = FunctionType(old.__code__, old.__globals__, old.__name__, None, closure)
    new.__qualname__, new.__module__ = old.__qualname__, old.__module__
    return new


def _fill(function: FunctionType, data: list[Any]) -> None:
    function.__defaults__, function.__kwdefaults__, function.__dict__ = data


def _holds_constants(function: FunctionType, name: str) -> bool:
    data = getattr(function, name)
    if name == "__dict__":  # functools.wraps and abc leave their notes there
        return all(key.startswith("__") for key in data)
    return _is_constant(tuple(data.values()) if isinstance(data, dict) else data)


def _is_constant(value: Any) -> bool:
    return type(value) in _CONSTANTS or (type(value) is tuple and all(map(_is_constant, value)))
