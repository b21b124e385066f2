"""A game as a table with one row per cell."""

import math
from typing import Any

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.common.text import counted, plural, quoted, quoted_list
from selfplay.games.contexts import distinct_names
from selfplay.games.game import Game
from selfplay.games.tables.cells.questions import Question
from selfplay.games.tables.cells.table import Column
from selfplay.games.tables.layout.charts import fill_diagonal, pool, says_percent
from selfplay.games.tables.layout.summaries import summary_entrants, summary_labels
from selfplay.games.tables.roles.axes import Axis, Layout, action_axes, context_axis, joined
from selfplay.games.tables.roles.features import is_grid, needed_columns, with_features
from selfplay.games.tables.roles.outcomes import outcomes_of
from selfplay.games.tables.roles.roles import Roles, feature_name

_MOST_LABELS = 1000  # of a column in which people add a total


def from_table(given: Roles, name: str, title: str) -> Game:
    a, b = action_axes(given)
    roles, places = with_features(given, joined([a.codes, b.codes]))
    as_grid = is_grid(roles, int(places.max()) + 1)
    layout, fields, notes = _grid(roles, a, b) if as_grid else _rows(roles, a, b, places)
    cells = layout.cells()
    tensor = _tensor(roles, layout, cells)
    if (fewer := without_summaries(given, layout, tensor)) is not None:
        return from_table(fewer, name, title)
    probs = None
    if "probability" in roles:
        contexts = cells // math.prod(layout.shape[-2:])
        probs = _probabilities(roles["probability"], contexts, layout.shape[:-2])

    # A combination of features may be left out if the probabilities show that it never occurs.
    occurs = np.asarray(~np.isnan(tensor).all(axis=(-2, -1)) | (probs is None))
    tensor[occurs], fields["actions_b"], filled = _completed(tensor, occurs, roles, layout)
    if absent := int((~occurs).sum()):
        tensor[~occurs] = np.nanmin(tensor)
        notes.append(f"Combinations of features with no rows ({absent:,}) have probability 0.")

    size = f"{len(a.labels):,} × {len(b.labels):,} {plural(roles.sense)}"
    if layout.contexts:
        kind = "equally likely " * (probs is None) + ("context" if as_grid else "row")
        size += f" in each of {counted(int(occurs.sum()), kind)}"
    notes = [roles.line(title, size), *roles.table.notes, *filled, *notes]
    fields[roles.sense] = tensor
    return Game(**fields, probs=probs, name=name, notes=notes)


def without_summaries(roles: Roles, layout: Layout, tensor: Floats | None = None) -> Roles | None:
    """The table without the rows of one label such as "All", or None if there are none."""
    drop = roles.reading.summaries == "drop"
    for index, axis in enumerate(layout.axes):
        if roles.reading.summaries == "keep" or axis.ordered or len(axis.labels) > _MOST_LABELS:
            continue
        is_action = index >= len(layout.contexts)
        if is_action and roles.reading.symmetric:
            out = summary_entrants(axis.labels, drop)
        elif tensor is not None:
            lines = np.moveaxis(tensor, index, 0).reshape(len(axis.labels), -1)
            out = summary_labels(lines, axis.labels, drop)
        else:
            continue
        if out[axis.codes].any():
            fewer = roles.only(~out[axis.codes])
            names = quoted_list(np.array(axis.labels)[out].tolist())
            fewer.table.left_out.append(f"the summary {names} in column {quoted(axis.name)}")
            return fewer
    return None


def _grid(roles: Roles, a: Axis, b: Axis) -> tuple[Layout, dict[str, Any], list[str]]:
    columns = roles.columns["context"] or roles.columns.get("row", [])
    contexts = [context_axis(column) for column in columns]
    shuffled = [i for i, axis in enumerate(contexts) if _is_shuffled(axis, [*contexts, a, b])]
    for i in shuffled:
        contexts[i] = contexts[i].in_natural_order()
    layout = Layout(contexts, a, b)
    notes = [contexts[i].order_note() for i in shuffled if len(contexts[i].labels) > 2]
    return layout, layout.fields(), notes


def _rows(roles: Roles, a: Axis, b: Axis, places: Ints) -> tuple[Layout, dict[str, Any], list[str]]:
    firsts = np.unique(places, return_index=True)[1]
    rows = Axis("row", [f"from line {line}" for line in roles.table.lines[firsts]], places)
    features = roles.columns["context"]
    names = distinct_names([*map(feature_name, features)], len(features), "The header")
    x = {name: column.values()[firsts] for name, column in zip(names, features, strict=True)}
    return Layout([rows], a, b), {"x": x, "actions_a": a.labels, "actions_b": b.labels}, []


def _clash(values: Floats, places: Ints, size: int) -> tuple[Floats, tuple[int, int] | None]:
    """Each place's value, NaN if it has none, and two rows that disagree about one."""
    given = ~np.isnan(values)
    filled = np.full(size, np.nan)
    filled[places[given]] = values[given]
    differs = given & (filled[places] != values)
    if not differs.any():
        return filled, None
    row = int(differs.argmax())
    other = int((given & (places == places[row]) & (values != values[row])).argmax())
    return filled, (min(row, other), max(row, other))


def _tensor(roles: Roles, layout: Layout, cells: Ints) -> Floats:
    outcomes = outcomes_of(roles)
    tensor, rows = _clash(outcomes, cells, math.prod(layout.shape))
    if rows:
        lines, values = roles.table.lines[list(rows)], outcomes[list(rows)]
        needed = needed_columns(roles.others, cells)
        contexts = {"context": [column.handle for column in (*roles.columns["context"], *needed)]}
        raise Question(
            f"Lines {lines[0]} and {lines[1]} give the entry {layout.describe(cells[rows[0]])} two "
            f"values, {values[0]:.15g} and {values[1]:.15g}. Keep one, unless another column is a "
            "context or each row is one observed play.",
            [{"columns": contexts}] * bool(needed) + [{"log": True}],
        )
    return tensor.reshape(layout.shape)


def _probabilities(column: Column, places: Ints, shape: tuple[int, ...]) -> Floats:
    """One row of each context must give its probability. A context without rows has 0."""
    values = column.numbers(missing=True)
    probs, rows = _clash(values, places, math.prod(shape))
    if rows:
        lines = column.table.lines
        raise InputError(
            f"Lines {lines[rows[0]]} and {lines[rows[1]]} give one context two probabilities, "
            f"{values[rows[0]]:.15g} and {values[rows[1]]:.15g}. Keep one, or add the column "
            "that tells their contexts apart."
        )
    for wrong, cause in ((np.isnan(probs[places]), "empty"), (values < 0, "negative")):
        if wrong.any():
            place = column.place(int(wrong.argmax()))
            raise InputError(f"{place} is {cause}. Give the probability of that row's context.")
    in_percent = "%" in column.name and np.nansum(probs) > 2  # and the cells have no % themselves
    return np.nan_to_num(probs).reshape(shape) / (100 if in_percent else 1)


def _completed(
    tensor: Floats, occurs: np.ndarray, roles: Roles, layout: Layout
) -> tuple[Floats, list[str], list[str]]:
    """The contexts that occur, with a chart's cells filled in; B's actions; and notes."""
    given, a, b = tensor[occurs], layout.a.labels, layout.b.labels
    if roles.reading.symmetric:
        total = 1 if roles.in_wins else roles.reading.total
        pooled, note = pool(given, a, total, says_percent(roles[roles.outcome].name))
        return pooled, a, [note]
    if not np.isnan(given).any():
        return given, b, []
    if set(a) == set(b):
        chart = given[..., np.argsort(b)[np.argsort(np.argsort(a))]]
        mirrors_only = np.isnan(chart[..., np.eye(len(a), dtype=bool)]).all()
        if mirrors_only and (notes := fill_diagonal(chart, a)) is not None:
            return chart, a, notes
    for column in (*roles.columns["context"], roles["a"], roles["b"]):
        column.check_spelling(column.levels(allow_empty=True))
    missing = np.isnan(tensor) & occurs[..., None, None]
    others = f" and {missing.sum() - 1:,} more" if missing.sum() > 1 else ""
    pooled_too = bool(set(a) & set(b)) and not roles.reading.symmetric
    raise Question(
        f"The entry {layout.describe(int(missing.argmax()))} is missing{others}. Give a row for "
        f"every pair of actions in every context{', or pool the seats' * pooled_too}.",
        [{"symmetric": True}] * pooled_too,
    )


def _is_shuffled(axis: Axis, every: list[Axis]) -> bool:
    """Whether the rows list these labels in no one order."""
    if axis.ordered:
        return False
    rest = joined(other.codes for other in every if other is not axis)
    order = rest.argsort(kind="stable")
    return bool(((np.diff(rest[order]) == 0) & (np.diff(axis.codes[order]) < 0)).any())
