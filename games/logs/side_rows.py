"""Tables that list each game twice, once from each side. Each game must count only once."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.games.tables.cells.numbers import Mask
from selfplay.games.tables.cells.questions import Question, either
from selfplay.games.tables.cells.sheet import HEAD
from selfplay.games.tables.cells.table import Table
from selfplay.games.tables.roles.axes import joined
from selfplay.games.tables.roles.roles import Roles
from selfplay.games.tables.roles.sides import are_seats, is_about_games

# What two rows that mirror each other are: two games, since the format says so; two games, unless
# they agree too well for chance; perhaps one game; or one game, as in a cross-table.
Mirrors = Literal["games", "likely games", "either", "sides"]


class Rows(NamedTuple):
    context: Ints
    first: Ints
    second: Ints
    lead: Floats  # of `first` over an even result
    battles: Floats

    def pairs(self) -> Ints:
        """The same code for a pair in either order."""
        seats = self.first, self.second
        return joined([self.context, np.minimum(*seats), np.maximum(*seats)])

    def games(self) -> Ints:
        """A code for each row, equal for rows that describe the same result from either side."""
        leads = (self.lead * np.sign(self.second - self.first)).round(9)
        parts = (np.unique(values, return_inverse=True)[1] for values in (leads, self.battles))
        return joined([self.pairs(), *parts])


def mirrors_in(roles: Roles, rows: Rows) -> Mirrors:
    if roles.table.from_league or roles.reading.rows == "games":
        return "games"
    if not are_seats(roles["a"], roles["b"]):
        return "either"
    for column in roles.others[:HEAD]:  # a date or an ID that the two rows share
        if is_about_games(column) and 2 < len(column.labels) <= len(rows.first) / 2:
            game_codes = joined([rows.games(), column.levels(allow_empty=True).codes])
            if (np.bincount(game_codes) == 2).all() and not np.bincount(
                game_codes, _seat(rows)
            ).any():
                return "either"
    return "likely games"


def once_each(rows: Rows, mirrors: Mirrors, said: str | None) -> Mask:
    """The rows to keep: the first of each two that describe the same game."""
    every = np.ones(len(rows.first), dtype=bool)
    if (said or mirrors) == "games":
        return every
    games, seats = rows.games(), _seat(rows)
    # In a table of each entrant's own rows, an opponent may have none.
    both = (np.isin(rows.second, rows.first) | (mirrors == "likely games")) & (seats != 0)
    unmatched, met = np.abs(np.bincount(games, seats * both)), np.bincount(games, both)
    # Of n independent games, about 0.8 √n would be left unmatched.
    doubled = met.any() and unmatched.sum() <= 0.15 * np.sqrt(met).sum()
    if not said and not (doubled and (mirrors != "likely games" or _beyond_chance(rows, games))):
        return every
    if not said and (mirrors != "sides" or unmatched.any()):
        raise Question(
            "The rows mirror each other, so each game may be listed twice, with a row for each "
            "side.",
            either("rows", "sides", "games"),
        )
    kept = np.zeros_like(every)
    kept[np.unique(joined([games, _turns(games, seats)]), return_index=True)[1]] = True
    if kept.all():
        raise InputError(
            "No two rows describe the same game from opposite sides. Leave out --rows sides."
        )
    return kept


def _seat(rows: Rows) -> Ints:
    return np.asarray(np.sign(rows.second - rows.first))


def _turns(codes: Ints, seats: Ints) -> Ints:
    """For each row, how many before it have its code and its seat."""
    keys = joined([codes, seats + 1])
    order, turns = keys.argsort(kind="stable"), np.empty_like(keys)
    turns[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return turns


def _beyond_chance(rows: Rows, games: Ints) -> bool:
    """Whether rows mirror each other too often for chance.

    Deterministic results mirror each other anyway when the seats are swapped, so they are not
    evidence.
    """
    pairs = rows.pairs()
    size = int(pairs.max()) + 1
    if (rows.battles > 1).any() or (size > 5 and len(pairs) == 2 * size):
        return True
    kinds = joined([games, _seat(rows) + 1])
    changes = np.count_nonzero(np.diff(kinds[np.lexsort((_seat(rows), pairs))]))
    varied = changes > kinds.max()  # for some pair in some seats, a result comes back
    in_step = (np.bincount(joined([games, _turns(pairs, _seat(rows))])) == 2).all()
    half, signed = len(games) // 2, (games + 1) * _seat(rows)
    in_halves = np.array_equal(signed[:half], -signed[half:]) and games.max() >= size
    return bool(in_halves or (varied and (size > 2 or in_step)))


def side_by_side(table: Table) -> Table | None:
    """If only an ID links a game's two rows: one row, with the second as the opponent's cells."""
    named = filter(is_about_games, table.columns[:HEAD])
    keys = (column for column in named if 2 * len(column.cells.unique()) == len(table))
    codes = {
        codes.tobytes(): codes for codes in (key.levels(allow_empty=True).codes for key in keys)
    }
    if len(codes) != 1 or (np.bincount(games := next(iter(codes.values()))) != 2).any():
        return None
    twos, width = games.argsort(kind="stable").reshape(-1, 2), len(table.names)
    places = twos[:, :, None] * width + np.arange(width)
    cells = table.body.cells(0, width).combine_chunks().take(places.ravel())
    rows = pa.chunked_array([pa.ListArray.from_arrays(np.arange(len(twos) + 1) * 2 * width, cells)])
    body = replace(table.body, rows=rows, lines=table.lines[twos[:, 0]])
    names = [*table.names, *(name and f"opponent {name}" for name in table.names)]
    return Table(body, names, table.header_line)
