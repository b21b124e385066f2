"""What a learner chooses among: actions, signal by signal, or the policies of a list.

Weights over choices are shaped [row, choice]. Each kind of choices is a struct with:

    row_of(cell)                  the row that is in play
    action_of(choice, cell, x)
    is_direct()                   whether each choice is the action of the same number
"""

from typing import NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.games.contexts import View
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.halfspaces.lines import Halfspaces, line_means
from selfplay.games.strategy import LineMix, Strategy
from selfplay.kernels import inline, struct
from selfplay.kernels.maths import copy, fill, natural, normalise


@struct
class Actions(NamedTuple):
    signals: Ints  # [cell]
    single: bool  # whether there is just one row, which spares a specialised build the look-up

    @classmethod
    def of(cls, signals: Ints) -> "Actions":
        return cls(signals, not signals.any())

    def row_of(self, cell: int) -> int:
        return 0 if self.single else natural(self.signals[cell])

    def action_of(self, choice: int, cell: int, x: Floats) -> int:
        return choice

    def is_direct(self) -> bool:
        return True


@struct
class Lookup(NamedTuple):
    actions: Ints  # [cell, policy]

    def row_of(self, cell: int) -> int:
        return 0

    def action_of(self, choice: int, cell: int, x: Floats) -> int:
        return natural(self.actions[cell, choice])

    def is_direct(self) -> bool:
        return False


@struct
class Lines(NamedTuple):
    first: int
    second: int
    lines: Floats  # [line, 3], as in a LineMix

    def row_of(self, cell: int) -> int:
        return 0

    def action_of(self, choice: int, cell: int, x: Floats) -> int:
        line = self.lines[choice]
        return 1 if line[0] * x[self.first] + line[1] * x[self.second] > line[2] else 0

    def is_direct(self) -> bool:
        return False


Choices = Actions | Lookup | Lines


@inline
def by_action(
    choices: Choices, cell: int, x: Floats, weights: Floats, scale: float, out: Floats
) -> None:
    """Write the total weight of the choices that take each action, times `scale`."""
    if choices.is_direct():
        for action in range(len(out)):
            out[action] = weights[action] * scale
    else:
        fill(out, 0.0)
        for choice in range(len(weights)):
            out[choices.action_of(choice, cell, x)] += weights[choice] * scale


@inline
def to_shares(tally: Floats, out: Floats) -> None:
    """Scale each row to sum to 1. One that was never played becomes uniform."""
    for row in range(len(out)):
        copy(tally[row], out[row])
        normalise(out[row])


def lookup(policies: Ints) -> Lookup:
    return Lookup(np.ascontiguousarray(policies.T, dtype=np.int64))


def lines(axes: tuple[int, ...], coefficients: Floats) -> Lines:
    return Lines(axes[0], axes[1], np.ascontiguousarray(coefficients))


def all_choices(policies: PolicyClass) -> Choices:
    """All of a class's policies that switch between cells."""
    if policies.per_signal:
        return Actions.of(policies.view.signals)
    if isinstance(policies, Halfspaces):
        return lines(policies.axes, policies.lines)
    return lookup(policies.listing())


def shape_of(choices: Choices, view: View) -> tuple[int, int]:
    """How many rows there are, and how many choices in each."""
    if isinstance(choices, Actions):
        return int(choices.signals.max()) + 1, view.actions
    return 1, choices.actions.shape[1] if isinstance(choices, Lookup) else len(choices.lines)


def strategy_of(choices: Choices, view: View, shares: Floats) -> Strategy:
    """The mix that gives each choice of each row this probability."""
    if isinstance(choices, Actions):
        return Strategy(shares.take(choices.signals, axis=0))
    if isinstance(choices, Lookup):
        means = [np.where(choices.actions == a, shares, 0).sum(1) for a in range(view.actions)]
        return Strategy(np.stack(means, axis=1))
    used = np.flatnonzero(shares[0])
    mix = LineMix((choices.first, choices.second), choices.lines[used], shares[0, used])
    return Strategy(line_means(view.grid, mix), lines=mix)
