"""Solve for two tabular players. The game splits into one subgame for each shared observation."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.games.contexts import View
from selfplay.games.solving.interior import interior_point
from selfplay.games.solving.matrices import gaps, solve_matrices
from selfplay.games.solving.problem import Certificate, Problem, against
from selfplay.games.solving.rational import OutOfWork, Work, integers, proportions, solve_exactly
from selfplay.games.solving.scaling import scalings, typical_sizes
from selfplay.games.strategy import Play, probabilities

_FINEST = 2**1200  # exact values are rounded to this, as sums of fractions grow without end


def shared_signal(problem: Problem) -> tuple[Play, Play]:
    """Both players see the same features, so each signal has its own matrix game."""
    view = problem.classes[0].view
    # Unweighted where it can be, so that even a context that never occurs is played well.
    sees_all = view.signal_count == view.grid.size
    losses = problem.game.flat_loss if sees_all else problem.summed(view)

    def watch(a: Floats, b: Floats) -> None:
        problem.hear(lambda: problem.guarantees(Play(a[view.signals, 0]), Play(b[view.signals, 0])))

    a, b = solve_matrices(losses, Work(), watch if len(losses) == 1 else None)
    return Play(a[view.signals]), Play(b[view.signals])


def shared_signal_exactly(problem: Problem, proof: Certificate) -> Certificate:
    """Solve in rationals the signals that widen the bounds most, as far as that is affordable."""
    view, game, work = problem.classes[0].view, problem.game, Work()
    a, b = proof.a.means.copy(), proof.b.means.copy()
    sizes = np.abs(problem.weighted)
    rounding = 1e-14 * (against(sizes, 0, b).max(1) + against(sizes, 1, a).max(1))
    doubts = np.bincount(view.signals, np.abs(gaps(problem.weighted, a, b)) + rounding)
    order = doubts.argsort()
    needed = order[doubts[order].cumsum() >= problem.tolerance(proof) / 100][::-1]
    grouped, ends = view.signals.argsort(kind="stable"), np.bincount(view.signals).cumsum()
    starts = np.append(0, ends)
    others, below, above = problem.probs.copy(), 0, 0
    with suppress(OutOfWork):
        for cells in (grouped[starts[signal] : ends[signal]] for signal in needed):
            work.spend(10 * len(cells) * game.flat_loss[0].size, 0)
            loss, loss_unit = integers(game.flat_loss[cells])
            probs, probs_unit = integers(problem.probs[cells])
            value, rows, columns = solve_exactly((loss * probs[:, None, None]).sum(0), work)
            value *= loss_unit * probs_unit * _FINEST
            a[cells], b[cells], others[cells] = proportions(rows), proportions(columns), 0
            below, above = below + math.floor(value), above + math.ceil(value)
    low, high = replace(problem, probs=others).guarantees(Play(a), Play(b))
    low, high = low + Fraction(below, _FINEST), high + Fraction(above, _FINEST)
    return Certificate(low / problem.mass, high / problem.mass, Play(a), Play(b))


def private_signals(problem: Problem) -> Iterator[tuple[Play, Play]]:
    """The players see different features: one dense game for each value of those they share."""
    first, second = (policy_class.view for policy_class in problem.classes)
    shared = sorted({*first.seen} & {*second.seen})
    only_a, only_b = (sorted({*view.seen} - {*shared}) for view in (first, second))
    axes = len(first.grid.shape)
    hidden = [axis for axis in range(axes) if axis not in (*first.seen, *second.seen)]
    count, signals_a, signals_b = (_part(first, x).signal_count for x in (shared, only_a, only_b))
    losses = (
        problem.weighted.reshape(problem.game.loss.shape)
        .transpose(*hidden, *shared, *only_a, axes, *only_b, axes + 1)
        .reshape(-1, count, signals_a, first.actions, signals_b, second.actions)
        .sum(0)
    )
    games = _part(first, shared).signals
    own_a, own_b = _part(first, only_a).signals, _part(first, only_b).signals
    each = (count, 1, 1, 1, 1)
    largest = np.abs(losses).max((2, 4)).sum((1, 2)).reshape(each)
    typical = (typical_sizes(losses) * signals_a * signals_b).reshape(each)
    for scaled in scalings(losses, largest, typical):
        a, b = map(probabilities, interior_point(scaled))
        yield Play(a[games, own_a]), Play(b[games, own_b])


def _part(view: View, axes: list[int]) -> View:
    return replace(view, seen=tuple(axes))
