"""Estimate the loss matrix, and play the equilibrium of its optimistic confidence bound."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selfplay.agents.algorithms.regret_matching import Regrets
from selfplay.agents.base import Agent, Briefing, Cost
from selfplay.agents.learner import Learner, Observation
from selfplay.agents.rules.features import FeatureLearner
from selfplay.agents.user.asks import require_opponent
from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.kernels import struct
from selfplay.kernels.maths import fill, natural


@struct
class Optimism(NamedTuple):
    """The matrices are shaped [signal, other's action, own action]."""

    c: float  # or NaN, for one that follows the noise
    signals: Ints  # [cell]
    visits: Floats
    means: Floats
    doubts: Floats  # 1 / √visits
    scatter: Floats  # the sum of the squared prediction errors, and their number
    ours: Regrets  # two regret minimisers, whose self-play solves the optimistic matrix
    theirs: Regrets
    our_losses: Floats  # [own action], scratch
    their_losses: Floats

    def propose(self, seen: Observation, out: Floats) -> None:
        self.ours.propose(natural(self.signals[seen.cell]), out)

    def observe(self, seen: Observation, strategy: Floats) -> None:
        row = natural(self.signals[seen.cell])
        entry = row, natural(seen.opponent_action), natural(seen.action)
        self.visits[entry] += 1
        miss = seen.loss - self.means[entry]
        self.means[entry] += miss / self.visits[entry]
        self.doubts[entry] = 1 / math.sqrt(self.visits[entry])
        self.scatter[0] += miss * (seen.loss - self.means[entry])
        self.scatter[1] += self.visits[entry] > 1
        self.solve_on(row, self.bonus(seen.t))

    def bonus(self, t: int) -> float:
        if not math.isnan(self.c):
            return self.c
        deviation = math.sqrt(self.scatter[0] / max(self.scatter[1], 1.0))
        # It grows for ever, if slowly, so that an unlucky entry is not written off for good.
        return max(1.0, 2 * deviation) * math.sqrt(max(1.0, math.log(t) / 12))

    def solve_on(self, row: int, c: float) -> None:
        """One alternating step of predictive regret matching+."""
        ours, theirs = self.ours.weights[row], self.theirs.weights[row]
        means, doubts = self.means[row], self.doubts[row]
        fill(self.our_losses, 0.0)
        for other in range(len(theirs)):
            for action in range(len(ours)):
                self.our_losses[action] += theirs[other] * (
                    means[other, action] - c * doubts[other, action]
                )
        self.ours.observe(row, ours, self.our_losses, 0)
        fill(self.their_losses, 0.0)
        for other in range(len(theirs)):
            for action in range(len(ours)):
                self.their_losses[other] -= ours[action] * (
                    means[other, action] - c * doubts[other, action]
                )
        self.theirs.observe(row, theirs, self.their_losses, 0)


@dataclass(frozen=True)
class Ucb(Agent):
    """The minimax strategy of an optimistic estimate of the loss matrix (UCB).

    It needs to see the opponent's action. An entry that came up n times counts as its mean loss
    less c/√n, and one step of predictive regret matching+ a round follows that matrix's
    equilibrium. By default c is 0 if a single look shows an entry exactly, and otherwise about 1.

    >>> game = sp.Game(payoff=[[3, -1], [-2, 1]])
    >>> sp.play(game, "ucb", feedback="informed", rounds=1000).latest_gap < 1e-6
    True

    O'Donoghue, Lattimore and Osband (2021), "Matrix games with bandit feedback", whose larger
    bonus has a proof of its regret.
    """

    family = "ucb"
    reads_moves = True
    needs = "bandit"
    c: float | None = None

    def cost(self, briefing: Briefing) -> Cost:
        require_opponent(briefing, f"{self.name} learns from the opponent's actions")
        policies, view = briefing.policies, briefing.policies.view
        if not policies.per_signal:
            raise InputError(
                f"{self.name} needs the class tabular or constant, not {policies.name}."
            )
        if briefing.opponent_view and not view.can_tell(briefing.opponent_view):
            raise InputError(
                f"{self.name} assumes one payoff matrix for each context that it sees. That does "
                "not hold here, because the opponent sees more of the context. Use "
                "bandit-estochad+."
            )
        return Cost(
            memory=8 * view.signal_count * (3 * briefing.opponent_actions + 8) * view.actions
        )

    def learner(self, briefing: Briefing) -> Learner:
        view, others = briefing.policies.view, briefing.opponent_actions
        varies = briefing.noisy or briefing.inputs_unknown or view.signal_count < view.grid.size
        shape = view.signal_count, others, view.actions
        ours, theirs = (
            Regrets(True, True, np.zeros(size), np.full(size, 1 / size[1]))
            for size in (shape[::2], shape[:2])
        )
        rule = Optimism(
            self.c or (math.nan if varies else 0.0),
            view.signals,
            visits=np.zeros(shape),
            means=np.zeros(shape),  # the least that a loss can be
            doubts=np.ones(shape),
            scatter=np.zeros(2),
            ours=ours,
            theirs=theirs,
            our_losses=np.zeros(view.actions),
            their_losses=np.zeros(others),
        )
        return FeatureLearner(rule, view)
