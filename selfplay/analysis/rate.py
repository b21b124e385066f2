"""Fit the convergence rate of a gap, on a window of rounds that is fixed in advance."""

import math
from typing import NamedTuple

import numpy as np

from selfplay.analysis.intervals import student
from selfplay.common.arrays import Floats, Ints

WINDOW = 64  # the fit covers the last six doublings of the rounds,
FIRST_ROUND = 16  # but never the first few rounds
MIN_POINTS = 5
# A power law is a straight line on log-log axes. Beyond the seeds' noise, the curve may stray from
# it by a share of the line's own spread, and the slopes of its two halves may differ by a share of
# the slope. Each allowance is kept between two limits.
SHARE, STRAY_LIMITS, BEND_LIMITS = 0.5, (0.1, 0.5), (0.15, 0.7)
MOST_CHANCE_BEND = 0.5  # that noise can excuse. Beyond it, the curve cannot show a power law
FALL = 0.8  # the factor by which a gap that is still falling shrinks in two doublings, at least


class Rate(NamedTuple):
    """The mean gap goes as n^exponent from round `first` to round `last`."""

    exponent: float
    low: float  # NaN for one seed
    high: float
    first: int
    last: int
    fits: bool  # if not, the curve is no power law, and the exponent means nothing


def fit_rate(checkpoints: Ints, gaps: Floats, zero: float) -> Rate | None:
    """Fit the log of the mean of `gaps` [seed, checkpoint] to the log of the round.

    Gaps up to `zero` are rounding and have no logarithm. There is no rate if the gap ends there,
    or if too few checkpoints are left. The interval is Student's, by the delta method: each
    seed counts once, so it allows for the strong correlation along a curve.
    """
    seeds = len(gaps)
    mean = (gaps / seeds).sum(0)
    used = (checkpoints >= max(FIRST_ROUND, checkpoints[-1] // WINDOW)) & (mean > zero)
    if not used[-1] or used.sum() < MIN_POINTS:
        return None
    rounds, mean = checkpoints[used], mean[used]
    x, y = np.log(rounds), np.log(mean / mean[-1])
    x -= x.mean()
    weights = x / (x @ x)
    exponent, deviations = float(weights @ y), gaps[:, used] / mean - 1
    error = student(seeds) * math.sqrt(_variance(deviations @ weights)) if seeds > 1 else math.nan
    ends = int(rounds[0]), int(rounds[-1])
    return Rate(exponent, exponent - error, exponent + error, *ends, _is_straight(x, y, deviations))


def _is_straight(x: Floats, y: Floats, deviations: Floats) -> bool:
    """`deviations` [seed, point] say how far each seed moves y."""
    to_line, to_parabola = (np.linalg.pinv(np.vander(x, terms)) for terms in (2, 3))
    curves = np.vstack([y, deviations])
    residuals = curves - curves @ to_line.T @ np.vander(x, 2).T
    bends, slope = curves @ to_parabola[0] * np.ptp(x), abs(to_line[0] @ y)
    stray = np.mean(residuals[0] ** 2) - 3 * _variance(residuals[1:])
    # A curve that zigzags about its line seems bent by chance.
    zigzag = np.std(y - np.vander(x, 3) @ to_parabola @ y) * np.linalg.norm(to_parabola[0])
    by_chance = max(3 * math.sqrt(_variance(bends[1:])), 2 * zigzag * np.ptp(x))
    bend = abs(bends[0]) - min(by_chance, MOST_CHANCE_BEND)
    most_stray = np.clip(SHARE * slope * x.std(), *STRAY_LIMITS)
    return bool(stray <= most_stray**2 and bend <= np.clip(SHARE * slope, *BEND_LIMITS))


def _variance(samples: Floats) -> float:
    """Of their mean along the first axis, and on average along any other. One sample gives 0."""
    return float(samples.var(0, ddof=1).mean()) / len(samples) if len(samples) > 1 else 0.0


def is_falling(checkpoints: Ints, gaps: Floats) -> bool:
    """Whether the mean of `gaps` [seed, checkpoint] fell to the very end, and not just in a cycle.

    The window is cut in three. The last part must lie clearly below both of the others, and
    must not be level.
    """
    parts = np.floor(3 * np.log(checkpoints[-1] / checkpoints) / math.log(WINDOW) + 1e-9)
    late, *earlier = (gaps[:, parts == part] for part in range(3))
    if min(part.shape[1] for part in (late, *earlier)) < 2:
        return False
    drops = earlier[0].mean(1) - late.mean(1)
    peak = late.mean(0).max()
    return bool(
        drops.mean() > 2 * math.sqrt(_variance(drops))
        and late.mean(0)[-2:].min() < math.sqrt(FALL) * peak
        and all(late.mean() < FALL * part.mean() and peak < part.mean(0).max() for part in earlier)
    )
