"""Entrants' results against each other, from any number of files, with each game once."""

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.common.text import counted, listed, number, short
from selfplay.games.game import Game
from selfplay.games.logs.results import Battles, Part, cluster_codes, part_of
from selfplay.games.logs.side_rows import Mirrors, Rows, once_each
from selfplay.games.tables.cells.files import as_argument, is_frame, is_table, located, naming
from selfplay.games.tables.cells.labels import Levels, relabelled, united
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.cells.questions import Keywords, Meaning, settled
from selfplay.games.tables.opening import Sheets
from selfplay.games.tables.roles.axes import one_spelling

__all__ = ["Battles", "is_list_of_sources", "read_battles"]


class _Read(NamedTuple):
    battles: Battles
    tell: Callable[[int], str]  # one of them in words


def read_battles(source: Any, **keywords: Any) -> Battles:
    """The results in a table, a list of tables, a game or a matrix. The keywords are `load_game`'s.

    >>> import pandas as pd
    >>> from selfplay.games.logs.battles import read_battles
    >>> battles = pd.DataFrame({"home": ["ant", "bee"], "away": ["bee", "ant"], "winner": "ant"})
    >>> found = read_battles(battles)
    >>> found.entrants, found.first.tolist(), found.result.tolist()
    (('ant', 'bee'), [0, 1], [1.0, 0.0])
    >>> found.example
    'Row 1: ant beat bee. 2 games, 0 draws and 0 skipped rows.'
    """
    several = is_list_of_sources(source)
    sources = [
        located(item) if is_table(item) else item for item in (source if several else [source])
    ]
    paths = [os.path.realpath(item) for item in sources if isinstance(item, os.PathLike)]
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise InputError(f"{twice[0]} is given twice, so its games would count twice.")
    sheets: Sheets = {}

    offered: list[tuple[str, Floats]] = []

    def read(given: Keywords) -> _Read:
        reading = Reading.of({**given, "symmetric": True})
        return _together([part_of(item, reading, sheets) for item in sources], reading)

    def meaning(found: _Read) -> Meaning:
        """Where two readings have the same example, a row on which they differ is added."""
        text, rows = found.battles.example, found.battles.rows()
        leads = rows.lead * np.sign(rows.second - rows.first) + 0.0
        alike = [
            leaders != leads
            for said, leaders in offered
            if said == text and len(leaders) == len(leads)
        ]
        offered.append((text, leads))
        text += "".join(f" {found.tell(int(mask.argmax()))}." for mask in alike[:1] if mask.any())
        return text, (found.battles.entrants, leads.tobytes(), rows.battles.tobytes())

    shown = ", ".join(as_argument(item) if is_table(item) else "results" for item in sources)
    call = f"sp.rank([{shown}]" if several else f"sp.rank({shown}"
    return settled(read, keywords, meaning, call).battles


def is_list_of_sources(results: Any) -> bool:
    """Whether these are several files, frames or games, and not the rows of one matrix."""
    every = results if isinstance(results, list | tuple) else ()
    named = (is_frame(item) or isinstance(item, str | os.PathLike | Game) for item in every)
    return len(every) > 0 and all(named)


def _together(parts: list[Part], reading: Reading) -> _Read:
    battles = parts[0].battles if len(parts) == 1 else _joined(parts)
    sizes = [len(part.battles.first) for part in parts]
    kept = np.ones(sum(sizes), dtype=bool)
    if (battles.first == battles.second).all():
        raise InputError(f"{battles.name} has no result between two different entrants.")
    # Each side's own file may tell the same game, so all the files are looked at together.
    doubtful = np.repeat([part.mirrors != "games" for part in parts], sizes)
    if battles.count is not None and doubtful.any():
        kinds: tuple[Mirrors, ...] = ("either", "likely games", "sides", "games")
        mirrors = min((part.mirrors for part in parts), key=kinds.index)
        some = Rows(*(column[doubtful] for column in battles.rows()))
        with naming(listed([part.title for part in parts], 3)):
            kept[doubtful] = once_each(some, mirrors, reading.rows)
    battles = battles if kept.all() else _only(battles, kept)

    def tell(row: int) -> str:
        among_all = np.flatnonzero(kept)[row]
        index = int(np.cumsum(sizes).searchsorted(among_all, side="right"))
        place = parts[index].place(among_all - sum(sizes[:index]), in_file=len(parts) > 1)
        return f"{place}: {_in_words(battles, row)}"

    rows = battles.rows()
    played = (rows.first != rows.second) & (rows.battles > 0)
    example = tell(int((played * (1 + (rows.lead != 0))).argmax()))  # a decisive one, if any is
    tally = _tally(battles, sum(part.skipped for part in parts))
    return _Read(replace(battles, example=f"{example}. {tally}."), tell)


def _joined(parts: Sequence[Part]) -> Battles:
    every = [part.battles for part in parts]
    if len({(part.total, part.count is None, bool(part.contexts)) for part in every}) > 1:
        kinds = [
            f"{part.name} has {'results' if part.count is None else 'battles'} that sum to "
            f"{part.total:g}{', by context' * bool(part.contexts)}"
            for part in every
        ]
        raise InputError(
            f"These files hold different things: {listed(kinds)}. Rank each separately."
        )

    def stacked(key: str) -> Any:
        return np.concatenate([getattr(part, key) for part in every])

    def levels(labels: str, key: str) -> Levels:
        names = [getattr(part, labels) for part in every]
        starts = np.cumsum([0, *map(len, names)])
        codes = [getattr(part, key) + start for part, start in zip(every, starts, strict=False)]
        return relabelled(
            [name for part_names in names for name in part_names], np.concatenate(codes)
        )

    def cluster(title: str) -> Ints:
        """A prompt or a judge is the same in every file. An empty cell is a cluster of its own."""
        cells = [part.columns[title].levels(allow_empty=True) for part in parts]
        return cluster_codes(functools.reduce(united, cells))

    titles = dict.fromkeys(title for part in every for title in part.clusters)

    first, second = levels("entrants", "first"), levels("entrants", "second")
    notes = [note for part in every for note in part.notes]
    entrants = Levels(first.names, np.concatenate([first.codes, second.codes]))
    if all(part.mirrors != "games" for part in parts):  # programs keep to one spelling
        entrants = one_spelling(entrants, notes)
    seats = np.split(entrants.codes, 2)
    contexts = levels("contexts", "context") if every[0].contexts else Levels([], 0 * first.codes)
    return Battles(
        listed([part.name for part in every], 3),
        tuple(entrants.names),
        tuple(contexts.names),
        contexts.codes,
        seats[0],
        seats[1],
        stacked("result"),
        None if every[0].count is None else stacked("count"),
        every[0].total,
        tuple(dict.fromkeys(notes)),
        np.concatenate([0 * part.result if part.draws is None else part.draws for part in every]),
        seat=every[0].seat if len({part.seat.casefold() for part in every}) == 1 else "",
        clusters={t: cluster(t) for t in titles if all(t in part.columns for part in parts)},
        clustered=every[0].clustered,
    )


def _only(battles: Battles, kept: np.ndarray) -> Battles:
    """Keep only these rows. Which of a game's two rows remains is arbitrary, so seats are lost."""
    keys = ("context", "first", "second", "result", "count", "draws")
    columns: dict[str, Any] = {
        key: column[kept] for key in keys if (column := getattr(battles, key)) is not None
    }
    note = f"Of the rows, {(~kept).sum():,} repeated a game from the other side, and were left out."
    clusters = {title: codes[kept] for title, codes in battles.clusters.items()}
    return replace(battles, **columns, clusters=clusters, seat="", notes=(*battles.notes, note))


def _in_words(battles: Battles, row: int) -> str:
    result, count = battles.result[row], 0 if battles.count is None else battles.count[row]
    sides = [(result, battles.first[row]), (battles.total - result, battles.second[row])]
    (high, winner), (low, loser) = sorted(sides, reverse=True)
    winner, loser = (short(battles.entrants[entrant]) for entrant in (winner, loser))
    if high == low:
        return f"{loser} drew with {winner}"
    if count and (high, low) == (1, 0):
        return f"{winner} beat {loser}" + f" {count:,.0f} times" * bool(count > 1)
    return f"{winner} did better than {loser}, with {number(high)} to {number(low)}"


def _tally(battles: Battles, skipped: int) -> str:
    rivals = battles.first != battles.second
    counts = [counted(rivals.sum(), "result")]
    if battles.count is not None:
        draws = 0 if battles.draws is None else battles.draws[rivals].sum()
        counts = [counted(battles.count[rivals].sum(), "game"), counted(draws, "draw")]
        skipped += int((~rivals & (battles.count > 0)).sum())
    return listed([*counts, counted(skipped, "skipped row")])
