"""Rigorous bounds on a best response, when either player's policies are lines across the bins.

The opponent is replaced by its exact mean on a finer grid. That changes a policy's loss only in
the fine cells that its own boundary crosses, and there by at most the opponent's *wobble*.
"""

import math
from collections.abc import Iterator
from itertools import chain
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.games.contexts import Contexts
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.halfspaces.areas import plane_shares
from selfplay.games.policies.halfspaces.lines import Halfspaces
from selfplay.games.policies.halfspaces.search import cheapest_line
from selfplay.games.policies.piecewise import Piecewise
from selfplay.games.strategy import LineMix, Steps, Strategy

_TOLERANCE = 5e-4  # of the stakes
_ROUNDING = 1e-13


class _Detail(NamedTuple):
    """How one action's probability varies inside bins: arrays [bin, part, bin, part…]."""

    action: int
    axes: tuple[int, ...]
    shares: Floats
    wobble: Floats


def least_loss_bounds(
    own_class: PolicyClass, weighted: Floats, opponent: Strategy, effort: int = 1
) -> tuple[float, float]:
    """Bounds on the least expected loss that a policy of the class gets against the opponent.

    weighted[cell, own action, other action] is probability × own loss. The bracket narrows in
    proportion to `effort`, and the time grows with its square.
    """
    costs = np.einsum("cab,cb->ca", weighted, opponent.means)
    if isinstance(own_class, Halfspaces):
        low, high = _with_lines(own_class, weighted, opponent, costs, effort)
    elif isinstance(own_class, Piecewise):
        along = [
            _with_cuts(own_class, i, weighted, opponent, costs, effort) for i in own_class.axes
        ]
        low, high = np.min(along, axis=0)
    else:  # these policies are constant on each cell, so the means say it all
        low = high = float(own_class.least_cost(costs))
    rounding = _ROUNDING * float(np.abs(weighted).max((1, 2)).sum())
    return float(low - rounding), float(high + rounding)


def _with_lines(
    policy_class: Halfspaces, weighted: Floats, opponent: Strategy, costs: Floats, effort: int
) -> tuple[float, float]:
    grid = policy_class.view.grid
    lines = 1 if opponent.lines is None else len(opponent.lines.lines)
    cells = effort * min(128, max(48, 200_000 // lines))
    parts = {axis: _parts(grid, axis, cells, opponent) for axis in policy_class.axes}
    extra = weighted[:, 1:] - weighted[:, :1]
    fine, errors = _project(grid, parts, extra, opponent, cells)
    xs, ys = (fine_edges(grid, axis, parts[axis]) for axis in policy_class.axes)
    tolerance = _TOLERANCE / effort * float(np.abs(extra).max((1, 2)).sum())
    beam = max(100, 40_000 // max(len(xs), len(ys), 64)) * (2 * effort - 1)
    low, high, _ = cheapest_line(xs, ys, fine[0], errors[0], tolerance, beam)
    base = float(costs[:, 0].sum())
    return base + low, base + high


def _with_cuts(
    policy_class: Piecewise,
    axis: int,
    weighted: Floats,
    opponent: Strategy,
    costs: Floats,
    effort: int,
) -> tuple[float, float]:
    grid = policy_class.view.grid
    lines = 1 if opponent.lines is None else len(opponent.lines.lines)
    parts = _parts(grid, axis, effort * min(1024, max(128, 200_000 // lines)), opponent)
    middles = (weighted.max(1, keepdims=True) + weighted.min(1, keepdims=True)) / 2
    fine, errors = _project(grid, {axis: parts}, weighted - middles, opponent, 16)
    high = float(policy_class.least_along(fine) + (middles[:, 0] * opponent.means).sum())
    # On the fine grid the best switches lie on edges. A switch errs for each of its two actions.
    return high - 2 * policy_class.switches * float(errors.max()), high


def fine_edges(grid: Contexts, axis: int, parts: int) -> Floats:
    edges = grid.features[axis].split(parts).edges
    assert edges is not None
    return edges


def _parts(grid: Contexts, axis: int, cells: int, opponent: Strategy) -> int:
    """Into how many parts to cut each bin of one axis: none where the opponent does not vary."""
    varying = opponent.lines.axes if opponent.lines else [step.axis for step in opponent.steps]
    return math.ceil(cells / grid.shape[axis]) if axis in varying else 1


def _project(
    grid: Contexts, parts: dict[int, int], weighted: Floats, opponent: Strategy, others: int
) -> tuple[Floats, Floats]:
    """Each action's cost on the fine cells of the axes in `parts`, and the error in a part of one.

    Any other axis of the opponent's lines is cut into about `others` cells to find the wobble.
    """
    actions = weighted.shape[1]

    def total(per_cell: Floats, axes: tuple[int, ...], factor: Floats) -> Floats:
        """Sum per_cell × factor over the other axes, as [action, bin, part, bin, part…]."""
        # For einsum, a is the action, b, c… are the axes' bins, and B, C… are their parts.
        bins = ascii_lowercase[1 : len(grid.shape) + 1]
        given = "".join(bins[i] + bins[i].upper() for i in axes)
        kept = "".join(bins[i] + bins[i].upper() * (i in axes) for i in parts)
        shaped = per_cell.reshape(*grid.shape, actions)
        summed: Floats = np.einsum(f"{bins}a,{given}->a{kept}", shaped, factor, optimize=True)
        blocks = [(grid.shape[i], parts[i] if i in axes else 1) for i in parts]
        return summed.reshape(actions, *chain(*blocks))

    shape = (actions, *(n for i in parts for n in (grid.shape[i], parts[i])))
    costs, errors = np.zeros((2, *shape))
    costs += total(np.einsum("cab,cb->ca", weighted, opponent.means), (), np.ones(()))
    for detail in _details(grid, parts, opponent, others):
        stake = weighted[:, :, detail.action]
        if opponent.lines:  # what the second action gains in probability, the first loses
            stake = stake - weighted[:, :, 0]
        inner = tuple(range(1, detail.shares.ndim, 2))
        costs += total(stake, detail.axes, detail.shares - detail.shares.mean(inner, keepdims=True))
        errors += total(np.abs(stake), detail.axes, detail.wobble)
    fine, pieces = (actions, *(grid.shape[i] * parts[i] for i in parts)), math.prod(parts.values())
    return costs.reshape(fine) / pieces, errors.reshape(fine) / pieces


def _details(
    grid: Contexts, parts: dict[int, int], opponent: Strategy, others: int
) -> Iterator[_Detail]:
    for steps in opponent.steps:
        if steps.axis in parts:
            yield from _step_details(grid, parts[steps.axis], steps)
    if opponent.lines and parts.keys() & opponent.lines.axes:
        yield _line_detail(grid, parts, opponent.lines, others)


def _step_details(grid: Contexts, parts: int, steps: Steps) -> Iterator[_Detail]:
    edges = fine_edges(grid, steps.axis, parts)
    means = steps.bin_means(edges)
    apart = steps.plus(Steps(steps.axis, edges[1:-1], -means))
    wobble = apart._replace(values=np.abs(apart.values) / 2).bin_means(edges)
    for action in range(means.shape[1]):
        blocks = (array[:, action].reshape(-1, parts) for array in (means, wobble))
        yield _Detail(action, (steps.axis,), *blocks)


def _line_detail(grid: Contexts, parts: dict[int, int], mix: LineMix, others: int) -> _Detail:
    cuts = [parts.get(axis, math.ceil(others / grid.shape[axis])) for axis in mix.axes]
    xs, ys = (fine_edges(grid, axis, n) for axis, n in zip(mix.axes, cuts, strict=True))
    shape = grid.shape[mix.axes[0]], cuts[0], grid.shape[mix.axes[1]], cuts[1]
    unseen = tuple(2 * i + 1 for i, axis in enumerate(mix.axes) if axis not in parts)
    sums = plane_shares(xs, ys, mix.lines, mix.weights)
    return _Detail(1, mix.axes, *(each.reshape(shape).mean(unseen, keepdims=True) for each in sums))
