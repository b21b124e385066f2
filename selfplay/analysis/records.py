"""A summary as rows with named columns: the one source of its JSON, data frames and files."""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations, zip_longest
from typing import Any

import numpy as np

from selfplay.analysis.comparisons import Comparison
from selfplay.analysis.groups import LOWER_BOUNDS, GroupSummary
from selfplay.analysis.pairs import paired
from selfplay.analysis.ranking.contests import DID_NOT_FINISH, FINISHED
from selfplay.analysis.ranking.population import Scoreboard
from selfplay.analysis.ranking.ranking import Ranking
from selfplay.games.prediction.holdout import HeldOut
from selfplay.store.records import Experiment, Group, SolvedGame

Record = dict[str, Any]
COMPARISON_COLUMNS = (
    *("first", "second", "ratio", "ratio_low", "ratio_high", "p"),
    *("difference", "difference_low", "difference_high"),
)


def settings_of(group: Group) -> Record:
    """Each setting that shapes play, as one cell. The checkpoints and measures only watch it."""
    settings = vars(group.settings).items()
    return {
        name: _cell(value) for name, value in settings if name not in ("checkpoints", "measures")
    }


def _cell(setting: Any) -> str | int:
    """As it is typed on the command line, where a pair of mixes is 0.2/0.8,0.5/0.5."""
    if not isinstance(setting, tuple):
        return "" if setting is None else setting
    parts = ("/".join(map(str, np.ravel(part or "default"))) for part in setting)
    return ",".join(dict.fromkeys(parts))


def conditions(group: Group) -> Record:
    """How a group's matches were played."""
    policies_a, policies_b = group.solved.policies
    return {"policies_a": policies_a, "policies_b": policies_b, **settings_of(group)}


def identity(group: Group) -> Record:
    """The columns that tell one group from another."""
    return {"game": group.solved.name, "a": group.a.name, "b": group.b.name, **conditions(group)}


def options(group: Group) -> Record:
    seats = (("a", group.a), ("b", group.b))
    return {f"{seat}_{k}": v for seat, entrant in seats for k, v in entrant.options.items()}


def values(group: Group) -> Record:
    """V. And `exact`, without which the gaps and regrets are lower bounds."""
    value = float(group.solved.value_loss) + 0.0
    return {"value_loss": value, "value_payoff": 0.0 - value, "exact": bool(group.exact)}


def game_record(solved: SolvedGame) -> Record:
    policies_a, policies_b = solved.policies
    record: Record = {"game": solved.name, "policies_a": policies_a, "policies_b": policies_b}
    record |= {"family": solved.family, "exact": bool(solved.exact)}
    for seat, rules, importance in zip("ab", solved.rules, solved.importance, strict=True):
        record[f"rules_{seat}"] = [{"weight": weight, "rule": text} for weight, text in rules]
        record[f"importance_{seat}"] = dict(importance)
    return record | {"notes": solved.game.notes, "log": solved.log, "holdout": solved.holdout}


def _joined(head: Record, curves: Record, tail: Record) -> Record:
    """A user's measure keeps its name, so one of our own columns may have to make way."""
    head, tail = (
        {f"selfplay_{name}" if name in curves else name: cell for name, cell in ours.items()}
        for ours in (head, tail)
    )
    return head | curves | tail


def _held_out(held: HeldOut | None) -> Record:
    figures = held.record().items() if held else ()
    return {f"holdout_{name}": math.nan if figure is None else figure for name, figure in figures}


def match_records(summaries: Iterable[GroupSummary]) -> Iterator[Record]:
    for summary in summaries:
        head, tail = identity(summary.group), values(summary.group) | options(summary.group)
        for seed, finals, held in zip_longest(summary.seeds, summary.finals, summary.holdouts):
            curves = dict(zip(summary.curves, finals.tolist(), strict=True))
            payoff = 0.0 - curves["average_loss"]
            yield _joined(
                head | {"seed": seed, "average_payoff": payoff}, curves, _held_out(held) | tail
            )


def match_curves(experiment: Experiment, summaries: Iterable[GroupSummary]) -> Iterator[Record]:
    """A record for each match, in which `round` and the curves are arrays."""
    for summary in summaries:
        head, tail = identity(summary.group), options(summary.group)
        for result in experiment.results(summary.group):
            # Copies, since a view would pin the whole stored match.
            curves = {name: np.array(curve) for name, curve in result.curves.items()}
            yield _joined(head | {"seed": result.seed, "round": summary.checkpoints}, curves, tail)


def _bands(summary: GroupSummary) -> Record:
    columns: Record = {}
    for curve in summary.curves:
        ends = ("",) if curve in LOWER_BOUNDS.values() else ("", "_ci_low", "_ci_high")
        columns |= zip([curve + end for end in ends], summary.band(curve), strict=False)
    return columns


def group_curves(summary: GroupSummary) -> Record:
    """The lines and bands of the figures, as arrays."""
    return _joined(identity(summary.group) | {"round": summary.checkpoints}, _bands(summary), {})


def group_record(summary: GroupSummary) -> Record:
    group, verdict, rate = summary.group, summary.verdict, summary.rate
    head = identity(group) | {"seeds": len(summary.seeds), "planned_seeds": len(group.seeds)}
    head |= values(group)
    head["value_loss_low"], head["value_loss_high"] = (b + 0.0 for b in group.solved.value_bounds)
    head["value_certified"] = bool(group.solved.certified)
    head["range"] = group.solved.game.range
    tail: Record = {"judged": summary.judged, "verdict": verdict.status}
    tail["gap_is_falling"] = summary.gap_is_falling
    if summary.members:
        head["games"] = len(summary.members)
    tail |= {
        "distance": verdict.share,
        "distance_ci_low": verdict.low,
        "distance_ci_high": verdict.high,
        "rate": rate.exponent if rate else math.nan,
        "rate_ci_low": rate.low if rate else math.nan,
        "rate_ci_high": rate.high if rate else math.nan,
        "rate_first_round": rate.first if rate else None,
        "rate_last_round": rate.last if rate else None,
    }
    finals = {name: float(curve[-1]) for name, curve in _bands(summary).items()}
    return _joined(head, finals, tail | _held_out(summary.holdout) | options(group))


def comparison_records(comparisons: Iterable[Comparison], every_pair: bool) -> Iterator[Record]:
    """The better of the two comes first. Without `every_pair`, that is always the best."""
    for comparison in comparisons:
        best, *others = ranked = comparison.ranked
        for pair in combinations(ranked, 2) if every_pair else ((best, other) for other in others):
            names = (" v ".join(a.name for a in comparison.agents_of(summary)) for summary in pair)
            ratio, difference, p, _ = paired(*pair, best.judged)
            figures = *names, *ratio, p, *difference
            yield dict(zip(COMPARISON_COLUMNS, figures, strict=True)) | {
                "judged": best.judged,
                "games": ", ".join(comparison.games),
                "paired_over": "games" if best.members else "seeds",
                **conditions(best.group),
            }


def shared_conditions(ranking: Ranking) -> Record:
    """A tournament's games may each have their own horizon: then `rounds` is None."""
    first, *others = map(conditions, ranking.groups)
    return {k: v if all(other[k] == v for other in others) else None for k, v in first.items()}


def ranking_record(ranking: Ranking) -> Record:
    return {
        "games": ranking.games,
        **shared_conditions(ranking),
        "seeds": len(ranking.seeds),
        "planned_seeds": ranking.planned_seeds,
        "unranked": [standing.agent for standing in ranking.dropouts],
        **ranking.record(),
        "by_game": list(map(ranking_record, ranking.parts.values())),
    }


def population_records(boards: Iterable[Scoreboard]) -> Iterator[Record]:
    for board in boards:
        for score in board.scores:
            yield {
                "agent": score.agent,
                "return": score.mean.mean,
                "exploitability": score.exploitability,
                "aggregate": score.aggregate,
                "return_low": score.mean.low,
                "return_high": score.mean.high,
                "aggregate_low": score.aggregate_interval[0],
                "aggregate_high": score.aggregate_interval[1],
                "worst_opponent": score.worst_opponent,
                "opponents": len(board.opponents),
                "status": DID_NOT_FINISH if score.reason else FINISHED,
                "reason": score.reason,
                "game": board.groups[0].solved.name,
                **conditions(board.groups[0]),
            }


def json_ready(value: Any) -> Any:
    """JSON has no NaN or infinity: they become null."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    return value
