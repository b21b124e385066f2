"""The roles in a table of results, where both seats hold the same entrants.

Every form comes down to two entrants, a score for each, and a count. Two rules replace guesses: a
side is never taken from a column's position, and nothing that could change a result is dropped.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from selfplay.common.errors import InputError
from selfplay.common.text import quoted
from selfplay.games.tables.cells.missing import UNFINISHED
from selfplay.games.tables.cells.numbers import matches, texts, written_numbers
from selfplay.games.tables.cells.sheet import HEAD
from selfplay.games.tables.cells.table import Column
from selfplay.games.tables.roles.axes import joined
from selfplay.games.tables.roles.roles import OUTCOMES, SENSES, Roles, side_unknown
from selfplay.games.tables.roles.sides import header_words, marks, own_order, twins
from selfplay.games.tables.roles.winners import margin_of, says_who_won, side_named


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ENTRANTS = _words("team player model name entrant agent deck engine bot")
_WINS = _words("win wins won winner victories is")
_DRAWS = _words("draw draws drawn tie ties tied")
_SCORES = _words("score scores goals points pts runs sets votes result")
_FINAL = _words("final full time total")
_CHOICES = _words("winner verdict preference preferred choice label vote decision judgment")
_RESULTS = _words("result outcome")
_BAD = _words("loss losses lost cost costs rank place error errors")  # may not be A's gain
_TALLIES = _words("wins times occurrences total number num tally weight votes count games")
_BOOKKEEPING = _words(
    "id round day week month year season date time seed game match index elo rating no prompt"
)
_Form = dict[str, Column]


def by_shape(roles: Roles) -> Roles:
    """Add the entrants and the outcome, as far as the headers and the cells leave no doubt."""
    roles = _with_entrants(roles)
    if "a" not in roles or "b" not in roles or any(role in roles for role in OUTCOMES):
        return roles
    for role, column in next(_forms(roles), {}).items():
        roles = roles.having(role, column)
    return roles


def _with_entrants(roles: Roles) -> Roles:
    """Their two columns show by the names that they share. The first seat becomes A."""
    known = [roles[seat] for seat in "ab" if seat in roles]
    if len(known) == 2:
        return roles
    free = [c for c in roles.others[:HEAD] if not header_words(c.name) & _RESULTS]
    free = [column for column in free if not _holds_scores(column)]
    if not known and (decided := _winner_and_loser([*roles.columns.get("winner", ()), *free])):
        return roles.having("a", decided[0]).having("b", decided[1]).having("winner", decided[0])
    labels = {column: set(column.labels) - {""} for column in (*known, *free)}
    possible = [pair for pair in itertools.combinations(labels, 2) if set(known) <= set(pair)]
    pairs = [
        (a, b)
        for a, b in possible
        if 2 * len(labels[a] & labels[b]) >= max(1, min(len(labels[a]), len(labels[b])))
    ]
    if not any(a.text and b.text for a, b in pairs):  # each may always have had the same seat
        words = [(a, b) for a, b in possible if a.text and b.text]
        ordered = [pair for pair in words if own_order(*pair) is not None]
        pairs = ordered or pairs or words * ("winner" in roles)
    winners = set(roles["winner"].labels) if "winner" in roles else set()

    def likeness(pair: tuple[Column, Column]) -> tuple[bool, ...]:
        shared = header_words(pair[0].name) & header_words(pair[1].name)
        named = bool(winners & (labels[pair[0]] | labels[pair[1]]))
        text, ordered = pair[0].text and pair[1].text, own_order(*pair) is not None
        return named and text, text, ordered, ordered and not shared, shared <= _ENTRANTS

    best = max(map(likeness, pairs), default=())
    if len(pairs := [pair for pair in pairs if likeness(pair) == best]) != 1:
        return roles
    a, b = (
        pairs[0][::-1]
        if "b" in roles or (not known and own_order(*pairs[0]) is False)
        else pairs[0]
    )
    return roles.having("a", a).having("b", b)


def _winner_and_loser(columns: list[Column]) -> list[Column]:
    """Those two columns, if the table has them: winner_name and not winner_age."""
    found = []
    for side in ("winner", "loser"):
        own = [c for c in columns if header_words(c.name) - _ENTRANTS == {side}]
        found += own if len(own) == 1 else []
    return found if len(found) == 2 else []


def _forms(roles: Roles) -> Iterator[_Form]:
    """Each way in which the other columns give the outcome, the most explicit first."""
    a, b = roles["a"], roles["b"]
    rest = [column for column in roles.others if column.name]  # and so no data frame's index
    numbers = [column for column in rest if _holds_numbers(column)]
    pairs, draws = twins(numbers, a, b), _draws_column(roles)
    for first, second in (pair for stem, pair in pairs.items() if stem and stem <= _WINS):
        if draws is None and _is_flag(first) and _is_flag(second):
            yield {"score_a": first, "score_b": second}
        yield {"wins": first, "losses": second} | ({"draws": draws} if draws else {})
    named = [
        c for c in rest if (own := header_words(c.name) - _FINAL) and own <= _RESULTS | _CHOICES
    ]
    if len(worded := [c for c in named if c.text or header_words(c.name) & _CHOICES]) == 1:
        yield {"winner": worded[0]}
    scores = [pair for stem, pair in pairs.items() if stem - _FINAL <= _SCORES]
    if len(scores) == 1:
        yield {"score_a": scores[0][0], "score_b": scores[0][1]}
    cells = [c for c in rest if c.text and (_holds_scores(c) or all(map(says_who_won, _given(c))))]
    cells = [c for c in cells if not header_words(c.name) & {"time", "date", "ht", "half"}]
    if len(cells := [c for c in cells if header_words(c.name) & _SCORES] or cells) == 1:
        yield {"winner": cells[0]}
    lone = [c for c in numbers if c != draws and not any(c in pair for pair in pairs.values())]
    sided = [c for c in lone if header_words(c.name).difference(*marks(a, b)) <= _WINS | _SCORES]
    sole = [c for c in rest if c != draws]
    for candidates in ([c for c in named if c in lone], sided, sole):
        if len(candidates) == 1 and not header_words(candidates[0].name) & _BAD:
            yield {"payoff" if candidates[0] in numbers else "winner": candidates[0]}


def checked(roles: Roles) -> Roles:
    """The roles with A as the side whose outcomes they are, and with all that bears on those."""
    if (
        "wins" in roles
        and _is_flag(roles["wins"])
        and not {"losses", "count"} & roles.columns.keys()
    ):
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
    for pair in twins([column, *filter(_holds_numbers, roles.others)], a, b).values():
        if column in pair and np.ptp(np.nan_to_num(sum(map(_numbers, pair)))) > 1e-9:
            raise InputError(
                f"Column {name} is only one side's part of the outcome, as the columns "
                f"{quoted(pair[0].title)} and {quoted(pair[1].title)} do not sum to a constant. "
                f"Leave out --column {roles.outcome}=, or name both with score_a= and score_b=."
            )
    if _is_flag(column) and (draws := _draws_column(roles)) and _is_flag(draws):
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
    given = {role: _numbers(roles[role]) for role in ("wins", "losses", "draws") if role in roles}
    known = np.nansum([*given.values()], axis=0)
    unknown = _numbers(roles["count"]) - known if "count" in roles else np.inf
    if "losses" in roles and "count" in roles and (wrong := np.abs(unknown) > 1e-9).any():
        raise InputError(
            f"{roles['count'].place(int(wrong.argmax()))} is not the sum of that "
            "row's wins, losses and draws. Name the draws with --column draws=NAME, or leave the "
            "other games out with --column count= and no name."
        )
    if "draws" in roles.columns or ("losses" in roles and "count" in roles):
        return
    for column in filter(_may_count, roles.others):
        if not (_numbers(column) > unknown).any():
            raise InputError(
                f"Column {quoted(column.title)} may count draws. If it does, add --column "
                f"draws={quoted(column.title)}. If not, add --column draws= with no name."
            )


def _with_count(roles: Roles) -> Roles:
    """A row may stand for several battles."""
    if "score_a" in roles and "count" in roles and "count" not in roles.reading.columns:
        scores = roles["score_a"], roles["score_b"]
        if not np.allclose(sum(map(_numbers, scores)), _numbers(roles["count"])):
            raise _may_be_tally(roles["count"])
        shared = roles.having("wins", scores[0]).having("losses", scores[1])
        return shared.having("score_a").having("score_b")
    if "count" in roles.columns:
        return roles
    keys = [roles[role] for role in ("a", "b", roles.outcome)] + roles.columns["context"]
    repeats = joined(own.levels(allow_empty=True).codes for own in keys).max() + 1 < len(
        roles.table
    )
    for column in filter(_may_count, roles.others):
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
    for form in _forms(roles):
        other = next(iter(form.values()))
        given = ~outcome.filled & ~matches(other.cells, UNFINISHED)
        if given.any() and ("score_a" in form or _holds_scores(other)):
            options = " ".join(f"--column {role}={quoted(own.title)}" for role, own in form.items())
            raise InputError(
                f"{outcome.place(int(given.argmax()))} is empty, though that row has a score. To "
                f"go by the scores, add {options}. To leave such rows out, add --column "
                f"winner={quoted(outcome.title)}."
            )


def _draws_column(roles: Roles) -> Column | None:
    if "draws" in roles.columns:
        return next(iter(roles.columns["draws"]), None)
    words = {c: header_words(c.name) - _WINS for c in roles.others if _holds_numbers(c)}
    found = [column for column, own in words.items() if own and own <= _DRAWS]
    return found[0] if len(found) == 1 else None


def _given(column: Column) -> list[str]:
    """Its first few labels, but for those that mark no result."""
    labels = column.labels[: 4 * HEAD]
    return [*itertools.compress(labels, ~matches(texts(labels), UNFINISHED))] or ["?"]


def _holds_scores(column: Column) -> bool:
    """Most cells will do, so that the odd one out gets a message of its own."""
    return bool(np.isnan([*map(margin_of, _given(column))]).mean() < 0.25)


def _holds_numbers(column: Column) -> bool:
    return not np.isnan(written_numbers(texts(_given(column)))).any()


def _numbers(column: Column) -> np.ndarray:
    return written_numbers(column.cells)


def _is_flag(column: Column) -> bool:
    return set(written_numbers(texts(_given(column))).tolist()) <= {0, 1}


def _may_count(column: Column) -> bool:
    """Whether it holds whole numbers that are no row numbers, dates or the like."""
    if not column.name or header_words(column.name) & _BOOKKEEPING or not column.numeric:
        return False
    values = _numbers(column)
    numbering = len(values) > 2 and (np.diff(np.sort(values)) == 1).all()
    return bool(values.min() >= 0 and values.any() and not (values % 1).any() and not numbering)
