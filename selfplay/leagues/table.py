"""A league's results so far.

A *pairing* is two battles of two entrants, one in each seat. The pairings of a pair are numbered,
and each number has its own seed. So a pair's results are a fixed row of independent draws, and
choosing who meets whom only decides how far along each row we look.
"""

from array import array
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, Ints


class Wave(NamedTuple):
    """Pairings that are planned together, with an entry for each."""

    first: Ints  # the lower of the two entrants' numbers
    second: Ints
    number: Ints  # among the pairings of these two


class Table:
    """The arrays are shaped [entrant, opponent]."""

    def __init__(self, size: int) -> None:
        self.planned = np.zeros((size, size), np.int64)  # pairings, whether heard of or not
        self.heard = np.zeros((size, size), np.int64)
        self.failed = np.zeros((size, size), np.int64)  # battles
        # Of the entrant's advantage in each pairing. Here a failed battle counts as a draw.
        self.sums, self.squares = np.zeros((2, size, size))
        # The entrant's advantage in each pairing, if it had won every battle that failed.
        self.at_most: defaultdict[tuple[int, int], array[float]] = defaultdict(lambda: array("d"))

    def plan(self, more: Ints) -> Wave:
        """So many further pairings of each pair."""
        pairs = np.nonzero(np.triu(more, 1))
        counts = more[pairs]
        first, second, ends = (np.repeat(own, counts) for own in (*pairs, counts.cumsum()))
        self.planned += more
        return Wave(first, second, self.planned[first, second] + np.arange(len(first)) - ends)

    def hear(self, wave: Wave, results: Floats) -> None:
        """`results` is [pairing, seat of `first`]: `first`'s, from 0 to 1, or NaN for a failure."""
        failed = np.isnan(results).sum(1)
        advantages = np.nan_to_num(results - 0.5).mean(1)
        for side, own in ((1, advantages), (-1, -advantages)):
            pairs = (wave.first, wave.second)[::side]
            np.add.at(self.heard, pairs, 1)
            np.add.at(self.failed, pairs, failed)
            np.add.at(self.sums, pairs, own)
            np.add.at(self.squares, pairs, own**2)
            for i, j, most in zip(*(c.tolist() for c in (*pairs, own + failed / 4)), strict=True):
                self.at_most[i, j].append(most)
