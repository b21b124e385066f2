"""Follow the leader."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selfplay.agents.base import Briefing
from selfplay.agents.rules.simplex import SimplexAgent
from selfplay.common.arrays import Floats
from selfplay.kernels import struct
from selfplay.kernels.maths import copy, least, normalise


@struct
class Leaders(NamedTuple):
    totals: Floats  # [row, choice]
    strategies: Floats

    def propose(self, row: int, out: Floats) -> None:
        copy(self.strategies[row], out)

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        totals, leaders = self.totals[row], self.strategies[row]
        for choice in range(len(totals)):
            totals[choice] += losses[choice]
        best = least(totals)
        for choice in range(len(totals)):
            leaders[choice] = 1.0 if totals[choice] == best else 0.0
        normalise(leaders)


@dataclass(frozen=True)
class FictitiousPlay(SimplexAgent):
    """A best response to the opponent's past play.

    Plays the action with the least total loss, and breaks ties at random. In zero-sum self-play
    its frequencies tend to the equilibria. It has no regret bound: an adversary can predict it.

    Brown (1951), "Iterative solution of games by fictitious play"; Robinson (1951), "An iterative
    method of solving a game".
    """

    family = "fictitious-play"

    def rule(self, start: Floats, briefing: Briefing) -> Leaders:
        return Leaders(np.zeros_like(start), start)
