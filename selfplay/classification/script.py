"""All the rounds of a run, as far as they are fixed before it starts."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from selfplay.common.arrays import MAX_ENTRIES, Floats, Ints
from selfplay.common.errors import InputError
from selfplay.live.inputs import Words

# How a round's losses react to the learner.
FIXED = 0
LEAST_LIKELY = 1  # the true label is the one that the learner is least likely to predict
NOT_PREDICTED = 2  # the true label is one that it did not predict
SURCHARGED = 3  # its likeliest action loses SURCHARGE more
SURCHARGE = 0.1


@dataclass(frozen=True, eq=False)
class Script:
    features: tuple[str, ...]
    x: Floats  # [round, feature]: a word is its code, and a missing value is NaN
    losses: Floats  # [round, action], in [0, 1]; play fills in those that react
    reactions: NDArray[np.int8] | int = FIXED  # for each round, or for all
    points: Floats | None = None  # every possible input, if there are few
    secret: bool = False  # whether the set of inputs would give the labels away
    loss: str = "zero-one"
    unit: float = 1.0  # what a loss of 1 stands for
    answers: NDArray[np.generic] | None = None  # what each action predicts, if not its number
    words: tuple[Words, ...] = ()  # of each feature, unless all hold numbers
    rows: Ints | None = None  # of the data, for each round
    lines: Ints | None = None  # of a file, for each row
    read: str = ""  # the line that says what was read from that file
    notes: tuple[str, ...] = ()

    def narrowed(self, axes: list[int]) -> "Script":
        points = None if self.points is None else self.points[:, axes]
        features = tuple(self.features[axis] for axis in axes)
        return replace(self, features=features, x=self.x[:, axes], points=points)

    @property
    def order(self) -> Ints:
        return np.arange(len(self.x)) if self.rows is None else self.rows

    def reordered(self, rounds: Ints) -> "Script":
        return replace(self, x=self.x[rounds], losses=self.losses[rounds], rows=self.order[rounds])


def check_size(rounds: int, features: int, actions: int) -> None:
    """Refuse a run past the limit. Call it before allocating."""
    if rounds * max(features, actions) > MAX_ENTRIES:
        raise InputError(
            f"{rounds:,} rounds with {features:,} features and {actions:,} labels are too many: "
            f"rounds × features and rounds × labels must each be at most {MAX_ENTRIES:,}. Use "
            "fewer rounds."
        )


def zero_one(labels: Ints, count: int) -> Floats:
    """Each prediction's loss, shaped [round, prediction]."""
    return (1 - np.eye(count))[labels]
