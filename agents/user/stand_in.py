"""Query a user's learner without changing it, by calling `strategy` on a copy.

Measurements and opponents such as best-response need the learner's strategy outside its turn. The
call may have side effects, such as drawing random numbers, which must not affect the match.
"""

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
AUDIT_TOLERANCE = 1e-5  # threads may change the order of a float32 network's sums


class StandIn:
    """Answers each query as a fresh copy of the learner would. It raises if it cannot copy.

    Copying for every query would be slow, and quadratic for a learner that stores its history. So
    while queries are frequent, one copy (the *twin*) is kept in sync by repeating the live object's
    calls on it. That works only if `strategy` has no side effects.

    Copying can break a link between attributes, such as memory shared inside a library. So a copy
    is occasionally *audited*: it is queried just before the live object, and their answers must
    agree.
    """

    def __init__(self, live: Any) -> None:
        self.live = live  # the object that really plays
        self.twin: Any = None  # a copy that is kept in sync with it
        self.measured: Any = None  # the copy that is being queried at a checkpoint
        self.next_point = 0
        self.changes_state: bool | None = None  # whether `strategy` has side effects, once known
        self.needs_code = False  # whether copies must include its classes and globals
        self.audit_due = False
        self.copies_differ = False  # whether even such a copy failed an audit
        self.last_asked = -1  # the round of the last query
        self.patience = 1  # the rounds for which syncing a twin is cheaper than a new copy

    def __deepcopy__(self, memo: dict[int, Any]) -> "StandIn":
        other = copy(self)
        other.live, other.twin = fresh_copy(self.live), whole_copy(self.twin)
        return other

    def answer(self, strategy: Call, t: int) -> Any:
        """Return the strategy in round t, for the opponent or for a trajectory."""
        asked_recently, self.last_asked = t <= self.last_asked + self.patience, t
        if self.twin is None and asked_recently and self.changes_state is False:
            self.twin = self._whole_copy()  # its updates must not touch shared state
        return self.ask_new_copy(strategy) if self.twin is None else strategy(self.twin)

    def ask_new_copy(self, strategy: Call) -> Any:
        with draws_undone():  # a copy shares `random` and `np.random` with the live object
            copied: dict[int, Any] = {}
            new_copy = self._copy(strategy, copied)
            self.patience = max(len(copied), 1)  # copying one object costs about one round
            return strategy(new_copy)

    def audit(self, copy_answer: Any, live_answer: Any) -> None:
        """Compare a copy's answer with the live object's.

        After one mismatch, copies include the user's code too. A mismatch with such a copy stops
        all copying.
        """
        if not np.allclose(copy_answer, live_answer, rtol=0, atol=AUDIT_TOLERANCE):
            self.copies_differ, self.needs_code = self.needs_code, True
            self.audit_due, self.twin = True, None

    def measure(self, strategy: Call, points: int) -> Any:
        """Return the strategy at the next of a checkpoint's `points` query points.

        One copy serves all the points, unless `strategy` has side effects. Then up to
        COPIES_PER_CHECKPOINT copies share them.
        """
        points_per_copy = -(-points // COPIES_PER_CHECKPOINT) if self.changes_state else points
        point, self.next_point = self.next_point, (self.next_point + 1) % points
        if point % points_per_copy == 0:
            self.measured = None
            self.measured = self._copy(strategy, {})
        return strategy(self.measured)

    def follow(self, call: Call, t: int, result: Any) -> None:
        """Repeat on the twin a call that gave `result` on the live object in round t.

        The twin is dropped if its result differs, or if it has not been queried recently.
        """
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
            with suppress(Exception):  # if the probe fails, the cautious defaults stay
                self._probe_side_effects(strategy)
        return self._whole_copy() if self.needs_code else deep_copy(self.live, copied)

    def _whole_copy(self) -> Any:
        if self.copies_differ:
            raise CopyError("a copy does not play as the original does")
        return whole_copy(self.live)

    def _probe_side_effects(self, strategy: Call) -> None:
        """Call `strategy` on throwaway copies, to set `changes_state` and `needs_code`."""
        trial = whole_copy(self.live)
        self.needs_code, states = True, set()
        for _ in range(2):  # the first call may only fill a cache on self
            strategy(trial)
            states.add(fingerprint((trial, global_state())))
        self.changes_state = len(states) > 1
        trial = whole_copy(self.live)
        before = fingerprint(trial)
        strategy(deep_copy(trial))
        self.needs_code = fingerprint(trial) != before
