"""The proof that nobody beats a mix by more than some bound.

For each entrant and each ε of a grid, we bet against the claim "it beats the mix by more than ε",
on pairings that were not yet planned when the mix was fixed. If a claim is true, the capital
reaches 1/risk with a chance of at most `risk`, however long we go on (Ville's inequality). The bets
follow Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting" (2024).
A bound is wrong only if the strongest entrant's largest true claim fell, which is a single claim.
So the risk is divided neither among the entrants nor over the grid.

Each entrant has its own stream of opponents, and its bets depend on its own earlier results alone.
So it does not matter when a pairing is played, or that two members of the mix both use it.
"""

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.leagues.search import Guess, apportioned
from selfplay.leagues.table import Table

# The numbers of two digits up to ½, so that a bound is printed just as it was proved.
GRID = np.array([0, *(d / 10**p for p in (5, 4, 3, 2) for d in range(10, 100) if d <= 10**p / 2)])
MOST_STAKE = 0.9  # of the capital, in one bet
MOST_TRUST = 3000  # pairings that the search's word on an entrant may be worth
AT_ONCE = 1000  # bets, which keeps memory flat


class Hunch(NamedTuple):
    """What the search expects of an entrant's pairings with the mix. It need not be right."""

    mean: float
    noise: float  # the variance of a pairing with one opponent
    trust: float
    # Over each opponent. To take these off the results, and add back their mean, leaves the true
    # mean as it is, and removes the luck of which opponent was drawn.
    advantages: Floats


class Challenger:
    """The bets against one entrant. Against itself it would draw, so it meets only the others."""

    def __init__(
        self, entrant: int, others: Floats, hunch: Hunch, grid: Floats, goal: float, seed: int
    ) -> None:
        """`others` is the mix without this entrant, and `goal` the log of 1/risk."""
        self.entrant, self.chances = entrant, others / others.sum()
        self._hunch, self._goal, self._rng = hunch, goal, np.random.default_rng(seed)
        self._edges = grid / min(others.sum(), 1)  # each ε, as an advantage over the others alone
        self._offsets = hunch.advantages - self.chances @ hunch.advantages
        self._ceiling = 0.5 - min(self._offsets[others > 0].min(), 0)  # of a result
        # The log of each claim's capital, or inf once it has fallen. No advantage is above ½.
        self.capital = np.where(self._edges >= 0.5, math.inf, 0)
        self.waiting: deque[tuple[int, int]] = deque()  # each pairing's opponent and number
        self._count, self._sum, self._scatter = 0, 0.0, 0.0

    def draw_opponents(self, pairings: int, next_numbers: Ints) -> None:
        for opponent in self._rng.choice(len(self.chances), pairings, p=self.chances).tolist():
            self.waiting.append((opponent, int(next_numbers[opponent])))
            next_numbers[opponent] += 1

    def bet(self, table: Table) -> None:
        """On the waiting pairings in their planned order, as far as they have been heard of."""
        results = []
        while self.waiting:
            opponent, number = self.waiting[0]
            if number >= len(row := table.at_most[self.entrant, opponent]):
                break
            results.append(row[number] - self._offsets[opponent])
            self.waiting.popleft()
        for start in range(0, len(results), AT_ONCE):
            self._bet_on(np.array(results[start : start + AT_ONCE]))

    def needs(self, luck: float) -> Floats:
        """About how many more pairings would prove each ε, with so many standard errors of luck."""
        mean = self._mean(self._count, self._sum)
        noise, error = self._spread(self._count, self._scatter)
        gaps = (self._edges - mean + luck * error).clip(1e-6)
        stakes = self._stakes(self._edges.clip(max=0.499), gaps, noise)
        growth = np.log1p(stakes * gaps - stakes**2 * noise / 2)
        return np.maximum.accumulate(((self._goal - self.capital).clip(0) / growth)[::-1])[::-1]

    def _bet_on(self, results: Floats) -> None:
        counts = self._count + np.arange(len(results))
        means = self._mean(counts, self._sum + _before_each(results))
        misses = (results - means) ** 2
        noises, errors = self._spread(counts, self._scatter + _before_each(misses))
        standing = self.capital < math.inf
        edges = self._edges[standing, None]
        # A claim that seems true still gets a small bet, since it may yet prove false.
        stakes = self._stakes(edges, np.maximum(edges - means, 1.5 * errors), noises)
        paths = self.capital[standing, None] + np.log1p(stakes * (edges - results)).cumsum(1)
        self.capital[standing] = np.where(paths.max(1) >= self._goal, math.inf, paths[:, -1])
        self._count += len(results)
        self._sum += results.sum()
        self._scatter += misses.sum()

    def _stakes(self, edges: Floats, gaps: Floats, noise: Any) -> Floats:
        """Kelly's bet to second order, where the mean is thought to lie `gaps` below the edges."""
        return np.asarray(
            np.minimum(gaps / (noise + gaps**2), MOST_STAKE / (self._ceiling - edges))
        )

    def _mean(self, count: Any, total: Any) -> Any:
        return (total + self._hunch.trust * self._hunch.mean) / (count + self._hunch.trust)

    def _spread(self, count: Any, scatter: Any) -> tuple[Any, Any]:
        """The variance of a pairing, and the standard error of the mean."""
        noise = (scatter + 4 * self._hunch.noise) / (count + 4)
        return noise, np.sqrt(noise / (count + self._hunch.trust))


def _before_each(values: Floats) -> Floats:
    return np.append(0, values[:-1].cumsum())


class Attempt:
    """An attempt to prove `within` for the guess's mix, or else the least bound that it can."""

    def __init__(
        self,
        table: Table,
        entrants: Ints,
        guess: Guess,
        within: float,
        risk: float,
        rng: np.random.Generator,
    ) -> None:
        self._table, self._rng, self._grid = table, rng, np.union1d(GRID, within)
        self._target = int(self._grid.searchsorted(within))
        self._next_numbers = table.planned.copy()  # [challenger, opponent]
        self.mix = np.zeros(len(table.planned))
        self.mix[entrants] = guess.mix
        self._challengers = []
        for place, entrant in enumerate(entrants.tolist()):
            others = np.where(np.arange(len(self.mix)) == entrant, 0, self.mix)
            if others.any():
                hunch = _hunch(guess, entrants, place, others / others.sum())
                seed = int(rng.integers(2**63))
                challenger = Challenger(entrant, others, hunch, self._grid, -math.log(risk), seed)
                self._challengers.append(challenger)

    @property
    def bound(self) -> float:
        """The least ε at and above which every claim has fallen."""
        return float(self._grid[self._proved])

    @property
    def _proved(self) -> int:
        standing = np.array([one.capital for one in self._challengers]).min(0) < math.inf
        return int(np.flatnonzero(standing).max(initial=-1)) + 1

    def bet(self) -> None:
        for challenger in self._challengers:
            challenger.bet(self._table)

    def needs(self, luck: float) -> Floats:
        """[challenger, opponent]: about how many more pairings would prove `within`."""
        return np.array([one.needs(luck)[self._target] * one.chances for one in self._challengers])

    def ask(self, least: int, most: int, left: int) -> Ints:
        """Pairings to add, for the least bound that is within reach of those that are `left`."""
        needs = np.array([one.needs(luck=0.5) for one in self._challengers])
        waiting = np.array([len(one.waiting) for one in self._challengers])
        reach = int(((needs - waiting[:, None]).clip(0).sum(0) <= left).argmax())
        needs = needs[:, min(max(self._target, reach), self._proved - 1)]
        # Only half of a need is under way at once, since luck may spare us the rest.
        shares = np.where(needs > 0, (needs / 2 + 2 - waiting).clip(0), 0)
        total = int(min(max(min(shares.sum(), needs.sum() / 4), least), most))
        if total and shares.any():
            # No one need may crowd out the small ones, or the bound would long stay at ½.
            sizes = apportioned(shares.clip(max=total / 2), total, self._rng).tolist()
            for challenger, size in zip(self._challengers, sizes, strict=True):
                challenger.draw_opponents(size, self._next_numbers[challenger.entrant])
        return (np.maximum(self._next_numbers, self._next_numbers.T) - self._table.planned).clip(0)

    def make_do(self) -> None:
        """Ask for nothing, and use what has been planned anyway."""
        for one in self._challengers:
            numbers, planned = self._next_numbers[one.entrant], self._table.planned[one.entrant]
            while (numbers <= planned).all():
                one.draw_opponents(64, numbers)


def _hunch(guess: Guess, entrants: Ints, place: int, chances: Floats) -> Hunch:
    advantages, among = np.zeros(len(chances)), chances[entrants]
    advantages[entrants] = guess.advantages[place] + guess.forfeits[place]
    noise = among @ (guess.noise[place] + guess.variances[place])
    trust = min(noise / (among**2 @ guess.variances[place]), MOST_TRUST)
    return Hunch(float(chances @ advantages), noise, trust, advantages)
