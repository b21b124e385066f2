"""Estimate the advantages and their uncertainty (a `Belief`) from a chart, seeds or battles."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit, ndtri

from selfplay.analysis.intervals import UPPER, mean_and_error, seed_weights, student
from selfplay.analysis.ranking.dispersion import Noise, Results, noise_of
from selfplay.analysis.ranking.head_to_head import DRAWS, Belief, HeadToHead, Ratings, draws_for
from selfplay.analysis.ranking.model import Model
from selfplay.analysis.ranking.ratings import ELO, Fit, Prior, Tally, differences, fit, likeliest
from selfplay.common.arrays import Floats

UNCOUNTED = 10.0  # how many battles a mean with no count is taken for, where a prior is weighed
CAUTION = 3  # standard errors
LEAST_SPREAD = 50 / ELO
SETTLED = 20  # battles, after which an entrant is no newcomer
MOST_DRAWN = 500  # entrants of a table that is drawn whole


def _tally(results: Results, size: int) -> Tally:
    pairs, counts = results.first * size + results.second, results.counts
    sums = (np.bincount(pairs, weights, size**2) for weights in (results.rates * counts, counts))
    return Tally(*(total.reshape(size, size).astype(np.float64) for total in sums))


def from_chart(entrants: Sequence[str], results: Results, span: float) -> Belief:
    """Without counts the noise is unknown, so only the pairs that never met are estimated."""
    shares, battles = _pooled(_tally(results, len(entrants)))
    battles = np.where(battles > 0, UNCOUNTED, 0)
    tally = Tally.of_rates(0.5 + shares, battles)
    best, expected = likeliest(tally), shares
    if np.count_nonzero(battles) < len(battles) * (len(battles) - 1):
        expected = np.where(battles > 0, shares, _shares(_rating_lower_bounds(tally, best)))
    table = HeadToHead((*entrants,), span * shares, shares + np.nan, battles, span, span * expected)
    return _without_intervals(table, best)


def _rating_lower_bounds(tally: Tally, best: Fit) -> Floats:
    """A lower confidence bound on each rating, so that one lucky win does not rank first.

    The ratings are first shrunk towards the mean of all entrants.
    """
    spread = math.sqrt(np.cov(best.ratings, aweights=tally.battles.sum(1), ddof=0))
    shrunk = fit(tally, Prior(max(spread, LEAST_SPREAD)), tolerance=1e-7)
    return shrunk.ratings - CAUTION * shrunk.errors


def from_seeds(entrants: Sequence[str], advantages: Floats) -> Belief:
    """From one table of advantages per seed. Entries from the same seed may be correlated."""
    seeds, (means, errors) = len(advantages), mean_and_error(advantages)
    battles = UNCOUNTED * (1 - np.eye(len(entrants)))
    table = HeadToHead((*entrants,), means, errors, battles, 1.0, means)
    best = likeliest(Tally.of_rates(0.5 + means, battles))
    if seeds == 1:
        return _without_intervals(table, best)
    rng, (draws, batch) = np.random.default_rng(0), draws_for(len(entrants))
    weights = seed_weights(seeds, draws, rng)

    def tables() -> Iterator[Floats]:
        for start in range(0, draws, batch):
            yield means + np.tensordot(weights[start : start + batch], advantages - means, 1)

    # How each seed moves the ratings, by one step of Newton's method, and what that leaves over.
    covariance, predicted = best.covariance[:-1, :-1], _shares(best.ratings)
    shifts = (battles * (advantages - means)).sum(2) @ covariance
    left = advantages - means - (0.25 - predicted**2) * differences(shifts)
    of_seeds = np.cov(shifts.T) / seeds * (student(seeds) / ndtri(UPPER)) ** 2
    of_prior = covariance @ covariance / best.prior.ratings**2
    ratings = Ratings(ELO * best.ratings[None], ELO**2 * (of_seeds + of_prior)[None])
    by_chance = float((battles * left**2).sum()) / seeds / (seeds - 1)
    return Belief(table, ratings, _has_prior(best), predicted, by_chance, tables)


def from_battles(entrants: Sequence[str], results: Results, span: float) -> Belief:
    size, rng = len(entrants), np.random.default_rng(0)
    tally = _tally(results, size)
    best = likeliest(tally)
    noise = noise_of(results, best)
    model = Model.of(_reweighted(tally, noise.of_battles), results.seats, noise.luck)
    if model.seat_shows:
        best = likeliest(tally, seat=True)

    shares, battles = _pooled(tally)
    # One more win and one more defeat keep a short run of wins from looking certain.
    variances = noise.of_battles * (0.25 - (shares * battles / (battles + 2)) ** 2) / (battles + 1)
    errors = span * ndtri(UPPER) * np.sqrt(variances) * (battles > 0)
    rates = model.mean_rates()
    expected = span * ((rates - rates.T) / 2).round(12)  # so that an even table is exactly even
    table = HeadToHead((*entrants,), span * shares, errors, battles, span, expected)

    def tables() -> Iterator[Floats]:
        return (span * (batch - 0.5) for batch in model.rate_draws(rng, *draws_for(size)))

    predicted, _ = _pooled(Tally(tally.battles * expit(best.odds + best.seat), tally.battles))
    return Belief(
        table,
        _ratings(best, model, noise),
        _has_prior(best),
        span * predicted,
        span**2 * noise.of_battles * _misfit_by_chance(battles, best, rates),
        tables if size <= MOST_DRAWN else None,
        model.rating_draws(rng, 5 * DRAWS),
        seat=float(ELO * best.seat) if model.seat_shows else None,
        cluster=noise.cluster,
        passed_over=noise.passed_over,
    )


def _reweighted(tally: Tally, noise: float) -> Tally:
    """Reweight battles by their dispersion. An entrant with few battles is upweighted less."""
    evidence = (tally.battles.sum(0) + tally.battles.sum(1)) / SETTLED
    settled = np.minimum.outer(evidence, evidence).clip(max=1) ** 2
    weights = np.minimum(1 / noise, 1 + (1 / noise - 1) * settled)
    return Tally(tally.wins * weights, tally.battles * weights)


def _ratings(best: Fit, model: Model, noise: Noise) -> Ratings:
    """The maximum-likelihood ratings, with intervals that ignore the pairwise residuals.

    The usual interval is too narrow if winners were paired with winners. The posterior interval
    shrinks towards the mean, which is unfair to an entrant far from it. So the reported interval
    covers both.
    """
    points = [fit.ratings for fit in (best, *model.untwisted)]
    of_model = (fit.covariance[:-1, :-1] + noise.luck_covariance for fit in model.untwisted)
    covariances = [noise.rating_covariance(best), *of_model]
    return Ratings(ELO * np.array(points), ELO**2 * np.array(covariances))


def _misfit_by_chance(battles: Floats, best: Fit, rates: Floats) -> float:
    """The ratings' expected squared misfit from sampling noise alone.

    Each pair adds the variance of one battle, less its leverage. The variance comes from the
    model's `rates`, since the maximum-likelihood ratings would understate it.
    """
    taken = battles * (0.25 - _shares(best.ratings) ** 2) * best.difference_variances()
    return float((rates * rates.T * (1 - taken).clip(0))[battles > 0].sum())


def _pooled(tally: Tally) -> tuple[Floats, Floats]:
    """The mean advantages over both seats, as shares, and the battles behind each."""
    surplus, battles = tally.wins - tally.battles / 2, tally.battles + tally.battles.T
    return (surplus - surplus.T) / np.where(battles > 0, battles, 1), battles


def _shares(ratings: Floats) -> Floats:
    return np.asarray(expit(differences(ratings)) - 0.5)


def _has_prior(best: Fit) -> bool:
    return best.prior.ratings < math.inf


def _without_intervals(table: HeadToHead, best: Fit) -> Belief:
    ratings = Ratings(ELO * best.ratings[None], table.expected[None] + np.nan)
    return Belief(table, ratings, _has_prior(best), table.span * _shares(best.ratings))
