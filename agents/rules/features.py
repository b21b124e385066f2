"""Learners that choose an action directly from the features, whatever their policy class.

The class is then only the benchmark for their regret. Their rule is a struct with the methods
`propose(seen, out)`, which writes each action's probability and changes nothing, and `observe(seen,
strategy)`, which learns from the round after playing `strategy`.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.base import Agent, Briefing, Cost
from selfplay.agents.choices import to_shares
from selfplay.agents.learner import Learner, Observation, before_play
from selfplay.common.arrays import Floats, Ints
from selfplay.games.contexts import View
from selfplay.games.solving.slices import Slices
from selfplay.games.strategy import Strategy
from selfplay.kernels import struct
from selfplay.kernels.maths import Bits, choose, copy, natural, total


@struct
class FeaturePlayer(NamedTuple):
    rule: Any
    signals: Ints  # [cell]
    cells: Ints  # with `points`, a Survey's
    points: Floats
    rounds: Ints  # one number: how many are over
    played: Floats  # [action]: the strategy that was last played
    tally: Floats  # [signal, action]
    frequencies: Floats
    latest: Floats  # [point, action]

    def act(self, seen: Observation, bits: Bits, weight: float) -> Any:
        self.rule.propose(seen, self.played)
        action = choose(self.played, total(self.played), bits)
        self.tally[natural(self.signals[seen.cell]), action] += weight
        return action

    def play_mix(self, seen: Observation, weight: float, out: Floats) -> None:
        self.rule.propose(seen, self.played)
        copy(self.played, out)
        tally = self.tally[natural(self.signals[seen.cell])]
        for action in range(len(out)):
            tally[action] += weight * out[action]

    def mix(self, seen: Observation, out: Floats) -> None:
        self.rule.propose(seen, out)

    def learn(self, seen: Observation) -> None:
        self.rule.observe(seen, self.played)
        self.rounds[0] = seen.t

    def prepare(self) -> None:
        pass

    def publish(self) -> None:
        to_shares(self.tally, self.frequencies)
        for point in range(len(self.cells)):
            seen = before_play(self.rounds[0] + 1, natural(self.cells[point]), self.points[point])
            self.rule.propose(seen, self.latest[point])


class Survey:
    """The points at which a learner that reads x is queried for its last iterate.

    There is one for each signal (for a bin, its midpoint), followed by the midpoints of any
    `slices`.
    """

    def __init__(self, view: View, slices: Slices | None) -> None:
        self._view, self._slices = view, slices
        self.cells, self.points = view.first_cells, view.grid.points[view.first_cells]
        if slices:
            self._sliced = replace(view, grid=slices.grid)
            firsts = self._sliced.first_cells
            self.cells = np.concatenate([self.cells, slices.bins[firsts]])
            self.points = np.concatenate([self.points, slices.grid.points[firsts]])

    def strategy(self, answers: Floats) -> Strategy:
        """From the answers, shaped [point, action]."""
        means = answers.take(self._view.signals, axis=0)
        if not self._slices:
            return Strategy(means)
        on_slices = answers[self._view.signal_count + self._sliced.signals]
        return Strategy(means, slices=on_slices / self._slices.in_a_bin)


class FeatureLearner(Learner):
    """Its frequencies are what it played at each signal of `view`, or in each bin."""

    def __init__(self, rule: Any, view: View, slices: Slices | None = None) -> None:
        self._survey = survey = Survey(view, slices)
        points = np.where(np.isin(np.arange(survey.points.shape[1]), view.seen), survey.points, 0.0)
        tally, frequencies = (np.zeros((view.signal_count, view.actions)) for _ in range(2))
        rounds, played = np.zeros(1, dtype=np.int64), np.zeros(view.actions)
        latest = np.zeros((len(points), view.actions))
        self.player = FeaturePlayer(
            rule, view.signals, survey.cells, points, rounds, played, tally, frequencies, latest
        )

    def advance(self, played: int) -> None:
        if not played:
            self.install(self.player)

    def frequencies(self) -> Strategy:
        return Strategy(self.player.frequencies.take(self.player.signals, axis=0))

    def latest(self) -> Strategy:
        return self._survey.strategy(self.player.latest)


@dataclass(frozen=True)
class FeatureAgent(Agent):
    reads_x = True
    leaves_class = True

    @abstractmethod
    def rule(self, briefing: Briefing) -> Any: ...

    def cost(self, briefing: Briefing) -> Cost:
        return features_cost(briefing)

    def learner(self, briefing: Briefing) -> Learner:
        return FeatureLearner(self.rule(briefing), briefing.view, briefing.slices)


def features_cost(briefing: Briefing) -> Cost:
    view = briefing.view
    return Cost(memory=8 * view.signal_count * (5 * view.actions + len(view.grid.features)))
