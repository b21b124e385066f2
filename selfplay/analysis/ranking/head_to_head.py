"""Each entrant's results against each other entrant, and their uncertainty."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from selfplay.analysis.intervals import UPPER, Band
from selfplay.common.arrays import Floats

DRAWS = 400  # tables behind the intervals. A large table has a quarter of them.
LARGE = 100


@dataclass(frozen=True, eq=False)
class HeadToHead:
    """The arrays are shaped [entrant, opponent], and pool both seats."""

    entrants: tuple[str, ...]
    advantages: Floats  # the mean result less that of an even match; 0 if the pair never met
    errors: Floats  # half the width of each one's interval, or NaN
    battles: Floats
    span: float  # from a sure loss to a sure win
    expected: Floats  # the best estimate of the true advantage, for pairs that never met too

    @property
    def met(self) -> NDArray[np.bool_]:
        return self.battles > 0

    @property
    def unmet_pairs(self) -> int:
        return (int((~self.met).sum()) - len(self.entrants)) // 2

    @property
    def has_errors(self) -> bool:
        return not np.isnan(self.errors).all()

    def in_order(self, order: Sequence[int]) -> "HeadToHead":
        arrays = ("advantages", "errors", "battles", "expected")
        ordered = {name: getattr(self, name)[np.ix_(order, order)] for name in arrays}
        return replace(self, entrants=tuple(self.entrants[i] for i in order), **ordered)


class Ratings(NamedTuple):
    """Several estimates of the ratings, in points with mean 0.

    The first is the one that is reported. The intervals cover those of all the estimates.
    """

    points: Floats  # [estimate, entrant]
    covariances: Floats  # [estimate, entrant, entrant], or NaN

    def band(self, anchor: int | None = None) -> Band:
        """With an anchor, each entrant's lead over that one."""
        points, variances = self.points, self.covariances.diagonal(axis1=1, axis2=2)
        if anchor is not None:
            points = points - points[:, [anchor]]
            variances = variances + variances[:, [anchor]] - 2 * self.covariances[:, anchor]
        reach = ndtri(UPPER) * np.sqrt(variances.clip(0))
        return Band(points[0], (points - reach).min(0), (points + reach).max(0))

    def in_order(self, order: Sequence[int]) -> "Ratings":
        return Ratings(self.points[:, order], self.covariances[:, order][:, :, order])


@dataclass(frozen=True, eq=False)
class Belief:
    """The estimated table of advantages with its uncertainty. beliefs.py builds these."""

    table: HeadToHead
    ratings: Ratings
    with_prior: bool  # whether they needed one
    predicted: Floats  # the advantages, as the ratings and the seats have them
    by_chance: float = np.nan  # the sum of battles × (advantage − predicted)² that noise would give
    # Samples of the true table, in batches. For a huge table, only the ratings are sampled.
    draws: Callable[[], Iterator[Floats]] | None = None
    rating_draws: Floats | None = None
    seat: float | None = None  # the first seat's advantage in points, if the results show one
    cluster: str | None = None  # the column for which the intervals were widened
    passed_over: str | None = None  # a column that would widen them more, but may repeat the result

    @property
    def modelled(self) -> bool:
        """Whether the draws are posterior samples, and not resamples of the seeds."""
        return self.rating_draws is not None


def draws_for(entrants: int) -> tuple[int, int]:
    """How many tables to sample, and a batch size that bounds the memory."""
    return DRAWS if entrants <= LARGE else DRAWS // 4, max(200_000 // entrants**2, 1)
