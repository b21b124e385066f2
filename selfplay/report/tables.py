"""Tables for people to read, as plain text that the page, the terminal and LaTeX each escape."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from selfplay.analysis import Summary, pairs
from selfplay.analysis.comparisons import Comparison
from selfplay.analysis.groups import GroupSummary
from selfplay.common import text
from selfplay.common.text import number, span
from selfplay.common.text_table import TextTable
from selfplay.games.prediction.holdout import HeldOut
from selfplay.report import naming
from selfplay.report.words.comparisons import contender
from selfplay.report.words.convergence import own_loss, status_of
from selfplay.store.records import SolvedGame

_HEADINGS = {
    "nash_gap": "Nash gap",
    "latest_gap": "Last-iterate gap",
    "regret_a": "Regret A",
    "regret_b": "Regret B",
    "average_loss": "Loss A",
}


def cut_note(shown: int, whole: int, things: str, file: str) -> str:
    return f" The first {shown:,} of {whole:,} {things}; {file} has them all." * (whole > shown)


def main_tables(summary: Summary, most: int) -> list[TextTable]:
    """The comparison of a study's agents, and its groups unless that has shown them all."""
    comparisons = summary.leading_comparisons
    shown = [comparison_table(comparisons, most)] if comparisons else []
    if sum(len(comparison.entered) for comparison in comparisons) < len(summary.pooled):
        shown.append(_verdict_table(summary, most))
    return shown


def paper_table(summary: Summary, most: int) -> TextTable:
    """What is judged, with its interval, in so few columns that they fit a page."""
    if summary.comparisons:
        return comparison_table(summary.comparisons, most).without("Verdict")
    table = groups_table(summary.featured, most)
    # After the names come the verdict, what is judged, its rate and the average.
    kept = [*range(table.labels), *range(table.labels + 1, table.labels + 4)]
    rows = [[row[place] for place in kept] for row in table.rows]
    return table._replace(header=[table.header[place] for place in kept], rows=rows)


def comparison_table(comparisons: Sequence[Comparison], most: int) -> TextTable:
    """A row for each agent and combination of settings, with the best first and in bold."""
    leaders = [comparison.best.group for comparison in comparisons]
    differing, judged = naming.varying(leaders), comparisons[0].best.judged
    each = max(most // len(comparisons), 2)
    shown = [
        (comparison, summary) for comparison in comparisons for summary in comparison.ranked[:each]
    ][:most]
    behind = [
        comparison.against_best(summary)
        for comparison, summary in shown
        if summary is not comparison.best
    ]
    by_ratio = not any(math.isnan(lead.ratio.mean) for lead in behind)
    margins = iter(_margin(lead, by_ratio) for lead in behind)
    rows = [
        [
            contender(comparison, summary),
            *map(naming.traits(summary.group).__getitem__, differing),
            _figure(summary, judged, interval=True),
            text.MISSING if summary is comparison.best else next(margins),
            _rate(summary),
            text.MISSING if comparison.games[1:] else status_of(summary),
        ]
        for comparison, summary in shown
    ]
    share = " / range" * any(comparison.in_shares for comparison in comparisons)
    figures = [_heading(judged) + share, "Ratio to best" if by_ratio else "Above best", "Rate"]
    header = ["Agent", *map(str.capitalize, differing), *figures, "Verdict"]
    samples = " or ".join(
        {"games" if comparison.best.members else "seeds": 0 for comparison in comparisons}
    )
    note = f"Means over {samples}, with 95% intervals. Comparisons with the best are paired"
    note += ", and a ratio is a geometric mean." if by_ratio else "."
    note *= any(summary.score.low < summary.score.high for _, summary in shown)
    note += cut_note(
        len(rows), sum(len(comparison.ranked) for comparison in comparisons), "rows", "groups.csv"
    )
    bold = [
        place for place, (comparison, summary) in enumerate(shown) if summary is comparison.best
    ]
    table = TextTable(naming.shared(leaders), header, rows, 1 + len(differing), note.strip(), bold)
    empty = (header[i] for i in (-2, -1) if {row[i] for row in rows} <= {text.MISSING, "scheduled"})
    return table.without(*empty)


def _heading(curve: str) -> str:
    return _HEADINGS.get(curve, curve)


def _margin(lead: pairs.Paired, by_ratio: bool) -> str:
    estimate = lead.ratio if by_ratio else lead.difference
    mean, interval = (text.factors if by_ratio else text.with_interval)(*estimate)
    return mean + f" ({interval})" * (estimate.low < estimate.high)


def _verdict_table(summary: Summary, most: int) -> TextTable:
    """The groups, with only the main columns."""
    groups = summary.pooled
    alone = len(summary.experiment.groups) == 1
    table = groups_table(groups, most, intervals=alone)
    hidden = ["Regret A", "Regret B"]
    if all(row.verdict.status == "scheduled" for row in groups):
        hidden = ["Verdict", "Nash gap", "Last-iterate gap", "V"]
    # The last iterates matter when mixed strategies are played, and are mostly noise otherwise.
    if not all(row.group.settings.plays_mixes for row in groups):
        hidden.append("Last-iterate gap")
    hidden = [heading for heading in hidden if heading != _heading(groups[0].judged)]
    if alone:  # the title names the players, and words give the rate
        hidden += ["A v B", "Rate"]
    title = table.title
    seed_counts = {(len(row.seeds), len(row.group.seeds)) for row in groups}
    if len(seed_counts) == 1:
        seeds = table.rows[0][table.header.index("Seeds")]
        title, hidden = f"{title}, {seeds} seed{'s' * (seeds != '1')}", [*hidden, "Seeds"]
    values = {naming.equation(row.group.solved) for row in groups}
    if len(values) == 1 and "V" not in hidden:
        title, hidden = f"{title}: {values.pop()}", [*hidden, "V"]
    return table.without(*hidden)._replace(title=title.lstrip(", "))


def groups_table(groups: Sequence[GroupSummary], most: int, intervals: bool = True) -> TextTable:
    """A row for each of the first `most` groups, and a column for each of the user's measures.

    Among those on one game with the same settings, the best comes first. What is judged has its
    interval even without `intervals`.
    """
    judged, alike = groups[0].judged, defaultdict(list)
    for summary in groups:
        group = summary.group
        alike[group.solved.name, group.solved.policies, group.settings].append(summary)
    groups = [summary for rivals in alike.values() for summary in pairs.in_order(rivals, judged)]
    everything = [summary.group for summary in groups]
    differing = naming.varying(everything)
    senses = {group.solved.game.sense for group in everything}
    average = f"Average {next(iter(senses))}" if len(senses) == 1 else "Average"
    others = [
        name for name in (*_HEADINGS, *groups[0].measures) if name not in (judged, "average_loss")
    ]
    header = ["A v B", *(trait.capitalize() for trait in differing), "Verdict", _heading(judged)]
    header += ["Rate", average, "V", "Seeds", *map(_heading, others)]
    rows = []
    for summary in groups[:most]:
        group, figure = summary.group, partial(_figure, summary, interval=intervals)
        seeds, planned = len(summary.seeds), len(group.seeds)
        rows.append(
            [
                naming.name(group, ()),
                *map(naming.traits(group).__getitem__, differing),
                status_of(summary),
                _figure(summary, judged, interval=True),
                _rate(summary),
                _average(summary) + f" ({group.solved.game.sense})" * (len(senses) > 1),
                naming.value(group.solved),
                f"{seeds:,}" + f" of {planned:,}" * (seeds < planned),
                *map(figure, others),
            ]
        )
    varied = any(summary.score.low < summary.score.high for summary in groups[:most])
    note = "Means over seeds, with 95% intervals." * varied
    note += cut_note(most, len(groups), "groups", "groups.csv")
    if any(summary.members for summary in groups):
        note += " A family's figures are means over its games, with intervals across those games."
    return TextTable(naming.shared(everything), header, rows, 1 + len(differing), note.strip())


def _average(summary: GroupSummary) -> str:
    loss = summary.band("average_loss").last
    error = loss.high - loss.mean
    shown = f" ± {number(error, 2, zeros=True)}" if error > summary.zero("nash_gap") else ""
    return own_loss(summary, loss.mean) + shown


def _rate(summary: GroupSummary) -> str:
    if not (rate := summary.rate):
        return text.MISSING
    error = rate.high - rate.exponent
    return text.fixed(rate.exponent) + f" ± {text.fixed(max(error, 0.01))}" * (error > 1e-9)


def _figure(summary: GroupSummary, curve: str, interval: bool = False) -> str:
    """A curve's last mean, to the digits that its interval supports."""
    last, least = summary.band(curve).last, summary.least(curve)[-1]
    at_least = "≥ " * (not summary.group.exact and curve not in summary.measures)
    if least < last.mean and number(least, 2) != number(last.mean, 2):
        return at_least + span(least, last.mean, partial(number, digits=2))
    if not last.high - last.low > summary.zero(curve):
        return at_least + number(last.mean)
    if not interval:
        return at_least + text.without_interval(*last)
    return "{}{} ({})".format(at_least, *text.with_interval(*last))


def holdout_tables(groups: Sequence[GroupSummary], most: int) -> list[TextTable]:
    """If rows were held out: each group's gap on both parts, and that of each equilibrium."""
    if not groups or not groups[0].holdout:
        return []
    differing = naming.varying([summary.group for summary in groups])
    rows, equilibria = [], {}
    for summary in groups[:most]:
        group, solved, held = summary.group, summary.group.solved, summary.holdout
        assert held
        assert solved.holdout
        traits = naming.traits(group)
        trained = _figure(summary, "nash_gap"), summary.mean("average_loss")[-1]
        name = [naming.name(group, ()), *map(traits.__getitem__, differing)]
        rows.append(_holdout_row(name, solved, *trained, held))
        name = ["an equilibrium", *(traits[k] * (k in ("game", "policies")) for k in differing)]
        own_gap = "0" if solved.certified else text.MISSING
        best = HeldOut.of_record(solved.holdout)
        equilibria[solved] = _holdout_row(name, solved, own_gap, solved.value_loss, best)
    header = ["Play", *map(str.capitalize, differing), "Gap, training rows", "Gap, held out"]
    header += ["Average, training rows", "Average, held out"]
    note = (
        "The held-out gap is given as a low and a high estimate, which is not a confidence "
        "interval."
    )
    note += cut_note(most, len(groups), "groups", "groups.csv")
    sizes = {solved.holdout["rows"] for solved in equilibria if solved.holdout}
    title = f"On {text.counted(min(sizes), 'held-out row') if len(sizes) == 1 else 'held-out rows'}"
    return [TextTable(title, header, [*rows, *equilibria.values()], 1 + len(differing), note)]


def _holdout_row(
    name: list[str], solved: SolvedGame, gap: str, loss: float, held: HeldOut
) -> list[str]:
    game, losses = solved.game, (loss, held.average_loss)
    averages = (
        text.precise(game.in_own_sense(amount), game.range / 1000, zeros=True) for amount in losses
    )
    return [*name, gap, held.gap_text(), *averages]


def rules_tables(solved: SolvedGame, most: int) -> list[TextTable]:
    """Each player's equilibrium, where it is a mix of policies that can be read."""
    return [
        TextTable(
            f"{seat}'s {'' if solved.exact else 'estimated '}equilibrium among {policies} policies",
            ["Policy", "Weight"],
            [[rule, text.percent(weight or 0)] for weight, rule in rules[:most]],
            labels=1,
            note=cut_note(most, len(rules), "policies", "--json").strip(),
        )
        for seat, policies, rules in zip("AB", solved.policies, solved.rules, strict=True)
        if rules and rules[0][0] is not None
    ]
