"""Each bin of a continuous game cut into equal *slices*, on which play inside bins is recorded."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.games.contexts import Contexts
from selfplay.games.policies.halfspaces.lines import line_means
from selfplay.games.strategy import Strategy

MOST_SLICES = 1024  # in all, unless there are more bins


@dataclass(frozen=True, eq=False)
class Slices:
    """Finite contexts and rows are their own slices."""

    whole: Contexts

    @cached_property
    def parts(self) -> int:
        """Into how many each bin is cut, along each feature."""
        if not self.whole.continuous:
            return 1
        return max(int((MOST_SLICES / self.whole.size) ** (1 / len(self.whole.features)) + 1e-9), 1)

    @cached_property
    def grid(self) -> Contexts:
        return self.whole.split(self.parts)

    @property
    def in_a_bin(self) -> int:
        return self.grid.size // self.whole.size

    @cached_property
    def bins(self) -> Ints:
        """The bin of each slice."""
        levels = tuple(self.grid.levels.T // self.parts)
        return np.asarray(np.ravel_multi_index(levels, self.whole.shape))

    def by_bin(self, per_slice: Floats) -> Floats:
        """Sum [..., slice, action] into [..., bin, action]."""
        if self.parts == 1:
            return per_slice
        *batch, _, actions = per_slice.shape
        split = [size for bins in self.whole.shape for size in (bins, self.parts)]
        within_bins = tuple(range(len(batch) + 1, len(batch) + len(split), 2))
        summed: Floats = per_slice.reshape(*batch, *split, actions).sum(within_bins)
        return summed.reshape(*batch, self.whole.size, actions)

    def played(self, means: Floats, tally: Floats) -> Strategy:
        """Frequencies with these means, from how often each action was played in each slice."""
        totals = self.by_bin(tally).sum(1, keepdims=True)[self.bins]
        evenly = means[self.bins] / self.in_a_bin
        return Strategy(means, slices=np.divide(tally, totals, out=evenly, where=totals > 0))

    def means_of(self, strategy: Strategy) -> Floats:
        """A strategy's mean on each slice, or on its bin where it was never played."""
        if strategy.steps:
            return Strategy.of_steps(self.grid, strategy.steps).means
        if strategy.lines is not None:
            return line_means(self.grid, strategy.lines)
        means = strategy.means[self.bins]
        if strategy.slices is not None:
            shares = strategy.slices.sum(1, keepdims=True)
            np.divide(strategy.slices, shares, out=means, where=shares > 0)
        return means
