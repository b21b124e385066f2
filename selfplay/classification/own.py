"""An adversary of the user's: a plain class, played a round at a time.

    start(rounds, rng)               a run begins
    choose_input(ask)                the next x; ask(x) gives the learner's probabilities at any x
    choose_label(x, probabilities)   its label, numbered from 0
    choose_losses(x, probabilities)  or, in place of that, each action's loss in [0, 1]
    see(prediction)                  optional: what the learner drew, once the round is over

After `start` it may have the attributes `labels` (2 by default), `features` (1) and `points`.
"""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from selfplay.classification.script import Script, check_size
from selfplay.classification.waiting import Stream
from selfplay.common.arrays import Floats, Ints, finite_floats
from selfplay.common.errors import InputError
from selfplay.common.options import whole_number
from selfplay.common.quick_copies import fresh_copy
from selfplay.games.contexts import MISSING_X
from selfplay.games.policies.dimensions import MAX_LABELS
from selfplay.live.options import Options, Seeds
from selfplay.match.driver import Progress


def is_adversary(given: Any) -> bool:
    return any(hasattr(given, f"choose_{what}") for what in ("input", "label", "losses"))


class OwnAdversary:
    """A fresh copy of the user's adversary, and the learner that it meets."""

    def __init__(self, adversary: Any, options: Options) -> None:
        rounds, seed = options.rounds, options.seed
        user_object = self.user_object = fresh_copy(
            adversary() if isinstance(adversary, type) else adversary
        )
        self.labelled, self.rounds = hasattr(user_object, "choose_label"), rounds
        one_answer = self.labelled != hasattr(user_object, "choose_losses")
        if not (
            hasattr(user_object, "start") and hasattr(user_object, "choose_input") and one_answer
        ):
            raise InputError(
                f"{type(user_object).__name__} is not an adversary. One has start(rounds, rng), "
                "choose_input(ask), and either choose_label(x, probabilities) or "
                "choose_losses(x, probabilities)."
            )
        user_object.start(rounds, np.random.default_rng(Seeds.of(seed).environment))
        self.labels = whole_number(getattr(user_object, "labels", 2), "labels", 2, MAX_LABELS)
        options = replace(options, features=getattr(user_object, "features", None))
        self.learner = Stream(
            self.labels, self.labelled, options, getattr(user_object, "points", None)
        )
        seat, _, hypotheses, self.points = self.learner.player.seating
        assert hypotheses
        self.agent, self.hypotheses = seat.agent, hypotheses
        check_size(rounds, len(self.learner.features), self.labels)
        if self.points is None:
            hypotheses.check_points(rounds)

    def play(self, progress: Progress) -> tuple[Script, Ints, Floats]:
        """The rounds as they went, with the learner's predictions and its losses."""
        user_object, learner, rounds = self.user_object, self.learner, self.rounds
        features, ask = self.hypotheses.features, learner.player.probabilities
        inputs, losses = np.empty((rounds, len(features))), np.empty((rounds, self.labels))
        predictions, suffered = np.empty(rounds, dtype=np.int64), np.empty(rounds)
        for t in range(rounds):
            x = user_object.choose_input(ask)
            inputs[t], played = self._numbers(x, t + 1), copy.copy(x)
            losses[t] = self._losses(x, ask(x), t + 1)
            predictions[t] = learner.choose(played)
            suffered[t] = learner.charge(losses[t])
            if hasattr(user_object, "see"):
                user_object.see(int(predictions[t]))
            if t % 1000 == 999 or t + 1 == rounds:
                progress(t + 1)
        loss = "zero-one" if self.labelled else "given"
        script = Script(features, inputs, losses, points=self.points, loss=loss)
        return script, predictions, suffered

    def _numbers(self, x: Any, round: int) -> Floats:
        """The features that the class looks at."""
        numbers = np.array(self.learner.row_of(x), float)
        if (np.abs(numbers) >= -MISSING_X).any():
            raise InputError(
                f"In round {round}, {type(self.user_object).__name__}'s input is {x!r}. An "
                "adversary gives a finite number for each feature."
            )
        return numbers

    def _losses(self, x: Any, probabilities: Floats, round: int) -> Floats:
        whose = f"In round {round}, {type(self.user_object).__name__}'s"
        if self.labelled:
            label = finite_floats(self.user_object.choose_label(x, probabilities), f"{whose} label")
            true = whole_number(label.tolist(), f"{whose} label", 0, self.labels - 1)
            return np.where(np.arange(self.labels) == true, 0.0, 1.0)
        losses = finite_floats(self.user_object.choose_losses(x, probabilities), f"{whose} losses")
        if losses.shape != (self.labels,) or losses.min() < 0 or losses.max() > 1:
            raise InputError(
                f"{whose} losses are {losses.tolist()}. Give {self.labels} numbers from 0 to 1, "
                "or set its attribute `labels`."
            )
        return losses
