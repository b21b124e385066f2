"""An entrant or a context on a worker, where it stays from one battle to the next."""

import time
from typing import Any

from selfplay.common.quick_copies import State
from selfplay.common.snapshot import CopyError, generators_in


class Guest:
    """If battles change it, each gets a copy, or results would depend on the worker's past."""

    def __init__(self, value: Any) -> None:
        self._value, self._as_it_came = value, State(value)
        self.generators = generators_in(value)
        # What it must still hold after a battle, or None if that need not be checked.
        self._expected = None if isinstance(value, str | int | float) else self._as_it_came.data
        self._changes, self._battles, self._check_seconds = False, 0, 0.0

    def for_battle(self) -> Any:
        return self._as_it_came.copy() if self._changes else self._value

    def after_battle(self, seconds: float, has_read_its_files: bool) -> None:
        """A check that takes long beside the battle is made ever more seldom."""
        self._battles += 1
        cheap = self._check_seconds < seconds / 20
        if self._expected is None or not (cheap or self._battles.bit_count() == 1):
            return
        began = time.perf_counter()
        try:
            now = State(self._value).data
        except CopyError:  # it has started an engine, say, which copies would start again and again
            self._expected = None
            return
        self._check_seconds = time.perf_counter() - began
        if self._battles == 1 and has_read_its_files:  # it has only loaded its checkpoint
            self._expected = now
        elif now != self._expected:
            self.spoil()

    def spoil(self) -> None:
        self._changes, self._expected = True, None
