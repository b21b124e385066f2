"""A bandit learner that is near the best possible against both random and adversarial losses."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selfplay.agents.base import Briefing, Cost
from selfplay.agents.rules.simplex import SimplexAgent
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.kernels import struct
from selfplay.kernels.maths import least, normalise


@struct
class TsallisWeights(NamedTuple):
    totals: Floats  # [row, choice]
    visits: Floats  # [row, 1]

    def propose(self, row: int, out: Floats) -> None:
        totals = self.totals[row]
        best, half_eta = least(totals), 1 / math.sqrt(self.visits[row, 0] + 1)
        # Newton's method on mass^(−1/2), which is concave in the shift and nearly straight.
        shift, mass = 1.0, np.inf
        while mass > 1 + 1e-12:
            mass = slope = 0.0
            for choice in range(len(out)):
                root = 1 / (half_eta * (totals[choice] - best) + shift)
                out[choice] = root * root
                mass += root * root
                slope += root * root * root
            shift += mass * (math.sqrt(mass) - 1) / slope
        normalise(out)

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        self.visits[row, 0] += 1
        for choice in range(len(losses)):
            self.totals[row, choice] += losses[choice]


@dataclass(frozen=True)
class TsallisInf(SimplexAgent):
    """Follow the regularised leader with the Tsallis entropy, in each context.

    On a context's visit t it plays p(a) = 4 / (η (L(a) − z))², where η = 2/√t, L sums the
    importance-weighted losses, and z makes p sum to 1. Its pseudo-regret there is at most
    4 √(K t) + 1, and is logarithmic against i.i.d. losses.

    Zimmert and Seldin (2021), "Tsallis-INF: an optimal algorithm for stochastic and adversarial
    bandits".
    """

    family = "tsallis-inf"
    needs = "bandit"
    takes_initial = False

    def cost(self, briefing: Briefing) -> Cost:
        if not briefing.policies.per_signal:
            raise InputError(
                f"tsallis-inf learns each context on its own, so it is not defined on "
                f"{briefing.policies.name}. Use tabular or constant, or exp4-ix."
            )
        return super().cost(briefing)

    def rule(self, start: Floats, briefing: Briefing) -> TsallisWeights:
        return TsallisWeights(np.zeros_like(start), np.zeros((len(start), 1)))
