"""A user's rows, from a file, a data frame or arrays, as a script."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selfplay.classification.script import Script, check_size, zero_one
from selfplay.classification.targets import Quantities, check_labels
from selfplay.common.arrays import Ints, finite_floats
from selfplay.common.errors import InputError, unknown
from selfplay.common.text import counted, quoted, quoted_list
from selfplay.games.rows import coded
from selfplay.games.tables.cells.files import columns_phrase, read_line
from selfplay.games.tables.cells.frames import frame_values
from selfplay.games.tables.cells.missing import NO_NUMBER
from selfplay.games.tables.cells.numbers import Mask, matches, texts
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.cells.sheet import Sheet, are_numbers
from selfplay.games.tables.cells.table import Column, Table
from selfplay.games.tables.layout.header import check_header, table_in
from selfplay.games.tables.layout.summaries import named_as_summaries
from selfplay.games.tables.opening import opened
from selfplay.live.hypotheses import Wanted, axes_of
from selfplay.live.inputs import Inputs, as_array, numbered


class Source(NamedTuple):
    """Where the rows are, and which columns to take."""

    data: Any
    label: Any  # a column, or the labels themselves
    wanted: Wanted
    ignored: Sequence[str]
    reading: Reading


def for_classifying(source: Source) -> Script:
    """Labels are numbered in sorted order, so that the order of the rows changes no class."""
    script, targets, as_given = _load(source, real=False)
    codes = pd.factorize(np.asarray(targets), sort=True)[0]
    labels = np.asarray(as_given)[np.unique(codes, return_index=True)[1]]
    check_labels(len(labels))
    check_size(len(script.x), len(script.features), len(labels))
    return replace(script, losses=zero_one(codes, len(labels)), answers=labels)


def for_regression(source: Source, loss: str, count: int, span: Any) -> Script:
    script, given, _ = _load(source, real=True)
    targets = finite_floats(given, "The target")
    levels = Quantities.of((targets.min(), targets.max()) if span is None else span, count, loss)
    check_size(len(script.x), len(script.features), len(levels.values))
    losses = levels.losses(targets)
    return replace(script, losses=losses, answers=levels.values, loss=loss, unit=levels.unit)


class _Examples(NamedTuple):
    script: Script  # whose losses are still to be chosen
    targets: Any  # of each round, typed as a column is
    as_given: Any  # the same, as a prediction should be spelt


def _load(source: Source, real: bool) -> _Examples:
    if isinstance(source.data, str | os.PathLike):
        path = Path(source.data).expanduser()
        with opened(path, source.reading) as (sheet, _):
            return _from_sheet(sheet, path.name, source, real)
    if source.reading.header is not None or source.reading.separator:
        raise InputError("header and separator say how to read a file. Leave them out here.")
    return _from_frame(source, real)


def _labelled_rows(missing: Mask) -> tuple[Ints, list[str]]:
    """The rows that have a label, and a phrase for the others.

    Those must go before a feature's kind is judged, since they may hold units or remarks.
    """
    if missing.all():
        raise InputError("No row has a label. Is it the right column?")
    unlabelled = int(missing.sum())
    return np.flatnonzero(~missing), [f"{counted(unlabelled, 'row')} with no label"] * bool(
        unlabelled
    )


def _script(names: Sequence[str], columns: Sequence[Any], rows: Ints, notes: list[str]) -> Script:
    x, words = Inputs.of(columns, names, len(rows))
    if worded := [name for name, known in zip(names, words, strict=True) if known]:
        notes = [*notes, f"These features hold text, taken in sorted order: {quoted_list(worded)}."]
    if missing := [names[axis] for axis in np.flatnonzero(np.isnan(x).any(0)).tolist()]:
        notes = [
            *notes,
            f"In these features, a missing value is a value of its own: {quoted_list(missing)}.",
        ]
    return Script(tuple(names), x, x[:, :0], words=words, rows=rows, notes=tuple(notes))


def _from_frame(source: Source, real: bool) -> _Examples:
    frame, labels = _frame_of(source.data), source.label
    if labels is None:
        raise InputError("Give the labels, or the name of their column, after the data.")
    named = [str(labels)] if isinstance(labels, str | int) else []
    for name in [*source.ignored, *named]:
        if name not in frame.columns:
            raise unknown("column", name, frame.columns)
    labels = frame[named[0]] if named else labels
    if np.shape(labels) != (len(frame),) or not len(frame):
        raise InputError(
            f"There are {len(frame):,} rows, and the labels have shape {np.shape(labels)}. "
            "Give at least one row, and one label for each."
        )
    notes: list[str] = []
    typed = partial(frame_values, notes=notes, decimal=source.reading.decimal_mark)
    labels = pd.Series(labels)
    targets = np.asarray(typed(labels, "The label", as_labels=not real))
    rows, left_out = _labelled_rows(np.isnan(coded(pd.Series(targets), "The label")[0]))
    frame = frame.drop(columns=[*source.ignored, *named])
    frame = frame.iloc[rows if left_out else slice(None), axes_of(list(frame), source.wanted)]
    columns = [typed(column, name) for name, column in frame.items()]
    notes += [f"Left out: {phrase}." for phrase in left_out]
    return _Examples(_script(list(frame), columns, rows, notes), targets[rows], labels.iloc[rows])


def _frame_of(data: Any) -> Any:
    if isinstance(data, pd.DataFrame):
        frame = data.rename(columns=str)
        if frame.columns.has_duplicates:
            raise InputError("Two columns of the data have one name. Rename or remove one.")
        return frame
    x = as_array(data, "The data")
    if x.ndim not in (1, 2):
        raise InputError(f"The data has shape {x.shape}. Give a row of features for each round.")
    x = x[:, None] if x.ndim == 1 else x
    return pd.DataFrame(x, columns=numbered(x.shape[1]))


def _from_sheet(sheet: Sheet, name: str, source: Source, real: bool) -> _Examples:
    named = [str(source.label)] if isinstance(source.label, str | int) else []
    expected = [*named, *map(str, source.wanted or ())]
    table = table_in(sheet, expected, source.reading)
    if not named:
        names = quoted_list([column.name for column in table.columns], 50)
        raise InputError(f"Name the column to predict, with --label. The columns are {names}.")
    target = table.column(named[0])
    if source.reading.header is None and named[0].isdecimal():
        check_header(table, target.name == named[0])
    lines, (rows, left_out) = table.lines, _labelled_rows(target.missing)
    if _is_total(table, target, rows[-1]):
        rows, left_out = rows[:-1], [*left_out, f"the total on line {lines[rows[-1]]}"]
    if left_out:
        table = table.only(np.isin(np.arange(len(table)), rows))
        target = table.at(target.index)
    chosen = _features_of(table, target, source)
    targets = target.numbers() if real else target.values(as_labels=True)
    columns = [column.values() for column in chosen]
    notes = [*table.notes, *filter(None, map(_why_text, chosen))]
    script = _script([column.title for column in chosen], columns, rows, notes)
    used = {target, *chosen}
    unused = [column.title for column in table.columns if column not in used]
    left_out = [columns_phrase(unused)] * bool(unused) + table.left_out + left_out
    size = f"{counted(len(rows), 'row')}, {counted(len(chosen), 'feature')}"
    read = read_line(name, size, {"label": [target.title], "features": script.features}, left_out)
    return _Examples(replace(script, lines=lines, read=read), targets, targets)


def _is_total(table: Table, target: Column, last: int) -> bool:
    """Whether the last row is named as a total or a mean, and its label is that of the others."""
    if target.text or not any(named_as_summaries([cell])[0] for cell in table.body.row(last)):
        return False
    *others, final = target.numbers(missing=True)[~target.missing]
    return len(others) > 2 and any(np.isclose(final, [np.sum(others), np.mean(others)], 1e-3))


def _why_text(column: Column) -> str | None:
    """A note on a column that is mostly numbers, since one slip of the pen makes it text."""
    if not column.text or (numbers := are_numbers(column.labels)).mean() <= 0.5:
        return None
    names, codes = column.levels(allow_empty=True)
    row = int((~numbers & ~matches(texts(names), NO_NUMBER))[codes].argmax())
    return f"{column.place(row)} holds {quoted(names[codes[row]])}, so that column is text."


def _features_of(table: Table, target: Column, source: Source) -> list[Column]:
    left_out = {target, *map(table.column, source.ignored)}
    if source.wanted is None:
        # A column with no name is a data frame's index, which may well be sorted by label.
        # Looking a name up refuses one that two columns have.
        return [table.column(c.name) for c in table.columns if c.name and c not in left_out]
    named = {table.column(str(name)) for name in source.wanted}
    if named & left_out:
        raise InputError("A feature cannot also be the label, or be ignored. Name it once.")
    return [column for column in table.columns if column in named]
