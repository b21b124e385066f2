"""A user's object with its code: fingerprinted for the store, and pickled whole for workers."""

import hashlib
import io
import pickle
import sys
import sysconfig
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from numba import cloudpickle
from numba.core.dispatcher import Dispatcher

from selfplay.games.errors import InputError

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


class Shipped:
    def __init__(self, value: Any, source: bytes = b"") -> None:
        self.value, self.source = value, source

    @cached_property
    def _description(self) -> "_Describer":
        describer = _Describer()
        try:
            describer.dump((self.source, self.value))
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise InputError(
                f"{type(self.value).__name__} cannot be sent to workers: {error}. "
                "Open files and other such resources in start()."
            ) from None
        return describer

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the object's state and of all the user's code and data that it refers to."""
        return hashlib.sha256(self._description.text.getvalue()).hexdigest()

    @cached_property
    def _payload(self) -> bytes:
        modules = self._description.modules
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return bytes(cloudpickle.dumps(self.value))
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrived, (self._payload, self.fingerprint)


def _arrived(payload: bytes, fingerprint: str) -> Shipped:
    shipped = Shipped(pickle.loads(payload))
    vars(shipped).update(fingerprint=fingerprint, _payload=payload)
    return shipped


class _Describer(pickle.Pickler):
    """Writes the user's classes and functions by what they do, where pickle writes their names."""

    def __init__(self) -> None:
        self.text = io.BytesIO()
        self.modules: set[ModuleType] = set()
        self.described: set[Any] = set()
        super().__init__(self.text, protocol=4)

    def persistent_id(self, item: Any) -> Any:
        if isinstance(item, ModuleType):
            file = getattr(item, "__file__", None)
            if file and self._is_users(item.__name__):
                return item.__name__, Path(file).read_bytes()
            return item.__name__, getattr(item, "__version__", "")
        if isinstance(item, CodeType):
            return item.co_code, item.co_consts, item.co_names
        if isinstance(item, set | frozenset):  # whose order differs between processes
            return sorted(item, key=repr)
        if isinstance(item, staticmethod | classmethod):
            return type(item).__name__, item.__func__
        if isinstance(item, property):
            return item.fget, item.fset
        if isinstance(item, Dispatcher):
            return "compiled", item.py_func
        if not isinstance(item, type | FunctionType):
            return None
        if item in self.described or not self._is_users(item.__module__):
            return self._name_of(item)
        self.described.add(item)
        if isinstance(item, type):
            members = {k: v for k, v in vars(item).items() if _is_behaviour(k, v)}
            return item.__name__, item.__bases__, members
        used = {n: item.__globals__[n] for n in _names_in(item.__code__) if n in item.__globals__}
        enclosed = [cell.cell_contents for cell in item.__closure__ or ()]
        return item.__code__, item.__defaults__, item.__kwdefaults__, enclosed, used

    def _name_of(self, item: Any) -> tuple[Any, ...]:
        if item in self.described:
            return (item.__qualname__,)
        package = sys.modules.get(str(item.__module__).partition(".")[0])
        return item.__module__, item.__qualname__, getattr(package, "__version__", "")

    def _is_users(self, name: str) -> bool:
        """Whether a module is the user's own, as opposed to an installed one."""
        module = sys.modules.get(name)
        if module is None or name == "__main__":
            return True
        file = Path(getattr(module, "__file__", None) or _STANDARD_LIBRARY)
        installed = {"site-packages", "dist-packages"} & set(file.parts)
        if installed or file.is_relative_to(_STANDARD_LIBRARY) or name.split(".")[0] == "selfplay":
            return False
        self.modules.add(module)
        return True


def _is_behaviour(name: str, member: Any) -> bool:
    """Leave out what Python and dataclasses record about a class."""
    if name.startswith("__"):
        return isinstance(member, FunctionType) and name != "__repr__"
    return name != "_abc_impl"


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
