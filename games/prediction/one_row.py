"""A single new row, read without pandas, which would take ten times as long as all the rest."""

import math
from bisect import bisect
from collections.abc import Sequence
from typing import Any

import numpy as np

from selfplay.games.contexts import MISSING_X
from selfplay.games.prediction.inputs import Input

_NUMBERS = (float, int, np.floating, np.integer)
_SCALARS = (*_NUMBERS, str, type(None), np.bool_)


class ValueCoder:
    """Codes one value as `Input.coded` does, to which it leaves all but the usual cases."""

    def __init__(self, known: Input) -> None:
        self._known, self._is_text = known, known.labels is not None
        self._codes = {label: float(code) for code, label in enumerate(known.labels or ())}
        self._levels = {x: level for level, x in enumerate(known.numbers or self._codes.values())}
        self._ends = known.edges and (known.edges[0], known.edges[-1])

    def code(self, value: Any) -> float:
        if value is None:
            return math.nan
        if self._is_text:
            if isinstance(value, _SCALARS) and value == value and str(value) in self._codes:
                return self._codes[str(value)]
        elif isinstance(value, _NUMBERS) and not abs(value := float(value)) >= -MISSING_X:
            return float(min(max(value, self._ends[0]), self._ends[1]) if self._ends else value)
        import pandas as pd

        return float(self._known.coded(pd.Series([value]))[0])

    def level(self, code: float) -> int | None:
        """Its place along a table's axis, if it has one."""
        if edges := self._known.edges:
            return None if math.isnan(code) else bisect(edges, code, 1, len(edges) - 1) - 1
        return self._levels.get(code)


def one_row(given: Any, needed: Sequence[str]) -> list[Any] | None:
    """The `needed` values, if `given` is plainly one row. Otherwise None."""
    if isinstance(given, np.ndarray):
        return given[0].tolist() if given.shape == (1, len(needed)) and given.size else None
    if isinstance(given, list) and len(given) == 1:
        if isinstance(row := given[0], list | tuple):
            return (
                one_row(dict(zip(needed, row, strict=True)), needed)
                if len(row) == len(needed)
                else None
            )
        given = row
    elif hasattr(given, "iloc") and getattr(given, "shape", ())[:-1] == (1,):
        if len(names := given.columns.tolist()) > len(set(names)):
            return None
        given = dict(zip(names, given.to_numpy(object)[0], strict=True))
    if not isinstance(given, dict) or not given or not all(name in given for name in needed):
        return None
    values = given.values()
    if all(isinstance(value, _SCALARS) for value in values):
        return [given[name] for name in needed]
    if all(
        type(value) is list and len(value) == 1 and isinstance(value[0], _SCALARS)
        for value in values
    ):
        return [given[name][0] for name in needed]
    return None
