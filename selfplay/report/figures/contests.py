"""The figures of a round-robin, of scores against a population, and of a table of results."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from selfplay.analysis.intervals import Band
from selfplay.analysis.ranking.population import Scoreboard
from selfplay.analysis.ranking.ranking import Ranking
from selfplay.common.arrays import Floats
from selfplay.report import naming, standings
from selfplay.report.figures.charts import Panel, bracketed, cycle_chart, dot_chart, heat_map
from selfplay.report.style import COLOURS, Plate
from selfplay.report.words.rankings import conditions, margin_of

_MEANINGS = {
    "range": "row's advantage (% of range)",
    "win rate": "row's win rate minus 50 (%)",
    "score": "row's advantage",
}
_TOURNAMENT = (
    " The self-play gap is an agent's Nash gap against itself. Percentages are of the game's "
    "range. Each agent's rank follows its name, and a range of ranks marks a tie."
)
_BY_GAME = "games", "Each agent's score on each game. Grey marks a game that it did not finish."
_BY_CONTEXT = (
    "contexts",
    "Each entrant's rating in each context. Grey marks a context in which it did not play.",
)


def ranking_plates(ranking: Ranking) -> Iterator[Plate]:
    assert ranking.comparison
    title, table = conditions(ranking), ranking.comparison.table
    scale, unit = (1, "") if ranking.unit == "score" else (100 / table.span, " (%)")
    panels = _method_panels(ranking, scale, unit)
    names, intervals = [standing.agent for standing in ranking.finishers], ", with 95% intervals"
    if ranking.groups:  # the score and the gap take the rating's place
        panels = [_score_panel(ranking), *panels[:-1], *_gap_panels(ranking)]
        names = [
            f"{standing.agent}  ({standings.rank(standing)})" for standing in ranking.finishers
        ]
    else:
        panels.insert(0, panels.pop())  # the rating leads, as in the leaderboard
    caption = f"How the entrants rank{intervals * bool(table.has_errors)}." + _TOURNAMENT * bool(
        ranking.groups
    )
    caption += " Agents that did not finish are not drawn." * bool(ranking.dropouts)
    yield Plate("ranking", caption, partial(dot_chart, title, names, panels))
    yield from _table_plates(title, ranking, scale)
    if len(ranking.parts) > 1:
        yield Plate(
            *(_BY_GAME if ranking.groups else _BY_CONTEXT), partial(_by_part, title, ranking)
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


def _score_panel(ranking: Ranking) -> Panel:
    bands = [(standing.score, standing.low, standing.high) for standing in ranking.finishers]
    scores = 100 * np.array(bands).T
    return Panel("score (%)", {"": Band(*scores)})


def _gap_panels(ranking: Ranking) -> list[Panel]:
    gaps = 100 * np.array([standing.self_play_gap for standing in ranking.finishers])
    label = "self-play gap (%)" + ",\nat least" * (not all(g.exact for g in ranking.groups))
    panel = Panel(label, {"": _bare(np.where(gaps > 0, gaps, np.nan))}, logarithmic=True)
    return [panel] if (gaps > 0).any() else []


def _method_panels(ranking: Ranking, scale: float, unit: str) -> list[Panel]:
    """The methods that give shares have one panel together."""
    assert ranking.comparison
    series: dict[str, dict[str, Band]] = defaultdict(dict)
    for method in ranking.methods:
        band = ranking.comparison.bands[method.key]
        if method.unit == "advantage":
            series[method.title + unit][""] = Band(*(scale * ends for ends in band))
        else:
            series[method.unit][method.title if method.unit == "share" else ""] = band
    # A panel of one series has no legend to name it.
    return [
        Panel(label if len(bands) > 1 else next(iter(bands)) or label, bands)
        for label, bands in series.items()
    ]


def _table_plates(title: str, ranking: Ranking, scale: float) -> Iterator[Plate]:
    assert ranking.comparison
    comparison = ranking.comparison
    table, names, meaning = comparison.table, [*comparison.table.entrants], _MEANINGS[ranking.unit]
    values = scale * np.where(table.met, table.advantages, np.nan)
    errors = scale * table.errors
    yield Plate(
        "head-to-head",
        "The advantage of each row over each column, pooled over both seats."
        + " Grey pairs never met." * bool(table.unmet_pairs)
        + " A number is in brackets if its 95% interval includes 0."
        * bool(bracketed(values, errors).any()),
        partial(heat_map, title, (names, names), values, errors, meaning),
    )
    if links := comparison.links():
        cycle = [table.entrants[winner] for winner, _ in links]
        margins = [margin_of(ranking, link).replace(" in ", "\n") for link in links]
        yield Plate(
            "cycle",
            "The cycle whose weakest win is strongest. Each arrow runs from a winner to a loser, "
            "and gives the winner's advantage.",
            partial(cycle_chart, "The strongest cycle", cycle, margins),
        )


def _by_part(title: str, ranking: Ranking) -> Figure:
    names = [
        standing.agent for standing in (ranking.standings if ranking.groups else ranking.finishers)
    ]
    parts = [
        {
            standing.agent: 100 * standing.score if ranking.groups else standing.rating
            for standing in part.standings
        }
        for part in ranking.parts.values()
    ]
    values = np.array([[part.get(name, math.nan) for part in parts] for name in names])
    meaning = "score (% of range)" if ranking.groups else "rating"
    return heat_map(title, (names, list(ranking.parts)), values, np.zeros_like(values), meaning)
