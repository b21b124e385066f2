"""A Bayesian model of battles: Bradley–Terry ratings, plus a residual (*twist*) for each pair.

Nash averaging of the raw table would pick whoever was lucky. So the model averages over several
priors, from no residuals to large ones, and weights each by its marginal likelihood.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path
from scipy.special import expit, ndtri, softmax

from selfplay.analysis.ranking.ratings import WEAK, Fit, Prior, Tally, differences
from selfplay.analysis.ranking.ratings import fit as fit_ratings
from selfplay.common.arrays import Floats, Ints

# The possible standard deviations of the residuals, in log odds, with their prior weights.
TWISTS = {0.0: 4.0} | dict.fromkeys((0.05, 0.1, 0.2, 0.3, 0.45, 0.7, 1.0, 1.5, 2.5), 1.0)
UPSET = 2.0  # the standard deviation of an outlying pair's residual
MOST_UPSETS = 5
SEAT = 0.5  # the deviation of the first seat's advantage, if it has one
SEAT_ODDS = 4.0  # the prior odds that it has one. Missing one is the costlier mistake
SEAT_LEVEL = 0.99  # how sure an advantage must be, to be reported
HINT_LEVEL = 0.8  # and to widen the ratings' intervals
NEGLIGIBLE = 7.0  # in log odds against the best prior

Weighed = list[tuple[float, Fit]]  # each with its log odds


@dataclass(frozen=True, eq=False)
class Model:
    tally: Tally
    fits: tuple[Fit, ...]
    chances: Floats  # of each fit
    seat_shows: bool
    luck: Floats  # the variance of each fitted rating that is due to cluster effects
    untwisted: tuple[Fit, ...] = ()  # without a seat unless one shows, and with one if it may

    @classmethod
    def of(cls, tally: Tally, seats: bool, luck: Floats) -> "Model":
        weak = fit_ratings(tally, Prior(WEAK))
        untwisted = [_shrunk_fit(tally, weak)]
        weighed, shows = _with_twists(tally, untwisted[0]), False
        if seats and _seat_is_identifiable(tally, weak):
            with_seat = _shrunk_fit(tally, fit_ratings(tally, Prior(WEAK, seat=SEAT), weak))
            seated = _with_twists(tally, with_seat)
            shows = _seat_shows(seated, SEAT_LEVEL)
            untwisted = untwisted * (not shows) + [with_seat] * _seat_shows(seated, HINT_LEVEL)
            weighed = weighed * (not shows) + [(o + math.log(SEAT_ODDS), f) for o, f in seated]
        odds, fits = zip(*_likely(weighed), strict=True)
        return cls(tally, fits, softmax(odds), shows, luck, tuple(untwisted))

    def mean_rates(self) -> Floats:
        """Each entrant's expected result against each, by MacKay's formula for a logistic mean."""
        rates = np.zeros_like(self.tally.wins)
        for chance, fit in zip(self.chances, self.fits, strict=True):
            kept = self._shrinkage(fit)
            variances = kept**2 * fit.difference_variances() + np.square(fit.prior.twists) * kept
            share, doubt = self._cluster_share(fit)
            variances += doubt[:, None] + doubt
            odds = fit.odds - differences(share * fit.ratings)
            rates += chance * expit(odds / np.sqrt(1 + np.pi * variances / 8))
        return rates

    def rating_draws(self, rng: Generator, draws: int) -> Floats:
        """Posterior samples of the ratings, shaped [draw, entrant]."""
        found = []
        for fit, count in self._draws_per_fit(draws):
            fitted = fit.ratings + _error_draws(fit, rng, count)[:, :-1]
            found.append(fitted - self._cluster_draws(fit, fitted, rng))
        ratings = np.concatenate(found)
        return np.asarray(ratings - ratings.mean(1, keepdims=True))

    def rate_draws(self, rng: Generator, draws: int, batch: int) -> Iterator[Floats]:
        """Posterior samples of the win rates, in batches shaped [draw, entrant, opponent]."""
        for fit, count in self._draws_per_fit(draws):
            kept, curve = self._shrinkage(fit), self._curvature(fit)
            deviations = fit.prior.twists * np.sqrt(kept)
            by_seat = (curve.T - curve) * deviations**2  # a twist makes up for part of the seat
            for shifts in np.array_split(_error_draws(fit, rng, count), math.ceil(count / batch)):
                luck = self._cluster_draws(fit, fit.ratings + shifts[:, :-1], rng)
                odds = fit.odds + kept * differences(shifts[:, :-1]) - differences(luck)
                if deviations.any():
                    odds += by_seat * shifts[:, -1, None, None]
                    upper = rng.normal(size=odds.shape) * np.triu(deviations, 1)
                    odds += upper - upper.transpose(0, 2, 1)
                yield expit(odds)

    def _cluster_share(self, fit: Fit) -> tuple[Floats, Floats]:
        """The share of each fitted rating due to cluster effects, and the remaining variance."""
        share = self.luck / (self.luck + fit.prior.ratings**2)
        return share, (1 - share) * self.luck

    def _cluster_draws(self, fit: Fit, fitted: Floats, rng: Generator) -> Floats:
        share, doubt = self._cluster_share(fit)
        return share * fitted + np.sqrt(doubt) * rng.normal(size=fitted.shape)

    def _draws_per_fit(self, draws: int) -> list[tuple[Fit, int]]:
        counts: Ints = np.diff((draws * self.chances.cumsum()).round().astype(int), prepend=0)
        return [(fit, int(count)) for fit, count in zip(self.fits, counts, strict=True) if count]

    def _curvature(self, fit: Fit) -> Floats:
        return self.tally.against(fit.odds + fit.seat)[1]

    def _shrinkage(self, fit: Fit) -> Floats:
        """The shrinkage: how much each pair's log odds follow the ratings, not its own battles."""
        curve = self._curvature(fit)
        return np.asarray(1 / (1 + np.square(fit.prior.twists) * (curve + curve.T)))


def _error_draws(fit: Fit, rng: Generator, count: int) -> Floats:
    """Sample errors of the ratings and the seat advantage, in antithetic pairs."""
    size = len(fit.covariance)
    ridge = np.eye(size) * fit.covariance.max() * 1e-9  # the ratings' mean has no variance
    half = rng.normal(size=(math.ceil(count / 2), size))
    half = half @ np.linalg.cholesky(fit.covariance + ridge).T
    return np.concatenate([half, -half])[:count]


def _spread(tally: Tally, plain: Fit) -> float:
    """The standard deviation of the ratings' prior. Maximising the evidence fails on a ladder."""
    met = tally.battles + tally.battles.T
    weights, covariance = met.sum(1) / met.sum(), plain.covariance[:-1, :-1]
    # Measured from the weighted mean, which a newcomer's doubtful rating hardly moves.
    variances = covariance.diagonal() - 2 * covariance @ weights + weights @ covariance @ weights
    squares = (plain.ratings - weights @ plain.ratings) ** 2 + variances
    # Where only neighbours meet, differences add up along the way.
    sources = plain.ratings.argsort()[:: math.ceil(len(met) / 50)]
    steps = shortest_path(csr_array(met > 0), "D", unweighted=True, indices=sources)
    stretch = max(steps[(steps > 0) & (steps < np.inf)].mean() - 0.75, 1)
    return float(min(2 * WEAK, math.sqrt(weights @ squares) * stretch))


def _shrunk_fit(tally: Tally, weak: Fit) -> Fit:
    return fit_ratings(tally, weak.prior._replace(ratings=_spread(tally, weak)), weak)


def _with_twists(tally: Tally, plain: Fit) -> Weighed:
    """Fit each scale of residuals, and again with a few outlying pairs if there are any."""
    weighed, upset = _by_size(tally, plain), plain
    cost = math.log(np.count_nonzero(tally.battles + tally.battles.T) / 2 + 1)  # of picking a pair
    for count in range(MOST_UPSETS + 1):
        surprise, deviations = _surprises(tally, upset), upset.prior.twists + 0 * tally.wins
        i, j = np.unravel_index(surprise.argmax(), surprise.shape)
        if count == MOST_UPSETS or surprise[i, j] < cost:
            break
        deviations[i, j] = deviations[j, i] = UPSET
        more = fit_ratings(tally, plain.prior._replace(twists=deviations), upset)
        if more.evidence < upset.evidence + cost - 1:
            break
        upset = more
    if count:
        weighed += [(odds - count * cost, fit) for odds, fit in _by_size(tally, upset)]
    return _likely(weighed)


def _by_size(tally: Tally, start: Fit) -> Weighed:
    weighed: Weighed = []
    latest = start
    for size, weight in TWISTS.items():
        if size:
            prior = start.prior._replace(twists=np.maximum(start.prior.twists, size))
            latest = fit_ratings(tally, prior, latest)
        weighed = _likely([*weighed, (latest.evidence + math.log(weight), latest)])
        if weighed[-1][1] is not latest:
            break  # larger twists only explain less
    return weighed


def _likely(weighed: Weighed) -> Weighed:
    best = max(odds for odds, _ in weighed)
    return [(odds, fit) for odds, fit in weighed if odds > best - NEGLIGIBLE]


def _surprises(tally: Tally, fit: Fit) -> Floats:
    """The approximate gain in log evidence if each pair had a large residual of its own."""
    surplus, curve = tally.against(fit.odds + fit.seat)
    return np.asarray((surplus - surplus.T) ** 2 / (curve + curve.T + UPSET**-2) / 2)


def _seat_is_identifiable(tally: Tally, plain: Fit) -> bool:
    """Whether the first seat's advantage is identifiable.

    It is not if two entrants never change seats, or if the winner is always written first.
    """
    lost = tally.battles - tally.wins
    if (tally.wins >= lost).all() and lost.sum() < tally.wins.sum() / 4:
        return False
    seated = fit_ratings(tally, Prior(10 * WEAK, seat=WEAK), plain)
    return bool(seated.covariance[-1, -1] < (0.7 * SEAT) ** 2)


def _seat_shows(seated: Weighed, level: float) -> bool:
    chances = softmax([odds for odds, _ in seated])
    seats, variances = np.array([(fit.seat, fit.covariance[-1, -1]) for _, fit in seated]).T
    mean = chances @ seats
    error = math.sqrt(chances @ (variances + (seats - mean) ** 2))
    return bool(abs(mean) > ndtri((1 + level) / 2) * error)
