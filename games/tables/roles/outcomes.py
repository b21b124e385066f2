"""Each row's outcome as a number, also where the table gives a winner, scores or tallies."""

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.text import quoted, quoted_list
from selfplay.games.tables.cells.missing import UNFINISHED
from selfplay.games.tables.cells.numbers import Mask, matches, texts
from selfplay.games.tables.cells.questions import Question, either
from selfplay.games.tables.cells.sheet import check_percentages
from selfplay.games.tables.layout.charts import says_percent
from selfplay.games.tables.layout.constant_sum import check_constant_sum
from selfplay.games.tables.roles.roles import WORDED, Roles
from selfplay.games.tables.roles.winners import by_words
from selfplay.games.tables.roles.words import folded, says_draw


def missing_numbers(roles: Roles) -> Mask:
    """The rows that count no battle, or that lack a number of their outcome."""
    counts = counts_of(roles)
    missing = np.zeros(len(roles.table), dtype=bool) if counts is None else counts == 0
    skipped = {
        folded(word) for word, meaning in roles.reading.outcomes.items() if meaning == "skip"
    }
    columns = [roles[roles.outcome], *roles.columns.get("score_b", ())]
    for column in columns * (roles.outcome not in WORDED):
        names, codes = column.levels(allow_empty=True)
        said = [bool(skipped) and folded(name) in skipped for name in names]
        missing |= (matches(texts(names), UNFINISHED) | said)[codes]
    return missing


def outcomes_of(roles: Roles) -> Floats:
    """A's outcome in each row, in the table's own sense. A win is 1, a tie ½ and a defeat 0.

    It is NaN where a word says that the game has no result.
    """
    column, draws = roles[roles.outcome], draws_of(roles)
    if roles.outcome in WORDED:
        return by_words(roles, draws > 0)
    if roles.outcome == "score_a":
        leads = np.sign(column.numbers() - roles["score_b"].numbers())
        return np.where(draws > 0, 0.5, 0.5 + leads / 2)
    if roles.outcome == "wins":
        shares = (column.numbers() + draws / 2) / np.maximum(np.asarray(counts_of(roles)), 1e-300)
        if (wrong := (shares < 0) | (shares > 1)).any():
            place = column.place(int(wrong.argmax()))
            raise InputError(f"{place} is not between 0 and the row's number of games.")
        return np.asarray(shares)
    if column.text and len(column.labels) < 6 and not any(map(str.isdigit, "".join(column.labels))):
        raise Question(
            f"Column {quoted(column.title)} holds {quoted_list(column.labels)}, and nothing says "
            "which is A's win.",
            either("win", *column.labels),
        )
    outcomes, lines = column.numbers(), roles.table.lines
    if not roles.reading.cells:
        check_percentages(column.cells, outcomes, column.place)
    for sense in ("payoff", "loss"):
        if f"B's {sense}" in roles:
            theirs = roles[f"B's {sense}"].numbers() * (1 if sense == roles.outcome else -1)
            roles.table.notes += check_constant_sum(outcomes, theirs, lambda i: f"line {lines[i]}")
    if "losses" in roles:  # rates or flags, and the rest are draws
        both = outcomes + (losses := roles["losses"].numbers())
        return (outcomes - losses + (1 if both.max() < 1.5 else 100)) / 2
    if "count" in roles and draws.any() and not says_percent(roles["draws"].name):
        draws *= (1 if outcomes.max() <= 1 else 100) / roles["count"].numbers()
    return outcomes + draws / 2


def draws_of(roles: Roles) -> Floats:
    if "draws" not in roles:
        return np.zeros(len(roles.table))
    if roles["draws"].text and roles.outcome != "wins":
        return says_draw(roles["draws"]).astype(np.float64)
    return np.nan_to_num(roles["draws"].numbers(missing=True))


def counts_of(roles: Roles) -> Floats | None:
    """How many plays each row stands for, if the table says."""
    by_parts = "wins" in roles and ("losses" in roles or roles.only_wins)
    summed = ("wins", "losses", "draws") if by_parts else ("count",)
    counts = []
    for column in (roles[role] for role in summed if role in roles):
        counts.append(np.nan_to_num(column.numbers(missing=True)))
        if counts[-1].min() < 0:
            raise InputError(f"{column.place(int(counts[-1].argmin()))} is a negative count.")
    return np.sum(counts, axis=0) if counts else None
