"""Each row's outcome as a number, also where the table gives a winner or counts of wins."""

from itertools import compress

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.text import quoted, quoted_list
from selfplay.games.tables.cells.labels import Levels, merged, spelling_keys, united
from selfplay.games.tables.cells.missing import NO_NUMBER
from selfplay.games.tables.cells.numbers import Mask, matches, texts
from selfplay.games.tables.cells.sheet import check_percentages, key_of, words_of
from selfplay.games.tables.cells.table import Column
from selfplay.games.tables.layout.constant_sum import check_constant_sum
from selfplay.games.tables.roles.axes import entrants_of
from selfplay.games.tables.roles.columns import Roles

_TIES = {"tie", "tied", "draw", "drawn"}
_SHORT_TIES = {"d", "t", "x", "=", "05", "1212"}  # as keys: 0.5 and 1/2-1/2
_FOR_A = dict.fromkeys(("win", "won", "w", "first", "1-0"), 1.0) | dict.fromkeys(
    ("loss", "lost", "lose", "l", "second", "0-1"), 0.0
)


def in_words(roles: Roles) -> bool:
    return roles.outcome == "winner" or roles.reading.win is not None


def missing_outcomes(roles: Roles) -> Mask:
    """The rows with no outcome."""
    if in_words(roles):
        names, codes = roles[roles.outcome].levels(allow_empty=True)
        entrants = {*roles["a"].labels, *roles["b"].labels} - {""}
        return (matches(texts(names), NO_NUMBER) & [name not in entrants for name in names])[codes]
    counts = counts_of(roles)
    return roles[roles.outcome].missing | (counts is not None and counts == 0)


def outcomes_of(roles: Roles) -> Floats:
    """A's outcome in each row, in the table's own sense. A win is 1, a tie ½ and a defeat 0."""
    column = roles[roles.outcome]
    if roles.reading.win is not None:
        return _by_word(column, roles.reading.win)
    if roles.outcome == "winner":
        return _by_winner(roles)
    if roles.outcome == "wins":
        ties = roles["ties"].numbers() if "ties" in roles else 0
        shares = (column.numbers() + ties / 2) / np.maximum(np.asarray(counts_of(roles)), 1e-300)
        if (wrong := (shares < 0) | (shares > 1)).any():
            place = column.place(int(wrong.argmax()))
            raise InputError(f"{place} is not between 0 and the row's number of games.")
        return np.asarray(shares)
    if column.text and len(column.labels) < 6 and not any(map(str.isdigit, "".join(column.labels))):
        raise _needs_word(column)
    outcomes, lines = column.numbers(), roles.table.lines
    if not roles.reading.cells:
        check_percentages(column.cells, outcomes, column.place)
    for sense in ("payoff", "loss"):
        if f"B's {sense}" in roles:
            theirs = roles[f"B's {sense}"].numbers() * (1 if sense == roles.outcome else -1)
            roles.table.notes += check_constant_sum(outcomes, theirs, lambda i: f"line {lines[i]}")
    return outcomes


def counts_of(roles: Roles) -> Floats | None:
    """How many plays each row stands for, if the table says."""
    summed = ("wins", "losses", "ties") if "losses" in roles else ("count",)
    counts = []
    for column in (roles[role] for role in summed if role in roles):
        counts.append(np.nan_to_num(column.numbers(missing=True)))
        if counts[-1].min() < 0:
            raise InputError(f"{column.place(int(counts[-1].argmin()))} is a negative count.")
    return np.sum(counts, axis=0) if counts else None


def _by_word(column: Column, word: str) -> Floats:
    names, codes = column.levels()
    folded = [name.casefold().removesuffix(".0") for name in names]
    wins = np.array([name == word.casefold().strip() for name in folded])
    if not wins.any():
        raise InputError(
            f"Column {quoted(column.title)} never holds {quoted(word)}. "
            f"It holds {quoted_list(names)}."
        )
    worth = np.where(wins, 1, _are_ties(names) / 2)
    meanings = (
        f"{what} for {quoted_list(chosen, 6)}"
        for what, value in (("1", 1), ("½", 0.5), ("0", 0))
        if (chosen := [name for name, own in zip(names, worth, strict=True) if own == value])
    )
    column.table.notes.append(f"A's payoff is {'; '.join(meanings)}.")
    return np.asarray(worth[codes], dtype=np.float64)


def _by_winner(roles: Roles) -> Floats:
    """The winner is given as what A or B chose, or else by the name of its column."""
    a, b, column = roles["a"], roles["b"], roles["winner"]
    names, codes = column.levels()
    ties = _are_ties(names)[codes]
    every = united(united(a.levels(), b.levels()), Levels(names, codes))
    if len(set(spelling_keys(entrants := entrants_of(a, b, []).names))) == len(entrants):
        every = merged(every, [], "", besides=[*compress(names, _are_ties(names))])
    first, second, winner = np.split(every.codes, 3)
    won, lost = winner == first, winner == second
    drawn = ties & ~np.isin(winner, [first, second])  # an entrant may be called D
    by_choice = np.where(won | lost, 0.5 + won / 2 - lost / 2, np.where(drawn, 0.5, np.nan))
    by_column = np.where(ties, 0.5, np.array([_seat(name, a, b) for name in names])[codes])
    readings = [own for own in (by_choice, by_column) if not np.isnan(own).any()]
    if len(readings) == 2 and (by_choice != by_column).any():
        raise InputError(
            f"Column {quoted(column.title)} may name the winner or the winner's column. If it "
            "names the column, say which word is A's, with --win WORD. If not, rename the columns."
        )
    if readings:
        return np.asarray(readings[0], dtype=np.float64)
    unread = np.isnan(min((by_choice, by_column), key=lambda own: np.isnan(own).sum()))
    if unread.mean() < 0.25:
        row = int(unread.argmax())
        raise InputError(
            f"{column.place(row)} holds {quoted(names[codes[row]])}, which is neither of that "
            "row's two sides, nor 'tie'. Correct it."
        )
    raise _needs_word(column)


def _are_ties(words: list[str]) -> Mask:
    several = len({word.casefold() for word in words}) > 2  # beside one other word, D is a defeat
    return np.array(
        [
            bool(words_of(word) & _TIES) or (several and key_of(word) in _SHORT_TIES)
            for word in words
        ]
    )


def _seat(word: str, a: Column, b: Column) -> float:
    """1 if the word stands for A's column, as "home" does for "home team", and 0 if for B's."""
    words = words_of(word)
    fits = [
        bool(words) and words <= words_of(f"{own.name} {seat}")
        for own, seat in ((a, "a"), (b, "b"))
    ]
    return _FOR_A.get(word.casefold(), np.nan) if fits[0] == fits[1] else float(fits[0])


def _needs_word(column: Column) -> InputError:
    return InputError(
        f"Column {quoted(column.title)} holds {quoted_list(column.labels, 6)}. Say which of "
        "these means that A won, with --win WORD (in Python, win=WORD), or name another column as "
        "the outcome."
    )
