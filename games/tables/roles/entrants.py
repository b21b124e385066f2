"""Which two columns of a table of results hold the entrants."""

import itertools

from selfplay.games.tables.cells.sheet import HEAD
from selfplay.games.tables.cells.table import Column
from selfplay.games.tables.roles.roles import OUTCOMES, Roles, naming_columns
from selfplay.games.tables.roles.sides import (
    ENTRANTS,
    SIDES,
    header_words,
    is_about_games,
    marks,
    own_order,
)
from selfplay.games.tables.roles.words import holds_results

_Pair = tuple[Column, Column]
_COLOURS = {"white", "black", "red", "blue", "x", "o"}


def with_entrants(roles: Roles) -> Roles:
    """Their headers say so, or the winners are among them, or no other two columns could be."""
    bare = roles.others if roles.table.header_line is None and not roles.reading.columns else []
    if "a" in roles and "b" in roles:
        a, b = roles["a"], roles["b"]
    elif len(bare) == 3 and bare[0].text == bare[1].text and not holds_results(bare[1]):
        a, b = bare[:2]
    else:
        likely, others = entrant_pairs(roles)
        matched = {column for pair in likely if headers_match(*pair) for column in pair}
        pairs = [
            pair for pair in likely if headers_match(*pair) or matched.isdisjoint(pair)
        ] or others
        proofs = [(a.text, _headed(a, b), _hold_winners(roles, a, b)) for a, b in pairs]
        best = [pair for pair, proof in zip(pairs, proofs, strict=True) if proof == max(proofs)]
        # Titles and countries are shared too, but there a value often meets itself.
        sole = len(pairs) == 1 and (len(others) < 3 or not _meet_themselves(*pairs[0]))
        if len(best) != 1 or not (sole or any(max(proofs)[1:])):
            tried = dict.fromkeys([*best, *likely, *others * (len(pairs) == 1)])
            answers = [
                naming_columns(a=a, b=b) for a, b in (_seated(roles, *pair) for pair in tried)
            ]
            raise roles.question("which two hold the entrants", answers, "a=NAME --column b=NAME")
        a, b = _seated(roles, *best[0])
    roles = roles.having("a", a).having("b", b)
    decided = "winner" in marks(a, b)[0] and "loser" in marks(a, b)[1]
    if decided and not roles.reading.columns.keys() & set(OUTCOMES):
        return roles.without(*OUTCOMES).having("winner", a)
    return roles


def entrant_pairs(roles: Roles) -> tuple[list[_Pair], list[_Pair]]:
    """The pairs whose headers match or that share names, and then the other pairs of text."""
    known = [roles[seat] for seat in "ab" if seat in roles]
    free = [*roles.columns.get("winner", ()), *roles.others[:HEAD]]
    losers = any("loser" in header_words(column.name) for column in (*known, *free))
    free = [c for c in free if losers or c not in roles.columns.get("winner", ())]
    free = [c for c in free if "result" not in header_words(c.name) and not holds_results(c)]
    labels = {column: set(column.labels) - {""} for column in (*known, *free)}
    pairs = [
        (a, b)
        for a, b in itertools.combinations(labels, 2)
        if set(known) <= {a, b} and labels[a] and labels[b] and not a.cells.equals(b.cells)
    ]
    shared = [
        (a, b)
        for a, b in pairs
        if 2 * len(labels[a] & labels[b]) >= min(len(labels[a]), len(labels[b]))
    ]
    matched = [pair for pair in pairs if headers_match(*pair)]
    both = sorted({*shared, *matched}, key=lambda pair: (pair not in shared, pairs.index(pair)))
    likely = [
        (a, b) for a, b in both if (a.text and b.text) or (_headed(a, b) and headers_match(a, b))
    ]
    texts = [(a, b) for a, b in pairs if a.text and b.text and (a, b) not in likely]
    texts = [pair for pair in texts if not any(map(is_about_games, pair))] or texts
    numbers = [pair for pair in both if pair in matched] or both
    return likely or numbers * (not texts), texts


def headers_match(a: Column, b: Column) -> bool:
    """Whether the headers differ only in their side, as home team and away team do."""
    first, second = marks(a, b)
    alike = len(first | second) <= 2 and first | second <= SIDES
    alike |= {"opponent"} in (header_words(a.name), header_words(b.name))
    headed = a.table.header_line is not None
    return alike and headed and a.text == b.text and own_order(a, b) is not None


def _headed(a: Column, b: Column) -> bool:
    """Whether the headers name the two sides, as "white" does and not "white Elo"."""
    return headers_match(a, b) and header_words(a.name) | header_words(b.name) <= SIDES | ENTRANTS


def _hold_winners(roles: Roles, a: Column, b: Column) -> bool:
    if "winner" not in roles or {*map(str.casefold, a.labels[:HEAD])} <= _COLOURS:
        return False
    rows = zip(
        *(column.cells[: 20 * HEAD].to_pylist() for column in (roles["winner"], a, b)), strict=True
    )
    named = [winner in both for winner, *both in rows if winner]
    return roles["winner"] not in (a, b) and 2 * sum(named) > len(named)


def _meet_themselves(a: Column, b: Column) -> bool:
    rows = zip(*(column.cells[: 20 * HEAD].to_pylist() for column in (a, b)), strict=True)
    return not headers_match(a, b) and any(first == second != "" for first, second in rows)


def _seated(roles: Roles, a: Column, b: Column) -> _Pair:
    """The first seat becomes A, unless the user named one of them."""
    turned = "b" in roles or ("a" not in roles and own_order(a, b) is False)
    return (b, a) if turned else (a, b)
