"""Weights over policies that are listed one by one: finite classes, and halfspaces."""

import math
from typing import Any

import numpy as np

from selfplay.agents.base import Cost
from selfplay.agents.choices import all_choices, lines, lookup, shape_of, strategy_of
from selfplay.agents.weights.array import ArrayWeights, new_array
from selfplay.agents.weights.base import Schedule, with_actions
from selfplay.agents.weights.past import Ledger, Seen, new_inputs, new_ledger, widened
from selfplay.common.arrays import Floats
from selfplay.games.policies.halfspaces.lines import separating_lines
from selfplay.games.policies.listed import Listed
from selfplay.games.strategy import Strategy

BYTES_PER_LINE = 200  # at the peak, while the lines are being found
BYTES_PER_ROUND = 48  # in the ledger


class ListedWeights(ArrayWeights):
    def __init__(self, policies: Listed, schedule: Schedule) -> None:
        self.policies, self.view, self.schedule = policies, policies.view, schedule

    def cost(self) -> Cost:
        steps = self.policies.count * (self.schedule.rounds or 0)
        return Cost(24 * self.policies.table.size, steps)

    def begin_epoch(self, played: int) -> float:
        if not played:
            self.memory = Seen(np.full(self.view.grid.size, self.schedule.all_seen))
            shape = (1, self.policies.count)
            self.array = new_array(lookup(self.policies.table), shape, self.view.actions)
        if not self.schedule.reset:
            return math.log(self.policies.count)
        # The first policy of each group represents it, and the others weigh nothing.
        behaviours = self.policies.table[:, self.memory.cells]
        representatives = np.unique(behaviours, axis=0, return_index=True)[1]
        self.array.totals[0] = np.inf
        self.array.totals[0, representatives] = 0
        return math.log(len(representatives))


class LineWeights(ArrayWeights):
    """Halfspaces in a continuous game: one line for each way of splitting the inputs."""

    def __init__(self, policies: Any, schedule: Schedule) -> None:
        self.policies, self.view, self.schedule = policies, policies.view, schedule
        self.past_lines, self.past_tally = np.empty((0, 3)), np.empty(0)
        self.explored = np.zeros(2)  # outlasts the epochs

    def cost(self) -> Cost:
        schedule = self.schedule
        partitioned = schedule.reset or schedule.cover
        count = schedule.inputs_at(schedule.last_epoch) ** 2 if partitioned else self.policies.count
        rounds = schedule.rounds or 0
        history = BYTES_PER_ROUND * rounds if schedule.cover else 0
        return Cost(BYTES_PER_LINE * count + history, count * rounds)

    def begin_epoch(self, played: int) -> float:
        if self.schedule.reset or self.schedule.cover:
            if played:
                self.past_lines, self.past_tally = self._all_drawn()
            self._partition(played)
        elif not played:
            self.memory = Seen(np.full(self.view.grid.size, self.schedule.all_seen))
            self._weigh(all_choices(self.policies))
        return math.log(self.array.totals.size)

    def _weigh(self, choices: Any) -> None:
        array = new_array(choices, shape_of(choices, self.view), self.view.actions)
        self.array = array._replace(explored=self.explored)

    def _partition(self, played: int) -> None:
        axes, reset = self.policies.axes, self.schedule.reset
        if reset:
            self.memory = widened(self.memory, 2 * played) if played else new_inputs(axes, 1)
        elif not played:
            self.memory = new_ledger(axes, 1, self.view.actions)
        else:  # room for every round, since a line can pass between any two inputs
            sums = np.pad(self.memory.sums, [(0, 0), (0, played), (0, 0)])
            self.memory = Ledger(widened(self.memory.inputs, 2 * played), sums)
        points = (self.memory if reset else self.memory.inputs).points[:, :played].T
        partitioned = points[: self.schedule.inputs_at(played)]
        self._weigh(lines(axes, separating_lines(partitioned) if played else np.zeros((1, 3))))
        if not reset:
            self._replay(points, self.memory.sums[0, :played])

    def _replay(self, points: Floats, losses: Floats) -> None:
        u, v, c = np.ascontiguousarray(self.array.choices.lines.T)
        for (x, y), (loss_of_0, loss_of_1) in zip(points, losses, strict=True):
            self.array.totals[0] += np.where(u * x + v * y > c, loss_of_1, loss_of_0)

    def _all_drawn(self) -> tuple[Floats, Floats]:
        drawn = np.flatnonzero(self.array.tally[0])
        return (
            np.concatenate([self.past_lines, self.array.choices.lines[drawn]]),
            np.concatenate([self.past_tally, self.array.tally[0, drawn]]),
        )

    def frequencies(self) -> Strategy:
        drawn, tally = self._all_drawn()
        if len(drawn):
            played = strategy_of(
                lines(self.policies.axes, drawn), self.view, tally[None] / tally.sum()
            )
        else:
            played = self.latest()
        return with_actions(played, self.explored / (self.explored.sum() + tally.sum()))
