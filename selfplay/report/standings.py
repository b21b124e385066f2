"""Rankings as tables."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter

from selfplay.analysis.leagues import LeagueRanking
from selfplay.analysis.ranking.contests import DID_NOT_FINISH, FINISHED
from selfplay.analysis.ranking.methods import Method
from selfplay.analysis.ranking.population import Scoreboard
from selfplay.analysis.ranking.ranking import Ranking, Standing
from selfplay.common import text
from selfplay.common.text import MISSING, fixed, number, percent, span
from selfplay.common.text_table import TextTable
from selfplay.report import naming
from selfplay.report.tables import cut_note
from selfplay.report.words.rankings import amount_in, conditions, contenders, place_among_bots

MOST_GAMES = 6  # side by side


def rank(standing: Standing) -> str:
    return _places(standing.rank, standing.worst_rank)


def _places(best: int, worst: int) -> str:
    return str(best) if best == worst else f"{best}–{worst}"


Column = tuple[str, Callable[[Standing], str]]  # its heading, and how to write a cell


def ranking_table(ranking: Ranking, most: int, dropouts: bool = True) -> TextTable:
    """A tournament's agents, or the entrants of a table of results by each method."""
    columns: list[Column] = [("Rank", rank)]
    if ranking.groups:
        columns += [("Agent", attrgetter("agent")), *_TOURNAMENT_COLUMNS, *_method_columns(ranking)]
        note = "Percentages are of the game's range."
    else:
        columns += [("Entrant", attrgetter("agent")), *_method_columns(ranking)]
        unit = "points of the win rate" if ranking.unit == "win rate" else "the results' own units"
        note = f"Nash averages are in {unit}."
    shown = ranking.standings if ranking.groups and dropouts else ranking.finishers
    if any(standing.tied_with for standing in shown):
        note += " A span of ranks marks a tie: the seeds cannot tell those places apart."
    if not all(group.exact for group in ranking.groups):
        note += " The self-play gaps are lower bounds."
    if any(heading == "Rating" for heading, _ in columns):
        note += _anchor_note(ranking)
    return _table(f"Ranking: {conditions(ranking)}", shown, columns, most, note)


def leaderboard(ranking: Ranking, most: int) -> TextTable:
    """The table that leads the report on some results. Without counts, it has every method."""
    assert ranking.comparison
    if not ranking.comparison.table.has_errors:
        return ranking_table(ranking, most)
    places = {standing.agent: place for place, standing in enumerate(ranking.standings, 1)}
    whole = partial(fixed, decimals=0)
    columns: list[Column] = [
        ("Place", lambda standing: str(places[standing.agent])),
        ("Entrant", attrgetter("agent")),
        ("Rating", lambda standing: whole(standing.rating)),
        ("95% interval", lambda standing: span(standing.rating_low, standing.rating_high, whole)),
        ("Chance to be best", lambda standing: text.chance(standing.chance_best)),
        ("Places", lambda standing: _places(standing.place_low, standing.place_high)),
        ("Battles", lambda standing: number(standing.battles, 9)),
    ]
    note = "Places is the 95% interval for an entrant's true place." + _anchor_note(ranking)
    if isinstance(league := ranking, LeagueRanking):
        columns.insert(
            2, ("Mix", lambda standing: percent(league.weight_of(standing.agent) or math.nan))
        )
    ratings = [round(standing.rating, 0) for standing in ranking.finishers[:most]]
    if ratings != sorted(ratings, reverse=True):
        note += (
            " The order is not that of the ratings: it goes by each entrant's expected result "
            "against the best, in which a few lucky battles count for little."
        )
    sizes = text.counted(len(ranking.finishers), "entrant"), text.counted(ranking.battles, "battle")
    title = f"Leaderboard: {ranking.name}, {text.listed(sizes[: 1 + (ranking.battles > 0)])}"
    return _table(title, ranking.finishers, columns, most, note)


def _anchor_note(ranking: Ranking) -> str:
    return "" if ranking.anchor is None else f" Each rating is the lead over {ranking.anchor}."


def _table(
    title: str, shown: Sequence[Standing], columns: list[Column], most: int, note: str
) -> TextTable:
    rows = [[write(standing) for _, write in columns] for standing in shown[:most]]
    note += cut_note(most, len(shown), "entrants", "ranking.csv")
    return TextTable(title, [heading for heading, _ in columns], rows, 2, note)


def _score(standing: Standing) -> tuple[str, str]:
    return text.signed_percents(standing.score, standing.low, standing.high)


_TOURNAMENT_COLUMNS: list[Column] = [
    (
        "Score",
        lambda standing: _score(standing)[0] if standing.status == FINISHED else DID_NOT_FINISH,
    ),
    ("95% interval", lambda standing: _score(standing)[1]),
    ("Self-play gap", lambda standing: percent(standing.self_play_gap)),
    ("Nash rank", lambda standing: str(standing.nash_rank)),
]


def _method_columns(ranking: Ranking) -> list[Column]:
    columns: list[Column] = []
    for method in ranking.methods:
        if method.unit == "rating":
            if ranking.groups or not ranking.battles > 0:  # or else the leaderboard has it
                columns.append((method.title, partial(_with_error, method)))
            continue
        write = amount_in(ranking) if method.unit == "advantage" else fixed
        columns.append((method.title, partial(_figure, method, write)))
        crowded = ranking.groups and method.unit == "share"
        drawn = any(
            not math.isnan(getattr(standing, method.columns[1])) for standing in ranking.standings
        )
        if drawn and not crowded:
            columns.append(("Its interval", partial(_interval, method, write)))
    return columns


def _figure(method: Method, write: Callable[[float], str], standing: Standing) -> str:
    return write(getattr(standing, method.key))


def _interval(method: Method, write: Callable[[float], str], standing: Standing) -> str:
    _, low, high = attrgetter(*method.columns)(standing)
    return span(low, high, write)


def _with_error(method: Method, standing: Standing) -> str:
    mean, _, high = attrgetter(*method.columns)(standing)
    return fixed(mean, 1) + (f" ± {fixed(high - mean, 1)}" if high > mean else "")


def by_game_table(ranking: Ranking, most: int) -> TextTable:
    parts = list(ranking.parts.values())[:MOST_GAMES]
    places = [
        {s.agent: rank(s) if s.status == FINISHED else DID_NOT_FINISH for s in part.standings}
        for part in parts
    ]
    agents = [standing.agent for standing in ranking.standings[:most]]
    rows = [[agent, *(place.get(agent, MISSING) for place in places)] for agent in agents]
    note = cut_note(MOST_GAMES, len(ranking.parts), "games", "ranking-by-game.csv").strip()
    return TextTable(
        "The rank on each game", ["Agent", *(p.games[0] for p in parts)], rows, 1, note
    )


def population_table(board: Scoreboard, most: int) -> TextTable:
    header = ["Agent", "Aggregate", "95% interval", "Return", "Its interval", "Exploitability"]
    header += ["Worst opponent", "Place among the bots"]
    rows = []
    for score in board.scores[:most]:
        low, high = score.aggregate_interval
        aggregate, interval = text.with_interval(score.aggregate, low, high)
        rows.append(
            [
                score.agent,
                DID_NOT_FINISH if score.reason else aggregate,
                interval,
                *text.with_interval(*score.mean),
                text.supported(score.exploitability, (high - low) / 2),
                score.worst_opponent or MISSING,
                place_among_bots(score),
            ]
        )
    title = (
        f"Against {text.counted(len(board.opponents), 'opponent')}: {naming.shared(board.groups)}"
    )
    note = "Figures are total payoffs in a match. Few seeds overstate the exploitability."
    note += " Places are by the bots' published results." * board.is_benchmark
    note += cut_note(most, len(board.scores), "agents", "population.csv")
    table = TextTable(title, header, rows, 1, note)
    return table if board.is_benchmark else table.without(header[-1])


def contexts_table(ranking: Ranking, most: int) -> TextTable:
    def best(part: Ranking) -> str:
        if not part.battles > 0:
            return text.listed(
                [standing.agent for standing in part.standings if standing.nash_weight]
            )
        return part.winner or f"unclear: {contenders(part, most=2)}"

    rows = [
        [name, best(part), f"{len(part.standings):,}", number(part.battles, 9)]
        for name, part in list(ranking.parts.items())[:most]
    ]
    header = ["Context", "Best", "Entrants", "Battles"]
    note = cut_note(most, len(ranking.parts), "contexts", "ranking-by-context.csv").strip()
    return TextTable("The best in each context", header, rows, 2, note)
