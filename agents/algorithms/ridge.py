"""Learners that predict each action's loss from the features, by online ridge regression."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from selfplay.agents.base import Briefing, Cost
from selfplay.agents.learner import Observation
from selfplay.agents.rules.features import FeatureAgent
from selfplay.agents.rules.regression import WORDS_A_FEATURE, Regression, most_terms, new_regression
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.games.contexts import View
from selfplay.kernels import struct
from selfplay.kernels.maths import fill

MAX_FEATURES = 2000  # a round then takes a few milliseconds
LEAST_PENALTY = 1e-6  # below it, rounding can ruin the updates


@struct
class LeastLoss(NamedTuple):
    regression: Regression

    def propose(self, seen: Observation, out: Floats) -> None:
        best = self.regression.predict(seen.x, out)
        fill(out, 0.0)
        out[best] = 1.0

    def observe(self, seen: Observation, strategy: Floats) -> None:
        count = self.regression.add(seen.x, 0)
        for action in range(len(strategy)):
            self.regression.fit(count, action, seen.losses[action])


@struct
class InverseGaps(NamedTuple):
    regression: Regression
    gamma: float

    def propose(self, seen: Observation, out: Floats) -> None:
        best = self.regression.predict(seen.x, out)
        least, rest = out[best], 1.0
        gamma = self.gamma * math.sqrt(max(seen.t, 1))
        for action in range(len(out)):
            out[action] = (action != best) / (len(out) + gamma * (out[action] - least))
            rest -= out[action]
        out[best] = rest

    def observe(self, seen: Observation, strategy: Floats) -> None:
        self.regression.fit(self.regression.add(seen.x, seen.action), seen.action, seen.loss)


@dataclass(frozen=True)
class _RegressionAgent(FeatureAgent):
    penalty: float = 10.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.penalty < LEAST_PENALTY:
            raise InputError(f"{self.family}: penalty must be at least {LEAST_PENALTY:g}.")

    def reads_text(self, view: View) -> bool:
        # On a grid, a feature with fewer levels is taken as words in any case.
        return any(len(feature) > WORDS_A_FEATURE for feature in view.contexts.features)

    def _matrices(self, briefing: Briefing) -> int:
        return briefing.view.actions if self.needs == "bandit" else 1

    def _regression(self, briefing: Briefing) -> Regression:
        return new_regression(briefing.view, self.penalty, self._matrices(briefing))

    def cost(self, briefing: Briefing) -> Cost:
        view = briefing.view
        if len(view.seen) > MAX_FEATURES:
            raise InputError(
                f"{self.name} takes at most {MAX_FEATURES:,} features, and there are "
                f"{len(view.seen):,}. Use fewer."
            )
        matrices = 8 * self._matrices(briefing) * most_terms(view) ** 2
        return Cost(super().cost(briefing).memory + matrices)


@dataclass(frozen=True)
class Ridge(_RegressionAgent):
    """Predicts each action's loss as a linear function of x, and plays the lowest.

    An action's weights w minimise Σ (w·z − (loss − ½))² + penalty·|w|² over the rounds so far,
    where z holds 1, the numbers of x, standardised by the rounds up to its own, and flags for its
    words and missing values. It never draws, so an opponent that knows it can exploit it.

    >>> x = np.random.default_rng(0).normal(size=(1000, 2)) * [1, 1e6]
    >>> sp.classify(x, x[:, 0] > x[:, 1] / 1e6, learner="ridge").mistakes < 50
    True
    """

    family = "ridge"

    def rule(self, briefing: Briefing) -> Any:
        return LeastLoss(self._regression(briefing))


@dataclass(frozen=True)
class SquareCB(_RegressionAgent):
    """Ridge regression of the played action's loss, exploring more where an action seems close.

    In round t it plays each of the K actions but the best with probability
    1 / (K + gamma·√t·(its predicted loss − the least)).

    Foster and Rakhlin (2020), "Beyond UCB: optimal and efficient contextual bandits with
    regression oracles".

    >>> x = np.random.default_rng(0).normal(size=(1000, 2))
    >>> sp.classify(x, x[:, 0] > x[:, 1], learner="squarecb", feedback="bandit").mistakes < 100
    True
    """

    family = "squarecb"
    needs = "bandit"
    gamma: float = 10.0

    def rule(self, briefing: Briefing) -> Any:
        return InverseGaps(self._regression(briefing), self.gamma * briefing.unit)
