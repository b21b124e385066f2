"""Exponential weights over a finite class, tuned to a known number of rounds."""

import math
from dataclasses import dataclass

from selfplay.agents.base import Briefing
from selfplay.agents.rules.exponential import Epoch, ExponentialAgent, FullRule, tuned_to


@dataclass(frozen=True)
class Forecaster(ExponentialAgent):
    """The exponentially weighted forecaster: draws one hypothesis by its weight.

    A hypothesis weighs exp(−η · its total loss), with η = √(2 ln N / n) for N hypotheses and n
    rounds. With probability 1 − β its regret is at most √(2 n ln N) + √((n/2) ln(1/β)).

    Lazaric and Munos (2009), "Hybrid stochastic-adversarial on-line learning".

    >>> sp.classify("adaptive:points=15", learner="ewf", policies="one-sided").regret < 230
    True
    """

    family = "ewf"
    plays_games = False

    def rule_for(self, epoch: Epoch, briefing: Briefing) -> FullRule:
        return epoch.full(math.sqrt(2 * epoch.log_size / tuned_to(epoch, briefing)))


@dataclass(frozen=True)
class WeightedMajority(Forecaster):
    """The forecaster's weights, charged the expected loss in place of a draw's.

    For n > 2 ln N its regret is at most √(2 n ln N), always.

    Shalev-Shwartz and Ben-David (2014), "Understanding Machine Learning", chapter 21.

    >>> outcome = sp.classify("adaptive:points=15", learner="weighted-majority")
    >>> outcome.regret < np.sqrt(2 * 4096 * np.log(30))
    np.True_
    """

    family = "weighted-majority"
