"""Play each action in proportion to the regret for not having played it."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from selfplay.agents.base import Briefing
from selfplay.agents.rules.simplex import SimplexAgent
from selfplay.common.arrays import Floats
from selfplay.kernels import struct
from selfplay.kernels.maths import copy, dot, normalise


@struct
class Regrets(NamedTuple):
    clipped: bool
    predictive: bool
    regrets: Floats  # [row, choice]
    weights: Floats

    def propose(self, row: int, out: Floats) -> None:
        copy(self.weights[row], out)

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        regrets, weights = self.regrets[row], self.weights[row]
        suffered = dot(strategy, losses)
        for choice in range(len(regrets)):
            latest = suffered - losses[choice]
            regret = regrets[choice] + latest
            regrets[choice] = regret = max(regret, 0.0) if self.clipped else regret
            weights[choice] = max(regret + latest if self.predictive else regret, 0.0)
        normalise(weights)


@dataclass(frozen=True)
class RegretMatching(SimplexAgent):
    """Probabilities in proportion to positive regret.

    Adds ⟨p, ℓ⟩ − ℓ(a) to the regret R(a) of each action, and plays p ∝ max(R, 0), or uniformly if
    no regret is positive. Its regret is at most √(n K).

    Hart and Mas-Colell (2000), "A simple adaptive procedure leading to correlated equilibrium".
    """

    family = "regret-matching"
    clipped: ClassVar[bool] = False
    predictive: ClassVar[bool] = False

    def rule(self, start: Floats, briefing: Briefing) -> Regrets:
        return Regrets(self.clipped, self.predictive, np.zeros_like(start), start)


@dataclass(frozen=True)
class RegretMatchingPlus(RegretMatching):
    """Regret matching that forgets negative regret.

    Sets R ← max(R + ⟨p, ℓ⟩ − ℓ, 0) and plays p ∝ R. Its regret is at most √(n K). With alternating
    updates and linear averaging it is CFR+.

    Tammelin (2014), "Solving large imperfect information games using CFR+".
    """

    family = "regret-matching+"
    clipped = True


@dataclass(frozen=True)
class PredictiveRegretMatchingPlus(RegretMatchingPlus):
    """Regret matching+ that expects the last round's regret to recur.

    Plays p ∝ max(R + r, 0), where r is the last round's regret. Its regret is
    O(√(Σ ‖ℓ_t − ℓ_{t−1}‖²)). It is fastest with alternating updates and quadratic averaging.

    Farina, Kroer and Sandholm (2021), "Faster game solving via predictive Blackwell
    approachability".
    """

    family = "predictive-rm+"
    predictive = True
