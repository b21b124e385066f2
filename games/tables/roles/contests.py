"""The roles in a table of results, where both seats hold the same entrants.

Every form comes down to two entrants, a score for each, and a count.
"""

import itertools
from collections.abc import Iterator

from selfplay.games.tables.cells.sheet import HEAD, words_of
from selfplay.games.tables.cells.table import Column
from selfplay.games.tables.roles.contents import (
    given_labels,
    holds_numbers,
    holds_scores,
    is_flag,
)
from selfplay.games.tables.roles.roles import OUTCOMES, Roles
from selfplay.games.tables.roles.sides import header_words, marks, own_order, twins
from selfplay.games.tables.roles.winners import says_who_won

_ENTRANTS = {"team", "player", "model", "name", "entrant", "agent", "deck", "engine", "bot"}
_WINS = {"win", "wins", "won", "winner", "victories", "is"}
_DRAWS = {"draw", "draws", "drawn", "tie", "ties", "tied"}
_SCORES = {"score", "scores", "goals", "points", "pts", "runs", "sets", "votes", "result"}
_FINAL = {"final", "full", "time", "total"}
_CHOICES = words_of("winner verdict preference preferred choice label vote decision judgment")
_RESULTS = {"result", "outcome"}
_BAD = words_of("loss losses lost cost costs rank place error errors")  # may not be A's gain
_Form = dict[str, Column]


def by_shape(roles: Roles) -> Roles:
    """Add the entrants and the outcome, as far as the headers and the cells leave no doubt."""
    roles = _with_entrants(roles)
    if "a" not in roles or "b" not in roles:
        return roles
    if "wins" in roles and "losses" not in roles.columns:  # they may be the opponent's wins
        for pair in twins([roles["wins"], *roles.others], roles["a"], roles["b"]).values():
            if roles["wins"] in pair:
                return roles.having("wins", pair[0]).having("losses", pair[1])
    if any(role in roles for role in OUTCOMES):
        return roles
    for role, column in next(outcome_forms(roles), {}).items():
        roles = roles.having(role, column)
    return roles


def _with_entrants(roles: Roles) -> Roles:
    """Their two columns show by the names that they share. The first seat becomes A."""
    known = [roles[seat] for seat in "ab" if seat in roles]
    if len(known) == 2:
        return roles
    free = [c for c in roles.others[:HEAD] if not header_words(c.name) & _RESULTS]
    free = [column for column in free if not holds_scores(column)]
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
    a, b = pairs[0]
    if "b" in roles or (not known and own_order(a, b) is False):
        a, b = b, a
    return roles.having("a", a).having("b", b)


def _winner_and_loser(columns: list[Column]) -> list[Column]:
    """Those two columns, if the table has them: winner_name and not winner_age."""
    found = []
    for side in ("winner", "loser"):
        own = [c for c in columns if header_words(c.name) - _ENTRANTS == {side}]
        found += own if len(own) == 1 else []
    return found if len(found) == 2 else []


def outcome_forms(roles: Roles) -> Iterator[_Form]:
    """Each way in which the other columns give the outcome, the most explicit first."""
    a, b = roles["a"], roles["b"]
    rest = [column for column in roles.others if column.name]  # and so no data frame's index
    numbers = [column for column in rest if holds_numbers(column)]
    pairs, draws = twins(numbers, a, b), draws_column(roles)
    for first, second in (pair for stem, pair in pairs.items() if stem and stem <= _WINS):
        if draws is None and is_flag(first) and is_flag(second):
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
    cells = [
        c for c in rest if c.text and (holds_scores(c) or all(map(says_who_won, given_labels(c))))
    ]
    cells = [c for c in cells if not header_words(c.name) & {"time", "date", "ht", "half"}]
    if len(cells := [c for c in cells if header_words(c.name) & _SCORES] or cells) == 1:
        yield {"winner": cells[0]}
    lone = [c for c in numbers if c != draws and not any(c in pair for pair in pairs.values())]
    sided = [c for c in lone if header_words(c.name).difference(*marks(a, b)) <= _WINS | _SCORES]
    sole = [c for c in rest if c != draws]
    for candidates in ([c for c in named if c in lone], sided, sole):
        if len(candidates) == 1 and not header_words(candidates[0].name) & _BAD:
            yield {"payoff" if candidates[0] in numbers else "winner": candidates[0]}


def draws_column(roles: Roles) -> Column | None:
    if "draws" in roles.columns:
        return next(iter(roles.columns["draws"]), None)
    words = {c: header_words(c.name) - _WINS for c in roles.others if holds_numbers(c)}
    found = [column for column, own in words.items() if own and own <= _DRAWS]
    return found[0] if len(found) == 1 else None
