"""What opens a page, and all that the terminal and notebooks show: the answer, and its table."""

from selfplay.analysis import Summary
from selfplay.analysis.leagues import Certificate, Decision, Played
from selfplay.analysis.ranking.methods import METHODS
from selfplay.analysis.ranking.ranking import Ranking
from selfplay.common.text_table import Brief, Setback, TextTable
from selfplay.report import Subject, standings, tables, words
from selfplay.report.failures import failure_list, league_failure_list, skip_list
from selfplay.report.league_tables import decision_table, league_tables
from selfplay.report.words import leagues
from selfplay.report.words.rankings import headline, results_caveats, results_details

MOST_GROUPS = 16
MOST_ENTRANTS = 64


def brief_of(subject: Subject, groups: int = MOST_GROUPS, entrants: int = MOST_ENTRANTS) -> Brief:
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
    if not isinstance(subject, Played):
        return _ranking_brief(subject, groups, entrants)
    if isinstance(subject, Decision):
        brief = Brief(
            f"A comparison: {subject.name}",
            leagues.verdict_sentence(subject),
            tables=[decision_table(subject)],
            details=leagues.decision_details(subject),
        )
    else:
        brief = _league_brief(subject, groups, entrants)
    failures = _cut(league_failure_list(subject), entrants)
    return brief._replace(caveats=[*leagues.caveats(subject), *brief.caveats], failures=failures)


def _league_brief(league: Certificate, groups: int, entrants: int) -> Brief:
    title, answer = f"A league: {league.name}", leagues.headline(league)
    caveats = leagues.league_caveats(league)
    if not isinstance(league, Ranking):
        return Brief(title, answer, caveats, league_tables(league, entrants))
    shown, details = _ranking_tables(league, groups, entrants), results_details(league)
    return Brief(title, answer, results_caveats(league) + caveats, shown, details=details)


def _ranking_brief(ranking: Ranking, groups: int, entrants: int) -> Brief:
    return Brief(
        f"A ranking of {ranking.name}",
        headline(ranking),
        results_caveats(ranking),
        _ranking_tables(ranking, groups, entrants),
        details=[*results_details(ranking), " ".join(ranking.notes)],
        example=ranking.example,
    )


def _ranking_tables(ranking: Ranking, contexts: int, entrants: int) -> list[TextTable]:
    by_context = [standings.contexts_table(ranking, contexts)] if ranking.parts else []
    return [standings.leaderboard(ranking, entrants), *by_context]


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
