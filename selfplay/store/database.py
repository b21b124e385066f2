"""The store's SQLite file: its tables, its format's version, and who may open it."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from selfplay.common.errors import InputError, StoppedError
from selfplay.common.locks import require_locks

FILE_NAME = "selfplay.sqlite"
FORMAT = 4
APPLICATION_ID = int.from_bytes(b"SfPl")

# docs/reference/store.md describes these tables. A change that an earlier version could
# not read, also in the JSON that they hold, is a new FORMAT.
_LATER_TABLES = (
    """CREATE TABLE IF NOT EXISTS reads (
        setup INTEGER NOT NULL REFERENCES setups,
        path BLOB NOT NULL,
        digest TEXT NOT NULL,
        PRIMARY KEY (setup, path, digest)
    )""",
    """CREATE TABLE IF NOT EXISTS league_parts (
        id INTEGER PRIMARY KEY, key TEXT NOT NULL, name TEXT NOT NULL, versions TEXT NOT NULL
    )""",
    """CREATE TABLE IF NOT EXISTS league_files (
        part INTEGER NOT NULL REFERENCES league_parts,
        path BLOB NOT NULL,
        digest TEXT NOT NULL,
        PRIMARY KEY (part, path, digest)
    )""",
    """CREATE TABLE IF NOT EXISTS battles (
        play INTEGER NOT NULL REFERENCES league_parts,
        a INTEGER NOT NULL REFERENCES league_parts,
        b INTEGER NOT NULL REFERENCES league_parts,
        number INTEGER NOT NULL,
        seed INTEGER NOT NULL,
        context INTEGER NOT NULL,
        payoff REAL,
        traceback TEXT,
        PRIMARY KEY (play, a, b, number)
    ) WITHOUT ROWID""",
    "CREATE TABLE IF NOT EXISTS league_runs (id INTEGER PRIMARY KEY, started TEXT NOT NULL)",
    """CREATE TABLE IF NOT EXISTS last_league (
        invocations INTEGER NOT NULL, summary TEXT NOT NULL, arrays BLOB NOT NULL
    )""",
)
_SINCE_FORMAT_4 = (
    "ALTER TABLE battles ADD COLUMN retry_above REAL",
    "ALTER TABLE battles ADD COLUMN columns TEXT",
    "ALTER TABLE battles ADD COLUMN run INTEGER REFERENCES league_runs",
    # Format 3 has the timeout only in these words, and took some timeouts for deaths.
    """UPDATE battles SET retry_above = CAST(substr(traceback, 36) AS REAL)
        WHERE traceback LIKE 'The battle overran battle_timeout, %'""",
    "UPDATE battles SET retry_above = 0 WHERE traceback LIKE 'The worker died %'",
)
_TABLES = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE games (key TEXT PRIMARY KEY, npz BLOB NOT NULL);
CREATE TABLE solutions (key TEXT PRIMARY KEY, arrays BLOB NOT NULL);
CREATE TABLE setups (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, description TEXT NOT NULL);
CREATE TABLE experiments (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, plan TEXT NOT NULL);
CREATE TABLE invocations (
    id INTEGER PRIMARY KEY,
    experiment INTEGER NOT NULL REFERENCES experiments,
    started TEXT NOT NULL,
    command TEXT NOT NULL,
    versions TEXT NOT NULL
);
CREATE TABLE matches (
    id INTEGER PRIMARY KEY,
    setup INTEGER NOT NULL REFERENCES setups,
    seed INTEGER NOT NULL,
    invocation INTEGER NOT NULL REFERENCES invocations,
    arrays BLOB NOT NULL,
    UNIQUE (setup, seed)
);
CREATE TABLE failures (
    setup INTEGER NOT NULL REFERENCES setups,
    seed INTEGER NOT NULL,
    seats TEXT NOT NULL,
    round INTEGER NOT NULL,
    traceback TEXT NOT NULL,
    PRIMARY KEY (setup, seed)
);
{";".join(_LATER_TABLES + _SINCE_FORMAT_4)};
COMMIT;
"""


def connect(folder: Path, create: bool = False) -> sqlite3.Connection | None:
    """The store in `folder`, or None if there is none and none is to be made.

    It keeps SQLite's rollback journal: a write-ahead log does not work on a network disk.
    """
    path = folder / FILE_NAME
    if not create and not path.exists():
        return None
    uri = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
    try:
        connection = sqlite3.connect(uri, uri=True, timeout=120, check_same_thread=False)
    except sqlite3.Error as error:
        raise InputError(f"Cannot open {path}: {error}. Choose another folder.") from None
    try:
        with guarded(folder):
            if _is_made(connection, path):
                return connection
            if create:
                connection.executescript(_TABLES)
                return connection
    except BaseException:
        connection.close()
        raise
    connection.close()
    return None


def upgrade(connection: sqlite3.Connection) -> None:
    """Give a store of an earlier format what it lacks. Until it is written to, it needs nothing."""
    if not connection.in_transaction:
        connection.execute("BEGIN")
    for statement in _LATER_TABLES + _SINCE_FORMAT_4 * (not has_table(connection, "league_runs")):
        connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {FORMAT}")


def has_table(connection: sqlite3.Connection, name: str) -> bool:
    return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchall())


def _is_made(connection: sqlite3.Connection, path: Path) -> bool:
    foreign = InputError(
        f"{path} is not a selfplay results store. Move it, or choose another folder."
    )
    try:
        pages, application, version = connection.execute(
            "SELECT * FROM pragma_page_count, pragma_application_id, pragma_user_version"
        ).fetchone()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
            raise foreign from None
        raise
    if not pages and not path.stat().st_size:  # new, or left by a driver that died making it
        return False
    if application != APPLICATION_ID:
        raise foreign
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, and this selfplay reads up to format {FORMAT}. "
            "Upgrade selfplay, or choose another folder."
        )
    return True


@contextmanager
def guarded(folder: Path) -> Iterator[None]:
    """Turn a failure of the disk into a message."""
    try:
        yield
    except sqlite3.OperationalError as error:
        require_locks(folder)
        raise StoppedError(
            f"Cannot use {folder / FILE_NAME}: {error}. If the disk is full or read-only, fix that "
            "and run the command again: the matches saved so far are safe."
        ) from error
    except (sqlite3.DatabaseError, zlib.error) as error:
        raise StoppedError(
            f"{folder / FILE_NAME} is damaged: {error}. Restore a copy, or choose another folder."
        ) from error
