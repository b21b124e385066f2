"""Copies of a user's live object, which say what it would play without disturbing it."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import Any

import numpy as np

from selfplay.common.deep_copies import deep_copy
from selfplay.common.generators import draws_undone, global_state
from selfplay.common.quick_copies import fresh_copy
from selfplay.common.snapshot import CopyError, fingerprint, whole_copy

Call = Callable[[Any], Any]  # calls one method of the object that it is given

COPIES_PER_CHECKPOINT = 16
AUDIT_TOLERANCE = 1e-5  # threads may sum a float32 network in another order


class StandIn:
    """Each of its answers is that of a new copy. It raises an error if there can be no copy.

    A copy for each question would be slow, and quadratic for a learner that keeps its history. So
    while questions come often, one copy, the twin, is given the live object's calls too.
    That will not do for a learner whose `strategy` changes its state.

    A copy may lose a link between two attributes, such as memory that a library shares. So now and
    then one is audited: it is asked just before the live object, and must give the same answer.
    """

    def __init__(self, live: Any) -> None:
        self.live = live
        self.twin: Any = None
        self.measured: Any = None
        self.next_point = 0
        self.changes_state: bool | None = None  # unknown until the first question
        self.needs_code = False  # whether a deep copy would share, or miss, some of its state
        self.audit_due = False
        self.copies_differ = False  # whether even a copy with all its code failed an audit
        self.last_asked = -1
        self.patience = 1  # for how many rounds it costs less to keep a twin than to copy anew

    def __deepcopy__(self, memo: dict[int, Any]) -> "StandIn":
        other = copy(self)
        other.live, other.twin = fresh_copy(self.live), whole_copy(self.twin)
        return other

    def answer(self, strategy: Call, t: int) -> Any:
        """The strategy in round t, for the opponent or for a trajectory."""
        often, self.last_asked = t <= self.last_asked + self.patience, t
        if self.twin is None and often and self.changes_state is False:
            self.twin = self._whole_copy()  # so that what it learns reaches nobody else
        return self.ask_new_copy(strategy) if self.twin is None else strategy(self.twin)

    def ask_new_copy(self, strategy: Call) -> Any:
        with draws_undone():  # a copy shares `random` and `np.random` with the live object
            copied: dict[int, Any] = {}
            stand_in = self._copy(strategy, copied)
            self.patience = max(len(copied), 1)  # to copy one object takes about a round's time
            return strategy(stand_in)

    def audit(self, of_copy: Any, of_live: Any) -> None:
        """If the answers differ, copy the code too. If that was done already, give up on copies."""
        if not np.allclose(of_copy, of_live, rtol=0, atol=AUDIT_TOLERANCE):
            self.copies_differ, self.needs_code = self.needs_code, True
            self.audit_due, self.twin = True, None

    def measure(self, strategy: Call, points: int) -> Any:
        """The strategy at a checkpoint, where it is asked at so many points in turn."""
        share = -(-points // COPIES_PER_CHECKPOINT) if self.changes_state else points
        point, self.next_point = self.next_point, (self.next_point + 1) % points
        if point % share == 0:
            self.measured = None
            self.measured = self._copy(strategy, {})
        return strategy(self.measured)

    def follow(self, call: Call, t: int, result: Any) -> None:
        """Give the twin a call of round t that the live object has had, and compare the results."""
        twin, self.twin = self.twin, None
        if t <= self.last_asked + self.patience:
            try:
                self.changes_state = not np.array_equal(call(twin), result)
            except Exception:
                self.changes_state = True
            self.twin = None if self.changes_state else twin

    def _copy(self, strategy: Call, copied: dict[int, Any]) -> Any:
        if self.changes_state is None:
            self.changes_state = True
            with suppress(Exception):  # what the trial cannot show keeps its cautious value
                self._try_out(strategy)
        return self._whole_copy() if self.needs_code else deep_copy(self.live, copied)

    def _whole_copy(self) -> Any:
        if self.copies_differ:
            raise CopyError("a copy does not play as the original does")
        return whole_copy(self.live)

    def _try_out(self, strategy: Call) -> None:
        trial = whole_copy(self.live)
        self.needs_code, states = True, set()
        for _ in range(2):  # the first call may leave scratch work on self
            strategy(trial)
            states.add(fingerprint((trial, global_state())))
        self.changes_state = len(states) > 1
        trial = whole_copy(self.live)
        before = fingerprint(trial)
        strategy(deep_copy(trial))
        self.needs_code = fingerprint(trial) != before
