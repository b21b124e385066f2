"""The cells of a file as text, before any row or column is given a meaning."""

import array
import re
import statistics
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.common.text import quoted
from selfplay.games.tables.cells.numbers import (
    CURRENCY,
    PLAIN,
    Cells,
    Mask,
    could_be_thousands,
    decimal_marks,
    matches,
    texts,
    with_plain_digits,
    written_numbers,
)
from selfplay.games.tables.cells.questions import Question, either

HEAD = 50  # rows that show a table's layout
MAX_SHEET_CELLS = 200_000_000
_BATCH = 100_000  # cells held as Python strings at a time
_PROSE = re.compile(r"^[*#]|\.$|:\s|\s\d{4}\b|(?<!\S)(\S+\s+){3}")  # and so no action's name
_FORMULA = r"'*[-=+@]"


def key_of(name: str) -> str:
    """A name without what people vary: case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def words_of(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+|\d+", text.casefold()))


def as_cell(label: str) -> str:
    """A label that a spreadsheet will not run as a formula. `as_label` undoes it."""
    runs = re.match(_FORMULA, label.lstrip()) and not re.fullmatch(PLAIN, label)
    return f"'{label}" if runs else label


def as_label(cell: str) -> str:
    label = unicodedata.normalize("NFC", cell.replace("\0", "").strip())
    return label[1:] if label[:1] == "'" and re.match(_FORMULA, label) else label


def are_numbers(cells: list[str]) -> Mask:
    return ~np.isnan(written_numbers(texts(cells)))


def check_cell_count(cells: int) -> None:
    if cells > MAX_SHEET_CELLS:
        raise InputError(
            f"The table spans {cells:,} cells, and the limit is {MAX_SHEET_CELLS:,}. "
            "Remove the rows and columns that are not needed."
        )


class Fault(NamedTuple):
    """A workbook cell that reads as empty but is not. Using it raises its message."""

    line: int
    column: int
    message: str


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows that hold anything."""

    rows: Any  # an Arrow array of lists of text
    lines: Ints
    separator: str = ""  # empty for a workbook or a data frame
    notes: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    faults: tuple[Fault, ...] = ()
    decimal: str | None = None  # the mark, if the user gave it
    indexed: bool = False  # whether the first column is a data frame's index
    unoriented: bool = False  # whether its rows may have been meant as columns, as in JSON
    categories: Mapping[int, Any] = field(default_factory=dict)  # a frame's columns of that type

    @classmethod
    def of(cls, numbered: Iterable[tuple[int, list[str]]], **more: Any) -> "Sheet":
        chunks, lines = [], array.array("q")
        cells: list[str] = []  # flat, as a list for each row would keep the collector busy
        ends = [0]
        for line, row in numbered:
            if "".join(row).strip():
                cells += row
                ends.append(len(cells))
                lines.append(line)
                if len(cells) > _BATCH:
                    chunks.append(pa.ListArray.from_arrays(ends, texts(cells)))
                    cells, ends = [], [0]
        if not lines:
            raise InputError("The file is empty.")
        rows = pa.chunked_array([*chunks, pa.ListArray.from_arrays(ends, texts(cells))])
        return cls(rows, np.asarray(lines), **more)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, chosen: slice | Mask) -> "Sheet":
        rows = self.rows[chosen] if isinstance(chosen, slice) else self.rows.filter(chosen)
        return replace(self, rows=rows, lines=self.lines[chosen])

    def row(self, index: int, most: int | None = None) -> list[str]:
        """A row, or its first `most` cells, up to the last that is filled."""
        cells = [cell and as_label(cell) for cell in self.rows[index].values[:most].to_pylist()]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    @cached_property
    def head(self) -> list[list[str]]:
        """The first rows, which show the table's layout."""
        return [self.row(index) for index in range(min(HEAD, len(self)))]

    def cells(self, start: int, stop: int) -> Cells:
        """Some columns, row by row. Short rows are filled with empty cells."""
        block = pc.list_slice(self.rows, start, stop, return_fixed_size_list=True)
        return pc.utf8_trim_whitespace(pc.fill_null(pc.list_flatten(block), ""))

    def filled_from(self, start: int) -> tuple[Ints, Ints]:
        """The row and the column of each filled cell, from one column on."""
        block = pc.list_slice(self.rows, start)
        filled = np.asarray(pc.not_equal(pc.utf8_trim_whitespace(pc.list_flatten(block)), ""))
        lengths = np.asarray(pc.list_value_length(block), dtype=np.int64)
        ends, places = lengths.cumsum(), np.flatnonzero(filled)
        rows = ends.searchsorted(places, side="right")
        return rows, start + places - (ends - lengths)[rows]

    def check_width(self, width: int) -> None:
        """Refuse anything to the right of the table."""
        rows, _ = self.filled_from(width)
        if len(rows):
            raise InputError(
                f"Line {self.lines[rows[0]]} has more cells than the {width} columns of the table. "
                "Remove the extra ones, or put quotes around a cell that holds the separator."
            )

    def check_density(self, width: int) -> None:
        """Refuse to fill in short rows without end: that costs far more than the file's size."""
        present = pc.sum(pc.list_value_length(self.rows)).as_py()
        if width * len(self) > 10**6 + 20 * present:
            raise InputError(
                f"The table has {width:,} columns, but its rows average {present // len(self):,} "
                "cells. Remove the columns that are not needed."
            )

    def without_text_below(self) -> "Sheet":
        """Leave out last lines such as "Source: our survey". A row of data is no such line."""
        first = max(0, len(self) - HEAD)
        tail = [self.row(index, HEAD) for index in range(first, len(self))]
        numbers = [int(are_numbers(row).sum()) for row in tail]
        usual = statistics.median_high([count for count in numbers if count] or [0])
        widest, steps = max(map(len, tail)), np.diff(self.lines[first:])
        end = None
        for index in range(len(tail) - 1, 0, -1):
            row, count = tail[index], numbers[index]
            cells = row[next((i for i, cell in enumerate(row) if cell), 0) :]
            if "" in cells or not (count < usual or len(cells) == 1 < widest):
                break
            apart, text = steps[index - 1] > steps.min(), cells[0] if cells else ""
            if (count <= 1 and (apart or text.endswith(":"))) or (
                not count and _PROSE.search(text)
            ):
                end = first + index
        if end is None:
            return self
        text = quoted(" ".join(filter(None, self.row(end))))
        phrase = f"the text from line {self.lines[end]} on ({text})"
        return replace(self[:end], left_out=(*self.left_out, phrase))

    def numbers(
        self, cells: Cells, place: Callable[[int], str], missing: Mask | None = None
    ) -> Floats:
        """The cells as finite numbers, and NaN at `missing`. `place` says where a cell is."""
        cells = with_plain_digits(cells)
        values = written_numbers(cells)
        wrong = np.isnan(values) if missing is None else np.isnan(values) & ~missing
        if wrong.any():
            raise not_a_number(cells, int(wrong.argmax()), place)
        for mark in ",.":
            if mark == self.decimal:
                continue
            doubtful = could_be_thousands(cells, mark)
            usual = mark == "." and not self.decimal and self.separator in (",", "")
            # There a point is decimal, unless it is in a price in euros or beside decimal commas.
            mixed = usual and doubtful.any() and _only_decimal_commas(cells)
            if usual and doubtful.any() and not mixed:
                doubtful = doubtful & matches(cells, ".*€.*")
            if not doubtful.any():
                continue
            some = cells.filter(doubtful)
            groups = self._groups_thousands(mark, some, cells)
            if mixed and not matches(some, ".*€.*").all():
                groups = None  # a workbook's true number 1.234 may stand beside the text 2,5
            if groups is None:
                raise Question(
                    f"{place(int(doubtful.argmax()))} holds {quoted(some[0].as_py())}, where "
                    f"{mark!r} may mark decimals or thousands.",
                    either("decimal", "point", "comma"),
                )
            if groups:
                values[doubtful] = written_numbers(pc.replace_substring(some, mark, ""))
        return values

    def _groups_thousands(self, mark: str, doubtful: Cells, cells: Cells) -> bool | None:
        """What the mark in cells such as 1,234 does, or None if both readings are plausible."""
        if self.decimal:
            return True
        beside = decimal_marks(cells)
        if len(beside) == 1:
            return mark not in beside
        if mark not in self._decimal_marks and matches(doubtful, f".*{CURRENCY}.*").all():
            # Prices seldom have three decimals, but $1.250 and 1,250 € are how they would look.
            decimal = ".*[$£].*" if mark == "." else ".*€.*"
            rounds = matches(doubtful, r".*00\D*").any()
            return True if rounds or not matches(doubtful, decimal).any() else None
        if self._decimal_marks:
            return False if mark == max(self._decimal_marks) else None  # the point, of both
        # Whoever writes 2,000 for two also writes 3,000 for three, and 312 rarely goes with 1,25.
        whole = r"\D*[1-9]\d*\D*" if matches(doubtful, r".*00\D*").any() else r"\D*[1-9]\d\d\D*"
        uneven = len(beside) == 0 and matches(cells, whole).any()
        return False if mark == ("," if self.separator == ";" else ".") and not uneven else None

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return decimal_marks(pc.utf8_trim_whitespace(pc.list_flatten(self.rows)))


def _only_decimal_commas(cells: Cells) -> bool:
    return bool(pc.any(pc.match_substring(cells, ",")).as_py()) and decimal_marks(cells) == {","}


def check_percentages(cells: Cells, values: Floats, place: Callable[[int], str]) -> None:
    """Refuse a bare 20 among percentages, which would count as 2000%. NaN values do not count."""
    sizes = np.abs(values)
    signed = np.asarray(pc.ends_with(cells, "%")) & (sizes >= 0)
    bare = sizes > sizes[signed].max(initial=1)
    if bare.any() and 2 * signed.sum() >= (sizes > 0).sum():
        cell = int(bare.argmax())
        raise Question(
            f"{place(cell)} holds {quoted(cells[cell].as_py())} among percentages. If it is one "
            "too, write its % sign.",
            either("cells", "numbers"),
        )


def not_a_number(cells: Cells, index: int, place: Callable[[int], str]) -> InputError:
    found = cells[index].as_py()
    cause = f"holds {quoted(found)}, which is not a finite number" if found else "is empty"
    return InputError(f"{place(index)} {cause}. Write a number such as -2.5, 1/3 or 25%.")
