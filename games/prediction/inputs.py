"""New rows, coded as the game's own contexts were."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.common.text import quoted, quoted_list
from selfplay.games.contexts import Feature
from selfplay.games.rows import check_range, frame_of


class Input(NamedTuple):
    """What must be known of a feature to read new values of it. It holds none of the old ones."""

    name: str
    labels: tuple[str, ...] | None = None  # of text
    numbers: tuple[float, ...] | None = None  # of a finite feature, in the order of its levels
    edges: tuple[float, ...] | None = None

    @classmethod
    def of(cls, feature: Feature, of_rows: bool) -> "Input":
        if feature.edges is not None:
            return cls(feature.name, edges=tuple(feature.edges.tolist()))
        if feature.text or len(feature) == feature.has_missing:  # with no value, any is a new label
            return cls(feature.name, labels=feature.labels)
        return cls(feature.name, numbers=None if of_rows else tuple(feature.coordinates.tolist()))

    @property
    def size(self) -> int:
        """How many levels a table has for it."""
        return len(self.edges) - 1 if self.edges else len(self.labels or self.numbers or ())

    def coded(self, column: Any) -> Floats:
        """NaN is a missing value. A label is its position, and a new one comes after all others."""
        import pandas as pd

        if self.labels is None and pd.api.types.is_numeric_dtype(column):
            x = column.to_numpy(np.float64, na_value=np.nan)
        else:
            places, values = pd.factorize(column)
            codes = [*map(self._number, values)] if self.labels is None else self._codes(values)
            x = np.array([*codes, math.nan])[places]
        check_range(x[:, None], [self.name])
        return np.asarray(x.clip(self.edges[0], self.edges[-1]) if self.edges else x)

    def levels(self, x: Floats) -> Ints:
        """The level of each coded value, or −1 if it has none."""
        if self.edges:
            return np.where(np.isnan(x), -1, np.searchsorted(self.edges[1:-1], x, side="right"))
        known = np.array(self.numbers or range(self.size), np.float64)
        order = known.argsort()
        nearest = order[known[order].searchsorted(x).clip(max=self.size - 1)]
        return np.where(known[nearest] == x, nearest, -1)

    def at_middles(self, x: Floats) -> Floats:
        middles = Feature(self.name, edges=np.array(self.edges)).coordinates
        return np.where(np.isnan(x), x, middles[self.levels(x)])

    def _number(self, value: Any) -> float:
        from selfplay.games.tables.cells.numbers import number_in  # pyarrow is slow to import

        number = float(value) if isinstance(value, Real) else number_in(str(value))
        if number is None:
            raise InputError(f"{self.name} must be a number, not {quoted(str(value))}.")
        return number

    def _codes(self, values: Sequence[Any]) -> list[float]:
        """A label as it is spelt or, failing that, the one that means the same."""
        labels = self.labels or ()
        as_spelt, alike = {label: code for code, label in enumerate(labels)}, defaultdict(list)
        for code, label in enumerate(labels):
            for meaning in _meanings(label, padded=True):
                alike[meaning].append(code)
        only_words = labels and all(isinstance(meaning, str) for meaning in alike)

        def code_of(value: Any) -> int:
            if str(value) in as_spelt:
                return as_spelt[str(value)]
            found = sorted(
                {code for meaning in _meanings(str(value)) for code in alike.get(meaning, ())}
            )
            if found[1:]:
                raise InputError(
                    f"{self.name} is {quoted(str(value))}, which may be any of the labels "
                    f"{quoted_list([labels[code] for code in found])}. Give one as it is spelt."
                )
            if only_words and isinstance(value, Real | np.bool_):
                raise InputError(
                    f"{self.name} must be a label such as {quoted(labels[0])}, not {value}."
                )
            return found[0] if found else len(labels)

        return list(map(code_of, values))


def _meanings(label: str, padded: bool = False) -> set[str | float]:
    """The text in any case, and the number that it spells: True, 1 and 1.0 are one value.

    No number is written as 3.10 or 007, so these are names. With `padded`, they are numbers too.
    """
    word = unicodedata.normalize("NFC", label).strip().casefold()
    digits = {"true": "1", "false": "0"}.get(word, word)
    if not re.fullmatch(r"-?\d{1,99}(\.\d+)?(e[-+]\d+)?", digits):
        return {word}
    number = int(digits) if digits.lstrip("-").isdigit() else float(digits)
    if not padded and str(number) != digits:
        return {word}
    is_single = abs(number) < 2**24 and float(np.float32(number)) == number
    return {word, float(str(np.float32(number))) if is_single else number}  # 0.1, not 0.100000001


def frame_with(given: Any, needed: Sequence[str], every: Sequence[str]) -> Any:
    """The `needed` columns of some rows. Unnamed ones are those, or else `every` feature."""
    if isinstance(given, Mapping) and not any(map(np.ndim, given.values())):
        given = [given]
    frame = frame_of(given)
    if not needed:
        return frame
    names, count = list(map(str, frame.columns)), frame.shape[1]
    if list(frame.columns) == list(range(count)) and not set(needed) <= set(names):
        if count not in (len(needed), len(every)):
            raise InputError(
                f"The rows have the shape {frame.shape} and no names. They need a column for each "
                f"of {quoted_list(needed)}, in that order."
            )
        names = list(needed if count == len(needed) else every)
    for name in needed:
        if names.count(name) != 1:
            raise InputError(
                f"The rows need one column named {quoted(name)}, and have {quoted_list(names)}."
            )
    return frame.set_axis(names, axis=1)[list(needed)]
