"""A matrix as a grid of numbers, bare or with the actions' names around it."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from selfplay.games.arrays import Floats, check_cells
from selfplay.games.contexts import distinct_names
from selfplay.games.errors import InputError
from selfplay.games.files.numbers import PLAIN, Cells, matches, texts, written_numbers
from selfplay.games.files.source import quoted
from selfplay.games.files.sums import check_constant_sum
from selfplay.games.files.tables import HEAD, Sheet, as_label, key_of
from selfplay.games.game import Game

_NUMBER = rf"{PLAIN}(?:/\d+)?"
_PAIR = rf"\(?\s*(?P<a>{_NUMBER})\s*,\s*(?P<b>{_NUMBER})\s*\)?"
# To take a row of these for names would silently drop an action.
_MEANT_AS_NUMBER = rf"(?i)[-+]?(?:nan|inf|infinity)|#[A-Z/0]+[!?]|#N/A|\([\d.]+\)|[\d.]+-|{_PAIR}"
_LONG_TABLE = "A table with one row per cell needs the columns a, b and payoff (or loss)."


class Frame(NamedTuple):
    """Where the numbers lie, and what is above them."""

    top: int
    left: int
    right: int
    named_rows: bool  # by the column before `left`
    header: list[str] | None
    corner: str


def from_grid(sheet: Sheet, name: str) -> Game:
    top, left, right, named_rows, header, corner = _frame(sheet)
    height, width = len(sheet.lines) - top, right - left
    check_cells(height * width, "The grid")
    sheet.check_width(top, right)
    payoffs, notes = _payoffs(sheet, top, left, right)
    matrix = payoffs.reshape(height, width)
    if header and not named_rows and _lists_cells(matrix):
        raise InputError(f"Line {sheet.lines[top - 1]} has other names. {_LONG_TABLE}")
    rows = sheet.cells(top, left - 1, left).to_pylist() if named_rows else None
    if rows and "" in rows:
        raise InputError(f"Line {sheet.lines[top + rows.index('')]} has no name. Name its action.")
    is_loss = key_of(corner) in ("loss", "losses")
    return Game(
        payoff=None if is_loss else matrix,
        loss=matrix if is_loss else None,
        actions_a=rows and distinct_names([*map(as_label, rows)], height, "The first column"),
        actions_b=header and distinct_names(header, width, f"Line {sheet.lines[top - 1]}"),
        name=name,
        notes=[*sheet.notes, *notes],
    )


def _frame(sheet: Sheet) -> Frame:
    def numeric(cells: list[str]) -> list[bool]:
        column = texts(cells)
        return list(~np.isnan(written_numbers(column)) | matches(column, _MEANT_AS_NUMBER))

    head = range(min(HEAD, len(sheet.lines)))
    top = next((index for index in head if any(numeric(sheet.row(index)[:HEAD]))), None)
    if top is None:
        raise InputError(f"No numbers were found from line {sheet.lines[0]} on. {_LONG_TABLE}")
    first, last = _trimmed(sheet.row(top)), _trimmed(sheet.row(len(sheet.lines) - 1))
    margin, right = min(_indent(first), _indent(last)), len(first)
    corner, names = first[margin], first[margin + 1 :]
    side = [as_label(cell) for cell in sheet.cells(top, margin, margin + 1)[:HEAD].to_pylist()]
    # A first row with numbers in it holds names only if its corner says so.
    marked = not corner or "\\" in corner or key_of(corner) in ("payoff", "loss")
    if marked and len(side) > 1 and (len(names) > 1 or not any(numeric(side[1:]))):
        return Frame(top + 1, margin + 1, right, True, names, corner)
    named_rows = not all(numeric(side)) and sum(numeric(side)) <= len(side) / 2
    named_rows |= not all(numeric(side)) and top > 0 and _indent(sheet.row(top - 1)) > margin
    left = margin + named_rows
    above = _trimmed(sheet.row(top - 1))[margin:] if top else []
    if len(above) == right - margin and (len(above) > 1 or not named_rows):
        corner = above[0] if named_rows else ""
        if not above[0] and not named_rows:  # the rows are named by numbers
            return Frame(top, left + 1, right, True, above[1:], "")
        return Frame(top, left, right, named_rows, above[named_rows:], corner)
    if len(above) == right - left > 1:  # no cell for the corner
        return Frame(top, left, right, named_rows, above, "")
    _check_not_numbering(sheet, top, first[left:], named_rows)
    return Frame(top, left, right, named_rows, None, "")


def _trimmed(row: list[str]) -> list[str]:
    return row[: len(row) - _indent(row[::-1])]


def _indent(row: list[str]) -> int:
    return next((index for index, cell in enumerate(row) if cell), 0)


def _check_not_numbering(sheet: Sheet, top: int, row: list[str], named_rows: bool) -> None:
    """0, 1, 2 in the first row may be payoffs, or the names that a data frame gives columns."""
    counts = any(row == [str(start + i) for i in range(len(row))] for start in (0, 1))
    if counts and len(row) > 1 and top + 1 < len(sheet.lines):
        below = _trimmed(sheet.row(top + 1))[-len(row) :]
        if all(re.search(r"[.,]", cell) for cell in below):
            names = "empty its first cell" if named_rows else "remove the line"
            raise InputError(
                f"Line {sheet.lines[top]} may number the columns, or may hold payoffs. If it "
                f"numbers them, {names}. If they are payoffs, write {row[0]} as {row[0]}.0."
            )


def _lists_cells(matrix: Floats) -> bool:
    """Whether all columns but the last run through every combination of their values once."""
    keys = matrix[:, :-1]
    if not 2 <= keys.shape[1] <= np.log2(len(keys)):
        return False
    levels = [len(np.unique(column)) for column in keys.T]
    return min(levels) > 1 and np.prod(levels, dtype=float) <= len(keys)


def _payoffs(sheet: Sheet, top: int, left: int, right: int) -> tuple[Floats, list[str]]:
    def place(cell: int) -> str:
        row, column = divmod(cell, right - left)
        return f"line {sheet.lines[top + row]}, column {left + column + 1},"

    if left >= right:
        raise InputError(f"Line {sheet.lines[top]} holds no payoffs. {_LONG_TABLE}")
    cells = sheet.cells(top, left, right)
    if matches(cells[:HEAD], _PAIR).all() and matches(cells, _PAIR).all():
        pairs = pc.extract_regex(cells, _PAIR)
        a, b = (sheet.numbers(pc.struct_field(pairs, seat), place) for seat in "ab")
        if np.isnan(written_numbers(cells)).any():
            return a, check_constant_sum(a, b, place)
        _check_not_pairs(cells, a + b, place(0))
    try:
        return sheet.numbers(cells, lambda cell: place(cell).capitalize()), []
    except InputError as error:
        hint = f" {_LONG_TABLE}" if top and str(error).startswith(place(0).capitalize()) else ""
        raise InputError(f"{error}{hint}") from None


def _check_not_pairs(cells: Cells, sums: Floats, place: str) -> None:
    if len(sums) > 1 and sums.min() == sums.max():
        raise InputError(
            f"{place.capitalize()} holds {quoted(cells[0].as_py())}, which may be one number or "
            "both players' payoffs. Write pairs as (2, 0), and decimals with a point."
        )
