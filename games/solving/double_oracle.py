"""Double oracle: solve the game among a few policies, add both best responses, and repeat.

The method is McMahan, Gordon and Blum's (2003). Three things make it quick when an equilibrium
mixes hundreds of policies. The restricted game is solved only as closely as V is known so far.
Responses are also sought near the best mix so far, which swings less than the latest. And a policy
that stays unused leaves the pool.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from selfplay.common.arrays import Floats
from selfplay.games.solving.matrices import solve_matrices, solve_roughly
from selfplay.games.solving.problem import against
from selfplay.games.solving.rational import Work

_MOST_WORK = 3e11  # rows × columns × the lesser, over all restricted games: a few minutes
_ROUGHNESS = 0.3  # the restricted game's gap, as a share of the whole game's
_STEADINESS = 0.8  # the weight of the best strategy so far in the second, smoothed oracle call
_UNUSED = 0.1  # a weight, as a share of the mean weight
_PATIENCE = 12  # iterations for which a policy may go unused, at first
_ROUNDING = 1e-12  # of the costs in play
_HEURISTIC_GAIN = 5e-4  # of the stakes. A heuristic misses more than this anyway.


class Pool(Protocol):
    """The policies that one player has found so far. Costs are shaped [cell, action]."""

    shape: tuple[int, int]  # of the costs
    exact: bool  # whether its best response is
    few: float  # policies, up to which it is kept whole and its game is solved exactly

    @property
    def full(self) -> bool: ...

    def responses(self, costs: Floats) -> Sequence[Any]:
        """The best response, and then any other good policies."""

    def cost(self, response: Any, costs: Floats) -> float: ...

    def facing(self, response: Any, losses: Floats) -> Floats:
        """Of losses[cell, own action, other's action], those that the other player meets."""

    def add(self, responses: list[Any]) -> list[Any]:
        """Add those that are new, and give them back."""

    def keep(self, kept: NDArray[np.bool_]) -> None: ...

    def totals(self, costs: list[Floats]) -> Floats:
        """What each policy costs under each of the costs, shaped [costs, policy]."""

    def means(self, weights: Floats) -> Floats:
        """A mix's action probabilities."""


class _Mixes:
    """A pool, with its latest mixed strategy and the one with the best guarantee so far."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.latest, self.best, self.idle = np.zeros((3, 0))
        uniform = np.broadcast_to(1 / pool.shape[1], pool.shape)
        self.latest_means = self.best_means = uniform
        self.floor = -math.inf  # the least that the opponent pays against the best mix

    def extend(self, count: int) -> None:
        self.latest, self.best, self.idle = np.pad(
            [self.latest, self.best, self.idle], [(0, 0), (0, count)]
        )

    def move_to(self, weights: Floats, patience: float) -> NDArray[np.bool_]:
        """Take a new mix, drop the policies that have long been unused, and say which stay."""
        unused = np.maximum(weights, self.best) < _UNUSED / len(weights)
        self.idle = (self.idle + 1) * unused
        kept = (self.idle <= patience) | (len(weights) <= self.pool.few)
        self.pool.keep(kept)
        self.latest, self.best, self.idle = weights[kept], self.best[kept], self.idle[kept]
        self.latest /= self.latest.sum()
        self.latest_means = self.pool.means(self.latest)
        return kept


class DoubleOracle:
    def __init__(self, weighted: Floats, pools: Sequence[Pool], stakes: float) -> None:
        """`weighted` is probability × A's loss, shaped [cell, action of A, action of B]."""
        self._weighted, self._stakes, self._work = weighted, stakes, Work(5e6)
        self._players = list(map(_Mixes, pools))
        self._few, self._exact = pools[0].few, all(pool.exact for pool in pools)
        self._matrix: Floats = np.zeros((0, 0))
        self._iteration, self._rough, self._spent = 0, False, 0

    def run(
        self, iterations: int, tell: Callable[[float, float], None], gap: float = -math.inf
    ) -> list[Floats]:
        """Each pool's weights, after at most so many more iterations, or once within `gap`.

        `tell` hears the bounds on V after each.
        """
        first, second = self._players
        for _ in range(iterations):
            grown = any([self._respond(0), self._respond(1)])
            tell(second.floor, -first.floor)
            if not grown and not self._rough:
                return [first.latest, second.latest]
            if -(first.floor + second.floor) < gap:
                break
            self._solve(roughly=grown and min(self._matrix.shape) > self._few)
            self._spent += self._matrix.size * min(self._matrix.shape)
            if first.pool.full or second.pool.full or self._spent > _MOST_WORK:
                break
        return [player.best if player.best.any() else player.latest for player in self._players]

    def _solve(self, roughly: bool) -> None:
        """Find both players' mixes in the game restricted to their pools."""
        first, second = self._players
        if roughly:
            weights = solve_roughly(self._matrix, -_ROUGHNESS * (first.floor + second.floor))
        else:
            a, b = solve_matrices(self._matrix[None], self._work)
            weights = a[0], b[0]
        self._iteration, self._rough = self._iteration + 1, roughly
        # The patience grows, so that the same policies cannot come and go for ever.
        patience = _PATIENCE + self._iteration // 20 if roughly else math.inf
        kept = first.move_to(weights[0], patience), second.move_to(weights[1], patience)
        self._matrix = self._matrix[np.ix_(*kept)]

    def _respond(self, seat: int) -> bool:
        """Add the seat's good responses to the restricted game, and say whether any was new."""
        mine, theirs = self._players[seat], self._players[1 - seat]
        pool, latest_costs = mine.pool, self._costs(seat, theirs.latest_means)
        steady = self._rough and pool.exact and theirs.best.any()
        responses: list[Any] = []
        for share in (_STEADINESS, 0) if steady else (0,):
            means = share * theirs.best_means + (1 - share) * theirs.latest_means
            costs = self._costs(seat, means) if share else latest_costs
            found = pool.responses(costs)
            least = pool.cost(found[0], costs)
            # A heuristic's answer guarantees nothing, so there the latest mix counts as the best.
            if self._iteration and (least > theirs.floor or not pool.exact):
                theirs.best = share * theirs.best + (1 - share) * theirs.latest
                theirs.floor, theirs.best_means = least, means
            responses += found
        if self._iteration:
            to_beat = self._to_beat(seat, latest_costs)
            responses = [r for r in responses if pool.cost(r, latest_costs) < to_beat]
        new = mine.pool.add(responses)
        if not new:
            return False
        mine.extend(len(new))
        weighted = self._weighted.swapaxes(1, 2) if seat else self._weighted
        lines = theirs.pool.totals([pool.facing(response, weighted) for response in new])
        self._matrix = np.append(self._matrix, lines.T if seat else lines, axis=seat)
        return True

    def _costs(self, seat: int, opponent: Floats) -> Floats:
        return (-1 if seat else 1) * against(self._weighted, seat, opponent)

    def _to_beat(self, seat: int, costs: Floats) -> float:
        """The cost against the opponent's latest strategy that a new policy must get below."""
        mine, theirs = self._players[seat], self._players[1 - seat]
        known = -theirs.latest @ self._matrix if seat else self._matrix @ theirs.latest
        margin = _ROUNDING * (np.abs(costs) * mine.latest_means).sum()
        if not self._exact and len(known) > self._few:
            margin += _HEURISTIC_GAIN * self._stakes
        return float(known.min() - margin)
