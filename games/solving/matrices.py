"""Equilibria of matrix games, one or a million. The row player minimises."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Protocol

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.games.solving.interior import Watch, interior_point
from selfplay.games.solving.pivoting import pivot_all
from selfplay.games.solving.problem import against, centres, pure_values
from selfplay.games.solving.rational import OutOfWork, Work, integers, proportions, solve_exactly
from selfplay.games.solving.scaling import CUTS, cut_to, typical_sizes
from selfplay.games.strategy import probabilities

_FEW = 4  # nashpy takes milliseconds a call, so more matrices than this are pivoted together
_NASHPY_CELLS = 10_000
_PIVOT_SIDE = 120
_EXACT_SIDE = 12
_ACCURACY = 1e-11  # of the entries in play
_games = ContextVar("games", default=1)


@contextmanager
def solving_many(games: int) -> Iterator[None]:
    """Choose the methods as for one game with so many contexts."""
    token = _games.set(games)
    try:
        yield
    finally:
        _games.reset(token)


class MatrixSolver(Protocol):
    def __call__(self, games: Floats, /) -> tuple[Floats, Floats]:
        """Weights for both players in each game. They are checked, so they may be wrong."""


def solve_matrices(losses: Floats, work: Work, watch: Watch | None = None) -> tuple[Floats, Floats]:
    """Both strategies in each of the games [game, row, column].

    A saddle point settles a game. Otherwise each method in turn gets the games still in doubt.
    """
    count, rows, columns = losses.shape
    losses = losses - centres(losses)[:, None, None]
    a, b = np.zeros((count, rows)), np.zeros((count, columns))
    a[np.arange(count), losses.max(2).argmin(1)] = 1
    b[np.arange(count), losses.min(1).argmax(1)] = 1
    doubtful = np.flatnonzero(np.not_equal(*pure_values(losses)))
    for method in _methods(len(doubtful), rows, columns, work, watch):
        if not len(doubtful):
            break
        games = losses[doubtful]
        with np.errstate(all="ignore"):
            proposals = method(games)
        for seat, kept in enumerate((a, b)):
            proposed = probabilities(proposals[seat])
            better = _worst(games, seat, proposed) < _worst(games, seat, kept[doubtful])
            kept[doubtful[better]] = proposed[better]
        doubtful = doubtful[_in_doubt(games, a[doubtful], b[doubtful])]
    return a, b


def solve_roughly(loss: Floats, gap: float) -> tuple[Floats, Floats]:
    """Strategies whose guarantees are about `gap` apart. Every action keeps a little weight."""
    loss = loss - centres(loss[None])
    unit = float(np.abs(loss).max()) or 1.0
    a, b = interior_point(loss[None, None, :, None] / unit, gap / unit)
    return probabilities(a[0, 0]), probabilities(b[0, 0])


def _methods(
    count: int, rows: int, columns: int, work: Work, watch: Watch | None
) -> Iterator[MatrixSolver]:
    if max(count, _games.get()) <= _FEW and rows * columns <= _NASHPY_CELLS:
        yield partial(_in_unit_range, _by_nashpy)
    small = min(rows, columns) <= _PIVOT_SIDE
    batched: MatrixSolver = pivot_all if small else partial(_by_interior_point, watch=watch)
    yield partial(_in_unit_range, batched)
    tight, loose = CUTS
    yield lambda games: _in_unit_range(batched, _in_typical_units(games, tight))
    if min(rows, columns) > _EXACT_SIDE:
        yield lambda games: _by_interior_point(_in_typical_units(games, loose))
        yield lambda games: _by_nashpy(_in_typical_units(games, loose), work)
    yield partial(_by_rationals, work=work)


def gaps(games: Floats, a: Floats, b: Floats) -> Floats:
    """How far apart the two guarantees are in each game."""
    return _worst(games, 0, a) + _worst(games, 1, b)


def _worst(games: Floats, seat: int, strategies: Floats) -> Floats:
    """The most that a strategy can lose, in the seat's own terms."""
    outcomes = against(games, 1 - seat, strategies)
    worst: Floats = -outcomes.min(1) if seat else outcomes.max(1)
    return worst


def _in_doubt(games: Floats, a: Floats, b: Floats) -> np.ndarray:
    sizes = np.abs(games)
    in_play = (against(sizes, 0, b) * a).sum(1)
    in_play = np.maximum(in_play, sizes.min((1, 2), initial=np.inf, where=sizes > 0))
    return np.asarray(gaps(games, a, b) > _ACCURACY * in_play)


def _in_unit_range(method: MatrixSolver, games: Floats) -> tuple[Floats, Floats]:
    return method(games / np.abs(games).max((1, 2), keepdims=True))


def _in_typical_units(games: Floats, cut: float) -> Floats:
    return cut_to(games, typical_sizes(games)[:, None, None], cut)


def _by_interior_point(games: Floats, watch: Watch | None = None) -> tuple[Floats, Floats]:
    a, b = interior_point(games[:, None, :, None], watch=watch)
    return a[:, 0], b[:, 0]


def _by_nashpy(games: Floats, work: Work | None = None) -> tuple[Floats, Floats]:
    import nashpy

    a, b = np.zeros(games.shape[:2]), np.zeros(games.shape[::2])
    with suppress(OutOfWork):
        for i, loss in enumerate(games):
            if work:
                work.spend(10_000 + loss.size * min(loss.shape) // 10, 0)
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
