"""Wrap a Player so that feedback is matched to moves by input, and users need not keep moves."""

import copy
from typing import Any, Self

from selfplay.agents.classifiers.forecasters import WeightedMajority
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.live.moves import Move
from selfplay.live.options import Options
from selfplay.live.player import Player
from selfplay.live.vocabulary import Row


class Stream:
    """Chooses among numbered actions. A refused call changes nothing."""

    def __init__(self, actions: int, labelled: bool, options: Options, points: Any = None) -> None:
        self.player = Player.of_labels(actions, options, points, labelled)
        self.features, seat = self.player.features, self.player.seating.seat
        self.bandit, self._horizon = seat.briefing.bandit, seat.briefing.rounds
        self._is_charged_its_mean = isinstance(seat.agent, WeightedMajority)
        self._suffered = 0.0
        self._waiting: dict[Row, list[Move]] = {}  # by input, the oldest first

    @property
    def rounds(self) -> int:
        """How many outcomes it has been told."""
        return self.player.rounds

    def choose(self, x: Any) -> int:
        self._check_horizon()
        move = self.player.act(x)
        self._waiting.setdefault(move.row, []).append(move)
        return move.index

    def charge(self, losses: Floats, x: Any = None) -> float:
        """Learn each action's loss at x, or at the one input that waits. Give the learner's own."""
        self._check_horizon()
        if x is not None and not self.bandit and self.row_of(x) not in self._waiting:
            self.player.learn(self.player.act(x), losses=losses)  # nobody asked about this one
            return 0.0
        move = self._taken(self._waiting_input(x), -1 if x is None else 0)
        self.player.learn(move, losses=losses)
        suffered = float(
            move.probabilities @ losses if self._is_charged_its_mean else losses[move.index]
        )
        self._suffered += suffered
        return suffered

    def charge_one(self, loss: float, x: Any = None, action: int | None = None) -> None:
        """Learn the loss of one prediction. `action` tells it from others that wait at x."""
        self._check_horizon()
        row = self._waiting_input(x)
        actions = [move.index for move in self._waiting[row]]
        if action is None and len(set(actions)) > 1:
            raise InputError(
                f"{len(actions):,} predictions for this input are waiting for their loss, and they "
                "differ. Say which one this loss is for, as in learn_loss(loss, x, prediction)."
            )
        if action is not None and action not in actions:
            raise InputError("No such prediction for this input is waiting for its loss.")
        self.player.learn(self._taken(row, 0 if action is None else actions.index(action)), loss)
        self._suffered += loss

    def row_of(self, x: Any) -> Row:
        return self.player.seating.rules.reader.read(x)[0]

    def _waiting_input(self, x: Any) -> Row:
        if x is not None:
            if (row := self.row_of(x)) not in self._waiting:
                raise InputError(
                    "No prediction for this input is waiting for feedback, and bandit feedback is "
                    "the loss of a prediction. Call predict(x) first."
                )
            return row
        if not self._waiting:
            raise InputError("There is no prediction to learn from. Call predict(x) first.")
        if len(self._waiting) > 1:
            raise InputError(
                f"Predictions for {len(self._waiting):,} inputs are waiting for their outcome, and "
                "this one could belong to any of them. Give its input too, as in learn(label, x)."
            )
        return next(iter(self._waiting))

    def _taken(self, row: Row, place: int) -> Move:
        move = self._waiting[row].pop(place)
        if not self._waiting[row]:
            del self._waiting[row]
        return move

    def _check_horizon(self) -> None:
        if self.rounds == self._horizon:
            raise InputError(
                f"The learner was made for rounds={self.rounds:,}, and has played them all. "
                "Give more, or leave out `rounds`."
            )

    def __copy__(self) -> Self:
        """A copy learns on by itself, so it shares no state."""
        return copy.deepcopy(self)
