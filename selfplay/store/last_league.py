"""What the latest league in a store found, so that its report can be written again."""

import json
import sqlite3
from collections.abc import Mapping
from typing import Any

from selfplay.store.database import has_table
from selfplay.store.packing import pack, unpack


def save_league(
    connection: sqlite3.Connection, summary: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    query = "INSERT INTO last_league SELECT count(*), ?, ? FROM invocations"
    with connection:
        connection.execute("DELETE FROM last_league")
        connection.execute(query, [json.dumps(summary), pack(arrays)])


def read_league(connection: sqlite3.Connection) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """Its summary and arrays, unless an experiment has been run in the store since."""
    query = """SELECT summary, arrays FROM last_league
        WHERE invocations = (SELECT count(*) FROM invocations)"""
    row = connection.execute(query).fetchone() if has_table(connection, "last_league") else None
    return (json.loads(row[0]), unpack(row[1])) if row else None
