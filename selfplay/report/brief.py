"""The short form of a report, which the terminal and notebooks show."""

from selfplay.analysis import Summary
from selfplay.analysis.ranking.league import LeagueRanking
from selfplay.analysis.ranking.methods import METHODS
from selfplay.analysis.ranking.ranking import Ranking
from selfplay.common.text_table import Brief, TextTable
from selfplay.report import naming, standings, tables, words
from selfplay.report.words import leagues
from selfplay.report.words.rankings import headline, results_caveats, results_details

MOST_GROUPS = 16
MOST_ENTRANTS = 64


def brief_of(subject: Summary | Ranking) -> Brief:
    if isinstance(subject, Summary):
        return Brief(
            words.title(subject),
            words.caveats(subject),
            words.answer(subject),
            _main_tables(subject) + tables.holdout_tables(words.featured(subject), MOST_GROUPS),
        )
    shown = [standings.leaderboard(subject, MOST_ENTRANTS)]
    if subject.parts:
        shown.append(standings.contexts_table(subject, MOST_GROUPS))
    caveats, details = results_caveats(subject), results_details(subject)
    if isinstance(subject, LeagueRanking):
        caveats += leagues.caveats(subject)
        title, answer = f"A league: {subject.name}", leagues.headline(subject)
        return Brief(title, caveats, [answer], shown, details=details)
    title = f"A ranking of {subject.name}"
    return Brief(title, caveats, [headline(subject)], shown, subject.notes, details)


def _main_tables(summary: Summary) -> list[TextTable]:
    """The rankings if there are any, or else the groups, with only the main columns."""
    shown = [
        standings.population_table(b, MOST_ENTRANTS).without("Its interval")
        for b in summary.scoreboards[: words.MOST]
    ]
    for ranking in [ranking for ranking in summary.rankings if ranking.standings][: words.MOST]:
        table = standings.ranking_table(ranking, MOST_ENTRANTS)
        shown.append(table.without("Its interval", *(method.title for method in METHODS)))
        if ranking.parts:
            shown.append(standings.by_game_table(ranking, MOST_ENTRANTS))
    if shown or not summary.pooled:
        return shown
    table = tables.groups_table(summary.pooled, MOST_GROUPS)
    # The latest strategies are what a study of mixes is about, and noise in any other.
    mixes = all(each.group.settings.plays_mixes for each in summary.pooled)
    hidden = ["Regret A", "Regret B", *(["Seeds", "Rate"] if mixes else ["Latest gap"])]
    values = {naming.equation(each.group.solved) for each in summary.pooled}
    if len(values) == 1:  # which leaves the names more room
        table, hidden = table._replace(title=f"{table.title}: {values.pop()}"), [*hidden, "V"]
    return [table.without(*hidden)]
