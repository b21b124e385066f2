"""The files, packages and variables that users' code reads as it runs, with their digests."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from selfplay.common.packages import dist_infos_of, listed_in, places_of

# How the name of a read begins, unless it is a path. No normalised path holds "//".
VARIABLE, PROGRAM, PACKAGE = "variable://", "program://", "package://"
_KINDS = {VARIABLE: "the environment variable", PROGRAM: "the program", PACKAGE: "the package"}
_SETTLED_SECONDS = 2  # two writes that are closer than this may get one timestamp


class Read(NamedTuple):
    # A path is relative to the working folder if it lies in that, so that a project can be moved.
    name: str
    digest: str  # empty if there was nothing to read


def in_words(name: str) -> str:
    kind, subject = _split(name)
    return f"{_KINDS[kind]} {subject}" if kind else name


def changed_among(reads: Iterable[Read]) -> set[Read]:
    """Those that would now give something else."""
    reads = set(reads)
    now = {name: digest_of(name) for name in {read.name for read in reads}}
    return {read for read in reads if read.digest != now[read.name]}


def digest_of(name: str) -> str:
    kind, subject = _split(name)
    if kind == VARIABLE:
        value = dict(os.environ).get(subject)
        return "" if value is None else _hashed([value])
    if kind == PROGRAM:
        return _path_digest(Path(found).absolute()) if (found := shutil.which(subject)) else ""
    return _package_digest(subject) if kind == PACKAGE else _path_digest(Path(name).absolute())


def stamp_of(path: str | Path) -> tuple[int, ...]:
    """It changes with every write, and is empty if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _split(name: str) -> tuple[str, str]:
    kind = next(filter(name.startswith, _KINDS), "")
    return kind, name.removeprefix(kind)


def _hashed(texts: Iterable[str]) -> str:
    return hashlib.sha256(b"/".join(map(os.fsencode, texts))).hexdigest()


def _path_digest(path: Path) -> str:
    """Of a file's bytes, or of a folder's names."""
    try:
        if path.is_dir():
            return _hashed(sorted(set(os.listdir(path)) - {"__pycache__"}, key=os.fsencode))
        if not path.is_file():  # reading a pipe would take its data from the user's code
            return ""
        settled = time.time() > path.stat().st_ctime + _SETTLED_SECONDS
        return _file_digest(path, stamp_of(path) if settled else object())
    except OSError:
        return ""


@lru_cache(1024)
def _file_digest(path: Path, stamp: object) -> str:
    """A model's weights may be large, and are read in every match."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _package_digest(name: str) -> str:
    """Of the installer's list of its files and their hashes, so a rebuild counts as a version does.

    A package that no installer has listed is hashed whole.
    """
    parts: list[str] = []
    for place in places_of(name):
        listed = [line for notes in dist_infos_of(place) for line in listed_in(notes)]
        files = [place / "__init__.py"] if listed else sorted(place.rglob("*"))
        sources = (file for file in (place, *files) if file.is_file() and file.suffix != ".pyc")
        parts += *listed, *map(_path_digest, sources)
    return _hashed(parts) if parts else ""
