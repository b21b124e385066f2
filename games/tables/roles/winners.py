"""Outcomes in words: a winner's name, its side or colour, a score such as 2-1, or a given word.

Each *way* to read the words gives A's result in each row, or NaN if it does not explain the word.
The table is read if some way explains every row, and all such ways agree.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.text import quoted, quoted_list
from selfplay.games.tables.cells.labels import Levels, merged, relabelled, spelling_keys, united
from selfplay.games.tables.cells.missing import NO_NUMBER, UNFINISHED
from selfplay.games.tables.cells.numbers import Mask, matches, texts
from selfplay.games.tables.cells.questions import Keywords, Question, either
from selfplay.games.tables.cells.sheet import HEAD
from selfplay.games.tables.roles.axes import entrants_of
from selfplay.games.tables.roles.colours import by_colour, colour_answers
from selfplay.games.tables.roles.forms import proved_forms
from selfplay.games.tables.roles.roles import Roles, naming_columns
from selfplay.games.tables.roles.sides import (
    are_seats,
    header_words,
    is_for_a,
    marks,
    own_order,
    side_named,
)
from selfplay.games.tables.roles.words import (
    GAINS,
    MOST_WORDS,
    SCORE,
    folded,
    is_draw,
    margin_of,
    meanings_to_offer,
    says_draw,
)

_SKIP = -1.0
_WORTH = {"a": 1.0, "b": 0.0, "draw": 0.5, "skip": _SKIP}
_MEANING = {worth: meaning for meaning, worth in _WORTH.items()}
_SEATS = (("a", "b"), ("first", "second"), ("1", "2"))


def by_words(roles: Roles, drawn: Mask) -> Floats:
    """A's result in each row, and NaN for none. `drawn` has the rows that a flag calls draws."""
    column = roles[roles.outcome]
    names, codes = levels = _with_stand_ins(roles)
    words = [*map(folded, names)]
    sides = [] if column in (roles["a"], roles["b"]) else [*_by_side(roles, words)]
    said, usual = _said(roles, words, sides), _by_itself(roles, words)
    sides = [way for way in sides if not (way + said == 1)[said != 0.5].any()]
    if roles.columns.get("side_a") in (None, [], [roles["a"]]):
        ways = [_by_name(roles, levels, ~np.isnan(usual)), *(way[codes] for way in sides)]
    else:
        ways = [by_colour(roles, levels, np.isnan(usual))]
    ways = [1 - way for way in ways] if roles.outcome == "loser" else ways
    ways = [_first_of(said[codes], np.where(drawn, 0.5, way), usual[codes]) for way in ways]
    _check_agreement(roles, levels, [way for way in ways if not np.isnan(way).any()])
    best = min(ways, key=lambda way: np.isnan(way).sum())
    symmetric, win = roles.reading.symmetric, roles.reading.win
    if win is not None:  # then one other word is the other side's win
        other, rest = 1 - said[words.index(folded(win))], np.unique(codes[np.isnan(best)])
        if not symmetric or (len({words[code] for code in rest}) == 1 and other not in best):
            best = np.nan_to_num(best, nan=other)
    has_winners = not any(word in GAINS or SCORE.fullmatch(word) for word in words)
    if has_winners and (symmetric or win is None) and 0.5 not in best:
        blank = (matches(texts(names), NO_NUMBER) & np.isnan(said))[codes] & (best == _SKIP)
        best = np.where(blank, np.nan, best)  # where draws have no word, this is how they look
    if np.isnan(best).any():
        raise _unexplained(roles, levels, best, said)
    return np.where(best == _SKIP, np.nan, best)


def _first_of(*choices: Floats) -> Floats:
    return np.select([~np.isnan(choice) for choice in choices], choices, np.nan)


def _with_stand_ins(roles: Roles) -> Levels:
    """Fill empty winner cells from another column that says "draw" or "abandoned" there."""
    names, codes = levels = roles[roles.outcome].levels(allow_empty=True)
    known = {*map(folded, [*roles.reading.outcomes, *roles["a"].labels, *roles["b"].labels])}
    blank = (matches(texts(names), NO_NUMBER) & [folded(name) not in known for name in names])[
        codes
    ]
    for other in roles.others[:HEAD] if blank.any() else ():
        told = blank & ~matches(other.cells, NO_NUMBER)
        if (told & (says_draw(other) | matches(other.cells, UNFINISHED))).any():
            both = united(levels, other.levels(allow_empty=True))
            used, codes = np.unique(np.choose(told, np.split(both.codes, 2)), return_inverse=True)
            return relabelled([both.names[code] for code in used], codes)
    return levels


def _said(roles: Roles, words: list[str], sides: list[Floats]) -> Floats:
    """A's result for each word, as far as the user's options define it."""
    given = {folded(word): _WORTH[meaning] for word, meaning in roles.reading.outcomes.items()}
    column = roles[roles.outcome]
    if roles.reading.symmetric and {0, 1} & {*given.values()}:
        roles.first_is_a(column)  # or "a" would mean nothing
    if (win := roles.reading.win) is not None:
        if folded(win) not in words:
            holds = f"It holds {quoted_list(column.labels)}."
            raise InputError(f"Column {quoted(column.title)} never holds {quoted(win)}. {holds}")
        given[folded(win)] = 1
        if roles.reading.symmetric:  # there A is whichever side the word speaks of
            seats = {way[words.index(folded(win))] for way in sides} & {0, 1}
            sided = len(seats) == 1 and not roles.seats_named
            given[folded(win)] = seats.pop() if sided else roles.first_is_a(column)
    return np.array([given.get(word, np.nan) for word in words], dtype=np.float64)


def _by_itself(roles: Roles, words: list[str]) -> Floats:
    """Recognise the words that need no side: draws, and games with no result."""
    short = {"=", "½", "1/2", "0.5", "0,5"} | ({"x", "1.5"} if {"1", "2"} <= {*words} else set())
    if len({*words}) > 2 and not any(map(is_draw, words)):  # beside V alone, D is a defeat
        short |= {"d", "t"}
    scores = {word for word in words if SCORE.fullmatch(word)} - {"1-0", "0-1", "0-0"}
    chess = scores or "white" in frozenset.union(*marks(roles["a"], roles["b"]))
    forfeit = bool(chess) and scores <= {"1/2-1/2", "½-½", "0.5-0.5"}  # 0-0 says that nobody came
    unplayed = matches(texts(words), UNFINISHED + "|0-0" * forfeit)
    return np.select([unplayed, [w in short or is_draw(w) for w in words]], [_SKIP, 0.5], np.nan)


def _by_name(roles: Roles, winners: Levels, usual: Mask) -> Floats:
    """The cells repeat what the winner's own column holds."""
    a, b = roles["a"], roles["b"]
    every = united(united(a.levels(), b.levels()), winners)
    if len({*spelling_keys(entrants := entrants_of(a, b, []).names)}) == len(entrants):
        every = merged(every, [], "", besides=[*itertools.compress(winners.names, usual)])
    first, second, winner = np.split(every.codes, 3)
    won, lost = winner == first, winner == second
    return np.where(won | lost, 0.5 + won / 2 - lost / 2, np.nan)


def _by_side(roles: Roles, words: list[str]) -> Iterator[Floats]:
    """Each way in which a word means the same in every row."""
    a, b, column = roles["a"], roles["b"], roles[roles.outcome]
    if "side_a" in roles:
        return
    yield np.array([side_named(word, a, b) for word in words])
    if (np.abs(leads := np.array([*map(margin_of, words)])) > 0).any():
        leads *= 1 if _score_starts_with_a(roles) else -1
        yield np.select([leads > 0, leads < 0], [1, 0], np.nan)
    first, second = (
        {word[0] for word in side_words if word.isalpha()} for side_words in marks(a, b)
    )
    meanings = [dict.fromkeys(first - second, 1.0) | dict.fromkeys(second - first, 0.0)]
    gains = {word for word in words if word in GAINS}
    if gains and (roles.owner(column) is not None or not gains <= meanings[0].keys()):
        mine = roles.first_is_a(column)
        meanings.append({word: gain if mine else 1 - gain for word, gain in GAINS.items()})
    if are_seats(a, b) and is_for_a(column.name, a, b) is None:
        taken, a_first = first.union(second, *marks(a, b)), bool(own_order(a, b))
        for former, two in _SEATS:  # alone, 1 may count from 0; and "first" may be who moved first
            if taken.isdisjoint((former, two)) and (two in words or former != "1"):
                unsure = former == "first" and former in words and colour_answers(roles)
                meanings += [{former: float(a_first), two: float(not a_first)}] * (not unsure)
    for meaning in meanings:
        yield np.array([meaning.get(word, np.nan) for word in words], dtype=np.float64)


def _score_starts_with_a(roles: Roles) -> bool:
    """It goes by the order of the headers, or else by that of the columns."""
    a, b, column = roles["a"], roles["b"], roles[roles.outcome]
    if said := roles.reading.columns.keys() & {"score_a", "score_b"}:
        return "score_a" in said
    seats, order = frozenset.union(*marks(a, b)), own_order(a, b)
    answers = [] if seats & {"white", "home"} else colour_answers(roles)
    if "away" in header_words(min(a, b, key=lambda column: column.index).name):
        answers = [naming_columns(score_b=column)]
    if answers:
        cause = f"Nothing says whose points come first in column {quoted(column.title)}."
        raise Question(cause, [*answers, naming_columns(score_a=column)])
    return a.index < b.index if order is None else order


def _check_agreement(roles: Roles, levels: Levels, ways: list[Floats]) -> None:
    if others := [way for way in ways if (way != ways[0]).any()]:
        firsts = np.unique(levels.codes, return_index=True)[1]
        meanings = {levels.names[levels.codes[row]]: _MEANING[others[0][row]] for row in firsts}
        raise Question(
            f"Column {quoted(roles[roles.outcome].title)} may name the winner or its seat.",
            [naming_columns(a=roles["a"], b=roles["b"], side_a=roles["a"]), {"outcomes": meanings}],
        )


def _unexplained(roles: Roles, levels: Levels, best: Floats, said: Floats) -> InputError:
    column, (names, codes), unknown = roles[roles.outcome], levels, np.isnan(best)
    row, left = int(unknown.argmax()), [names[code] for code in np.unique(codes[unknown])]
    place = f"{column.place(row)} holds {quoted(names[codes[row]])}"
    if column.text and {*left} & {*roles["a"].labels, *roles["b"].labels} and unknown.mean() < 0.5:
        return InputError(f"{place}, which is neither of that row's two sides. Correct it.")
    if not column.text or np.isin(codes[unknown], codes[~unknown]).any():
        # One number that fits no seat puts the others in doubt too.
        sure = ~np.isnan(said) | matches(texts(names), UNFINISHED) | [*map(is_draw, names)]
        left = [*dict.fromkeys([*itertools.compress(names, ~sure), *left])]
    known = {_MEANING[code] for code in np.unique(best[~np.isin(names, left)[codes]])}
    return Question(
        f"{place}, and nothing says what that means for {quoted(roles['a'].title)} (--outcome "
        f"WORD=a, =b, =draw or =skip). The column holds {quoted_list(names, 8)}.",
        _answers(roles, left, known),
    )


def _answers(roles: Roles, words: list[str], known: set[str]) -> Iterator[Keywords]:
    decided = {"a", "b"} <= known
    yield from (colours := [] if decided else colour_answers(roles, words))
    if matches(texts(words), NO_NUMBER).any() and roles.reading.symmetric:  # scores may tell
        forms = itertools.chain(*proved_forms(roles))
        yield from (naming_columns(**form) for form in forms if "score_a" in form)
    names = {*words} <= {*roles["a"].labels, *roles["b"].labels} and roles[roles.outcome].text
    if (
        len(words) > MOST_WORDS
        or (names and len(words) > 2)
        or (colours and roles[roles.outcome].text and "first" not in words)
    ):
        return
    if roles.reading.symmetric or decided:
        yield from meanings_to_offer(roles, roles[roles.outcome], words, known)
    else:
        yield from either("win", *words)
