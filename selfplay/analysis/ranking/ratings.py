"""Bradley and Terry's ratings: one entrant beats another with odds of e^(rating − other rating)."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, log_expit

from selfplay.common.arrays import Floats

ELO = 400 / math.log(10)  # points for one unit of log odds
PRIOR = (ELO / 400) ** 2  # the precision of a normal prior with a deviation of 400 points
CAUTION = 3  # standard errors
LEAST_SPREAD = 50 / ELO
MOST_STEPS = 200


class Fit(NamedTuple):
    ratings: Floats  # in log odds, with mean 0
    covariance: Floats  # also how the ratings answer to one more win for each entrant
    prior: float  # the precision that was used


def win_rates(ratings: Floats) -> Floats:
    """What ratings [..., entrant] predict, shaped [..., entrant, opponent]."""
    rates: Floats = expit(ratings[..., :, None] - ratings[..., None, :])
    return rates


def fit_ratings(rates: Floats, battles: Floats, prior: float = 0) -> Fit:
    """The likeliest ratings, by Newton's method. A pair that never met has no `battles`.

    No finite ratings are likeliest if some entrants never lost to the rest, or never met them.
    Then a weak prior is added, unless the precision of another is given.
    """
    wins, size = rates * battles, len(rates)
    if not prior and connected_components(wins > 1e-9 * battles, connection="strong")[0] > 1:
        prior = PRIOR

    def likelihood(ratings: Floats) -> float:
        odds = ratings[:, None] - ratings
        return float((wins * log_expit(odds)).sum() - prior * ratings @ ratings / 2)

    ratings, centring = np.zeros(size), np.eye(size) - 1 / size
    for _ in range(MOST_STEPS):
        predicted = win_rates(ratings)
        weights = battles * predicted * predicted.T
        information = np.diag(weights.sum(1) + prior) - weights
        # A shift of all ratings changes nothing. Giving that direction some curvature, and then
        # projecting it out, keeps their mean at 0.
        covariance = centring @ np.linalg.inv(information + (information.max() or 1) / size)
        step = covariance @ ((wins - battles * predicted).sum(1) - prior * ratings)
        while np.abs(step).max() > 1e-6 and likelihood(ratings + step) < likelihood(ratings):
            step /= 2
        ratings = ratings + step
        if np.abs(step).max() <= 1e-6:
            break
    return Fit(ratings, covariance, prior)


def cautious_ratings(rates: Floats, battles: Floats, likeliest: Floats) -> Floats:
    """What each entrant has proved, so that a few lucky wins do not make it beat everybody.

    It is presumed to be like the field, and gets no benefit of the doubt that is left.
    """
    spread = math.sqrt(np.cov(likeliest, aweights=battles.sum(1), ddof=0))
    fit = fit_ratings(rates, battles, prior=max(spread, LEAST_SPREAD) ** -2)
    cautious: Floats = fit.ratings - CAUTION * np.sqrt(fit.covariance.diagonal())
    return cautious
