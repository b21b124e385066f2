"""A record of the files, programs, modules and environment variables that users' code reads."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import source_from_cache
from pathlib import Path

from selfplay.common.listening import listening
from selfplay.common.modules import reads_of_modules
from selfplay.common.reads import PROGRAM, VARIABLE, Read, digest_of, stamp_of
from selfplay.common.user_code import is_installed

_NOT_DATA = ("/proc", "/sys")
_OUR_SUFFIXES = (".kernel", ".nbi", ".nbc")  # machine code, as we and numba keep it


class Recording:
    """Each thing is digested once, however often it is read and the record is taken."""

    def __init__(self) -> None:
        self.programs = 0  # that were started
        self._folder = os.path.join(os.getcwd(), "")
        self._reads: set[Read] = set()
        self._written: set[str] = set()
        self._found: dict[str, Read | None] = {}  # None for what is no data of the user's
        self._arguments: dict[str, tuple[int, ...]] = {}  # paths given to programs, with stamps
        self._new_files: list[str] = []
        self._modules: set[str] = set()
        self._new_modules: set[str] = set()

    def take(self) -> tuple[set[Read], set[str]]:
        """What was read since the last call, and the files that were written."""
        while self._arguments:
            path = next(iter(self._arguments))
            if self._was_changed_by_program(path):
                self.opened(path, os.O_WRONLY)
            elif os.path.isfile(path):
                self.opened(path, os.O_RDONLY)
            del self._arguments[path]
        while self._new_files:
            path = self._new_files.pop()
            if not os.path.lexists(path) and (read := self._found[path]):  # it was a temporary one
                self._reads.discard(read)
                self._found[path] = None
        if self._new_modules:
            new, self._new_modules = self._new_modules, set()
            self._modules |= new
            reads = reads_of_modules(new)
            self._reads.update(Read(self._name(name), digest) for name, digest in reads)
        taken = self._reads, self._written
        self._reads, self._written = set(), set()
        return taken

    def opened(self, path: str, flags: int) -> None:
        path = os.path.abspath(path)
        if path.endswith(".pyc") and Path(path).parent.name == "__pycache__":
            path = source_from_cache(path)
        if flags & (os.O_TRUNC | os.O_EXCL) or self._was_changed_by_program(path):
            self._found.setdefault(path, None)  # what the code finds there later is its own work
        if flags & (os.O_WRONLY | os.O_TRUNC):
            self._written.add(self._name(path))
        elif path in self._found or _is_data(Path(path)):
            self._note(path)
        else:
            self._found[path] = None

    def started(self, program: str, words: list[str], folder: str) -> None:
        self.programs += 1
        if os.path.dirname(program):
            path = os.path.abspath(os.path.join(folder, program))
            if os.path.isfile(path) and os.access(path, os.X_OK):
                self._note(path)
        elif PROGRAM + program in self._found or shutil.which(program):
            self._note(PROGRAM + program)
        for word in words:  # as in `python engine.py` or `--weights=net.pb`
            for text in {word, word.partition("=")[2]} - {""}:
                path = os.path.abspath(os.path.join(folder, text))
                self._arguments.setdefault(path, stamp_of(path))

    def imported(self, modules: Iterable[str]) -> None:
        self._new_modules.update(set(modules) - self._modules)

    def asked(self, variable: str) -> None:
        if not variable.endswith("_VISIBLE_DEVICES"):  # these only say which GPU a worker got
            self._note(VARIABLE + variable)

    def _was_changed_by_program(self, path: str) -> bool:
        return path in self._arguments and self._arguments[path] != stamp_of(path)

    def _note(self, name: str) -> None:
        if name not in self._found:
            self._found[name] = None  # since a digest opens the file too
            self._found[name] = Read(self._name(name), digest_of(name))
            self._new_files += [name] * (os.path.isabs(name) and os.path.lexists(name))
        if read := self._found[name]:
            self._reads.add(read)

    def _name(self, path: str) -> str:
        return os.curdir if path + os.sep == self._folder else path.removeprefix(self._folder)


@contextmanager
def recording_reads() -> Iterator[Recording]:
    with listening(recording := Recording()):
        yield recording


def _is_data(path: Path) -> bool:
    ours = path.suffix in _OUR_SUFFIXES or _is_our_source(path)
    return not (ours or is_installed(path) or any(map(path.is_relative_to, _NOT_DATA)))


def _is_our_source(path: Path) -> bool:
    package = Path(__file__).parents[1]
    folders = package, *((package / name).resolve() for name in ("agents", "games"))
    return any(map(path.is_relative_to, folders))
