"""What `load` has made of the entrants in one worker."""

import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack
from typing import Any, NamedTuple

import psutil

from selfplay.agents.user.timeout import OutOfTime
from selfplay.common.processes import with_descendants
from selfplay.leagues.outcomes import failure_of


class _LoadedEntrant(NamedTuple):
    value: Any
    opened: ExitStack | None  # if `load` gave a context manager
    processes: set[psutil.Process]


class Loaded:
    def __init__(self, load: Callable[[Any], Any], names: list[str]) -> None:
        self._load, self._names = load, names
        self._entrants: dict[int, _LoadedEntrant] = {}

    def __contains__(self, entrant: int) -> bool:
        return entrant in self._entrants

    def __getitem__(self, entrant: int) -> Any:
        return self._entrants[entrant].value

    def add(self, entrant: int, given: Any) -> None:
        earlier = set(psutil.Process().children())
        value, opened = self._load(given), None
        if isinstance(value, AbstractContextManager):
            value = (opened := ExitStack()).enter_context(value)
        started = set(psutil.Process().children()) - earlier
        self._entrants[entrant] = _LoadedEntrant(value, opened, started)

    def processes_but_of(self, entrants: Iterable[int]) -> set[psutil.Process]:
        others = self._entrants.keys() - set(entrants)
        return with_descendants(p for other in others for p in self._entrants[other].processes)

    def close(self, entrant: int, call: Callable[[Callable[[], None]], object]) -> None:
        """Exit its context manager, if it has one. The next battle then loads it again."""
        if entrant in self._entrants and (opened := self._entrants[entrant].opened):
            del self._entrants[entrant]
            try:
                call(opened.close)
            except (Exception, SystemExit, OutOfTime) as error:
                why = "It took too long." if isinstance(error, OutOfTime) else failure_of(error)[0]
                print(f"Could not close {self._names[entrant]}:\n{why}", file=sys.stderr)
