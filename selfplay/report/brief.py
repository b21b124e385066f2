"""What opens a page, and all that the terminal and notebooks show: the answer, and its table."""

from selfplay.analysis import Summary
from selfplay.analysis.ranking.league import LeagueRanking
from selfplay.analysis.ranking.methods import METHODS
from selfplay.analysis.ranking.ranking import Ranking
from selfplay.common.text_table import Brief, Setback, TextTable
from selfplay.report import standings, tables, words
from selfplay.report.failures import failure_list, league_failure_list, skip_list
from selfplay.report.words import leagues
from selfplay.report.words.rankings import headline, results_caveats, results_details

MOST_GROUPS = 16
MOST_ENTRANTS = 64


def brief_of(
    subject: Summary | Ranking, groups: int = MOST_GROUPS, entrants: int = MOST_ENTRANTS
) -> Brief:
    """With at most so many rows in a table of groups, and in one of entrants."""
    if isinstance(subject, Summary):
        answer, *details = words.findings(subject)
        held_out = tables.holdout_tables(subject.featured, groups)
        main = _contest_tables(subject, entrants) or tables.main_tables(subject, groups) + held_out
        return Brief(
            words.title(subject),
            answer,
            list(words.caveats(subject)),
            main,
            _cut(failure_list(subject.experiment), entrants)
            + _cut(skip_list(subject.experiment), groups),
            [*details, *words.cautions(subject.experiment)],
        )
    shown = [standings.leaderboard(subject, entrants)]
    if subject.parts:
        shown.append(standings.contexts_table(subject, groups))
    caveats, details = results_caveats(subject), results_details(subject)
    if isinstance(subject, LeagueRanking):
        title, answer = f"A league: {subject.name}", leagues.headline(subject)
        failures = _cut(league_failure_list(subject), entrants)
        return Brief(title, answer, caveats + leagues.caveats(subject), shown, failures, details)
    title = f"A ranking of {subject.name}"
    details = [*details, " ".join(subject.notes)]
    return Brief(title, headline(subject), caveats, shown, (), details, subject.example)


def _contest_tables(summary: Summary, most: int) -> list[TextTable]:
    """The scores and rankings, with only the main columns. Those who failed are in the list."""
    shown = [
        standings.population_table(board, most).without("Its interval")
        for board in summary.scoreboards[: words.MOST]
    ]
    for ranking in [ranking for ranking in summary.rankings if ranking.finishers][: words.MOST]:
        table = standings.ranking_table(ranking, most, dropouts=False)
        shown.append(table.without("Its interval", *(method.title for method in METHODS)))
        if ranking.parts:
            shown.append(standings.by_game_table(ranking, most))
    return shown


def _cut(failures: list[Setback], most: int) -> list[Setback]:
    rest = f"And {len(failures) - most:,} more, which --json lists."
    return failures[:most] + [Setback(rest, rest)] * (len(failures) > most)
