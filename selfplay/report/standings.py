"""Rankings as tables."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

from selfplay.analysis.ranking.contests import DID_NOT_FINISH, FINISHED
from selfplay.analysis.ranking.methods import METHODS, Method
from selfplay.analysis.ranking.population import Scoreboard
from selfplay.analysis.ranking.ranking import Ranking, Standing
from selfplay.common import text
from selfplay.common.text import MISSING, fixed, number, percent, signed_percent, span
from selfplay.common.text_table import TextTable
from selfplay.report import naming
from selfplay.report.tables import cut_note
from selfplay.report.words.rankings import amount_in, conditions

MOST_GAMES = 6  # side by side


def rank(standing: Standing) -> str:
    best, worst = standing.rank, standing.worst_rank
    return str(best) if best == worst else f"{best}–{worst}"


Column = tuple[str, Callable[[Standing], str]]  # its heading, and how to write a cell


def ranking_table(ranking: Ranking, most: int) -> TextTable:
    columns: list[Column]
    if ranking.groups:
        columns = [("Agent", attrgetter("agent")), *_TOURNAMENT_COLUMNS, *_method_columns(ranking)]
        note = "Percentages are of the game's range."
    else:
        columns = [("Entrant", attrgetter("agent")), *_method_columns(ranking)]
        columns += _battle_columns(ranking)
        unit = "points of the win rate" if ranking.unit == "win rate" else "the results' own units"
        note = f"Nash averages are in {unit}."
    columns.insert(0, ("Rank", rank))
    rows = [[write(standing) for _, write in columns] for standing in ranking.standings[:most]]
    if any(standing.tied_with for standing in ranking.standings):
        note += " A span of ranks marks a tie: the seeds cannot tell those places apart."
    if not all(group.exact for group in ranking.groups):
        note += " The self-play gaps are lower bounds."
    note += cut_note(most, len(ranking.standings), "entrants", "ranking.csv")
    header = [heading for heading, _ in columns]
    return TextTable(f"Ranking: {conditions(ranking)}", header, rows, 2, note)


_TOURNAMENT_COLUMNS: list[Column] = [
    ("Score", lambda one: signed_percent(one.score) if one.status == FINISHED else DID_NOT_FINISH),
    ("95% interval", lambda one: span(one.low, one.high, signed_percent)),
    ("Self-play gap", lambda one: percent(one.self_play_gap)),
    ("Nash rank", lambda one: str(one.nash_rank)),
]


def _method_columns(ranking: Ranking) -> list[Column]:
    columns: list[Column] = []
    for method in METHODS:
        if method.unit == "rating":
            columns.append((method.title, partial(_with_error, method)))
            continue
        write = amount_in(ranking) if method.unit == "advantage" else fixed
        columns.append((method.title, partial(_figure, method, write)))
        crowded = ranking.groups and method.unit == "share"
        if ranking.comparison and ranking.comparison.table.noise and not crowded:
            leads = not ranking.groups and method is METHODS[0]
            heading = "95% interval" if leads else "Its interval"
            columns.append((heading, partial(_interval, method, write)))
    return columns


def _figure(method: Method, write: Callable[[float], str], standing: Standing) -> str:
    return write(getattr(standing, method.key))


def _interval(method: Method, write: Callable[[float], str], standing: Standing) -> str:
    _, low, high = attrgetter(*method.columns)(standing)
    return span(low, high, write)


def _with_error(method: Method, standing: Standing) -> str:
    mean, _, high = attrgetter(*method.columns)(standing)
    return fixed(mean, 1) + (f" ± {fixed(high - mean, 1)}" if high > mean else "")


def _battle_columns(ranking: Ranking) -> list[Column]:
    assert ranking.comparison
    table = ranking.comparison.table
    battles: Column = "Battles", lambda one: number(one.battles, 9)
    opponents: Column = "Opponents", lambda one: str(one.opponents)
    return [battles] * bool(table.noise) + [opponents] * bool(table.unmet_pairs)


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
    def amount(value: float) -> str:
        return number(value, 4)

    header = ["Agent", "Worst opponent", "Return", "95% interval", "Exploitability", "Aggregate"]
    rows = [
        [
            score.agent,
            score.worst_opponent or MISSING,
            DID_NOT_FINISH if score.reason else amount(score.mean.mean),
            span(score.mean.low, score.mean.high, amount),
            amount(score.exploitability),
            amount(score.aggregate),
        ]
        for score in board.scores[:most]
    ]
    title = (
        f"Against {text.counted(len(board.opponents), 'opponent')}: {naming.shared(board.groups)}"
    )
    note = "Figures are total payoffs in a match. Few seeds overstate the exploitability."
    return TextTable(
        title, header, rows, 2, note + cut_note(most, len(board.scores), "agents", "population.csv")
    )


def contexts_table(ranking: Ranking, most: int) -> TextTable:
    rows = [
        [
            name,
            f"{one.standings[0].agent} ({fixed(one.standings[0].nash_weight)})",
            max(one.standings, key=lambda standing: standing.rating).agent,
            f"{len(one.standings):,}",
            number(one.battles, 9),
        ]
        for name, one in list(ranking.parts.items())[:most]
    ]
    header = ["Context", "Most Nash weight", "Highest rating", "Entrants", "Battles"]
    note = cut_note(most, len(ranking.parts), "contexts", "ranking-by-context.csv").strip()
    return TextTable("First in each context", header, rows, 3, note)
