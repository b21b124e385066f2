"""A league's results so far.

There is one population, whose entrants meet each other, or there are two, which meet only across.
A *pairing* is one draw of two entrants' result: a battle in each seat for one population, and a
single battle for two. A *stratum* is a context that has a mix of its own. Where the mix ignores
the context, there is one stratum.

The pairings of a pair in a stratum are numbered, and each number has its own seed. So their results
are a fixed row of independent draws, and choosing who meets whom only decides how far we look.
"""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay.common.arrays import Floats, Ints


class Wave(NamedTuple):
    """Pairings that are planned together, with an entry for each."""

    stratum: Ints
    first: Ints  # the lower of the two entrants' numbers
    second: Ints
    number: Ints  # among the pairings of these two in the stratum


class Table:
    """The arrays are shaped [stratum, entrant, opponent]. Entrants are numbered by population."""

    def __init__(self, sizes: Sequence[int], strata: int = 1) -> None:
        self.sizes, self.strata, size = tuple(sizes), strata, sum(sizes)
        self.population = np.repeat(range(len(sizes)), sizes)  # of each entrant
        self.seats = 2 // len(sizes)  # the battles of a pairing
        self.active = np.ones(size, bool)  # not retired
        self.planned, self.finished = np.zeros((2, strata, size, size), np.int64)  # pairings
        self.failed = np.zeros((size, size), np.int64)  # battles, in all strata
        # Of the entrant's advantage in each pairing. Here a failed battle counts as a draw.
        self.sums, self.squares = np.zeros((2, strata, size, size))
        # The entrant's advantage in each pairing, if it had won every battle that failed.
        self.at_most: defaultdict[tuple[int, ...], array[float]] = defaultdict(lambda: array("d"))

    @property
    def members(self) -> list[Ints]:
        """The active entrants of each population. Reversed, it gives their opponents."""
        return [
            np.flatnonzero(self.active & (self.population == p)) for p in range(len(self.sizes))
        ]

    @property
    def meets(self) -> NDArray[np.bool_]:
        """[entrant, opponent]: the pairs that may still meet."""
        kinds = self.population if self.sizes[1:] else np.arange(len(self.active))
        return np.asarray((kinds[:, None] != kinds) & self.active[:, None] & self.active)

    @property
    def spent(self) -> int:
        """In pairings."""
        return int(self.planned.sum()) // 2

    def plan(self, more: Ints) -> Wave:
        """So many further pairings of each pair. `more` is symmetric."""
        cells = np.nonzero(np.triu(more, 1))
        counts = more[cells]
        stratum, first, second, ends = (np.repeat(c, counts) for c in (*cells, counts.cumsum()))
        self.planned += more
        numbers = self.planned[stratum, first, second] + np.arange(len(first)) - ends
        return Wave(stratum, first, second, numbers)

    def record(self, wave: Wave, results: Floats) -> None:
        """`results` is [pairing, seat of `first`]: `first`'s, from 0 to 1, or NaN for a failure."""
        failed = np.isnan(results).sum(1)
        leads = np.nan_to_num(results - 0.5).mean(1)
        for sign in (1, -1):
            cells = wave.stratum, *(wave.first, wave.second)[::sign]
            np.add.at(self.finished, cells, 1)
            np.add.at(self.failed, cells[1:], failed)
            np.add.at(self.sums, cells, sign * leads)
            np.add.at(self.squares, cells, leads**2)
            at_most = (sign * leads + failed / 2 / self.seats).tolist()
            for cell, advantage in zip(
                zip(*(c.tolist() for c in cells), strict=True), at_most, strict=True
            ):
                self.at_most[cell].append(advantage)
