"""Contexts as columns of plain numbers, for models that take neither text nor missing values."""

from typing import NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, check_entries
from selfplay.games.contexts import MISSING_X, Contexts, View

MOST_LABELS = 64  # of one feature that get a column: the commonest


class Encoded(NamedTuple):
    axis: int
    match: float | None  # the column is 1 where the feature is this, or else is the feature itself
    fill: float = 0.0  # for a missing value

    def name(self, contexts: Contexts) -> str:
        feature = contexts.features[self.axis]
        if self.match is None:
            return feature.name
        label = "missing" if self.match == MISSING_X else feature.labels[int(self.match)]
        return f"[{feature.name} is {label}]"


class Encoder(NamedTuple):
    """A number stays, with its feature's mean where it is missing.

    A label gets a 0/1 column, and so does a missing value.
    """

    columns: tuple[Encoded, ...]

    @classmethod
    def of(cls, view: View) -> "Encoder":
        grid, columns = view.grid, []
        for axis in view.seen:
            feature = grid.features[axis]
            known = grid.points[grid.points[:, axis] != MISSING_X, axis]
            if feature.text:
                counts = np.bincount(known.astype(np.int64))
                commonest = np.sort(np.argsort(-counts, kind="stable")[:MOST_LABELS])
                columns += [Encoded(axis, code) for code in commonest.tolist()]
            elif len(known):
                columns.append(Encoded(axis, None, float(known.mean())))
            if feature.has_missing:
                columns.append(Encoded(axis, MISSING_X))
        check_entries(grid.size * len(columns), "With a column for each label, x")
        return cls(tuple(columns))

    def __call__(self, x: Floats) -> Floats:
        """x[point, feature] as [point, column]."""
        encoded, x = np.empty((len(x), len(self.columns))), np.where(np.isnan(x), MISSING_X, x)
        for out, (axis, match, fill) in zip(encoded.T, self.columns, strict=True):
            given = x[:, axis]
            out[:] = np.where(given == MISSING_X, fill, given) if match is None else given == match
        return encoded

    def with_gaps_as_zero(self, factors: Floats) -> tuple["Encoder", Floats]:
        """Rewrite the sums factors[sum, column] · columns so that a missing value counts as 0."""
        factors = factors.copy()
        for place, column in enumerate(self.columns):
            before = self.columns[place - 1]
            if column.match == MISSING_X and before.axis == column.axis:
                factors[:, place] += factors[:, place - 1] * before.fill
        return Encoder(tuple(column._replace(fill=0.0) for column in self.columns)), factors
