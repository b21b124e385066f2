"""Our EStochAd: a smaller partition, and no resets."""

import math
from dataclasses import dataclass

from selfplay.agents.base import Briefing
from selfplay.agents.rules.exponential import (
    BaselineRule,
    Epoch,
    ExponentialAgent,
    FullRule,
    usual_cover,
)
from selfplay.agents.weights import Schedule


@dataclass(frozen=True)
class _Carrying(ExponentialAgent):
    """Carries the losses from each epoch into the next."""

    takes_initial = True
    cover: float | None = None

    def schedule(self, briefing: Briefing) -> Schedule:
        return Schedule(briefing.rounds, cover=self.cover or usual_cover(briefing))


@dataclass(frozen=True)
class EStochAdPlus(_Carrying):
    """EStochAd that partitions on about √t inputs and never forgets a loss.

    After each t = 2^k rounds it keeps one policy for each way of acting on the first cover·√t
    inputs, weighs each by all its past losses, and sets η = step·√(ln |H_k| / t). A finite class
    is kept whole. Memory grows as √n. It is ours. With i.i.d. inputs and any losses, its
    regret is O(√(d n ln n) + d √n ln n) for a class of dimension d. The proof is in
    docs/background/theory.md.

    >>> game = sp.Game(payoff=[[3, -1], [-2, 1]])
    >>> sp.play(game, "estochad+", rounds=2**16).nash_gap < 0.1
    True

    After Lazaric and Munos (2009), "Hybrid stochastic-adversarial on-line learning".
    """

    family = "estochad+"
    version = 2
    # The published step. A longer one lowers the gap in self-play, but opponents can exploit it.
    step: float = math.sqrt(2)

    def rule_for(self, epoch: Epoch, briefing: Briefing) -> FullRule:
        return epoch.full(self.step * math.sqrt(epoch.log_size / epoch.length))


@dataclass(frozen=True)
class BanditEStochAdPlus(_Carrying):
    """estochad+ for bandit feedback, with variance-reduced Exp4-IX loss estimates.

    It charges each action (I·loss − b·(I − p)) / (p + γ), where I is 1 if it was played and p is
    its probability. The baseline b is the epoch's mean loss, but at most (p + γ)/η, and it leaves
    the estimate's mean as it is. η = step·√(ln |H_k| / (K t)) and γ = bias·η. It is ours, and its
    regret is measured, not proved.

    >>> game = sp.Game(payoff=[[3, -1], [-2, 1]])
    >>> sp.play(game, "bandit-estochad+", feedback="bandit", rounds=2**16).nash_gap < 0.2
    True

    After Lazaric and Munos (2009), and Neu (2015), "Explore no more".
    """

    family = "bandit-estochad+"
    needs = "bandit"
    # A longer step or less bias lowers the median gap a little, and raises the worst of many seeds.
    # This one is about the published step, so best-response gains little from it.
    step: float = 1.5
    bias: float = 0.05

    def rule_for(self, epoch: Epoch, briefing: Briefing) -> BaselineRule:
        eta = self.step * math.sqrt(epoch.log_size / (epoch.actions * epoch.length))
        return epoch.with_baseline(eta, gamma=self.bias * eta)
