"""What the classifiers share. Each is an update rule, with a row for each possible input."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from selfplay.agents.base import Agent, Briefing
from selfplay.agents.choices import Actions
from selfplay.agents.rules.simplex import SimplexLearner
from selfplay.common.arrays import Ints
from selfplay.common.errors import InputError
from selfplay.kernels import inline

# A clock holds two numbers: the rounds so far, and the first round that no hypothesis fitted.
PLAYED, UNFIT = range(2)


class NoFitError(InputError):
    """A learner that relies on one hypothesis being always right has none left."""

    def __init__(self, learner: str, round: int, place: str = "") -> None:
        super().__init__(learner, round, place)
        self.learner, self.round, self.place = learner, round, place

    def __str__(self) -> str:
        where = f" ({self.place})" if self.place else ""
        return (
            f"{self.learner} stopped in round {self.round}{where}: no hypothesis of the class "
            "fits all the labels so far. Use a learner that allows for errors, such as estochad."
        )


@dataclass(frozen=True)
class LabelAgent(Agent):
    """Needs a true label in each round: the loss is 0 for that, and 1 for any other."""

    plays_games = False


def new_clock() -> Ints:
    return np.zeros(2, dtype=np.int64)


@inline
def tick(clock: Ints, fits: bool) -> None:
    clock[PLAYED] += 1
    if not fits and not clock[UNFIT]:
        clock[UNFIT] = clock[PLAYED]


class PointLearner(SimplexLearner):
    """Plays an update rule that has a `clock`. It keeps `helper`, a learner that the rule calls."""

    def __init__(self, name: str, rule: Any, briefing: Briefing, helper: object = None) -> None:
        view = briefing.policies.view
        super().__init__(rule, Actions.of(np.arange(view.grid.size)), view)
        self.name, self.clock, self.helper = name, rule.clock, helper

    def raise_failure(self) -> None:
        if self.clock[UNFIT]:
            raise NoFitError(self.name, int(self.clock[UNFIT]))
