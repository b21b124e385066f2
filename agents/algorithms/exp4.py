"""Exponential weights on importance-weighted losses. Each is tuned to the n rounds of the match."""

from dataclasses import dataclass

from selfplay.agents.base import Briefing
from selfplay.agents.rules.decay import Decaying
from selfplay.agents.rules.exponential import (
    BonusRule,
    Epoch,
    EstimateRule,
    ExponentialAgent,
    tuned_to,
)
from selfplay.common.errors import InputError

DELTA = 0.05


@dataclass(frozen=True)
class Exp4(Decaying, ExponentialAgent):
    """Hedge on unbiased loss estimates; Exp3 where there is one context.

    Charges the played action loss / p, with η = √(2 ln N / (K n)). Its expected regret is at most
    √(2 n K ln N), but a single run can be far worse.

    >>> game = sp.Game(payoff=[[3, -1], [-2, 1]])
    >>> sp.play(game, "exp4", feedback="bandit", rounds=2**16).nash_gap < 0.2
    True

    Auer, Cesa-Bianchi, Freund and Schapire (2002), "The nonstochastic multiarmed bandit problem".
    """

    family = "exp4"
    needs = "bandit"
    takes_initial = True
    eta: float | None = None

    def rule_for(self, epoch: Epoch, briefing: Briefing) -> EstimateRule:
        return epoch.estimating(
            self.given_eta(briefing) or epoch.exp4_eta(tuned_to(epoch, briefing)), gamma=0.0
        )


@dataclass(frozen=True)
class Exp4IX(Decaying, ExponentialAgent):
    """Exp4 with implicit exploration.

    Charges the played action loss / (p + γ), with η = 2γ = √(2 ln N / (K n)). Its regret is
    O(√(n K ln N)) with high probability. `decay` shrinks γ together with η.

    >>> game = sp.Game(payoff=[[3, -1], [-2, 1]])
    >>> sp.play(game, "exp4-ix", feedback="bandit", rounds=2**16).nash_gap < 0.2
    True

    Neu (2015), "Explore no more: improved high-probability regret bounds for non-stochastic
    bandits".
    """

    family = "exp4-ix"
    needs = "bandit"
    takes_initial = True
    eta: float | None = None
    gamma: float | None = None

    def rule_for(self, epoch: Epoch, briefing: Briefing) -> EstimateRule:
        eta = self.given_eta(briefing) or epoch.exp4_eta(tuned_to(epoch, briefing))
        return epoch.estimating(eta, self.gamma or eta / 2)


@dataclass(frozen=True)
class Exp4P(ExponentialAgent):
    """Exp4 with uniform exploration and a confidence bonus.

    Plays each action with probability at least p₀ = √(ln N / (K n)), and multiplies a policy's
    weight by exp(p₀/2 · (estimated gain + √(ln(N/δ) / (K n)) / p)), where p is the probability of
    its action. Its regret is at most 6 √(n K ln(N/δ)) with probability 1 − δ.

    >>> game = sp.Game(payoff=[[3, -1], [-2, 1]])
    >>> sp.play(game, "exp4p", feedback="bandit", rounds=2**16).nash_gap < 0.2
    True

    Beygelzimer, Langford, Li, Reyzin and Schapire (2011), "Contextual bandit algorithms with
    supervised learning guarantees".
    """

    family = "exp4p"
    version = 2
    needs = "bandit"
    takes_initial = True
    delta: float = DELTA

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.delta >= 1:
            raise InputError(f"exp4p: delta must lie between 0 and 1, not {self.delta:g}.")

    def rule_for(self, epoch: Epoch, briefing: Briefing) -> BonusRule:
        return epoch.exp4p(tuned_to(epoch, briefing), self.delta)
