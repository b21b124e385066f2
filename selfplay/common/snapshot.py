"""Copies of a user's object that include its code.

pickle and copy.deepcopy only name a class, so all copies share its attributes and its module's
variables, and a worker has to import it. A snapshot holds the user's classes, functions and
modules themselves. Installed packages are still only named.
"""

import builtins
import dis
import hashlib
import io
import marshal
import pickle
import random
import sys
import threading
from functools import cache, lru_cache
from importlib import import_module
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary, WeakSet, WeakValueDictionary

from cloudpickle import cloudpickle
from numpy import ndarray
from numpy.random import BitGenerator, RandomState

from selfplay.common.errors import InputError
from selfplay.common.modules import module_of
from selfplay.common.openspiel_copies import reduce_openspiel
from selfplay.common.user_code import is_users
from selfplay.common.views import view_of, views_among

Value = TypeVar("Value")

CACHED_FUNCTION: Any = type(cache(len))
_LOCKS = {type(make()): make for make in (threading.Lock, threading.RLock)}
_FUNCTION_PARTS = ("__defaults__", "__kwdefaults__", "__dict__", "__module__", "__qualname__")
_UNNAMED_METACLASSES = ("pybind11_builtins", "nanobind")  # their modules cannot be imported
GENERATORS = (BitGenerator, RandomState, random.Random)


class CopyError(InputError):
    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return (
            f"Your code cannot be copied for each match, or sent to workers: {self.cause}. "
            "Open files and other such resources in start()."
        )


class Snapshot:
    """An object and the user's code behind it, as they are now. It can be pickled."""

    def __init__(self, value: Any) -> None:
        pickler = CodePickler()
        self._data = pickler.bytes_of(value)
        self.modules = pickler.modules - {cloudpickle.__name__}  # the installed ones that it names

    def restore(self) -> Any:
        """A copy that shares nothing with the original, or with any other copy."""
        return pickle.loads(self._data)


def generators_in(value: Any) -> list[Any]:
    """The random generators that a snapshot would hold."""
    pickler = CodePickler()
    pickler.bytes_of(value)
    return pickler.generators


def fingerprint(value: Any, reseeded: bool = False, resources: bool = False) -> str:
    """A hash of what a snapshot holds, which is the same in every process.

    It cannot see what the code reads as it runs, such as files and environment variables. It leaves
    out the state of random generators if they are to be `reseeded`. With `resources`, the value may
    hold what no snapshot can, such as a socket, which then counts by its type alone.
    """
    return hashlib.sha256(_Fingerprinter(reseeded, resources).bytes_of(value)).hexdigest()


def modules_named_by(value: Any) -> set[str]:
    """As `Snapshot.modules`, for a value that may hold resources."""
    pickler = _Fingerprinter(reseeded=True, resources=True)
    pickler.bytes_of(value)
    return pickler.modules - {cloudpickle.__name__}


def whole_copy(value: Value) -> Value:
    """With its own classes, closures and globals. It takes far longer than a deep copy."""
    copy: Value = Snapshot(value).restore()
    return copy


class _Namespace(NamedTuple):
    """Stands for the global variables that some functions share."""

    header: dict[str, Any]


class CodePickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self) -> None:
        self._buffer = io.BytesIO()
        self._namespaces: dict[int, _Namespace] = {}
        self._arrays: list[Any] = []
        self._views: dict[int, tuple[Any, ...]] = {}
        self.generators: list[Any] = []
        self.modules: set[str] = set()
        super().__init__(self._buffer, protocol=5)

    def bytes_of(self, value: Any) -> bytes:
        """Which arrays share memory is known only after a first pass over them all."""
        data = self._dumped(value)
        self._views = views_among(self._arrays)
        if not self._views:
            return data
        self.clear_memo()
        self.generators.clear()
        self._buffer.seek(0)
        self._buffer.truncate()
        return self._dumped(value)

    def _dumped(self, value: Any) -> bytes:
        try:
            self.dump(value)
        except (pickle.PickleError, TypeError, AttributeError, ValueError, RuntimeError) as error:
            raise CopyError(str(error)) from None
        return self._buffer.getvalue()

    def reducer_override(self, item: Any) -> Any:
        if (module := module_of(item)) not in self.modules and not is_users(module):
            self.modules.add(module)
        if isinstance(item, type | FunctionType | CACHED_FUNCTION) and is_importable(item):
            return NotImplemented
        if isinstance(item, type):
            return self._class(item) if is_users(item.__module__) else self._library(item)
        if isinstance(item, FunctionType):
            return self._function(item)
        if isinstance(item, CodeType):  # whole, since a traceback needs the name of its file
            return marshal.loads, (marshal.dumps(item),)
        if isinstance(item, CACHED_FUNCTION):
            return _cached, (item.__wrapped__, item.cache_parameters())
        if isinstance(item, ModuleType) and is_users(item.__name__):
            members = {k: v for k, v in vars(item).items() if k[:2] != "__" or k == "__getattr__"}
            return _same, (self._namespace(vars(item)),), members
        if isinstance(item, _Namespace):
            return ModuleType, (item.header["__name__"],), item.header
        if isinstance(item, CellType):
            return _cell, (), contents_of(item), None, None, _fill_cell
        return self._library(item)

    def _library(self, item: Any) -> Any:
        """What libraries make of the user's code, and pickle would refuse or get wrong."""
        kind = type(item)
        if kind is ndarray:
            self._arrays.append(item)
            return (view_of, self._views[id(item)]) if id(item) in self._views else NotImplemented
        if self._views and kind.__module__.startswith("pandas") and hasattr(kind, "iloc"):
            # pandas shares memory only until one side writes, and a copy would not know to stop.
            return item.copy().__reduce_ex__(5)
        if kind is TypeVar:
            return TypeVar, (item.__name__,)
        if kind in _LOCKS:
            return _LOCKS[kind], ()
        if kind in (WeakKeyDictionary, WeakValueDictionary, WeakSet):
            return kind, ()  # caches
        if kind.__name__ == "CPUDispatcher":  # @njit, whose own pickle may only name the function
            return _dispatcher, (kind, item._reduce_states())
        for module in ("random", "numpy.random"):  # as in `from random import choice`
            if module in sys.modules and item is _global_generator(module):
                return _global_generator, (module,)
        if isinstance(item, GENERATORS):
            self.generators.append(item)
        return reduce_openspiel(item) or super().reducer_override(item)

    def _class(self, cls: type) -> tuple[Any, ...]:
        # Without its tracking id, cloudpickle builds a new class at each load.
        make, (*arguments, _, extra), *rest = cloudpickle._dynamic_class_reduce(cls)
        if type(cls).__module__ in _UNNAMED_METACLASSES:
            arguments[0] = type  # and Python takes the true one from the bases
        return make, (*arguments, None, extra), *rest

    def _function(self, function: FunctionType) -> tuple[Any, ...]:
        (_, attributes), variables = _names_in(function.__code__), function.__globals__
        module = sys.modules.get(variables.get("__name__", ""))
        home: Any = module
        used = {}
        if module is None or vars(module) is not variables or is_users(module.__name__):
            home, used = self._namespace(variables), variables_of(function)
        parts = {name: getattr(function, name) for name in _FUNCTION_PARTS}
        state = parts, used, self._imports(used, attributes)
        arguments = function.__code__, home, function.__name__, function.__closure__
        return _function, arguments, state, None, None, _fill_function

    def _imports(self, used: dict[str, Any], attributes: set[str]) -> list[ModuleType]:
        """Such as scipy.stats, which a function reaches through the name scipy."""
        paths = [value.__name__ for value in used.values() if isinstance(value, ModuleType)]
        for path in paths:  # which grow
            paths += filter(sys.modules.get, (f"{path}.{name}" for name in attributes))
        return [sys.modules[path] for path in paths if "." in path and path in sys.modules]

    def _namespace(self, variables: dict[str, Any]) -> _Namespace:
        header = {name: variables.get(name) for name in ("__file__", "__package__")}
        namespace = _Namespace(header | {"__name__": str(variables.get("__name__"))})
        return self._namespaces.setdefault(id(variables), namespace)


class _Fingerprinter(CodePickler):
    """Leaves out what differs between processes: paths, line numbers, ids and orders."""

    def __init__(self, reseeded: bool, resources: bool) -> None:
        self._reseeded, self._resources = reseeded, resources
        super().__init__()

    def bytes_of(self, value: Any) -> bytes:
        return self._dumped(value)

    def persistent_id(self, item: Any) -> Any:
        if self._reseeded and isinstance(item, GENERATORS):
            return [type(item)]
        if type(item) is str:  # pickle writes a string differently if it has seen that very one
            return item.encode(errors="surrogatepass")
        if isinstance(item, CodeType):
            body = item.co_code, item.co_exceptiontable, item.co_kwonlyargcount
            return [*body, [*item.co_consts], [*item.co_names], [*item.co_varnames]]
        if isinstance(item, set | frozenset):
            return sorted(item, key=repr)
        if (torch := sys.modules.get("torch")) and issubclass(
            type(item), getattr(torch, "Tensor", ())
        ):
            numbers = item.detach().to_dense().cpu().flatten()  # its own pickle holds an address
            return [str(item.dtype), [*item.shape], numbers.view(torch.uint8).numpy().tobytes()]
        return [item.py_func] if type(item).__name__ == "CPUDispatcher" else None

    def _library(self, item: Any) -> Any:
        reduced = super()._library(item)
        if reduced is NotImplemented and self._resources and self._is_resource(item):
            return str, (type(item).__qualname__,)
        return reduced

    def _is_resource(self, item: Any) -> bool:
        """asyncio's own objects can be pickled until their first use, which changes them."""
        if isinstance(item, io.IOBase) or type(item).__module__.startswith("asyncio"):
            return True
        if isinstance(item, type | ndarray) or type(item) in self.dispatch_table:
            return False
        try:
            item.__reduce_ex__(5)
        except Exception:
            return True
        return False

    def _class(self, cls: type) -> tuple[Any, ...]:
        make, arguments, (members, _), *rest = super()._class(cls)
        written = {k: v for k, v in members.items() if k[:2] != "__" or isinstance(v, FunctionType)}
        return make, arguments, written, *rest

    def _imports(self, used: dict[str, Any], attributes: set[str]) -> list[ModuleType]:
        return []

    def _namespace(self, variables: dict[str, Any]) -> _Namespace:
        return _Namespace({"__name__": ""})


def is_importable(item: Any) -> bool:
    """Whether a class or function can be imported by its name, from an installed package."""
    found: Any = sys.modules.get(item.__module__)
    for name in item.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is item and not is_users(item.__module__)


def variables_of(function: FunctionType) -> dict[str, Any]:
    """The global variables that it can read."""
    names, variables = _names_in(function.__code__)[0], function.__globals__
    any_name = bool(names & {"globals", "eval"})
    return {
        name: variables[name]
        for name in sorted(variables)
        if name in names or (any_name and not name.startswith("_"))
    }


@lru_cache(4096)
def _names_in(code: CodeType) -> tuple[set[str], set[str]]:
    """The global variables that code names, and its attributes: `self.t` is no use of a `t`."""
    names: set[str] = set()
    attributes: set[str] = set()
    for step in dis.get_instructions(code):
        if step.opcode in dis.hasname:
            is_global = "GLOBAL" in step.opname or step.opname == "LOAD_NAME"  # in a class's body
            (names if is_global else attributes).add(step.argval)
        elif isinstance(step.argval, CodeType):
            inner_names, inner_attributes = _names_in(step.argval)
            names |= inner_names
            attributes |= inner_attributes
    return names, attributes


def contents_of(cell: CellType) -> list[Any]:
    return [] if cell == CellType() else [cell.cell_contents]


# What a snapshot calls as it is restored. Code may refer to itself, so it is made, then filled.


def _function(code: CodeType, home: ModuleType, name: str, closure: Any) -> FunctionType:
    vars(home).setdefault("__builtins__", builtins)  # C code that imports looks there, as in NumPy
    return FunctionType(code, vars(home), name, None, closure)


def _fill_function(function: FunctionType, state: Any) -> None:
    parts, used, _ = state
    for name, part in parts.items():
        setattr(function, name, part)
    function.__globals__.update(used)


def _cell() -> CellType:
    return CellType()


def _fill_cell(cell: CellType, contents: list[Any]) -> None:
    for value in contents:
        cell.cell_contents = value


def _same(value: Value) -> Value:
    return value


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _dispatcher(kind: Any, states: dict[str, Any]) -> Any:
    return kind._rebuild(**states)


def _global_generator(module: str) -> Any:
    return import_module(module).random.__self__
