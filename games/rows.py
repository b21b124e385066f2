"""Contexts that are the rows of a data set, with numbers, text and missing values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from selfplay.common.arrays import Floats, Ints, check_entries
from selfplay.common.errors import InputError
from selfplay.common.text import exact
from selfplay.games.contexts import MISSING_X, Contexts, Feature, distinct_names

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")
_TEXT = ("string", "boolean", "categorical", "mixed", "mixed-integer")
_LABELLED_FEATURES = 3


@dataclass(frozen=True, eq=False)
class RowFeature(Feature):
    """A feature of rows. Its levels are its values in order, after the missing value if any."""

    values: Floats = field(kw_only=True)  # for text, the positions of the labels

    def __len__(self) -> int:
        return len(self.values) + self.has_missing

    @property
    def ordered(self) -> bool:
        return not self.text

    @cached_property
    def numbers(self) -> Floats | None:
        return None if self.labels else self.coordinates

    @cached_property
    def coordinates(self) -> Floats:
        return np.append([MISSING_X] * self.has_missing, self.values)

    def label(self, level: int) -> str:
        if level < self.has_missing:
            return "missing"
        level -= self.has_missing
        return self.labels[level] if self.text else exact(self.values[level])


@dataclass(frozen=True, eq=False)
class Rows(Contexts):
    """A cell is a row. Rows may repeat, and every level of a feature occurs in some row."""

    table: Ints  # the levels, shaped [row, feature]
    is_product = False

    @classmethod
    def of(
        cls,
        x: Any,
        features: Sequence[str] | None = None,
        labels: Sequence[Sequence[object]] | None = None,
    ) -> "Rows":
        """The rows of a data frame, of a dict of columns, or of an array [row, feature].

        labels: for each feature, the names that its codes 0, 1, … stand for, or [] for none.
        """
        frame = frame_of(x)
        count = frame.shape[1]
        if features is None:
            unnamed = list(frame.columns) == list(range(count))
            numbered = ["x"] if count == 1 else [f"x{i + 1}" for i in range(count)]
            features = numbered if unnamed else list(frame.columns)
        if labels is not None and len(labels) != count:
            raise InputError(f"labels holds {len(labels)} lists, but x has {count} features.")
        columns, table = [], np.empty(frame.shape, dtype=np.int64)
        names = distinct_names(features, count, "The list of features")
        for axis, (name, (_, series)) in enumerate(zip(names, frame.items(), strict=True)):
            if labels is not None and len(labels[axis]):
                series = _decoded(series, labels[axis], name)
            column, table[:, axis] = _feature(series, name)
            columns.append(column)
        return cls(tuple(columns), table)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.table),)

    @property
    def levels(self) -> Ints:
        return self.table

    def label(self, cell: int) -> str:
        shown = zip(self.features[:_LABELLED_FEATURES], self.table[cell].tolist(), strict=False)
        more = ["…"] * (len(self.features) > _LABELLED_FEATURES)
        return ", ".join([feature.label(level) for feature, level in shown] + more)

    def signals(self, seen: Sequence[int]) -> Ints:
        if tuple(seen) not in self._signals:
            firsts, groups = self._groups(seen)
            self._signals[tuple(seen)] = firsts.argsort().argsort()[groups]
        return self._signals[tuple(seen)]

    @cached_property
    def _signals(self) -> dict[tuple[int, ...], Ints]:
        return {}

    def _groups(self, seen: Sequence[int]) -> tuple[Ints, Ints]:
        """Each distinct row's first cell, in increasing order of the rows, and each cell's row."""
        keys, bound = np.zeros(self.size, dtype=np.int64), 1
        for axis in seen:
            if bound * len(self.features[axis]) >= 2**63:  # number them afresh, or they overflow
                keys, bound = np.unique(keys, return_inverse=True)[1], self.size
            keys = keys * len(self.features[axis]) + self.table[:, axis]
            bound *= len(self.features[axis])
        return np.unique(keys, return_index=True, return_inverse=True)[1:]

    def distinct(self) -> tuple["Rows", Ints]:
        """The distinct rows in increasing order, and the place of each row among them."""
        firsts, places = self._groups(range(len(self.features)))
        return Rows(self.features, self.table[firsts]), places

    def projected(self, seen: Sequence[int]) -> "Rows":
        firsts = np.sort(self._groups(seen)[0])
        return Rows(tuple(self.features[i] for i in seen), self.table[firsts][:, list(seen)])

    def total(self, per_cell: Floats, seen: Sequence[int]) -> Floats:
        signals = self.signals(seen)
        return per_cell if signals[-1] == self.size - 1 else _sums(per_cell, signals)

    def per_level(self, per_cell: Floats, axis: int) -> Floats:
        return _sums(per_cell, self.table[:, axis])

    def fields(self) -> dict[str, Any]:
        return {
            "x": self.values,
            "labels": [list(feature.labels) for feature in self.features],
            "features": [feature.name for feature in self.features],
        }

    def identity(self) -> list[Floats]:
        return [np.array([feature.text for feature in self.features], dtype=float), self.values]

    def frame(self) -> Any:
        """The rows as a data frame. Text is categorical, in the order of its levels."""
        frame = frame_of(self.values)
        for axis, feature in enumerate(self.features):
            if feature.text:
                frame[axis] = _decoded(frame[axis], feature.labels, feature.name)
        return frame.set_axis([feature.name for feature in self.features], axis=1)


def _sums(per_cell: Floats, groups: Ints) -> Floats:
    """Sum [..., cell, action] into [..., group, action]. Integers stay exact."""
    *batch, cells, actions = per_cell.shape
    lines = np.moveaxis(per_cell, -2, -1).reshape(-1, cells)
    sums = np.zeros((len(lines), groups.max() + 1), dtype=per_cell.dtype)
    for line, out in zip(lines, sums, strict=True):
        np.add.at(out, groups, line)
    return np.moveaxis(sums.reshape(*batch, actions, -1), -1, -2)


def frame_of(x: Any) -> Any:
    import pandas as pd

    wanted = "x must be a data frame, or an array shaped [row, feature]"
    if hasattr(x, "shape"):
        check_entries(int(np.prod(x.shape)), "x")
    if hasattr(x, "toarray"):
        raise InputError(f"{wanted}. Make a sparse matrix dense first, with x.toarray().")
    if isinstance(x, list | tuple) and len({len(r) for r in x if isinstance(r, list | tuple)}) > 1:
        raise InputError("x has rows of different lengths. Write a missing value as None.")
    try:
        frame = x.to_pandas() if hasattr(x, "to_pandas") else pd.DataFrame(x)
    except (TypeError, ValueError) as error:
        raise InputError(f"{wanted}: {error}") from None
    if not len(frame):
        raise InputError(f"{wanted}, with at least one row.")
    return frame


def _decoded(codes: Any, labels: Sequence[object], name: str) -> Any:
    import pandas as pd

    names = distinct_names(labels, len(labels), f"The list of labels for {name}")
    if not (codes.isna() | codes.isin(range(len(names)))).all():
        raise InputError(f"{name} has labels, so x must give it as codes 0 to {len(names) - 1}.")
    return pd.Series(pd.Categorical.from_codes(codes.fillna(-1).to_numpy(np.int64), names))


def _feature(series: Any, name: str) -> tuple[RowFeature, Ints]:
    """One feature, and each row's level of it."""
    import pandas as pd

    numbers, labels = coded(series, name)
    codes, values = pd.factorize(numbers, sort=True)
    missing = bool(codes.min() < 0)
    return RowFeature(name, labels, has_missing=missing, values=values), codes + missing


def coded(series: Any, name: str) -> tuple[Floats, tuple[str, ...]]:
    """One feature as floats, and its labels if it is text. A label is its place among those."""
    import pandas as pd

    kind = pd.api.types.infer_dtype(series, skipna=True)
    if kind in _NUMBERS:
        numbers = series.to_numpy(np.float64, na_value=np.nan) + 0.0  # -0.0 and 0.0 are one value
        check_range(numbers[:, None], [name])
        return numbers, ()
    if kind not in _TEXT:
        raise InputError(
            f"{name} holds values of the kind {kind!r}. Give it as numbers or as text: for a "
            "date, you might take its hour or its day of the year."
        )
    codes, names = pd.factorize(
        series if kind == "categorical" else series.astype("string"), sort=True
    )
    labels = distinct_names(list(names), len(names), f"The feature {name}")
    return np.where(codes < 0, np.nan, codes), labels


def check_range(x: Floats, names: Sequence[str]) -> None:
    """Of x[…, feature]. Floats further out stand for what is missing."""
    if (beyond := np.abs(x) >= -MISSING_X).any():
        raise InputError(
            f"{names[np.nonzero(beyond)[-1][0]]} holds {x[beyond][0]}. Its values must be finite "
            f"numbers within ±{-MISSING_X:g}. Write a missing value as None or NaN."
        )
