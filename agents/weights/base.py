"""The Python side of a set of weights: it partitions the class and allocates, once an epoch."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from selfplay.agents.base import Cost
from selfplay.common.arrays import Floats
from selfplay.games.strategy import LineMix, Strategy

_CONSTANT_LINES = np.array([[0.0, 0.0, 1.0], [0.0, 0.0, -1.0]])  # always action 0, and always 1
LONGEST_COVERED = 2**21  # rounds: without a horizon, a cover stops growing here


@dataclass(frozen=True)
class Schedule:
    """Which policies have weights in each epoch, and how those weights are initialised.

    By default, all policies that switch at bin edges are weighted by all their losses so far.
    """

    rounds: int | None
    reset: bool = False  # one policy for each way of acting on the past inputs, starting afresh
    cover: float | None = None  # one for each way of acting on the first cover·√t inputs
    all_seen: bool = False  # under exact feedback, every context counts as a past input
    prior: Floats | None = None  # for a table, the weights before any loss, [signal, action]

    @property
    def last_epoch(self) -> int:
        """The rounds played when the last epoch starts."""
        return 1 << max(((self.rounds or LONGEST_COVERED) - 1).bit_length() - 1, 0)

    def inputs_at(self, played: int) -> int:
        """How many inputs make the partition of the epoch that starts after `played` rounds."""
        if self.cover is None:
            return played
        return min(played, math.ceil(self.cover * math.sqrt(played)))


class Weights(ABC):
    """Exponential weights on one class. Making them is cheap, as nothing large is allocated
    before `begin_epoch`."""

    memory: Any  # the struct that notes the inputs
    light = False  # as for a Learner

    @property
    def has_pending(self) -> bool:
        """Whether some of the counted play is written out only by `publish`."""
        return False

    @abstractmethod
    def cost(self) -> Cost: ...

    @abstractmethod
    def begin_epoch(self, played: int) -> float:
        """Choose the epoch's policies, and give the logarithm of their number."""

    def next_epoch(self, played: int) -> int:
        """When the epoch that begins after `played` rounds ends."""
        return 2 * played or 1

    @abstractmethod
    def at_rate(self, rate: float) -> Any:
        """The epoch's struct, in which a policy weighs exp(−rate · its total loss)."""

    @abstractmethod
    def frequencies(self) -> Strategy: ...

    @abstractmethod
    def latest(self) -> Strategy: ...


def with_actions(strategy: Strategy, shares: Floats) -> Strategy:
    """A mixture that plays each action with probability `shares`, and otherwise `strategy`.

    The shares are the same for every x. For a tabular class they may also be shaped [cell, action].
    """
    if not shares.any():
        return strategy
    rest, lines = 1 - shares.sum(-1, keepdims=True), strategy.lines
    steps = [step.scaled(rest.item()) for step in strategy.steps]
    steps[:1] = [first._replace(values=first.values + shares) for first in steps[:1]]
    if lines is not None:
        weights = np.append(rest * lines.weights, shares)
        lines = LineMix(lines.axes, np.vstack([lines.lines, _CONSTANT_LINES]), weights)
    return Strategy(rest * strategy.means + shares, tuple(steps), lines)
