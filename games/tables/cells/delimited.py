"""The cells of a CSV, TSV or other delimited text file."""

import csv
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selfplay.common.arrays import Ints
from selfplay.common.errors import InputError
from selfplay.games.tables.cells.files import text_of
from selfplay.games.tables.cells.numbers import matches, texts
from selfplay.games.tables.cells.options import SEPARATORS
from selfplay.games.tables.cells.sheet import Sheet, check_cell_count

_SAMPLE = 4096  # characters from which the separator is found
_CHUNK = 2**20  # characters held as Python strings at a time
_CODE_PAGE = "The file was read as Windows-1252. If its names look wrong, save it as UTF-8."
_QUOTED = re.compile(r'(?:^|(?<=[,;\t]))"(?:[^"]|"")*+(?:"|\Z)', re.MULTILINE)  # a whole cell
_TUPLE = re.compile(r"\('.*\)")  # a line as Python prints ('rock', 'paper', -1)
_NO_TABLES = {
    r"(?im)^@relation\s": "an ARFF file. Save its data as CSV, under the attributes' names",
    r"(?m)^(?:(?:Started|Finished) game \d+ |Score of .+ vs .+: \d)": (
        "a match runner's console output. Give the PGN file that it writes with -pgnout"
    ),
    r'(?m)^\[White ".*"\]\s*$': "chess games. End the file's name in .pgn",
    r"(?i)\A\s*<(?:!doctype|html|\?xml)": "a web page or XML. Save the table in it as CSV",
}


def text_sheet(data: bytes, separator: str | None = None) -> Sheet:
    with text_of(data) as text:
        sample = "".join(text.readlines(_SAMPLE))[: 16 * _SAMPLE].replace("\0", "")
        doubtful = not text.encoding.lower().startswith("utf") and not data.isascii()
    for pattern, what in _NO_TABLES.items():
        if re.search(pattern, _QUOTED.sub("", sample)):
            raise InputError(f"This is not a table. It looks like {what}.")
    separator, notes = separator or _separator_of(sample), (_CODE_PAGE,) * doubtful
    check_cell_count(data.count(separator.encode()))
    lines = list(filter(str.strip, sample.splitlines()))
    tuples = all(map(_TUPLE.fullmatch, lines))
    if tuples or separator == " " or b'"' in data or not sample.replace(separator, "").strip():
        return Sheet.of(_split(data, separator, tuples), separator=separator, notes=notes)
    return Sheet(*_split_unquoted(data, separator), separator=separator, notes=notes)


def _separator_of(sample: str) -> str:
    import clevercsv

    dialect = clevercsv.Sniffer().sniff(sample, delimiters=[*SEPARATORS.values()])
    return (dialect and dialect.delimiter) or ","


def _split_unquoted(data: bytes, separator: str) -> tuple[Any, Ints]:
    """The rows that hold anything, and their lines. Large tables seldom have quotes."""
    with text_of(data) as text:
        lines = pa.chunked_array(map(texts, iter(lambda: text.readlines(_CHUNK), [])))
    blank = matches(lines, rf"[\s\pZ\v\x1c-\x1f\x85\x{{{ord(separator):x}}}]*")
    rows = pc.split_pattern(lines.filter(~blank) if blank.any() else lines, separator)
    return rows, np.flatnonzero(~blank) + 1


def _split(data: bytes, separator: str, tuples: bool) -> Iterator[tuple[int, list[str]]]:
    with text_of(data) as text:
        reader = csv.reader(
            (line.strip().removeprefix("(").removesuffix(")") for line in text) if tuples else text,
            delimiter=separator,
            quotechar="'" if tuples else '"',
            skipinitialspace=True,
            strict=True,  # or a quote that is never closed would swallow the rows below it
        )
        line, limit = 1, csv.field_size_limit(min(len(data), 2**31 - 1))  # a cell may be a book
        try:
            for row in reader:
                if separator != " " or row[:1] != ["#"]:  # a comment, as np.savetxt writes it
                    yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"Line {line} has a quote that is not closed at the end of its cell ({error}). "
                'Close it, and double any " inside a cell, or give another --separator.'
            ) from None
        finally:
            csv.field_size_limit(limit)
