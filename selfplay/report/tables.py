"""Tables for people to read, as plain text that the page, the terminal and LaTeX each escape."""

from collections.abc import Sequence
from functools import partial

from selfplay.analysis.groups import GroupSummary
from selfplay.common import text
from selfplay.common.text import number, span
from selfplay.common.text_table import TextTable
from selfplay.games.prediction.holdout import HeldOut
from selfplay.report import naming
from selfplay.report.words.convergence import own_loss
from selfplay.store.records import SolvedGame


def cut_note(shown: int, whole: int, things: str, file: str) -> str:
    return f" The first {shown:,} of {whole:,} {things}; {file} has them all." * (whole > shown)


def groups_table(groups: Sequence[GroupSummary], most: int) -> TextTable:
    """A row for each of the first `most` groups, and a column for each of the user's measures."""
    everything = [summary.group for summary in groups]
    differing = naming.varying(everything)
    senses = {group.solved.game.sense for group in everything}
    average = f"Average {next(iter(senses))}" if len(senses) == 1 else "Average"
    header = ["A v B", *(trait.capitalize() for trait in differing), "Seeds", "V", average]
    header += ["Verdict", "Nash gap", "Rate", "Latest gap", "Regret A", "Regret B"]
    rows = [_group_row(summary, differing, len(senses) > 1) for summary in groups[:most]]
    note = cut_note(most, len(groups), "groups", "groups.csv")
    if any(summary.members for summary in groups):
        note += " A family's figures are means over its games, and its errors are across them."
    header += groups[0].measures
    return TextTable(naming.shared(everything), header, rows, 1 + len(differing), note.strip())


def _group_row(summary: GroupSummary, differing: Sequence[str], name_sense: bool) -> list[str]:
    group, rate, seeds = summary.group, summary.rate, len(summary.seeds)
    traits, loss = naming.traits(group), summary.band("average_loss").last
    average = own_loss(summary, loss.mean) + _error(loss.high - loss.mean, summary.zero("nash_gap"))
    power = text.MISSING
    if rate:
        power = text.fixed(rate.exponent)
        power += f" ± {text.fixed(rate.high - rate.exponent)}" * (rate.high - rate.low > 1e-9)
    at_least = "" if group.exact else "≥ "
    return [
        naming.pairing(group.a.name, group.b.name),
        *(traits[key] for key in differing),
        f"{seeds:,}" if seeds == len(group.seeds) else f"{seeds:,} of {len(group.seeds):,}",
        naming.value(group.solved),
        f"{average} ({group.solved.game.sense})" if name_sense else average,
        summary.verdict.status,
        at_least + _gap(summary, "nash_gap"),
        power,
        at_least + _gap(summary, "latest_gap"),
        *(at_least + number(summary.mean(regret)[-1]) for regret in ("regret_a", "regret_b")),
        *(number(summary.mean(measure)[-1]) for measure in summary.measures),
    ]


def _error(error: float, rounding: float) -> str:
    return f" ± {number(error, 2, zeros=True)}" if error > rounding else ""


def _gap(summary: GroupSummary, curve: str) -> str:
    low, high = summary.least(curve)[-1], summary.mean(curve)[-1]
    if low == high:
        return number(high)
    brief = partial(number, digits=2)
    return brief(high) if brief(low) == brief(high) else span(low, high, brief)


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
        traits, at_least = naming.traits(group), "" if group.exact else "≥ "
        trained = at_least + _gap(summary, "nash_gap"), summary.mean("average_loss")[-1]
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
