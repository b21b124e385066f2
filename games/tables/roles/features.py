"""Which columns of a table with one row per cell are features, and whether they fill a grid."""

import itertools
import math

import numpy as np

from selfplay.common.arrays import Ints
from selfplay.common.text import quoted
from selfplay.games.tables.cells.questions import Question
from selfplay.games.tables.cells.sheet import key_of
from selfplay.games.tables.cells.table import Column
from selfplay.games.tables.roles.axes import codes_of, interval_ends, joined
from selfplay.games.tables.roles.columns import NAMES
from selfplay.games.tables.roles.roles import Roles

MAX_AXES = 30  # of a grid, as an array has at most 64
_SPARSEST = 100  # cells of a grid for each that occurs
_WEIGHTS = {*NAMES["count"], "weight", "weights"}


def with_features(roles: Roles, pairs: Ints) -> tuple[Roles, Ints]:
    """The roles with every feature as a context, and each row's context. `pairs` numbers (a, b)."""
    named = roles.columns["context"]
    others = [] if roles.reading.columns else roles.others
    keys = [codes_of(column) for column in (*named, *roles.columns.get("row", ()))]
    needed = needed_columns(others, joined([pairs, *keys]))
    places = joined([np.zeros_like(pairs), *keys, *map(codes_of, needed)])
    firsts = np.unique(places, return_index=True)[1]

    # A data set has more features than it takes to tell its rows apart.
    extra = [c for c in roles.others if c not in needed and _describes(c, places, firsts)]
    measured = [column for column in extra if not column.text and not _is_id(column, firsts)]
    labelled = all(column.text or _is_id(column, firsts) for column in needed)
    data_set = bool(others) and not named and len(measured) > (labelled and "row" not in roles)
    if "probability" not in roles.columns:
        for column in measured:
            _check_not_weights(column, firsts, data_set, [*named, *needed], extra)
    features = sorted([*named, *needed, *extra * data_set], key=lambda column: column.index)
    if data_set and "row" not in roles:
        ids = [column for column in features if _is_id(column, firsts)]
        features = [column for column in features if column not in ids]
        roles = roles.having("row", *ids)
    return roles.having("context", *features), places


def is_grid(roles: Roles, contexts: int) -> bool:
    """Whether the contexts are the combinations of the features' levels, or else rows."""
    features = roles.columns["context"]
    if "row" in roles and features:
        return False
    if all(interval_ends(column.labels) is not None for column in features):
        return True
    if len(features) > MAX_AXES or any(
        column.missing.any() and (len(features) > 1 or not column.text) for column in features
    ):
        return False
    cells = math.prod(int(codes_of(column).max()) + 1 for column in features)
    # With probabilities, a grid may leave out combinations that never occur.
    return cells <= contexts * (_SPARSEST if "probability" in roles else 1)


def needed_columns(others: list[Column], known: Ints) -> list[Column]:
    """The columns without which two rows would be one cell."""
    codes = {column: column.levels(allow_empty=True).codes for column in others}
    if known.max() > 0:  # then a context takes several rows, and a row number is none
        codes = {
            column: levels for column, levels in codes.items() if levels.max() + 1 < len(levels)
        }
    # Those most like remarks are the first to go.
    order = sorted(codes, key=lambda c: (c.filled.all(), not c.numeric, -c.index))
    later = [*itertools.accumulate((codes[c] for c in order[::-1]), _join, initial=known)][::-1]
    needed, kept = [], known
    for column, rest in zip(order, later[1:], strict=True):
        if _join(kept, rest).max() < later[0].max():
            needed.append(column)
            kept = _join(kept, codes[column])
    return needed


def _join(first: Ints, second: Ints) -> Ints:
    return joined([first, second])


def _describes(column: Column, places: Ints, firsts: Ints) -> bool:
    """Whether the column has one value for each context, and not the same for all."""
    names, codes = column.levels(allow_empty=True)
    if not column.text and "" in names:  # a probability may stand in only one row of its context
        values = column.numbers(missing=True)
        given = ~np.isnan(values)
        return len(np.unique(values[given])) > 1 and (
            joined([places[given], codes[given]]).max() == joined([places[given]]).max()
        )
    return len(names) > 1 and bool((codes == codes[firsts][places]).all())


def _is_id(column: Column, firsts: Ints) -> bool:
    """Whether the column only names or numbers the contexts."""
    if len(column.labels) < len(firsts) or column.missing.any():
        return False
    if column.text or not column.name or key_of(column.name).endswith("id"):
        return len(firsts) > 2 or not column.text
    return bool((np.diff(np.sort(column.numbers()[firsts])) == 1).all())


def _check_not_weights(
    column: Column, firsts: Ints, is_feature: bool, needed: list[Column], extra: list[Column]
) -> None:
    """To take equal probabilities because of a column's name would give a wrong V."""
    values = column.numbers(missing=True)
    total = np.nansum(values[firsts])
    sums_up = min(abs(total - 1), abs(total / 100 - 1)) <= 0.01 + 1e-9
    if np.nanmin(values) >= 0 and (not is_feature or sums_up or key_of(column.name) in _WEIGHTS):
        rest = [other.handle for other in (*needed, *extra * is_feature) if other != column]
        raise Question(
            f"Column {quoted(column.title)} has one number for each context. Those may be the "
            "contexts' probabilities, a feature, or neither.",
            [
                {"columns": {"probability": handle, "context": rest + more}}
                for handle, more in ((column.handle, []), ("", [column.handle]), ("", []))
            ],
        )
