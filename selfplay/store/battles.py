"""The stored battles of leagues. They are only a cache: a league decides anew which it needs.

A *part* is an entrant, or a league's `play`, as it was when it played: its code, its data and all
that it read.
"""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from selfplay.common.reads import Read
from selfplay.store import database
from selfplay.store.writing import library_versions

PLAY = -1  # where the league's `play` stands among its parts: after the entrants
WRITTEN = "written"  # in place of the digest of a file that is the battles' own work


class Battle(NamedTuple):
    a: int  # the entrant in the first seat
    b: int
    number: int  # of the pairing, among those of these two
    seed: int
    context: int


class Score(NamedTuple):
    payoff: float  # of the first seat
    columns: str | None = None  # for the log, as JSON
    run: int | None = None  # which stored it, or 0 if the store does not know; None if it is new


class Failure(NamedTuple):
    traceback: str
    retry_above: float | None = None  # a league with a longer battle_timeout plays it again


Outcome = Score | Failure
Pair = tuple[int, int]


def stored_parts(connection: sqlite3.Connection, keys: Sequence[str]) -> list[dict[int, set[Read]]]:
    """For each key, the parts that had it, latest first, with the reads of each."""
    with connection:
        database.upgrade(connection)
    query = """SELECT key, id, path, digest FROM league_parts LEFT JOIN league_files ON part = id
        ORDER BY id DESC"""
    found: defaultdict[str, dict[int, set[Read]]] = defaultdict(dict)
    for key, part, name, digest in connection.execute(query):
        reads = found[key].setdefault(part, set())
        reads.update([Read(os.fsdecode(name), digest)] if name else [])
    return [found[key] for key in keys]


def new_part(connection: sqlite3.Connection, key: str, name: str) -> int:
    row = [key, name.encode(errors="backslashreplace").decode(), json.dumps(library_versions())]
    added = connection.execute("INSERT INTO league_parts VALUES (NULL, ?, ?, ?)", row).lastrowid
    assert added
    return added


class StoredBattles:
    """Those between these parts. The last part is the `play`."""

    def __init__(self, connection: sqlite3.Connection, parts: Sequence[int]) -> None:
        self._connection, self.parts = connection, parts
        self._run: int | None = None

    def look_up(self, battles: Iterable[Battle]) -> dict[Battle, Outcome]:
        """Among the pairs that had battles at the first call."""
        by_seats: defaultdict[Pair, dict[int, Battle]] = defaultdict(dict)
        for battle in battles:
            if battle[:2] in self._met:
                by_seats[battle.a, battle.b][battle.number] = battle
        query = """SELECT number, payoff, columns, coalesce(run, 0), traceback FROM battles
            WHERE play = ? AND a = ? AND b = ? AND number BETWEEN ? AND ?"""
        return {
            wanted[number]: Score(payoff, columns, run) if error is None else Failure(error)
            for (a, b), wanted in by_seats.items()
            for number, payoff, columns, run, error in self._connection.execute(
                query, [*self._key(a, b), min(wanted), max(wanted)]
            )
            if number in wanted
        }

    def count_scores(self) -> dict[Pair, int]:
        """For each two entrants in their seats, the battles that gave a result."""
        return self._count("payoff IS NOT NULL")

    def count_retries(self, timeout: float) -> dict[Pair, int]:
        return self._count("retry_above < ?", timeout)

    def score_at(self, seats: Pair, place: int) -> tuple[Battle, float]:
        query = """SELECT number, seed, context, payoff FROM battles WHERE play = ? AND a = ?
            AND b = ? AND payoff IS NOT NULL ORDER BY number LIMIT 1 OFFSET ?"""
        *rest, payoff = self._connection.execute(query, [*self._key(*seats), place]).fetchone()
        return Battle(*seats, *rest), payoff

    def start_of(self, run: int) -> str | None:
        query = "SELECT min(started) FROM league_runs WHERE id = ?"
        started: str | None = self._connection.execute(query, [run]).fetchone()[0]
        return started

    def save(
        self, outcomes: Sequence[tuple[Battle, Outcome]], reads: Iterable[tuple[int, Read]] = ()
    ) -> None:
        """Commit battles, all or none, with what they showed each part to read."""
        with self._connection as connection:
            if outcomes and not self._run:
                now = datetime.now(UTC).isoformat(timespec="seconds")
                added = connection.execute("INSERT INTO league_runs VALUES (NULL, ?)", [now])
                self._run = added.lastrowid
            connection.executemany(
                "REPLACE INTO battles VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    (*self._key(a, b), *rest, *_cells(outcome), self._run)
                    for (a, b, *rest), outcome in outcomes
                ),
            )
            connection.executemany(
                "INSERT OR IGNORE INTO league_files VALUES (?, ?, ?)",
                ((self.parts[part], os.fsencode(name), digest) for part, (name, digest) in reads),
            )

    def retry_later(self, battles: Iterable[Battle]) -> None:
        """So that the next league tries these failed battles again."""
        self._change("UPDATE battles SET retry_above = 0", battles)

    def forget(self, battles: Iterable[Battle]) -> None:
        self._change("DELETE FROM battles", battles)

    def forget_retries(self, timeout: float, whole_pairs: bool) -> None:
        """Forget the failures that are due for another try, or all battles of their pairs."""
        keys = [
            self._key(*seats) for a, b in self.count_retries(timeout) for seats in ((a, b), (b, a))
        ]
        query = "DELETE FROM battles WHERE play = ? AND a = ? AND b = ? AND (? OR retry_above < ?)"
        with self._connection as connection:
            connection.executemany(query, ([*key, whole_pairs, timeout] for key in keys))
            if keys and whole_pairs:  # its log would get the columns of other battles
                connection.execute("DELETE FROM last_league")

    @cached_property
    def _met(self) -> set[Pair]:
        return set(self._count("TRUE"))

    def _change(self, how: str, battles: Iterable[Battle]) -> None:
        query = f"{how} WHERE play = ? AND a = ? AND b = ? AND number = ? AND payoff IS NULL"
        with self._connection as connection:
            connection.executemany(query, ([*self._key(a, b), n] for a, b, n, _, _ in battles))

    def _count(self, condition: str, *values: float) -> dict[Pair, int]:
        places = {part: place for place, part in enumerate(self.parts[:PLAY])}
        query = f"SELECT a, b, count(*) FROM battles WHERE play = ? AND {condition} GROUP BY a, b"
        rows = self._connection.execute(query, [self.parts[PLAY], *values])
        return {(places[a], places[b]): n for a, b, n in rows if a in places and b in places}

    def _key(self, a: int, b: int) -> tuple[int, int, int]:
        return self.parts[PLAY], self.parts[a], self.parts[b]


def _cells(outcome: Outcome) -> tuple[float | str | None, ...]:
    """payoff, traceback, retry_above and columns."""
    if isinstance(outcome, Score):
        return outcome.payoff, None, None, outcome.columns
    return None, *outcome, None
