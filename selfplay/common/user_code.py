"""Users' own classes and functions, named as "file.py:Name"."""

import gc
import hashlib
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, chdir, contextmanager
from functools import cache
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any

from selfplay.common.errors import InputError, unknown

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


def is_reference(text: str) -> bool:
    return ".py:" in text or text.endswith(".py")


def split_reference(text: str) -> tuple[Path, str]:
    """The file that "file.py:Name" names, and what follows the colon."""
    stem, _, name = (f"{text}:" if text.endswith(".py") else text).rpartition(".py:")
    return Path(f"{stem}.py").expanduser(), name


def load_reference(text: str) -> Any:
    path, name = split_reference(text)
    if not name:
        raise InputError(f"{text!r} names no class or function. Write it as file.py:Name.")
    return member_of(run_file(path), name)


def read_source(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def run_file(path: Path, name: str = "") -> ModuleType:
    """Run a file as a new module. Its default name, and so any fingerprint, follows its bytes."""
    source = read_source(path)
    name = name or f"selfplay_user_{hashlib.sha256(source).hexdigest()[:16]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path.absolute())
    try:
        with _importing_from(path.resolve().parent), working_folder_kept():
            exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        frames = traceback.extract_tb(error.__traceback__)
        line = next((f" in line {f.lineno}" for f in frames if f.filename == str(path)), "")
        raise InputError(f"{path} failed to load{line}: {type(error).__name__}: {error}") from error
    return module


def member_of(module: ModuleType, name: str) -> Any:
    if name not in vars(module):
        raise unknown(f"name in {Path(str(module.__file__)).name}:", name, defined_in(module))
    return vars(module)[name]


def defined_in(module: ModuleType) -> dict[str, Any]:
    """A module's own classes and functions, without those that it imports."""
    members = vars(module).items()
    return {
        k: v for k, v in members if callable(v) and getattr(v, "__module__", 0) == module.__name__
    }


def working_folder_kept() -> AbstractContextManager[None]:
    """Undo an `os.chdir` in users' code, after which every relative path would lead astray."""
    return chdir(os.curdir)


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Let a file import the modules in its folder, and then forget them: another learner's folder
    may hold other modules of the same names."""
    known, dont_write_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # a .pyc hides an edit of the same size in the same second
    invalidate_caches()
    try:
        yield
    finally:
        new = sys.modules.keys() - known
        local = {name for name in new if is_users(name) and _lies_in(folder, name)}
        forgotten = {name for name in new if name.partition(".")[0] in local}
        for name in forgotten:
            del sys.modules[name]
        _disable_numba_caches(forgotten)
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = dont_write_bytecode


def _disable_numba_caches(modules: set[str]) -> None:
    """To load what @njit(cache=True) has kept, numba would import the module again by its name."""
    if modules and (caching := sys.modules.get("numba.core.caching")):
        for item in gc.get_referrers(caching.FunctionCache):
            if isinstance(item, caching.FunctionCache) and item._py_func.__module__ in modules:
                item.disable()


def _lies_in(folder: Path, module: str) -> bool:
    return folder in _place_of(module).resolve().parents


def is_users(module: str) -> bool:
    """Whether a module is the user's own, and no part of Python or of an installed package."""
    if module not in sys.modules or module == "__main__":
        return True
    return module.partition(".")[0] != "selfplay" and _is_users_place(_path_of(module))


@cache
def _is_users_place(path: str) -> bool:
    place = Path(path)
    in_python = bool(place.parts) and (place.suffix == ".py" or place.is_dir())
    return in_python and not is_installed(place)


def is_installed(path: Path) -> bool:
    """Whether a file belongs to Python or to an installed package."""
    in_package = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(in_package) or path.is_relative_to(_STANDARD_LIBRARY)


def is_ours(cls: type) -> bool:
    return cls.__module__.startswith("selfplay.")


def _place_of(module: str) -> Path:
    """A package's folder, or a module's file. It is Path() for one that has neither."""
    return Path(_path_of(module))


def _path_of(module: str) -> str:
    members = getattr(sys.modules[module], "__dict__", {})
    return str(next(iter(members.get("__path__", ())), members.get("__file__") or ""))
