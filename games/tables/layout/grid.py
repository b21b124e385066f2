"""A matrix as a grid of numbers, bare or with the actions' names around it."""

from collections.abc import Callable
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from selfplay.common.arrays import Floats, Ints, check_entries
from selfplay.common.errors import InputError
from selfplay.common.text import plural, quoted_list
from selfplay.games.contexts import distinct_names
from selfplay.games.game import Game
from selfplay.games.tables.cells.files import read_line
from selfplay.games.tables.cells.missing import NO_RESULT
from selfplay.games.tables.cells.numbers import Cells, Mask, matches
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.cells.questions import Question, either
from selfplay.games.tables.cells.sheet import (
    HEAD,
    Sheet,
    as_label,
    check_percentages,
    not_a_number,
    words_of,
)
from selfplay.games.tables.layout.charts import (
    TOTALS,
    exact_total,
    fill_diagonal,
    pool,
    says_percent,
)
from selfplay.games.tables.layout.grid_region import (
    LONG_TABLE,
    SENSES,
    Region,
    look_numeric,
    region_of,
    sense_of,
)
from selfplay.games.tables.layout.pairs import payoffs_of
from selfplay.games.tables.layout.summaries import named_as_summaries, summaries_of


class Matrix(NamedTuple):
    """What a grid holds, missing values and all."""

    values: Floats  # NaN for a missing value
    rows: list[str] | None
    columns: list[str] | None
    sense: str
    notes: tuple[str, ...] = ()  # the first says what was read
    percent: bool = False  # whether its title or its corner speaks of rates

    def as_chart(self) -> tuple[Floats, list[str]]:
        """The values with the same entrants on both sides, in one order, and their names."""
        height, width = self.values.shape
        rows, columns = (
            [name.casefold() for name in labels or ()] for labels in (self.rows, self.columns)
        )
        shared = set(rows) & set(columns)
        aligned = all(a == b for a, b in zip(rows, columns, strict=False) if {a, b} & shared)
        if height == width and aligned:  # one side may have no names, or shorter ones
            return self.values, self.rows or self.columns or [*map(str, range(height))]
        spelled = dict(zip(rows, self.rows or (), strict=True))
        for key, name in zip(columns, self.columns or (), strict=True):
            spelled.setdefault(key, name)
        places = {key: place for place, key in enumerate(spelled)}
        if (len(set(rows)), len(set(columns))) == (height, width):
            chart = np.full((len(places), len(places)), np.nan)
            chart[np.ix_(*([places[key] for key in keys] for keys in (rows, columns)))] = (
                self.values
            )
            # A triangle may leave out its first column and its last row.
            triangle = (
                len(places) <= len(shared) + 2
                and np.isnan(chart + chart.T)[np.triu_indices(len(places), 1)].all()
            )
            if len(shared) == len(places) or (shared and triangle):
                return chart, list(spelled.values())
        odd = [name for key, name in spelled.items() if key not in shared]
        cause = (
            f"only one side has {quoted_list(odd, 4)}" if rows and columns else "this is not square"
        )
        standings = " A table of standings is not enough: it does not say who met whom."
        raise InputError(
            f"A matchup chart needs the same entrants in its rows and its columns, but {cause}."
            + standings * (not shared)
        )


def from_grid(sheet: Sheet, reading: Reading, name: str, title: str) -> Game:
    matrix, refuse_missing = read_grid(sheet, reading, title)
    values, rows, columns, sense, notes, percent = matrix
    if reading.cells in ("wins", "scores"):
        raise InputError(f"A grid of {reading.cells} is not a game. Use `selfplay rank`.")
    if reading.symmetric:
        chart, rows = matrix.as_chart()
        values, note = pool(chart, rows, reading.total, percent)
        columns, notes = rows, (*notes, note)
    elif np.isnan(values).any():
        empty_diagonal = values.shape[0] == values.shape[1] and np.isnan(values.diagonal()).all()
        if not (rows and columns and set(rows) == set(columns)) and not empty_diagonal:
            raise refuse_missing()
        values, names = matrix.as_chart()
        if (filled := fill_diagonal(values, names)) is None:
            raise Question(
                f"{refuse_missing()} If this is a matchup chart, each pair's results in both "
                "orders can be combined.",
                [{"symmetric": True}],
            )
        notes = (*notes, *filled)
        if rows and columns and set(rows) == set(columns):
            columns = rows
    elif not reading.cells and (not (rows and columns) or rows == columns):
        _check_mirror_matches(values)
    if not (rows and columns) and exact_total(values) is not None:
        rows = columns = rows or columns  # a chart that names one side names both
    return Game(
        payoff=values if sense == "payoff" else None,
        loss=values if sense == "loss" else None,
        actions_a=rows,
        actions_b=columns,
        name=name,
        notes=notes,
    )


def read_grid(
    sheet: Sheet, reading: Reading, title: str
) -> tuple[Matrix, Callable[[], InputError]]:
    """The matrix, and a function that gives the error for its first missing value."""
    for fault in sheet.faults:
        raise InputError(fault.message)
    region = region_of(sheet, reading)
    top, left, right, named_rows, header, _ = region
    body, width = sheet[top:], right - left
    if width < 1:
        raise InputError(f"Line {sheet.lines[top]} holds no payoffs. {LONG_TABLE}")
    check_entries(len(body) * width, "The grid")
    body.check_density(width)
    body.check_width(right)
    rows = [*map(as_label, body.cells(left - 1, left).to_pylist())] if named_rows else None
    columns = header and header + [""] * (width - len(header))

    def place(cell: int) -> str:
        return f"line {body.lines[cell // width]}, column {left + cell % width + 1}"

    cells = pc.utf8_rtrim(body.cells(left, right), "*")  # a star marks a saddle point
    missing = _without_result(cells, width, rows, columns)
    said = "numbers" if reading.cells == "wins" else reading.cells
    values, notes = payoffs_of(sheet, cells, missing, width, place, said)
    values = values.reshape(len(body), width)
    if not named_rows and "a" not in reading.columns:
        _check_one_grid(values, body.lines, bool(header), left)

    dropped = summaries_of(values, rows, columns, reading)
    left_out = [
        f"the summary {what}{'s' * int(out.sum() > 1)} {quoted_list([*compress(labels, out)])}"
        if labels
        else f"the last {what}"
        for what, labels, out in zip(("row", "column"), (rows, columns), dropped, strict=True)
        if out.any()
    ]
    if columns:  # an empty column may set the summaries apart
        dropped[1][np.isnan(values).all(axis=0) & (np.array(columns) == "")] = True
    kept = np.ix_(~dropped[0], ~dropped[1])
    if not reading.cells:
        played = np.where(np.logical_or.outer(*dropped), np.nan, values).ravel()
        check_percentages(cells, played, lambda cell: f"{place(cell).capitalize()},")
    values, places = values[kept], [np.flatnonzero(~out) for out in dropped]
    rows, columns = (
        labels and [labels[i] for i in at]
        for labels, at in zip((rows, columns), places, strict=True)
    )
    if rows and "" in rows:
        raise InputError(
            f"Line {body.lines[places[0][rows.index('')]]} has no name. Name its action."
        )
    if columns and "" in columns:
        raise InputError(f"Line {sheet.lines[top - 1]} must name each of B's {width} actions.")
    for names, where in ((rows, "The first column"), (columns, f"Line {sheet.lines[top - 1]}")):
        if names:
            distinct_names(names, len(names), where)

    def refuse_missing() -> InputError:
        row, column = np.argwhere(np.isnan(values))[0]
        cell = int(places[0][row] * width + places[1][column])
        return not_a_number(cells, cell, lambda cell: f"{place(cell).capitalize()},")

    sense = reading.sense or _sense(sheet, region)
    line = read_line(title, _size(values, sense, rows, columns), {}, [*left_out, *sheet.left_out])
    percent = any(says_percent(row[0]) for row in sheet.head[:top] if row)
    matrix = Matrix(values, rows, columns, sense, (line, *sheet.notes, *notes), percent)
    return matrix, refuse_missing


def _without_result(
    cells: Cells, width: int, rows: list[str] | None, columns: list[str] | None
) -> Mask:
    """The cells with no result. On a diagonal, or where summaries cross, people write anything."""
    missing = matches(cells, NO_RESULT).copy()
    if rows and columns:
        crossings = np.flatnonzero(np.outer(named_as_summaries(rows), named_as_summaries(columns)))
        missing[crossings] |= ~look_numeric(cells.take(crossings).to_pylist())
    if len(cells) == width**2 > 4:
        diagonal = cells.take(np.arange(width) * (width + 1)).to_pylist()
        missing[:: width + 1] |= len(set(diagonal)) == 1 and not look_numeric(diagonal).any()
    return missing


def _check_one_grid(values: Floats, lines: Ints, has_header: bool, left: int) -> None:
    """Rows without names may be a list of cells, or several matrices one below the other."""
    as_grid = {"columns": {"a": ""}}
    if _lists_cells(values, has_header):
        *contexts, a, b, last = (str(left + 1 + offset) for offset in range(values.shape[1]))
        roles = {"a": a, "b": b} | ({"context": contexts} if contexts else {})
        lists = [
            {"header": has_header, "columns": roles | {sense: last}} for sense in ("payoff", "loss")
        ]
        cause = f"The rows from line {lines[0]} on may list entries, or may be one grid."
        raise Question(cause, [*lists, as_grid])
    steps = np.diff(lines)
    starts = np.flatnonzero(steps > steps.min(initial=len(lines))) + 1
    heights = np.diff([0, *starts, len(lines)])
    if len(starts) and heights.min() == heights.max() > 1:
        raise Question(
            f"Empty lines cut the numbers into {len(heights):,} matrices of one size. For a game "
            f"with contexts, write one row per entry. For both players' payoffs, keep A's.",
            [as_grid],
        )


def _check_mirror_matches(values: Floats) -> None:
    """A program that finds no mirror matches often writes 0 for them."""
    if len(values) != values.shape[1] or len(values) < 3 or values.diagonal().any():
        return
    others = np.where(np.eye(len(values), dtype=bool), np.nan, values)
    total = exact_total(others)
    if total and total in TOTALS and not np.isin(values, (0, total / 2, total)).all():
        raise Question(
            f"Opponents' results sum to {total:g}, but the diagonal holds 0. That may stand for "
            f"mirror matches, which are worth {total / 2:g}, or may be the payoff.",
            [{"symmetric": True}, {"cells": "numbers"}],
        )


def _size(values: Floats, sense: str, rows: list[str] | None, columns: list[str] | None) -> str:
    sides = " and ".join(what for what, labels in (("rows", rows), ("columns", columns)) if labels)
    return (
        f"a grid of {len(values):,} × {values.shape[1]:,} {plural(sense)}, "
        f"with {f'names for its {sides}' if sides else 'no names'}"
    )


def _sense(sheet: Sheet, region: Region) -> str:
    """Decide between payoffs and losses. A title such as "Loss matrix" does not say whose."""
    if said := sense_of(region.corner):
        return said
    if sheet.unoriented:
        raise Question(
            "A is the player of the outer keys. The numbers may be its payoffs or, as pandas "
            "writes a chart, its losses.",
            either("sense", "payoff", "loss"),
        )
    titles = [row[:HEAD] for row in sheet.head[: region.top - bool(region.header)]]
    for text in (*map(" ".join, titles), region.corner, *sheet.left_out):
        words = words_of(text)
        senses = {SENSES.get(word) for word in words} - {None}
        if senses == {"loss"} and words.isdisjoint(("win", "wins")):
            raise Question(
                "The text around the grid speaks of losses or costs, but not whose. The numbers "
                "may be A's losses, which A minimises, or its payoffs.",
                either("sense", "loss", "payoff"),
            )
    return "payoff"


def _lists_cells(matrix: Floats, has_header: bool) -> bool:
    """Whether all columns but the last run through every combination of their values."""
    keys = matrix[:, :-1]
    if not 2 <= keys.shape[1] <= np.log2(len(keys)):
        return False
    if len(keys) == 4 and not has_header:  # so few may do so by chance, but hardly in order
        in_order = (np.diff(keys, axis=0) >= 0).all(axis=0).any()
        if not in_order or len(np.unique(keys, axis=0)) < 4:
            return False
    levels = [len(np.unique(column)) for column in keys.T]
    return min(levels) > 1 and np.prod(levels, dtype=float) <= len(keys)
