"""Optimistic learners, which predict that the last round's losses will recur.

Their default learning rates shrink with the accumulated prediction error. So a rate stays large
under expected feedback, where play converges, and falls as 1/√t under sampled feedback.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selfplay.agents.base import Briefing
from selfplay.agents.rules.decay import Decay, Decaying
from selfplay.agents.rules.simplex import SimplexAgent
from selfplay.agents.rules.steps import project
from selfplay.common.arrays import Floats
from selfplay.kernels import inline, struct
from selfplay.kernels.maths import dot, exp, fma, greater, lesser, normalise, total


@struct
class OptimisticWeights(NamedTuple):
    adaptive: bool
    eta: float  # unless it is adaptive
    decay: Decay
    log_size: float
    totals: Floats  # [row, choice]
    last: Floats
    log_prior: Floats
    surprise: Floats  # [row, 1]

    def propose(self, row: int, out: Floats) -> None:
        eta = self.eta
        if self.adaptive:
            eta = math.sqrt(self.log_size / (self.log_size + self.surprise[row, 0]))
        totals, last = self.totals[row], self.last[row]
        best = totals[0] + last[0]
        for choice in range(1, len(out)):
            best = lesser(best, totals[choice] + last[choice])
        for choice in range(len(out)):  # adding again is quicker than reading what was just stored
            ahead = best - (totals[choice] + last[choice])
            out[choice] = exp(fma(eta, ahead, self.log_prior[row, choice]))
        normalise(out)

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        low, high, factor = np.inf, -np.inf, self.decay.at(t)
        for choice in range(len(losses)):
            loss = factor * losses[choice]
            error = loss - self.last[row, choice]
            low, high = lesser(low, error), greater(high, error)
            self.totals[row, choice] += loss
            self.last[row, choice] = loss
        if self.adaptive:
            self.surprise[row, 0] += (high - low) * (high - low) / 4


@dataclass(frozen=True)
class OptimisticHedge(Decaying, SimplexAgent):
    """Optimistic Hedge (OMWU), which counts the last round's losses twice.

    Plays p ∝ exp(−η (total loss + last loss)), with η = √(ln K / (ln K + D)), where D sums the
    squared half-ranges of ℓ_t − ℓ_{t−1}, unless `eta` fixes η. Its regret is O(√(D ln K) + ln K).

    Rakhlin and Sridharan (2013), "Optimization, learning, and games with predictable sequences".
    """

    family = "optimistic-hedge"
    adapts_step = True
    eta: float | None = None

    def rule(self, start: Floats, briefing: Briefing) -> OptimisticWeights:
        eta, log_size = (self.eta or 0.0) * briefing.unit, math.log(max(start.shape[1], 2))
        totals = np.where(start > 0, 0.0, np.inf)  # what starts with no weight never gains any
        log_prior = np.log(np.where(start > 0, start / start.max(1, keepdims=True), 1.0))
        last, surprise = np.zeros_like(start), np.zeros((len(start), 1))
        tables = totals, last, log_prior, surprise
        return OptimisticWeights(not eta, eta, self.step_decay, log_size, *tables)


@inline
def _descend(point: Floats, step: float, losses: Floats, out: Floats) -> None:
    """Write the Euclidean projection of point − step · losses onto the simplex."""
    for i in range(len(out)):
        out[i] = point[i] - step * losses[i]
    project(out)


@struct
class OptimisticPoint(NamedTuple):
    eta: float  # 0 for the default
    decay: Decay
    anchor: Floats  # [row, choice]
    last: Floats
    surprise: Floats  # [row, 1]

    def step_of(self, row: int) -> float:
        return self.eta or 0.5 / math.sqrt(1 + self.surprise[row, 0])

    def propose(self, row: int, out: Floats) -> None:
        _descend(self.anchor[row], self.step_of(row), self.last[row], out)

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        anchor, last, factor = self.anchor[row], self.last[row], self.decay.at(t)
        _descend(anchor, factor * self.step_of(row), losses, anchor)
        for choice in range(len(last)):
            last[choice] -= losses[choice]
        drift = total(last)  # an error that is common to all choices moves nothing
        self.surprise[row, 0] += dot(last, last) - drift * drift / len(last)
        for choice in range(len(last)):
            last[choice] = factor * losses[choice]


@dataclass(frozen=True)
class OptimisticGradient(Decaying, SimplexAgent):
    """Optimistic projected gradient descent (OGDA).

    Moves an anchor z ← Π(z − η ℓ), and plays Π(z − η ℓ_last), where Π projects onto the simplex.
    η = 1 / (2 √(1 + D)), where D sums the squared lengths of ℓ_t − ℓ_{t−1} less its mean, unless
    `eta` fixes η. Its regret is O(√(1 + D)).

    Rakhlin and Sridharan (2013), "Optimization, learning, and games with predictable sequences".
    """

    family = "optimistic-gradient"
    adapts_step = True
    eta: float | None = None

    def rule(self, start: Floats, briefing: Briefing) -> OptimisticPoint:
        eta, surprise = (self.eta or 0.0) * briefing.unit, np.zeros((len(start), 1))
        return OptimisticPoint(eta, self.step_decay, start, np.zeros_like(start), surprise)
