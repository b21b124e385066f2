"""What a tally of battles says about the true table: ratings, and a twist for each pair.

Nash averaging of the raw table would pick whoever was lucky. So several priors are tried, from no
twists to large ones, and each counts as far as it explains the tally.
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

# The twists' possible deviations in log odds, with how likely each is beforehand.
TWISTS = {0.0: 4.0} | dict.fromkeys((0.05, 0.1, 0.2, 0.3, 0.45, 0.7, 1.0, 1.5, 2.5), 1.0)
UPSET = 2.0  # the deviation of the twist of one pair that defies the order
MOST_UPSETS = 5
SEAT = 0.5  # the deviation of the first seat's advantage, if it has one
SEAT_ODDS = 4.0  # that it has. To miss one costs more than to allow for one in vain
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
    luck: Floats  # the variance of the part of each fitted rating that its clusters gave it
    untwisted: tuple[Fit, ...] = ()  # without a seat unless one shows, and with one if it may

    @classmethod
    def of(cls, tally: Tally, seats: bool, luck: Floats) -> "Model":
        weak = fit_ratings(tally, Prior(WEAK))
        untwisted = [_like_the_field(tally, weak)]
        weighed, shows = _with_twists(tally, untwisted[0]), False
        if seats and _seat_can_be_told(tally, weak):
            with_seat = _like_the_field(tally, fit_ratings(tally, Prior(WEAK, seat=SEAT), weak))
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
            kept = self._kept(fit)
            variances = kept**2 * fit.difference_variances() + np.square(fit.prior.twists) * kept
            share, doubt = self._of_luck(fit)
            variances += doubt[:, None] + doubt
            odds = fit.odds - differences(share * fit.ratings)
            rates += chance * expit(odds / np.sqrt(1 + np.pi * variances / 8))
        return rates

    def rating_draws(self, rng: Generator, draws: int) -> Floats:
        """Shaped [draw, entrant]."""
        found = []
        for fit, count in self._shared(draws):
            fitted = fit.ratings + _shifts(fit, rng, count)[:, :-1]
            found.append(fitted - self._luck_draws(fit, fitted, rng))
        ratings = np.concatenate(found)
        return np.asarray(ratings - ratings.mean(1, keepdims=True))

    def rate_draws(self, rng: Generator, draws: int, batch: int) -> Iterator[Floats]:
        """Tables that may be the true one, in batches shaped [draw, entrant, opponent]."""
        for fit, count in self._shared(draws):
            kept, curve = self._kept(fit), self._curve(fit)
            deviations = fit.prior.twists * np.sqrt(kept)
            by_seat = (curve.T - curve) * deviations**2  # a twist makes up for part of the seat
            for shifts in np.array_split(_shifts(fit, rng, count), math.ceil(count / batch)):
                luck = self._luck_draws(fit, fit.ratings + shifts[:, :-1], rng)
                odds = fit.odds + kept * differences(shifts[:, :-1]) - differences(luck)
                if deviations.any():
                    odds += by_seat * shifts[:, -1, None, None]
                    upper = rng.normal(size=odds.shape) * np.triu(deviations, 1)
                    odds += upper - upper.transpose(0, 2, 1)
                yield expit(odds)

    def _of_luck(self, fit: Fit) -> tuple[Floats, Floats]:
        """What share of each fitted rating to put down to luck, and the variance that remains."""
        share = self.luck / (self.luck + fit.prior.ratings**2)
        return share, (1 - share) * self.luck

    def _luck_draws(self, fit: Fit, fitted: Floats, rng: Generator) -> Floats:
        share, doubt = self._of_luck(fit)
        return share * fitted + np.sqrt(doubt) * rng.normal(size=fitted.shape)

    def _shared(self, draws: int) -> list[tuple[Fit, int]]:
        counts: Ints = np.diff((draws * self.chances.cumsum()).round().astype(int), prepend=0)
        return [(fit, int(count)) for fit, count in zip(self.fits, counts, strict=True) if count]

    def _curve(self, fit: Fit) -> Floats:
        return self.tally.against(fit.odds + fit.seat)[1]

    def _kept(self, fit: Fit) -> Floats:
        """How far each pair's log odds follow the ratings, and not that pair's own battles."""
        curve = self._curve(fit)
        return np.asarray(1 / (1 + np.square(fit.prior.twists) * (curve + curve.T)))


def _shifts(fit: Fit, rng: Generator, count: int) -> Floats:
    """Errors that the ratings and the seat may have. Half mirror the others, to steady the mean."""
    size = len(fit.covariance)
    ridge = np.eye(size) * fit.covariance.max() * 1e-9  # the ratings' mean has no variance
    half = rng.normal(size=(math.ceil(count / 2), size))
    half = half @ np.linalg.cholesky(fit.covariance + ridge).T
    return np.concatenate([half, -half])[:count]


def _spread(tally: Tally, plain: Fit) -> float:
    """The deviation of the ratings' prior. Choosing it by the evidence fails on a ladder."""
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


def _like_the_field(tally: Tally, weak: Fit) -> Fit:
    return fit_ratings(tally, weak.prior._replace(ratings=_spread(tally, weak)), weak)


def _with_twists(tally: Tally, plain: Fit) -> Weighed:
    """Fits with twists of each size, and the same beside a few upsets if there are any."""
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
    """Roughly the log odds that each pair would gain from a twist of its own."""
    surplus, curve = tally.against(fit.odds + fit.seat)
    return np.asarray((surplus - surplus.T) ** 2 / (curve + curve.T + UPSET**-2) / 2)


def _seat_can_be_told(tally: Tally, plain: Fit) -> bool:
    """Not so with two entrants that never change seats, nor if the winner is written first."""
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
