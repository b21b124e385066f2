"""Rankings as tables."""

import math
from collections.abc import Callable
from functools import partial

from selfplay.analysis.contests import DID_NOT_FINISH, FINISHED
from selfplay.analysis.league import League
from selfplay.analysis.population import Scoreboard
from selfplay.analysis.ranking import Ranking, Standing
from selfplay.common import text
from selfplay.common.text import MISSING, number, percent, signed_percent, span
from selfplay.common.text_table import TextTable
from selfplay.report import naming
from selfplay.report.tables import cut_note
from selfplay.report.words.rankings import amount_in, conditions

MOST_GAMES = 6  # side by side


def rank(standing: Standing) -> str:
    best, worst = standing.rank, standing.worst_rank
    return str(best) if best == worst else f"{best}–{worst}"


def _share(share: float) -> str:
    return MISSING if math.isnan(share) else f"{share:.2f}"


def _with_error(mean: float, high: float, write: Callable[[float], str]) -> str:
    return f"{write(mean)} ± {write(high - mean)}" if high > mean else write(mean)


def ranking_table(ranking: Ranking, most: int) -> TextTable:
    header = ["Rank", "Agent", "Score", "95% interval", "Self-play gap", "Nash rank"]
    header += ["Nash average", "Its interval", "Nash weight", "α-rank", "Rating"]
    rows = [
        [
            rank(standing),
            standing.agent,
            signed_percent(standing.score) if standing.status == FINISHED else DID_NOT_FINISH,
            span(standing.low, standing.high, signed_percent),
            percent(standing.self_play_gap),
            str(standing.nash_rank),
            signed_percent(standing.nash_average),
            span(standing.nash_average_low, standing.nash_average_high, signed_percent),
            _share(standing.nash_weight),
            _share(standing.alpha_rank),
            _with_error(standing.rating, standing.rating_high, partial(text.fixed, decimals=1)),
        ]
        for standing in ranking.standings[:most]
    ]
    note = "Percentages are of the game's range."
    if any(standing.tied_with for standing in ranking.standings):
        note += " A span of ranks marks a tie: the seeds cannot tell those places apart."
    if not all(group.exact for group in ranking.groups):
        note += " The self-play gaps are lower bounds."
    note += cut_note(most, len(ranking.standings), "agents", "ranking.csv")
    return TextTable(f"Ranking: {conditions(ranking)}", header, rows, 2, note)


def by_game_table(ranking: Ranking, most: int) -> TextTable:
    parts = ranking.by_game[:MOST_GAMES]
    places = [
        {s.agent: rank(s) if s.status == FINISHED else DID_NOT_FINISH for s in part.standings}
        for part in parts
    ]
    agents = [standing.agent for standing in ranking.standings[:most]]
    rows = [[agent, *(place.get(agent, MISSING) for place in places)] for agent in agents]
    note = cut_note(MOST_GAMES, len(ranking.by_game), "games", "ranking-by-game.csv").strip()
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


def league_table(league: League, most: int) -> TextTable:
    amount, table = amount_in(league), league.comparison.table
    header = ["Rank", "Entrant", "Nash average", "95% interval", "Nash weight", "Its interval"]
    header += ["α-rank", "Its interval", "Rating", "Battles", "Opponents"]
    rows = [
        [
            str(placing.nash_rank),
            placing.agent,
            amount(placing.nash_average),
            span(placing.low, placing.high, amount),
            _share(placing.nash_weight),
            span(placing.nash_weight_low, placing.nash_weight_high, _share),
            _share(placing.alpha_rank),
            span(placing.alpha_rank_low, placing.alpha_rank_high, _share),
            _with_error(placing.rating, placing.rating_high, partial(text.fixed, decimals=1)),
            number(placing.battles, 9),
            str(placing.opponents),
        ]
        for placing in league.ranking[:most]
    ]
    unit = "points of the win rate" if league.win_rates else "the results' own units"
    note = f"Nash averages are in {unit}." + cut_note(
        most, len(league.ranking), "entrants", "ranking.csv"
    )
    unknown = () if table.noise else ("95% interval", "Its interval", "Battles")
    obvious = () if table.unmet_pairs else ("Opponents",)
    return TextTable(f"Ranking: {league.name}", header, rows, 2, note).without(*unknown, *obvious)


def contexts_table(league: League, most: int) -> TextTable:
    rows = [
        [
            name,
            f"{one.ranking[0].agent} ({_share(one.ranking[0].nash_weight)})",
            max(one.ranking, key=lambda placing: placing.rating).agent,
            f"{len(one.ranking):,}",
            number(one.battles, 9),
        ]
        for name, one in list(league.contexts.items())[:most]
    ]
    header = ["Context", "Most Nash weight", "Highest rating", "Entrants", "Battles"]
    note = cut_note(most, len(league.contexts), "contexts", "ranking-by-context.csv").strip()
    return TextTable("First in each context", header, rows, 3, note)
