"""A game as a CSV or TSV table with one row per cell."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.text import exact, quoted
from selfplay.games.contexts import Contexts, Feature
from selfplay.games.game import Game
from selfplay.games.tables.cells.labels import label_numbers, spelling_keys
from selfplay.games.tables.cells.numbers import PLAIN
from selfplay.games.tables.cells.sheet import Sheet, as_cell, as_label
from selfplay.games.tables.cells.table import Table
from selfplay.games.tables.roles.axes import interval_ends
from selfplay.games.tables.roles.columns import is_context


def losses(game: Game) -> list[str]:
    """What a table drops. It refuses a game that would read back with another value."""
    if any(len(view.seen) < len(game.grid.features) for view in game.views):
        raise InputError(
            "A table cannot say that a player sees only some features, so V would change. "
            "Write .json, .npz or .efg."
        )
    lost = ["A table holds no name, source or notes."] if game.source or game.notes else []
    for feature in game.grid.features:
        if feature.labels:
            check = _grid_losses if game.grid.is_product else _row_losses
            lost += check(list(feature.labels))
    return lost + _name_losses(list(game.actions_a)) + _name_losses(list(game.actions_b))


def _name_losses(labels: list[str]) -> list[str]:
    read = [as_label(as_cell(label)) for label in labels]
    numbers = label_numbers(read)
    if "" in read or len(set(spelling_keys(read, ignore_case=False))) < len(labels):
        raise _not_distinct(labels)
    lost = [f"The names {_some(labels)} will read back as {_some(read)}."] * (read != labels)
    if numbers is not None and (np.diff(numbers) < 0).any():
        lost.append(f"The names {_some(labels)} will read back as numbers, in their order.")
    return lost


def _grid_losses(labels: list[str]) -> list[str]:
    lost = _name_losses(labels)
    if label_numbers(labels) is not None and not all(re.fullmatch(PLAIN, x) for x in labels):
        lost.append(f"The labels {_some(labels)} may read back as plain numbers.")
    if interval_ends(labels) is not None:
        raise InputError(
            f"The labels {_some(labels)} would read back as the bins of a continuous "
            "context. Rename them, or write .json or .npz."
        )
    return lost


def _row_losses(labels: list[str]) -> list[str]:
    """Read one text feature back, to see what becomes of it."""
    sheet = Sheet.of(enumerate(["row", as_cell(label)] for label in labels))
    column = Table(sheet, ["row", "feature"], None).column("feature")
    read = column.values().tolist()
    if column.missing.any() or len(set(read)) < len(labels):
        raise _not_distinct(labels)
    if not column.text:
        return [f"The labels {_some(labels)} will read back as numbers."]
    changed = sorted(read) != labels
    return [f"The labels {_some(labels)} will read back as {_some(sorted(read))}."] * changed


def _not_distinct(labels: list[str]) -> InputError:
    return InputError(
        f"A table cannot hold the names {_some(labels)}: one is empty, or two would read "
        "back as one. Rename them, or write .json or .npz."
    )


def lines(game: Game, separator: str) -> Iterator[str]:
    joined = partial(_joined, separator)
    grid, features = game.grid, game.grid.features
    names = [*map(_column_name, features), *["probability"] * bool(grid.shape), "a", "b"]
    levels = [[*map(joined, _labels(feature))] for feature in features]
    contexts: Iterable[Iterable[str]] = itertools.product(*levels)
    if not grid.is_product:  # two rows may have the same features
        names.insert(0, "row id")
        contexts = (
            (
                joined(str(place)),
                *(level_names[i] for level_names, i in zip(levels, row, strict=True)),
            )
            for place, row in enumerate(grid.levels, start=1)
        )
    mark = "\ufeff" * _beyond_ascii(game)
    yield f"{mark}{joined(*names)}{game.sense}\n"
    rows, columns = ([*map(joined, names)] for names in (game.actions_a, game.actions_b))
    for context, p, loss in zip(contexts, game.probs.ravel().tolist(), game.flat_loss, strict=True):
        start = "".join(context) + (f"{p!r}{separator}" if grid.shape else "")
        for a, values in zip(rows, game.in_own_sense(loss), strict=True):
            cells = zip(columns, values.tolist(), strict=True)
            yield "".join([f"{start}{a}{b}{value!r}\n" for b, value in cells])


def strategy_lines(contexts: Contexts, strategy: Floats, actions: Sequence[str]) -> Iterator[str]:
    """A row for each context, with its features and the probability of each action."""
    names, labels = [f.name for f in contexts.features], [*map(_labels, contexts.features)]
    if not all(map(str.isascii, itertools.chain(names, actions, *labels))):
        yield "\ufeff"
    rows = (
        [level_names[i] for level_names, i in zip(labels, row, strict=True)]
        for row in contexts.levels.tolist()
    )
    yield from probability_lines(names, rows, strategy, actions)


def probability_lines(
    names: Sequence[str], rows: Iterable[Sequence[str]], chances: Floats, actions: Sequence[str]
) -> Iterator[str]:
    yield _joined(",", *names, *actions)[:-1] + "\n"
    for row, mix in zip(rows, chances, strict=True):
        yield _joined(",", *row) + ",".join(map(exact, mix.tolist())) + "\n"


def frame_lines(frame: Any, header: bool) -> Iterator[str]:
    """A data frame, whose text stays text in a spreadsheet."""
    texts = frame.select_dtypes(exclude="number")
    inert = {
        name: column.map({text: as_cell(text) for text in column.unique()})
        for name, column in texts.items()
    }
    yield frame.assign(**inert).to_csv(index=False, header=header, lineterminator="\n")


def _joined(separator: str, *labels: str) -> str:
    return "".join(_quote(as_cell(label)) + separator for label in labels)


def _beyond_ascii(game: Game) -> bool:
    """Excel takes a file for UTF-8 only if it starts with a byte-order mark."""
    names = [name for f in game.grid.features for name in (f.name, *f.labels)]
    return not all(map(str.isascii, [*names, *game.actions_a, *game.actions_b]))


def _quote(cell: str) -> str:
    """Quote for every separator, as a spreadsheet may split at another than ours."""
    return '"' + cell.replace('"', '""') + '"' if set(cell) & set(',;\t"\r\n') else cell


def _column_name(feature: Feature) -> str:
    plain = is_context(feature.name) and ":" not in feature.name
    return feature.name if plain else f"context: {feature.name}"


def _labels(feature: Feature) -> list[str]:
    """The text of each level. A missing value is an empty cell."""
    if feature.edges is not None:
        return [f"[{low!r}, {high!r})" for low, high in itertools.pairwise(feature.edges.tolist())]
    numbers = map(exact, feature.coordinates[feature.has_missing :].tolist())
    return [""] * feature.has_missing + list(feature.labels or numbers)


def _some(labels: list[str]) -> str:
    return ", ".join(map(quoted, labels[:4])) + (", …" if len(labels) > 4 else "")
