"""Regret matching that lets early mistakes fade."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from selfplay.agents.base import Briefing
from selfplay.agents.rules.simplex import SimplexAgent
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.kernels import inline, struct
from selfplay.kernels.maths import copy, dot, normalise


@inline
def _discount(t: float, power: float) -> float:
    """t^power / (t^power + 1), in a form that cannot overflow."""
    return 1 / (1 + math.pow(t, -power))


@struct
class DiscountedRegrets(NamedTuple):
    alpha: float
    beta: float
    visits: Floats  # [row, 1]
    regrets: Floats  # [row, choice]
    mixes: Floats

    def propose(self, row: int, out: Floats) -> None:
        copy(self.mixes[row], out)

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        regrets, mix = self.regrets[row], self.mixes[row]
        self.visits[row, 0] += 1
        t, suffered = self.visits[row, 0], dot(strategy, losses)
        if_positive, if_negative = _discount(t, self.alpha), _discount(t, self.beta)
        for a in range(len(regrets)):
            regret = regrets[a] + suffered - losses[a]
            regrets[a] = regret * (if_positive if regret > 0 else if_negative)
            mix[a] = max(regrets[a], 0.0)
        normalise(mix)


@dataclass(frozen=True)
class DiscountedRegretMatching(SimplexAgent):
    """Regret matching that discounts its regrets in every round.

    In round t it adds ⟨p, ℓ⟩ − ℓ to the regrets R, and multiplies the positive ones by
    t^α / (t^α + 1) and the negative ones by t^β / (t^β + 1). It plays p ∝ max(R, 0). With
    alternating updates and quadratic averaging it is DCFR.

    >>> game = sp.Game(payoff=[[0, -1, 3], [1, 0, -1], [-3, 1, 0]])
    >>> dcfr = {"feedback": "exact", "updates": "alternating", "averaging": "quadratic"}
    >>> round(sp.play(game, "discounted-rm", rounds=100, **dcfr).nash_gap, 4)
    0.0142

    Brown and Sandholm (2019), "Solving imperfect-information games via discounted regret
    minimization".
    """

    family = "discounted-rm"
    alpha: float = 1.5
    beta: float = 0.0

    def __post_init__(self) -> None:
        """Unlike a step, an exponent may be 0, negative or infinite."""
        for name, power in (("alpha", self.alpha), ("beta", self.beta)):
            if not isinstance(power, Real) or math.isnan(power):
                raise InputError(f"{self.family}: {name} must be a number, not {power!r}.")
            object.__setattr__(self, name, float(power))

    def rule(self, start: Floats, briefing: Briefing) -> DiscountedRegrets:
        visits, regrets = np.zeros((len(start), 1)), np.zeros_like(start)
        return DiscountedRegrets(self.alpha, self.beta, visits, regrets, start.copy())
