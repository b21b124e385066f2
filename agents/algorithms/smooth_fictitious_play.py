"""Smooth fictitious play: a softmax response to the average losses so far."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selfplay.agents.base import Briefing
from selfplay.agents.rules.simplex import SimplexAgent
from selfplay.agents.rules.steps import softmax
from selfplay.common.arrays import Floats
from selfplay.kernels import struct
from selfplay.kernels.maths import copy


@struct
class SoftLeaders(NamedTuple):
    temperature: float  # α, for scaled losses
    visits: Floats  # [row, 1]
    totals: Floats  # [row, choice]
    mixes: Floats

    def propose(self, row: int, out: Floats) -> None:
        copy(self.mixes[row], out)

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        totals, mix = self.totals[row], self.mixes[row]
        self.visits[row, 0] += 1
        for a in range(len(totals)):
            totals[a] += losses[a]
            mix[a] = -totals[a] / (self.visits[row, 0] * self.temperature)
        softmax(mix, mix)


@dataclass(frozen=True)
class SmoothFictitiousPlay(SimplexAgent):
    """A logit response to the opponent's past play.

    Plays p ∝ exp(−mean loss / α). In zero-sum self-play, p tends to the logit equilibrium at
    temperature α, as that of mmd does.

    >>> game = sp.Game(payoff=[[0, -1, 3], [1, 0, -1], [-3, 1, 0]])
    >>> agent = "smooth-fictitious-play:alpha=0.5"
    >>> r = sp.play(game, agent, feedback="exact", units="game", rounds=100_000)
    >>> r.trajectory_a[-1].round(3)
    array([0.324, 0.524, 0.152])

    Fudenberg and Levine (1995), "Consistency and cautious fictitious play"; Hofbauer and Sandholm
    (2002), "On the global convergence of stochastic fictitious play".
    """

    family = "smooth-fictitious-play"
    alpha: float = 0.1

    def rule(self, start: Floats, briefing: Briefing) -> SoftLeaders:
        visits, totals = np.zeros((len(start), 1)), np.zeros_like(start)
        temperature = max(self.alpha / briefing.unit, 1e-200)  # so that no logit overflows
        return SoftLeaders(temperature, visits, totals, start.copy())
