"""How a column of labels becomes an axis of the tensor: its order, and its bins."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from selfplay.common.arrays import Floats, Ints, check_entries
from selfplay.common.errors import InputError
from selfplay.common.text import quoted
from selfplay.games.tables.cells.labels import Levels, equal_numbers, label_numbers, merged, united
from selfplay.games.tables.cells.numbers import PLAIN, texts, written_numbers
from selfplay.games.tables.cells.table import Column
from selfplay.games.tables.roles.roles import Roles, feature_name

# With decimal commas, the comma between the ends needs a space after it.
_INTERVALS = tuple(
    re.compile(rf"[\[(]\s*({end}+?)\s*{between}\s*({end}+?)\s*[\])]")
    for between, end in ((";", r"[^;\s]"), (r",\s", r"[^;\s]"), (",", r"[^;,\s]"))
)

# Words whose order is not that of the alphabet.
_SCALES = (
    "none, very low, low, mid, middle, medium, moderate, high, very high",
    "tiny, small, medium, large, huge",
    "short, medium, long",
    "slow, medium, fast",
    "cold, cool, mild, warm, hot",
    "early, mid, middle, late",
    "morning, noon, afternoon, evening, night",
    "monday, tuesday, wednesday, thursday, friday, saturday, sunday",
    "mon, tue, wed, thu, fri, sat, sun",
)


class Axis(NamedTuple):
    name: str
    labels: list[str]
    codes: Ints  # each row's level
    ordered: bool = False  # by number, so that the order of the rows plays no part
    edges: Floats | None = None

    def order_note(self) -> str:
        shown = ", ".join(self.labels[:6]) + (", …" if len(self.labels) > 6 else "")
        return (
            f"Ordered classes, such as thresholds, take the labels of {quoted(self.name)} in this "
            f"order: {shown}. For another order, use numbers as labels."
        )

    def in_natural_order(self) -> "Axis":
        """An order that the labels alone decide, whatever that of the rows."""
        if self.ordered:
            return self
        keys = _sort_keys(self.labels)
        order = np.array(sorted(range(len(keys)), key=lambda i: (keys[i], self.labels[i])))
        labels = [self.labels[level] for level in order]
        return self._replace(labels=labels, codes=order.argsort()[self.codes])


def _sort_keys(labels: list[str]) -> list[Any]:
    """By a familiar scale, or else by the alphabet, with "zone 2" before "zone 10"."""
    plain = [label.casefold() for label in labels]
    for scale in (words.split(", ") for words in _SCALES):
        if set(plain) <= set(scale):
            return [scale.index(label) for label in plain]
    pieces = (re.split(r"(\d+(?:\.\d+)?)", label) for label in plain)
    return [[float(piece) if i % 2 else piece for i, piece in enumerate(parts)] for parts in pieces]


def action_axes(roles: Roles, merge: bool = False) -> tuple[Axis, Axis]:
    """A's actions and B's. They are one list if the seats hold the same entrants."""
    a, b = roles["a"], roles["b"]
    if not roles.reading.symmetric:
        return _axis(a, _spelled(a, merge)), _axis(b, _spelled(b, merge))
    entrants = _axis(a, entrants_of(a, b, roles.table.notes))
    first, second = np.split(entrants.codes, 2)
    return entrants._replace(codes=first), entrants._replace(name=b.title, codes=second)


def entrants_of(a: Column, b: Column, notes: list[str]) -> Levels:
    """The names in A's column and then in B's."""
    written = united(a.levels(), b.levels())
    return written if a.table.from_league else one_spelling(written, notes)


def one_spelling(written: Levels, notes: list[str]) -> Levels:
    """Names such as Bob and bob become one, unless they meet. B's names stand below A's."""
    first, second = np.split(written.codes, 2)
    numbers, spelled = (merged(written, [], "", ignore_case) for ignore_case in (False, True))
    # 3 and 3.0 may meet, if each column merely has its own way to write a number.
    if len(np.unique(numbers.codes[: len(first)])) == len(np.unique(first)):
        first, second = np.split(numbers.codes, 2)
    first_codes, other = np.split(spelled.codes, 2)
    if ((first_codes == other) & (first != second)).any():
        return written
    return merged(written, notes, "the names")


def codes_of(column: Column) -> Ints:
    """Each row's level, where a missing value is one too."""
    return merged(column.levels(allow_empty=True), [], "", ignore_case=False).codes


def joined(columns: Iterable[Ints]) -> Ints:
    """For each row, its combination of codes, numbered from 0 in order of first appearance."""
    combined: Any = 0
    for codes in columns:
        pairs = combined * (codes.max() + 1) + codes
        combined = np.asarray(pc.dictionary_encode(pairs).indices, dtype=np.int64)
    return np.asarray(combined)


def context_axis(column: Column, merge: bool = False) -> Axis:
    levels = _spelled(column, merge)
    if (ends := interval_ends(levels.names)) is not None:
        return _bins(column, levels, ends)
    axis = _axis(column, levels)
    if not axis.ordered:
        return axis
    # Learners see a label as a number only if Python reads it as one, so 25% becomes 0.25.
    numbers = written_numbers(texts(axis.labels)).tolist()
    plain = [
        label if re.fullmatch(PLAIN, label) else repr(number)
        for label, number in zip(axis.labels, numbers, strict=True)
    ]
    return axis._replace(labels=plain) if len(set(plain)) == len(plain) else axis


def interval_ends(labels: list[str]) -> Floats | None:
    """[label, low or high], if the labels are intervals. (1, 2) and [1, 2] may be names."""
    ends: list[str] = []
    for label in labels:
        found = next(filter(None, (pattern.fullmatch(label) for pattern in _INTERVALS)), None)
        if found is None:
            return None
        ends += found.groups()
    numbers = written_numbers(texts(ends)).reshape(-1, 2)
    half_open = any(label[0] + label[-1] in ("[)", "(]") for label in labels)
    lows, highs = np.sort(numbers, axis=0).T
    tiling = len(labels) > 1 and (lows[1:] == highs[:-1]).all() and (np.diff(numbers) > 0).all()
    return numbers if half_open or tiling else None


def _axis(column: Column, levels: Levels) -> Axis:
    """Labels that are numbers go in their order."""
    numbers = label_numbers(levels.names)
    if numbers is None or _comma_names(column, levels.names):
        return Axis(feature_name(column), *levels)
    order = numbers.argsort()
    if equal := equal_numbers(levels.names, numbers):
        column.note_different(equal)
        order = np.lexsort((np.array(levels.names), numbers))
    labels = [levels.names[level] for level in order]
    return Axis(feature_name(column), labels, order.argsort()[levels.codes], ordered=True)


def _spelled(column: Column, ignore_case: bool) -> Levels:
    where = f"column {quoted(column.title)}"
    return merged(column.levels(), column.table.notes, where, ignore_case)


def _comma_names(column: Column, labels: list[str]) -> bool:
    """Where commas separate the columns, "3,0" is a name and not the number 3."""
    return column.table.body.separator in ("", ",") and any("," in label for label in labels)


def _bins(column: Column, levels: Levels, ends: Floats) -> Axis:
    def refuse(level: int, cause: str) -> InputError:
        place = column.place(int((levels.codes == level).argmax()))
        return InputError(f"{place} has the bin {quoted(levels.names[level])}, {cause}")

    backward = ~(ends[:, 0] < ends[:, 1])
    if backward.any():
        raise refuse(int(backward.argmax()), "which needs two finite ends, the lower one first.")
    bins, firsts, ranks = np.unique(ends, axis=0, return_index=True, return_inverse=True)
    apart = bins[1:, 0] != bins[:-1, 1]
    if apart.any():
        before, after = firsts[apart.argmax() :][:2]
        raise refuse(
            after,
            f"which does not start where {quoted(levels.names[before])} ends. "
            "Bins must follow each other without gaps or overlaps.",
        )
    labels = [levels.names[level] for level in firsts]
    edges = np.append(bins[:, 0], bins[-1, 1])
    return Axis(feature_name(column), labels, ranks.ravel()[levels.codes], True, edges)


class Layout(NamedTuple):
    """The axes of a table's tensor."""

    contexts: list[Axis]
    a: Axis
    b: Axis

    @property
    def axes(self) -> list[Axis]:
        return [*self.contexts, self.a, self.b]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.labels) for axis in self.axes)

    def cells(self) -> Ints:
        """Each row's flat index into the tensor."""
        names = " × ".join(quoted(axis.name) for axis in self.axes)
        check_entries(int(np.prod(self.shape, dtype=object)), f"The tensor over {names}")
        cells = np.zeros_like(self.a.codes)
        for axis in self.axes:
            cells *= len(axis.labels)
            cells += axis.codes
        return cells

    def describe(self, cell: int) -> str:
        levels = np.unravel_index(cell, self.shape)
        return ", ".join(
            f"{axis.name}={quoted(axis.labels[level])}"
            for axis, level in zip(self.axes, levels, strict=True)
        )

    def fields(self) -> dict[str, Any]:
        """The keywords of `Game` that name the axes."""
        binned = [axis for axis in self.contexts if axis.edges is not None]
        finite = [axis for axis in self.contexts if axis.edges is None]
        if binned and finite:
            raise InputError(
                f"Column {quoted(binned[0].name)} holds bins, and {quoted(finite[0].name)} does "
                "not. Write all the context columns as intervals such as [0, 1), or none."
            )
        return {
            "edges": [axis.edges for axis in binned] or None,
            "labels": [axis.labels for axis in finite] or None,
            "features": [axis.name for axis in self.contexts],
            "actions_a": self.a.labels,
            "actions_b": self.b.labels,
        }
