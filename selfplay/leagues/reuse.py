"""Which stored battles a league may use: those whose entrants and `play` are still the same."""

import json
import sqlite3
from functools import partial
from typing import Any

from selfplay.common.errors import InputError
from selfplay.common.file_reads import Read
from selfplay.common.progress import Watcher
from selfplay.common.snapshot import CopyError, fingerprint
from selfplay.common.text import listed, quoted
from selfplay.execution.executor import Executor, ask_a_worker
from selfplay.leagues.arena import Arena
from selfplay.leagues.rules import Rules
from selfplay.store.battles import WRITTEN, StoredBattles, new_part, stored_parts
from selfplay.store.keys import key_of


def keys_of(rules: Rules) -> list[str]:
    """Of each entrant, and last of `play`, with all else that decides a battle."""
    keys: list[list[Any]] = [
        [name, _fingerprint(entrant, f"The entrant {quoted(name)}")]
        for name, entrant in zip(rules.names, rules.entrants.values(), strict=True)
    ]
    contexts = _fingerprint([context for _, context in rules.contexts], "A context")
    keys.append([_fingerprint(rules.play, "play"), contexts, rules.results, rules.seed])
    return [key_of(json.dumps(key)) for key in keys]


def _fingerprint(value: Any, what: str) -> str:
    try:
        return fingerprint(value, reseeded=True)
    except CopyError as error:
        raise InputError(
            f"{what} cannot be sent to workers: {error.cause}. Keep only what it takes to make "
            "that, such as a path or a function, and make it inside play."
        ) from None


def open_battles(
    connection: sqlite3.Connection,
    names: list[str],
    keys: list[str],
    arena: Arena,
    executor: Executor,
    watcher: Watcher,
) -> StoredBattles:
    found = stored_parts(connection, keys)
    recorded = {read for parts in found for files in parts.values() for read in files}
    # A worker looks, since its disk may not be the driver's.
    changed, named = ask_a_worker(executor, partial(arena.survey, recorded))
    chosen, again = [], []
    for name, key, parts, own in zip([*names, "play"], keys, found, [*named, set()], strict=True):
        changes = {part: _changes(files, own, changed) for part, files in parts.items()}
        kept = next((part for part, paths in changes.items() if not paths), None)
        if parts and not kept:
            again.append(f"{name} ({min(next(iter(changes.values())))})")
        chosen.append(kept or new_part(connection, key, name))
    if again:
        watcher.say(f"A file has changed, so battles are played again for {listed(again)}.")
    battles = StoredBattles(connection, chosen)
    battles.save([], [(entrant, read) for entrant, own in enumerate(named) for read in own])
    return battles


def _changes(recorded: set[Read], named: set[Read], changed: set[Read]) -> set[str]:
    written = {read.path for read in recorded if read.digest == WRITTEN}
    return {read.path for read in (recorded & changed) | (named - recorded)} - written
