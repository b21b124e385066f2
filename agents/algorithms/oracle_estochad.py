"""EStochAd for any class that has a best response, which is called its *oracle*."""

import math
from dataclasses import dataclass

from selfplay.agents.base import Briefing
from selfplay.agents.rules.exponential import BaselineRule, Epoch, ExponentialAgent, FullRule
from selfplay.agents.weights.pool import PoolTuning, PoolWeights
from selfplay.common.options import whole_number

MAX_POOL = 100_000


@dataclass(frozen=True)
class PoolingAgent(ExponentialAgent):
    version = 2
    # Tuned in self-play and against best-response, which exploits a long step or a small pool.
    step: float = 10.0
    pool: int = 512
    every: float = 4.0
    forget: float = 4.0
    share: float = 3.0

    def __post_init__(self) -> None:
        super().__post_init__()
        size = whole_number(self.pool, f"{self.family}: pool", 2, MAX_POOL)
        object.__setattr__(self, "pool", size)

    @property
    def draws(self) -> bool:
        return True

    @property
    def tuning(self) -> PoolTuning:
        return PoolTuning(self.pool, self.every, self.forget, self.share)

    def weights(self, briefing: Briefing) -> PoolWeights:
        return PoolWeights(briefing, self.tuning, explores=self.needs == "bandit")


@dataclass(frozen=True)
class OracleEStochAd(PoolingAgent):
    """Exponential weights on a pool of policies that the class's best response proposes.

    After t rounds it asks for a best response to the losses seen so far, in which round s counts
    about (s/t)^forget. It asks once more with a little noise on those losses. Each answer joins the
    pool with at least share/√t of the weight, and once there are `pool` policies it replaces the
    lightest. Then it plays every·√t rounds with η = step/√t. So n rounds take about 4√n / every
    calls.

    It is ours. Its regret against a policy is O(√n ln n) while that policy is in the pool. Its
    regret against the whole class is measured, not proved.

    >>> x = np.random.default_rng(0).random((40, 3))
    >>> game = sp.Game(loss=np.eye(2) * (1 + x[:, :1, None]), x=x)
    >>> sp.play(game, "oracle-estochad", policies="trees:1", rounds=20_000).nash_gap < 0.05
    True

    After Lazaric and Munos (2009), "Hybrid stochastic-adversarial on-line learning".
    """

    family = "oracle-estochad"

    def rule_for(self, epoch: Epoch, briefing: Briefing) -> FullRule:
        return epoch.full(self.step / math.sqrt(epoch.length))


@dataclass(frozen=True)
class BanditOracleEStochAd(PoolingAgent):
    """oracle-estochad for bandit feedback, with the loss estimates of bandit-estochad+.

    For K actions, η = step/√(K t) and γ = bias·η. The pool starts with a policy for each action.
    One that the pool seldom takes is charged too little, so the oracle proposes policies that try
    it. It is ours, and its regret is measured, not proved.

    >>> x = np.random.default_rng(0).random((40, 3))
    >>> game = sp.Game(loss=np.eye(2) * (1 + x[:, :1, None]), x=x)
    >>> sp.play(game, policies="trees:1", feedback="bandit", rounds=20_000).a
    'bandit-oracle-estochad'
    """

    family = "bandit-oracle-estochad"
    needs = "bandit"
    bias: float = 0.05

    def rule_for(self, epoch: Epoch, briefing: Briefing) -> BaselineRule:
        eta = self.step / math.sqrt(epoch.actions * epoch.length)
        return epoch.with_baseline(eta, gamma=self.bias * eta)
