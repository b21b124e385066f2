"""Exponential weights under full information."""

import math
from dataclasses import dataclass

from selfplay.agents.base import Briefing
from selfplay.agents.rules.decay import Decaying
from selfplay.agents.rules.exponential import Epoch, ExponentialAgent, FullRule


@dataclass(frozen=True)
class Hedge(Decaying, ExponentialAgent):
    """Exponential weights on all past losses.

    Draws a policy with probability ∝ exp(−η · its total loss). After each t = 2^k rounds it sets
    η = √(8 ln N / t), for N policies, unless `eta` fixes η. Its regret is O(√(n ln N)).
    With `explore`, that η is Exp4's, √(2 ln N / (K t)). In a continuous game, its policies switch
    at bin edges.

    >>> game = sp.Game(loss=[[0], [1]])  # the second action always loses 1
    >>> sp.Match(game, "hedge:eta=0.5", rounds=2).advance().latest_a  # in the ratio e : 1
    array([0.73105858, 0.26894142])

    Freund and Schapire (1997), "A decision-theoretic generalization of on-line learning and an
    application to boosting".
    """

    family = "hedge"
    takes_initial = True
    takes_explore = True
    adapts_step = True
    eta: float | None = None

    def rule_for(self, epoch: Epoch, briefing: Briefing) -> FullRule:
        tuned = math.sqrt(8 * epoch.log_size / epoch.length)
        tuned = epoch.exp4_eta(epoch.length) if briefing.estimated else tuned
        return epoch.full(self.given_eta(briefing) or tuned)
