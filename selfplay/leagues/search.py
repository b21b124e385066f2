"""The search for a mix that nobody beats. A wrong guess here costs battles, but no certainty."""

from functools import cached_property

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit, logsumexp, softmax

from selfplay.analysis.ranking.nash_averaging import quick_weights
from selfplay.analysis.ranking.ratings import Prior, Tally, fit
from selfplay.common.arrays import Floats, Ints
from selfplay.leagues.table import Table

COIN_FLIPS = 1 / 8  # the variance of a pairing of equals, whose battles are won or lost
# The pairings that the ratings' word on a pair is worth. With none, small budgets go to whoever was
# lucky. With many, a weak entrant that beats the champion is written off.
TRUST = 2
DRAWS = 6  # of tables that may be the true one
UNIFORM = 0.05  # of each wave
CRUMB = 0.005  # of the largest weight: smaller ones are dropped


class Guess:
    """What the results suggest of some entrants. Its matrices are shaped [entrant, opponent]."""

    def __init__(self, table: Table, entrants: Ints) -> None:
        among = np.ix_(entrants, entrants)
        heard, sums = table.heard[among], table.sums[among]
        means = sums / heard.clip(1)
        scatter, freedom = (table.squares[among] - sums * means).clip(0), (heard - 1).clip(0)
        usual = (scatter.sum() + 4 * COIN_FLIPS) / (freedom.sum() + 4)
        self.noise: Floats = (scatter + 2 * usual) / (freedom + 2)  # the variance of one pairing
        # Damped, so that the few pairs that meet most do not decide all the ratings.
        tally = Tally.of_rates(0.5 + means, 2 * heard / (1 + heard / 4))
        rated = expit(fit(tally, Prior(ratings=1.5), tolerance=0.1).odds) - 0.5
        self.advantages: Floats = (sums + TRUST * rated) / (heard + TRUST)
        self.variances: Floats = self.noise / (heard + TRUST) * (1 - np.eye(len(heard)))
        # What failed battles add to an advantage, once they count as wins.
        self.forfeits: Floats = table.failed[among] / 4 / (heard + TRUST)
        self._mix = quick_weights(self.advantages, np.eye(len(heard))[rated.sum(1).argmax()])
        self._gains = self.advantages @ self._mix
        self._doubts = 2 * np.sqrt(self.variances @ self._mix**2) + 1e-9

    @cached_property
    def mix(self) -> Floats:
        """The entrant that seems to beat all others, or else a mix that is careful of our errors.

        The equilibrium of a noisy table leans on lucky results. This mix minimises a soft maximum,
        over the entrants, of their advantage plus its standard error.
        """
        if (unbeaten := (self.advantages > 0).sum(1) == len(self._mix) - 1).any():
            return np.asarray(unbeaten, np.float64)
        unit = max(float(self._mix @ self._doubts), 1e-4) / 4

        def danger(weights: Floats) -> tuple[float, Floats]:
            mix = weights / weights.sum()
            errors = np.sqrt(self.variances @ mix**2) + 1e-9
            gains = (self.advantages @ mix + errors) / unit
            worst = softmax(gains)
            slope = (worst @ self.advantages + (worst / errors) @ self.variances * mix) / unit
            return logsumexp(gains), (slope - slope @ mix) / weights.sum()

        start = 0.9 * self._mix + 0.1 / len(self._mix)
        weights = minimize(danger, start, jac=True, method="L-BFGS-B", bounds=Bounds(1e-9)).x
        weights = np.where(weights >= CRUMB * weights.max(), weights / weights.sum(), 0).round(6)
        return np.asarray(weights / weights.sum())

    @property
    def threat(self) -> float:
        """By how much somebody might beat the mix."""
        return float(min((self._gains + self._doubts).max(), 0.5))

    @property
    def forfeited(self) -> float:
        """By how much somebody surely beats the mix, once failed battles count against it."""
        return float((self._gains + self.forfeits @ self._mix - self._doubts).max())

    def deal(self, pairings: int, rng: np.random.Generator) -> Ints:
        """The mix's likely members meet each other, and those who might beat them."""
        size = len(self._mix)
        likely = np.zeros(size)
        for _ in range(DRAWS):
            luck = np.triu(rng.normal(size=(size, size)) * np.sqrt(self.variances), 1)
            likely += quick_weights(self.advantages + luck - luck.T, self._mix) / DRAWS
        members = np.sqrt(likely.round(6))
        rivals = (self._doubts / np.maximum(self.threat / 2 - self._gains, self._doubts)) ** 4
        challengers = rivals / rivals.sum() + 2 * members / members.sum()
        shares = np.outer(self._mix + likely, challengers) * np.sqrt(self.noise)
        pairs = tuple(rng.permutation(np.triu_indices(size, 1), axis=1))
        shares = (shares + shares.T)[pairs]
        shares = (1 - UNIFORM) * shares / (shares.sum() or 1) + UNIFORM / len(shares)
        counts = np.zeros((size, size), np.int64)
        counts[pairs] = apportioned(shares, pairings, rng)
        return counts + counts.T


def apportioned(shares: Floats, total: int, rng: np.random.Generator) -> Ints:
    """Whole numbers with this total, each within 1 of its share."""
    ends = shares.cumsum()
    marks = np.floor(ends / ends[-1] * total + rng.random())
    return np.asarray(np.diff(marks, prepend=0), np.int64)
