"""Learners that predict with only the hypotheses that have made the fewest mistakes.

At a high enough learning rate, exponential weights are uniform on those hypotheses. So these
learners read Hedge's probabilities, work on every class that Hedge does, and are as fast.
"""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from selfplay.agents.algorithms.hedge import Hedge
from selfplay.agents.base import Briefing, Cost
from selfplay.agents.classifiers.base import LabelAgent, PointLearner, new_clock, tick
from selfplay.agents.learner import Handle, Learner, Observation, before_play
from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.games.policies.tabular import Tabular
from selfplay.kernels import struct
from selfplay.kernels.maths import fill

# Of N hypotheses, a leader has a share of at least 1/N, and the rest at most N·exp(−STEEP) in all.
STEEP = 400.0
SUPPORTED = math.exp(-STEEP / 2)
MAX_HYPOTHESES = 10**80  # so that SUPPORTED lies between the two
_TIE = 1 + 1e-12


@struct
class Vote(NamedTuple):
    hedge: Handle
    points: Floats  # [row, feature]
    by_majority: bool  # or else for the first label that any leader gives
    must_fit: bool
    clock: Ints
    support: Floats  # [label], scratch

    def propose(self, row: int, out: Floats) -> None:
        support, chosen = self.support, 0
        self.hedge.mix(before_play(0, row, self.points[row]), support)
        for label in range(1, len(out)):
            outvotes = self.by_majority and support[label] > support[chosen] * _TIE
            if outvotes or support[chosen] < SUPPORTED:
                chosen = label
        fill(out, 0.0)
        out[chosen] = 1.0

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        right = 1.0
        if self.must_fit:
            self.hedge.mix(before_play(0, row, self.points[row]), self.support)
            right = 0.0
            for label in range(len(losses)):
                right += self.support[label] * (1 - losses[label])
        tick(self.clock, right >= SUPPORTED)
        self.hedge.learn(
            Observation(0, row, self.points[row], 0, losses[0], losses, -1, True, False)
        )


@dataclass(frozen=True)
class Voter(LabelAgent):
    by_majority: ClassVar[bool] = False
    must_fit: ClassVar[bool] = True

    def cost(self, briefing: Briefing) -> Cost:
        # A table's weights factor by input, so its size does not matter.
        if not isinstance(briefing.policies, Tabular) and briefing.policies.count > MAX_HYPOTHESES:
            raise InputError(
                f"{self.name} takes at most {MAX_HYPOTHESES:.0e} hypotheses, and "
                f"{briefing.policies.name} has more on these inputs. Allow fewer switches."
            )
        return Hedge().cost(briefing)

    def learner(self, briefing: Briefing) -> Learner:
        hedge, view = Hedge(eta=STEEP).learner(briefing), briefing.policies.view
        hedge.advance(0)  # with a fixed rate, one epoch serves for ever
        points, support = view.grid.points, np.zeros(view.actions)
        vote = Vote(hedge.handle, points, self.by_majority, self.must_fit, new_clock(), support)
        return PointLearner(self.name, vote, briefing, helper=hedge)


@dataclass(frozen=True)
class Consistent(Voter):
    """Predicts with a hypothesis that has been right so far.

    Where those disagree it takes the first label. If one of N hypotheses is always right, it
    makes at most N − 1 mistakes. Otherwise it stops.

    Shalev-Shwartz and Ben-David (2014), "Understanding Machine Learning", chapter 21.

    >>> sp.classify([1, 2, 3, 4], [1, 1, 1, 0], learner="consistent", policies="one-sided").mistakes
    3
    """

    family = "consistent"


@dataclass(frozen=True)
class Halving(Voter):
    """Predicts by majority of the hypotheses that have been right so far.

    If one of N hypotheses is always right, it makes at most log₂ N mistakes. Otherwise it stops.

    Shalev-Shwartz and Ben-David (2014), "Understanding Machine Learning", chapter 21.

    >>> outcome = sp.classify("realizable:points=127", learner="halving", policies="one-sided")
    >>> outcome.mistakes <= 7
    True
    """

    family = "halving"
    by_majority = True


@dataclass(frozen=True)
class OnlineERM(Voter):
    """Predicts with a hypothesis that has made the fewest mistakes so far.

    Where those disagree it takes the first label. With i.i.d. inputs and labels its regret is
    O(√(d n ln n)) for a class of dimension d. An adversary can make it err in every round.

    Lazaric and Munos (2009), "Hybrid stochastic-adversarial on-line learning".

    >>> sp.classify("noisy", learner="erm").regret < 50
    True
    """

    family = "erm"
    must_fit = False
