"""The figures of a round-robin, of scores against a population, and of a table of results."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from selfplay.analysis.comparison import Comparison
from selfplay.analysis.intervals import Band
from selfplay.analysis.league import League
from selfplay.analysis.population import Scoreboard
from selfplay.analysis.ranking import Ranking
from selfplay.common import text
from selfplay.common.arrays import Floats
from selfplay.report import naming, standings
from selfplay.report.figures.charts import Panel, cycle_chart, dot_chart, heat_map
from selfplay.report.style import COLOURS, Plate
from selfplay.report.words.rankings import amount_in, conditions


def ranking_plates(ranking: Ranking) -> Iterator[Plate]:
    assert ranking.comparison
    title, finishers = conditions(ranking), ranking.finishers
    order = range(len(finishers))
    *scores, gaps = 100 * np.array([(s.score, s.low, s.high, s.self_play_gap) for s in finishers]).T
    panels = [Panel("score (%)", {"": Band(*scores)})]
    panels += _nash_panels(ranking.comparison, order, 100, " (%)")
    if (gaps > 0).any():
        label = "self-play gap (%)" + ",\nat least" * (not all(g.exact for g in ranking.groups))
        panels.append(Panel(label, {"": _bare(np.where(gaps > 0, gaps, np.nan))}, logarithmic=True))
    yield Plate(
        "ranking",
        "Each agent's score, Nash average, Nash weight and α-rank, with 95% intervals, and its "
        "Nash gap against itself. Percentages are of the game's range. Ranks are in brackets, and "
        "a span of ranks is a tie."
        + " Agents that did not finish are not drawn."
        * bool(ranking.dropouts),
        partial(dot_chart, title, [f"{s.agent}  ({standings.rank(s)})" for s in finishers], panels),
    )
    meaning = "row's advantage (% of range)"
    yield from _table_plates(title, ranking.comparison, order, 100, meaning, text.signed_percent)
    if ranking.by_game:
        agents = [standing.agent for standing in ranking.standings]
        parts = {p.games[0]: {s.agent: 100 * s.score for s in p.standings} for p in ranking.by_game}
        yield Plate(
            "games",
            "Each agent's score on each game. Grey is a game that it did not finish.",
            partial(_by_part, title, agents, parts, "score (% of range)"),
        )


def league_plates(league: League) -> Iterator[Plate]:
    comparison, names = league.comparison, [placing.agent for placing in league.ranking]
    scale = 100 / comparison.table.span if league.win_rates else 1
    panels = _nash_panels(comparison, league.order, scale, " (%)" * league.win_rates)
    panels.append(Panel("rating", {"": _picked(comparison.rating, league.order)}))
    yield Plate(
        "ranking",
        "Each entrant's Nash average, Nash weight, α-rank and rating"
        + ", with 95% intervals" * bool(comparison.table.noise)
        + ".",
        partial(dot_chart, league.name, names, panels),
    )
    meaning = "row's win rate less 50 (%)" if league.win_rates else "row's advantage"
    yield from _table_plates(
        league.name, comparison, league.order, scale, meaning, amount_in(league)
    )
    if len(league.contexts) > 1:
        parts = {k: {p.agent: p.rating for p in one.ranking} for k, one in league.contexts.items()}
        yield Plate(
            "contexts",
            "Each entrant's rating within each context. Grey is a context that it was not in.",
            partial(_by_part, f"{league.name}, by context", names, parts, "rating"),
        )


def population_plates(board: Scoreboard) -> Iterator[Plate]:
    scored = [score for score in board.scores if score.returns][: len(COLOURS)]
    opponents = sorted(scored[0].returns, key=scored[0].returns.__getitem__)
    series = {s.agent: _bare(np.array([s.returns[name] for name in opponents])) for s in scored}
    title = (
        naming.shared(board.groups)
        if scored[1:]
        else f"{scored[0].agent} on {naming.shared(board.groups)}"
    )
    yield Plate(
        "population",
        "The mean return of the best agents against each opponent. An agent's leftmost mark gives "
        "its exploitability.",
        partial(dot_chart, title, opponents, [Panel("total payoff in a match", series)]),
    )


def _bare(values: Floats) -> Band:
    return Band(values, values + np.nan, values + np.nan)


def _picked(band: Band, order: Sequence[int], scale: float = 1) -> Band:
    return Band(*(scale * curve[list(order)] for curve in band))


def _nash_panels(
    comparison: Comparison, order: Sequence[int], scale: float, unit: str
) -> list[Panel]:
    shares = {"Nash weight": comparison.nash_weight, "α-rank": comparison.alpha_rank}
    return [
        Panel(f"Nash average{unit}", {"": _picked(comparison.nash_average, order, scale)}),
        Panel("share", {name: _picked(band, order) for name, band in shares.items()}),
    ]


def _table_plates(
    title: str,
    comparison: Comparison,
    order: Sequence[int],
    scale: float,
    meaning: str,
    amount: Callable[[float], str],
) -> Iterator[Plate]:
    table, square = comparison.table, np.ix_(order, order)
    names = [table.entrants[entrant] for entrant in order]
    values = scale * np.where(table.met, table.advantages, np.nan)[square]
    yield Plate(
        "head-to-head",
        "The advantage of each row over each column, pooled over both seats."
        + " Grey pairs never met." * bool(table.unmet_pairs)
        + " A number in brackets is within its 95% interval of 0." * bool(table.noise),
        partial(heat_map, title, (names, names), values, scale * table.errors[square], meaning),
    )
    if links := comparison.links():
        cycle = [table.entrants[winner] for winner, _ in links]
        margins = [amount(table.advantages[link]) for link in links]
        yield Plate(
            "cycle",
            "The cycle whose weakest win is strongest. Each arrow runs from a winner to a loser, "
            "and gives the winner's advantage.",
            partial(cycle_chart, "The strongest cycle", cycle, margins),
        )


def _by_part(
    title: str, names: Sequence[str], parts: Mapping[str, Mapping[str, float]], meaning: str
) -> Figure:
    values = np.array([[part.get(name, math.nan) for part in parts.values()] for name in names])
    return heat_map(title, (names, list(parts)), values, np.zeros_like(values), meaning)
