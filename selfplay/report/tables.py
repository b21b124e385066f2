"""Tables for people to read, as plain text that the page, the terminal and LaTeX each escape."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from selfplay.analysis import Summary
from selfplay.analysis.groups import GroupSummary
from selfplay.analysis.ranking import Ranking, Standing
from selfplay.report import text, words
from selfplay.report.text import number, percent, signed_percent, span


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int  # how many leading columns hold names; the rest hold figures
    note: str = ""

    def without(self, *columns: str) -> "Table":
        kept = [i for i, heading in enumerate(self.header) if heading not in columns]
        rows = [[row[i] for i in kept] for row in self.rows]
        return self._replace(header=[self.header[i] for i in kept], rows=rows)


def groups_table(groups: Sequence[GroupSummary], most: int) -> Table:
    """A row for each of the first `most` groups."""
    everything = [summary.group for summary in groups]
    differing = text.varying(everything)
    senses = {group.solved.game.sense for group in everything}
    average = f"Average {senses.pop()}" if len(senses) == 1 else "Average"
    header = ["A v B", *(trait.capitalize() for trait in differing), "Seeds", "V", average]
    header += ["Verdict", "Nash gap", "Rate", "Latest gap", "Regret A", "Regret B"]
    rows = [_group_row(summary, differing, len(senses) > 1) for summary in groups[:most]]
    note = f"The first {most:,} of {len(groups):,} groups; groups.csv has them all."
    title = text.shared(everything)
    return Table(title, header, rows, 1 + len(differing), note if len(groups) > most else "")


def _group_row(summary: GroupSummary, differing: Sequence[str], name_sense: bool) -> list[str]:
    group, rate, seeds = summary.group, summary.rate, len(summary.seeds)
    traits, loss = text.traits(group), summary.band("average_loss").last
    average = _plus_minus(words.own_loss(summary, loss.mean), loss.high - loss.mean)
    power = text.MISSING
    if rate:
        power = text.exponent(rate.exponent)
        power += (
            f" ± {text.exponent(rate.high - rate.exponent)}" if rate.high - rate.low > 1e-9 else ""
        )
    return [
        text.pairing(group.a.name, group.b.name),
        *(traits[key] if key == "game" else traits[key].rpartition(" ")[0] for key in differing),
        f"{seeds:,}" if seeds == len(group.seeds) else f"{seeds:,} of {len(group.seeds):,}",
        text.value(group.solved),
        f"{average} ({group.solved.game.sense})" if name_sense else average,
        summary.verdict.status,
        _gap(summary, "nash_gap"),
        power,
        _gap(summary, "latest_gap"),
        *(number(summary.mean(regret)[-1]) for regret in ("regret_a", "regret_b")),
    ]


def _plus_minus(mean: str, error: float) -> str:
    return mean if not error > 0 else f"{mean} ± {number(error, 2, zeros=True)}"


def _gap(summary: GroupSummary, quantity: str) -> str:
    low, high = summary.mean(f"{quantity}_low")[-1], summary.mean(quantity)[-1]
    if low == high:
        return number(high)
    brief = partial(number, digits=2)
    return brief(high) if brief(low) == brief(high) else span(low, high, brief)


def ranking_table(ranking: Ranking, most: int) -> Table:
    header = ["Rank", "Agent", "Score", "95% interval", "Self-play gap"]
    header += ["Nash rank", "Nash average", "Nash weight"]
    rows = [
        [
            rank(standing),
            standing.agent,
            signed_percent(standing.score),
            span(standing.low, standing.high, signed_percent),
            percent(standing.self_play_gap),
            str(standing.nash_rank),
            signed_percent(standing.nash_average),
            f"{standing.nash_weight:.2f}",
        ]
        for standing in ranking.standings[:most]
    ]
    note = "Percentages are of the game's range."
    if any(standing.tied_with for standing in ranking.standings):
        note += " A span of ranks marks a tie: the seeds cannot tell those places apart."
    if len(ranking.standings) > most:
        note += f" The first {most} of {len(ranking.standings):,} agents; ranking.csv has them all."
    return Table(f"Ranking: {conditions(ranking)}", header, rows, 2, note)


def conditions(ranking: Ranking) -> str:
    games = text.count(len(ranking.games), "game") if len(ranking.games) > 1 else ""
    parts = [games, text.shared(ranking.groups), text.count(len(ranking.seeds), "seed")]
    return ", ".join(filter(None, parts))


def rank(standing: Standing) -> str:
    best, worst = standing.rank, standing.worst_rank
    return str(best) if best == worst else f"{best}–{worst}"


def brief(summary: Summary, most: int) -> list[Table]:
    """The rankings if there are any, or else the groups, with only the main columns."""
    rankings = [ranking for ranking in summary.rankings if ranking.standings][: words.MOST]
    if rankings:
        return [ranking_table(r, most).without("Nash average", "Nash weight") for r in rankings]
    if summary.groups:
        return [groups_table(summary.groups, most).without("Latest gap", "Regret A", "Regret B")]
    return []
