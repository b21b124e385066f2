"""Entrants' results against each other, from a chart, a row per pair, or a log of battles."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from selfplay.common.arrays import Floats, Ints, check_entries
from selfplay.common.errors import InputError
from selfplay.common.text import counted, plural, quoted
from selfplay.games.game import Game
from selfplay.games.logs.plays import complete_rows, incomplete_phrase, layout_of, total_of
from selfplay.games.tables.cells.files import is_table, located, names_of
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.kinds import is_long, roles_in
from selfplay.games.tables.layout.charts import are_tallies, fitting_total, mirrored, pooling_note
from selfplay.games.tables.layout.grid import Matrix, read_grid
from selfplay.games.tables.long_table import without_summaries
from selfplay.games.tables.opening import opened
from selfplay.games.tables.roles.axes import joined
from selfplay.games.tables.roles.outcomes import counts_of, draws_of, in_wins, outcomes_of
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
    seat: str = ""  # the column of `first`, if to stand there may be worth something
    clusters: Mapping[str, Ints] = field(default_factory=dict)  # columns that may group the luck
    clustered: bool = False  # whether the user said that one does


def read_battles(source: Any, **keywords: Any) -> Battles:
    """The results in a table, a game or a matrix. The keywords are `load_game`'s.

    >>> import pandas as pd
    >>> from selfplay.games.logs.battles import read_battles
    >>> battles = pd.DataFrame({"home": ["ant", "bee"], "away": ["bee", "ant"], "winner": "ant"})
    >>> found = read_battles(battles)
    >>> found.entrants, found.first.tolist(), found.result.tolist()
    (('ant', 'bee'), [0, 1], [1.0, 0.0])
    """
    reading = Reading.of(keywords | {"symmetric": True})
    if not is_table(source):
        reading.check_applies("sense", "cells")
        return _of_matrix(_matrix(source, reading), reading, getattr(source, "name", "table"))
    source = located(source)
    with opened(source, reading) as (sheet, reading):
        name, title = names_of(source)
        if is_long(sheet, reading):
            return _of_table(roles_in(sheet, reading), name, title)
        return _of_matrix(read_grid(sheet, reading, title)[0], reading, name)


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
    counts, notes = None, matrix.notes
    if reading.cells == "wins" or (reading.total is None and are_tallies(chart)):
        if results.min(initial=0) < 0:
            raise InputError("A grid of wins cannot hold a negative number.")
        counts, results, total = results, np.ones(len(cells)), 1.0
        verb = "lost to" if matrix.sense == "loss" else "beat"
        notes += (f"Each number was read as how often the row {verb} the column.",)
    else:
        if (said := reading.total) is None:
            said = fitting_total(cells, len(chart), results, matrix.percent)
        total, notes = said, (*notes, pooling_note(said))
    results = total - results if matrix.sense == "loss" else results
    pairs = np.divmod(cells, len(chart))
    return Battles(name, (*entrants,), (), 0 * cells, *pairs, results, counts, total, notes)


def _of_table(roles: Roles, name: str, title: str) -> Battles:
    lines = len(roles.table)
    roles = complete_rows(roles)
    layout, results, counts = layout_of(roles), outcomes_of(roles), counts_of(roles)
    size = layout.shape[-1]
    cells, total = layout.cells(), total_of(roles, layout, results)
    occurring, context = np.unique(cells // size**2, return_inverse=True)
    check_entries(len(occurring) * size**2, "The chart")
    levels = (
        zip(*np.unravel_index(occurring, layout.shape[:-2]), strict=True) if layout.contexts else ()
    )
    contexts = tuple(
        ", ".join(axis.labels[level] for axis, level in zip(layout.contexts, own, strict=True))
        for own in levels
    )
    single = total > 0 and np.isin(results / total, (0, 0.5, 1)).all()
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
    if counts is not None and in_wins(roles) and roles.outcome != "wins":
        draws = counts * (results == 0.5)
    (a, b), (first, second) = (roles["a"], roles["b"]), (layout.a.codes, layout.b.codes)
    if own_order(a, b) is False:
        a, first, second, results = b, second, first, total - results
    return Battles(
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


def _clusters(roles: Roles, pairs: Ints, counts: Floats | None) -> dict[str, Ints]:
    """The column that was named, or else each unused one of repeated labels, such as a prompt."""
    if counts is None or (counts != 1).any():
        if "cluster" in roles:
            raise InputError("Clusters need a row for each battle. Leave out --column cluster=.")
        return {}
    found, entrants = {}, {*roles["a"].labels, *roles["b"].labels}
    for column in roles.columns.get("cluster", roles.others[:MOST_CLUSTERS]):
        names, codes = column.levels(allow_empty=True)
        codes = np.where(column.filled, codes, len(names) + np.arange(len(codes)))
        # A column that names an entrant, or only tells the pair, would turn cycles into noise.
        about_pair = entrants.issuperset(filter(None, names)) and column.text
        about_pair |= joined([pairs, codes]).max() == joined([pairs]).max()
        if "cluster" in roles or (1 < len(names) < 0.8 * len(codes) and not about_pair):
            found[column.title] = codes
    return found
