"""The cells of a pandas data frame, so that it is read just as its CSV file would be."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from selfplay.common.errors import InputError
from selfplay.games.tables.cells.numbers import texts
from selfplay.games.tables.cells.sheet import Sheet, check_cell_count
from selfplay.games.tables.cells.table import Column, Table


def frame_sheet(frame: Any) -> Sheet:
    """The index comes first, unless it only counts the rows."""
    if frame.empty or frame.columns.nlevels > 1:
        raise InputError("A data frame needs some rows, and one level of names for its columns.")
    check_cell_count(frame.size)
    index = frame.index
    indexed = not (isinstance(index, pd.RangeIndex) and index.name is None)
    levels = [index.get_level_values(level) for level in range(index.nlevels)] if indexed else []
    named = [("" if level.name is None else level.name, level) for level in levels]
    parts = []
    for name, values in (*named, *frame.items()):
        parts += [_as_text(pd.Series([str(name)], dtype=object)), _as_text(values)]
    width, height = len(parts) // 2, len(frame) + 1
    by_row = np.arange(width * height).reshape(width, height).T.ravel()
    ends = np.arange(height + 1) * width
    rows = pa.ListArray.from_arrays(ends, pa.concat_arrays(parts).take(by_row))
    columns = enumerate((values for _, values in frame.items()), start=len(named))
    categories = {index: values for index, values in columns if values.dtype == "category"}
    lines = np.arange(height) + 1
    return Sheet(pa.chunked_array([rows]), lines, indexed=indexed, categories=categories)


def _as_text(values: Any) -> Any:
    """Bytes and broken characters are escaped: they may be in a column that nobody uses."""
    try:
        return texts(values.astype("string").fillna("").to_numpy(object))
    except (UnicodeError, pa.ArrowException):
        cells = (
            "" if absent else str(value)
            for value, absent in zip(values, values.isna(), strict=True)
        )
        return texts([cell.encode(errors="backslashreplace").decode() for cell in cells])


def frame_values(
    series: Any, name: str, notes: list[str], decimal: str | None = None, as_labels: bool = False
) -> Any:
    """`Column.values` for one column of a frame. Numbers need not be written out and read back."""
    kind = pd.api.types.infer_dtype(series, skipna=True)
    if kind == "boolean":
        return series.astype("Float64")
    if kind not in ("string", "mixed", "mixed-integer"):
        return series
    sheet = frame_sheet(pd.DataFrame({name: series.to_numpy()}))
    table = Table(replace(sheet[1:], decimal=decimal), [name], header_line=1)
    table.notes = notes
    return Column(table, 0, name).values(as_labels)
