"""Copies of a user's object that share most of its code, and so are far quicker than a snapshot."""

import io
import pickle
from types import FunctionType, ModuleType
from typing import Any, TypeVar

from selfplay.common.deep_copies import deep_copy
from selfplay.common.snapshot import CodePickler, contents_of
from selfplay.common.user_code import is_users

Value = TypeVar("Value")


def fresh_copy(value: Value) -> Value:
    """A deep copy, with its own class if the class holds data. It still shares the variables of
    its module, so a learner can append to a list that the user's script reads afterwards."""
    classes = [cls for cls in type(value).__mro__ if is_users(cls.__module__)]
    if not any(is_class_data(*member) for cls in classes for member in vars(cls).items()):
        return deep_copy(value)
    copier = _ClassCopier(classes)
    copy: Value = _load(copier.bytes_of(value), copier.shared)
    return copy


def _load(data: bytes, shared: dict[int, Any]) -> Any:
    unpickler = _Unpickler(io.BytesIO(data))
    unpickler.shared = shared
    return unpickler.load()


class _Unpickler(pickle.Unpickler):
    shared: dict[int, Any]

    def persistent_load(self, key: int) -> Any:
        return self.shared[key]


def is_class_data(name: str, member: Any) -> bool:
    declared = isinstance(member, str | bool) or name.startswith(("__", "_abc_"))
    return not (declared or callable(member) or hasattr(member, "__get__"))


class _ClassCopier(CodePickler):
    """Copies an object with these classes, and shares all that their methods find around them."""

    def __init__(self, classes: list[type]) -> None:
        self._copied = set(map(id, classes))
        self.shared: dict[int, Any] = {}
        super().__init__()

    def persistent_id(self, item: Any) -> int | None:
        if isinstance(item, type | ModuleType) and id(item) not in self._copied:
            self.shared[id(item)] = item
        return id(item) if id(item) in self.shared else None

    def _function(self, function: FunctionType) -> tuple[Any, ...]:
        reduced = super()._function(function)
        _, used, _ = reduced[2]
        around = [(value, value) for value in used.values()]
        around += [
            (cell, value) for cell in function.__closure__ or () for value in contents_of(cell)
        ]
        for holder, value in around:
            if id(value) not in self._copied and not isinstance(value, FunctionType):
                self.shared[id(holder)] = holder
        return reduced
