"""AdaHedge: Hedge with a self-tuning learning rate."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selfplay.agents.base import Briefing
from selfplay.agents.rules.simplex import SimplexAgent
from selfplay.common.arrays import Floats
from selfplay.kernels import Scratch, struct
from selfplay.kernels.maths import dot, exp, least, normalise, total

_NO_GAP = 1e-300  # in place of Δ = 0: a step so long that only the leaders have weight


@struct
class AdaptiveWeights(NamedTuple):
    log_size: float
    prior: Floats  # [row, choice]
    totals: Floats
    gaps: Floats  # [row, 1]: Δ
    scratch: Scratch[Floats]  # [choice]

    def step_of(self, row: int) -> float:
        return self.log_size / max(float(self.gaps[row, 0]), _NO_GAP)

    def weigh(self, row: int, out: Floats) -> float:
        """Write prior · exp(−η (total − the least total)), and give that least total."""
        eta, totals = self.step_of(row), self.totals[row]
        best = least(totals)
        for a in range(len(out)):
            out[a] = self.prior[row, a] * exp(eta * (best - totals[a]))
        return best

    def mix_loss(self, row: int) -> float:
        """−ln(Σ prior · exp(−η · total)) / η."""
        best = self.weigh(row, self.scratch)
        return best - math.log(total(self.scratch)) / self.step_of(row)

    def propose(self, row: int, out: Floats) -> None:
        self.weigh(row, out)
        normalise(out)

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        before, suffered = self.mix_loss(row), dot(strategy, losses)
        for a in range(len(losses)):
            self.totals[row, a] += losses[a] - suffered  # centred, so that totals stay small
        self.gaps[row, 0] += max(before - self.mix_loss(row), 0.0)


@dataclass(frozen=True)
class AdaHedge(SimplexAgent):
    """Hedge with a self-tuning learning rate: it follows the leader while that does well.

    Plays p ∝ exp(−η · total loss), with η = ln K / Δ. Δ sums each round's mixability gap,
    ⟨p, ℓ⟩ + ln⟨p, exp(−η ℓ)⟩ / η. Its regret is at most 2Δ, which is O(√(n ln K)), and its play
    stays the same when the losses are shifted or scaled.

    >>> game = sp.Game(payoff=[[0, -1, 3], [1, 0, -1], [-3, 1, 0]])
    >>> sp.play(game, "adahedge", feedback="exact", rounds=100_000).frequencies_a.round(1)
    array([0.2, 0.6, 0.2])

    De Rooij, van Erven, Grünwald and Koolen (2014), "Follow the leader if you can, hedge if you
    must".
    """

    family = "adahedge"

    def rule(self, start: Floats, briefing: Briefing) -> AdaptiveWeights:
        rows, choices = start.shape
        totals = np.where(start > 0, 0.0, np.inf)  # a choice with no weight never leads
        log_size, gaps = math.log(max(choices, 2)), np.zeros((rows, 1))
        return AdaptiveWeights(log_size, start.copy(), totals, gaps, np.zeros(choices))
