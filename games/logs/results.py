"""One file's results between entrants: a chart, a row for each pair, or a log of battles."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, Ints, check_entries
from selfplay.common.errors import InputError
from selfplay.common.text import counted, plural, quoted
from selfplay.games.game import Game
from selfplay.games.logs.cross_tables import are_mirrored, are_scores, as_table, cross_cells
from selfplay.games.logs.plays import incomplete_phrase, layout_of, played, total_of
from selfplay.games.logs.side_rows import Mirrors, Rows, mirrors_in, side_by_side
from selfplay.games.tables.cells.files import RECORDS, is_frame, is_table, names_of, suffix_of
from selfplay.games.tables.cells.labels import Levels
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.cells.questions import Question, either
from selfplay.games.tables.cells.sheet import Sheet
from selfplay.games.tables.cells.table import Column, Table
from selfplay.games.tables.kinds import is_long, long_table_in
from selfplay.games.tables.layout.charts import (
    are_tallies,
    fitting_total,
    mirrored,
    pooling_note,
    says_percent,
)
from selfplay.games.tables.layout.grid import Matrix, read_grid
from selfplay.games.tables.long_table import without_summaries
from selfplay.games.tables.opening import Sheets, opened
from selfplay.games.tables.roles.axes import joined
from selfplay.games.tables.roles.columns import named_roles, roles_of
from selfplay.games.tables.roles.entrants import entrant_pairs
from selfplay.games.tables.roles.outcomes import counts_of, draws_of
from selfplay.games.tables.roles.roles import Roles
from selfplay.games.tables.roles.sides import own_order

MOST_CLUSTERS = 30  # columns that are tried


@dataclass(frozen=True, eq=False)
class Battles:
    """One entry for each battle, or for each pair's mean result. The seats are not yet pooled."""

    name: str
    entrants: tuple[str, ...]
    contexts: tuple[str, ...]  # empty if there are none
    context: Ints
    first: Ints
    second: Ints
    result: Floats  # of `first`; higher is better
    count: Floats | None  # the battles behind each, if that is known
    total: float  # what two opponents' results sum to
    notes: tuple[str, ...]
    draws: Floats | None = None  # how many of each `count` were drawn, if that is known
    seat: str = ""  # the column of `first`, if that seat may have an advantage
    clusters: Mapping[str, Ints] = field(default_factory=dict)  # columns that may be clusters
    clustered: bool = False  # whether the user said that one is
    example: str = ""  # one decisive row in words, and how many there are

    def rows(self) -> Rows:
        counts = np.ones(len(self.first)) if self.count is None else self.count
        return Rows(self.context, self.first, self.second, self.result - self.total / 2, counts)


class Part(NamedTuple):
    """One source's results, and what it takes to put them with others."""

    battles: Battles
    lines: Ints | None = None  # of each entry
    skipped: int = 0
    mirrors: Mirrors = "games"
    columns: Mapping[str, Column] = {}  # the unused ones and the cluster's, by title
    title: str = ""
    has_lines: bool = True  # records have numbers instead

    def place(self, row: int, in_file: bool) -> str:
        where = "For example"
        if self.lines is not None:
            where = f"Line {self.lines[row]}" if self.has_lines else f"Row {self.lines[row] - 1}"
        return where + f"{',' * (self.lines is None)} in {self.title}" * in_file


def part_of(source: Any, reading: Reading, sheets: Sheets) -> Part:
    if not is_table(source):
        reading.check_applies("sense", "cells")
        name = getattr(source, "name", "table")
        return Part(_of_matrix(_matrix(source, reading), reading, name), title=name)
    with opened(source, reading, sheets) as (sheet, reading):
        name, title = names_of(source)
        part, suffix = _of_sheet(sheet, reading, name, title), suffix_of(source)
    mirrors = "games" if suffix == ".pgn" else part.mirrors
    has_lines = suffix == ".pgn" or not (is_frame(source) or suffix in RECORDS)
    return part._replace(title=title, mirrors=mirrors, has_lines=has_lines)


def _of_sheet(sheet: Sheet, reading: Reading, name: str, title: str) -> Part:
    cells = [] if reading.columns else cross_cells(sheet)
    scores = are_scores(cells)
    if cells and (not scores or reading.cells in ("wins", "scores")):
        roles = roles_of(as_table(sheet, cells, reading.cells == "wins"), reading)
        return _of_table(roles, name, title)._replace(
            mirrors="sides" if are_mirrored(cells) else "games"
        )
    if scores or not is_long(sheet, reading):
        try:
            return Part(_of_matrix(read_grid(sheet, reading, title)[0], reading, name))
        except InputError:
            if not scores:
                raise
        cause = "A cell such as 2-1 may be the score of one game, or may count each side's wins."
        raise Question(cause, either("cells", "scores", "wins"))
    table = long_table_in(sheet, reading)
    paired = None if reading.rows == "games" else side_by_side(table)
    if paired is None or _names_opponents(table, reading):
        return _of_table(roles_of(table, reading), name, title)
    if not reading.rows:
        cause = "Each game seems to have a row for each side."
        raise Question(cause, either("rows", "sides", "games"))
    part = _of_table(roles_of(paired, reading), name, title)
    return part._replace(battles=replace(part.battles, seat=""), mirrors="games")


def _names_opponents(table: Table, reading: Reading) -> bool:
    if b := reading.columns.get("b"):  # `side_by_side` adds columns such as "opponent team"
        return not b[0].startswith("opponent ") or table.find(*b) is not None
    roles = named_roles(table, replace(reading, columns={}))
    return "b" in roles or any(a.text or own_order(a, b) for a, b in entrant_pairs(roles)[0])


def _matrix(source: Any, reading: Reading) -> Matrix:
    if isinstance(game := source, Game):
        if game.grid.size > 1:
            raise InputError(
                f"This game has {game.grid.size:,} contexts. To rank by context, give a table with "
                "a row for each pair in each context."
            )
        values, actions = game.in_own_sense(game.flat_loss[0]), (game.actions_a, game.actions_b)
        return Matrix(values, [*actions[0]], [*actions[1]], reading.sense or game.sense)
    try:
        values = np.array(source, dtype=np.float64)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 2 or np.isinf(values).any():
        raise InputError(
            "Give a file, a data frame, or a square matrix of finite numbers with NaN for a pair "
            "that never met."
        )
    return Matrix(values, None, None, reading.sense or "payoff")


def _of_matrix(matrix: Matrix, reading: Reading, name: str) -> Battles:
    chart, entrants = matrix.as_chart()
    cells = np.flatnonzero(~np.isnan(chart))
    results = chart.ravel()[cells]
    counts, notes, whole = None, matrix.notes, not (results % 1).any()
    if reading.cells == "wins" or (reading.total is None and are_tallies(chart)):
        if results.min(initial=0) < 0:
            raise InputError("A grid of wins cannot hold a negative number.")
        counts, results, total = results, np.ones(len(cells)), 1.0
        verb = "lost to" if matrix.sense == "loss" else "beat"
        notes += (f"Each number was read as how often the row {verb} the column.",)
    else:
        if (said := reading.total) is None:
            said = fitting_total(
                cells, len(chart), results, matrix.percent, either("cells", "wins") * whole
            )
        total, notes = said, (*notes, pooling_note(said))
    results = total - results if matrix.sense == "loss" else results
    pairs = np.divmod(cells, len(chart))
    return Battles(name, (*entrants,), (), 0 * cells, *pairs, results, counts, total, notes)


def _of_table(roles: Roles, name: str, title: str) -> Part:
    lines = len(roles.table)
    roles, results = played(roles)
    layout, counts = layout_of(roles), counts_of(roles)
    size = layout.shape[-1]
    cells, total = layout.cells(), total_of(roles, layout, results)
    occurring, context = np.unique(cells // size**2, return_inverse=True)
    check_entries(len(occurring) * size**2, "The chart")
    levels = (
        zip(*np.unravel_index(occurring, layout.shape[:-2]), strict=True) if layout.contexts else ()
    )
    contexts = tuple(
        ", ".join(
            axis.labels[level] for axis, level in zip(layout.contexts, row_levels, strict=True)
        )
        for row_levels in levels
    )
    single = bool(total > 0 and np.isin(results / total, (0, 0.5, 1)).all())
    single = single and not says_percent(roles[roles.outcome].name)
    battles = counts is None and (single or len(np.unique(cells)) < len(cells))
    thing = "battle" if battles else "result"
    roles.table.left_out += incomplete_phrase(lines - len(cells), thing)
    if not battles and (fewer := without_summaries(roles, layout)) is not None:
        return _of_table(fewer, name, title)
    if roles.only_wins and not np.isin(mirrored(cells, size), cells).any():
        raise InputError(
            f"Column {quoted(roles['wins'].title)} counts wins, but nothing counts the defeats. "
            "Name those with --column losses=NAME, or all the games with --column count=NAME."
        )
    what = f"{counted(len(cells), thing)} of {counted(size, 'entrant')}, as {plural(roles.sense)}"
    counts = np.ones(len(cells)) if battles else counts
    results = total - results if roles.sense == "loss" else results
    draws = draws_of(roles)
    if counts is not None and (roles.in_wins or battles) and roles.outcome != "wins":
        draws = counts * (results == total / 2)
    elif counts is not None and "draws" in roles and says_percent(roles["draws"].name):
        draws *= counts / (total or 1)
    (a, b), (first, second) = (roles["a"], roles["b"]), (layout.a.codes, layout.b.codes)
    if own_order(a, b) is False:
        a, first, second, results = b, second, first, total - results
    found = Battles(
        name,
        tuple(layout.a.labels),
        contexts,
        context,
        first,
        second,
        results,
        counts,
        total,
        (roles.line(title, what), *roles.table.notes, pooling_note(total)),
        draws,
        seat="" if roles.only_wins or a == roles[roles.outcome] else a.title,
        clusters=_clusters(roles, first * size + second, counts),
        clustered="cluster" in roles,
    )
    columns = {
        column.title: column for column in (*roles.others, *roles.columns.get("cluster", ()))
    }
    return Part(
        found, roles.table.lines, lines - len(cells), mirrors_in(roles, found.rows()), columns
    )


def _clusters(roles: Roles, pairs: Ints, counts: Floats | None) -> dict[str, Ints]:
    """The column that was named, or else each unused one of repeated labels, such as a prompt."""
    if counts is None or (counts != 1).any():
        if "cluster" in roles:
            raise InputError("Clusters need a row for each battle. Leave out --column cluster=.")
        return {}
    found, entrants = {}, {*roles["a"].labels, *roles["b"].labels}
    for column in roles.columns.get("cluster", roles.others[:MOST_CLUSTERS]):
        names, codes = column.labels, cluster_codes(column.levels(allow_empty=True))
        # A column that names an entrant, or only tells the pair, would turn cycles into noise.
        about_pair = entrants.issuperset(filter(None, names)) and column.text
        about_pair |= joined([pairs, codes]).max() == joined([pairs]).max()
        if "cluster" in roles or (1 < len(names) < 0.8 * len(codes) and not about_pair):
            found[column.title] = codes
    return found


def cluster_codes(levels: Levels) -> Ints:
    """An empty cell is a cluster of its own."""
    names, codes = levels
    empty = np.array([not name for name in names])[codes]
    return np.where(empty, len(names) + np.arange(len(codes)), codes)
