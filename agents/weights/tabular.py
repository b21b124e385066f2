"""Weights over all the tables from signals to actions. They factor, signal by signal."""

import math

import numpy as np

from selfplay.agents.base import Cost
from selfplay.agents.choices import Actions
from selfplay.agents.weights.array import ArrayWeights, WeightArray, new_array
from selfplay.agents.weights.base import Schedule
from selfplay.agents.weights.past import Seen
from selfplay.games.policies.tabular import Tabular


class TabularWeights(ArrayWeights):
    light = True

    def __init__(self, policies: Tabular, schedule: Schedule) -> None:
        self.view, self.schedule = policies.view, schedule
        self.last_rate = math.inf

    def cost(self) -> Cost:
        return Cost(memory=40 * self.view.signal_count * self.view.actions)

    def begin_epoch(self, played: int) -> float:
        view = self.view
        if not played:
            self.memory = Seen(np.full(view.grid.size, self.schedule.all_seen))
            shape = (view.signal_count, view.actions)
            self.array = new_array(Actions.of(view.signals), shape, view.actions)
        if self.schedule.all_seen:  # each signal then comes up in every round, as if it were alone
            if self.schedule.reset:
                self.array.totals[:] = 0
            return math.log(view.actions)
        if not self.schedule.reset:
            return view.signal_count * math.log(view.actions)
        seen = view.signals[self.memory.cells]
        # Where nothing was seen, every representative takes action 0.
        self.array.totals[:, 0] = 0
        self.array.totals[:, 1:] = np.inf
        self.array.totals[seen] = 0
        return np.count_nonzero(np.bincount(seen)) * math.log(view.actions)

    def at_rate(self, rate: float) -> WeightArray:
        """A prior p enters the totals as a loss of −ln(p) / rate, so it changes with the rate."""
        prior, totals = self.schedule.prior, self.array.totals
        if prior is not None:
            totals[prior == 0] = np.inf
            totals[prior > 0] -= np.log(prior[prior > 0]) * (1 / rate - 1 / self.last_rate)
            self.last_rate = rate
        return super().at_rate(rate)
