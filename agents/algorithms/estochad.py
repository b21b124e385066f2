"""EStochAd as published, under full and bandit feedback."""

import math
from dataclasses import dataclass

from selfplay.agents.algorithms.exp4 import DELTA
from selfplay.agents.base import Briefing
from selfplay.agents.rules.exponential import (
    BonusRule,
    Epoch,
    EstimateRule,
    ExponentialAgent,
    FullRule,
)
from selfplay.agents.weights import Schedule
from selfplay.common.errors import unknown

BANDIT_RULES = ("exp4-ix", "exp4p")


@dataclass(frozen=True)
class EStochAd(ExponentialAgent):
    """Exponential weights, in epochs, over the policies that differ on the past inputs.

    After each t = 2^k rounds it groups the policies that act alike on the inputs so far, keeps one
    of each group, resets their weights, and plays t rounds with η = √(2 ln |H_k| / t). With i.i.d.
    inputs and any losses, its regret is O(√(d n ln n)) for a class of dimension d.

    >>> game = sp.Game(payoff=[[3, -1], [-2, 1]])
    >>> sp.play(game, "estochad", rounds=2**16).nash_gap < 0.1
    True

    Lazaric and Munos (2009), "Hybrid stochastic-adversarial on-line learning".
    """

    family = "estochad"

    def schedule(self, briefing: Briefing) -> Schedule:
        return Schedule(briefing.rounds, reset=True)

    def rule_for(self, epoch: Epoch, briefing: Briefing) -> FullRule:
        return epoch.full(math.sqrt(2 * epoch.log_size / epoch.length))


@dataclass(frozen=True)
class BanditEStochAd(ExponentialAgent):
    """EStochAd's epochs, with a high-probability Exp4 in each.

    `rule` is exp4-ix or exp4p, tuned to the epoch's length. With i.i.d. inputs and any losses,
    its regret is O(√(n K d ln(n K²))) for K actions and a class of dimension d.

    >>> game = sp.Game(payoff=[[3, -1], [-2, 1]])
    >>> sp.play(game, "bandit-estochad", feedback="bandit", rounds=2**16).nash_gap < 0.2
    True

    Lazaric and Munos (2009), "Hybrid stochastic-adversarial on-line learning".
    """

    family = "bandit-estochad"
    version = 2
    needs = "bandit"
    rule: str = "exp4-ix"

    def __post_init__(self) -> None:
        if self.rule not in BANDIT_RULES:
            raise unknown(f"rule of {self.family}", self.rule, BANDIT_RULES)

    def schedule(self, briefing: Briefing) -> Schedule:
        return Schedule(briefing.rounds, reset=True)

    def rule_for(self, epoch: Epoch, briefing: Briefing) -> EstimateRule | BonusRule:
        if self.rule == "exp4p":
            return epoch.exp4p(epoch.length, DELTA)
        eta = epoch.exp4_eta(epoch.length)
        return epoch.estimating(eta, gamma=eta / 2)
