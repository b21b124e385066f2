"""Which stored battles a league may use: those whose entrants and `play` are still the same."""

import json
import sqlite3
from collections.abc import Sequence
from functools import partial
from typing import Any

from selfplay.common.errors import InputError
from selfplay.common.progress import Watcher
from selfplay.common.reads import Read, in_words
from selfplay.common.snapshot import CopyError, fingerprint
from selfplay.common.text import listed, quoted
from selfplay.execution.executor import Executor, ask_a_worker
from selfplay.leagues.arena import Arena
from selfplay.leagues.replays import Replays, Verdict
from selfplay.leagues.rules import Rules
from selfplay.leagues.runner import Runner
from selfplay.store.battles import PLAY, WRITTEN, StoredBattles, new_part, stored_parts
from selfplay.store.keys import key_of

# Nothing has this digest, so a part with this read is never used again.
REFUTED = Read("replay://", "differed")


def keys_of(rules: Rules) -> list[str]:
    """Of each entrant, and last of `play`, with all else that decides a battle."""
    keys: list[list[Any]] = [
        [name, _fingerprint(entrant, f"The entrant {quoted(name)}")]
        for name, entrant in zip(rules.names, rules.entrants.values(), strict=True)
    ]
    contexts = _fingerprint([context for _, context in rules.contexts], "A context")
    keys.append([_fingerprint(rules.play, "play"), contexts, rules.results, rules.seed])
    keys[PLAY] += [_fingerprint(rules.load, "load")] if rules.load else []
    return [key_of(json.dumps(key)) for key in keys]


def _fingerprint(value: Any, what: str) -> str:
    try:
        return fingerprint(value, reseeded=True)
    except CopyError as error:
        raise InputError(
            f"{what} cannot be sent to workers: {error.cause}. Keep only what it takes to make "
            "that, such as a path or a function, and make it in `load`."
        ) from None


def open_battles(
    connection: sqlite3.Connection,
    rules: Rules,
    keys: list[str],
    arena: Arena,
    executor: Executor,
    runner: Runner,
    watcher: Watcher,
) -> tuple[StoredBattles, Verdict]:
    """The battles that may be reused, and whether the simulator has failed to repeat them."""
    found = stored_parts(connection, keys)
    recorded = {read for parts in found for reads in parts.values() for read in reads}
    survey = ask_a_worker(executor, partial(arena.survey, recorded))
    chosen, causes = [], dict[str, str]()
    for name, key, parts, held in zip([*rules.names, ""], keys, found, survey.held, strict=True):
        changes = {part: _changes(reads, held, survey.changed) for part, reads in parts.items()}
        kept = next((part for part, names in changes.items() if not names), None)
        if parts and not kept:
            causes[name] = min(next(iter(changes.values())))
        chosen.append(kept or new_part(connection, key, name or "play"))
    _tell_of(causes, watcher)

    store = StoredBattles(connection, chosen)
    verdict = Replays(store, runner, rules.results).verdict()
    reads = runner.take_reads()
    # A cache may have hidden that others read an entrant's file. The replays began with none.
    changed = {read.name for read in survey.changed if read.digest != WRITTEN}
    unknown = {read for part, read in reads if part == PLAY} - found[PLAY].get(chosen[PLAY], set())
    shared = changed & {read.name for read in unknown} & _entrants_files(found)
    if shared or verdict is Verdict.CHANGED:
        _tell_of({"": min(shared, default=REFUTED.name)}, watcher)
        store.save([], [(PLAY, REFUTED)])
        anew = new_part(connection, keys[PLAY], "play")
        store = StoredBattles(connection, [*chosen[:PLAY], anew])
    store.save([], reads | {(PLAY, read) for read in survey.packages})
    store.save([], [(part, read) for part, held in enumerate(survey.held) for read in held])
    # To draw only the failures anew would favour whichever side wins without them.
    store.forget_retries(rules.battle_timeout, whole_pairs=verdict is Verdict.NOT_REPEATING)
    return store, verdict


def _changes(recorded: set[Read], held: set[Read], changed: set[Read]) -> set[str]:
    written = {read.name for read in recorded if read.digest == WRITTEN}
    return {read.name for read in (recorded & changed) | (held - recorded)} - written


def _entrants_files(found: Sequence[dict[int, set[Read]]]) -> set[str]:
    return {read.name for parts in found[:PLAY] for reads in parts.values() for read in reads}


def _tell_of(causes: dict[str, str], watcher: Watcher) -> None:
    """For each entrant what has changed, and for `play` under the empty name."""
    if causes.get("") == REFUTED.name:
        watcher.say(
            "Stored battles now give other results, so all are played again. Something that leaves "
            "no record has changed, such as a file that another program reads."
        )
    elif "" in causes:
        watcher.say(f"All battles are played again, since {in_words(causes[''])} has changed.")
    elif causes:
        whose = [f"{name} ({in_words(cause)})" for name, cause in causes.items()]
        watcher.say(f"A file has changed, so battles are played again for {listed(whose)}.")
