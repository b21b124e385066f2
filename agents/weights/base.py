"""The Python side of a set of weights: it partitions the class and allocates, once an epoch."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from selfplay.agents.base import Cost
from selfplay.games.strategy import Strategy


@dataclass(frozen=True)
class Schedule:
    """Which policies an epoch weighs, and whether it remembers earlier losses.

    By default: all that switch at bin edges, with every loss so far.
    """

    rounds: int | None
    reset: bool = False  # one policy for each way of acting on the past inputs, starting afresh
    cover: float | None = None  # one for each way of acting on the first cover·√t inputs

    @property
    def last_epoch(self) -> int:
        """The rounds played when the last epoch starts."""
        return 1 << max(((self.rounds or 1) - 1).bit_length() - 1, 0)

    def inputs_at(self, played: int) -> int:
        """How many inputs make the partition of the epoch that starts after `played` rounds."""
        if self.cover is None:
            return played
        return min(played, math.ceil(self.cover * math.sqrt(played)))


class Weights(ABC):
    """Making one is cheap: nothing large is allocated before `begin_epoch`."""

    memory: Any  # the struct that notes the inputs
    light = False

    @abstractmethod
    def cost(self) -> Cost: ...

    @abstractmethod
    def begin_epoch(self, played: int) -> float:
        """Choose the epoch's policies, and give the logarithm of their number."""

    @abstractmethod
    def at_rate(self, rate: float) -> Any:
        """The epoch's struct, in which a policy weighs exp(−rate · its total loss)."""

    @abstractmethod
    def frequencies(self) -> Strategy: ...

    @abstractmethod
    def latest(self) -> Strategy: ...
