"""Compile an entry point once, and keep it on disk for every later process."""

import ctypes
import hashlib
import inspect
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numba
from filelock import FileLock
from platformdirs import user_cache_path

from selfplay.agents.compiled.jit import OPTIONS

_C_TYPES: dict[Any, Any] = {
    numba.int64: ctypes.c_int64,
    numba.uint64: ctypes.c_uint64,
    numba.float64: ctypes.c_double,
}


class Entry(NamedTuple):
    call: Callable[..., int]  # from Python, with pointers as ints
    address: int  # from compiled code
    code: object  # keeps the machine code alive


@cache
def entry(function: Callable[..., int], *arguments: Any) -> Entry:
    """`function` compiled for arguments of these numba types. It returns an int.

    Each entry has a folder and a lock of its own, since numba's index of signatures is not safe
    between processes. The folder's name covers all the source that can be inlined, since numba
    notices a change in the entry's own file only.
    """
    identity = f"{function.__qualname__} {arguments} {inspect.getfile(function)}"
    folder = _cache_folder() / hashlib.sha256(identity.encode()).hexdigest()[:20]
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            code = numba.cfunc(numba.int64(*arguments), cache=True, **OPTIONS)(function)
        finally:
            numba.config.CACHE_DIR = users_folder
    c_types = [_C_TYPES.get(argument, ctypes.c_void_p) for argument in arguments]
    return Entry(ctypes.CFUNCTYPE(ctypes.c_int64, *c_types)(code.address), code.address, code)


def _source_digest() -> str:
    digest = hashlib.sha256(numba.__version__.encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


# Read at import, so that it describes the code that this process holds.
_SOURCE_DIGEST = _source_digest()


def _cache_folder() -> Path:
    return Path(os.environ.get("SELFPLAY_CACHE") or user_cache_path("selfplay")) / _SOURCE_DIGEST
