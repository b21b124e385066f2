"""Confidence intervals over seeds. Samples have one row per seed; one seed gives NaN for error."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr, stdtrit

from selfplay.common.arrays import ROUNDING, Floats

LEVEL = 0.95
RESAMPLES = 2000
UPPER = (1 + LEVEL) / 2


class Interval(NamedTuple):
    """A mean with the ends of its confidence interval."""

    mean: float
    low: float
    high: float


class Band(NamedTuple):
    """An estimate at each checkpoint, or for each entrant."""

    mean: Floats
    low: Floats
    high: Floats

    def at(self, place: int) -> Interval:
        return Interval(*(float(curve[place]) for curve in self))

    @property
    def last(self) -> Interval:
        return self.at(-1)


def student(seeds: int) -> float:
    """The quantile of Student's t: an interval's half-width in standard errors."""
    return float(stdtrit(seeds - 1, UPPER))


def mean_and_error(samples: Floats) -> tuple[Floats, Floats]:
    """The mean, and half the width of Student's interval for it."""
    seeds, first = len(samples), samples[0]
    if seeds == 1:
        return first, np.full_like(first, np.nan)
    # Shifted and scaled, so that an offset costs no digits and no square leaves a float's range.
    shifted = samples - first
    unit = np.abs(shifted).max(0)
    shifted /= np.where(unit > 0, unit, 1)
    error = shifted.std(0, ddof=1) * (student(seeds) / math.sqrt(seeds))
    return first + shifted.mean(0) * unit, error * unit


def positive_band(mean: Floats, error: Floats, most: float) -> Band:
    """The interval on a log scale, for a skewed quantity that lies between 0 and `most`."""
    with np.errstate(over="ignore"):
        factor = np.exp(error / np.where(mean > 0, mean, 1))
        return Band(mean, mean / factor, np.minimum(mean * factor, np.maximum(most, mean)))


def percentiles(estimate: Floats, draws: Floats) -> Band:
    """The middle 95% of the draws, stretched to the estimate if that lies outside."""
    low, high = np.quantile(draws, [1 - UPPER, UPPER], axis=0, method="weibull")
    return Band(estimate, np.minimum(low, estimate), np.maximum(high, estimate))


def reaching(estimate: Floats, copies: Floats, level: float) -> Band:
    """A symmetric bootstrap interval, from a quantile of the resamples' absolute errors.

    Percentile intervals fail for a biased estimate, because resampling adds the same bias again. An
    equilibrium is biased in this way, towards the entrants that noise has favoured.
    """
    reach = np.quantile(np.abs(copies - estimate), level, axis=0, method="weibull")
    return Band(estimate, estimate - reach, estimate + reach)


def bootstrap(samples: Floats) -> Band:
    """Percentile intervals for the columns' means, from resampling whole rows.

    Plain percentiles are too narrow for few seeds: with five they miss one time in six. So they
    are stretched by the ratio of Student's interval to the plug-in normal one.
    """
    seeds, mean = len(samples), samples.mean(0)
    if seeds == 1:
        return Band(mean, mean + np.nan, mean + np.nan)
    rng, centred = np.random.default_rng(0), samples - mean
    batches = math.ceil(RESAMPLES * samples.size / 2e6)  # keeps memory flat
    batch = math.ceil(RESAMPLES / batches)
    resampled = [
        centred[rng.integers(seeds, size=(batch, seeds))].mean(1)
        for _ in range(0, RESAMPLES, batch)
    ]
    below, above = np.quantile(np.concatenate(resampled), [1 - UPPER, UPPER], axis=0)
    stretch = math.sqrt(seeds / (seeds - 1)) * student(seeds) / ndtri(UPPER)
    return Band(mean, mean + stretch * np.minimum(below, 0), mean + stretch * np.maximum(above, 0))


def seed_weights(seeds: int, draws: int, rng: np.random.Generator) -> Floats:
    """Weights [draw, seed] that combine the seeds' deviations into simulated errors of the mean."""
    weights = rng.normal(size=(draws, seeds))
    return weights / np.sqrt(seeds * rng.chisquare(seeds - 1, size=(draws, 1)))  # Student's tails


def chances_of_highest(samples: Floats) -> list[float]:
    """For each column, the chance that its true mean is the highest. Equal ones share it."""
    seeds, mean = len(samples), samples.mean(0)
    if seeds == 1:
        return [math.nan] * len(mean)
    draws = mean + seed_weights(seeds, RESAMPLES, np.random.default_rng(0)) @ (samples - mean)
    highest = draws >= draws.max(1, keepdims=True) - ROUNDING
    return list((highest / highest.sum(1, keepdims=True)).mean(0).tolist())


def paired_p(differences: Floats, resolution: float) -> Floats:
    """For each column, the two-sided t-test of a mean within `resolution` of 0. One row gives 1."""
    if (seeds := len(differences)) < 2:
        return np.ones(differences.shape[1:])
    size = np.maximum(np.abs(differences.mean(0)) - resolution, 0)
    error = np.maximum(differences.std(0, ddof=1) / math.sqrt(seeds), 1e-100)
    return np.asarray(2 * stdtr(seeds - 1, -size / error))


def significant(p: Floats) -> NDArray[np.bool_]:
    """Which tests reject, by the rule of Benjamini and Hochberg."""
    ordered = np.sort(p)
    passing = ordered <= (1 - LEVEL) * np.arange(1, len(ordered) + 1) / len(ordered)
    return np.asarray(p <= ordered[passing].max(initial=-1))


def told_apart(samples: Floats, resolution: float) -> NDArray[np.bool_]:
    """Which columns have different means, as a symmetric matrix.

    Each pair gets a paired t-test. Differences up to `resolution` are rounding.
    """
    apart = np.zeros((samples.shape[1],) * 2, dtype=bool)
    pairs = np.triu_indices(len(apart), 1)
    apart[pairs] = significant(paired_p(samples[:, pairs[0]] - samples[:, pairs[1]], resolution))
    return apart | apart.T
