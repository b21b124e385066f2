"""Which stored battles a league may use: those whose entrants and `play` are still the same."""

import json
import sqlite3
from collections.abc import Callable
from typing import Any

from selfplay.common.errors import InputError
from selfplay.common.progress import Watcher
from selfplay.common.reads import Read, in_words
from selfplay.common.snapshot import CopyError, fingerprint
from selfplay.common.text import listed, quoted
from selfplay.leagues.inputs import Inputs
from selfplay.leagues.replays import Replays, ReplayVerdict
from selfplay.leagues.rules import Code, Rules
from selfplay.leagues.runner import Runner
from selfplay.store.battles import PLAY, WRITTEN, StoredBattles, new_part, stored_parts
from selfplay.store.keys import key_of

# Nothing has this digest, so a part with this read is never used again.
REFUTED = Read("replay://", "differed")


def keys_of(rules: Rules, code: Code | None) -> list[str]:
    """Of each entrant, and last of `play`, with all else that decides a battle.

    Without `code`, the user plays the battles. What is never copied need not be picklable.
    """
    uncopied = not code or code.is_async
    keys: list[list[Any]] = [
        [name, _fingerprint(entrant, f"The entrant {quoted(name)}", not code)]
        for name, entrant in zip(rules.names, rules.entrants, strict=True)
    ]
    for key in keys[rules.sizes[0] :]:
        key.append("against")  # both populations may have an entrant of one name
    contexts = _fingerprint([context for _, context in rules.contexts], "A context", not code)
    play = code and _fingerprint(code.play, "play", uncopied)
    keys.append([play, contexts, rules.results, rules.seed])
    keys[PLAY] += [_fingerprint(code.load, "load", uncopied)] if code and code.load else []
    keys[PLAY] += filter(None, [rules.purpose])
    return [key_of(json.dumps(key)) for key in keys]


def _fingerprint(value: Any, what: str, uncopied: bool) -> str:
    try:
        return fingerprint(value, reseeded=True, resources=uncopied)
    except CopyError as error:
        raise InputError(
            f"{what} cannot be sent to workers: {error.cause}. Keep only what it takes to make "
            "that, such as a path or a function, and make it in `load`."
        ) from None


class Reuse:
    """Chooses the stored parts whose keys and inputs are unchanged, and makes the others anew."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        keys: list[str],
        names: list[str],
        inputs_of: Callable[[set[Read]], Inputs],
        watcher: Watcher,
    ) -> None:
        self._connection, self._keys, self._watcher = connection, keys, watcher
        self._found = found = stored_parts(connection, keys)
        recorded = {read for parts in found for reads in parts.values() for read in reads}
        self._inputs = inputs = inputs_of(recorded)
        chosen, causes = [], dict[str, str]()
        for name, key, parts, held in zip([*names, ""], keys, found, inputs.held, strict=True):
            changes = {part: _changes(reads, held, inputs.changed) for part, reads in parts.items()}
            kept = next((part for part, changed in changes.items() if not changed), None)
            if parts and not kept:
                causes[name] = min(next(iter(changes.values())))
            chosen.append(kept or new_part(connection, key, name or "play"))
        _tell_of(causes, watcher)
        self.store = StoredBattles(connection, chosen)

    def check_by_replays(self, runner: Runner, results: tuple[float, float]) -> ReplayVerdict:
        """If they show a change, `store` is replaced by an empty one."""
        verdict = Replays(self.store, runner, results).verdict()
        reads, found, parts = runner.take_reads(), self._found, self.store.parts
        # A cache may have hidden that others read an entrant's file. The replays began with none.
        changed = {read.name for read in self._inputs.changed if read.digest != WRITTEN}
        unknown = {r for part, r in reads if part == PLAY} - found[PLAY].get(parts[PLAY], set())
        of_entrants = {r.name for versions in found[:PLAY] for rs in versions.values() for r in rs}
        shared = changed & {read.name for read in unknown} & of_entrants
        if shared or verdict is ReplayVerdict.CHANGED:
            _tell_of({"": min(shared, default=REFUTED.name)}, self._watcher)
            self.store.save([], [(PLAY, REFUTED)])
            anew = new_part(self._connection, self._keys[PLAY], "play")
            self.store = StoredBattles(self._connection, [*parts[:PLAY], anew])
        self.store.save([], reads)
        return verdict

    def open(self, timeout: float, repeats: bool) -> StoredBattles:
        """Record the inputs, and forget the failures that are due for another try."""
        held = [(part, read) for part, reads in enumerate(self._inputs.held) for read in reads]
        self.store.save([], held + [(PLAY, read) for read in self._inputs.packages])
        # To draw only the failures anew would favour whichever side wins without them.
        self.store.forget_retries(timeout, whole_pairs=not repeats)
        return self.store


def _changes(recorded: set[Read], held: set[Read], changed: set[Read]) -> set[str]:
    written = {read.name for read in recorded if read.digest == WRITTEN}
    return {read.name for read in (recorded & changed) | (held - recorded)} - written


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
