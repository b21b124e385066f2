"""The tables of a league that has no leaderboard, and of a comparison."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from selfplay.analysis.leagues import Certificate, Decision
from selfplay.common.text import counted, percent, precise, span
from selfplay.common.text_table import TextTable
from selfplay.report.tables import cut_note
from selfplay.report.words.leagues import elo, members


def league_tables(league: Certificate, most: int) -> list[TextTable]:
    return [_mixes_table(league, most)] if league.mixes else [*_side_tables(league, most)]


def _side_tables(league: Certificate, most: int) -> Iterator[TextTable]:
    resolution = (league.results[1] - league.results[0]) / 200
    titles = {"a": "Entrants", "b": "Opponents"}
    notes = {
        "a": "The payoff is an estimate, against the opponents' mix. Higher is better. The mix was "
        "fixed before the last battles, so an entrant outside it may show a slightly higher one.",
        "b": "The payoff is an estimate of what the entrants' mix gets. Lower is better.",
    }
    for side, title in titles.items():
        entries = [entry for entry in league.entries if entry.side == side]
        rows = [
            [
                entry.entrant,
                percent(entry.mix or np.nan),
                precise(entry.payoff, resolution, zeros=True),
                f"{entry.battles:,}",
            ]
            for entry in entries[:most]
        ]
        note = notes[side] + cut_note(most, len(entries), title.lower(), "entrants.csv")
        yield TextTable(title, [title[:-1], "Mix", "Payoff", "Battles"], rows, 1, note)


def _mixes_table(league: Certificate, most: int) -> TextTable:
    sides = [league.mixes, league.opponent_mixes][: 1 + league.has_two_sides]
    battles = Counter(league.log["context"])
    rows = [
        [str(context), *(members(mixes[context]) for mixes in sides), f"{battles[str(context)]:,}"]
        for context in [*league.mixes][:most]
    ]
    header = ["Context", *["Mix", "Opponents' mix"][: len(sides)], "Battles"]
    note = "The bound is for the mean over the contexts, and not for each one."
    note += cut_note(most, len(league.mixes), "contexts", "entrants.csv")
    title = f"The mix in each context, from {counted(league.battles, 'battle')}"
    return TextTable(title, header, rows, 1 + len(sides), note)


def decision_table(decision: Decision) -> TextTable:
    log, (worst, best) = decision.log, decision.results
    scores = (log["payoff"].to_numpy() - worst) / (best - worst)
    scores = np.where(log["a"] == "new", scores, 1 - scores)
    signs = np.sign((scores - 0.5).round(9))
    row = [
        decision.verdict,
        elo(decision.elo),
        span(decision.elo_low, decision.elo_high, elo),
        percent(scores.mean()),
        *(f"{(signs == sign).sum():,}" for sign in (1, 0, -1)),
    ]
    header = ["Verdict", "Elo", "95% interval", "Score", "Wins", "Draws", "Losses"]
    return TextTable("The new entrant's results", header, [row], 1)
