"""The learners whose guarantees rest on the Littlestone dimension, and hold for any inputs."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selfplay.agents.base import Agent, Briefing, Cost
from selfplay.agents.classifiers.base import PLAYED, LabelAgent, PointLearner, new_clock, tick
from selfplay.agents.classifiers.spaces import EMPTY, WHOLE, Spaces, spaces_of
from selfplay.agents.learner import Learner
from selfplay.common.arrays import Floats, Ints
from selfplay.kernels import inline, struct
from selfplay.kernels.maths import fill, normalise


@struct
class Follower(NamedTuple):
    spaces: Spaces
    space: Ints  # one number
    clock: Ints

    def propose(self, row: int, out: Floats) -> None:
        fill(out, 0.0)
        out[self.spaces.advice[row, self.space[0]]] = 1.0

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        for label in range(len(losses)):
            if losses[label] == 0:
                self.space[0] = self.spaces.moves[row, self.space[0], label]
        tick(self.clock, self.space[0] != EMPTY)


@dataclass(frozen=True)
class StandardOptimal(LabelAgent):
    """The Standard Optimal Algorithm: the label that leaves the most Littlestone dimension.

    If some hypothesis is always right, it makes at most Ldim mistakes, and no learner can promise
    fewer. Otherwise it stops.

    Shalev-Shwartz and Ben-David (2014), "Understanding Machine Learning", chapter 21.

    >>> sp.classify("realizable:points=15", learner="soa", policies="one-sided").mistakes <= 4
    True
    """

    family = "soa"

    def cost(self, briefing: Briefing) -> Cost:
        return Cost(spaces_of(briefing.policies).moves.nbytes)

    def learner(self, briefing: Briefing) -> Learner:
        follower = Follower(spaces_of(briefing.policies), np.array([WHOLE]), new_clock())
        return PointLearner(self.name, follower, briefing)


@inline
def count_experts(rounds: int, overrules: int, labels: int) -> float:
    """Count the ways to overrule SOA in a limited number of rounds, with any other label."""
    count, term = 0.0, 1.0
    for used in range(min(overrules, rounds) + 1):
        count += term
        term *= (labels - 1.0) * (rounds - used) / (used + 1)
    return count


@inline
def _log_sum(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high if low < high - 40 else high + math.log1p(math.exp(low - high))


@struct
class Overrulers(NamedTuple):
    """The experts, grouped by version space and overrules left: such experts act alike."""

    spaces: Spaces
    rate: float
    rounds: int
    clock: Ints
    # [overrules to spare, space]: the weight of the pasts that lead there, each counted once.
    # It is kept as a logarithm, since one that is far behind may yet win.
    logs: Floats
    masses: Floats  # the same, as numbers

    def propose(self, row: int, out: Floats) -> None:
        later = max(self.rounds - self.clock[PLAYED] - 1, 0)
        fill(out, 0.0)
        for spare in range(len(self.masses)):
            following = count_experts(later, spare, len(out))
            overruling = count_experts(later, spare - 1, len(out))
            for space in range(self.masses.shape[1]):
                advice, mass = self.spaces.advice[row, space], self.masses[spare, space]
                for label in range(len(out)):
                    out[label] += mass * (following if label == advice else overruling)
        normalise(out)

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        logs, moved, highest = self.logs, self.masses, -math.inf
        for spare in range(len(logs)):
            fill(moved[spare], -math.inf)
            for space in range(logs.shape[1]):
                for label in range(len(losses)):
                    left = spare - (label != self.spaces.advice[row, space])
                    if left >= 0 and logs[spare, space] > -math.inf:
                        after = self.spaces.moves[row, space, label]
                        arriving = logs[spare, space] - self.rate * losses[label]
                        moved[left, after] = _log_sum(moved[left, after], arriving)
                        highest = max(highest, arriving)
        for spare in range(len(logs)):
            for space in range(logs.shape[1]):
                logs[spare, space] = moved[spare, space] - highest
                self.masses[spare, space] = math.exp(logs[spare, space])
        tick(self.clock, True)


@dataclass(frozen=True)
class AgnosticLearner(Agent):
    """Agnostic online learning: exponential weights on experts that sometimes overrule SOA.

    An expert takes its own predictions for the true labels, and overrules SOA in at most Ldim
    chosen rounds. So each hypothesis has an expert that predicts as it does. For N ≈ n^Ldim
    experts, η = √(2 ln N / n), and the expected regret is at most √(2 n ln N) on any inputs.

    Ben-David, Pál and Shalev-Shwartz (2009), "Agnostic online learning".

    >>> sp.classify("noisy:points=15", learner="aol", policies="one-sided").regret < 500
    True
    """

    family = "aol"
    plays_games = False

    def cost(self, briefing: Briefing) -> Cost:
        spaces = spaces_of(briefing.policies)
        steps = spaces.moves[0].size * (spaces.dimension + 1) * (briefing.rounds or 0)
        return Cost(spaces.moves.nbytes, steps)

    def learner(self, briefing: Briefing) -> Learner:
        rounds, spaces = self.horizon(briefing), spaces_of(briefing.policies)
        experts = count_experts(rounds, spaces.dimension, briefing.policies.view.actions)
        logs = np.full((spaces.dimension + 1, spaces.advice.shape[1]), -np.inf)
        logs[-1, WHOLE] = 0
        rate = math.sqrt(2 * math.log(experts) / rounds)
        rule = Overrulers(spaces, rate, rounds, new_clock(), logs, np.exp(logs))
        return PointLearner(self.name, rule, briefing)
