"""Games in CSV, TSV and .xlsx files and in data frames: which kind of table one holds."""

import itertools
from typing import Any

from selfplay.games.game import Game
from selfplay.games.tables.cells.files import names_of
from selfplay.games.tables.cells.missing import NO_RESULT
from selfplay.games.tables.cells.numbers import matches, texts
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.cells.sheet import HEAD, Sheet, key_of
from selfplay.games.tables.cells.table import Table
from selfplay.games.tables.layout.grid import from_grid
from selfplay.games.tables.layout.grid_region import look_numeric
from selfplay.games.tables.layout.header import no_header, table_of
from selfplay.games.tables.long_table import from_table
from selfplay.games.tables.opening import Sheets, opened
from selfplay.games.tables.roles.columns import COSTS, NAMES, roles_of
from selfplay.games.tables.roles.entrants import headers_match
from selfplay.games.tables.roles.roles import Roles
from selfplay.games.tables.roles.sides import SIDES, header_words
from selfplay.games.tables.roles.words import GAINS, TIES


def read_table_game(source: Any, reading: Reading, sheets: Sheets) -> Game:
    with opened(source, reading, sheets) as (sheet, reading):
        if is_long(sheet, reading):
            return from_table(roles_in(sheet, reading), *names_of(source))
        return from_grid(sheet, reading, *names_of(source))


def is_long(sheet: Sheet, reading: Reading) -> bool:
    """Whether the table has a row for each cell, pair or play, and so is no grid."""
    if reading.columns.keys() - {"a"} or reading.win is not None or reading.outcomes:
        return True
    if (table := _table(sheet, reading)) is not None:
        keys = set(map(key_of, [*table.names, *reading.columns]))
        wanted = NAMES["a"], NAMES["b"], (*NAMES["payoff"], *NAMES["loss"], *COSTS, *NAMES["wins"])
        if "winner" in keys or all(keys & set(map(key_of, names)) for names in wanted):
            return True
        if reading.symmetric and not -2 <= len(table) - len(table.names) <= 0 < len(table):
            sides = [column for column in table.columns[:HEAD] if header_words(column.name) & SIDES]
            named = any(headers_match(*pair) for pair in itertools.combinations(sides, 2))
            if named and not {column.name for column in sides} & {*table.columns[0].labels}:
                return True  # its entrants may be numbers
    return _has_columns_of_labels(sheet)


def _has_columns_of_labels(sheet: Sheet) -> bool:
    """A grid has words in one column at most, and there no word comes twice."""
    rows = [row[:HEAD] for row in sheet.head]
    start = next((index for index, row in enumerate(rows) if look_numeric(row).any()), 0)
    above = rows[max(0, start - 1)]
    if start and len(above) > 2 and not any(above[:2]):
        return False  # a player's name stands beside the names of its actions
    worded = []
    for column in map(list, itertools.zip_longest(*rows[start:], fillvalue="")):
        numeric = look_numeric(column)
        blank = matches(texts(column), NO_RESULT)
        if not numeric.any() and not blank.all():
            blank = matches(texts(column), "")  # among words, x is one too
        words = [*itertools.compress(column, ~numeric & ~blank)]
        if len(words) > max(numeric.sum(), len(column) / 3):
            worded.append(words)
    repeats = sum(len(words) - len(set(words)) for words in worded)
    if len(worded) > 1:  # under an empty corner, the other words are slips in a grid
        return repeats > 0 or above[:1] != [""]
    return bool(worded) and 2 * repeats >= len(worded[0])


def roles_in(sheet: Sheet, reading: Reading) -> Roles:
    return roles_of(long_table_in(sheet, reading), reading)


def long_table_in(sheet: Sheet, reading: Reading) -> Table:
    table = _table(sheet, reading)
    numbered = all(map(str.isdecimal, itertools.chain(*reading.columns.values())))
    if table is None and reading.symmetric and numbered:
        table = table_of(sheet, (), header=False)  # entrants show by their names alone
    if table is None:
        raise no_header(sheet)
    return table


def _table(sheet: Sheet, reading: Reading) -> Table | None:
    """A word such as A, W or "tie" may well be in a battle, so it marks no header."""
    names = itertools.chain(*NAMES.values(), ("context", "result", "outcome"))
    usual = [name for name in names if len(name) > 1 and name not in (*GAINS, *TIES)]
    return table_of(sheet, [*itertools.chain(*reading.columns.values()), *usual], reading.header)
