"""Observe the files, programs, imports and environment variables that running code uses.

Python's audit hook reports files and programs. Imports of loaded modules and reads of variables
raise no audit event, so those functions are wrapped while a listener is active. What a compiled
library or another process does cannot be observed.
"""

import builtins
import importlib
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Protocol
from urllib.parse import unquote, urlsplit

from selfplay.common.modules import imported_names
from selfplay.common.user_code import is_installed, is_users

_EVENTS = {
    *("open", "os.listdir", "os.scandir", "sqlite3.connect", "tempfile.mkdtemp", "ctypes.dlopen"),
    *("subprocess.Popen", "os.posix_spawn", "os.exec", "os.system"),
}
# These look up the module of code that they compile or copy, which only some runs need.
_CODE_HANDLERS = {"numba", "cloudpickle", "selfplay"}
_GO_BETWEENS = {"os", "collections.abc", "importlib", "importlib._bootstrap", __name__}


class Listener(Protocol):
    def opened(self, path: str, flags: int) -> None: ...
    def started(self, program: str, words: list[str], folder: str) -> None: ...
    def imported(self, modules: list[str]) -> None: ...
    def asked(self, variable: str) -> None: ...


_listeners: list[Listener] = []


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """To every thread."""
    _add_audit_hook()
    with ExitStack() as stack:
        if not _listeners:
            for holder, name, wrap in (
                (builtins, "__import__", _import_statement),
                (importlib._bootstrap, "_gcd_import", _import_module),
                (os.environ, "__class__", lambda _: _Environment),
            ):
                stack.callback(setattr, holder, name, original := getattr(holder, name))
                setattr(holder, name, wrap(original))
        _listeners.append(listener)
        stack.callback(_listeners.remove, listener)
        yield


@cache
def _add_audit_hook() -> None:
    """A hook can never be removed, so there is one, which mostly does nothing."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _listeners and event in _EVENTS:
            caller = sys._getframe(1).f_globals.get("__name__", "")
            with suppress(TypeError, ValueError):  # a descriptor, or else no path at all
                for listener in _listeners:
                    _tell(listener, event, caller, *arguments)

    sys.addaudithook(hook)


def _tell(listener: Listener, event: str, caller: str, first: Any, *rest: Any) -> None:
    if caller == "tokenize":
        return  # source lines for a traceback or a warning, which only some runs need
    if event == "os.listdir" and "importlib" in caller:
        return  # an import, which looks through all of sys.path
    if first in sys.path and not os.path.exists(first):
        return  # the same search, which tries each missing entry as a zip file
    name = os.fsdecode(os.curdir if first is None and event != "ctypes.dlopen" else first)
    if event == "open":
        listener.opened(name, rest[-1])
    elif event == "tempfile.mkdtemp":
        listener.opened(name, os.O_EXCL)
    elif event == "sqlite3.connect":
        name = unquote(urlsplit(name).path) if name.startswith("file:") else name
        for file in (name, f"{name}-wal") if name else ():  # commits may wait in the second
            if file == name or (os.path.isfile(file) and os.path.getsize(file)):
                listener.opened(file, os.O_RDONLY)
    elif event == "os.system":
        _tell_of_program(listener, "sh", ["-c", name], "")
    elif event in ("subprocess.Popen", "os.posix_spawn", "os.exec"):
        folder = os.fsdecode(rest[1] or "") if event == "subprocess.Popen" else ""
        _tell_of_program(listener, name, [*map(os.fsdecode, rest[0])][1:], folder)
    else:
        listener.opened(name, os.O_RDONLY)


def _tell_of_program(listener: Listener, program: str, words: list[str], folder: str) -> None:
    listener.started(program, words, folder)
    if os.path.basename(program).endswith("sh") and "-c" in words[:-1]:
        lexer = shlex.shlex(words[words.index("-c") + 1], posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        line = [*lexer]
        for word in line:  # any of them may be a command
            listener.started(word, line if word is line[0] else [], folder)


def _caller() -> tuple[str, bool]:
    """Its top-level package, and whether its code is the user's."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__") in _GO_BETWEENS:
        frame = frame.f_back
    return _origin(frame.f_code.co_filename, str(frame.f_globals.get("__name__")))


@cache
def _origin(file: str, module: str) -> tuple[str, bool]:
    package = module.partition(".")[0]
    foreign = package == "selfplay" or file.startswith("<frozen ") or is_installed(Path(file))
    return package, not foreign


def _tell_of_import(modules: list[str]) -> None:
    """Also where a library imports a module of the user's, as to load a checkpoint."""
    package, by_user = _caller()
    if modules and (by_user or (package not in _CODE_HANDLERS and is_users(modules[0]))):
        for listener in _listeners:
            listener.imported(modules)


def _import_statement(original: Any) -> Any:
    def heard(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        module = original(name, globals, locals, fromlist, level)
        package = globals.get("__package__") if level else ""
        _tell_of_import(imported_names(name, package, fromlist, level))
        return module

    return heard


def _import_module(original: Any) -> Any:
    def heard(name: str, package: Any = None, level: int = 0) -> Any:
        module = original(name, package, level)
        _tell_of_import(imported_names(name, package, (), level))
        return module

    return heard


class _Environment(os._Environ[str]):
    """A copy of the whole environment, as for a subprocess, is no read of each variable. Nor is it
    a read to find what the code itself has put there."""

    _listed: ClassVar[dict[str, str]] = {}  # the very strings that the last iteration gave
    _assigned: ClassVar[dict[str, str]] = {}

    def __iter__(self) -> Iterator[str]:
        for name in super().__iter__():
            self._listed[name] = name
            yield name

    def __setitem__(self, name: str, value: str) -> None:
        super().__setitem__(name, value)
        self._assigned[name] = value

    def __getitem__(self, name: str) -> str:
        value = None
        try:
            return (value := super().__getitem__(name))
        finally:
            was_assigned = name in self._assigned and self._assigned[name] == value
            if self._listed.pop(name, None) is not name and not was_assigned and _caller()[1]:
                for listener in _listeners:
                    listener.asked(name)
