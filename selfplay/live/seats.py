"""A *seat* maps live inputs to a learner's contexts, which outside a game may be unknown."""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from selfplay.agents.base import Agent, Briefing
from selfplay.agents.learner import Learner
from selfplay.agents.rules.exponential import ExponentialAgent
from selfplay.agents.weights.open_pool import OpenPool
from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.games.contexts import MISSING_X, View
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.listed import Listed
from selfplay.games.prediction.bank import PolicyBank
from selfplay.games.strategy import Policy
from selfplay.kernels import Packed
from selfplay.live.steps import Chair, Desk
from selfplay.live.vocabulary import Row, to_codes

MOST_LISTED = 4096  # policies
LISTED_AFTER = {2**power for power in range(1, 9)}  # moves

_NO_POINTS = np.zeros((0, 0))


class Seat:
    """A learner with its count of rounds. This base class passes each input on unchanged."""

    cell = 0  # of the last input that was placed
    adapts = False  # whether it changes with the inputs so far, in `before_move`

    def __init__(
        self,
        agent: Agent,
        briefing: Briefing,
        learner: Learner | None = None,
        points: Floats = _NO_POINTS,
    ) -> None:
        """Without a `learner`, it makes a new one."""
        self.agent, self.briefing, self.played, self.pause = agent, briefing, 0, 0
        self.trained_for = briefing.rounds
        if learner is None:
            self._check()
        self.learner, view = learner or agent.learner(briefing), briefing.policies.view
        self.totals = np.zeros((view.grid.size, view.actions))
        self.chair = Packed(Chair(self.learner.handle, points, agent.is_users, self.totals))

    def place(self, row: Row) -> "Seat":
        """Return the seat that plays this input, ready to act. An error changes nothing."""
        if self.played == self.pause:
            self.begin_epoch()
        return self

    def begin_epoch(self) -> None:
        if self.played:
            self._check()
        # Training often ends with an epoch, and the next would begin by forgetting all of it.
        if not (0 < self.played == self.trained_for and restarts(self.agent, self.briefing)):
            self.learner.advance(self.played)
        self.pause = self.learner.next_pause(self.played)

    def _check(self) -> None:
        """This also refuses an epoch that would not fit in memory."""
        coming = max(self.briefing.rounds or 1, 2 * self.played)
        self.agent.check(replace(self.briefing, rounds=coming))

    def look(self, row: Row) -> "Seat":
        """As `place`, for an input that will not be played."""
        return self.place(row)

    def before_move(self, desk: Desk) -> None:
        pass


class SeatOfLines(Seat):
    def place(self, row: Row) -> Seat:
        if any(abs(row[axis]) >= -MISSING_X for axis in self.briefing.policies.view.seen):
            raise InputError(
                "A halfspace cannot classify text or missing values. Use stumps, or ridge."
            )
        return super().place(row)


class SeatOfCells(Seat):
    """Finds each input among a finite set."""

    def know(self, view: View, rows: Floats, refusal: str) -> "SeatOfCells":
        """Set each cell's row. Any other input raises `refusal` or, if that is empty, is cell 0."""
        self._seen, self._refusal = view.seen, refusal
        self._edges = [view.grid.features[axis].edges for axis in view.seen]
        keys = map(self._key, rows[view.first_cells].tolist())
        self.known = dict(zip(keys, view.first_cells.tolist(), strict=True))
        return self

    def _key(self, row: Row) -> tuple[float, ...]:
        return tuple(
            row[axis]
            if edges is None or row[axis] == MISSING_X
            else bisect(edges, row[axis], 1, len(edges) - 1)
            for axis, edges in zip(self._seen, self._edges, strict=True)
        )

    def place(self, row: Row) -> Seat:
        cell = self.known.get(self._key(row))
        if cell is None and self._refusal:
            raise InputError(self._refusal)
        self.cell = cell or 0
        return super().place(row)


class SeatForEachInput(Seat):
    """A tabular class with unknown contexts: each distinct input gets its own learner."""

    def __init__(self, agent: Agent, briefing: Briefing) -> None:
        super().__init__(agent, briefing)
        self.seats: dict[Row, Seat] = {}

    def place(self, row: Row) -> Seat:
        if row not in self.seats:
            self.seats[row] = Seat(self.agent, self.briefing)
        return self.seats[row].place(row)

    def look(self, row: Row) -> Seat:
        """A new input is answered by this seat's own learner, which is never trained."""
        return self.place(row) if row in self.seats else super().place(row)


class SeatOfFunctions(Seat):
    """Its learner chooses among policies, and looks up their actions in its first cell."""

    def use(self, policies: Sequence[Policy]) -> "SeatOfFunctions":
        self._bank = PolicyBank(policies, self.briefing.policies.view.actions)
        self._written: Row | None = None
        return self

    def place(self, row: Row) -> Seat:
        super().place(row)
        if row is not self._written:
            self.learner.choices.actions[0] = self._bank.actions_at(to_codes(np.array(row, float)))
            self._written = row
        return self


class SeatOfPool(SeatOfFunctions):
    pool: OpenPool

    def begin_epoch(self) -> None:
        super().begin_epoch()
        self.use(self.pool.members)

    def _check(self) -> None:
        """Its memory is bounded."""


class SeatOfFirstInputs(Seat):
    """For a learner that needs a list: one policy for each way of acting on the first inputs.

    The learner starts afresh whenever that list changes.
    """

    adapts = True

    def __init__(
        self, agent: Agent, briefing: Briefing, class_on: Callable[[Floats], PolicyClass]
    ) -> None:
        """`briefing` is for the constant policies, which are all there is before any input."""
        super().__init__(agent, briefing)
        self._class_on, self._listed_on = class_on, 1
        self._current: Seat = Seat(agent, briefing)

    def before_move(self, desk: Desk) -> None:
        if (moves := desk.moves[0]) not in LISTED_AFTER:
            return
        rows = desk.sampled_rows[:moves]
        rows = rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])]
        while (policies := self._class_on(rows)).count > MOST_LISTED and len(rows) > 2:
            rows = rows[: math.ceil(len(rows) / 2)]
        if len(rows) > self._listed_on:
            functions = functions_of(policies, policies.listing())
            table = np.zeros((len(functions), 1), np.int64)
            listed = Listed(policies.name, self.briefing.policies.view, table)
            seat = SeatOfFunctions(self.agent, replace(self.briefing, policies=listed))
            self._current, self._listed_on = seat.use(functions), len(rows)

    def place(self, row: Row) -> Seat:
        return self._current.place(row)


def unwrapped(agent: Agent) -> Agent:
    """Without any `explore` or `memory`."""
    return unwrapped(agent.agent) if hasattr(agent, "agent") else agent


def restarts(agent: Agent, briefing: Briefing) -> bool:
    """Whether it forgets its losses when an epoch begins."""
    inner = unwrapped(agent)
    return isinstance(inner, ExponentialAgent) and inner.schedule(briefing).reset


def functions_of(policies: PolicyClass, listing: Ints) -> list[Policy]:
    """For a class whose policies act on new rows."""
    functions = [function for actions in listing if (function := policies.explain(actions))]
    assert functions
    return functions
