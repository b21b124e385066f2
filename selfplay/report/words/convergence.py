"""Whether play reached an equilibrium, and how fast, in words."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from selfplay.analysis import pairs
from selfplay.analysis.groups import GroupSummary
from selfplay.analysis.rate import WINDOW, Rate
from selfplay.analysis.sweeps import Sweep
from selfplay.analysis.verdict import MARGIN, stakes
from selfplay.common import text
from selfplay.common.arrays import ROUNDING
from selfplay.common.text import counted, listed, number, percent, span
from selfplay.report import naming

# Play that cycles through the actions has an equilibrium's frequencies, and is none itself.
VERDICTS = {
    "reached": "reached an equilibrium",
    "apparent": "appear to have reached an equilibrium",
    "converging": "are still converging",
    "unclear": "may or may not have reached an equilibrium",
    "too few": "had too few rounds to show an equilibrium",
    "exploitable": "stayed exploitable",
    "away": "ended away from V",
    "untested": "cannot be judged from one seed",
}


def status_of(summary: GroupSummary) -> str:
    """The verdict, unless the gap is beyond the margin and still falling."""
    verdict = summary.verdict
    is_telling = verdict.status != "untested" and not verdict.floor
    return "converging" if is_telling and _is_on_its_way(summary) else verdict.status


def _is_on_its_way(summary: GroupSummary) -> bool:
    is_short = summary.gap.mean > MARGIN * stakes(summary.group.solved)
    return summary.gap_is_falling and is_short and summary.verdict.status != "scheduled"


def _finding(summary: GroupSummary) -> str:
    return "too few" if summary.verdict.floor else status_of(summary)


def about_run(summary: GroupSummary) -> list[str]:
    """The answer, and a paragraph of detail."""
    if not summary.group.solved.game.range:
        return [about_verdict(summary)]
    if summary.verdict.status == "scheduled":
        return [about_gap(summary)]
    if summary.judges_gap:
        return [about_verdict(summary), f"{about_average(summary)} {about_gap(summary)}"]
    return [about_gap(summary), f"{about_verdict(summary)} {about_average(summary)}"]


def _subject(summary: GroupSummary) -> str:
    return "The last iterates" if summary.judges_latest else "The average strategies"


def about_verdict(summary: GroupSummary) -> str:
    """One verdict on the average and the gap together, or on the latest gap alone."""
    solved, status = summary.group.solved, _finding(summary)
    game, target = solved.game, naming.equation(solved)
    if game.range == 0:
        return f"Every {game.sense} in this game is {naming.value(solved)}, whatever is played."
    average, margin = f"A's average {game.sense}", percent(MARGIN * stakes(solved) / game.range)
    near, maybe = "their Nash gap is near 0", "their"
    if not summary.judges_latest:
        near = f"{average} is near {target} and the Nash gap is near 0"
        maybe = f"{average} may be near {target}, but the"
    least = summary.least_gap / game.range
    reasons = {
        "reached": f"{near}, to within {margin} of the game's range",
        "apparent": f"{near}. But that gap is only a lower bound, so they may still be exploitable",
        "converging": f"their Nash gap is {percent(summary.gap.mean / game.range)} of the range "
        f"after {counted(summary.group.settings.rounds, 'round')}, and is falling",
        "too few": f"in {counted(summary.group.settings.rounds, 'round')}, sampling noise alone "
        f"gives exact equilibrium play a Nash gap of about {percent(summary.verdict.floor)} of the "
        "range",
        "unclear": f"the intervals do not show whether {near}, to within {margin} of the range",
        "exploitable": f"{maybe} Nash gap is at least {percent(least)} of the range",
        "away": f"{average} is more than {margin} of the range from {target}",
        "untested": "a confidence interval needs at least two",
    }
    first = "Play is still converging. " * (status == "untested" and _is_on_its_way(summary))
    return f"{first}{_subject(summary)} {VERDICTS[status]}: {reasons[status]}."


def about_average(summary: GroupSummary) -> str:
    """How far it ended from V."""
    solved, verdict = summary.group.solved, summary.verdict
    game, loss = solved.game, summary.band("average_loss").last
    value = "V" if solved.exact else "the estimate of V"
    sure = " The result is the same for every seed." * (not summary.group.seed_matters)
    if solved.exact and not solved.certified:
        most = max(abs(loss.mean - bound) for bound in solved.value_bounds)
        return f"The average {game.sense} ended at most {_amount(summary, most)} from V.{sure}"
    if abs(verdict.share) <= ROUNDING:
        return f"The average {game.sense} equals {value}, up to rounding.{sure}"
    if loss.low <= solved.value_loss <= loss.high:
        return f"The average {game.sense} does not differ significantly from {value}."
    side = "above" if game.in_own_sense(verdict.share) > 0 else "below"
    distance = _amount(summary, abs(loss.mean - solved.value_loss))
    earlier = _earlier_distance(summary) * (verdict.status == "away")
    return f"The average {game.sense} ended {distance} {side} {value}.{earlier}{sure}"


def _amount(summary: GroupSummary, amount: float) -> str:
    share = amount / summary.group.solved.game.range
    return f"{number(amount, 2)} ({number(100 * share, 2)}% of the range)"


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
    return f"{_about_level(summary)}{_about_rate(summary)}"


def _about_level(summary: GroupSummary) -> str:
    gap = naming.figure(summary)
    if zero_from := summary.zero_from(summary.judged):
        return f"The {gap} was 0, up to rounding, at every checkpoint from round {zero_from:,}."
    if not summary.judges_gap:
        score = summary.score
        if not score.high - score.low > summary.zero(summary.judged):
            return f"The {gap} ended at {number(score.mean)}."
        return "The {} ended at {} (95% interval {}).".format(gap, *text.with_interval(*score))
    size = summary.group.solved.game.range
    share = text.without_interval(*(100 * end / size for end in summary.gap))
    if summary.gap_has_bounds:
        least = percent(summary.least(summary.judged)[-1] / size)
        return f"The {gap} ended between {least} and {share}% of the range."
    return f"The {gap} ended at {share}% of the range."


def _about_rate(summary: GroupSummary) -> str:
    if summary.zero_from(summary.judged):
        return ""
    if (rate := summary.fit) is None:
        return (
            " There are too few checkpoints with a positive gap to fit a convergence rate."
            * summary.judges_gap
        )
    window, power = f"from round {rate.first:,} to {rate.last:,}", text.fixed(rate.exponent)
    if not rate.fits:
        return f" No power law fits it {window}, so no rate is given.{_about_fall(summary, rate)}"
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
    subject = "The upper bound" if summary.gap_has_bounds else "It"
    return f" {subject} {trend}."


def _about_fall(summary: GroupSummary, rate: Rate) -> str:
    if not (summary.judges_gap and summary.gap_is_falling):
        return ""
    gaps = summary.mean(summary.judged)[summary.checkpoints >= rate.first]
    return f" It fell by a factor of {number(gaps[0] / gaps[-1], 2)} over those rounds."


def about_verdicts(groups: Sequence[GroupSummary], noun: str) -> str:
    groups = [summary for summary in groups if summary.verdict.status != "scheduled"]
    if not groups:
        return ""
    tally = Counter(map(_finding, groups))
    (status, first), *others = [(status, tally[status]) for status in VERDICTS if tally[status]]
    whole = counted(len(groups), noun)
    if not others and groups[1:]:
        among = f"all {whole}" if groups[2:] else f"both {noun}s"
    else:
        among = f"{first:,} of {whole}"
    parts = [f"{VERDICTS[status]} in {among}"]
    parts += [f"{VERDICTS[status]} in {times:,}" for status, times in others]
    return f"{_subject(groups[0])} {listed(parts, len(parts), last=', and ')}."


def _names(chosen: Sequence[GroupSummary], groups: Sequence[GroupSummary]) -> list[str]:
    differing = naming.varying([summary.group for summary in groups])
    named = (naming.name(summary.group, differing).partition(", ") for summary in chosen)
    return [f"{agents} ({traits})" if traits else agents for agents, _, traits in named]


def _doubt(best: GroupSummary, rivals: Sequence[str]) -> str:
    if math.isnan(best.score.low):
        return ", in one seed"
    named = listed(rivals) if len(rivals) < 4 and len("".join(rivals)) < 60 else ""
    return f", though not clearly below {named or f'{len(rivals):,} others'}" * bool(rivals)


def best_of(groups: Sequence[GroupSummary]) -> GroupSummary:
    return pairs.least(groups, groups[0].judged)[0]


def about_least_gap(groups: Sequence[GroupSummary]) -> str:
    best, rivals = pairs.least(groups, groups[0].judged)
    name, *others = _names([best, *rivals], groups)
    units = {summary.unit(summary.judged) for summary in groups}
    lowest = "lowest, relative to its game's range," if len(units) > 1 else "lowest"
    return f"The {naming.figure(best)} was {lowest} for {name}{_doubt(best, others)}."


def about_other_gap(groups: Sequence[GroupSummary]) -> Iterator[str]:
    """Where mixes are played, say so if the latest strategies would have another winner."""
    if groups[0].judged != "nash_gap" or not all(
        summary.group.settings.plays_mixes for summary in groups
    ):
        return
    best, rivals = pairs.least(groups, "latest_gap")
    if best_of(groups) not in (best, *rivals):
        yield (
            f"By the last-iterate gap, the best is {_names([best], groups)[0]} instead. To compare "
            "last iterates, add --judge latest."
        )


def about_sweep(sweep: Sweep, differing: Sequence[str]) -> str:
    values = {summary: option_value(value) for value, summary in sweep.points.items()}
    best, rivals = pairs.least(list(values), sweep.first.judged)
    name = naming.name(sweep.group, differing, naming.pairing(sweep.a, sweep.b))
    doubt = _doubt(best, [values[rival] for rival in rivals])
    said = f"For {name}, the {naming.figure(best)} was lowest at {sweep.option} = {values[best]}"
    numbers = sorted(value for value in sweep.points if not isinstance(value, str))
    at_edge = numbers[2:] and best in (sweep.points[numbers[0]], sweep.points[numbers[-1]])
    return f"{said}{doubt}.{' That value is at the edge of the grid.' if at_edge else ''}"


def option_value(value: float | str) -> str:
    return value if isinstance(value, str) else number(value, 6)
