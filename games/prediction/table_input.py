"""A predictor's probabilities for the rows of a file."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError, unknown
from selfplay.common.text import counted, listed, quoted_list
from selfplay.games.prediction.inputs import Input, frame_with
from selfplay.games.prediction.predictor import Predictor
from selfplay.games.tables.cells.missing import NO_NUMBER
from selfplay.games.tables.cells.numbers import matches
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.cells.sheet import as_label
from selfplay.games.tables.cells.table import Column
from selfplay.games.tables.layout.header import table_in
from selfplay.games.tables.opening import opened


def predict_table(
    model: Predictor, path: Path, reading: Reading
) -> tuple[list[int], Floats, list[str]]:
    """Each row's line in the file, its probabilities, and notes on how the file was read."""
    with opened(path, reading) as (sheet, reading):
        table = table_in(sheet, model.features, reading)
        if reading.header is False:
            unnamed = frame_with(
                [table.columns], model.features, [feature.name for feature in model.inputs]
            )
            columns = [unnamed[name][0] for name in model.features]
        else:
            columns = [table.find(name) for name in model.features]
        values, notes = {}, []
        for axis, column in zip(model.seen, columns, strict=True):
            feature = model.inputs[axis]
            if column is None:
                raise unknown("column", feature.name, [column.name for column in table.columns])
            values[feature.name] = _values(feature, column)
            if feature.labels and (new := _new_labels(feature, values[feature.name])):
                notes.append(
                    f"{feature.name} has labels that the game did not: {quoted_list(new)}."
                )
        rows = pd.DataFrame(values, index=table.lines)
        chances = model.predict_proba(rows)
    if lines := rows.index[rows.isna().any(axis=1)].tolist():
        notes.append(
            f"A value is missing on {counted(len(lines), 'line')}, first on line {lines[0]}."
        )
    notes += [f"Left out {listed(table.left_out)}."] * bool(table.left_out)
    return table.lines.tolist(), chances, table.notes + notes


def _values(feature: Input, column: Column) -> Any:
    """Its type is the feature's, and not what these few rows suggest."""
    if feature.labels is None:
        return column.table.body.numbers(
            column.cells, column.place, matches(column.cells, NO_NUMBER)
        )
    names, codes = column.levels(allow_empty=True)
    read_as = defaultdict(list)
    for label in feature.labels:
        read_as[as_label(label)].append(label)
    for alike in (read_as[name] for name in names if read_as[name][1:]):
        raise InputError(
            f"{feature.name} has the labels {quoted_list(alike)}, which cannot be distinguished "
            "when read from a file. Rename one and export again, or give a data frame to "
            "predict_proba."
        )
    return np.array([name or None for name in names], object)[codes]


def _new_labels(feature: Input, values: Any) -> list[str]:
    labels = pd.Series(values).dropna().drop_duplicates()
    return list(labels[feature.coded(labels) == feature.size])
