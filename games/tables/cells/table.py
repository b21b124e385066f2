"""The columns under a header, and the one way in which a column gets its type."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc

from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError, unknown
from selfplay.common.text import counted, quoted
from selfplay.games.tables.cells.labels import (
    Levels,
    add_note,
    equal_numbers,
    label_numbers,
    merged,
    relabelled,
    spelling_keys,
)
from selfplay.games.tables.cells.missing import NO_NUMBER
from selfplay.games.tables.cells.numbers import Cells, Mask, has_fractions, matches, written_numbers
from selfplay.games.tables.cells.sheet import HEAD, Sheet, as_label, key_of

FEW_NAMES = 20  # a column with more different numbers holds measurements, however they are spelt
LEAGUE = ["a", "b", "payoff", "seed"]  # how the header of a league's log starts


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

    @property
    def from_league(self) -> bool:
        """Whether it is a league's own log, whose format fixes the roles and the names."""
        return [*filter(None, self.names)][:4] == LEAGUE

    @cached_property
    def columns(self) -> list["Column"]:
        for fault in self.body.faults:
            if fault.line == self.header_line or not len(self):
                raise InputError(fault.message)
        if not len(self):
            raise InputError(f"There are no rows below the header on line {self.header_line}.")
        self._leave_out_remarks()
        used = set(np.unique(self.body.filled_from(0)[1]).tolist()) if "" in self.names else set()
        columns = [Column(self, i, name) for i, name in enumerate(self.names) if name or i in used]
        self.body.check_density(len(columns))
        return columns

    def _leave_out_remarks(self) -> None:
        """Words beside a row are a remark, unless a stray separator may have pushed them there."""
        width = len(self.names)
        beside = np.zeros(len(self), dtype=bool)
        beside[self.body.filled_from(width)[0]] = True
        if not beside.any():
            return
        remarks = pc.utf8_trim_whitespace(pc.list_flatten(pc.list_slice(self.body.rows, width)))
        usual = self.body[~beside].cells(0, width)
        known = np.asarray(pc.is_in(remarks, usual.combine_chunks())) & ~matches(remarks, "")
        shifted = self.body.separator and (known.any() or not _fit(self.body, beside, width))
        if shifted or not np.isnan(written_numbers(remarks)).all():
            self.body.check_width(width)
        self.body = replace(self.body, rows=pc.list_slice(self.body.rows, 0, width))
        self.left_out.append(f"the remarks beside {counted(beside.sum(), 'row')}")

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


def _fit(body: Sheet, rows: Mask, width: int) -> bool:
    """Whether these rows' cells are like those of the others: numbers, or labels that they have."""
    chosen, rest = body[rows], body[~rows]
    labels = rest.cells(0, width).unique()
    for index in range(width):
        cells, others = chosen.cells(index, index + 1), rest.cells(index, index + 1)
        if not len(others):
            return False
        if not np.isnan(written_numbers(others)).any():
            alike = ~np.isnan(written_numbers(cells))
        elif len(others.unique()) == len(others) > HEAD / 10:
            continue  # such as a date, which says nothing
        else:
            alike = np.asarray(pc.is_in(cells, labels))
        if not alike.all():
            return False
    return True


@dataclass(frozen=True, eq=False)
class Column:
    table: Table
    index: int
    name: str  # empty if the header gives none, as above a data frame's index

    @property
    def title(self) -> str:
        return self.name or f"column {self.index + 1}"

    @property
    def handle(self) -> str:
        """What `--column` calls it: its name, or else its number."""
        alone = self.table.names.count(self.name) == 1 and self.name.isprintable()
        return self.name if self.name and alone else str(self.index + 1)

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
        """Which cells are no numbers, if all those are missing values. None for text."""
        for part in (self.cells[:HEAD], self.cells):  # most text shows at once
            unread = np.isnan(written_numbers(part))
            if not matches(part.filter(unread), NO_NUMBER).all():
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
    def missing(self) -> Mask:
        """The empty cells and, among numbers, those such as ? and NA."""
        return ~self.filled if self._unread is None else self._unread

    def place(self, row: int) -> str:
        name = quoted(self.name) if self.name else self.index + 1
        return f"Line {self.table.lines[row]}, column {name},"

    def numbers(self, missing: bool = False) -> Floats:
        """Finite numbers. A missing value is an error, or NaN with `missing`."""
        return self.table.body.numbers(self.cells, self.place, self.missing if missing else None)

    def values(self, as_labels: bool = False) -> Any:
        """As a feature: numbers with NaN where one is missing, or else text with None there.

        With `as_labels`, two labels never become one number.
        """
        if (categorical := self.table.body.categories.get(self.index)) is not None:
            return categorical.array[self.table.lines - 2]  # the header counts as line 1
        if not self.text and not has_fractions(self.cells):
            numbers = self.numbers(missing=True)
            if not self._holds_names(numbers, as_labels):
                return numbers
        names, codes = self.levels(allow_empty=True, merge=True)
        words = np.array(names, dtype=object)[codes]
        words[self.missing] = None
        return words

    def _holds_names(self, numbers: Floats, as_labels: bool) -> bool:
        """Whether it has labels such as 3.1 and 3.10, or long IDs, that differ and read alike."""
        given = numbers[~self.missing]
        if len(np.unique(given)) > FEW_NAMES and np.abs(given).max() < 2**53 and not as_labels:
            return False
        names, codes = merged(self._levels, [], "")
        of_names = np.empty(len(names))
        of_names[codes] = numbers
        if equal := equal_numbers(names, of_names):
            self.note_different(equal)
        return bool(equal)

    def note_different(self, labels: tuple[str, str]) -> None:
        both = " and ".join(map(quoted, labels))
        add_note(self.table.notes, f"In column {quoted(self.title)}, {both} are different labels.")

    @cached_property
    def _levels(self) -> Levels:
        encoded = pc.dictionary_encode(self.cells).combine_chunks()
        if matches(encoded.dictionary, "|[ -&(-~][ -~]*").all():  # `as_label` would change none
            return Levels(encoded.dictionary.to_pylist(), np.asarray(encoded.indices, np.int64))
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
        """Refuse labels such as Left and left, or 0.5 and 0.50, which may or may not be one."""
        seen: dict[object, int] = {}
        numbers = label_numbers(levels.names)
        for code, key in enumerate(spelling_keys(levels.names) if numbers is None else numbers):
            if (other := seen.setdefault(key, code)) != code:
                name = levels.names[code]
                first, second = (int((levels.codes == c).argmax()) for c in (other, code))
                raise InputError(
                    f"{self.place(second)} has {quoted(name)}, and line {self.table.lines[first]} "
                    f"has {quoted(levels.names[other])}. Spell them alike, or rename one."
                )
