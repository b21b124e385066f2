"""A game with its two classes, and what a strategy is proved to guarantee in it."""

import itertools
import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.games.contexts import View
from selfplay.games.game import Game
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.tabular import Tabular
from selfplay.games.solving.progress import Hear, unheard
from selfplay.games.solving.rational import exact_dot
from selfplay.games.strategy import Play

TOLERANCE = 1e-9
EPSILON = float(np.finfo(np.float64).eps)


class Certificate(NamedTuple):
    """A's strategy loses at most `high`, and B's makes it lose at least `low`."""

    low: Fraction
    high: Fraction
    a: Play
    b: Play

    @property
    def plays(self) -> tuple[Play, Play]:
        return self.a, self.b

    def best_with(self, other: "Certificate") -> "Certificate":
        """Each player's better strategy of the two."""
        for_a = other if other.high < self.high else self
        for_b = other if other.low > self.low else self
        return Certificate(for_b.low, for_a.high, for_a.a, for_b.b)


@dataclass(frozen=True, eq=False)
class Problem:
    game: Game
    classes: tuple[PolicyClass, PolicyClass]
    probs: Floats  # [cell]
    hear: Hear = unheard  # of the bounds so far

    @classmethod
    def of(cls, game: Game, classes: tuple[PolicyClass, PolicyClass]) -> "Problem":
        return cls(game, classes, game.probs.reshape(-1))

    @property
    def exact(self) -> bool:
        return all(policy_class.exact for policy_class in self.classes)

    @property
    def program_entries(self) -> float:
        """About how many entries the game's linear program has. Infinite, if it has none."""
        a, b = (policy_class.polytope() for policy_class in self.classes)
        if a is None or b is None:
            return math.inf
        grid, cells = self.game.grid, 0
        for mine, theirs in itertools.product(a.parts, b.parts):
            levels = (len(grid.features[axis]) for axis in {*mine.seen, *theirs.seen})
            cells += min(math.prod(levels), grid.size)
        return cells * math.prod(self.game.loss.shape[-2:]) + a.entries + b.entries

    @cached_property
    def _centres(self) -> Floats:
        return centres(self.game.flat_loss)

    @cached_property
    def mass(self) -> Fraction:
        """The sum of the probabilities, which rounding keeps from being exactly 1."""
        values, counts = np.unique(self.probs, return_counts=True)
        return exact_dot(values, counts.astype(np.float64))

    @cached_property
    def offset(self) -> Fraction:
        """The constant part of the loss, which no policy changes."""
        return exact_dot(self.probs, self._centres)

    def centred(self) -> Floats:
        """The loss without the offset, shaped [cell, action of A, action of B]."""
        return self.game.flat_loss - self._centres[:, None, None]

    @cached_property
    def weighted(self) -> Floats:
        """The same, times each cell's probability."""
        return self.centred() * self.probs[:, None, None]

    def weighted_for(self, seat: int) -> Floats:
        """The same as one player's own loss, shaped [cell, own action, other action]."""
        return -self.weighted.swapaxes(1, 2) if seat else self.weighted

    def summed(self, view: View) -> Floats:
        """`weighted`, with one matrix for each signal of a view."""
        flat = self.weighted.reshape(len(self.weighted), -1)
        return view.total(flat).reshape(-1, *self.weighted.shape[1:])

    def costs(self, seat: int, opponent: Floats) -> Floats:
        """What each action costs one player in each cell, against the other's means."""
        return (-1 if seat else 1) * against(self.weighted, seat, opponent)

    def outcome(self, a: Play, b: Play) -> Fraction:
        """A's expected loss when these two strategies meet."""
        return (self.offset + Fraction((self.costs(0, b.means) * a.means).sum())) / self.mass

    def tell(self, low: float, high: float) -> None:
        """Report the current bounds on V, which are in the units of `weighted`."""
        self.hear(lambda: (low + float(self.offset), high + float(self.offset)))

    def certify(self, a: Play, b: Play) -> Certificate:
        return self.certificate(*self.guarantees(a, b), a, b)

    def guarantees(self, a: Play, b: Play) -> tuple[Fraction, Fraction]:
        """The least and the most that Σ probability × loss can be, against b and against a."""
        return self.offset + self._floor(0, b), self.offset - self._floor(1, a)

    def certificate(self, low: Fraction, high: Fraction, a: Play, b: Play) -> Certificate:
        """The certificate for such guarantees. V cannot lie outside the entries."""
        least, most = map(Fraction, self.game.extremes)
        return Certificate(max(low / self.mass, least), min(high / self.mass, most), a, b)

    def _floor(self, seat: int, opponent: Play) -> Fraction:
        """A lower bound on the cost of all the seat's policies, allowing for rounding errors."""
        roundings = 2 * opponent.means.shape[1] + 8
        roundings += 0 if opponent.mix is None else len(opponent.mix.weights)
        sizes = against(np.abs(self.weighted), seat, opponent.means)
        underflow = roundings * math.ulp(0.0)
        costs = self.costs(seat, opponent.means) - roundings * EPSILON * sizes - underflow
        policy_class = self.classes[seat]
        # A heuristic may miss a cheaper policy, but none is cheaper than the best table.
        return _least_cost_from_below(
            policy_class if policy_class.exact else Tabular(policy_class.name, policy_class.view),
            costs,
        )

    def tolerance(self, proof: Certificate) -> float:
        """Nine digits of |V|, or of the range if that is less.

        If V is near 0, they are digits of the entries in play, counted up to a size of 1.
        """
        sizes = np.abs(self.game.flat_loss)
        in_play = float(self.probs @ (against(sizes, 0, proof.b.means) * proof.a.means).sum(1))
        in_play = max(in_play, float(sizes.min(initial=math.inf, where=sizes > 0)))
        size_of_value = float(max(proof.low, -proof.high))
        return TOLERANCE * min(self.game.range, max(size_of_value, min(in_play, 1)))

    def meets(self, proof: Certificate) -> bool:
        return proof.high - proof.low <= self.tolerance(proof)


def against(tensor: Floats, seat: int, opponent: Floats) -> Floats:
    """Average [cell, action of A, action of B] over the other player's actions."""
    averaged: Floats = np.einsum("cab,ca->cb" if seat else "cab,cb->ca", tensor, opponent)
    return averaged


def pure_values(matrices: Floats) -> tuple[Floats, Floats]:
    """The loss that B can force, and the loss that A can keep to, with one action each."""
    return matrices.min(1).max(1), matrices.max(2).min(1)


def centres(matrices: Floats) -> Floats:
    """The constant to subtract from each matrix. It is robust to outliers."""
    nearest_zero: Floats = np.clip(0.0, *pure_values(matrices))
    return nearest_zero


def _least_cost_from_below(policy_class: PolicyClass, costs: Floats) -> Fraction:
    """The class's least cost, found in 64-bit integers so that its sums cannot round."""
    cheapest = costs.min(1)
    extra = (costs - cheapest[:, None]) * (1 - 2 * EPSILON)
    # Capping at the whole cost of one policy keeps the least cost, and tames huge entries.
    extra = np.minimum(extra, extra[np.arange(len(extra)), policy_class.best_response(extra)].sum())
    exponent = math.frexp(extra.max(1).sum())[1] - 61
    least = policy_class.least_cost(np.ldexp(extra, -exponent).astype(np.int64))
    base = Fraction(math.fsum(cheapest.tolist()))
    return base - abs(base) * Fraction(EPSILON) + int(least) * Fraction(2) ** exponent
