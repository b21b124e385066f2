"""What the results so far suggest of every pair, including those that have seldom met.

A pair's advantage is what the Bradley-Terry model gives for two skills, plus a pairwise residual.
The evidence picks the residuals' size. So on a transitive table all of an entrant's battles are
pooled, and on a cyclic one each pair speaks for itself.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from selfplay.common.arrays import Floats
from selfplay.leagues.table import Table

RESIDUALS = np.array([0.01, 0.02, 0.04, 0.08, 0.16, 0.3])  # the standard deviations to choose from
# The share of pairs whose residual is of the largest size, whatever the others are. Without them,
# a weak entrant that beats only the champion would be written off.
EXCEPTIONS = 0.02
SKILLS = 0.7  # their standard deviation in log-odds, before any battle
STEPS = 4  # of Gauss-Newton


class _Fit(NamedTuple):
    skills: Floats  # [stratum, entrant]
    precision: Floats  # [stratum, entrant, entrant]
    log_evidence: float


class Posterior:
    """Its arrays are shaped [stratum, entrant, opponent], and are 0 where two may not meet."""

    def __init__(self, table: Table) -> None:
        meets = table.meets
        self._meets, self._strata = meets, table.strata
        self._cells = cells = np.nonzero(np.triu(table.finished * meets, 1))
        counts = table.finished[cells]
        self._means = table.sums[cells] / counts
        scatter = (table.squares[cells] - counts * self._means**2).clip(0)
        usual = (scatter.sum() + 4 * 0.25 / table.seats) / ((counts - 1).sum() + 4)
        noise = (scatter + 2 * usual) / (counts + 1)
        self._errors = noise / counts  # the variance of each mean
        self.noise = self._everywhere(noise, usual)  # the variance of one pairing

        fit, residual = self._best_fit(np.zeros(table.planned.shape[:2]))
        covariance = np.linalg.inv(fit.precision)
        self._root = np.linalg.cholesky(covariance)
        chances = expit(_differences(fit.skills))
        spreads = np.einsum("sii->si", covariance)
        self._slopes = chances * (1 - chances)
        unsure = self._slopes**2 * (spreads[:, :, None] + spreads[:, None] - 2 * covariance)

        # Each pair's own mean gets the weight that its likely residual deserves.
        misses, sizes = self._means + 0.5 - chances[cells], np.array([[residual], [RESIDUALS[-1]]])
        totals = sizes**2 + self._errors + unsure[cells]
        priors = np.log([[1 - EXCEPTIONS], [EXCEPTIONS]])
        kinds = softmax(priors - (misses**2 / totals + np.log(totals)) / 2, axis=0)
        weights = (kinds * sizes**2 / (sizes**2 + self._errors)).sum(0)
        self._pooled = self._everywhere(1 - weights, 1)
        unmet = residual**2 + EXCEPTIONS * RESIDUALS[-1] ** 2
        self._residuals = self._everywhere(weights * self._errors, unmet)  # their variances
        corrections = self._everywhere(weights * misses, 0)
        corrections = np.triu(corrections) - np.tril(corrections)
        self.advantages: Floats = (chances - 0.5 + corrections).clip(-0.5, 0.5) * meets
        self.variances: Floats = self._residuals + self._pooled**2 * unsure

    def sample(self, rng: np.random.Generator) -> Floats:
        """Advantages that may be the true ones."""
        skills = (self._root @ rng.normal(size=(*self._root.shape[:2], 1)))[..., 0]
        residuals = np.triu(rng.normal(size=self._root.shape) * np.sqrt(self._residuals), 1)
        pooled = self._pooled * self._slopes * _differences(skills)
        return np.asarray(self.advantages + pooled + residuals - residuals.mT)

    def _best_fit(self, skills: Floats) -> tuple[_Fit, float]:
        """And the residuals' size."""
        spread = SKILLS
        for _ in range(STEPS):
            skills, precision, _ = self._step(skills, spread, RESIDUALS[3])
            # MacKay's update, with the weight of four entrants on the prior.
            known = skills.size - np.einsum("sii->", np.linalg.inv(precision)) / spread**2
            spread = np.sqrt(((skills**2).sum() + 4 * SKILLS**2) / (known + 4))
        fits = [self._step(skills, spread, residual) for residual in RESIDUALS]
        best = int(np.argmax([fit.log_evidence for fit in fits]))
        return fits[best], RESIDUALS[best]

    def _step(self, skills: Floats, spread: float, residual: float) -> _Fit:
        """The fit of the model that is linear around these skills."""
        stratum, first, second = self._cells
        odds = skills[stratum, first] - skills[stratum, second]
        chances = expit(odds)
        slopes, weights = chances * (1 - chances), 1 / (self._errors + residual**2)
        targets = self._means + 0.5 - chances + slopes * odds
        links, pulls = np.zeros((2, *self.noise.shape))
        links[self._cells], pulls[self._cells] = weights * slopes**2, weights * slopes * targets
        precision, pull = -(links + links.mT), pulls.sum(2) - pulls.sum(1)
        np.einsum("sii->si", precision)[:] = 1 / spread**2 - precision.sum(2)
        skills = np.linalg.solve(precision, pull[..., None])[..., 0]
        fit = (skills * pull).sum() - weights @ targets**2 + np.log(weights).sum()
        return _Fit(skills, precision, (fit - np.linalg.slogdet(precision)[1].sum()) / 2)

    def _everywhere(self, values: Floats, default: float) -> Floats:
        """A symmetric array, from the values of the pairs that have met."""
        stratum, first, second = self._cells
        whole = np.tile(self._meets * float(default), (self._strata, 1, 1))
        whole[stratum, first, second] = whole[stratum, second, first] = values
        return whole


def _differences(skills: Floats) -> Floats:
    return np.asarray(skills[:, :, None] - skills[:, None])
