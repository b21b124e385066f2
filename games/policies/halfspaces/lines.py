"""Two actions, split by a line in two features."""

import itertools
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.games.contexts import Contexts, View
from selfplay.games.policies.base import MAX_LISTED, Dimension, ListableClass, PolicyClass
from selfplay.games.policies.halfspaces.areas import plane_shares
from selfplay.games.policies.halfspaces.dichotomies import Dichotomies, separating_lines
from selfplay.games.policies.linear_rules import Test, linear_rule, takes
from selfplay.games.policies.listed import Listed
from selfplay.games.policies.wording import SAME_PLACE, action_name
from selfplay.games.strategy import LineMix

__all__ = ["Halfspaces", "halfspaces_of", "line_means", "separating_lines"]

MAX_POINTS = 4096  # the sweep's memory grows with their square
_VC_DIMENSION = 3
_LEAST_SPREAD = 1e-10  # of a feature's values, relative to their size


@dataclass(frozen=True, eq=False)
class Halfspaces(ListableClass):
    """All lines in the two features that the view sees.

    `least_cost`, `best_response` and `listing` give a whole bin the action at its middle. For
    lines that cut through bins, see `bounds.py`.
    """

    @property
    def axes(self) -> tuple[int, int]:
        first, second = self.view.seen
        return first, second

    @property
    def cut_axes(self) -> tuple[int, ...]:
        return self.axes if self.slanted else ()

    @property
    def slanted(self) -> bool:
        return self.view.grid.continuous

    @property
    def key(self) -> str:
        return f"halfspaces {self.axes}"

    @property
    def dimension(self) -> Dimension:
        return Dimension(_VC_DIMENSION, 2, exact=True)

    @property
    def _dichotomies(self) -> Dichotomies:
        if self.view.signal_count > MAX_POINTS:
            raise InputError(
                f"{self.name} can split at most {MAX_POINTS:,} points, and its two features make "
                f"{self.view.signal_count:,}. Use fewer, or stumps."
            )
        return _of_points(self.view.contexts.points.tobytes())

    @property
    def count(self) -> int:
        return self._dichotomies.count

    @property
    def lines(self) -> Floats:
        """One line for each dichotomy of the bin middles, in the order of `listing`."""
        return self._dichotomies.lines()

    def _cheapest(self, costs: Floats) -> tuple[float, Ints]:
        first, second = self.view.total(costs).T
        extra, actions = self._dichotomies.cheapest(second - first)
        return first.sum() + extra, actions

    def least_cost(self, costs: Floats) -> Floats:
        batch = costs.reshape(-1, *costs.shape[-2:])
        return np.array([self._cheapest(table)[0] for table in batch]).reshape(costs.shape[:-2])

    def best_response(self, costs: Floats) -> Ints:
        return self._cheapest(costs)[1][self.view.signals]

    def explain(self, actions: Ints) -> "Line":
        """The line that keeps furthest from the points on both of its sides."""
        from scipy.optimize import linprog

        points, signs = self.view.contexts.points, 2 * actions[self.view.first_cells] - 1
        centre, spread = points.mean(0), np.where(np.ptp(points, 0) > 0, np.ptp(points, 0), 1)
        sides = np.column_stack([(points - centre) / spread, -np.ones(len(points))])
        margins = np.column_stack([-signs[:, None] * sides, np.ones(len(points))])
        line = linprog([0, 0, 0, -1], margins, np.zeros(len(points)), bounds=(-1, 1)).x
        u, v = line[:2] / spread
        return Line(self.axes, np.array([u, v, line[2] + u * centre[0] + v * centre[1]]))

    def _list(self) -> Ints:
        return self._dichotomies.table()[:, self.view.signals]


class Line(NamedTuple):
    """One policy of a `LineMix`."""

    axes: tuple[int, int]
    line: Floats

    def act(self, x: Floats) -> Ints:
        return np.asarray(x[:, self.axes] @ self.line[:2] > self.line[2], dtype=np.int64)

    def describe(self, contexts: Contexts, actions: tuple[str, ...]) -> str:
        if not self.line[:2].any():
            return f"always {action_name(actions[int(self.line[2] < 0)])}"
        line = self.line / np.abs(self.line[:2]).max() + 0.0
        features = [contexts.features[axis] for axis in self.axes]
        if contexts.continuous:
            ends = (feature.edges[[0, -1]] for feature in features if feature.edges is not None)
            points = np.array(list(itertools.product(*ends)))
            test: Test = partial(_lies_near, line, points)
        else:
            points = contexts.values[:, self.axes]
            test = takes(points, self.act(contexts.values))
        names = [feature.name for feature in features]
        return linear_rule(line[None, :2], line[2:], points.mean(0), test, names, actions)


def _lies_near(line: Floats, corners: Floats, factors: Floats, levels: Floats) -> bool:
    """Whether another line is the same as this one, all over a continuous context."""
    moved = corners @ (factors[0] - line[:2]) - (levels[0] - line[2])
    return bool(np.abs(moved).max() <= SAME_PLACE * np.ptp(corners @ line[:2]))


@lru_cache(maxsize=2)
def _of_points(points: bytes) -> Dichotomies:
    """Every match builds its classes anew, so the sorting is remembered by the coordinates."""
    return Dichotomies(np.frombuffer(points).reshape(-1, 2))


def halfspaces_of(name: str, view: View) -> PolicyClass:
    """The class itself on continuous features, and the list of its policies on finite ones."""
    if view.actions != 2:
        raise InputError(
            f"{name} needs two actions, and this player has {view.actions}. Use stumps."
        )
    names = [view.grid.features[axis].name for axis in view.seen]
    if len(names) != 2:
        fix = f"Name two, as in halfspaces@{'+'.join(names[:2])}" if names[2:] else "Use thresholds"
        seen = ", ".join(names) or "none"
        raise InputError(f"{name} needs two features, and this player sees {seen}. {fix}.")
    for feature in view.contexts.features:
        if feature.has_missing:
            raise InputError(
                f"{feature.name} has missing values, which a halfspace cannot classify. Use trees."
            )
        if 0 < np.ptp(feature.coordinates) < _LEAST_SPREAD * np.abs(feature.coordinates).max():
            raise InputError(
                f"The values of {feature.name} are too close together for their magnitude: {name} "
                "cannot separate them in floating point. Subtract an offset from them."
            )
    lines = Halfspaces(name, view)
    if view.grid.continuous:
        return lines
    if not view.grid.is_product:
        return _listed(lines) if lines.count * view.grid.size <= MAX_LISTED else lines
    # Two contexts in neighbouring rows have none between them, so each pair gives two policies.
    narrow, wide = sorted(view.contexts.shape)
    at_least = 2 * max((narrow - 1) * wide**2, wide)
    if at_least * view.grid.size > MAX_LISTED or lines.count * view.grid.size > MAX_LISTED:
        raise InputError(
            f"{name} has too many policies on these {view.grid.size:,} contexts to list (the "
            f"limit is {MAX_LISTED:,} policies × contexts). Use fewer contexts, or stumps."
        )
    return _listed(lines)


def _listed(lines: Halfspaces) -> Listed:
    table = np.ascontiguousarray(lines.listing())
    return Listed(
        lines.name,
        lines.view,
        table,
        _VC_DIMENSION,
        lines.explain,
        partial(halfspaces_of, lines.name),
    )


def line_means(grid: Contexts, mix: LineMix) -> Floats:
    """The mean action probabilities of a mix of lines on each cell, shaped [cell, 2]."""
    if not grid.continuous:
        (x, y), shares = grid.points[:, mix.axes].T, np.zeros(grid.size)
        for (u, v, c), weight in zip(mix.lines, mix.weights, strict=True):
            shares += weight * (u * x + v * y > c)
        return np.column_stack([1 - shares, shares]).clip(0, 1)
    xs, ys = (grid.features[axis].edges for axis in mix.axes)
    assert xs is not None
    assert ys is not None
    shares = np.minimum(plane_shares(xs, ys, mix.lines, mix.weights)[0], 1)
    second = shares[grid.levels[:, mix.axes[0]], grid.levels[:, mix.axes[1]]]
    return np.column_stack([1 - second, second])
