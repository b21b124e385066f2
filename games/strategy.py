"""A mix of policies, as a function from x to action probabilities."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selfplay.games.arrays import Floats
from selfplay.games.contexts import Grid


class Steps(NamedTuple):
    """A step function of one feature: `values[i]` holds from `cuts[i - 1]` up to `cuts[i]`."""

    axis: int
    cuts: Floats  # increasing
    values: Floats  # [len(cuts) + 1, action]

    def at(self, x: Floats) -> Floats:
        return self.values.take(self.cuts.searchsorted(x, side="right"), axis=0)

    def including(self, cuts: Floats) -> "Steps":
        """The same function, with a step of height zero at each of `cuts`."""
        places = self.cuts.searchsorted(cuts)
        repeats = np.bincount(places, minlength=len(self.values)) + 1
        values = self.values.repeat(repeats, axis=0)
        return Steps(self.axis, np.insert(self.cuts, places, cuts), values)

    def plus(self, other: "Steps") -> "Steps":
        both = np.concatenate([self.cuts, other.cuts])
        order = both.argsort(kind="stable")  # linear, as both halves are sorted
        mine = np.concatenate([[0], np.cumsum(order < len(self.cuts))])
        theirs = np.arange(len(mine)) - mine
        values = self.values.take(mine, axis=0) + other.values.take(theirs, axis=0)
        return Steps(self.axis, both[order], values)

    def scaled(self, factor: float) -> "Steps":
        return self._replace(values=self.values * factor)

    def bin_means(self, edges: Floats) -> Floats:
        """The mean on each bin, shaped [bin, action]. The cuts lie within the outer edges."""
        _, cuts, values = self.including(edges[1:-1])
        widths = np.diff(cuts, prepend=edges[0], append=edges[-1])
        starts = np.concatenate([[0], cuts.searchsorted(edges[1:-1]) + 1])
        means: Floats = np.add.reduceat(values * widths[:, None], starts) / np.diff(edges)[:, None]
        return means


class LineMix(NamedTuple):
    """A mix of halfspaces. Line (u, v, c) takes action 1 where u·x[i] + v·x[j] > c, else 0."""

    axes: tuple[int, int]  # i and j
    lines: Floats  # [line, 3]
    weights: Floats  # sum to 1


@dataclass(frozen=True)
class Strategy:
    """A mix's mean on each cell and, if it varies inside bins, the function itself.

    That function is the sum of `steps`, at most one for each feature, or else is `lines`.
    """

    means: Floats  # [cell, action]
    steps: tuple[Steps, ...] = ()
    lines: LineMix | None = None

    @classmethod
    def of_steps(cls, grid: Grid, steps: tuple[Steps, ...]) -> "Strategy":
        means = np.zeros((grid.size, steps[0].values.shape[1]))
        for step in steps:
            feature = grid.features[step.axis]
            finite = feature.edges is None
            per_level = step.at(feature.coordinates) if finite else step.bin_means(feature.edges)
            means += per_level[grid.levels[:, step.axis]]
        return cls(means, steps if grid.continuous else ())

    @property
    def flat(self) -> bool:
        """Whether the means say it all."""
        return not self.steps and self.lines is None
