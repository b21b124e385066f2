"""The side information: its features, the grid of their levels, and each player's view of it."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError, unknown
from selfplay.common.text import digits

MISSING_X = -1e300  # the x of a missing value where NaN would not do: below all others, and finite


@dataclass(frozen=True, eq=False)
class Feature:
    """One part of the context. Its *levels* are its `labels`, or the bins between its `edges`."""

    name: str
    labels: tuple[str, ...] = ()
    edges: Floats | None = None
    has_missing: bool = False  # whether level 0 stands for a missing value

    def __len__(self) -> int:
        return len(self.labels) if self.edges is None else len(self.edges) - 1

    @property
    def text(self) -> bool:
        """Whether the levels are names and not numbers."""
        return self.edges is None and self.numbers is None

    @property
    def ordered(self) -> bool:
        """Whether the order of the levels was chosen, and is not just alphabetical."""
        return True

    @cached_property
    def coordinates(self) -> Floats:
        """The x of each level: a bin's middle, a numeric label, or else the label's position."""
        if self.edges is not None:
            return self.edges[:-1] / 2 + self.edges[1:] / 2
        return np.arange(len(self), dtype=np.float64) if self.numbers is None else self.numbers

    @cached_property
    def numbers(self) -> Floats | None:
        """The labels as numbers, if they are all different numbers."""
        try:
            numbers = np.array([float(label) for label in self.labels])
        except ValueError:
            return None
        distinct = np.isfinite(numbers).all() and len(np.unique(numbers)) == len(numbers)
        return numbers if distinct else None

    @cached_property
    def order(self) -> Ints:
        """The levels, from the lowest x to the highest."""
        return np.argsort(self.coordinates)

    @cached_property
    def cuts(self) -> Floats:
        """Where a policy may switch without splitting a level. A cut belongs to the right."""
        if self.edges is not None:
            return self.edges[1:-1]
        return self.coordinates[self.order][1:]

    def label(self, level: int) -> str:
        if self.edges is None:
            return self.labels[level]
        return self.interval(level, level)

    def interval(self, first: int, last: int) -> str:
        """From one bin to another. On a large offset, edges need more digits to differ."""
        assert self.edges is not None
        low, high = self.edges[first], self.edges[last + 1]
        width = min(self.edges[first + 1] - low, high - self.edges[last])
        places = digits(max(-low, high), width, 4)
        return f"[{low:.{places}g}, {high:.{places}g})"

    def split(self, parts: int) -> "Feature":
        """The same feature with each bin cut into equal parts."""
        assert self.edges is not None
        starts = self.edges[:-1, None] + np.diff(self.edges)[:, None] * np.arange(parts) / parts
        return replace(self, edges=np.append(starts, self.edges[-1]))


@dataclass(frozen=True, eq=False)
class Contexts(ABC):
    """The set of possible contexts. Each is a *cell*, with one level of each feature."""

    features: tuple[Feature, ...]
    is_product: ClassVar[bool]  # whether every combination of levels is a cell

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The context axes of the game's tensor."""

    @property
    @abstractmethod
    def levels(self) -> Ints:
        """Each cell's level of each feature, shaped [cell, feature]."""

    @abstractmethod
    def label(self, cell: int) -> str: ...

    @abstractmethod
    def signals(self, seen: Sequence[int]) -> Ints:
        """A number for each cell, the same for cells that agree on the features `seen`.

        The numbers count up from 0 in the order of their first cells.
        """

    @abstractmethod
    def projected(self, seen: Sequence[int]) -> "Contexts":
        """The contexts of those features alone, with one cell for each signal."""

    @abstractmethod
    def total(self, per_cell: Floats, seen: Sequence[int]) -> Floats:
        """Sum [..., cell, action] into [..., signal, action]."""

    @abstractmethod
    def per_level(self, per_cell: Floats, axis: int) -> Floats:
        """Sum [..., cell, action] into [..., level of one feature, action]."""

    @abstractmethod
    def fields(self) -> dict[str, Any]:
        """The keywords of `Game` that give these contexts."""

    @abstractmethod
    def identity(self) -> list[Floats]:
        """The numbers that, with the tensor's shape and `text_flags`, tell contexts apart."""

    def text_flags(self) -> Floats:
        """Whether it is text, for each feature of which `identity` leaves that open."""
        return np.zeros(0)

    @cached_property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def continuous(self) -> bool:
        return any(feature.edges is not None for feature in self.features)

    @cached_property
    def points(self) -> Floats:
        """Each cell's x[cell, feature]. Text is its position, and a missing value `MISSING_X`."""
        points = np.empty(self.levels.shape)
        for axis, feature in enumerate(self.features):
            points[:, axis] = feature.coordinates[self.levels[:, axis]]
        return points

    @cached_property
    def values(self) -> Floats:
        """The same as `points`, but with NaN for a missing value."""
        missing = np.array([feature.has_missing for feature in self.features], dtype=bool)
        return np.where(missing & (self.levels == 0), np.nan, self.points)

    def ranks(self, axis: int) -> Ints:
        """Each cell's place in the order of one feature's levels."""
        return self.features[axis].order.argsort()[self.levels[:, axis]]

    def axis(self, feature: int | str) -> int:
        """The position of a feature that is given by name or by position."""
        names = [known.name for known in self.features]
        if feature in names:
            return names.index(str(feature))
        if str(feature).isdecimal() and int(feature) < len(names):
            return int(feature)
        raise unknown("feature", feature, names)

    def split(self, parts: int) -> "Contexts":
        """The same contexts with each bin cut into equal parts along each feature."""
        return self if parts == 1 else Grid(tuple(f.split(parts) for f in self.features))

    def __str__(self) -> str:
        sizes = " × ".join(f"{size:,}" for size in self.shape or (1,))
        kind = "bin" if self.continuous else "context" if self.is_product else "row"
        return f"{sizes} {kind}{'s' * (self.size > 1)}"


@dataclass(frozen=True, eq=False)
class Grid(Contexts):
    """The product of the features. A cell is a flat index into it, in C order."""

    is_product = True

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(feature) for feature in self.features)

    @cached_property
    def levels(self) -> Ints:
        indices = np.indices(self.shape, dtype=np.int64).reshape(len(self.shape), self.size)
        return np.ascontiguousarray(indices.T)

    def label(self, cell: int) -> str:
        levels = np.unravel_index(cell, self.shape) if self.shape else ()
        return ", ".join(f.label(int(i)) for f, i in zip(self.features, levels, strict=True))

    def signals(self, seen: Sequence[int]) -> Ints:
        signals = np.zeros(self.size, dtype=np.int64)
        for axis in seen:
            signals = signals * self.shape[axis] + self.levels[:, axis]
        return signals

    def projected(self, seen: Sequence[int]) -> "Grid":
        return Grid(tuple(self.features[axis] for axis in seen))

    def total(self, per_cell: Floats, seen: Sequence[int]) -> Floats:
        axes = len(self.shape)
        if len(seen) == axes:
            return per_cell
        *batch, _, actions = per_cell.shape
        hidden = tuple(len(batch) + axis for axis in range(axes) if axis not in seen)
        summed: Floats = per_cell.reshape(*batch, *self.shape, actions).sum(hidden)
        return summed.reshape(*batch, -1, actions)

    def per_level(self, per_cell: Floats, axis: int) -> Floats:
        return self.total(per_cell, [axis])

    def fields(self) -> dict[str, Any]:
        return {
            "edges": [f.edges for f in self.features] if self.continuous else None,
            "labels": None if self.continuous else [list(f.labels) for f in self.features],
            "features": [f.name for f in self.features],
        }

    def identity(self) -> list[Floats]:
        return [f.coordinates if f.edges is None else f.edges for f in self.features]

    def text_flags(self) -> Floats:
        counting = (f for f in self.features if np.array_equal(f.coordinates, range(len(f))))
        return np.array([f.text for f in counting if f.edges is None], dtype=float)


@dataclass(frozen=True, eq=False)
class View:
    """What a player knows before play: the contexts, the features it sees, and its actions."""

    grid: Contexts
    seen: tuple[int, ...]
    actions: int

    @cached_property
    def contexts(self) -> Contexts:
        """What the player can tell apart: the seen features, with one cell for each signal."""
        return self.grid.projected(self.seen)

    @cached_property
    def signal_count(self) -> int:
        return self.contexts.size

    @cached_property
    def signals(self) -> Ints:
        """For each cell, the *signal* that the player gets. Cells that look alike give the same."""
        return self.grid.signals(self.seen)

    @cached_property
    def first_cells(self) -> Ints:
        """For each signal, the first cell that gives it."""
        return np.unique(self.signals, return_index=True)[1]

    def can_play(self, per_cell: Floats) -> bool:
        """Whether probabilities shaped [cell, action] depend on the seen features alone."""
        return np.allclose(per_cell, per_cell[self.first_cells[self.signals]], rtol=0, atol=1e-9)

    def can_tell(self, other: "View") -> bool:
        """Whether this player's signal determines the other player's."""
        return bool((other.signals == other.signals[self.first_cells[self.signals]]).all())

    def total(self, per_cell: Floats) -> Floats:
        """Sum [..., cell, action] into [..., signal, action]."""
        return self.grid.total(per_cell, self.seen)


def distinct_names(given: Sequence[object], count: int, what: str) -> tuple[str, ...]:
    """`given` as text, checked to be `count` different names."""
    if isinstance(given, str) or not hasattr(given, "__len__"):
        raise InputError(f"{what} must be a list of {count} names, not {given!r}.")
    names = tuple(str(name) for name in given)
    if len(names) != count:
        raise InputError(f"{what} has {len(names)} names, but the tensor needs {count}.")
    if len(set(names)) != count:
        raise InputError(f"{what} repeats {Counter(names).most_common(1)[0][0]!r}: rename one.")
    return names
