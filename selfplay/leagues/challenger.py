"""Test martingales for one entrant's advantage over a fixed mix.

For each ε of a grid, we bet against the null hypothesis that the advantage is above ε. If that is
true, the capital reaches 1/risk with a chance of at most `risk`, however long we go on (Ville's
inequality). The bets follow Waudby-Smith and Ramdas, "Estimating means of bounded random variables
by betting" (2024). They depend on the entrant's own earlier results alone.
"""

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.leagues.table import Table

MOST_STAKE = 0.9  # of the capital, in one bet
PRODUCT_KELLY = 0.5  # the fraction of Kelly's bet, for a factor in a product of martingales
CHUNK = 1000  # bets at a time, which keeps memory flat


class Prior(NamedTuple):
    """What is expected of an entrant's pairings with the mix. It need not be right."""

    mean: float
    noise: float  # the variance of a pairing with one opponent
    pairings: float  # that it is worth
    # Over each opponent. To take these off the results, and add back their mean, leaves the true
    # mean as it is, and removes the luck of which opponent was drawn.
    advantages: Floats


class Challenger:
    """Against itself it would draw, so it meets only the mix's other members."""

    def __init__(
        self,
        stratum: int,
        entrant: int,
        others: Floats,
        prior: Prior,
        grid: Floats,
        goal: float,
        seed: int,
    ) -> None:
        """`others` is the mix without this entrant. A hypothesis is rejected for good once the log
        of its capital reaches `goal`, which is inf for a factor in a product of martingales."""
        self.stratum, self.entrant, self.chances = stratum, entrant, others / others.sum()
        self._prior, self._goal, self._rng = prior, goal, np.random.default_rng(seed)
        self._edges = grid / min(others.sum(), 1)  # each ε, as an advantage over the others alone
        self._offsets = prior.advantages - self.chances @ prior.advantages
        self._ceiling = 0.5 - min(self._offsets[others > 0].min(), 0)  # of a result
        # The log of each capital, or inf once its hypothesis is rejected. No advantage is above ½.
        self.capital = np.where(self._edges >= 0.5, math.inf, 0)
        self.waiting: deque[tuple[int, int]] = deque()  # each pairing's opponent and number
        self._count, self._sum, self._scatter = 0, 0.0, 0.0

    def draw_opponents(self, pairings: int, next_numbers: Ints) -> None:
        numbers = next_numbers[self.stratum, self.entrant]
        for opponent in self._rng.choice(len(self.chances), pairings, p=self.chances).tolist():
            self.waiting.append((opponent, int(numbers[opponent])))
            numbers[opponent] += 1

    def bet(self, table: Table) -> None:
        """On the waiting pairings in their planned order, as far as they have finished."""
        results = []
        while self.waiting:
            opponent, number = self.waiting[0]
            if number >= len(row := table.at_most[self.stratum, self.entrant, opponent]):
                break
            results.append(row[number] - self._offsets[opponent])
            self.waiting.popleft()
        for start in range(0, len(results), CHUNK):
            self._bet_on(np.array(results[start : start + CHUNK]))

    def growth(self, luck: float) -> Floats:
        """What a pairing should add to each log capital, with so many standard errors of luck."""
        noise, error = self._spread(self._count, self._scatter)
        gaps = (self._edges - self._mean(self._count, self._sum) + luck * error).clip(0)
        stakes = self._stakes(self._edges.clip(max=0.499), gaps, noise)
        return np.asarray(np.log1p(stakes * gaps - stakes**2 * noise / 2))

    def _bet_on(self, results: Floats) -> None:
        counts = self._count + np.arange(len(results))
        means = self._mean(counts, self._sum + before_each(results))
        misses = (results - means) ** 2
        noises, errors = self._spread(counts, self._scatter + before_each(misses))
        standing = self.capital < math.inf
        edges = self._edges[standing, None]
        # A hypothesis that seems true gets a small bet, since it may yet prove false. In a product,
        # the losses of such bets would add up over the factors.
        least = 1.5 * errors if self._goal < math.inf else 0
        stakes = self._stakes(edges, np.maximum(edges - means, least), noises)
        paths = self.capital[standing, None] + np.log1p(stakes * (edges - results)).cumsum(1)
        self.capital[standing] = np.where(paths.max(1) >= self._goal, math.inf, paths[:, -1])
        self._count += len(results)
        self._sum += results.sum()
        self._scatter += misses.sum()

    def _stakes(self, edges: Floats, gaps: Floats, noise: Any) -> Floats:
        """Kelly's bet to second order, where the mean is thought to lie `gaps` below the edges.

        In a product, the loss from every wrong estimate adds up, so the bets are smaller.
        """
        gaps = gaps if self._goal < math.inf else PRODUCT_KELLY * gaps
        return np.asarray(
            np.minimum(gaps / (noise + gaps**2), MOST_STAKE / (self._ceiling - edges))
        )

    def _mean(self, count: Any, total: Any) -> Any:
        return (total + self._prior.pairings * self._prior.mean) / (count + self._prior.pairings)

    def _spread(self, count: Any, scatter: Any) -> tuple[Any, Any]:
        """The variance of a pairing, and the standard error of the mean."""
        noise = (scatter + 4 * self._prior.noise) / (count + 4)
        return noise, np.sqrt(noise / (count + self._prior.pairings))


def before_each(values: Floats) -> Floats:
    """The sum of those before it."""
    return np.append(0, values[:-1].cumsum())
