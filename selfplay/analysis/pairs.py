"""Which group has the least gap. Groups share games and seeds, and so their luck: pair them."""

import math
from collections.abc import Hashable, Sequence

import numpy as np

from selfplay.analysis.groups import GroupSummary
from selfplay.analysis.intervals import paired_p, significant
from selfplay.common.arrays import ROUNDING, Floats


def least(groups: Sequence[GroupSummary], gap: str) -> tuple[GroupSummary, list[GroupSummary]]:
    """The group whose gap is the least share of its range, and those that are not clearly worse."""
    best = min(groups, key=lambda one: one.mean(gap)[-1] / _range(one))
    others = [one for one in groups if one is not best]
    worse = significant(np.array([_p_of_worse(one, best, gap) for one in others]))
    return best, [one for one, clear in zip(others, worse, strict=True) if not clear]


def _p_of_worse(one: GroupSummary, best: GroupSummary, gap: str) -> float:
    """On a log scale, since gaps differ by factors from game to game."""
    ratios = np.log(np.divide(*_paired(one, best, gap)))
    return float(paired_p(ratios, ROUNDING)) if ratios.sum() > 0 else 1.0


def _paired(first: GroupSummary, second: GroupSummary, gap: str) -> tuple[Floats, Floats]:
    """The samples that both have. Where they have none in common, any pairs are valid."""
    drawn = [one for one in (first, second) if one.group.seed_matters]
    by_key = [_samples(one, gap) for one in drawn]
    if len(drawn) == 2 and (shared := [key for key in by_key[0] if key in by_key[1]]):
        by_key = [{key: own[key] for key in shared} for own in by_key]
    count = min(map(len, by_key), default=2)  # if no seed matters, two equal ones give no error
    samples = {one: list(own.values())[:count] for one, own in zip(drawn, by_key, strict=True)}
    a, b = (
        np.maximum(np.array(samples.get(one, [one.mean(gap)[-1]] * count)) / _range(one), ROUNDING)
        for one in (first, second)
    )
    return a, b


def _samples(summary: GroupSummary, gap: str) -> dict[Hashable, float]:
    """By game for a family, and otherwise by seed."""
    keys = [member.group.solved.name for member in summary.members] or summary.seeds
    return dict(zip(keys, summary.final(gap).tolist(), strict=True))


def _range(summary: GroupSummary) -> float:
    return summary.group.solved.game.range or math.inf
