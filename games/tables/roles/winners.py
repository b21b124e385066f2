"""Outcomes in words: a winner's name, its side, a score such as 2-1, or a word that was given."""

import re
from itertools import compress

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.text import quoted, quoted_list
from selfplay.games.tables.cells.labels import Levels, merged, spelling_keys, united
from selfplay.games.tables.cells.numbers import Mask
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.cells.sheet import HEAD, words_of
from selfplay.games.tables.cells.table import Column
from selfplay.games.tables.roles.axes import entrants_of
from selfplay.games.tables.roles.roles import Roles, side_unknown
from selfplay.games.tables.roles.sides import header_words, is_for_a, marks, own_order

_TIES = {"tie", "tied", "draw", "drawn"}
_SHORT_TIES = {"d", "t", "x", "=", "½", "1/2", "0.5", "0,5"}
_GAINS = dict.fromkeys(("win", "won", "w", "victory"), 1.0) | dict.fromkeys(
    ("loss", "lost", "lose", "l", "defeat"), 0.0
)
_SEATS = (("a", "b"), ("first", "second"), ("1", "2"))
_POINTS = (
    r"(1/2|(?:0|[1-9]\d*)(?:[.,]\d+|½)?|½)"  # with no leading zero, which dates and times have
)
_SCORE = re.compile(rf"{_POINTS} ?[-–—:] ?{_POINTS}")


def margin_of(cell: str) -> float:
    """By how much the first number of a score such as 2-1 or ½-½ is ahead. NaN for other text."""
    if not (found := _SCORE.fullmatch(cell)):
        return np.nan
    first, second = (float(re.sub("1/2|½", ".5", own).replace(",", ".")) for own in found.groups())
    return first - second


def says_who_won(word: str) -> bool:
    """Whether this is a word such as win, L or draw."""
    return word.casefold() in {*_GAINS, *_TIES, *_SHORT_TIES}


def by_word(roles: Roles, word: str) -> Floats:
    """That word is A's win."""
    column = roles[roles.outcome]
    names, codes = column.levels()
    folded = [*map(_folded, names)]
    wins = np.array([name == _folded(word) for name in folded])
    if not wins.any():
        raise InputError(
            f"Column {quoted(column.title)} never holds {quoted(word)}. "
            f"It holds {quoted_list(names)}."
        )
    worth = np.where(wins, 1, _are_ties(names, roles.reading) / 2)
    others = set(compress(folded, worth == 0))
    opposite = all(margin_of(other) * margin_of(word) < 0 for other in others)  # as 2-3 is to 5-0
    if roles.reading.symmetric and len(others) > 1 and not opposite:
        raise InputError(
            f"Beside {quoted(word)}, column {quoted(column.title)} holds "
            f"{quoted_list([*compress(names, worth == 0)], 6)}, and only one word can be the other "
            "side's win. Name each draw with --tie WORD, or remove the rows that are no result. "
            "Scores such as 2-1 need no --win."
        )
    meanings = (
        f"{what} for {quoted_list(chosen, 6)}"
        for what, value in (("1", 1), ("½", 0.5), ("0", 0))
        if (chosen := [name for name, own in zip(names, worth, strict=True) if own == value])
    )
    column.table.notes.append(f"A's payoff is {'; '.join(meanings)}.")
    return np.asarray(worth[codes], dtype=np.float64)


def by_winner(roles: Roles) -> Floats:
    """Each way to read the words must explain all of them, and all such ways must agree."""
    a, b, column = roles["a"], roles["b"], roles["winner"]
    names, codes = column.levels()
    ties = _are_ties(names, roles.reading)
    ways = [_by_choice(a, b, Levels(names, codes), ties)]
    if column not in (a, b):
        ways += [np.where(ties, 0.5, own)[codes] for own in _by_side(roles, names)]
    whole = [way for way in ways if not np.isnan(way).any()]
    if any((way != whole[0]).any() for way in whole):
        raise InputError(
            f"Column {quoted(column.title)} may name the winner or the winner's column. If it "
            f"names the column, say which word means that {quoted(a.title)} won, with --win WORD. "
            "If not, rename the columns."
        )
    if whole:
        return np.asarray(whole[0], dtype=np.float64)
    if all(map(says_who_won, names)) and roles.owner(column) is None:
        raise side_unknown(column, a, b)
    best = min(ways, key=lambda way: np.isnan(way).sum())
    if np.isnan(best).mean() < 0.25 or {0, 1} <= set(best):
        row = int(np.isnan(best).argmax())
        raise InputError(
            f"{column.place(row)} holds {quoted(names[codes[row]])}, which is neither of that "
            "row's two sides, nor 'tie'. Correct it or, if it is a draw, name it with --tie WORD."
        )
    raise needs_word(column, a)


def _by_choice(a: Column, b: Column, winners: Levels, ties: Mask) -> Floats:
    """The cells repeat what the winner's own column holds."""
    every = united(united(a.levels(), b.levels()), winners)
    if len(set(spelling_keys(entrants := entrants_of(a, b, []).names))) == len(entrants):
        every = merged(every, [], "", besides=[*compress(winners.names, ties)])
    first, second, winner = np.split(every.codes, 3)
    won, lost = winner == first, winner == second
    drawn = ties[winners.codes] & ~np.isin(winner, [first, second])  # an entrant may be called D
    return np.where(won | lost, 0.5 + won / 2 - lost / 2, np.where(drawn, 0.5, np.nan))


def _by_side(roles: Roles, names: list[str]) -> list[list[float]]:
    """Each way to take these words as A's results. NaN is a word that it does not explain."""
    a, b, column = roles["a"], roles["b"], roles["winner"]
    order, owner, folded = own_order(a, b), roles.owner(column), [*map(_folded, names)]
    # People write a score in the order of the columns.
    sign = 1 if (a.index < b.index if order is None else order) else -1
    ways = [
        [side_named(name, a, b) for name in names],
        [0.5 + sign * np.sign(margin_of(name)) / 2 for name in names],
    ]
    initials = [{word[0] for word in own if word.isalpha()} for own in marks(a, b)]
    meanings = [dict.fromkeys(initials[0] - initials[1], 1.0)]
    meanings[0] |= dict.fromkeys(initials[1] - initials[0], 0.0)
    if owner is not None:
        meanings.append({word: gain if owner else 1 - gain for word, gain in _GAINS.items()})
    if (order is not None or roles.seats_named) and is_for_a(column.name, a, b) is None:
        taken = {*map(_folded, a.labels[:HEAD])}.union(*marks(a, b))
        free = (seats for seats in _SEATS if taken.isdisjoint(seats))
        meanings += [{one: order is not False, other: order is False} for one, other in free]
    return ways + [[own.get(name, np.nan) for name in folded] for own in meanings]


def side_named(word: str, a: Column, b: Column) -> float:
    """1 if the word stands for A's column, as "home win" does for "home team", and 0 for B's."""
    words = header_words(_folded(word) if word[:1].isdigit() else word) - {"win", "wins", "won"}
    of_a, of_b = (bool(words) and words <= header_words(own.name) for own in (a, b))
    return np.nan if of_a == of_b else float(of_a)


def _folded(word: str) -> str:
    return word.strip().casefold().removesuffix(".0")


def _are_ties(words: list[str], reading: Reading) -> Mask:
    folded, given = [*map(_folded, words)], set(map(_folded, reading.tie))
    if len(set(folded)) > 2:  # beside one other word, D is a defeat
        given |= _SHORT_TIES | ({"1.5"} if {"1", "2"} <= set(folded) else set())
    return np.array(
        [word in given or bool(words_of(word) & _TIES) or margin_of(word) == 0 for word in folded]
    )


def needs_word(column: Column, a: Column) -> InputError:
    return InputError(
        f"Column {quoted(column.title)} holds {quoted_list(column.labels, 6)}. Say which of "
        f"these means that {quoted(a.title)} won, with --win WORD (in Python, win=WORD), or name "
        "another column as the outcome."
    )
