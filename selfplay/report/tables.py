"""Tables for people to read, as plain text that the page, the terminal and LaTeX each escape."""

from collections.abc import Sequence
from functools import partial

from selfplay.analysis import Summary
from selfplay.analysis.groups import GroupSummary
from selfplay.common import text
from selfplay.common.text import number, span
from selfplay.common.text_table import TextTable
from selfplay.games.prediction.holdout import HeldOut
from selfplay.report import naming
from selfplay.report.words.convergence import own_loss
from selfplay.store.records import SolvedGame

_GAPS = {"nash_gap": "Nash gap", "latest_gap": "Latest gap"}


def cut_note(shown: int, whole: int, things: str, file: str) -> str:
    return f" The first {shown:,} of {whole:,} {things}; {file} has them all." * (whole > shown)


def verdict_tables(summary: Summary, most: int) -> list[TextTable]:
    """The table that answers a run or a study, with only the main columns."""
    groups = summary.pooled
    if not groups:
        return []
    alone = len(summary.experiment.groups) == 1
    table = groups_table(groups, most, intervals=alone)
    hidden = ["Regret A", "Regret B"]
    # The latest strategies are what a study of mixes is about, and noise in any other.
    if not all(one.judges_latest or one.group.settings.plays_mixes for one in groups):
        hidden.append("Latest gap")
    if alone:  # the title names the players, and words give the rate
        hidden += ["A v B", "Rate"]
    title = table.title
    if len({(len(one.seeds), len(one.group.seeds)) for one in groups}) == 1:
        seeds = table.rows[0][table.header.index("Seeds")]
        title, hidden = f"{title}, {seeds} seed{'s' * (seeds != '1')}", [*hidden, "Seeds"]
    if len(values := {naming.equation(one.group.solved) for one in groups}) == 1:
        title, hidden = f"{title}: {values.pop()}", [*hidden, "V"]
    return [table.without(*hidden)._replace(title=title.lstrip(", "))]


def groups_table(groups: Sequence[GroupSummary], most: int, intervals: bool = True) -> TextTable:
    """A row for each of the first `most` groups, and a column for each of the user's measures."""
    everything = [summary.group for summary in groups]
    differing = naming.varying(everything)
    senses = {group.solved.game.sense for group in everything}
    average = f"Average {next(iter(senses))}" if len(senses) == 1 else "Average"
    judged, other = sorted(_GAPS, key=lambda gap: gap != groups[0].judged)
    header = ["A v B", *(trait.capitalize() for trait in differing), "Verdict", _GAPS[judged]]
    header += ["Rate", average, "V", "Seeds", _GAPS[other], "Regret A", "Regret B"]
    rows = []
    for summary in groups[:most]:
        group, figure = summary.group, partial(_figure, summary, interval=intervals)
        seeds, planned = len(summary.seeds), len(group.seeds)
        rows.append(
            [
                naming.pairing(group.a.name, group.b.name),
                *map(naming.traits(group).__getitem__, differing),
                summary.verdict.status,
                figure(judged),
                _rate(summary),
                _average(summary) + f" ({group.solved.game.sense})" * (len(senses) > 1),
                naming.value(group.solved),
                f"{seeds:,}" + f" of {planned:,}" * (seeds < planned),
                *map(figure, (other, "regret_a", "regret_b", *summary.measures)),
            ]
        )
    varied = any(one.gap.low < one.gap.high for one in groups[:most])
    note = f"Means over seeds, with 95% intervals{' after ±' * (not intervals)}." * varied
    note += cut_note(most, len(groups), "groups", "groups.csv")
    if any(summary.members for summary in groups):
        note += " A family's figures are means over its games, and its errors are across them."
    header += groups[0].measures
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
        name = [naming.pairing(group.a.name, group.b.name), *map(traits.__getitem__, differing)]
        rows.append(_holdout_row(name, solved, *trained, held))
        name = ["an equilibrium", *(traits[k] * (k in ("game", "policies")) for k in differing)]
        own_gap = "0" if solved.certified else text.MISSING
        best = HeldOut.of_record(solved.holdout)
        equilibria[solved] = _holdout_row(name, solved, own_gap, solved.value_loss, best)
    header = ["Play", *map(str.capitalize, differing), "Gap, training rows", "Gap, held out"]
    header += ["Average, training rows", "Average, held out"]
    note = "The held-out gap is a low and a high estimate, and no confidence interval."
    note += cut_note(most, len(groups), "groups", "groups.csv")
    sizes = {solved.holdout["rows"] for solved in equilibria if solved.holdout}
    title = f"On {text.counted(min(sizes), 'held-out row') if len(sizes) == 1 else 'held-out rows'}"
    return [TextTable(title, header, [*rows, *equilibria.values()], 1 + len(differing), note)]


def _holdout_row(
    name: list[str], solved: SolvedGame, gap: str, loss: float, held: HeldOut
) -> list[str]:
    game, losses = solved.game, (loss, held.average_loss)
    averages = (
        text.precise(game.in_own_sense(one), game.range / 1000, zeros=True) for one in losses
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
