"""How each entrant did against each other, and how much of that is noise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import ndtri

from selfplay.analysis.intervals import UPPER, mean_and_error
from selfplay.common.arrays import Floats, Ints

UNCOUNTED = 10.0  # how many battles a mean with no count is taken for, where a prior is weighed


@dataclass(frozen=True, eq=False)
class HeadToHead:
    """The arrays are shaped [entrant, opponent], and pool both seats."""

    entrants: tuple[str, ...]
    advantages: Floats  # the mean result less that of an even match; 0 if the pair never met
    errors: Floats  # half the width of each one's interval, or NaN
    battles: Floats
    span: float  # from a sure loss to a sure win
    # So many random changes of the advantages, of the size that another sample would bring.
    noise: Callable[[Generator, int], Floats] | None

    @property
    def met(self) -> NDArray[np.bool_]:
        return self.battles > 0

    @property
    def unmet_pairs(self) -> int:
        return (int((~self.met).sum()) - len(self.entrants)) // 2

    def in_order(self, order: Sequence[int]) -> "HeadToHead":
        rows, columns = np.ix_(order, order)
        return HeadToHead(
            tuple(self.entrants[entrant] for entrant in order),
            self.advantages[rows, columns],
            self.errors[rows, columns],
            self.battles[rows, columns],
            self.span,
            self.noise and partial(_noise_in_order, self.noise, rows, columns),
        )


def _noise_in_order(noise: Any, rows: Any, columns: Any, rng: Generator, draws: int) -> Floats:
    return np.asarray(noise(rng, draws)[:, rows, columns])


def from_battles(
    entrants: Sequence[str],
    first: Ints,
    second: Ints,
    advantages: Floats,
    counts: Floats | None,
    span: float,
) -> HeadToHead:
    """From `first`'s mean advantage over `second` in so many independent battles, row by row."""
    size, weights = len(entrants), np.ones(len(first)) if counts is None else counts

    def total(values: Floats | float, mirror: int) -> Floats:
        sums = np.bincount(first * size + second, weights * values, size**2).reshape(size, size)
        return np.asarray(sums + mirror * sums.T, dtype=np.float64)

    shares, battles = advantages / span, total(1.0, 1)
    sums = total(shares, -1)
    means = span * sums / np.where(battles > 0, battles, 1)
    if counts is None:
        battles[battles > 0] = UNCOUNTED
        return HeadToHead(tuple(entrants), means, means + np.nan, battles, span, None)
    # A mean of several battles hides their spread, so they are taken for sure wins and losses.
    squares = total(np.where(counts == 1, shares**2, 0.25), 1)
    # One more win and one more loss keep a short run of wins from looking certain.
    variances = (squares + 0.5) / (battles + 2) - (sums / (battles + 2)) ** 2
    deviations = span * np.sqrt(variances / (battles + 1)) * (battles > 0)
    noise = partial(antisymmetric_noise, deviations)
    return HeadToHead(tuple(entrants), means, ndtri(UPPER) * deviations, battles, span, noise)


def antisymmetric_noise(deviations: Floats, rng: Generator, draws: int) -> Floats:
    """Normal noise, independent from pair to pair."""
    upper = rng.normal(size=(draws, *deviations.shape)) * np.triu(deviations, 1)
    return upper - upper.transpose(0, 2, 1)


def from_seeds(entrants: Sequence[str], advantages: Floats) -> HeadToHead:
    """From a table for each seed, as shares of a range. A seed's pairs may share their luck."""
    seeds, (means, errors) = len(advantages), mean_and_error(advantages)

    def noise(rng: Generator, draws: int) -> Floats:
        """Random weights on the seeds. The divisor gives Student's tails, for few seeds."""
        weights = rng.normal(size=(draws, seeds))
        weights /= np.sqrt(seeds * rng.chisquare(seeds - 1, size=(draws, 1)))
        return np.tensordot(weights, advantages - means, 1)

    battles = UNCOUNTED * (1 - np.eye(len(entrants)))
    return HeadToHead(tuple(entrants), means, errors, battles, 1.0, noise if seeds > 1 else None)
