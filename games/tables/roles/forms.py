"""Which columns of a table of results give the outcome, and how many battles a row stands for.

A column is taken only if its header says what it is, or its cells do. Nothing that could change a
result is dropped: what is in doubt is asked.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.text import quoted
from selfplay.games.tables.cells.missing import UNFINISHED
from selfplay.games.tables.cells.numbers import matches, texts, written_numbers
from selfplay.games.tables.cells.questions import Keywords, Question, combined
from selfplay.games.tables.cells.sheet import HEAD, are_numbers, words_of
from selfplay.games.tables.cells.table import Column
from selfplay.games.tables.layout.charts import says_percent
from selfplay.games.tables.roles.axes import joined
from selfplay.games.tables.roles.roles import OUTCOMES, SENSES, Roles, naming_columns
from selfplay.games.tables.roles.sides import (
    are_seats,
    header_words,
    is_for_a,
    stem,
    twins,
)
from selfplay.games.tables.roles.words import (
    TIES,
    given_labels,
    holds_gains,
    holds_scores,
    meanings_to_offer,
    says_draw,
)

_WINS = words_of("win wins won winner victories")
_SCORES = words_of("score scores goals points pts runs sets votes reward rewards return payoff")
_RATES = words_of("rate pct percent percentage")
_SHARES = _WINS | _RATES | words_of("score points reward return payoff")
_CHOICES = words_of("winner verdict preference preferred better choice label vote decision")
_CHOICES |= {"pref", "judgment", "judgement"}
_VERDICTS = _CHOICES | {"result"}
_TALLIES = words_of("wins times occurrences total number num tally weight votes count games")
_BOOKKEEPING = words_of(
    "id round day week month year season date time seed game match index elo rating no prompt"
)
_Form = dict[str, Column]


def with_outcome(roles: Roles) -> Roles:
    """The roles with the outcome and all that bears on it. A is the side whose numbers they are."""
    if not any(role in roles for role in OUTCOMES):
        forms = next(filter(None, proved_forms(roles)), [])
        if len(forms) != 1:
            answers = [naming_columns(**form) for form in forms] or [*_possible(roles)]
            raise roles.question("which gives the outcome, and how", answers, "winner=NAME")
        for role, column in forms[0].items():
            roles = roles.having(role, column)
    if roles.outcome in ("score_a", "wins") and roles.reading.gives_meanings:
        raise InputError("--outcome and --win are for one column of outcomes, not for scores.")
    roles = _with_count(_with_draws(roles.in_words()))
    if roles.outcome in (*SENSES, "wins") and not roles.first_is_a(roles[roles.outcome]):
        return replace(roles, columns=roles.columns | {"a": [roles["b"]], "b": [roles["a"]]})
    return roles


def proved_forms(roles: Roles) -> Iterator[list[_Form]]:
    """The outcome formats that the table clearly has, in groups, the most explicit first."""
    a, b = roles["a"], roles["b"]
    stems = {column: stem(column, a, b) for column in roles.others if column.name}
    numbers = [column for column in stems if _holds_numbers(column)]
    pairs = [(x, y) for x, y in twins(numbers, a, b)]
    lone = [column for column in numbers if not any(column in pair for pair in pairs)]
    worded = [column for column in stems if column not in numbers]
    seconds = [second for _, second in twins(worded, a, b)]
    worded = [column for column in worded if column not in seconds]

    def saying(columns: list[Column], words: set[str]) -> list[Column]:
        return [column for column in columns if stems[column] and stems[column] <= words]

    wins = [(x, y) for x, y in pairs if saying([x], _WINS) and not says_percent(x.name)]
    yield [
        {"score_a": x, "score_b": y} if _is_flag(x) and _is_flag(y) else {"wins": x, "losses": y}
        for x, y in wins
    ]
    unsided = [column for column in lone if is_for_a(column.name, a, b) is None]
    chosen = saying(worded + [c for c in unsided if len(c.labels) <= 7], _CHOICES) + saying(
        worded, _WINS | {"result"}
    )
    yield [{"winner": column} for column in dict.fromkeys(chosen)]
    yield [{"loser": column} for column in saying(worded, {"loser"})]
    points = [(x, y) for x, y in pairs if saying([x], {"result"}) and _largest(x) <= 1]
    points += [(x, y) for x, y in pairs if stems[x] <= _SCORES and "id" not in header_words(x.name)]
    yield [{"score_a": x, "score_b": y} for x, y in points]
    yield [{"winner": column} for column in worded if holds_gains(column)]
    yield [{"winner": column} for column in saying(worded, _SCORES) if holds_scores(column)]
    rates = [x for x, _ in pairs if says_percent(x.name)]
    shares = [c for c in saying(lone + rates, _SHARES) if stems[c] & (_WINS | _SCORES)]
    # A bare "result" of 1 may be the second seat's number, unless the row is one side's.
    sided = [c for c in lone if c not in unsided or not are_seats(a, b)]
    shares += [c for c in saying(sided, {"result"}) if _largest(c) <= 1]
    counts = [c for c in saying(shares, _WINS) if _largest(c) > 1 and not says_percent(c.name)]
    if any(
        header_words(column.name) & _VERDICTS
        for column in {*stems} - {*shares, *seconds, *(y for _, y in pairs)}
    ):
        return  # which may be the outcome, in a form that is not proved
    yield [{"wins" if column in counts else "payoff": column} for column in shares]
    losses = saying([x for x, _ in pairs] + lone, {"loss", "losses", "cost", "costs"})
    yield [{"loss": column} for column in losses if all(stems[c] == stems[column] for c in numbers)]
    if roles.table.header_line is None and len(rest := roles.others) == 1:
        if rest[0] not in numbers:
            yield [{"winner": rest[0]}]
        elif {*written_numbers(texts(given_labels(rest[0])))} - {-1, 0, 0.5, 1, 2}:
            yield [{"payoff": rest[0]}]  # the entries of a chart, which are the first entrant's


def _possible(roles: Roles) -> Iterator[Keywords]:
    """The readings to offer where nothing is proved."""
    a, b, headed = roles["a"], roles["b"], roles.table.header_line is not None
    header = [*filter(None, roles.table.names)]
    like_data = {*header} & {*a.labels, *b.labels} or len({*header}) < len(header) == 3
    yield from [{"header": False}] * bool(headed and (like_data or are_numbers(header).any()))
    rest = [c for c in roles.others[:HEAD] if c.name and not header_words(c.name) & _BOOKKEEPING]
    rest = rest or roles.others[:HEAD]
    hinted = [other for other in rest if header_words(other.name) & (_VERDICTS | _SHARES)]
    rest = [*dict.fromkeys([*hinted, *rest])]
    numbers, entrants = [*filter(_holds_numbers, rest)], {*a.labels, *b.labels}
    for column in rest:
        labels = given_labels(column)
        if column not in numbers and (entrants & {*labels} or holds_scores(column)):
            yield naming_columns(winner=column)
            yield from [naming_columns(loser=column)] * (not holds_scores(column))
    pairs = twins(numbers, a, b) if headed else []
    pairs.sort(key=lambda pair: not stem(pair[0], a, b) & _SCORES)
    lone = [column for column in numbers if not any(column in pair for pair in pairs)]
    lone = [column for column in lone if header_words(column.name) & _VERDICTS] or lone
    scores = [column for column in lone if header_words(column.name) & _SCORES]
    for x, y in pairs or itertools.combinations(lone if len(lone) == 2 else scores, 2):
        yield from (naming_columns(score_a=x, score_b=y), naming_columns(score_a=y, score_b=x))
    for column in rest:
        if column in lone and len(scores) < 2:
            as_words = [
                combined(naming_columns(winner=column), answer) for answer in coded(roles, column)
            ]
            as_numbers = [naming_columns(payoff=column), naming_columns(loss=column)]
            as_numbers = as_numbers[: 1 + (roles.owner(column) is not None)]
            few = as_words and len(given_labels(column)) <= 3 and _largest(column) <= 3
            yield from as_words if few else as_numbers + as_words
        elif column not in numbers and not entrants & {*column.labels}:
            few = (
                len(rest) == 1
                or bool(header_words(column.name) & _CHOICES)
                or len(column.labels) <= min(8, len(roles.table) - 1)
            )
            yield from [naming_columns(winner=column)] * few


def coded(roles: Roles, column: Column) -> list[Keywords]:
    """The answers in which a column's few numbers stand for wins, draws and defeats."""
    numbers = written_numbers(texts(labels := given_labels(column)))
    small = len(labels) <= 7 and not (numbers % 0.5).any() and np.abs(numbers).max() <= 10
    return meanings_to_offer(roles, column, labels) if small else []


def _with_draws(roles: Roles) -> Roles:
    """Draws that the outcome's own column cannot show must not count as wins or defeats."""
    a, b, column = roles["a"], roles["b"], roles[roles.outcome]
    numbers = [*filter(_holds_numbers, roles.others[: 4 * HEAD])]
    twin = next((pair for pair in twins([column, *numbers], a, b) if column in pair), [])
    if roles.only_wins and _is_flag(column) and not twin:
        roles = roles.having("payoff", column).having("wins")
    tallies, numeric = roles.outcome == "wins", roles.outcome in SENSES
    # A flag or a rate of wins leaves the rest open: that may be draws, or defeats.
    share = says_percent(column.name) or _largest(column) <= 1
    named = share and bool(header_words(column.name) & _WINS)
    partial = numeric and (named or (_is_flag(column) and not twin))
    stems = {other: stem(other, a, b) - _WINS - _RATES for other in numbers}
    losses = [other for other in twin if other != column]
    losses = losses or [other for other in numbers if stems[other] in ({"loss"}, {"losses"})]
    if losses and (tallies or partial) and "losses" not in roles.columns:
        roles = roles.having("losses", losses[0])
    elif twin and numeric and np.nanstd(_numbers(twin[0]) + _numbers(twin[1])) > 1e-9:
        raise InputError(
            f"Column {quoted(column.title)} is only one side's part of the outcome, as "
            f"{quoted(twin[0].title)} and {quoted(twin[1].title)} do not sum to a constant. "
            f"Leave out --column {roles.outcome}=, or name both with score_a= and score_b=."
        )
    if "draws" in roles.columns:
        return roles
    draws = [other for other in numbers if stems[other] and stems[other] <= TIES]
    draws = [other for other in draws if tallies or partial or (_is_flag(other) and not numeric)]
    if len(draws) == 1:
        return roles.having("draws", *draws)
    if column == a or (partial and _is_flag(column) and "losses" not in roles):
        others = roles.others[:HEAD]
        answers = [naming_columns(draws=other) for other in others if says_draw(other).any()]
        scores = [other for other in numbers if header_words(other.name) & _SCORES and column == a]
        for x, y in itertools.permutations(scores[:6], 2):
            if np.fmin.reduce(_numbers(x) - _numbers(y)) == 0:
                answers.append(naming_columns(score_a=x, score_b=y))
        if answers:
            cause = f"Column {quoted(column.title)} shows no draws, but other columns do."
            raise Question(cause, [*answers, naming_columns(draws=None)])
    return roles


def _with_count(roles: Roles) -> Roles:
    """A row may stand for several battles."""
    counting = [*filter(_may_count, roles.others[: 4 * HEAD])]
    if roles.outcome == "wins":
        return _with_tallies(roles, counting)
    if "count" in roles.reading.columns or ("count" in roles and roles.outcome in SENSES):
        return roles
    keys = [roles[role] for role in ("a", "b", roles.outcome)] + roles.columns["context"]
    kinds = joined(key.levels(allow_empty=True).codes for key in keys)
    distinct = kinds.max() + 1 == len(kinds)
    if "count" in roles and "score_a" in roles:
        scores = roles["score_a"], roles["score_b"]
        if np.allclose(sum(map(_numbers, scores)), _numbers(roles["count"])):
            tallies = roles.without("score_a", "score_b").having("wins", scores[0])
            return tallies.having("losses", scores[1])
    elif "count" in roles and distinct:
        return roles
    wins = [column for column in counting if header_words(column.name) == {"wins"}]
    if wins and roles["a"] == roles[roles.outcome]:
        return roles.having("count", wins[0])
    alone = len(roles.others) == 1 and distinct and roles.outcome != "score_a"
    doubtful = [
        c for c in counting if (alone and _numbers(c).all()) or header_words(c.name) <= _TALLIES
    ]
    if doubtful := [*roles.columns.get("count", ()), *doubtful]:
        raise Question(
            f"Column {quoted(doubtful[0].title)} may count how many battles each row stands for.",
            [naming_columns(count=choice) for choice in (*doubtful, None)],
        )
    return roles


def _with_tallies(roles: Roles, counting: list[Column]) -> Roles:
    """Draws under another name must not count as defeats, or vanish."""
    if "wins" not in roles.reading.columns and (games := [*filter(holds_gains, roles.others)]):
        cause = f"Column {quoted(roles['wins'].title)} may count a row's wins, or those so far."
        raise Question(cause, [naming_columns(winner=games[0]), naming_columns(wins=roles["wins"])])
    parts = [_numbers(roles[role]) for role in ("wins", "losses", "draws") if role in roles]
    rest = _numbers(roles["count"]) - np.nansum(parts, axis=0) if "count" in roles else np.inf
    draws = [column for column in counting if not (_numbers(column) > rest).any()]
    answers = [naming_columns(draws=column) for column in draws]
    if "losses" in roles and "count" in roles:
        if (wrong := np.abs(rest) > 1e-9).any():
            place = roles["count"].place(int(wrong.argmax()))
            cause = f"{place} is not the sum of that row's wins, losses and draws."
            raise Question(cause, [*answers, naming_columns(count=None)])
    elif draws and "draws" not in roles.columns:
        cause = f"Column {quoted(draws[0].title)} may count draws, or something else."
        for role in ("count", "losses") if roles.only_wins else ():
            answers += [naming_columns(**{role: column}) for column in draws]
        raise Question(cause, [*answers, naming_columns(draws=None)])
    return roles


def _numbers(column: Column) -> Floats:
    return written_numbers(column.cells)


def _largest(column: Column) -> float:
    return float(np.fmax.reduce(_numbers(column)))


def _holds_numbers(column: Column) -> bool:
    """Whether most cells are numbers, so that one typo does not hide a column of scores."""
    cells = column.cells[: 20 * HEAD]
    unread = np.isnan(written_numbers(cells.filter(~matches(cells, UNFINISHED))))
    return bool(4 * unread.sum() < len(unread))


def _is_flag(column: Column) -> bool:
    return set(written_numbers(texts(given_labels(column))).tolist()) <= {0, 1}


def _may_count(column: Column) -> bool:
    """Whether it holds whole numbers that are no row numbers, dates or the like."""
    if not column.name or header_words(column.name) & _BOOKKEEPING or not column.numeric:
        return False
    values = _numbers(column)
    numbering = len(values) > 2 and (np.diff(np.sort(values)) == 1).all()
    return bool(values.min() >= 0 and values.any() and not (values % 1).any() and not numbering)
