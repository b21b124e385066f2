"""Which stored matches may be used again.

A key holds a fingerprint of the user's code, but that code may read more as it plays. So each file,
program, package and variable that its matches read must be as it was. What compiled libraries and
other processes read leaves no record, so one match is also played again, and must give the same
bits. That replay speaks for the matches of the same invocation in which the code had the same game,
seat and settings: for other seeds, other opponents and the rest of a family of games.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from selfplay.common.reads import PACKAGE, Read, in_words
from selfplay.experiments.setups import Part, Setup, Task
from selfplay.store.lookup import Stored
from selfplay.store.packing import same_bits
from selfplay.store.writing import Failed, Finished

Play = Callable[[list[Task]], Iterable[tuple[Task, Finished | Failed]]]


class Premise(NamedTuple):
    """The assumption that some user code still plays as it did in an earlier invocation."""

    code: str
    role: int  # its place among the setup's parts, which tells the two seats apart
    game: str
    settings: Part[Any]
    invocation: int | None


def choose_revisions(
    found: Mapping[Setup, list[Stored]],
    changed: set[Read],
    play: Play,
    read: Callable[[int], bytes],
) -> dict[Setup, Stored]:
    """For each setup, the latest revision whose matches are still valid, or the empty one."""
    held: set[Premise] = set()
    refuted: set[Premise] = set()
    replayed: dict[Task, Finished | Failed] = {}
    recorded = {reading.digest for reading in all_reads(found)}

    def repeats(outcome: Finished | Failed, row: int) -> bool:
        """Whether a replay gave the stored bits, and read nothing that was not recorded.

        Packages are exempt: stores of earlier formats list none, and nearly all code uses some.
        """
        return (
            isinstance(outcome, Finished)
            and all(
                reading.digest in recorded or reading.name.startswith(PACKAGE)
                for reading in outcome.reads
            )
            and same_bits(outcome.arrays, read(row))
        )

    # Replay setups with few user parts first, to localise a change. Long matches reveal the most.
    ordered = sorted(found, key=lambda setup: (len(_own_parts(setup)), -setup.rounds))
    while True:
        chosen = {setup: _best(setup, found[setup], refuted) for setup in ordered}
        tests, failed, covered = {}, [], set(held)
        for setup, stored in chosen.items():
            premises = _premises(setup, stored)
            if stored.reads & changed:
                failed.append(premises)
            elif premises - covered:
                seed, row = next(iter(stored.matches.items()))
                tests[Task(setup, seed)] = premises, row
                covered |= premises
        if not tests and not failed:
            return chosen
        replayed |= play([task for task in tests if task not in replayed])
        for task, (premises, row) in tests.items():
            if repeats(replayed[task], row):
                held |= premises
            else:
                failed.append(premises)
        for premises in failed:
            refuted |= premises - held or premises


def all_reads(found: Mapping[Setup, list[Stored]]) -> set[Read]:
    return {read for revisions in found.values() for stored in revisions for read in stored.reads}


def changed_code(
    found: Mapping[Setup, list[Stored]], chosen: Mapping[Setup, Stored], changed: set[Read]
) -> dict[str, set[str]]:
    """The user code that lost all its stored matches on some game, and what changed for it."""
    lost: dict[tuple[str, str], bool] = {}
    files: defaultdict[str, set[str]] = defaultdict(set)
    for setup, stored in chosen.items():
        for part in _own_parts(setup) if len(found[setup]) > 1 else ():
            key = part.name, setup.game
            lost[key] = lost.get(key, True) and not stored.matches
            files[part.name] |= {
                in_words(reading.name) for reading in found[setup][-2].reads & changed
            }
    return {name: files[name] for (name, _), all_lost in lost.items() if all_lost}


def _own_parts(setup: Setup) -> list[Part[Any]]:
    return [part for part in dict.fromkeys(setup.parts) if part.code]


def _premises(setup: Setup, stored: Stored) -> set[Premise]:
    return {
        Premise(part.code, role, setup.game, setup.settings, stored.invocation)
        for role, part in enumerate(setup.parts)
        if part.code and stored.matches
    }


def _best(setup: Setup, revisions: list[Stored], refuted: set[Premise]) -> Stored:
    *played, empty = revisions
    return next(
        (stored for stored in reversed(played) if not _premises(setup, stored) & refuted), empty
    )
