"""Which files and folders users' code reads as it runs, and what they held.

Python's audit hook hears of each one that is opened through Python. It does not hear of those
that a compiled library or another process opens.
"""

import hashlib
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any, NamedTuple

from selfplay.common.user_code import is_installed

_EVENTS = {"open", "os.listdir", "os.scandir", "sqlite3.connect", "tempfile.mkdtemp"}
_NOT_DATA = ("/proc", "/sys")
_OUR_SUFFIXES = (".kernel", ".nbi", ".nbc")  # machine code, as we and numba keep it
_SETTLED_SECONDS = 2  # two writes that are closer than this may get one timestamp


class Read(NamedTuple):
    path: str  # from the working folder if it lies in that, so that a project can be moved
    digest: str  # of a file's bytes or a folder's names; empty if there was nothing to read


class Recording:
    def __init__(self) -> None:
        self.reads: set[Read] = set()
        self.written: set[str] = set()
        self._folder = Path.cwd()
        self._known: set[Path] = set()

    def hear(self, event: str, given: Any, *details: Any) -> None:
        path = Path(os.path.abspath(os.fsdecode(os.curdir if given is None else given)))
        if path.parent.name == "__pycache__" and path.suffix == ".pyc":
            path = Path(source_from_cache(str(path)))
        flags = details[-1] if event == "open" else os.O_RDONLY
        if event == "tempfile.mkdtemp" or flags & (os.O_TRUNC | os.O_EXCL):
            self._known.add(path)  # what the code finds there later is its own work
        if flags & (os.O_WRONLY | os.O_TRUNC):
            self.written.add(self._name(path))
        else:
            self.note_read(path)

    def note_read(self, path: Path) -> None:
        if path not in self._known:
            self._known.add(path)
            if _is_data(path):
                self.reads.add(Read(self._name(path), _digest(path)))

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self._folder) if path.is_relative_to(self._folder) else path)


_recordings: list[Recording] = []


@contextmanager
def recording_reads() -> Iterator[Recording]:
    """Of what any thread reads meanwhile, but for Python and installed packages."""
    _listen()
    _recordings.append(recording := Recording())
    try:
        yield recording
    finally:
        _recordings.remove(recording)


def changed_among(reads: Iterable[Read]) -> set[Read]:
    """Those that would now give something else."""
    return {read for read in reads if _digest(Path(read.path).absolute()) != read.digest}


@cache
def _listen() -> None:
    """A hook can never be removed, so there is one, which mostly does nothing."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if not _recordings or event not in _EVENTS:
            return
        if event == "os.listdir" and "importlib" in sys._getframe(1).f_code.co_filename:
            return  # an import, which looks through all of sys.path
        with suppress(TypeError, ValueError):  # a descriptor, or else no path at all
            if arguments[0] in sys.path and not os.path.exists(arguments[0]):
                return  # the same search, which tries each missing entry as a zip file
            for recording in _recordings:
                recording.hear(event, *arguments)

    sys.addaudithook(hook)


def _is_data(path: Path) -> bool:
    ours = path.suffix in _OUR_SUFFIXES or _is_our_source(path)
    return not (ours or is_installed(path) or any(map(path.is_relative_to, _NOT_DATA)))


def _is_our_source(path: Path) -> bool:
    package = Path(__file__).parents[1]
    folders = package, *((package / name).resolve() for name in ("agents", "games"))
    return any(map(path.is_relative_to, folders))


def _digest(path: Path) -> str:
    try:
        if path.is_dir():
            names = sorted(set(os.listdir(os.fsencode(path))) - {b"__pycache__"})
            return hashlib.sha256(b"/".join(names)).hexdigest()
        if not path.is_file():  # reading a pipe would take its data from the user's code
            return ""
        status = path.stat()
        settled = time.time() > status.st_ctime + _SETTLED_SECONDS
        stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return _file_digest(path, stamp if settled else object())
    except OSError:
        return ""


@lru_cache(1024)
def _file_digest(path: Path, stamp: object) -> str:
    """A model's weights may be large, and are read in every match."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
