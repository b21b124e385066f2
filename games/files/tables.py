"""The one reader of tables as people save them: games, logs and data to classify.

    with naming(path):                       # errors then start with the file's name
        table = read_table(path, "label")    # of the rows that may be the header, one with "label"
        label = table.column("label")
        names, codes = label.levels()
        features = [column.values() for column in table.columns if column is not label]

Errors name the line, as an editor or a spreadsheet counts it.
"""

import statistics
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError, unknown
from selfplay.common.text import quoted, quoted_list
from selfplay.games.files.levels import Levels, folded, merged, relabelled
from selfplay.games.files.numbers import GAP, Cells, Mask, matches, texts, written_numbers
from selfplay.games.files.reading import Reading
from selfplay.games.files.sheet import HEAD, Sheet, are_numbers, as_label, key_of
from selfplay.games.files.source import is_frame, read_bytes


def read_table(
    source: Any, *expected: str, header: bool | None = None, decimal: str | None = None
) -> "Table":
    """The table in a CSV, TSV or .xlsx file or a data frame, which may have these columns."""
    sheet, reading = read_sheet(source, Reading.of({"header": header, "decimal": decimal}))
    table = table_of(sheet, expected, reading.header)
    if table is None:
        raise no_header(sheet)
    return table


def read_sheet(source: Any, reading: Reading) -> tuple[Sheet, Reading]:
    """The cells, and the reading with what the source itself settles."""
    if is_frame(source):
        from selfplay.games.files.frames import frame_sheet

        return frame_sheet(source), replace(reading, header=True)
    if Path(source).suffix.lower() == ".xlsx":
        from selfplay.games.files.workbook import workbook_sheet as read
    else:
        from selfplay.games.files.delimited import text_sheet as read

    sheet = read(read_bytes(Path(source))).without_text_below()
    return replace(sheet, decimal={"point": ".", "comma": ","}.get(reading.decimal or "")), reading


def table_of(sheet: Sheet, expected: Collection[str], header: bool | None) -> "Table | None":
    """The table below any titles. None if it is in doubt whether its first row is a header."""
    head = sheet.head
    widths = [sum(map(bool, row)) for row in head]
    usual = statistics.median(widths)
    if header is False:
        length = statistics.median_low(len(row) for row in sheet.rows[:HEAD].to_pylist())
        full = (i for i, row in enumerate(sheet.rows[:HEAD].to_pylist()) if len(row) >= length)
        body = sheet[next((i for i in full if widths[i] > 1 or usual < 2), 0) :]
        width = int(body.filled_from(0)[1].max()) + 1
        return Table(body, [str(number + 1) for number in range(width)], None)
    keys = set(map(key_of, expected))
    scores: dict[int, tuple[int, bool, int]] = {}
    for index, (names, repeats) in enumerate(_evidence(head, keys)):
        if widths[index] <= usual / 2:
            continue  # a title
        if repeats and not names and not _counts_columns(head[index]):
            if header and not scores:
                scores[index] = (0, False, 0)
            break  # the data have begun, whatever names a later row happens to hold
        scores[index] = (len(keys & set(map(key_of, head[index]))), names, widths[index])
    if not scores:
        return None
    top = max(scores, key=lambda index: scores[index])
    return Table(sheet[top + 1 :], head[top], int(sheet.lines[top]))


def no_header(sheet: Sheet) -> InputError:
    return InputError(
        f"The table starts with {quoted_list(sheet.row(0), 4)}, and its first row reads like the "
        "rows below it. If it has no header, add --no-header (in Python, header=False) and give "
        "columns by their numbers, from 1. If that row does name the columns, add --header."
    )


def _evidence(head: list[list[str]], keys: set[str]) -> list[tuple[bool, bool]]:
    """For each row, whether some cell names its column, and whether some cell is like the rest.

    A word names its column if only numbers are below it. So does an expected word that does not
    recur, unless its row has a number above numbers.
    """
    distinct = list({cell for row in head for cell in row})
    numbers = {cell for cell, yes in zip(distinct, are_numbers(distinct), strict=True) if yes}
    gaps = {cell for cell, yes in zip(distinct, matches(texts(distinct), GAP), strict=True) if yes}
    below: dict[int, set[str]] = defaultdict(set)
    numeric: dict[int, bool] = {}  # whether all that is below is numbers, for columns with any
    found = []
    for row in reversed(head):
        names = expected = recurs = data = False
        for column, cell in enumerate(row):
            if cell in numbers:
                data |= numeric.get(column, False)
                numeric.setdefault(column, True)
            elif cell not in gaps:
                names |= numeric.get(column, False)
                expected |= key_of(cell) in keys and cell not in below[column]
                recurs |= cell in below[column]
                numeric[column] = False
                below[column].add(cell)
        found.append((names or (expected and not data), data or recurs))
    return found[::-1]


def _counts_columns(row: list[str]) -> bool:
    """Whether these are the names that pandas gives: 0, 1, 2, … with perhaps an index first."""
    names = row if row[0] else row[1:]
    return len(names) > 2 and names == [str(number) for number in range(len(names))]


class Table:
    """The columns under a header. One with neither a name nor a value is left out."""

    def __init__(self, body: Sheet, names: list[str], header_line: int | None) -> None:
        self.body = body
        self.names = names
        self.header_line = header_line
        self.lines = body.lines
        self.notes = list(body.notes)  # merging labels adds to them
        self.left_out = list(body.left_out)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def columns(self) -> list["Column"]:
        for fault in self.body.faults:
            if fault.line == self.header_line or not len(self):
                raise InputError(fault.message)
        if not len(self):
            raise InputError(f"There are no rows below the header on line {self.header_line}.")
        self.body.check_width(len(self.names))
        used = set(np.unique(self.body.filled_from(0)[1]).tolist()) if "" in self.names else set()
        columns = [Column(self, i, name) for i, name in enumerate(self.names) if name or i in used]
        self.body.check_density(len(columns))
        return columns

    @cached_property
    def _by_key(self) -> dict[str, list["Column"]]:
        columns = defaultdict(list)
        for column in self.columns:
            columns[key_of(column.name)].append(column)
        return columns

    def find(self, *names: str) -> "Column | None":
        """The column with one of these names, whatever its case, spaces and punctuation."""
        keys = dict.fromkeys(map(key_of, names))
        found = [column for key in keys for column in self._by_key.get(key, ())]
        if len(names) == 1:
            found = [column for column in found if column.name == names[0]] or found
        if len(found) > 1:
            raise InputError(
                f"Line {self.header_line} has the columns {quoted(found[0].name)} and "
                f"{quoted(found[1].name)}, which mean the same. Rename or remove one."
            )
        return found[0] if found else None

    def column(self, name: str) -> "Column":
        """The column with this name, or else with this number, counted from 1."""
        found = self.find(name) or next((c for c in self.columns if str(c.index + 1) == name), None)
        if found is None:
            raise unknown("column", name, [column.name for column in self.columns[:HEAD]])
        return found

    def only(self, rows: Mask) -> "Table":
        """Some of the rows, with the same columns."""
        table = Table(self.body[rows], self.names, self.header_line)
        table.notes, table.left_out = list(self.notes), list(self.left_out)
        table.columns = [replace(column, table=table) for column in self.columns]
        return table

    def at(self, index: int) -> "Column":
        return next(column for column in self.columns if column.index == index)


@dataclass(frozen=True, eq=False)
class Column:
    table: Table
    index: int
    name: str  # empty if the header gives none, as above a data frame's index

    @property
    def title(self) -> str:
        return self.name or f"column {self.index + 1}"

    @cached_property
    def cells(self) -> Cells:
        for fault in self.table.body.faults:
            if fault.column == self.index and fault.line > (self.table.header_line or 0):
                raise InputError(fault.message)
        return self.table.body.cells(self.index, self.index + 1)

    @property
    def filled(self) -> Mask:
        """For each row, whether its cell holds anything."""
        return np.asarray(pc.not_equal(self.cells, ""))

    @cached_property
    def _unread(self) -> Mask | None:
        """Which cells are no numbers, if those are only gaps. None for a column of text."""
        for part in (self.cells[:HEAD], self.cells):  # most text shows at once
            unread = np.isnan(written_numbers(part))
            if not matches(part.filter(unread), GAP).all():
                return None
        return None if unread.all() else unread

    @property
    def text(self) -> bool:
        return self._unread is None

    @property
    def numeric(self) -> bool:
        """Whether every cell is a finite number."""
        return self._unread is not None and not self._unread.any()

    @property
    def gaps(self) -> Mask:
        """The empty cells and, among numbers, those such as ? and NA."""
        return ~self.filled if self._unread is None else self._unread

    def place(self, row: int) -> str:
        name = quoted(self.name) if self.name else self.index + 1
        return f"Line {self.table.lines[row]}, column {name},"

    def numbers(self, gaps: bool = False) -> Floats:
        """Finite numbers. A gap is an error, or NaN with `gaps`."""
        return self.table.body.numbers(self.cells, self.place, self.gaps if gaps else None)

    def values(self) -> NDArray[Any]:
        """Numbers with NaN for a gap or, if any other cell is no number, text with None for one."""
        if not self.text:
            return self.numbers(gaps=True)
        names, codes = self.levels(allow_empty=True, merge=True)
        return np.array([name or None for name in names], dtype=object)[codes]

    @cached_property
    def _levels(self) -> Levels:
        encoded = pc.dictionary_encode(self.cells).combine_chunks()
        labels = [as_label(cell) for cell in encoded.dictionary.to_pylist()]
        return relabelled(labels, np.asarray(encoded.indices))

    @property
    def labels(self) -> list[str]:
        return self._levels.names

    def levels(self, allow_empty: bool = False, merge: bool = False) -> Levels:
        """The column as text. `NA` is a label like any other. `merge` makes Left and left one."""
        levels = self._levels
        if "" in levels.names and not allow_empty:
            row = int((levels.codes == levels.names.index("")).argmax())
            raise InputError(f"{self.place(row)} is empty. Fill it in, or remove the row.")
        return merged(levels, self.table.notes, f"column {quoted(self.title)}") if merge else levels

    def check_spelling(self, levels: Levels) -> None:
        """Refuse labels such as "Left" and "left.", which may or may not be one."""
        seen: dict[str, int] = {}
        for code, name in enumerate(levels.names):
            if (other := seen.setdefault(folded(name), code)) != code:
                first, second = (int((levels.codes == c).argmax()) for c in (other, code))
                raise InputError(
                    f"{self.place(second)} has {quoted(name)}, and line {self.table.lines[first]} "
                    f"has {quoted(levels.names[other])}. Spell them alike, or rename one."
                )
