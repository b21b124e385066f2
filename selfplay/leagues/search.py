"""The search for mixes that nobody beats. A wrong guess here costs battles, but no certainty."""

from functools import cached_property

import numpy as np
from scipy.optimize import Bounds, minimize

from selfplay.analysis.ranking.nash_averaging import RESOLUTION, quick_weights
from selfplay.common.arrays import Floats, Ints
from selfplay.leagues.posterior import Posterior
from selfplay.leagues.table import Table

SAMPLES = 6  # from the posterior, for each wave
UNIFORM = 0.05  # of each wave
LEAST_WEIGHT = 0.005  # of the largest: smaller ones are dropped


class Search:
    """What the results suggest. Mixes are shaped [stratum, entrant], and hold both populations'."""

    def __init__(self, table: Table) -> None:
        self._table, self.posterior = table, Posterior(table)
        self._peers = (table.population[:, None] == table.population) & table.active
        advantages, variances = self.posterior.advantages, self.posterior.variances
        # What failed battles add to an advantage, once they count as wins.
        self.forfeits: Floats = table.failed / 2 / table.seats / (table.finished.sum(0) + 2)
        leaders = np.zeros(advantages.shape[:2])
        for members in table.members:
            leaders[range(table.strata), members[advantages[:, members].sum(2).argmax(1)]] = 1
        self._equilibria = self._solve(advantages, leaders)
        gains = _against(advantages, self._equilibria)
        # [stratum, entrant]: the game's value for the entrant's population, as an advantage.
        self.values: Floats = (gains * self._equilibria) @ self._peers.T
        self._gains = np.where(table.active, gains - self.values, -np.inf)
        self._doubts = 2 * np.sqrt(_against(variances, self._equilibria**2)) + 1e-9

    @cached_property
    def mixes(self) -> Floats:
        mixes, members = np.zeros_like(self._equilibria), self._table.members
        for stratum, equilibrium in enumerate(self._equilibria):
            for mixed, rivals in zip(members, members[::-1], strict=True):
                if (best := self._gains[stratum, mixed] > -RESOLUTION).sum() == 1:
                    mixes[stratum, mixed] = best
                    continue
                mixes[stratum, mixed] = _robust_mix(
                    self.posterior.advantages[stratum, rivals[:, None], mixed],
                    self.posterior.variances[stratum, rivals[:, None], mixed],
                    equilibrium[mixed],
                    doubt=float(equilibrium[rivals] @ self._doubts[stratum, rivals]),
                )
        return mixes

    @property
    def leader(self) -> int | None:
        """The entrant that is the whole answer, if there is one."""
        best = np.flatnonzero(self._gains > -RESOLUTION)
        return int(best[0]) if len(best) == 1 else None

    @property
    def threat(self) -> float:
        """By how much somebody might beat the mixes."""
        return min(float(self._largest(self._gains + self._doubts).mean()), 0.5)

    @property
    def forfeited(self) -> float:
        """By how much somebody surely beats the mixes, once failed battles count against them."""
        gains = self._gains + self._equilibria @ self.forfeits.T - self._doubts
        return float(self._largest(gains).mean())

    def deal(self, pairings: int, rng: np.random.Generator) -> Ints:
        """The mixes' likely members meet each other, and those who might beat them."""
        samples = (self.posterior.sample(rng) for _ in range(SAMPLES))
        likely = np.mean([self._solve(sample, self._equilibria) for sample in samples], 0)
        threats = self._largest(self._gains + self._doubts).clip(1e-6, 0.5)
        margins = threats[:, self._table.population] / 2 - self._gains
        rivals = (self._doubts / np.maximum(margins, self._doubts)) ** 4
        challengers = self._normalised(rivals) + 2 * self._normalised(np.sqrt(likely.round(6)))
        shares = (self._equilibria + likely)[:, :, None] * challengers[:, None]
        shares = (shares + shares.mT) * np.sqrt(self.posterior.noise)
        shares *= (threats.sum(1) / shares.sum((1, 2)).clip(1e-12))[:, None, None]
        allowed = np.triu(np.broadcast_to(self._table.meets, shares.shape))
        cells = tuple(rng.permutation(np.nonzero(allowed), axis=1))
        shares = (1 - UNIFORM) * shares[cells] / (shares[cells].sum() or 1) + UNIFORM / len(
            cells[0]
        )
        counts = np.zeros(allowed.shape, np.int64)
        counts[cells] = apportioned(shares, pairings, rng)
        return counts + counts.mT

    def _solve(self, advantages: Floats, likely: Floats) -> Floats:
        """An equilibrium in each stratum."""
        active, weights = np.flatnonzero(self._table.active), np.zeros(likely.shape)
        games, starts = advantages[:, active[:, None], active], likely[:, active]
        if self._table.sizes[1:]:
            # Gale, Kuhn and Tucker's symmetric game has both sides' mixes, and one more action.
            signs = 1 - 2 * self._table.population[active]
            games = np.pad(games + (signs[:, None] - signs) / 2, [(0, 0), (0, 1), (0, 1)])
            games[:, -1, :-1], games[:, :-1, -1] = signs, -signs
            starts = np.pad(starts, [(0, 0), (0, 1)], constant_values=1)
        weights[:, active] = np.array([*map(quick_weights, games, starts)])[:, : len(active)]
        return self._normalised(weights)

    def _normalised(self, weights: Floats) -> Floats:
        return np.asarray(weights / (weights @ self._peers.T))

    def _largest(self, values: Floats) -> Floats:
        """[stratum, population]"""
        return np.array([values[:, members].max(1) for members in self._table.members]).T


def _against(tables: Floats, mixes: Floats) -> Floats:
    return np.asarray((tables @ mixes[..., None])[..., 0])


def _robust_mix(advantages: Floats, variances: Floats, equilibrium: Floats, doubt: float) -> Floats:
    """A mix that allows for our errors. Tables are [rival, member].

    The equilibrium of a noisy table leans on lucky results. This mix minimises a soft maximum,
    over the rivals, of their advantage plus its standard error.
    """
    unit = max(doubt, 1e-4) / 4

    def danger(weights: Floats) -> tuple[float, Floats]:
        mix = weights / weights.sum()
        errors = np.sqrt(variances @ mix**2) + 1e-9
        gains = (advantages @ mix + errors) / unit
        largest = np.logaddexp.reduce(gains)
        worst = np.exp(gains - largest)
        slope = (worst @ advantages + (worst / errors) @ variances * mix) / unit
        return largest, (slope - slope @ mix) / weights.sum()

    start = 0.9 * equilibrium + 0.1 / len(equilibrium)
    weights = minimize(danger, start, jac=True, method="L-BFGS-B", bounds=Bounds(1e-9)).x
    weights = np.where(weights >= LEAST_WEIGHT * weights.max(), weights / weights.sum(), 0).round(6)
    return np.asarray(weights / weights.sum())


def apportioned(shares: Floats, total: int, rng: np.random.Generator) -> Ints:
    """Whole numbers with this total, each within 1 of its share."""
    ends = shares.cumsum()
    marks = np.floor(ends / ends[-1] * total + rng.random())
    return np.asarray(np.diff(marks, prepend=0), np.int64)
