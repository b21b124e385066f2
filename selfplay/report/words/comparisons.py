"""Who did best, by what factor, and how the agents were tuned, in words."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from selfplay.analysis.comparisons import Comparison
from selfplay.analysis.groups import GroupSummary
from selfplay.common import text
from selfplay.common.text import counted, listed
from selfplay.report import naming

MOST = 4  # settings put into words


def contender(comparison: Comparison, summary: GroupSummary) -> str:
    return " v ".join(agent.title for agent in comparison.agents_of(summary))


def about_comparisons(comparisons: Sequence[Comparison]) -> list[str]:
    """The answer, and then a paragraph for each combination of settings, if there are several."""
    if len(comparisons) == 1:
        return [_about(comparisons[0])]
    differing = naming.varying([comparison.best.group for comparison in comparisons])
    settings = [naming.name(comparison.best.group, differing, "") for comparison in comparisons]
    told = [
        f"With {setting}: {_about(comparison)}"
        for setting, comparison in zip(settings[:MOST], comparisons, strict=False)
    ]
    winners = {contender(comparison, comparison.best) for comparison in comparisons}
    whole = "both settings" if len(told) == 2 else f"all {len(comparisons):,} settings"
    if len(winners) > 1:
        return [f"No agent did best in {whole}. {told[0]}", *told[1:]]
    clear = sum(not comparison.close_behind for comparison in comparisons)
    doubt = f", clearly in {clear or 'none'} of them" * (clear < len(comparisons))
    return [f"{winners.pop()} came first in {whole}{doubt}. {told[0]}", *told[1:]]


def _about(comparison: Comparison) -> str:
    best, second = comparison.best, (comparison.close_behind or comparison.ranked[1:])[0]
    winner, rival = (contender(comparison, summary) for summary in (best, second))
    figure, lead = naming.figure(best), comparison.against_best(second)
    if math.isnan(best.score.mean):
        return f"No agent can be judged, since the {figure} ended as NaN."
    if lead.difference.mean == 0 and not lead.difference.high > 0:
        level = "0, up to rounding," if best.zero_from(best.judged) else "the same"
        return f"{winner} and {rival} came first together: the {figure} is {level} with both."
    if best.zero_from(best.judged):
        amount, interval = text.with_interval(*lead.difference)
        margin = f"is 0, up to rounding, and {amount} with {rival}"
    elif math.isnan(lead.ratio.mean) or lead.ratio.mean < 1:
        amount, interval = text.with_interval(*lead.difference)
        margin = f"is {amount} less than with {rival}"
    else:
        amount, interval = text.factors(*lead.ratio)
        margin = f"is {amount} times smaller than with {rival}"
    if math.isnan(lead.p):
        error = "one seed, so no interval"
    elif not (best.group.seed_matters or second.group.seed_matters):
        error = "the same for every seed"
    else:
        error = f"95% interval {interval}, paired over {_samples(best)}"
    is_next = second is comparison.ranked[1] and len(comparison.ranked) > 2
    said = f"the {figure} {margin}{', the next best' * is_next} ({error})."
    if math.isnan(lead.p) or not comparison.close_behind:
        return f"{winner} did best: {said}"
    rivals = [contender(comparison, summary) for summary in comparison.close_behind]
    return f"{winner} came first, but is not clearly ahead of {listed(rivals, 2)}: {said}"


def _samples(summary: GroupSummary) -> str:
    members = summary.members
    return counted(len(members), "game") if members else counted(len(summary.seeds), "seed")


def about_tuning(tuning: Mapping[str, Any]) -> str:
    return (
        f"Each tuned agent uses the options that gave the lowest {tuning['judged']} on "
        f"{listed(tuning['games'], 3)}, with separate seeds. tuned.csv lists them, and `selfplay "
        f"report --experiment {tuning['experiment']}` shows those matches."
    )


def tuning_caveats(tuning: Mapping[str, Any]) -> Iterator[str]:
    rows = tuning["tuned"]
    if edges := dict.fromkeys(f"{row['agent']} ({row['edges']})" for row in rows if row["at_edge"]):
        yield (
            f"The best value lies at the edge of its grid for {listed([*edges], between='; ')}. "
            "A wider grid may do better."
        )
    if failed := dict.fromkeys(row["agent"] for row in rows if row["failed"]):
        yield f"Some options of {listed([*failed])} failed during tuning, and were skipped."
    if shared := tuning["shared_games"]:
        yield (
            f"The agents were tuned on {shared:,} of the study's own games, so they may do worse "
            "on new ones."
        )
