"""Writing to the store. One driver at a time does, and it only ever adds results."""

import json
import os
import platform
import shlex
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import MISSING, fields
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock, Timeout

import selfplay
from selfplay.common.errors import InputError
from selfplay.common.locks import require_locks
from selfplay.common.reads import Read
from selfplay.games.formats import npz
from selfplay.games.game import Game
from selfplay.store import database
from selfplay.store.keys import key_of
from selfplay.store.packing import pack
from selfplay.store.records import Experiment, SolvedGame

LOCK_NAME = ".selfplay-store.lock"


@contextmanager
def open_store(folder: Path) -> Iterator["Store"]:
    """Hold the store in `folder`. The system frees the lock however the driver ends."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            require_locks(folder)
            stack.enter_context(FileLock(folder / LOCK_NAME, timeout=0))
        except Timeout:
            raise InputError(
                f"Another selfplay is running in {folder}. Wait for it, or choose another --out."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot keep results in {folder}: {error.strerror}. Choose another --out."
            ) from None
        connection = database.connect(folder, create=True)
        assert connection is not None
        with closing(connection), database.guarded(folder):
            yield Store(connection, folder)


class Finished(NamedTuple):
    """What is stored of a match."""

    arrays: bytes
    reads: frozenset[Read] = frozenset()  # of users' code, as it played


class Failed(NamedTuple):
    """What is stored in place of a match that a learner ended."""

    seats: str  # whose learner failed: "a", "b", or "ab" if that is not known
    round: int
    traceback: str


class Store:
    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self.connection, self.folder = connection, folder
        self.games: dict[str, Game] = {}  # those of the experiment, by their keys
        self._setup_ids: dict[str, int] = {}
        self._plan: dict[str, Any] = {}
        self.invocation = 0  # the number of this call, once it has begun
        self._versions = library_versions()

    def begin(self, experiment: Experiment, descriptions: Sequence[str]) -> int:
        """Record an experiment and each group's setup, and give the experiment's number.

        Its games need not be solved yet. It cannot be read until `add_solutions`.
        """
        execute = self.connection.execute
        with self.connection:
            self._setup_ids = {
                text: self._add("setups", text) for text in dict.fromkeys(descriptions)
            }
            self._plan = self._describe(
                experiment, [self._setup_ids[text] for text in descriptions]
            )
            number = self._add("experiments", json.dumps(self._plan))
            now = datetime.now(UTC).isoformat(timespec="seconds")
            command = shlex.join(sys.orig_argv).encode(errors="backslashreplace").decode()
            row = [number, now, command, json.dumps(self._versions)]
            added = execute("INSERT INTO invocations VALUES (NULL, ?, ?, ?, ?)", row)
            self.invocation = added.lastrowid or 0
            database.upgrade(self.connection)
        return number

    def add_solutions(self, number: int, games: Sequence[SolvedGame]) -> None:
        """For the games of the plan, in its order. The experiment keeps its key."""
        with self.connection:
            plain = zip(self._plan["games"], games, strict=True)
            solved = [game | self._describe_solution(solved) for game, solved in plain]
            text = json.dumps(self._plan | {"games": solved})
            self.connection.execute("UPDATE experiments SET plan = ? WHERE id = ?", [text, number])

    def save(
        self,
        outcomes: Iterable[tuple[str, int, Finished | Failed]],
        workers: Mapping[str, Mapping[str, str]],
    ) -> None:
        """Commit each setup's outcome for a seed, all or none, with the workers' own versions."""
        execute = self.connection.execute
        with self.connection:
            for description, seed, outcome in outcomes:
                key = [self._setup_ids[description], seed]
                execute("DELETE FROM failures WHERE setup = ? AND seed = ?", key)
                if isinstance(outcome, Failed):
                    execute("INSERT INTO failures VALUES (?, ?, ?, ?, ?)", [*key, *outcome])
                else:
                    row = [*key, self.invocation, outcome.arrays]
                    execute("INSERT INTO matches VALUES (NULL, ?, ?, ?, ?)", row)
                    for path, digest in outcome.reads:
                        read = [key[0], os.fsencode(path), digest]
                        execute("INSERT OR IGNORE INTO reads VALUES (?, ?, ?)", read)
            if workers:
                text = json.dumps({**self._versions, "workers": workers})
                execute("UPDATE invocations SET versions = ? WHERE id = ?", [text, self.invocation])

    def _describe(self, experiment: Experiment, setups: list[int]) -> dict[str, Any]:
        groups = experiment.groups
        places = {solved: place for place, solved in enumerate({g.solved: 0 for g in groups})}
        entrants = {entrant.name: entrant for group in groups for entrant in (group.a, group.b)}
        game_key = cache(self._add_game)
        optional = {
            "leaving_class": [name for name, entrant in entrants.items() if entrant.leaves_class],
            "played_once": [place for place, group in enumerate(groups) if not group.seed_matters],
            "skipped": experiment.skipped,
            "unloaded": experiment.unloaded,
            "population": experiment.population,
            "judge": experiment.judge if experiment.judge != "average" else None,
            "anchor": experiment.anchor,
            "tuning": experiment.tuning,
            "short_names": {
                name: entrant.short_name for name, entrant in entrants.items() if entrant.short_name
            },
            "replays": [experiment.replays[group] for group in groups if experiment.replays],
        }
        return {
            "kind": experiment.kind,
            "command": experiment.command,
            "seeds": groups[0].seeds,
            "on_slices": [place for place, group in enumerate(groups) if group.on_slices],
            "games": [
                {"name": solved.name, "game": game_key(solved.game), "policies": solved.policies}
                for solved in places
            ],
            "agents": {name: dict(entrant.options) for name, entrant in entrants.items()},
            "groups": [
                [setup, places[group.solved], group.a.name, group.b.name]
                for group, setup in zip(groups, setups, strict=True)
            ],
        } | {name: value for name, value in optional.items() if value}

    def _describe_solution(self, solved: SolvedGame) -> dict[str, Any]:
        arrays = {
            "value": np.array([solved.value_loss, *solved.value_bounds]),
            "strategy_a": solved.strategy_a,
            "strategy_b": solved.strategy_b,
        }
        optional = {
            field.name: getattr(solved, field.name)
            for field in fields(solved)
            if field.default is not MISSING and getattr(solved, field.name) != field.default
        }
        return {
            "solution": self._add_blob("solutions", pack(arrays)),
            "certified": bool(solved.certified),
        } | optional

    def _add_game(self, game: Game) -> str:
        key = self._add_blob("games", npz.to_bytes(game))
        self.games[key] = game
        return key

    def _add_blob(self, table: str, data: bytes) -> str:
        key = key_of(data)
        self.connection.execute(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", [key, data])
        return key

    def _add(self, table: str, text: str) -> int:
        """The id of the row that holds `text`, which is added if there is none."""
        execute, key = self.connection.execute, key_of(text)
        execute(f"INSERT OR IGNORE INTO {table} VALUES (NULL, ?, ?)", [key, text])
        return int(execute(f"SELECT id FROM {table} WHERE key = ?", [key]).fetchone()[0])


@cache
def library_versions() -> dict[str, str]:
    """Of all that a number may depend on."""
    libraries = {name: version(name) for name in ("numpy", "numba", "scipy", "nashpy", "ray")}
    return {"selfplay": selfplay.__version__, "python": platform.python_version(), **libraries}
