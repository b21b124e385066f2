"""Look up the stored matches of a setup, which is a match without its seed."""

import itertools
import os
import sqlite3
from typing import NamedTuple

from selfplay.common.reads import Read
from selfplay.store.database import has_table
from selfplay.store.keys import key_of, revised


class Stored(NamedTuple):
    """One revision of a setup."""

    description: str
    matches: dict[int, int]  # the row of each seed, earliest first
    invocation: int | None  # which played the earliest
    reads: frozenset[Read] = frozenset()  # of users' code, in any of the matches


def revisions(connection: sqlite3.Connection | None, description: str) -> list[Stored]:
    """The stored revisions that have matches, oldest first, and then one that has none."""
    query = """SELECT seed, matches.id, invocation FROM matches JOIN setups ON setup = setups.id
        WHERE key = ? ORDER BY matches.id"""
    found = []
    for revision in itertools.count():
        text = revised(description, revision)
        if not connection or not (rows := connection.execute(query, [key_of(text)]).fetchall()):
            break
        matches = {seed: row for seed, row, _ in rows}
        found.append(Stored(text, matches, rows[0][2], _reads(connection, key_of(text))))
    return [*found, Stored(text, {}, None)]


def _reads(connection: sqlite3.Connection, key: str) -> frozenset[Read]:
    query = "SELECT path, digest FROM reads JOIN setups ON setup = setups.id WHERE key = ?"
    rows = connection.execute(query, [key]) if has_table(connection, "reads") else ()
    return frozenset(Read(os.fsdecode(path), digest) for path, digest in rows)


def packed_match(connection: sqlite3.Connection, row: int) -> bytes:
    data: bytes = connection.execute("SELECT arrays FROM matches WHERE id = ?", [row]).fetchone()[0]
    return data
