"""Whether play reached an equilibrium, and how fast, in words."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from selfplay.analysis.groups import GroupSummary
from selfplay.analysis.rate import WINDOW
from selfplay.analysis.sweeps import Sweep
from selfplay.analysis.verdict import MARGIN, stakes
from selfplay.common import text
from selfplay.common.arrays import ROUNDING
from selfplay.common.text import counted, listed, number, percent, span
from selfplay.report import naming

# Play that cycles through the actions has an equilibrium's frequencies, and is none itself.
VERDICTS = {
    "reached": "The frequencies reached an equilibrium",
    "apparent": "The frequencies appear to have reached an equilibrium",
    "unclear": "The frequencies may or may not have reached an equilibrium",
    "too few": "The rounds are too few to tell whether the frequencies reach an equilibrium",
    "exploitable": "Play stayed exploitable",
    "away": "Play ended away from V",
    "untested": "Play cannot be judged from one seed",
}


def _finding(summary: GroupSummary) -> str:
    return "too few" if summary.verdict.floor else summary.verdict.status


def about_verdict(summary: GroupSummary) -> str:
    """One verdict on the average and the gap together, and then where the average ended."""
    solved, status = summary.group.solved, _finding(summary)
    game, target = solved.game, naming.equation(solved)
    if game.range == 0:
        return f"Every {game.sense} in this game is {naming.value(solved)}, whatever is played."
    average, margin = f"A's average {game.sense}", MARGIN * stakes(solved) / game.range
    both = f"{average} is near {target}, and the Nash gap is near 0"
    reasons = {
        "reached": f"{both}. Both are within {percent(margin)} of the game's range",
        "apparent": f"{both}. But that gap is only a lower bound, so they may still be exploitable",
        "too few": f"in {counted(summary.group.settings.rounds, 'round')}, exact equilibrium play "
        f"can show a Nash gap of {percent(summary.verdict.floor)} of the range by chance alone",
        "unclear": f"the intervals do not show whether {both}, to {percent(margin)} of the range",
        "exploitable": f"{average} may be near {target}, but the Nash gap is at least "
        f"{percent(summary.band('nash_gap_low').last.low / game.range)} of the range",
        "away": f"{average} is more than {percent(margin)} of the range from {target}",
        "untested": f"that gives no error for the distance of {average} from {target}",
    }
    return f"{VERDICTS[status]}: {reasons[status]}. {_about_average(summary)}"


def _about_average(summary: GroupSummary) -> str:
    solved, verdict, seeds = summary.group.solved, summary.verdict, len(summary.seeds)
    game, loss = solved.game, summary.band("average_loss").last
    said = f"The average ended at {own_loss(summary, loss.mean)}"
    if not summary.group.seed_matters:
        said += ", which no seed can change"
    elif (error := loss.high - loss.mean) > ROUNDING * game.range:
        said += f" ± {number(error, 2, zeros=True)} (95% interval, {seeds:,} seeds)"
    elif seeds > 1:
        said += f" in all {seeds:,} seeds"
    if solved.exact and not solved.certified:
        most = max(abs(loss.mean - bound) for bound in solved.value_bounds)
        share = percent(most / game.range)
        return f"{said}: at most {number(most, 2)} from V, or {share} of the range."
    if abs(verdict.share) <= ROUNDING:
        return f"{said}: that is {'V' if solved.exact else 'the estimate'}, up to rounding."
    side = "above" if game.in_own_sense(verdict.share) > 0 else "below"
    said += f": {number(abs(loss.mean - solved.value_loss), 2)} {side} "
    said += (
        f"{'V' if solved.exact else 'the estimate'}, or {percent(abs(verdict.share))} of the range."
    )
    return said + _earlier_distance(summary) * (verdict.status == "away")


def own_loss(summary: GroupSummary, loss: float) -> str:
    """A loss in the game's own sense, with the digits that its error and distance to V call for."""
    solved, last = summary.group.solved, summary.band("average_loss").last
    rounding = ROUNDING * solved.game.range
    scales = last.high - last.mean, abs(last.mean - solved.value_loss)
    scale = next((scale for scale in scales if scale > rounding), solved.game.range * 1e-4)
    return text.precise(solved.game.in_own_sense(loss), scale / 10, zeros=True)


def _earlier_distance(summary: GroupSummary) -> str:
    """Lets the reader see whether the difference is the fading bias of a finite horizon."""
    solved, rounds = summary.group.solved, summary.checkpoints
    earlier = int(rounds.searchsorted(rounds[-1] // 16))
    if rounds[-1] < 16 * WINDOW or earlier == len(rounds) - 1:
        return ""
    distance = abs(summary.mean("average_loss")[earlier] - solved.value_loss)
    return f" At round {rounds[earlier]:,} it was {number(distance, 2)} away."


def about_gap(summary: GroupSummary) -> str:
    return f"{_about_level(summary)}{_about_rate(summary)}{_about_latest(summary)}"


def _about_level(summary: GroupSummary) -> str:
    solved, gap = summary.group.solved, summary.mean("nash_gap")[-1]
    subject = "The Nash gap" if summary.group.exact else "The lower bound on the Nash gap"
    if zero_from := summary.zero_from("nash_gap"):
        return f"{subject} was 0, up to rounding, at every checkpoint from round {zero_from:,}."
    share = f"{percent(gap / solved.game.range)} of the range"
    if summary.gap_has_bounds:
        least = number(summary.least("nash_gap")[-1])
        return f"The Nash gap ended between {least} and {number(gap)} ({share})."
    return f"{subject} ended at {number(gap)}, or {share}."


def _about_rate(summary: GroupSummary) -> str:
    if summary.zero_from("nash_gap"):
        return ""
    if (rate := summary.rate) is None:
        return " There are too few checkpoints with a gap to fit a rate."
    window, power = f"from round {rate.first:,} to {rate.last:,}", text.fixed(rate.exponent)
    error = f"95% interval {span(rate.low, rate.high, text.fixed)}"
    if math.isnan(rate.low):
        error = "one seed, so no interval"
    elif rate.high - rate.low < 1e-9:
        error = "the same in every seed"
    if rate.low <= 0 <= rate.high or abs(rate.exponent) < 0.05:
        finding = "has no clear rate" if rate.low < -0.25 else "showed no clear fall"
        trend = f"{finding} {window}: the fitted exponent is {power} ({error})"
    else:
        trend = f"{'fell' if rate.exponent < 0 else 'rose'} as n^{power} {window} ({error})"
    rough = f" That is a rough guide: the gap strays from it by a factor of {rate.misfit:.1f}."
    subject = "The upper bound" if summary.gap_has_bounds else "It"
    return f" {subject} {trend}.{rough if rate.misfit > 2 else ''}"


def _about_latest(summary: GroupSummary) -> str:
    """Where actions are drawn, the latest strategies are worth a word only if they do better."""
    latest = summary.mean("latest_gap")[-1]
    if not (summary.group.settings.plays_mixes or latest < summary.mean("nash_gap")[-1] / 10):
        return ""
    size = "0, up to rounding" if summary.zero_from("latest_gap") else number(latest)
    size += "" if summary.group.exact else " (a lower bound)"
    return f" That is the gap of the frequencies. For the latest strategies it ended at {size}."


def about_verdicts(groups: Sequence[GroupSummary], noun: str) -> str:
    tally = Counter(map(_finding, groups))
    (status, first), *others = [(status, tally[status]) for status in VERDICTS if tally[status]]
    said = f"{VERDICTS[status]} in {first:,} of {counted(len(groups), noun)}."
    said += "".join(f" {VERDICTS[status]} in {times:,}." for status, times in others)
    furthest = max(groups, key=lambda summary: abs(summary.verdict.share))
    name = naming.name(furthest.group, naming.varying([summary.group for summary in groups]))
    if abs(furthest.verdict.share) > ROUNDING:
        distance = percent(abs(furthest.verdict.share))
        said += f" The average furthest from V ended {distance} of the range away ({name})."
    if any(summary.members for summary in groups):
        said += " A family is judged by its mean over the games."
    return said


def about_gaps(groups: Sequence[GroupSummary]) -> str:
    differing = naming.varying([summary.group for summary in groups])

    def extreme(curve: str, pick: Callable[[list[float]], Any]) -> str:
        shares = [g.mean(curve)[-1] / (g.group.solved.game.range or math.inf) for g in groups]
        one = groups[place := int(pick(shares))]
        bound = "at most " * one.gap_has_bounds if one.group.exact else "at least "
        return f"{bound}{percent(shares[place])} of the range ({naming.name(one.group, differing)})"

    said = f"The least Nash gap of the frequencies was {extreme('nash_gap', np.argmin)}."
    mixes = [summary for summary in groups if summary.group.settings.plays_mixes]
    rates = sorted((g.rate.exponent, i) for i, g in enumerate(groups) if g.rate)
    ends = [
        f"{text.fixed(power)} ({naming.name(groups[i].group, differing)})"
        for power, i in dict.fromkeys(rates[:1] + rates[-1:])
    ]
    if ends:
        said += f" Fitted as n^p, these gaps have p {'from ' if ends[1:] else '= '}"
        said += f"{' to '.join(ends)}."
    if mixes:
        gaps = dict.fromkeys(extreme("latest_gap", pick) for pick in (np.argmin, np.argmax))
        said += " The latest strategies need not converge with the frequencies. Their gap ended "
        said += f"{'between' if len(gaps) > 1 else 'at'} {' and '.join(gaps)}."
    return said


def about_sweep(sweep: Sweep, differing: Sequence[str]) -> str:
    gaps = {value: summary.band("nash_gap").last for value, summary in sweep.points.items()}
    best = gaps.pop(sweep.best)
    rivals = [option_value(value) for value, gap in gaps.items() if gap.low <= best.high]
    name = naming.name(sweep.group, differing, naming.pairing(sweep.a, sweep.b))
    return (
        f"For {name}, the least Nash gap among {len(sweep.points):,} values was "
        f"{number(best.mean)}, at {sweep.option} = {option_value(sweep.best)}."
        + (f" Its interval overlaps with that at {listed(rivals)}." if rivals else "")
    )


def option_value(value: float | str) -> str:
    return value if isinstance(value, str) else number(value, 6)
