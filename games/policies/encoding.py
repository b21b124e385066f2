"""Contexts as columns of plain numbers, for models that take neither text nor gaps."""

from typing import NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, check_cells
from selfplay.games.contexts import GAP, Contexts, View

MOST_LABELS = 64  # of one feature that get a column: the commonest


class _Column(NamedTuple):
    axis: int
    match: float | None  # the column is 1 where the feature is this, or else is the feature itself
    fill: float = 0.0  # for a gap

    def name(self, contexts: Contexts) -> str:
        feature = contexts.features[self.axis]
        if self.match is None:
            return feature.name
        label = "missing" if self.match == GAP else feature.labels[int(self.match)]
        return f"[{feature.name} is {label}]"


class Encoder(NamedTuple):
    """A number stays, with its feature's mean for a gap. A label or a gap gets a 0/1 column."""

    columns: tuple[_Column, ...]

    @classmethod
    def of(cls, view: View) -> "Encoder":
        grid, columns = view.grid, []
        for axis in view.seen:
            feature = grid.features[axis]
            known = grid.points[grid.points[:, axis] != GAP, axis]
            if feature.text:
                counts = np.bincount(known.astype(np.int64))
                commonest = np.sort(np.argsort(-counts, kind="stable")[:MOST_LABELS])
                columns += [_Column(axis, code) for code in commonest.tolist()]
            elif len(known):
                columns.append(_Column(axis, None, float(known.mean())))
            if feature.gap:
                columns.append(_Column(axis, GAP))
        check_cells(grid.size * len(columns), "With a column for each label, x")
        return cls(tuple(columns))

    def __call__(self, x: Floats) -> Floats:
        """x[point, feature] as [point, column]."""
        encoded, x = np.empty((len(x), len(self.columns))), np.where(np.isnan(x), GAP, x)
        for out, (axis, match, fill) in zip(encoded.T, self.columns, strict=True):
            given = x[:, axis]
            out[:] = np.where(given == GAP, fill, given) if match is None else given == match
        return encoded

    def with_gaps_as_zero(self, factors: Floats) -> tuple["Encoder", Floats]:
        """The same sums, factors[sum, column] · columns, for a reader who knows no means."""
        factors = factors.copy()
        for place, column in enumerate(self.columns):
            before = self.columns[place - 1]
            if column.match == GAP and before.axis == column.axis:
                factors[:, place] += factors[:, place - 1] * before.fill
        return Encoder(tuple(column._replace(fill=0.0) for column in self.columns)), factors
