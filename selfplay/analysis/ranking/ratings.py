"""Bradley–Terry ratings, with a first-seat advantage and a residual (*twist*) for each pair.

The log odds that i, in the first seat, beats j are ratings[i] − ratings[j] + twists[i, j] + seat.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, log_expit

from selfplay.common.arrays import Floats

ELO = 400 / math.log(10)  # points for one unit of log odds
WEAK = 400 / ELO  # the deviation of a prior that only keeps the ratings finite
MOST_STEPS = 200


class Tally(NamedTuple):
    """Shaped [entrant in the first seat, entrant in the second]. A draw is half a win."""

    wins: Floats
    battles: Floats

    @classmethod
    def of_rates(cls, rates: Floats, battles: Floats) -> "Tally":
        """From a table that pools the seats, and so holds each battle twice."""
        return cls(rates * battles / 2, battles / 2)

    def against(self, odds: Floats) -> tuple[Floats, Floats]:
        """The wins beyond what these log odds predict, and the variance of the wins."""
        chances = expit(odds)
        return self.wins - self.battles * chances, self.battles * chances * (1 - chances)


class Prior(NamedTuple):
    """The standard deviations of normal priors. A term with a deviation of 0 is left out."""

    ratings: float = math.inf
    twists: Floats | float = 0.0
    seat: float = 0.0


class Fit(NamedTuple):
    """The maximum a posteriori estimate, with the Laplace approximation around it."""

    prior: Prior
    ratings: Floats  # with mean 0
    twists: Floats
    seat: float
    covariance: Floats  # of the ratings, and last of the seat
    evidence: float  # the log chance of the tally under this prior, by Laplace's method

    @property
    def odds(self) -> Floats:
        """The log odds for [entrant, opponent], in neither seat."""
        return differences(self.ratings) + self.twists

    @property
    def errors(self) -> Floats:
        """The ratings' standard errors."""
        return np.sqrt(self.covariance.diagonal()[:-1])

    def difference_variances(self) -> Floats:
        variances = self.errors**2
        return np.asarray(variances[:, None] + variances - 2 * self.covariance[:-1, :-1])


def differences(ratings: Floats) -> Floats:
    """From [..., entrant] to [..., entrant, opponent]."""
    return ratings[..., :, None] - ratings[..., None, :]


def likeliest(tally: Tally, seat: bool = False) -> Fit:
    """The maximum-likelihood fit, or a fit with a weak prior if that does not exist.

    It does not if some entrants never lost to the rest, or never met them.
    """
    won, met = tally.wins + (tally.battles - tally.wins).T, tally.battles + tally.battles.T
    finite = connected_components(won > 1e-9 * met, connection="strong")[0] == 1
    return fit(tally, Prior(math.inf if finite else WEAK, seat=WEAK * seat), tolerance=1e-7)


def fit(tally: Tally, prior: Prior, start: Fit | None = None, tolerance: float = 1e-3) -> Fit:
    """By Newton's method. Each twist belongs to one pair, so it can be eliminated from a step."""
    wins, battles = tally
    size, variances, met = len(wins), np.square(prior.twists), battles > 0
    precision = np.append(np.full(size, prior.ratings**-2.0), (prior.seat or 1) ** -2.0)
    terms, twists = np.zeros(size + 1), np.zeros((size, size))
    if start:
        terms, twists = np.append(start.ratings, start.seat), start.twists * (variances > 0)
        terms[-1] *= prior.seat > 0
    for _ in range(MOST_STEPS):
        surplus, curve = tally.against(differences(terms[:-1]) + twists + terms[-1])
        both, lopsided = curve + curve.T, (curve - curve.T) * (prior.seat > 0)
        kept = 1 / (1 + variances * both)  # of a pair's information, what its twist leaves over
        weights, pull = both * kept, (surplus - surplus.T + both * twists) * kept
        hessian, gradient = np.diag(precision + np.append(weights.sum(1), 0)), -precision * terms
        hessian[:-1, :-1] -= weights
        gradient[:-1] += pull.sum(1)
        if prior.seat:
            hessian[-1, :-1] = hessian[:-1, -1] = (lopsided * kept).sum(1)
            hessian[-1, -1] += curve.sum() - (lopsided**2 * variances * kept).sum() / 2
            gradient[-1] += surplus.sum() - (lopsided * (variances * pull - twists)).sum() / 2
        # A shift of all ratings changes nothing, so without a prior it needs a curvature.
        level = 0 if precision[0] else (hessian[:-1, :-1].max() or 1) / size
        hessian[:-1, :-1] += level
        step = np.linalg.solve(hessian, gradient)
        moved = differences(step[:-1])
        change = variances * (pull - weights * moved - lopsided * kept * step[-1]) - twists
        length = np.abs(moved + change + step[-1])[met].max()
        # A step that moves no log odds by more than 1 is sure to improve the fit.
        terms, twists = terms + step / max(1, length), twists + change / max(1, length)
        if length < tolerance:
            break
    odds = differences(terms[:-1]) + twists + terms[-1]
    evidence = (
        (battles[met] * log_expit(odds[met]) - (battles - wins)[met] * odds[met]).sum()
        - precision @ terms**2 / 2
        - (twists**2 / np.where(variances > 0, variances, 1)).sum() / 4
        + np.log(kept).sum() / 4
        + (np.log(precision[precision > 0]).sum() - np.linalg.slogdet(hessian)[1]) / 2
    )
    covariance = np.linalg.inv(hessian)
    covariance[:-1, :-1] -= covariance[:-1, :-1].mean(0)  # of the ratings less their mean
    covariance[-1, -1] *= prior.seat > 0
    return Fit(prior, terms[:-1] - terms[:-1].mean(), twists, terms[-1], covariance, evidence)
