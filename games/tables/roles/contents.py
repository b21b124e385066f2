"""What a column of a table of results holds, as far as its cells show."""

import itertools

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.games.tables.cells.missing import UNFINISHED
from selfplay.games.tables.cells.numbers import matches, texts, written_numbers
from selfplay.games.tables.cells.sheet import HEAD, words_of
from selfplay.games.tables.cells.table import Column
from selfplay.games.tables.roles.sides import header_words
from selfplay.games.tables.roles.winners import margin_of

_BOOKKEEPING = words_of(
    "id round day week month year season date time seed game match index elo rating no prompt"
)


def given_labels(column: Column) -> list[str]:
    """Its first few labels, but for those that mark no result."""
    labels = column.labels[: 4 * HEAD]
    return [*itertools.compress(labels, ~matches(texts(labels), UNFINISHED))] or ["?"]


def holds_scores(column: Column) -> bool:
    """Most cells will do, so that the odd one out gets a message of its own."""
    return bool(np.isnan([*map(margin_of, given_labels(column))]).mean() < 0.25)


def holds_numbers(column: Column) -> bool:
    """Here too most cells will do: a slip in one side's scores must not hide that they are."""
    cells = column.cells[: 20 * HEAD]
    unread = np.isnan(written_numbers(cells.filter(~matches(cells, UNFINISHED))))
    return bool(4 * unread.sum() < len(unread))


def numbers_in(column: Column) -> Floats:
    return written_numbers(column.cells)


def is_flag(column: Column) -> bool:
    return set(written_numbers(texts(given_labels(column))).tolist()) <= {0, 1}


def may_count(column: Column) -> bool:
    """Whether it holds whole numbers that are no row numbers, dates or the like."""
    if not column.name or header_words(column.name) & _BOOKKEEPING or not column.numeric:
        return False
    values = numbers_in(column)
    numbering = len(values) > 2 and (np.diff(np.sort(values)) == 1).all()
    return bool(values.min() >= 0 and values.any() and not (values % 1).any() and not numbering)
