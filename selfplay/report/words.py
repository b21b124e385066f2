"""The answer in words. Each sentence claims only what its interval supports."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from selfplay.analysis import Summary
from selfplay.analysis.groups import GroupSummary
from selfplay.analysis.intervals import ROUNDING
from selfplay.analysis.ranking import Ranking
from selfplay.analysis.rate import WINDOW
from selfplay.analysis.sweeps import Sweep
from selfplay.analysis.verdict import MARGIN, stakes
from selfplay.report import text
from selfplay.report.text import count, listed, number, percent, signed_percent, span

MOST = 4  # rankings or sweeps put into words
VERDICTS = {
    "reached": "reached V within its error",
    "close": f"ended measurably off V, though within {MARGIN:.0%} of the range,",
    "unclear": "is consistent with V, but too noisy to say more,",
    "away": "did not reach V",
    "untested": "cannot be judged against V, with only one seed,",
}


def title(summary: Summary) -> str:
    groups, kind = summary.experiment.groups, summary.experiment.kind
    games = listed(list(dict.fromkeys(group.solved.name for group in groups)), most=3)
    if len(groups) > 1:
        return f"A {kind} on {games}"
    a, b = groups[0].a.name, groups[0].b.name
    return f"{a} against {'itself' if a == b else b} on {games}"


def answer(summary: Summary) -> list[str]:
    """One short paragraph for each finding."""
    found = []
    for ranking in summary.rankings[:MOST]:
        where = f"With {text.shared(ranking.groups)}: " if len(summary.rankings) > 1 else ""
        found.append(where + " ".join(about_ranking(ranking)))
    if len(summary.rankings) > MOST:
        found.append(f"ranking.csv holds all {len(summary.rankings):,} rankings.")
    differing = text.varying([sweep.group for sweep in summary.sweeps])
    found += [about_sweep(sweep, differing) for sweep in summary.sweeps[:MOST]]
    groups = featured(summary)
    if len(groups) == len(summary.experiment.groups) == 1:
        found += [about_loss(groups[0]), about_gap(groups[0])]
    elif groups:
        noun = "group" if len(groups) == len(summary.groups) else "self-play group"
        found += [about_losses(groups, noun), about_gaps(groups)]
    return found


def featured(summary: Summary) -> Sequence[GroupSummary]:
    """The groups whose convergence matters: in a round-robin, those of self-play."""
    alone = [g for g in summary.groups if g.group.a.name == g.group.b.name]
    return alone if summary.rankings and alone else summary.groups


def caveats(summary: Summary) -> list[str]:
    """What is missing from the results, or might mislead."""
    failures = summary.experiment.failures
    waiting = summary.planned - summary.finished - len(failures)
    found = []
    if waiting > 0:
        found.append(
            f"Unfinished: {summary.finished:,} of {count(summary.planned, 'match')} are done "
            f"({100 * summary.finished // summary.planned}%). Run the command again to go on."
        )
    games = {group.solved.name: group.solved for group in summary.experiment.groups}
    if stretched := [name for name, one in games.items() if stakes(one) < one.game.range / 10]:
        found.append(
            f"A few extreme entries stretch the range of {listed(stretched)}, so a small share "
            "of it may still be a large amount. Verdicts use a narrower margin."
        )
    if estimated := [name for name, one in games.items() if one.log]:
        found.append(
            f"The numbers of {listed(estimated)} are estimated from a log, and the results take "
            "them as exact."
        )
        if len(games) == 1:
            solved = games[estimated[0]]
            found += solved.game.notes[:1]  # V with its interval
    if failures:
        learners = listed(list(dict.fromkeys(failure.learner for failure in failures)))
        found.append(
            f"{len(failures):,} of {count(summary.planned, 'match')} failed, through an error in "
            f"{learners}. Means cover only the matches that finished, which may not be typical."
        )
    return found


def about_loss(summary: GroupSummary) -> str:
    solved, verdict, seeds = summary.group.solved, summary.verdict, len(summary.seeds)
    game, value = solved.game, text.value(solved)
    if game.range == 0:
        return (
            f"Every {game.sense} in this game is {value}, so the average is V whatever is played."
        )
    loss = summary.band("average_loss").last
    distance = abs(loss.mean - solved.value_loss)
    side = "above" if game.in_own_sense(verdict.share) > 0 else "below"
    target = f"V = {value}" if solved.certified else f"V, which is only known to lie from {value}"
    if solved.certified:
        offset = f"{number(distance, 2)} {side} V, or {percent(abs(verdict.share))} of the range"
    else:
        most = max(abs(loss.mean - bound) for bound in solved.value_bounds)
        offset = f"at most {number(most, 2)} from V, or {percent(most / game.range)} of the range"
    mean = own_loss(summary, loss.mean)
    if verdict.status == "untested":
        return (
            f"A's average {game.sense} ended at {mean}, against {target}. That is {offset}. "
            "One seed gives no error to judge that by."
        )
    error = loss.high - loss.mean
    spread = f"± {number(error, 2, zeros=True)} (95% interval, {seeds:,} seeds)"
    measured = f"It ended at {mean} {spread if error else f'in all {seeds:,} seeds'}"
    subject = f"A's average {game.sense}"
    bound = percent(max(-verdict.low, verdict.high))
    match verdict.status:
        case "reached":
            return (
                f"{subject} reached {target}{'' if solved.certified else ','} within its error. "
                f"{measured}, so it is at most {bound} of the game's range from V."
            )
        case "unclear":
            return (
                f"{subject} is consistent with {target}, but the evidence is weak. {measured}, "
                f"so it may be as much as {bound} of the game's range away."
                + (" More seeds or rounds would narrow that." if solved.certified else "")
            )
        case "close":
            lead = f"{subject} came close to {target}, but a small difference is measurable."
        case _:
            lead = f"{subject} did not reach {target}."
    return f"{lead} {measured}: {offset}.{_earlier_distance(summary)}"


def own_loss(summary: GroupSummary, loss: float) -> str:
    """A loss in the game's own sense, with the digits that its error and distance to V call for."""
    solved, last = summary.group.solved, summary.band("average_loss").last
    scale = np.nan_to_num(last.high - last.mean) or abs(last.mean - solved.value_loss)
    resolution = scale / 10 if scale > ROUNDING * solved.game.range else solved.game.range * 1e-5
    return text.precise(solved.game.in_own_sense(loss), resolution, zeros=True)


def _earlier_distance(summary: GroupSummary) -> str:
    """Lets the reader see whether the difference is the fading bias of a finite horizon."""
    solved, rounds = summary.group.solved, summary.checkpoints
    earlier = int(rounds.searchsorted(rounds[-1] // 16))
    if rounds[-1] < 16 * WINDOW or not solved.certified:
        return ""
    distance = abs(summary.mean("average_loss")[earlier] - solved.value_loss)
    return f" At round {rounds[earlier]:,} it was {number(distance, 2)} away."


def about_gap(summary: GroupSummary) -> str:
    rate, zero_from = summary.rate, summary.gap_zero_from
    if zero_from:
        return f"The Nash gap was 0, up to rounding, at every checkpoint from round {zero_from:,}."
    gap, least = summary.mean("nash_gap")[-1], summary.mean("nash_gap_low")[-1]
    share = percent(gap / summary.group.solved.game.range)
    if summary.gap_is_exact:
        level, subject = f"The Nash gap ended at {number(gap)}, or {share} of the range.", "It"
    else:
        level = (
            f"The Nash gap ended between {number(least)} and {number(gap)} ({share} of the range)."
        )
        subject = "The upper bound"
    if rate is None:
        return f"{level} There are too few rounds with a gap to fit a rate."
    window = f"from round {rate.first:,} to {rate.last:,}"
    power, bounds = text.exponent(rate.exponent), span(rate.low, rate.high, text.exponent)
    if math.isnan(rate.low):
        error = "one seed, so no interval"
    else:
        error = (
            "the same in every seed" if rate.high - rate.low < 1e-9 else f"95% interval {bounds}"
        )
    if rate.low <= 0 <= rate.high or abs(rate.exponent) < 0.05:
        finding = "has no clear rate" if rate.low < -0.25 else "showed no clear fall"
        trend = f"{finding} {window}: the fitted exponent is {power} ({error})"
    else:
        trend = f"{'fell' if rate.exponent < 0 else 'rose'} as n^{power} {window} ({error})"
    rough = f" That is a rough guide: the gap strays from it by a factor of {rate.misfit:.1f}."
    return f"{level} {subject} {trend}.{rough if rate.misfit > 2 else ''}"


def about_losses(groups: Sequence[GroupSummary], noun: str) -> str:
    senses = {summary.group.solved.game.sense for summary in groups}
    sense = senses.pop() if len(senses) == 1 else "loss"
    tally: Counter[str] = Counter(summary.verdict.status for summary in groups)
    (status, first), *others = [(status, tally[status]) for status in VERDICTS if tally[status]]
    said = f"A's average {sense} {VERDICTS[status]} in {first:,} of {count(len(groups), noun)}."
    said += "".join(f" It {VERDICTS[status]} in {times:,}." for status, times in others)
    furthest = max(groups, key=lambda summary: abs(summary.verdict.share))
    name = text.name(furthest.group, text.varying([summary.group for summary in groups]))
    if abs(furthest.verdict.share) > ROUNDING:
        distance = percent(abs(furthest.verdict.share))
        said += f" The furthest from V ended {distance} of the range away ({name})."
    return said


def about_gaps(groups: Sequence[GroupSummary]) -> str:
    differing = text.varying([summary.group for summary in groups])

    def share(summary: GroupSummary) -> float:
        return float(summary.mean("nash_gap")[-1] / (summary.group.solved.game.range or math.inf))

    best = min(groups, key=share)
    gap = "Nash gap" if all(g.gap_is_exact for g in groups) else "upper bound on the Nash gap"
    said = f"The least {gap} was {percent(share(best))} of the range "
    said += f"({text.name(best.group, differing)})."
    rates = sorted((g.rate.exponent, i) for i, g in enumerate(groups) if g.rate)
    ends = [
        f"{text.exponent(power)} ({text.name(groups[i].group, differing)})"
        for power, i in dict.fromkeys(rates[:1] + rates[-1:])
    ]
    if ends:
        said += f" Fitted as n^p, the gaps have p {'from ' if ends[1:] else '= '}"
        said += f"{' to '.join(ends)}."
    return said


def about_ranking(ranking: Ranking) -> Iterator[str]:
    standings, seeds = ranking.standings, len(ranking.seeds)
    if standings:
        first = standings[0]
        score = f"{signed_percent(first.score)} of the range"
        bounds = f"95% interval {span(first.low, first.high, signed_percent)}"
        if seeds == 1:
            yield f"{first.agent} scored highest, {score}, but one seed cannot tell agents apart."
        elif first.tied_with:
            yield (
                f"There is no clear winner: {first.agent} scored highest, {score} ({bounds}), but "
                f"{seeds:,} seeds cannot tell it from {listed(first.tied_with)}."
            )
        else:
            yield f"{first.agent} won, with an advantage over V of {score} ({bounds})."
        unbeaten = [standing.agent for standing in standings if standing.nash_rank == 1]
        yield f"On the mean results, Nash averaging puts {listed(unbeaten)} first."
        if seeds < ranking.planned_seeds:
            yield (
                f"The ranking uses only the {seeds:,} of {ranking.planned_seeds:,} seeds in which "
                "every pairing has finished."
            )
    else:
        yield "There is no ranking: it needs two agents, and a seed with every pairing finished."
    if ranking.unranked:
        yield f"Left out for failing, with all their matches: {listed(ranking.unranked)}."


def about_sweep(sweep: Sweep, differing: Sequence[str]) -> str:
    gaps = {value: summary.band("nash_gap").last for value, summary in sweep.points.items()}
    best = gaps.pop(sweep.best)
    rivals = [option_value(value) for value, gap in gaps.items() if gap.low <= best.high]
    return (
        f"For {text.name(sweep.group, differing, text.pairing(sweep.a, sweep.b))}, the least Nash "
        f"gap among {len(sweep.points):,} values was {number(best.mean)}, at "
        f"{sweep.option} = {option_value(sweep.best)}."
        + (f" Its interval overlaps with that at {listed(rivals)}." if rivals else "")
    )


def option_value(value: float | str) -> str:
    return value if isinstance(value, str) else number(value, 6)
