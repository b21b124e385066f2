"""Exponential weights over the tabular class: every map from signals to actions.

A *signal* is the part of the context that the player sees. A policy's loss is a sum over signals,
so its weight is a product over them. One row of action weights for each signal therefore represents
all actions^signals policies exactly.
"""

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
        """Set up the epoch's policies, and return ln(their number) for the learning rate."""
        view = self.view
        if not played:
            self.memory = Seen(np.full(view.grid.size, self.schedule.all_seen))
            shape = (view.signal_count, view.actions)
            self.array = new_array(Actions.of(view.signals), shape, view.actions)
        if self.schedule.all_seen:
            # Under exact feedback every signal is updated in every round. Each is then a separate
            # problem, so the learning rate is tuned to the actions of just one.
            if self.schedule.reset:
                self.array.totals[:] = 0
            return math.log(view.actions)
        if not self.schedule.reset:
            return view.signal_count * math.log(view.actions)
        seen = view.signals[self.memory.cells]
        # Keep one policy for each way of acting on the signals seen so far. These policies take
        # action 0 at every other signal: an infinite total loss gives an action no weight.
        self.array.totals[:, 0] = 0
        self.array.totals[:, 1:] = np.inf
        self.array.totals[seen] = 0
        return np.count_nonzero(np.bincount(seen)) * math.log(view.actions)

    def at_rate(self, rate: float) -> WeightArray:
        """Return the weights at this learning rate, with any prior included.

        A prior p is stored as an extra total loss of −ln(p) / rate, since exp(−rate · that) = p. So
        it must be adjusted whenever the rate changes.
        """
        prior, totals = self.schedule.prior, self.array.totals
        if prior is not None:
            totals[prior == 0] = np.inf
            totals[prior > 0] -= np.log(prior[prior > 0]) * (1 / rate - 1 / self.last_rate)
            self.last_rate = rate
        return super().at_rate(rate)
