"""Two rules for a table of results: a side is never taken from a column's position, and nothing
that could change a result is dropped. What is in doubt is refused, with the option that settles it.
"""

from dataclasses import replace

import numpy as np

from selfplay.common.errors import InputError
from selfplay.common.text import quoted
from selfplay.games.tables.cells.missing import UNFINISHED
from selfplay.games.tables.cells.numbers import matches, texts, written_numbers
from selfplay.games.tables.cells.sheet import HEAD, words_of
from selfplay.games.tables.cells.table import Column
from selfplay.games.tables.roles.axes import joined
from selfplay.games.tables.roles.contents import (
    holds_numbers,
    holds_scores,
    is_flag,
    may_count,
    numbers_in,
)
from selfplay.games.tables.roles.contests import draws_column, outcome_forms
from selfplay.games.tables.roles.roles import SENSES, Roles, side_unknown
from selfplay.games.tables.roles.sides import header_words, marks, twins
from selfplay.games.tables.roles.winners import margin_of, says_who_won, side_named

_TALLIES = words_of("wins times occurrences total number num tally weight votes count games")


def checked(roles: Roles) -> Roles:
    """The roles with A as the side whose outcomes they are, and with all that bears on those."""
    if roles.only_wins and is_flag(roles["wins"]):
        roles = roles.having("payoff", roles["wins"]).having("wins")
    if roles.outcome in SENSES and roles.reading.win is None:
        roles = _with_whole_number(roles)
    if roles.outcome == "wins":
        _check_tallies(roles)
    else:
        roles = _with_count(roles)
    _check_no_other_outcome(roles)
    if _is_a_first(roles):
        return roles
    return replace(roles, columns=roles.columns | {"a": [roles["b"]], "b": [roles["a"]]})


def _is_a_first(roles: Roles) -> bool:
    """Whether the outcome's numbers, or the word of --win, are for A and not for B."""
    a, b, outcome, word = roles["a"], roles["b"], roles[roles.outcome], roles.reading.win
    if word is None and roles.outcome in ("winner", "score_a"):
        return True  # these are read for each side
    if word is not None and not roles.seats_named:
        if (side := side_named(word, a, b)) >= 0:
            return bool(side)
        if abs(margin := margin_of(word)) > 0:
            return margin > 0
        initials = [word.casefold() in {own[0] for own in words} for words in marks(a, b)]
        if initials[0] != initials[1] and not says_who_won(word):
            return initials[0]
    if (owner := roles.owner(outcome)) is None:
        raise side_unknown(outcome, a, b)
    return owner


def _with_whole_number(roles: Roles) -> Roles:
    """A number may be only a part of the outcome, or may stand for a side."""
    a, b, column = roles["a"], roles["b"], roles[roles.outcome]
    name, values = quoted(column.title), set(written_numbers(texts(column.labels[:HEAD])).tolist())
    for pair in twins([column, *filter(holds_numbers, roles.others)], a, b).values():
        sums = numbers_in(pair[0]) + numbers_in(pair[1])
        if column in pair and np.fmax.reduce(sums) - np.fmin.reduce(sums) > 1e-9:
            raise InputError(
                f"Column {name} is only one side's part of the outcome, as the columns "
                f"{quoted(pair[0].title)} and {quoted(pair[1].title)} do not sum to a constant. "
                f"Leave out --column {roles.outcome}=, or name both with score_a= and score_b=."
            )
    if is_flag(column) and (draws := draws_column(roles)) and is_flag(draws):
        return roles.having("draws", draws)
    seats = {float(word) for word in set().union(*marks(a, b)) if word.isdecimal()}
    counts_seats = {1, 2} <= values <= {0, 1, 1.5, 2} or seats == {0, 1} >= values - {0.5}
    headless = column.table.header_line is None
    if counts_seats and not headless and roles.outcome not in roles.reading.columns:
        raise InputError(
            f"Column {name} may say which side it prefers, or may hold points. If it gives the "
            f"side, add --column winner={name}. If it holds the points of {quoted(a.title)}, add "
            f"--column payoff={name}, with --total for what both sides' points sum to."
        )
    return roles


def _check_tallies(roles: Roles) -> None:
    """Draws under another name must not count as defeats, or vanish."""
    given = {role: numbers_in(roles[role]) for role in ("wins", "losses", "draws") if role in roles}
    known = np.nansum([*given.values()], axis=0)
    unknown = numbers_in(roles["count"]) - known if "count" in roles else np.inf
    if "losses" in roles and "count" in roles and (wrong := np.abs(unknown) > 1e-9).any():
        raise InputError(
            f"{roles['count'].place(int(wrong.argmax()))} is not the sum of that "
            "row's wins, losses and draws. Name the draws with --column draws=NAME, or leave the "
            "other games out with --column count= and no name."
        )
    if "draws" in roles.columns or ("losses" in roles and "count" in roles):
        return
    for column in filter(may_count, roles.others):
        if not (numbers_in(column) > unknown).any():
            raise InputError(
                f"Column {quoted(column.title)} may count draws. If it does, add --column "
                f"draws={quoted(column.title)}. If not, add --column draws= with no name."
            )


def _with_count(roles: Roles) -> Roles:
    """A row may stand for several battles."""
    if "score_a" in roles and "count" in roles and "count" not in roles.reading.columns:
        scores = roles["score_a"], roles["score_b"]
        if not np.allclose(sum(map(numbers_in, scores)), numbers_in(roles["count"])):
            raise _may_be_tally(roles["count"])
        shared = roles.having("wins", scores[0]).having("losses", scores[1])
        return shared.having("score_a").having("score_b")
    if "count" in roles.columns:
        return roles
    keys = [roles[role] for role in ("a", "b", roles.outcome)] + roles.columns["context"]
    kinds = joined(own.levels(allow_empty=True).codes for own in keys)
    repeats = kinds.max() + 1 < len(kinds)
    for column in filter(may_count, roles.others):
        words = header_words(column.name)
        if words == {"wins"} and roles["a"] == roles[roles.outcome]:
            return roles.having("count", column)
        alone = len(roles.others) == 1 and not repeats and roles.outcome != "score_a"
        if alone or (words and words <= _TALLIES):
            raise _may_be_tally(column)
    return roles


def _may_be_tally(column: Column) -> InputError:
    name = quoted(column.title)
    return InputError(
        f"Column {name} may count how many battles each row stands for. If it does, add --column "
        f"count={name}. If not, add --column count= with no name."
    )


def _check_no_other_outcome(roles: Roles) -> None:
    """A draw may have no winner, and still have its score."""
    outcome = roles[roles.outcome]
    if roles.outcome != "winner" or outcome.filled.all() or "winner" in roles.reading.columns:
        return
    for form in outcome_forms(roles):
        other = next(iter(form.values()))
        given = ~outcome.filled & ~matches(other.cells, UNFINISHED)
        if given.any() and ("score_a" in form or holds_scores(other)):
            options = " ".join(f"--column {role}={quoted(own.title)}" for role, own in form.items())
            raise InputError(
                f"{outcome.place(int(given.argmax()))} is empty, though that row has a score. To "
                f"go by the scores, add {options}. To leave such rows out, add --column "
                f"winner={quoted(outcome.title)}."
            )
