"""Whether play reached an equilibrium: the average loss at V, and the Nash gap at 0."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from selfplay.analysis.intervals import Interval
from selfplay.common.arrays import ROUNDING
from selfplay.store.records import SolvedGame

MARGIN = 0.01  # of the game's stakes: what counts as near V, and as a small gap

Status = Literal["reached", "apparent", "unclear", "exploitable", "away", "untested", "scheduled"]


class Verdict(NamedTuple):
    """What the intervals of the loss and of the gap say, each beside the margin.

    away         the loss is beyond the margin from V
    exploitable  it may be within it, but the gap is beyond it, over and above the floor
    reached      both are within it
    apparent     the same, but the gap is only a lower bound
    unclear      an interval lies on both sides of the margin, or the floor explains the gap
    untested     one seed of several that would differ gives no interval
    scheduled    the contexts were not drawn, so no learner need approach V or an equilibrium

    A test for any difference from V would reward few seeds, whose interval covers anything, and
    punish many, which detect the least bias of a finite horizon, or even rounding.
    """

    status: Status
    share: float  # the mean loss minus V, as a share of the game's range
    low: float  # NaN if untested
    high: float
    floor: float = 0.0  # as a share of the range, if the rounds are too few to tell; or else 0


def stakes(solved: SolvedGame) -> float:
    """The scale for the verdict's margin: the game's range, unless outliers stretch it.

    Next to a penalty of 10⁹ for a forbidden move, any loss would count as near V. So the scale is
    at most 20 times the median of the entries' distinct distances from V.
    """
    game, entries = solved.game, solved.game.loss.ravel()
    sample = entries[np.linspace(0, entries.size - 1, min(entries.size, 2000), dtype=np.int64)]
    distances = np.unique(np.abs(sample - solved.value_loss))
    distances = distances[distances > ROUNDING * game.range]
    median = float(distances[(len(distances) - 1) // 2]) if len(distances) else math.inf
    return min(game.range, 20 * median)


def judge(
    loss: Interval,
    gap: Interval,
    solved: SolvedGame,
    exact: bool,
    floor_of: Callable[[], float] | None,
) -> Verdict:
    """The loss's interval is widened by V's bounds, and by rounding.

    exact: whether the gap is more than a lower bound.
    floor_of: gives the gap that exact equilibrium play would show, and is slow. It is None for
        the latest strategies: they are not drawn, and their gap alone says how good they are.
    """
    span, value = solved.game.range, solved.value_loss
    if span == 0:
        return Verdict("reached", 0.0, 0.0, 0.0)
    share = (loss.mean - value) / span
    if solved.game.schedule is not None:
        return Verdict("scheduled", share, math.nan, math.nan)
    if math.isnan(loss.low):
        return Verdict("untested", share, math.nan, math.nan)
    rounding, margin = 2 * math.ulp(value) / span + ROUNDING, MARGIN * stakes(solved) / span
    low = (loss.low - solved.value_bounds[1]) / span - rounding
    high = (loss.high - solved.value_bounds[0]) / span + rounding
    # Only V's bounds can refute. Where it is an estimate, only that can be approached.
    furthest = max(-low, high) if solved.exact else abs(share) + (loss.high - loss.mean) / span
    if floor_of and max(low, -high) > margin:
        return Verdict("away", share, low, high)
    if gap.high / span <= margin:
        near: Status = "reached" if exact else "apparent"
        return Verdict(near if furthest <= margin or not floor_of else "unclear", share, low, high)
    floor = floor_of() / span if floor_of else 0.0
    if gap.low / span > margin + floor:
        return Verdict("exploitable", share, low, high)
    too_few = max(gap.low / span, floor) > margin
    return Verdict("unclear", share, low, high, floor * too_few)
