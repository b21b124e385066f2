"""Outcomes that name a colour, such as X or 1-0, where another column says whose colour it was."""

from collections.abc import Collection

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.games.tables.cells.labels import Levels
from selfplay.games.tables.cells.questions import Keywords
from selfplay.games.tables.cells.sheet import HEAD
from selfplay.games.tables.cells.table import Column
from selfplay.games.tables.roles.roles import Roles, naming_columns
from selfplay.games.tables.roles.sides import header_words, is_for_a, side_named
from selfplay.games.tables.roles.words import folded, margin_of

_ORDERS = [
    pair.split() for pair in ("white black", "home away", "first second", "x o", "w b", "h a")
]


def by_colour(roles: Roles, winners: Levels, decisive: np.ndarray) -> Floats:
    """A's result in each row, or NaN if its word is neither colour. 1-0 is the first one's win."""
    colours, order = _colours(roles, roles["side_a"])
    words = np.array([*map(folded, winners.names)])
    if order:
        leads = np.array([*map(margin_of, words)])
        words = np.select([leads > 0, leads < 0], order, words)
    both = np.union1d(colours, order or words[decisive])
    named = np.isin(words, both if len(both) <= 2 else colours)[winners.codes]
    return np.where(named, words[winners.codes] == colours, np.nan)


def colour_answers(roles: Roles, words: Collection[str] = ()) -> list[Keywords]:
    """An answer for each column that holds these words, or two well-known colours."""
    a, b, answers = roles["a"], roles["b"], []
    for column in () if "side_a" in roles.columns else roles.others[:HEAD]:
        if len(column.labels) == 2 or _order_in(header_words(column.name)):
            colours, order = _colours(roles, column)
            if order or {*colours} <= {*map(folded, words)}:
                of_b = is_for_a(column.name, a, b) is False and not _order_in({column.name.lower()})
                seats = {"a": b, "b": a} if of_b else {}
                answers.append(naming_columns(**seats, side_a=column))
    return answers


def _colours(roles: Roles, column: Column) -> tuple[np.ndarray, list[str]]:
    """A's colour in each row, and both colours in their order if they have one.

    A column such as "white" may hold who had that colour.
    """
    a, b, (names, codes) = roles["a"], roles["b"], column.levels(allow_empty=True)
    header = header_words(column.name)
    if order := _order_in(header):
        sides = np.array([side_named(name, a, b) for name in names])[codes]
        as_a, as_b = (np.asarray(column.cells) == np.asarray(side.cells) for side in (a, b))
        if (as_a | as_b | ~np.isnan(sides)).all():
            first = (as_a | (sides == 1)) == (order[0] in header)
            return np.where(first, *order), order
    labels = [*map(folded, names)]
    return np.array(labels)[codes], next((order for order in _ORDERS if {*labels} <= {*order}), [])


def _order_in(header: Collection[str]) -> list[str]:
    return next((order for order in _ORDERS[:4] if {*order} & {*header}), [])
