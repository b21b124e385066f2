"""Inputs as users give them, with numbers, words and missing values, turned into arrays of floats.

A word becomes its code, counted from 0 within its feature, and a missing value becomes NaN.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, check_entries
from selfplay.common.errors import InputError
from selfplay.games.rows import coded

Words = tuple[str, ...]  # of one feature, in the order of their codes; none if it holds numbers


def numbered(count: int) -> tuple[str, ...]:
    """Names for features that have none."""
    return tuple(f"x{axis}" for axis in range(count))


def number_of(value: Any) -> float | None:
    """The number that a value is or spells, NaN if it is missing, or None for a word."""
    if isinstance(value, str):
        from selfplay.games.tables.cells.numbers import number_in  # pyarrow is slow to import

        return number_in(value)
    try:
        return float(value)
    except OverflowError:
        return math.inf
    except (TypeError, ValueError):
        return math.nan if value is None or str(value) in ("<NA>", "NaT") else None


class Inputs(NamedTuple):
    x: Floats  # [row, feature]
    words: tuple[Words, ...]

    @classmethod
    def of(cls, columns: Sequence[Any], names: Sequence[str], rows: int) -> "Inputs":
        """From columns that have their types, as `Column.values` gives them."""
        import pandas as pd  # slow to import

        check_entries(rows * len(columns), "The data")
        series = (
            column if isinstance(column, pd.Series) else pd.Series(column) for column in columns
        )
        features = [coded(column, name) for column, name in zip(series, names, strict=True)]
        x = np.array([values for values, _ in features]).reshape(len(columns), rows).T
        return cls(x, tuple(words for _, words in features))


def as_array(given: Any, what: str) -> Any:
    """An array of numbers, or else of the objects as they were given."""
    try:
        array = np.asanyarray(given)
    except ValueError:
        raise InputError(
            f"{what} has rows of different lengths. Write a missing value as None."
        ) from None
    if np.ma.is_masked(array):
        return np.where(array.mask, None, array.data)
    return np.asarray(given, dtype=object) if array.dtype.kind in "US" else np.asarray(array)
