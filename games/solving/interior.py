"""A dense interior-point method, for games too large to pivot.

HiGHS takes several times as long on such dense matrices, and double oracle solves hundreds of them.

Each player mixes its actions separately for each of its signals; a matrix game has one signal.
It is Mehrotra's predictor-corrector on the equilibrium conditions: an action's probability times
its *slack*, what it costs above the best action, is driven to zero.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from selfplay.common.arrays import Floats

_CHUNK = 1_000_000
_ITERATIONS = 200
_ACCURACY = 1e-14
_RIDGE = 1e-15  # keeps the equations of a degenerate game solvable


Watch = Callable[[Floats, Floats], None]  # sees both players' best strategies after each step


def interior_point(
    losses: Floats, accuracy: float = 0, watch: Watch | None = None
) -> tuple[Floats, Floats]:
    """Strategies [game, signal, action] for [game, A's signal, action, B's signal, action].

    The entries that matter should be of order 1. It stops once the guarantees are within
    `accuracy`, or as close as floats allow. The answer is unchecked.
    """
    if np.prod(losses.shape[1:3]) < np.prod(losses.shape[3:]):  # only B's side is factorised
        swapped = watch and (lambda b, a: watch(a, b))
        b, a = interior_point(-losses.transpose(0, 3, 4, 1, 2), accuracy, swapped)
        return a, b
    step = max(1, _CHUNK // losses[0].size)
    accuracy = max(accuracy, _ACCURACY)
    chunks = [
        _follow_path(losses[i : i + step], accuracy, watch) for i in range(0, len(losses), step)
    ]
    return np.concatenate([a for a, _ in chunks]), np.concatenate([b for _, b in chunks])


def _follow_path(losses: Floats, accuracy: float, watch: Watch | None) -> tuple[Floats, Floats]:
    path = _Path(np.ascontiguousarray(losses))
    best_a, best_b = path.a.copy(), path.b.copy()
    least, games = np.full(len(losses), np.inf), np.arange(len(losses))
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        for _ in range(_ITERATIONS):
            path.advance()
            for a, b in (path.strategies(rounded=False), path.strategies(rounded=True)):
                gaps = path.gaps(a, b)
                better = gaps <= least[games]
                improved = games[better]
                best_a[improved], best_b[improved] = a[better], b[better]
                least[improved] = gaps[better]
            if watch:
                watch(best_a, best_b)
            going = (least[games] > accuracy) & (path.duality_gap() > _ACCURACY / 100)
            if not going.any():
                break
            if not going.all():
                games = games[going]
                path.keep(going)
    return best_a, best_b


class _Path:
    def __init__(self, losses: Floats) -> None:
        self.losses = losses
        count, signals_a, actions_a, signals_b, actions_b = losses.shape
        self.a = np.full((count, signals_a, actions_a), 1 / actions_a)
        self.b = np.full((count, signals_b, actions_b), 1 / actions_b)
        costs = self._costs_a(self.b), self._costs_b(self.a)
        extra_a, extra_b = (cost - cost.min(2, keepdims=True) for cost in costs)
        margin = (_total(extra_a) + _total(extra_b)) / (self.a[0].size + self.b[0].size) + 1e-3
        self.slack_a, self.slack_b = extra_a + margin, extra_b + margin

    def keep(self, games: np.ndarray) -> None:
        self.losses, self.a, self.b = self.losses[games], self.a[games], self.b[games]
        self.slack_a, self.slack_b = self.slack_a[games], self.slack_b[games]

    @property
    def _matrices(self) -> Floats:
        return self.losses.reshape(len(self.a), self.a[0].size, -1)

    def _costs_a(self, b: Floats) -> Floats:
        return np.reshape(self._matrices @ b.reshape(len(b), -1, 1), self.a.shape)

    def _costs_b(self, a: Floats) -> Floats:
        return np.reshape(-a.reshape(len(a), 1, -1) @ self._matrices, self.b.shape)

    def gaps(self, a: Floats, b: Floats) -> Floats:
        gaps: Floats = -self._costs_a(b).min(2).sum(1) - self._costs_b(a).min(2).sum(1)
        return gaps

    def duality_gap(self) -> Floats:
        return (_total(self.a * self.slack_a) + _total(self.b * self.slack_b)).reshape(-1)

    def strategies(self, rounded: bool) -> tuple[Floats, Floats]:
        """The current point. If `rounded`, a probability no larger than its slack becomes 0."""
        a = self.a * (self.a > self.slack_a * rounded)
        b = self.b * (self.b > self.slack_b * rounded)
        return a / a.sum(2, keepdims=True), b / b.sum(2, keepdims=True)

    def advance(self) -> None:
        point = self.a, self.b, self.slack_a, self.slack_b
        scaling = self.a / self.slack_a
        shares = scaling / scaling.sum(2, keepdims=True)
        solve = _solver(self._system(scaling, shares))
        count, size = len(self.b), self.b[0].size

        def a_moves(residual: Floats) -> Floats:
            moves: Floats = scaling * (residual - (shares * residual).sum(2, keepdims=True))
            return moves

        def direction(centring_a: Floats, centring_b: Floats) -> tuple[Floats, ...]:
            """The Newton step towards probability × slack = centring, with feasible slacks."""
            residual_a = centring_a / self.a - self._costs_a(self.b)
            residual_a -= (shares * residual_a).sum(2, keepdims=True)
            residual_b = centring_b / self.b - self._costs_b(self.a + a_moves(residual_a))
            residual_b -= (self.b * residual_b).sum(2, keepdims=True)
            known = np.hstack([residual_b.reshape(count, -1), 1 - self.b.sum(2)])
            db = solve(known[..., None])[:, :size].reshape(self.b.shape)
            da = a_moves(residual_a - self._costs_a(db))
            slack_a = (centring_a - self.slack_a * da) / self.a - self.slack_a
            return da, db, slack_a, (centring_b - self.slack_b * db) / self.b - self.slack_b

        def moved(moves: tuple[Floats, ...], share: float) -> list[Floats]:
            shrink = np.max([(-d / x).max((1, 2)) for x, d in zip(point, moves, strict=True)], 0)
            length = (share / np.maximum(shrink, share))[:, None, None]
            return [x + length * d for x, d in zip(point, moves, strict=True)]

        da, db, slack_a, slack_b = trial = direction(0 * self.a, 0 * self.b)
        a, b, left_a, left_b = moved(trial, 1)
        now = self.duality_gap()[:, None, None]
        centring = ((_total(a * left_a) + _total(b * left_b)) / now) ** 3 * now / (a[0].size + size)
        step = direction(centring - da * slack_a, centring - db * slack_b)
        self.a, self.b, self.slack_a, self.slack_b = moved(step, 0.995)

    def _system(self, scaling: Floats, shares: Floats) -> Floats:
        """The Newton system with A's step eliminated, and with B's sum-to-1 constraints."""
        (count, signals, actions), size = self.b.shape, self.b[0].size
        rows: Floats = self.losses.reshape(*self.a.shape, size)
        rows = rows - shares[:, :, None] @ rows
        rows *= np.sqrt(scaling)[..., None]
        rows = rows.reshape(count, -1, size)
        system = np.zeros((count, size + signals, size + signals))
        system[:, :size, :size] = rows.swapaxes(1, 2) @ rows
        each = np.arange(size)
        system[:, each, each] *= 1 + _RIDGE
        system[:, each, each] += (self.slack_b / self.b).reshape(count, -1)
        system[:, each, size + each // actions] = system[:, size + each // actions, each] = 1
        return system


def _solver(systems: Floats) -> Callable[[Floats], Floats]:
    """A function from right-hand sides to solutions. A lone system is factorised only once."""
    if len(systems) > 1:
        return partial(np.linalg.solve, systems)
    from scipy.linalg import lapack  # slow to import

    factors, pivots, _ = lapack.dgetrf(systems[0].T, overwrite_a=True)  # it is symmetric
    return lambda known: lapack.dgetrs(factors, pivots, known[0])[0][None]


def _total(values: Floats) -> Floats:
    total: Floats = values.sum((1, 2), keepdims=True)
    return total
