"""Weights over thresholds, piecewise policies and stumps: where each epoch cuts the features."""

import math
from collections.abc import Iterator

import numpy as np

from selfplay.agents.base import Cost
from selfplay.agents.weights.base import Schedule, Weights
from selfplay.agents.weights.forest import Forest, new_forest
from selfplay.agents.weights.grammar import grammar_of, most_terms
from selfplay.agents.weights.past import Seen, new_inputs, new_ledger, widened
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.games.policies.piecewise import Piecewise
from selfplay.games.strategy import Steps, Strategy

MAX_TERMS = 5_000_000
WORTH_COMPILING = 2**16  # updates of a tree, from which on a grammar gets code of its own


class OrderedWeights(Weights):
    def __init__(self, policies: Piecewise, schedule: Schedule) -> None:
        self.policies, self.schedule = policies, schedule
        self.grid, self.actions = policies.view.grid, policies.view.actions
        # A finite class is its own cover.
        self.on_inputs = self.grid.continuous and bool(schedule.reset or schedule.cover)
        levels = max(len(self.grid.features[axis]) for axis in policies.axes)
        self.switches = policies.switches if self.on_inputs else min(policies.switches, levels - 1)
        self.past: list[Steps] = []

    def cost(self) -> Cost:
        policies, schedule = self.policies, self.schedule
        terms = most_terms(self.actions, self.switches)
        if terms > MAX_TERMS:
            raise InputError(
                f"{policies.name} with {self.actions} actions needs up to {terms:,} "
                f"multiplications per node of its segment tree, and the limit is {MAX_TERMS:,}. "
                "Use fewer switches, or tabular."
            )
        if self.on_inputs:
            cells = len(policies.axes) * schedule.inputs_at(schedule.last_epoch)
        else:
            cells = sum(len(self.grid.features[axis]) for axis in policies.axes)
        kinds = self.actions + self.switches * self.actions**2
        return Cost(memory=cells * 8 * (4 * kinds + 12 * self.actions))

    @property
    def has_pending(self) -> bool:
        return bool(self.forest.has_pending[0])

    def begin_epoch(self, played: int) -> float:
        if played:
            self.past = self._tally()
        if not self.on_inputs:
            self._cut_at_levels(played)
        elif self.schedule.reset:
            self._cut_between_inputs(played)
        else:
            self._cut_at_cover(played)
        return math.log(self.policies.count_on(self.forest.trees[:, 2].tolist()))

    def _plant(self, cuts: list[Floats]) -> None:
        vars(self).pop("forest", None)
        built_in = (self.schedule.rounds or math.inf) * len(cuts) >= WORTH_COMPILING
        grammar = grammar_of(self.actions, self.switches, self.policies.one_sided, built_in)
        self.forest = new_forest(grammar, self.policies.axes, cuts, self.actions)

    def _cut_at_levels(self, played: int) -> None:
        axes = self.policies.axes
        if not played:
            self.memory = Seen(np.full(self.grid.size, self.schedule.all_seen))
        if self.schedule.reset:
            self._plant([_midpoints(self.grid.points[self.memory.cells, axis]) for axis in axes])
        else:
            totals = self.forest.totals if played else 0
            self._plant([self.grid.features[axis].cuts for axis in axes])
            self.forest.totals[:] = totals

    def _cut_between_inputs(self, played: int) -> None:
        axes = self.policies.axes
        self.memory = widened(self.memory, 2 * played) if played else new_inputs(axes, 1)
        self._plant([_midpoints(inputs[:played]) for inputs in self.memory.points])

    def _cut_at_cover(self, played: int) -> None:
        """Cut at the first inputs themselves. Those cuts nest, so the ledger serves every epoch."""
        if played > self.schedule.last_epoch:  # a live player goes on with the last cuts
            kept = self.forest.totals
            self._plant([steps.cuts for steps in self._steps(kept)])
            self.forest.totals[:] = kept
            return
        if not played:
            needed = self.schedule.inputs_at(self.schedule.last_epoch)
            room = 1 << (needed - 1).bit_length()  # so that it fills just as an epoch ends
            self.memory = new_ledger(self.policies.axes, room, self.actions)
            self.arrivals = self.memory.inputs.points
        points, sums = self.memory.inputs.points, self.memory.sums
        if played == points.shape[1]:
            self.arrivals, order = points.copy(), points.argsort(kind="stable")
            points[:] = np.take_along_axis(points, order, axis=1)
            sums[:] = np.take_along_axis(sums, order[..., None], axis=1)
        self._plant(
            [np.unique(row[: self.schedule.inputs_at(played)])[1:] for row in self.arrivals]
        )
        for k, totals in enumerate(self._steps(self.forest.totals)):
            cells = totals.cuts.searchsorted(points[k, :played], side="right")
            np.add.at(totals.values, cells, sums[k, :played])
        if played == self.schedule.last_epoch:  # no partition follows, so nothing need be noted
            self.memory = new_ledger((), 0, self.actions)

    def at_rate(self, rate: float) -> Forest:
        return self.forest._replace(rate=rate)

    def _steps(self, per_cell: Floats) -> Iterator[Steps]:
        for axis, start, cells, _ in self.forest.trees.tolist():
            stop = start + cells
            yield Steps(axis, self.forest.starts[start + 1 : stop], per_cell[start:stop])

    def _tally(self) -> list[Steps]:
        """The weighted sum of all the policies counted so far, tree by tree."""
        tally = []
        for axis, cuts, jumps in self._steps(self.forest.jumps):
            used = np.flatnonzero(np.abs(jumps[1:]) @ np.ones(self.actions))
            tally.append(Steps(axis, cuts[used], jumps[np.append(0, used + 1)].cumsum(0)))
        if self.has_pending:
            tally = list(map(Steps.plus, tally, self._steps(self.forest.mixed)))
        return list(map(Steps.plus, self.past, tally)) if self.past else tally

    def frequencies(self) -> Strategy:
        tally = self._tally()
        mass = sum(steps.values[0].sum() for steps in tally)
        return Strategy.of_steps(self.grid, tuple(steps.scaled(1 / mass) for steps in tally))

    def latest(self) -> Strategy:
        return Strategy.of_steps(self.grid, tuple(self._steps(self.forest.latest)))


def _midpoints(inputs: Floats) -> Floats:
    distinct = np.unique(inputs)
    middles = distinct[:-1] / 2 + distinct[1:] / 2
    return np.where(middles > distinct[:-1], middles, distinct[1:])  # neighbouring floats have none
