"""A file's bytes and text, within the limit on its size, and how messages speak of it."""

import io
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from selfplay.common.errors import InputError
from selfplay.common.text import quoted_list

RECORDS = (".parquet", ".json", ".jsonl", ".ndjson", ".pgn")  # these name their own columns
TABLES = (".csv", ".tsv", ".txt", ".log", ".xlsx", *RECORDS)
MAX_BYTES = 2_000_000_000

# A table has too few words to tell code pages apart. The wrong one changes names, not numbers.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def check_bytes(size: int, what: str = "The file") -> None:
    """Refuse data past the limit. Call it before reading or unpacking."""
    if size > MAX_BYTES:
        raise InputError(
            f"{what} takes {size:,} bytes, and the limit is {MAX_BYTES:,}. "
            "Use fewer rows, or keep a large game as .npz."
        )


def read_bytes(path: Path) -> bytes:
    try:
        check_bytes(path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the file: {error.strerror}.") from None
    if not data:
        raise InputError("The file is empty.")
    return data


def check_absent(target: Path) -> None:
    if target.exists():
        raise InputError(
            "The file exists. Choose another name, or add --overwrite (in Python, overwrite=True)."
        )


def write_whole(target: Path, parts: Iterable[str | bytes], overwrite: bool) -> None:
    """A write that fails leaves the old file as it was."""
    draft = target.with_name(f".selfplay-{secrets.token_hex(8)}.part")
    try:
        if not overwrite:
            check_absent(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as stream:
                stream.writelines(p if isinstance(p, bytes) else p.encode() for p in parts)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write the file: {error.strerror}.") from None


@contextmanager
def text_of(data: bytes) -> Iterator[io.TextIOWrapper]:
    """The text as a stream, with its line ends as they are."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)
    try:
        yield io.TextIOWrapper(io.BytesIO(data), found["encoding"] or "utf-8", newline="")
    except UnicodeError:
        raise InputError("This is not text in a known encoding. Save it as UTF-8.") from None


def is_frame(source: Any) -> bool:
    """Whether this is a pandas data frame. Importing pandas to ask would slow every command."""
    return hasattr(source, "iloc") and hasattr(source, "columns")


def parquet_parts(path: Path) -> list[Path]:
    """The files of a table that Spark, Dask or pandas wrote as a folder."""
    found = path.rglob("*.parquet") if os.path.isdir(path) else ()
    shown = (
        file for file in found if not re.search(r"/[._]", f"/{file.relative_to(path).as_posix()}")
    )
    return sorted(filter(Path.is_file, shown))


def suffix_of(source: Any) -> str:
    if is_frame(source):
        return ""
    return ".parquet" if parquet_parts(Path(source)) else Path(source).suffix.lower()


def is_table(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike):
        return is_frame(source)
    suffix = suffix_of(path := Path(source).expanduser())
    return _holds_records(path) if suffix == ".json" else suffix in (*TABLES, ".arff")


def _holds_records(path: Path) -> bool:
    """A game in JSON is a list of lists, or an object with its numbers in lists."""
    try:
        with path.open("rb") as file:
            start = file.read(1_000_000).replace(b"\0", b"")
    except OSError:
        return False
    if re.match(rb"[^\[{]{0,99}(\[\s*\{|\{.*\}\s*\n\{)", start):
        return True
    game = re.search(rb'"(payoff|loss)"\s*:\s*\[\s*\[|^\W*"x"\s*:\s*(\[|\{[^:]*:\s*\[)', start)
    return not game and bool(re.search(rb'"\s*:\s*(\{|\[\s*[{"])', start))


def located(source: Any) -> Any:
    """A path with ~ expanded, or else the data frame itself."""
    return source if is_frame(source) else Path(source).expanduser()


def as_argument(source: Any) -> str:
    """The source, in a line of Python."""
    return "frame" if is_frame(source) else repr(os.fspath(source))


def names_of(source: Any) -> tuple[str, str]:
    """What to call a game from this source, and the source itself."""
    return ("game", "the data frame") if is_frame(source) else (source.stem, source.name)


@contextmanager
def naming(source: Any) -> Iterator[None]:
    """Put the file's name before the message of any InputError."""
    try:
        yield
    except InputError as error:
        name = "The data frame (its header counts as line 1)" if is_frame(source) else str(source)
        cause, *rest = error.args
        if re.search(r"\bLines? \d", cause) and is_table(source) and name.endswith(RECORDS[:-1]):
            name += " (its first record counts as line 2)"
        error.args = (f"{name}: {cause}", *rest)
        raise


@contextmanager
def unpacking(kind: str) -> Iterator[None]:
    """Damaged bytes raise many kinds of error in zipfile, zlib and the readers above them."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:120].rstrip(".")
        raise InputError(f"This is not a readable {kind} file ({cause}). Save it again.") from None


def columns_phrase(names: Sequence[str]) -> str:
    return f"the column{'s' * (len(names) > 1)} {quoted_list(names)}"


def read_line(
    name: str, size: str, roles: Mapping[str, Sequence[str]], left_out: Sequence[str]
) -> str:
    """The line that says what was read, from which columns, and what was not."""
    parts = [
        size,
        ", ".join(f"{role} = {quoted_list(names)}" for role, names in roles.items() if names),
    ]
    parts.append(f"left out: {', '.join(left_out)}" if left_out else "")
    return f"Read {name}: {'; '.join(filter(None, parts))}."
