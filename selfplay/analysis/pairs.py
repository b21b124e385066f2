"""Paired comparisons of two groups, which played the same games with the same seeds."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from selfplay.analysis.groups import GroupSummary
from selfplay.analysis.intervals import Interval, mean_and_error, paired_p, significant
from selfplay.common.arrays import ROUNDING, Floats

NEGLIGIBLE = 0.01  # of the smaller mean: a sample below that counts as that much
NO_RATIO = Interval(math.nan, math.nan, math.nan)


class Paired(NamedTuple):
    """The first group's final figure against the second's."""

    ratio: Interval  # NaN if a sample is negative
    difference: Interval
    p: float  # two-sided, of no difference. It is NaN for one sample
    first_is_less: bool


def paired(first: GroupSummary, second: GroupSummary, curve: str) -> Paired:
    """On a log scale, since gaps differ by factors from game to game.

    So the ratio is a geometric mean. A figure that can be negative has none, and its difference
    is tested instead.
    """
    a, b = _shared_samples(first, second, curve)
    with np.errstate(all="ignore"):
        difference = _estimate((a - b) * second.unit(curve))
        if min(a.min(), b.min()) >= 0:
            # A game that both have all but solved would otherwise outweigh every other.
            floor = NEGLIGIBLE * min(a.mean(), b.mean()) or ROUNDING * max(a.max(), b.max()) or 1
            tested = np.log(np.maximum(a, floor)) - np.log(np.maximum(b, floor))
            ratio = Interval(*np.exp(_estimate(tested)).tolist())
        else:
            tested, ratio = (a - b) / np.abs([a, b]).max(), NO_RATIO
        p = float(paired_p(tested, ROUNDING)) if len(a) > 1 else math.nan
    return Paired(ratio, difference, p, bool(tested.sum() < 0))


def in_order(groups: Sequence[GroupSummary], curve: str) -> list[GroupSummary]:
    """The least mean first, each as a share of its game's range, and a missing one last."""

    def share(summary: GroupSummary) -> float:
        mean = float(summary.mean(curve)[-1])
        return math.inf if math.isnan(mean) else mean / summary.unit(curve)

    return sorted(groups, key=share)


def least(groups: Sequence[GroupSummary], curve: str) -> tuple[GroupSummary, list[GroupSummary]]:
    """The best group, and those that are not clearly worse."""
    best, *others = in_order(groups, curve)
    leads = [paired(best, other, curve) for other in others]
    p = np.array([lead.p if lead.first_is_less else 1.0 for lead in leads])
    worse = significant(np.nan_to_num(p, nan=1.0))
    return best, [other for other, clear in zip(others, worse, strict=True) if not clear]


def _estimate(samples: Floats) -> Interval:
    (mean,), (error,) = mean_and_error(samples[:, None])
    return Interval(float(mean), float(mean - error), float(mean + error))


def _shared_samples(first: GroupSummary, second: GroupSummary, curve: str) -> list[Floats]:
    """Samples paired by game or seed. Groups that share none are paired arbitrarily."""
    drawn = [summary for summary in (first, second) if summary.group.seed_matters]
    by_key = [_samples(summary, curve) for summary in drawn]
    if len(drawn) == 2 and (shared := [key for key in by_key[0] if key in by_key[1]]):
        by_key = [{key: keyed[key] for key in shared} for keyed in by_key]
    count = min(map(len, by_key), default=2)  # if no seed matters, two equal ones give no error
    samples = {
        summary: list(keyed.values())[:count] for summary, keyed in zip(drawn, by_key, strict=True)
    }
    shares = []
    for summary in (first, second):
        values = np.array(samples.get(summary, [summary.mean(curve)[-1]] * count))
        shares.append(
            np.where(np.abs(values) <= summary.zero(curve), 0.0, values) / summary.unit(curve)
        )
    return shares


def _samples(summary: GroupSummary, curve: str) -> dict[Hashable, float]:
    """By game for a family, and otherwise by seed."""
    keys = [member.group.solved.name for member in summary.members] or summary.seeds
    return dict(zip(keys, summary.final(curve).tolist(), strict=True))
