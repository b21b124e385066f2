"""The Nash gap: the sum of what both players would gain by a best response within their class.

Sums here use einsum and not BLAS, whose last bits can depend on its number of threads.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from selfplay.common.arrays import Floats, finite_floats
from selfplay.common.errors import InputError
from selfplay.games.game import Game
from selfplay.games.policies import classes_of
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.halfspaces.bounds import least_loss_bounds
from selfplay.games.policies.piecewise import Piecewise
from selfplay.games.solving.slices import Slices
from selfplay.games.strategy import Strategy


class GapCalculator:
    """Computes Nash gaps and regrets.

    It works on (loss − centre) / unit, so that neither an offset nor an outlier costs precision,
    and no sum overflows.
    """

    def __init__(self, game: Game, classes: tuple[PolicyClass, PolicyClass]) -> None:
        loss = game.flat_loss
        self.classes, self.exact = classes, all(policy_class.exact for policy_class in classes)
        self._grid, self._probs, self.slices = game.grid, game.probs.ravel(), Slices(game.grid)
        self.centre = float(np.partition(loss, loss.size // 2, axis=None)[loss.size // 2])
        self.unit = math.ldexp(1.0, math.frexp(game.range)[1] - 1)
        self.centred: Floats = (loss - self.centre) / self.unit
        weighted = self.centred * game.probs.reshape(-1, 1, 1)
        # Each player's probability × loss, shaped [cell, own action, other's action].
        self.weighted = weighted, np.negative(weighted.swapaxes(1, 2), order="C")

    def gaps(self, a: Sequence[Strategy], b: Sequence[Strategy], outside: bool = False) -> Floats:
        """Bounds on the gap of each pair, shaped [low or high, pair], in the game's units.

        If a best response is a heuristic, or a strategy is known only on slices, both are the lower
        bound. A strategy `outside` its class may beat every policy of it. Its player then gains
        nothing, which must not hide what the other one gains.
        """
        least_a, least_b = self._least_losses(0, b), self._least_losses(1, a)
        on_slices = a[0].slices is not None or b[0].slices is not None
        if outside:
            if on_slices:
                loss = np.array(list(map(self._loss_on_slices, a, b)))
            else:
                means = (np.array([strategy.means for strategy in side]) for side in (a, b))
                loss = np.einsum("cab,tca,tcb->t", self.weighted[0], *means)
            least_a, least_b = np.minimum(least_a, loss), np.minimum(least_b, -loss)
        return -(least_a + least_b)[[1, 0 if self.exact and not on_slices else 1]] * self.unit

    def hindsight(self, seat: int, opposing: Floats) -> Floats:
        """The best policy's total loss, against the other's plays [trial, slice, action]."""
        policy_class, slices = self.classes[seat], self.slices
        if slices.parts == 1 or not policy_class.cut_axes:
            return self.least_on_cells(seat, slices.by_bin(opposing))
        costs = self._own_costs(seat, self._centred_on_slices, opposing)
        if isinstance(policy_class, Piecewise) and len(self._grid.shape) == 1:
            return policy_class.least_swept(costs)
        return policy_class.on(slices.grid).least_cost(costs)

    def least_on_cells(self, seat: int, opposing: Floats) -> Floats:
        """The same for plays [trial, cell, action], and the policies that split no bin."""
        return self.classes[seat].least_cost(self._own_costs(seat, self.centred, opposing))

    def _own_costs(self, seat: int, centred: Floats, opposing: Floats) -> Floats:
        if seat == 0:
            return _costs(centred, opposing)
        costs: Floats = -np.einsum("cab,tca->tcb", centred, opposing)
        return costs

    @cached_property
    def _centred_on_slices(self) -> Floats:
        return self.centred[self.slices.bins]

    def _chances(self, slices: Floats) -> Floats:
        """Of each slice and action, from those given the bin."""
        return slices * self._probs[self.slices.bins, None]

    def _loss_on_slices(self, a: Strategy, b: Strategy) -> float:
        """The expected loss on slices, since two strategies can be correlated within a bin."""
        recorded = next(strategy.slices for strategy in (a, b) if strategy.slices is not None)
        chances, means = self._chances(recorded).sum(1), map(self.slices.means_of, (a, b))
        return float(np.einsum("c,cab,ca,cb->", chances, self._centred_on_slices, *means))

    def _least_losses(self, seat: int, opponents: Sequence[Strategy]) -> Floats:
        policy_class, weighted = self.classes[seat], self.weighted[seat]
        if opponents[0].slices is not None:
            chances = self._chances(np.array([opponent.slices for opponent in opponents]))
            return np.array([self.hindsight(seat, chances)] * 2)
        if policy_class.slanted or (self._grid.continuous and opponents[0].lines is not None):
            return np.array(
                [least_loss_bounds(policy_class, weighted, opponent) for opponent in opponents]
            ).T
        costs = _costs(weighted, np.array([opponent.means for opponent in opponents]))
        if isinstance(policy_class, Piecewise) and opponents[0].steps:
            least = [
                min(
                    _least_along(policy_class, axis, weighted, cost, opponent)
                    for axis in policy_class.axes
                )
                for cost, opponent in zip(costs, opponents, strict=True)
            ]
            return np.array([least, least])
        return np.array([policy_class.least_cost(costs)] * 2)


def _costs(tensor: Floats, mixes: Floats) -> Floats:
    """[cell, own action, other's action] times the other's [mix, cell, action]."""
    costs: Floats = np.einsum("cab,tcb->tca", tensor, mixes)
    return costs


def _least_along(
    policy_class: Piecewise, axis: int, weighted: Floats, costs: Floats, opponent: Strategy
) -> float:
    """The least loss along one feature, switching wherever the opponent does, inside bins too."""
    per_bin, edges = policy_class.along(costs, axis), policy_class.view.grid.features[axis].edges
    same_axis = [k for k, step in enumerate(opponent.steps) if step.axis == axis]
    if not same_axis or edges is None:
        return float(policy_class.least_along(per_bin))
    k = same_axis[0]
    pieces = opponent.pieces[k] if opponent.pieces else opponent.steps[k].in_bins(edges)
    cells, actions, others = weighted.shape
    slopes = policy_class.view.grid.per_level(weighted.reshape(cells, -1), axis).reshape(
        -1, actions, others
    )
    # The opponent's steps along other features add the same all through a bin.
    rest = per_bin - np.einsum("jab,jb->aj", slopes, pieces.means)
    per_piece = rest.repeat(pieces.counts, axis=1)
    for other in range(others):
        per_piece += slopes[:, :, other].T.repeat(pieces.counts, axis=1) * pieces.values[:, other]
    per_piece *= pieces.shares
    return float(policy_class.least_swept(per_piece.T))


def nash_gap(
    game: Game, strategy_a: ArrayLike, strategy_b: ArrayLike, policies: Any = "tabular"
) -> float:
    """Compute the Nash gap of two strategies: what both players together gain by best responses.

    It is also called the duality gap or NashConv, and is 0 only at an equilibrium.

    Args:
        game: A `Game`.
        strategy_a, strategy_b: Each player's action probabilities, shaped [context…, action], or
            [action] to play alike in all contexts.
        policies: The policy classes that the best responses come from, as in `sp.solve`.

    Returns:
        The gap, in the game's units. It is an upper bound for halfspaces on a continuous context,
        and a lower bound for a class whose best response is a heuristic.

    Example:
        >>> sp.nash_gap(sp.Game(payoff=[[1, -1], [-1, 1]]), [0.75, 0.25], [0.5, 0.5])
        0.5
    """
    classes = classes_of(game, policies)
    a, b = map(_strategy, (strategy_a, strategy_b), classes, "AB")
    calculator = GapCalculator(game, classes)
    gap = float(calculator.gaps([a], [b])[1, 0])
    if gap < -1e-9 * game.range and calculator.exact:  # a heuristic may just have missed a policy
        raise InputError(
            "These strategies do better than their classes allow, so they are not mixtures of "
            "those policies. Evaluate them with policies='tabular'."
        )
    return max(gap, 0.0)


def _strategy(given: ArrayLike, policies: PolicyClass, player: str) -> Strategy:
    view, what = policies.view, f"The strategy of {player}"
    array, shape = finite_floats(given, what), (*view.grid.shape, view.actions)
    if array.shape not in (shape, shape[-1:], (view.grid.size, view.actions)):
        raise InputError(f"{what} has shape {array.shape}, but this game needs {shape}.")
    means = np.broadcast_to(array.reshape(-1, view.actions), (view.grid.size, view.actions))
    mass = means.sum(1, keepdims=True)
    if (means < -1e-12).any() or not np.allclose(mass, 1, rtol=0, atol=1e-5):
        raise InputError(f"{what} must hold probabilities that sum to 1 in each context.")
    if not view.can_play(means):
        raise InputError(f"{what} varies with a feature that {policies.name} does not look at.")
    return Strategy(means / mass)
