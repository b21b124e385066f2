"""The one way in for tables: games, logs, results and data to classify, in a file or a data frame.

    with opened(path, reading) as (sheet, reading):    # errors then start with the file's name
        table = table_in(sheet, ["label"], reading)    # below the header that has "label"
        features = [column.values() for column in table.columns]

Errors name the line, as an editor or a spreadsheet counts it.
"""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from selfplay.common.errors import InputError, unknown
from selfplay.games.tables.cells.files import (
    RECORDS,
    TABLES,
    is_frame,
    naming,
    read_bytes,
    suffix_of,
)
from selfplay.games.tables.cells.options import SEPARATORS, Reading
from selfplay.games.tables.cells.questions import Question, either
from selfplay.games.tables.cells.sheet import Sheet, are_numbers

# Any other ending, such as .data, is taken for text.
_OTHER_FORMATS = (
    *(".xls", ".xlsb", ".xlsm", ".ods", ".numbers"),
    *(".feather", ".arrow", ".orc", ".pkl", ".pickle"),
    *(".h5", ".hdf5", ".npy", ".npz", ".mat", ".rds", ".rdata", ".dta", ".sav", ".sqlite", ".db"),
    *(".html", ".xml", ".yaml", ".yml", ".toml", ".pdf", ".docx", ".zip", ".gz", ".bz2", ".zst"),
)
Sheets = dict[tuple[int, str | None], Sheet]  # kept while one reading after another is tried


@contextmanager
def opened(
    source: Any, reading: Reading, sheets: Sheets | None = None
) -> Iterator[tuple[Sheet, Reading]]:
    """The cells, and the reading with what the source itself settles."""
    sheets, key = {} if sheets is None else sheets, (id(source), reading.separator)
    with naming(source):
        if key not in sheets:
            sheets[key] = _sheet_of(source, reading)
        sheet, suffix = replace(sheets[key], decimal=reading.decimal_mark), suffix_of(source)
        if is_frame(source) or suffix in RECORDS:
            reading = replace(reading, header=True)
        if suffix == ".pgn" and not reading.columns.keys() & {"a", "b"}:
            roles = {"a": ("White",), "b": ("Black",), **reading.columns}
            reading = replace(reading, columns=roles)
        try:
            yield sheet, reading
        except InputError as error:
            marks = [] if reading.separator else _other_separators(sheet)
            if {*marks} <= {"space", ":"} and _is_prose(sheet):
                raise InputError(
                    "This is not a table: its lines do not split into columns."
                ) from None
            if not marks:
                raise
            used = next(name for name, mark in SEPARATORS.items() if mark == sheet.separator)
            cause = f"{error.args[0]} The lines were split at each {used}, which may be wrong."
            answers = [*either("separator", *marks), *getattr(error, "answers", ())]
            raise Question(cause, answers) from None


def _sheet_of(source: Any, reading: Reading) -> Sheet:
    if is_frame(source):
        from selfplay.games.tables.cells.frames import frame_sheet

        return frame_sheet(source)
    if (suffix := suffix_of(source)) in _OTHER_FORMATS:
        raise unknown("format of table", suffix, TABLES)
    if suffix in RECORDS:
        from selfplay.games.tables.cells.records import records_sheet

        return records_sheet(Path(source), suffix)
    if suffix == ".xlsx":
        from selfplay.games.tables.cells.workbook import workbook_sheet

        return workbook_sheet(read_bytes(Path(source))).without_text_below()
    from selfplay.games.tables.cells.delimited import text_sheet

    return text_sheet(read_bytes(Path(source)), reading.separator).without_text_below()


def _is_prose(sheet: Sheet) -> bool:
    """Whether it is mostly words, in one column or in lines of any length."""
    widths, cells = [*map(len, sheet.head)], [cell for row in sheet.head for cell in row]
    ragged = sheet.separator == " " and widths.count(statistics.mode(widths)) < 0.8 * len(widths)
    unsplit = sheet.separator and statistics.median(widths) == 1 < len(sheet)
    return bool((ragged or unsplit) and are_numbers(cells).mean() < 0.5)


def _other_separators(sheet: Sheet) -> list[str]:
    """The marks that most lines hold. Commas and spaces seldom count: many cells have them."""
    lines = ["".join(row) for row in sheet.head] if sheet.separator else []
    unsplit = sheet.separator == " " or max(map(len, sheet.head)) == 1
    names = {mark: name for name, mark in SEPARATORS.items()}
    return [
        names.get(mark, mark)
        for mark in ";\t|" + ", :^~" * unsplit
        if 2 * sum(mark in line for line in lines) > len(lines)
    ]
