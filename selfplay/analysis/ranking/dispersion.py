"""Estimate the battles' dispersion and clustering, relative to independent Bernoulli trials."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, ndtri

from selfplay.analysis.intervals import UPPER, student
from selfplay.analysis.ranking.ratings import Fit
from selfplay.common.arrays import Floats, Ints

LEAST_EFFECT = 1.1  # a smaller one widens an interval by under 5%
SURE = 3.5  # standard deviations
FEWEST_LABELS = 3.5  # a verdict has two or three, and so few clusters would tell next to nothing
MANY_LABELS = 20  # more than any verdict has


class Results(NamedTuple):
    """A row for each battle, or for each group of them between the same two entrants."""

    first: Ints
    second: Ints
    rates: Floats  # the first's mean result, from 0 for a sure defeat to 1 for a sure win
    counts: Floats
    between: float = 0.0  # the sum of y(1 − y) over the results y of single battles
    seats: bool = False  # whether the first seat may have an advantage
    clusters: Mapping[str, Ints] = {}  # columns within whose values results may be correlated
    clusters_certain: bool = False  # whether the user said that they are


class Noise(NamedTuple):
    of_battles: float  # so many battles of a pair tell as much as one independent win or defeat
    luck: Floats  # the variance that each rating gains from the few clusters that it was seen in
    cluster: str | None = None
    passed_over: str | None = None  # a column that adds more, but may repeat the result

    @property
    def luck_covariance(self) -> Floats:
        size, deviations = len(self.luck), np.sqrt(self.luck)
        correlations = (size * np.eye(size) - 1) / (size - 1)  # since the ratings' mean is 0
        return np.asarray(correlations * np.outer(deviations, deviations))

    def rating_covariance(self, best: Fit) -> Floats:
        return self.of_battles * best.covariance[:-1, :-1] + self.luck_covariance


def noise_of(results: Results, best: Fit) -> Noise:
    """Estimate the noise, clustered by the column with the largest significant design effect."""
    chances = expit(best.odds[results.first, results.second])
    plain = Noise(_dispersion(results, chances, len(best.ratings)), 0 * best.ratings)
    surplus, found = results.rates - chances, []
    entrants, both = np.append(results.first, results.second), np.append(surplus, -surplus)
    for name, codes in results.clusters.items():
        effect, freedom = _design_effect(np.tile(codes, 2), entrants, both)
        if results.clusters_certain or effect > max(LEAST_EFFECT, 1 + SURE * (2 / freedom) ** 0.5):
            of_battles = plain.of_battles * _effect_on_pairs(results, codes)
            luck = _cluster_variance(np.tile(codes, 2), entrants, both, best, of_battles, freedom)
            found.append(Noise(of_battles, luck, name))
    found.sort(key=lambda candidate: -np.log(candidate.rating_covariance(best).diagonal()).sum())
    passed_over = None
    for candidate in found:
        codes = results.clusters[str(candidate.cluster)]
        if results.clusters_certain or not _may_repeat_result(codes, results, surplus):
            return candidate._replace(passed_over=passed_over)
        passed_over = passed_over or candidate.cluster
    return plain._replace(passed_over=passed_over)


def _may_repeat_result(codes: Ints, results: Results, surplus: Floats) -> bool:
    """Whether a column may be derived from the result, like a second verdict or "White mates".

    A true cluster effect favours entrants, so it does not predict which seat won. It only seems to
    if the entrants keep their seats. So with many labels, only battles of different pairings are
    compared.
    """
    sizes = np.bincount(codes)
    labels = sizes[sizes > 1].sum() ** 2 / (sizes[sizes > 1] ** 2).sum()  # how many, in effect
    pairings = np.unique([codes, results.first, results.second], axis=1, return_inverse=True)[1]
    surplus = surplus - surplus.mean()
    of_labels, of_pairings = (_products(groups.ravel(), surplus) for groups in (codes, pairings))
    if labels >= MANY_LABELS:
        return _correlated(of_labels - of_pairings, least=0.1)
    return labels < FEWEST_LABELS or _correlated(of_labels) or _correlated(of_pairings, least=0.5)


def _products(groups: Ints, surplus: Floats) -> Floats:
    """The sum of standardised residual products over pairs within a group, and their number."""
    sums, sizes = np.bincount(groups, surplus), np.bincount(groups)
    products = (sums @ sums - surplus @ surplus) / surplus.var()
    return np.array([products, sizes @ (sizes - 1)]) / 2


def _correlated(products: Floats, least: float = 0) -> bool:
    """Whether the correlation is above `least`, and beyond chance."""
    total, count = products
    return bool(total > max(least * count, SURE * math.sqrt(count)))


def _dispersion(results: Results, chances: Floats, entrants: int) -> float:
    """The dispersion factor. Draws and partial scores vary less than wins and defeats do."""
    expected, battles = float(results.counts @ (chances * (1 - chances))), results.counts.sum()
    # One more win and one more defeat keep a short run of draws from looking certain.
    share = (max(expected - results.between, 0) + 0.5) / (expected + 0.5)
    return float(min(1, share * battles / max(battles - entrants + 1, 1)))


def _effect_on_pairs(results: Results, codes: Ints) -> float:
    low, high = np.sort([results.first, results.second], axis=0)
    pairs = np.unique(low * (high.max() + 1) + high, return_inverse=True)[1]
    rates = np.where(results.first == low, results.rates, 1 - results.rates)
    surplus = rates - (np.bincount(pairs, rates) / np.bincount(pairs))[pairs]
    # Only the smaller pairs, as a few pairs with very many battles would speak for all.
    sizes = np.bincount(pairs)[pairs]
    usual = sizes <= np.median(sizes)
    return max(_design_effect(codes[usual], pairs[usual], surplus[usual])[0], 1)


def _cluster_variance(
    codes: Ints, entrants: Ints, surplus: Floats, best: Fit, of_battles: float, freedom: float
) -> Floats:
    """The extra variance of each rating due to clustering, from the sandwich estimator.

    A few clusters say little about one entrant, so all entrants share one variance per cluster.
    """
    sums, sizes = (
        csr_array((values, (codes, entrants))) for values in (surplus, np.ones(len(codes)))
    )
    clusters = sizes.sum(0) ** 2 / (sizes * sizes).sum(0)  # how many each entrant has, in effect
    bread, plain = best.covariance[:-1, :-1], of_battles * best.errors**2
    sandwich = ((sums.T @ sums @ bread) * bread).sum(0)
    # The fit hides one of each entrant's clusters.
    weights, visible = 1 / (plain + np.median(plain)), 1 - 1 / clusters
    widened = sandwich * (student(math.ceil(freedom) + 1) / ndtri(UPPER)) ** 2
    each = weights @ (widened - visible * plain) / max(weights @ (visible / clusters), 1e-9)
    return np.asarray(max(each, 0) * visible.any() / clusters)


def _design_effect(codes: Ints, owners: Ints, surplus: Floats) -> tuple[float, float]:
    """The sandwich variance of the owners' wins over the plain one, and its degrees of freedom."""
    size = int(owners.max()) + 1
    keys, parts = np.unique(codes * size + owners, return_inverse=True)
    owners, squares = keys % size, np.bincount(parts, surplus**2)
    plain = np.bincount(owners, squares)
    # An owner's surplus sums to 0 by the fit, which hides one of its clusters.
    visible = plain - np.bincount(owners, squares**2) / np.where(plain > 0, plain, 1)
    if visible.sum() <= 1e-9 * plain.sum():
        return 1.0, 1.0
    effect = (np.bincount(parts, surplus) ** 2).sum() / visible.sum()
    return float(effect), max(float(visible.sum() ** 2 / (squares**2).sum()) / 2, 1.0)
