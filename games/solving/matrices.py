"""Equilibria of matrix games, one or a million. The row player minimises."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from selfplay.games.arrays import Floats
from selfplay.games.solving.pivoting import pivot_all
from selfplay.games.solving.problem import against, centres, pure_values
from selfplay.games.solving.rational import OutOfWork, Work, integers, proportions, solve_exactly

Method = Callable[[Floats], tuple[Floats, Floats]]

_FEW = 16  # nashpy takes milliseconds a call, so more matrices than this are pivoted together
_NASHPY_CELLS = 10_000
_ACCURACY = 1e-11  # of the stakes


def solve_matrices(losses: Floats, work: Work) -> tuple[Floats, Floats]:
    """Both strategies in each of the games [game, row, column].

    A saddle point settles a game. Otherwise each method in turn gets the games still in doubt.
    """
    count, rows, columns = losses.shape
    losses = losses - centres(losses)[:, None, None]
    a, b = np.zeros((count, rows)), np.zeros((count, columns))
    a[np.arange(count), losses.max(2).argmin(1)] = 1
    b[np.arange(count), losses.min(1).argmax(1)] = 1
    doubtful = np.flatnonzero(np.not_equal(*pure_values(losses)))
    few_and_small = len(doubtful) <= _FEW and rows * columns <= _NASHPY_CELLS
    methods: list[Method] = [_by_nashpy] * few_and_small + [_scaled(pivot_all)]
    for method in [*methods, lambda games: _by_rationals(games, work)]:
        if not len(doubtful):
            break
        games = losses[doubtful]
        for seat, (kept, weights) in enumerate(zip((a, b), method(games), strict=True)):
            proposed = _probabilities(weights)
            better = _worst(games, seat, proposed) < _worst(games, seat, kept[doubtful])
            kept[doubtful[better]] = proposed[better]
        doubtful = doubtful[_in_doubt(games, a[doubtful], b[doubtful])]
    return a, b


def _worst(games: Floats, seat: int, own: Floats) -> Floats:
    """The most that a strategy can lose, in the seat's own terms."""
    outcomes = against(games, 1 - seat, own)
    worst: Floats = -outcomes.min(1) if seat else outcomes.max(1)
    return worst


def _in_doubt(games: Floats, a: Floats, b: Floats) -> np.ndarray:
    sizes = np.abs(games)
    stakes = (against(sizes, 0, b) * a).sum(1)
    stakes = np.maximum(stakes, sizes.min((1, 2), initial=np.inf, where=sizes > 0))
    return np.asarray(_worst(games, 0, a) + _worst(games, 1, b) > _ACCURACY * stakes)


def _probabilities(weights: Floats) -> Floats:
    """Whatever a method returned, as strategies. Where it failed, they are uniform."""
    weights = np.where(np.isfinite(weights) & (weights > 0), weights, 0.0)
    weights[~weights.any(1)] = 1
    shares: Floats = weights / weights.sum(1, keepdims=True)
    return shares


def _scaled(method: Method) -> Method:
    return lambda games: method(games / np.abs(games).max((1, 2), keepdims=True))


@_scaled
def _by_nashpy(games: Floats) -> tuple[Floats, Floats]:
    import nashpy

    a, b = np.zeros(games.shape[:2]), np.zeros(games.shape[::2])
    for i, loss in enumerate(games):
        with suppress(TypeError):  # how nashpy shows that its linear program failed
            a[i], b[i] = nashpy.Game(-loss).linear_program()
    return a, b


def _by_rationals(games: Floats, work: Work) -> tuple[Floats, Floats]:
    a, b = np.zeros(games.shape[:2]), np.zeros(games.shape[::2])
    with suppress(OutOfWork):
        for i, loss in enumerate(games):
            work.spend(10 * loss.size, 0)
            _, rows, columns = solve_exactly(integers(loss)[0], work)
            a[i], b[i] = proportions(rows), proportions(columns)
    return a, b
