"""The stored battles of leagues. They are only a cache: a league decides anew which it needs.

A *part* is an entrant, or a league's `play`, as it was when it played: its code, its data and the
files that it read.
"""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from selfplay.common.file_reads import Read
from selfplay.store import database
from selfplay.store.writing import library_versions

PLAY = -1  # where the league's `play` stands among its parts: after the entrants
WRITTEN = "written"  # in place of the digest of a file that is the battles' own work

Outcome = float | str  # the first seat's result, or else why there is none


class Battle(NamedTuple):
    a: int  # the entrant in the first seat
    b: int
    number: int  # of the pairing, among those of these two
    seed: int
    context: int


def stored_parts(connection: sqlite3.Connection, keys: Sequence[str]) -> list[dict[int, set[Read]]]:
    """For each key, the parts that had it, latest first, with the files of each."""
    with connection:
        database.upgrade(connection)
    query = """SELECT key, id, path, digest FROM league_parts LEFT JOIN league_files ON part = id
        ORDER BY id DESC"""
    found: defaultdict[str, dict[int, set[Read]]] = defaultdict(dict)
    for key, part, path, digest in connection.execute(query):
        files = found[key].setdefault(part, set())
        files.update([Read(os.fsdecode(path), digest)] if path else [])
    return [found[key] for key in keys]


def new_part(connection: sqlite3.Connection, key: str, name: str) -> int:
    row = [key, name.encode(errors="backslashreplace").decode(), json.dumps(library_versions())]
    added = connection.execute("INSERT INTO league_parts VALUES (NULL, ?, ?, ?)", row).lastrowid
    assert added
    return added


class StoredBattles:
    """Those between these parts. The last part is the `play`."""

    def __init__(self, connection: sqlite3.Connection, parts: Sequence[int]) -> None:
        self._connection, self._parts = connection, parts

    def look_up(self, battles: Iterable[Battle]) -> dict[Battle, Outcome]:
        by_seats: defaultdict[tuple[int, int], dict[int, Battle]] = defaultdict(dict)
        for battle in battles:
            by_seats[battle.a, battle.b][battle.number] = battle
        query = """SELECT number, coalesce(payoff, traceback) FROM battles
            WHERE play = ? AND a = ? AND b = ? AND number BETWEEN ? AND ?"""
        return {
            wanted[number]: outcome
            for (a, b), wanted in by_seats.items()
            for number, outcome in self._connection.execute(
                query, [*self._key(a, b), min(wanted), max(wanted)]
            )
        }

    def save(
        self, outcomes: Iterable[tuple[Battle, Outcome]], files: Iterable[tuple[int, Read]]
    ) -> None:
        """Commit battles, all or none, with the files that they showed each part to have."""
        rows = (
            (*self._key(a, b), *rest, *((None, end) if isinstance(end, str) else (end, None)))
            for (a, b, *rest), end in outcomes
        )
        reads = ((self._parts[part], os.fsencode(path), digest) for part, (path, digest) in files)
        with self._connection as connection:
            connection.executemany("INSERT INTO battles VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
            connection.executemany("INSERT OR IGNORE INTO league_files VALUES (?, ?, ?)", reads)

    def forget_failures(self, entrants: Iterable[int]) -> None:
        """So that the next league tries those battles again."""
        parts = json.dumps([self._parts[entrant] for entrant in entrants])
        query = """WITH theirs AS (SELECT value FROM json_each(?)) DELETE FROM battles
            WHERE play = ? AND payoff IS NULL AND (a IN theirs OR b IN theirs)"""
        with self._connection as connection:
            connection.execute(query, [parts, self._parts[PLAY]])

    def _key(self, a: int, b: int) -> tuple[int, int, int]:
        return self._parts[PLAY], self._parts[a], self._parts[b]
