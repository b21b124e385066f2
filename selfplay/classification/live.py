"""A learner that is played a round at a time, and the predictions that wait for their outcome."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from selfplay.agents.base import Agent
from selfplay.agents.user.agent import OwnAgent
from selfplay.classification.hypotheses import Hypotheses, axes_of, split_features
from selfplay.classification.inputs import Inputs, as_array, number_of, numbered
from selfplay.classification.options import Options
from selfplay.classification.runner import Runner
from selfplay.classification.vocabulary import Input, Vocabulary, from_codes, to_codes
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.options import whole_number
from selfplay.common.snapshot import Snapshot
from selfplay.games.contexts import MISSING_X, distinct_names
from selfplay.games.policies.base import PolicyClass
from selfplay.match.settings import MAX_ROUNDS

Features = int | Sequence[str] | None


class Prediction(NamedTuple):
    cell: int
    x: Floats  # as the learner saw it
    action: int
    chances: Floats | None  # of each action, where they will be needed


class LiveLearner:
    """Chooses among numbered actions. A refused call changes nothing."""

    def __init__(
        self,
        actions: int,
        labelled: bool,
        options: Options,
        points: Any = None,
        own_generators: bool = True,
    ) -> None:
        rounds = options.rounds
        horizon = None if rounds is None else whole_number(rounds, "rounds", 1, MAX_ROUNDS)
        table = np.empty((0, 0)) if points is None else _table_of(points)
        self.features = names = _names_of(options.features, table.shape[1])
        listed, words = _typed(table, names) if table.size else (None, ())
        kind, wanted = split_features(options.policies, None, options.agent)
        self.axes = axes = np.array(axes_of(names, wanted), dtype=np.int64)
        self.vocabulary, words = Vocabulary(names, words), words and tuple(words[i] for i in axes)
        self.hypotheses = Hypotheses(kind, tuple(names[i] for i in axes), actions, words)
        self.points = None if listed is None else listed[:, axes]
        self._cells: dict[bytes, int] = {}  # of the points, if the learner needs them
        on_points = partial(self._class_on_points, options.agent)
        self.runner = Runner(options, self.hypotheses, on_points, horizon, labelled, own_generators)
        self.rounds = 0  # how many outcomes it has been told
        self._suffered = 0.0
        self._waiting: dict[bytes, list[Prediction]] = {}  # by input, the oldest first
        self._open: Prediction | None = None  # the latest, if nothing was learnt since

    def _class_on_points(self, agent: Agent | None) -> PolicyClass:
        if self.points is None:
            raise InputError(
                f"{f'On this class, {agent.name}' if agent else 'This class'} needs a finite set "
                "of inputs. List them as `points`, or use ridge, or estochad with a class such as "
                "stumps."
            )
        policies, cells = self.hypotheses.on_points(self.points)
        keys = [x.tobytes() for x in from_codes(self.points, self.hypotheses.words)]
        self._cells = dict(zip(keys, cells.tolist(), strict=True))
        return policies

    def chances(self, x: Any) -> Floats:
        return self.runner.probabilities(*self._located(self.vocabulary.read(x)))

    def choose(self, x: Any) -> Prediction:
        self._check_horizon()
        read, runner = self.vocabulary.read(x), self.runner
        cell, seen = self._located(read)
        action = runner.act(cell, seen)
        chances = runner.probabilities(cell, seen) if runner.bandit or runner.expected else None
        self._open = Prediction(cell, seen, action, chances)
        self.vocabulary.keep(read)
        self._waiting.setdefault(read.x.tobytes(), []).append(self._open)
        return self._open

    def charge(self, losses: Floats, x: Any = None) -> float:
        """Learn each action's loss at x, or at the one input that waits. Give the learner's own."""
        self._check_horizon()
        if x is not None and not self.runner.bandit:
            read = self.vocabulary.read(x)
            if read.x.tobytes() not in self._waiting:  # an example that nobody asked about
                self._learn_afresh(*self._located(read), losses)
                self.vocabulary.keep(read)
                self.rounds += 1
                return 0.0
        return self._settle(self._waiting_input(x), -1 if x is None else 0, losses)

    def charge_one(self, loss: float, x: Any = None, action: int | None = None) -> None:
        """Learn the loss of one prediction. `action` tells it from others that wait at x."""
        self._check_horizon()
        key = self._waiting_input(x)
        actions = [prediction.action for prediction in self._waiting[key]]
        if action is None and len(set(actions)) > 1:
            raise InputError(
                f"{len(actions):,} predictions for this input wait for their loss, and they "
                "differ. Say which one this loss is for, as in learn_loss(loss, x, prediction)."
            )
        if action is not None and action not in actions:
            raise InputError("No such prediction for this input waits for its loss.")
        place = 0 if action is None else actions.index(action)
        self._settle(key, place, np.full(self.runner.actions, loss))

    def _waiting_input(self, x: Any) -> bytes:
        if x is not None:
            key = self.vocabulary.read(x).x.tobytes()
            if key not in self._waiting:
                raise InputError(
                    "No prediction for this input waits, and bandit feedback is the loss of a "
                    "prediction. Call predict(x) first."
                )
            return key
        if not self._waiting:
            raise InputError("There is no prediction to learn from. Call predict(x) first.")
        if len(self._waiting) > 1:
            raise InputError(
                f"Predictions for {len(self._waiting):,} inputs wait for their outcome, and this "
                "one could belong to any of them. Give its input too, as in learn(label, x)."
            )
        return next(iter(self._waiting))

    def _settle(self, key: bytes, place: int, losses: Floats) -> float:
        prediction = cell, x, action, chances = self._waiting[key].pop(place)
        if not self._waiting[key]:
            del self._waiting[key]
        if prediction is self._open:
            self.runner.learn(cell, x, action, losses)
        elif self.runner.bandit and chances is not None:
            self.runner.learn_late(cell, x, action, chances[action], losses)
        else:
            self._learn_afresh(cell, x, losses)
        suffered = float(losses[action])
        if self.runner.expected and chances is not None:
            suffered = float(chances @ losses)
        self._open, self.rounds, self._suffered = None, self.rounds + 1, self._suffered + suffered
        return suffered

    def _learn_afresh(self, cell: int, x: Floats, losses: Floats) -> None:
        """Every loss is known, so the round can be played anew, with a draw that nobody sees."""
        self._open = None
        self.runner.learn(cell, x, self.runner.act(cell, x), losses)

    def _located(self, read: Input) -> tuple[int, Floats]:
        """An input's cell, and the x that the learner sees."""
        x, policies = read.x[self.axes], self.runner.briefing.policies
        if self._cells:
            if (cell := self._cells.get(x.tobytes())) is None:
                raise InputError("The input is not among `points`. Add it there.")
            return cell, policies.view.grid.points[cell]
        if policies.slanted and (np.abs(x) >= -MISSING_X).any():
            raise InputError(
                "Text and missing values lie on no side of a line. Use stumps, or ridge."
            )
        return 0, to_codes(x) if isinstance(self.runner.agent, OwnAgent) else x

    def _check_horizon(self) -> None:
        if self.rounds == self.runner.briefing.rounds:
            raise InputError(
                f"The learner was made for rounds={self.rounds:,}, and has played them all. "
                "Give more, or leave out `rounds` with a learner that needs none, such as estochad."
            )

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        other = object.__new__(type(self))
        vars(other).update(copy.deepcopy(vars(self), memo))
        return other

    def __copy__(self) -> Self:
        """A copy learns on by itself, so it shares no state."""
        return copy.deepcopy(self)

    def __getstate__(self) -> Snapshot:
        # With the user's code, since pickle alone refuses a lambda or a class from a notebook.
        return Snapshot(vars(self))

    def __setstate__(self, snapshot: Snapshot) -> None:
        vars(self).update(snapshot.restore())


def _table_of(points: Any) -> Any:
    table = as_array(points, "points")
    if table.ndim not in (1, 2) or not table.size:
        raise InputError(f"points has shape {table.shape}. Give a row for each possible input.")
    return table.reshape(len(table), -1)


def _typed(table: Any, names: Sequence[str]) -> Inputs:
    """Each value of a point is read as the stream will read it."""
    columns = []
    for values in table.T:
        numbers = list(map(number_of, values)) if table.dtype == object else values
        words = (value if value != "" else None for value in values)
        columns.append(np.array(list(words), dtype=object) if None in numbers else numbers)
    return Inputs.of(columns, names, len(table))


def _names_of(features: Features, in_points: int) -> tuple[str, ...]:
    if features is None:
        return numbered(in_points or 1)
    if hasattr(features, "__len__"):
        names = distinct_names(features, len(features), "features")  # type: ignore[arg-type]
    else:
        names = numbered(whole_number(features, "features", 1, 100_000))
    if in_points not in (0, len(names)):
        raise InputError(f"points has {in_points} features, and `features` {len(names)}.")
    return names
