"""The one way in for tables: games, logs, results and data to classify, in a file or a data frame.

    with opened(path, reading) as (sheet, reading):    # errors then start with the file's name
        table = table_in(sheet, ["label"], reading)    # below the header that has "label"
        features = [column.values() for column in table.columns]

Errors name the line, as an editor or a spreadsheet counts it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from selfplay.common.errors import InputError, unknown
from selfplay.games.tables.cells.files import RECORDS, TABLES, is_frame, naming, read_bytes
from selfplay.games.tables.cells.options import Reading, separator_hint
from selfplay.games.tables.cells.sheet import Sheet

# Any other ending, such as .data, is taken for text.
_OTHER_FORMATS = (
    *(".xls", ".xlsb", ".xlsm", ".ods", ".numbers"),
    *(".feather", ".arrow", ".orc", ".pkl", ".pickle"),
    *(".h5", ".hdf5", ".npy", ".npz", ".mat", ".rds", ".rdata", ".dta", ".sav", ".sqlite", ".db"),
    *(".html", ".xml", ".yaml", ".yml", ".toml", ".pdf", ".docx", ".zip", ".gz", ".bz2", ".zst"),
)


@contextmanager
def opened(source: Any, reading: Reading) -> Iterator[tuple[Sheet, Reading]]:
    """The cells, and the reading with what the source itself settles."""
    with naming(source):
        sheet = replace(_sheet_of(source, reading), decimal=reading.decimal_mark)
        named = is_frame(source) or Path(source).suffix.lower() in RECORDS
        try:
            yield sheet, replace(reading, header=True) if named else reading
        except InputError as error:
            if reading.separator or not _may_be_split_wrongly(sheet):
                raise
            raise InputError(f"{error} {separator_hint(sheet.separator)}") from None


def _sheet_of(source: Any, reading: Reading) -> Sheet:
    if is_frame(source):
        from selfplay.games.tables.cells.frames import frame_sheet

        return frame_sheet(source)
    suffix = Path(source).suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise unknown("format of table", suffix, TABLES)
    if suffix in RECORDS:
        from selfplay.games.tables.cells.records import records_sheet

        return records_sheet(read_bytes(Path(source)), suffix)
    if suffix == ".xlsx":
        from selfplay.games.tables.cells.workbook import workbook_sheet

        return workbook_sheet(read_bytes(Path(source))).without_text_below()
    from selfplay.games.tables.cells.delimited import text_sheet

    return text_sheet(read_bytes(Path(source)), reading.separator).without_text_below()


def _may_be_split_wrongly(sheet: Sheet) -> bool:
    """Commas and spaces stand inside many cells. These other marks seldom do."""
    marked = sum(bool({*";\t|"} & {*"".join(row)}) for row in sheet.head)
    odd = sheet.separator == " " or max(map(len, sheet.head)) == 1 or 2 * marked > len(sheet.head)
    return bool(sheet.separator) and odd
