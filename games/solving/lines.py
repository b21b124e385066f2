"""Rigorous bounds on V when a player's policies are halfspaces over continuous features.

Double oracle runs on a finer grid, where a halfspace is represented by the fraction of each cell
that it covers. That only approximates the game, so the bounds come from best responses to the exact
mixed strategies.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay.common.arrays import Floats
from selfplay.games.contexts import Grid, View
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.halfspaces.bounds import least_loss_bounds
from selfplay.games.policies.halfspaces.lines import line_means
from selfplay.games.policies.halfspaces.search import cheapest_line
from selfplay.games.policies.piecewise import Piecewise
from selfplay.games.policies.tabular import Tabular
from selfplay.games.solving.double_oracle import DoubleOracle
from selfplay.games.solving.problem import Certificate, Problem, against
from selfplay.games.solving.progress import unheard
from selfplay.games.strategy import LineMix, Mix, Play, Steps, Strategy

_FINE_CELLS = 10_000
_ITERATIONS = 150
_TOLERANCE = 4e-4  # of the stakes
_EFFORT = 6


def bracket_lines(problem: Problem) -> Certificate:
    grid = problem.game.grid
    # A share of a cell stands for a line exactly, unless both players cut along the same axis.
    shared = {*problem.classes[0].cut_axes} & {*problem.classes[1].cut_axes}
    parts = np.ones(len(grid.shape), dtype=np.int64)
    if shared:
        parts[list(shared)] = min(64, math.ceil((_FINE_CELLS / grid.size) ** (1 / len(shared))))
    fine = Grid(tuple(f.split(n) for f, n in zip(grid.features, parts.tolist(), strict=True)))
    bins = np.ravel_multi_index(tuple((fine.levels // parts).T), grid.shape)
    pools = [_FinePool(policy_class, fine, bins) for policy_class in problem.classes]
    weighted = problem.weighted[bins]
    stakes = float(np.ptp(weighted, axis=(1, 2)).sum()) or 1.0
    weights = DoubleOracle(weighted / stakes, pools, stakes=1).run(
        _ITERATIONS, lambda low, high: problem.tell(low * stakes, high * stakes), _TOLERANCE
    )
    (a, as_a), (b, as_b) = (pool.finish(w) for pool, w in zip(pools, weights, strict=True))
    low = least_loss_bounds(problem.classes[0], problem.weighted_for(0), as_b, _EFFORT)[0]
    high = -least_loss_bounds(problem.classes[1], problem.weighted_for(1), as_a, _EFFORT)[0]
    return problem.certificate(
        Fraction(low) + problem.offset, Fraction(high) + problem.offset, a, b
    )


def bracket_along_edges(problem: Problem, prove: Callable[[Problem], Certificate]) -> Certificate:
    """A looser bracket that no outlier can spoil, from two games without lines.

    One player keeps to lines along the edges of bins. Against those, no line beats a table.
    """
    stumps, tables = list(problem.classes), list(problem.classes)
    for seat, policy_class in enumerate(problem.classes):
        if policy_class.slanted:
            stumps[seat] = Piecewise(policy_class.name, policy_class.view, policy_class.cut_axes, 1)
            tables[seat] = Tabular(policy_class.name, policy_class.view)
    for_a = prove(replace(problem, classes=(stumps[0], tables[1]), hear=unheard))
    for_b = prove(replace(problem, classes=(tables[0], stumps[1]), hear=unheard))
    return Certificate(for_b.low, for_a.high, *map(_as_lines, problem.classes, (for_a.a, for_b.b)))


def _as_lines(policy_class: PolicyClass, play: Play) -> Play:
    if not policy_class.slanted or not isinstance(play.mix, Mix):
        return play
    lines = [_best_line(policy_class.view, -np.eye(2)[policy], 0.5) for policy in play.mix.policies]
    return Play(play.means, LineMix(_plane(policy_class), np.array(lines), play.mix.weights))


def _plane(policy_class: PolicyClass) -> tuple[int, int]:
    first, second = policy_class.cut_axes
    return first, second


def _best_line(view: View, costs: Floats, tolerance: float) -> Floats:
    xs, ys = (np.asarray(view.grid.features[axis].edges) for axis in view.seen)
    extra = np.diff(view.total(costs)).reshape(len(xs) - 1, -1)
    return cheapest_line(xs, ys, extra, 0 * extra, tolerance, beam=300).line


class _Found(NamedTuple):
    policy: Any  # a line, or an action for each fine cell
    means: Floats  # [fine cell, action]


class _FinePool:
    """Double oracle's pool, for policies that may split a cell of the fine grid."""

    exact, full, few = True, False, math.inf

    def __init__(self, policy_class: PolicyClass, fine: Grid, bins: Any) -> None:
        self.policies, self.fine, self.bins = policy_class, fine, bins
        self.view = replace(policy_class.view, grid=fine)
        self.shape = fine.size, policy_class.view.actions
        self.found: list[_Found] = []

    def responses(self, costs: Floats) -> list[_Found]:
        policy_class = self.policies
        policy: Any
        if policy_class.slanted:
            policy = _best_line(self.view, costs, _TOLERANCE / 4)
            means = line_means(self.fine, LineMix(_plane(policy_class), policy[None], np.ones(1)))
        else:
            if policy_class.cut_axes:
                policy = replace(policy_class, view=self.view).best_response(costs)
            else:
                policy = policy_class.best_response(self._per_bin(costs).sum(1))[self.bins]
            means = np.eye(policy_class.view.actions)[policy]
        return [_Found(policy, means)]

    def cost(self, response: _Found, costs: Floats) -> float:
        return float(np.vdot(response.means, costs))

    def facing(self, response: _Found, losses: Floats) -> Floats:
        return against(losses, 1, response.means)

    def add(self, responses: list[_Found]) -> list[_Found]:
        self.found += responses
        return responses

    def keep(self, kept: NDArray[np.bool_]) -> None:
        self.found = list(compress(self.found, kept))

    def totals(self, costs: list[Floats]) -> Floats:
        return np.array([[self.cost(policy, each) for policy in self.found] for each in costs])

    def means(self, weights: Floats) -> Floats:
        used = np.flatnonzero(weights)
        return np.asarray(np.sum([weights[i] * self.found[i].means for i in used], axis=0))

    def _per_bin(self, per_cell: Any) -> Any:
        """[fine cell, …] as [bin, part, …]."""
        grouped = per_cell[self.bins.argsort(kind="stable")]
        return grouped.reshape(self.policies.view.grid.size, -1, *per_cell.shape[1:])

    def finish(self, weights: Floats) -> tuple[Play, Strategy]:
        """The mix, for the solution and as the function that the bounds are proved for."""
        policy_class, grid, used = self.policies, self.policies.view.grid, np.flatnonzero(weights)
        policies, weights = np.array([self.found[i].policy for i in used]), weights[used]
        if policy_class.slanted:
            mix = LineMix(_plane(policy_class), policies, weights)
            means = line_means(grid, mix)
            return Play(means, mix), Strategy(means, lines=mix)
        # The same part of every bin is a policy that switches at edges. Together, they have the
        # fine policy's mean on each bin.
        per_part = self._per_bin(policies.T)
        at_edges = per_part.reshape(grid.size, -1).T
        play = Play.of_repeated(policy_class.view, at_edges, np.tile(weights, per_part.shape[1]))
        if not policy_class.cut_axes:
            return play, Strategy(play.means)
        return play, Strategy.of_steps(grid, self._steps(policy_class, policies, weights))

    def _steps(
        self, policy_class: PolicyClass, policies: Any, weights: Floats
    ) -> tuple[Steps, ...]:
        values = {
            i: np.zeros((self.fine.shape[i], policy_class.view.actions))
            for i in policy_class.cut_axes
        }
        for policy, weight in zip(policies, weights, strict=True):
            shaped = policy.reshape(self.fine.shape)
            axis = next(
                (i for i in policy_class.cut_axes if np.diff(shaped, axis=i).any()),
                policy_class.cut_axes[0],
            )
            along = np.moveaxis(shaped, axis, 0).reshape(self.fine.shape[axis], -1)[:, 0]
            values[axis][np.arange(len(along)), along] += weight
        return tuple(Steps(i, self.fine.features[i].cuts, values[i]) for i in policy_class.cut_axes)
