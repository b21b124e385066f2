"""A log with one row per observed play: which plays count, and which columns are contexts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.common.text import counted, plural, quoted
from selfplay.games.logs.side_rows import Rows, mirrors_in, once_each
from selfplay.games.tables.cells.files import columns_phrase
from selfplay.games.tables.cells.labels import united
from selfplay.games.tables.cells.missing import NEVER_A_NAME, SELDOM_A_NAME
from selfplay.games.tables.cells.numbers import Mask, matches, texts
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.cells.questions import Meaning, Question
from selfplay.games.tables.cells.sheet import Sheet, key_of
from selfplay.games.tables.cells.table import Column
from selfplay.games.tables.kinds import roles_in
from selfplay.games.tables.layout.charts import fitting_total, pooling_note, says_percent
from selfplay.games.tables.roles.axes import Layout, action_axes, context_axis, joined
from selfplay.games.tables.roles.columns import NAMES
from selfplay.games.tables.roles.features import MAX_AXES
from selfplay.games.tables.roles.forms import coded
from selfplay.games.tables.roles.outcomes import counts_of, missing_numbers, outcomes_of
from selfplay.games.tables.roles.roles import Roles, naming_columns

_REMARKS = {"", "id", "date", "timestamp", "note", "notes", "comment", "comments", "remarks"}
_TALLIES = {*NAMES["count"], "times", "occurrences"}
_BYE = r"(?i)[-(\[*]* ?bye ?[-)\]*]*"


class Log(NamedTuple):
    layout: Layout
    cells: Ints  # of each play
    outcomes: Floats
    sense: str
    total: float | None  # what opponents' results sum to, if the seats are to be pooled
    notes: list[str]  # the first says what was read

    def meaning(self) -> Meaning:
        return self.notes[0], (self.notes[0], self.outcomes.tobytes(), self.total)


def read_log(sheet: Sheet, reading: Reading, title: str) -> Log:
    roles = roles_in(sheet, reading)
    lines = len(roles.table)
    _check_one_play_a_row(roles)
    roles, outcomes = played(_with_contexts(*played(roles, contexts=False)))
    layout = layout_of(roles)
    cells, total, skipped = layout.cells(), None, lines - len(outcomes)
    if reading.symmetric:
        total = total_of(roles, layout, outcomes)
        roles.table.notes.append(pooling_note(total))
        seats, leads = (layout.a.codes, layout.b.codes), outcomes - total / 2
        rows = Rows(cells // layout.shape[-1] ** 2, *seats, leads, np.ones(len(cells)))
        kept = once_each(rows, mirrors_in(roles, rows), reading.rows)
        cells, outcomes = cells[kept], outcomes[kept]
    a, b = layout.shape[-2:]
    size = f"{counted(len(cells), 'play')}, for {a:,} × {b:,} {plural(roles.sense)}"
    line = roles.line(title, size, *incomplete_phrase(skipped, "play"))
    return Log(layout, cells, outcomes, roles.sense, total, [line, *roles.table.notes])


def played(roles: Roles, contexts: bool = True) -> tuple[Roles, Floats]:
    """The rows with both actions, a result and, with `contexts`, every feature; and the results."""
    features = (column.missing for column in roles.columns["context"] * contexts)
    missing = np.any([missing_numbers(roles), *(_unknown(roles, s) for s in "ab"), *features], 0)
    whole = _without(roles, missing)
    outcomes = outcomes_of(whole)
    return _without(whole, np.isnan(outcomes)), outcomes[~np.isnan(outcomes)]


def _without(roles: Roles, missing: Mask) -> Roles:
    if missing.all():
        raise InputError("No row is complete: each lacks an action, a context or the outcome.")
    return roles.only(~missing) if missing.any() else roles


def _unknown(roles: Roles, seat: str) -> Mask:
    """The rows that do not give a player's action.

    NA may be an action. It stands for a missing value if it is rare, or if it does so among the
    outcomes too. A bye is no opponent.
    """
    if roles.table.from_league:
        return ~roles[seat].filled
    names, codes = roles[seat].levels(allow_empty=True)
    cells, counts = texts(names), np.bincount(codes)
    rare = 4 * counts < np.median(counts[counts >= counts.mean()])
    outcome = roles[roles.outcome]
    as_outcome = np.isin(
        names, [] if outcome.text else outcome.cells.filter(outcome.missing).unique()
    )
    marks = matches(cells, NEVER_A_NAME) | matches(cells, SELDOM_A_NAME) & (rare | as_outcome)
    marks |= matches(cells, _BYE) & roles.reading.symmetric
    return np.asarray(roles[seat].missing | marks[codes])


def incomplete_phrase(count: int, thing: str) -> list[str]:
    return [f"{counted(count, thing)} with a missing value"] if count else []


def layout_of(roles: Roles) -> Layout:
    """The tensor's axes, in an order that does not depend on the order of the rows."""
    contexts = [context_axis(column, merge=True) for column in roles.columns["context"]]
    *features, a, b = (axis.in_natural_order() for axis in (*contexts, *action_axes(roles, True)))
    return Layout(features, a, b)


def total_of(roles: Roles, layout: Layout, outcomes: Floats) -> float:
    if roles.in_wins:
        return 1.0
    if roles.reading.total is not None:
        return roles.reading.total
    column = roles[roles.outcome]
    others = coded(roles, column)
    if not roles.reading.columns.keys() & {"payoff", "loss"} and not (outcomes % 1).any():
        others.append(naming_columns(wins=column))
    return fitting_total(
        layout.cells(), layout.shape[-1], outcomes, says_percent(column.name), others
    )


def _check_one_play_a_row(roles: Roles) -> None:
    if "probability" in roles:
        raise InputError(
            f"A log has no column {quoted(roles['probability'].name)}: the rows are counted. "
            "Remove it, or leave out --log if each row is one entry of the game."
        )
    if (counts := counts_of(roles)) is not None and counts.max() == 1:
        return  # as with a flag for each side
    unnamed = [] if "count" in roles.reading.columns else roles.others
    tallies = [column for column in unnamed if key_of(column.name) in _TALLIES]
    for column in (*tallies, *(roles[role] for role in ("count", "wins") if role in roles)):
        if column.numeric and (np.diff(np.sort(column.numbers())) != 1).any():  # else it numbers
            raise Question(
                f"Column {quoted(column.name)} seems to count plays, but each row of a log is one "
                "play. Repeat each row that many times and remove it, unless it is not a count.",
                [naming_columns(count=None)],
            )


def _with_contexts(roles: Roles, outcomes: Floats) -> Roles:
    """The contexts are the columns named so or, if no column was named, all that may be."""
    pairs = joined(roles[seat].levels().codes for seat in "ab")
    for column in roles.columns["context"]:
        if _determines_outcome(column, outcomes) and len(outcomes) > len(column.labels) + 10:
            cause = (
                f"Column {quoted(column.title)} gives away the outcome, so the players cannot have "
                "seen it before they chose. Leave it out of --column context=NAME."
            )
            raise _which_contexts(
                cause, [context for context in roles.columns["context"] if context != column]
            )
    if "context" in roles or roles.reading.columns or roles.reading.symmetric:
        return roles
    if len(roles.others) > MAX_AXES:
        cause = f"The log has {len(roles.others)} columns that may be contexts, and the limit is"
        raise _which_contexts(f"{cause} {MAX_AXES}.", [])
    contexts, doubtful = [], []
    for column in roles.others:
        if _is_remark(column):
            continue
        if _determines_outcome(column, outcomes) or _follows_actions(column, roles, pairs):
            note = f"Column {quoted(column.title)} tells how a play went, so it is no context."
            roles.table.notes.append(note)
        elif _leaks_outcome(column, outcomes, pairs):
            doubtful.append(column)
        else:
            contexts.append(column)
    if doubtful:
        cause = (
            f"Column {quoted(doubtful[0].title)} may be a context, or may reveal part of the "
            "outcome."
        )
        raise _which_contexts(cause, contexts, [*contexts, *doubtful])
    _check_not_bookkeeping(contexts, pairs)
    return roles.having("context", *contexts)


def _which_contexts(cause: str, *choices: Sequence[Column]) -> Question:
    names = dict.fromkeys(tuple(column.handle for column in choice) for choice in (*choices, []))
    return Question(cause, [{"columns": {"context": [*handles]}} for handles in names])


def _check_not_bookkeeping(contexts: list[Column], pairs: Ints) -> None:
    """Question a context, such as a date or an ID, that splits the log into many tiny parts."""
    parts = joined([np.zeros_like(pairs), *(c.levels(allow_empty=True).codes for c in contexts)])
    count = int(parts.max()) + 1
    if count > 10 and joined([parts, pairs]).max() + 1 < 0.95 * count * (pairs.max() + 1):
        raise _which_contexts(
            f"Taken as side information, {columns_phrase([c.title for c in contexts])} would give "
            f"{count:,} contexts, and leave many entries with no data. Say what the players saw, "
            "and group a measurement into intervals such as [0, 10).",
            *([column] for column in contexts if len(column.labels) <= 10),
        )


def _is_remark(column: Column) -> bool:
    if key_of(column.name) in _REMARKS or column.missing.mean() > 0.5:
        return True
    if len(column.labels) < len(column.table):
        return False
    return not column.numeric or bool((column.numbers() % 1 == 0).all())  # else a measurement


def _ranges(codes: Ints, values: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest value for each code."""
    low, high = np.full(codes.max() + 1, np.inf), np.full(codes.max() + 1, -np.inf)
    np.minimum.at(low, codes, values)
    np.maximum.at(high, codes, values)
    return low, high


def _determines_outcome(column: Column, outcomes: Floats) -> bool:
    """Whether the column determines the outcome, and not just because its values are rare."""
    low, high = _ranges(column.levels(allow_empty=True).codes, outcomes)
    return bool(2 * len(low) <= len(outcomes) and np.ptp(outcomes) > 0 and (low == high).all())


def _follows_actions(column: Column, roles: Roles, pairs: Ints) -> bool:
    """Whether the column depends on the actions: they determine it, or it names one of them."""
    levels = column.levels(allow_empty=True)
    if len(levels.names) < 2 or len(pairs) < pairs.max() + 10:
        return False
    a, b, codes = np.split(
        united(united(roles["a"].levels(), roles["b"].levels()), levels).codes, 3
    )
    names_one = ((codes == a) | (codes == b))[a != b]
    several = len(roles["a"].labels) > 2 or len(levels.names) > 2  # of two, anything names one
    return joined([pairs, codes]).max() == pairs.max() or (
        several and names_one.sum() > 10 and names_one.all()
    )


def _leaks_outcome(column: Column, outcomes: Floats, pairs: Ints) -> bool:
    """Whether the column predicts a random outcome too well to be known before the play."""
    codes = column.levels(allow_empty=True).codes
    low, high = _ranges(codes, outcomes)
    cell_low, cell_high = _ranges(joined([pairs, codes]), outcomes)
    if len(low) < 2 or len(outcomes) < 10 * len(low) or (cell_low == cell_high).all():
        return False
    means = np.bincount(codes, outcomes) / np.bincount(codes)
    if len(np.unique(outcomes)) < 4 and np.var(outcomes - means[codes]) < np.var(outcomes) / 4:
        return True  # it repeats wins and defeats, with a few slips
    order = low.argsort()
    between = low[order][1:] - high[order][:-1]
    if 0 < between.min() <= (high - low).max():
        return True  # it cuts the outcomes into bands, as "won" does a score
    alike = joined([pairs, np.unique(outcomes, return_inverse=True)[1]])
    chances = np.bincount(alike)[alike] / np.bincount(pairs)[pairs]
    surprise = -np.bincount(codes, np.log(chances))  # of one outcome throughout, by chance
    several = np.bincount(codes) > 5
    return bool((surprise[(low == high) & several] > np.log(1e5 * len(low))).any())
