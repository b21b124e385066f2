"""Policies that switch action a few times along one feature: thresholds and their kin."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.games.contexts import Contexts
from selfplay.games.policies.base import Dimension, ListableClass
from selfplay.games.policies.polytopes import Flows
from selfplay.games.policies.wording import action_name, below, cut_before

WORTH_COMPILING = 500  # rows


@dataclass(frozen=True, eq=False)
class Piecewise(ListableClass):
    """At most `switches` switches along any one of `axes`.

    With `one_sided`, the only switch is from action 1 below the cut to action 0 from it on.
    """

    axes: tuple[int, ...]
    switches: int
    one_sided: bool = False

    @property
    def key(self) -> str:
        return f"piecewise {self.axes} {self.switches} {self.one_sided}"

    @property
    def cut_axes(self) -> tuple[int, ...]:
        return self.axes if self.view.grid.continuous else ()

    def polytope(self) -> Flows:
        return Flows(self.view, self.axes, self.switches, self.one_sided)

    def allows(self, before: int, after: int) -> bool:
        """Whether a policy may switch from one action to the other."""
        return (before, after) == (1, 0) if self.one_sided else before != after

    def count_on(self, levels: list[int]) -> int:
        """The number of policies when each axis has so many levels. Constants count once."""
        actions = self.view.actions
        if self.one_sided:
            return levels[0] + 1
        return actions + sum(
            math.comb(size - 1, switches) * actions * int((actions - 1) ** switches)
            for size in levels
            for switches in range(1, min(self.switches, size - 1) + 1)
        )

    @property
    def count(self) -> int:
        return self.count_on([len(self.view.grid.features[axis]) for axis in self.axes])

    @property
    def dimension(self) -> Dimension:
        actions, grid = self.view.actions, self.view.grid
        if actions == 1 or self.one_sided:
            return Dimension(int(actions > 1), actions, exact=True)
        if len(self.axes) > 1:
            # To shatter d points, the labellings of d points must number at least 2^d.
            points = 1
            while self.count_on([points + 1] * len(self.axes)) >= 2 ** (points + 1):
                points += 1
            return Dimension(points, actions, exact=False)
        # On more points, some choice between two actions at each switches at every step.
        points = self.switches + 1
        levels = points if grid.continuous else len(grid.features[self.axes[0]])
        return Dimension(min(points, levels), actions, exact=True)

    def least_cost(self, costs: Floats) -> Floats:
        grid = self.view.grid
        if not grid.is_product and costs.dtype == np.float64 and grid.size >= WORTH_COMPILING:
            return self.least_swept(costs, self._ranks)
        along = [self.least_along(self.along(costs, axis)) for axis in self.axes]
        least: Floats = np.min(along, axis=0)
        return least

    @cached_property
    def _ranks(self) -> Ints:
        return np.array([self.view.grid.ranks(axis) for axis in self.axes])

    def least_swept(self, costs: Floats, ranks: Ints | None = None) -> Floats:
        """`least_cost` in compiled code. Without `ranks`, the cells lie in order on one axis."""
        from selfplay.games.policies.sweep import least_by_sweep

        ranks = np.arange(costs.shape[-2])[None] if ranks is None else ranks
        batch = costs.reshape(-1, *costs.shape[-2:])
        return least_by_sweep(batch, ranks, self.switches, self.one_sided).reshape(costs.shape[:-2])

    def along(self, costs: Floats, axis: int) -> Floats:
        """The costs of each level of one feature, in order, shaped [..., action, level]."""
        grid = self.view.grid
        per_level = grid.per_level(costs, axis)[..., grid.features[axis].order, :]
        return np.ascontiguousarray(per_level.swapaxes(-1, -2))

    def least_along(self, costs: Floats) -> Floats:
        """The best policy's cost on a row of pieces, shaped [..., action, piece]."""
        least: Floats = self._prefix_costs(costs)[-1][..., -1].min(-1)
        return least

    def _prefix_costs(self, costs: Floats) -> list[Floats]:
        """Item s holds the least cost of pieces 0 to i that ends on action a, within s switches."""
        running = costs.cumsum(-1)
        stages = [running]
        for _ in range(min(self.switches, costs.shape[-1] - 1)):
            before = stages[-1][..., 1:, :] if self.one_sided else stages[-1]
            saving = np.zeros_like(running)
            np.subtract(before[..., :-1].min(-2)[..., None, :], running[..., :-1], saving[..., 1:])
            np.minimum.accumulate(saving, axis=-1, out=saving)
            stages.append(np.add(running, saving, out=saving))
        return stages

    def best_response(self, costs: Floats) -> Ints:
        axis = min(
            self.axes, key=lambda axis: cast(float, self.least_along(self.along(costs, axis)))
        )
        stages = self._prefix_costs(self.along(costs, axis))
        running, end = stages[0], stages[0].shape[1]
        ordered = np.empty(end, dtype=np.int64)
        action = int(stages[-1][:, -1].argmin())
        for stage in reversed(stages[:-1]):
            before = stage[1:] if self.one_sided else stage
            saving = before[:, : end - 1].min(0) - running[action, : end - 1]
            if not (saving < 0).any():
                break
            last = int(saving.argmin())
            ordered[last + 1 : end] = action
            action, end = 1 if self.one_sided else int(stage[:, last].argmin()), last + 1
        ordered[:end] = action
        return ordered[self.view.grid.ranks(axis)]

    def explain(self, actions: Ints) -> "Switches":
        grid = self.view.grid
        for axis in self.axes:
            feature, ranks = grid.features[axis], grid.ranks(axis)
            ordered = np.empty(len(feature), dtype=np.int64)
            ordered[ranks] = actions
            starts = np.flatnonzero(np.diff(ordered)) + 1
            if len(starts) <= self.switches and (ordered[ranks] == actions).all():
                break
        cuts = [cut_before(feature, start) for start in starts.tolist()]
        return Switches(axis, np.array(cuts), ordered[np.append(0, starts)])

    def _list(self) -> Ints:
        constants = [np.full(self.view.grid.size, a) for a in range(self.view.actions)]
        switching = [policy for axis in self.axes for policy in self._switching(axis)]
        return np.array(constants + switching, dtype=np.int64)

    def _switching(self, axis: int) -> Iterator[Ints]:
        ranks, levels = self.view.grid.ranks(axis), len(self.view.grid.features[axis])
        actions = range(self.view.actions)
        runs: list[tuple[int, ...]] = [(action,) for action in actions]
        for switches in range(1, min(self.switches, levels - 1) + 1):
            runs = [(*run, a) for run in runs for a in actions if self.allows(run[-1], a)]
            table = np.array(runs, dtype=np.int64).reshape(-1, switches + 1)
            for cuts in itertools.combinations(range(1, levels), switches):
                yield from table[:, np.searchsorted(cuts, ranks, side="right")]


class Switches(NamedTuple):
    """Takes `actions[i]` from `cuts[i - 1]` up to `cuts[i]`. A missing value comes first."""

    axis: int
    cuts: Floats
    actions: Ints

    def act(self, x: Floats) -> Ints:
        values = x[:, self.axis]
        return self.actions[self.cuts.searchsorted(values, side="right") * ~np.isnan(values)]

    def describe(self, contexts: Contexts, actions: tuple[str, ...]) -> str:
        *names, last = (action_name(actions[action]) for action in self.actions)
        tests = (below(contexts.features[self.axis], cut) for cut in self.cuts.tolist())
        steps = [f"if {test} then {name}" for test, name in zip(tests, names, strict=True)]
        return ", else ".join([*steps, last]) if steps else f"always {last}"
