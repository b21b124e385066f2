"""The exact search for trees of depth 1 and 2, compiled. Importing this file imports numba.

A *split* sends each row to its yes side or its no side. For a pair of features, one histogram of
the costs gives all four corners of every pair of their splits. Sums are of integers, so exact.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay.common.arrays import Ints
from selfplay.kernels import run
from selfplay.kernels.maths import natural


def best_children(
    bins: NDArray[np.uint16], sizes: Ints, ordered: Ints, costs: Ints, partners: int
) -> Ints:
    """For each side of each split, the best second split on one of the first `partners` features.

    bins[feature, row] count up to sizes[feature]. Split i says yes to the bins up to i if the
    feature is ordered, and otherwise to bin i alone. A feature's last split says yes to all.
    costs[action, row] leave out one action, which costs 0.
    The answer is shaped [feature, split, side, (cost, second feature, second split)].
    """
    width = int(sizes.max())
    best = np.full((len(bins), width, 2, 3), np.iinfo(np.int64).max)
    sums, corners = (np.empty(planes * width**2, dtype=np.int64) for planes in (1, 4))
    bins, costs = np.ascontiguousarray(bins), np.ascontiguousarray(costs)
    run(_search, _Search(bins, sizes, ordered, costs, partners, sums, corners, best))
    return best


class _Search(NamedTuple):
    bins: NDArray[np.uint16]
    sizes: Ints
    ordered: Ints
    costs: Ints
    partners: int
    sums: Ints  # [pair of bins], scratch
    corners: Ints  # [pair of splits × 4], scratch
    best: Ints


def _search(search: _Search) -> int:
    sizes, ordered, sums, corners = search.sizes, search.ordered, search.sums, search.corners

    def offer(f: int, i: int, side: int, cost: int, g: int, j: int) -> None:
        best = search.best[natural(f), natural(i), side]
        if cost < best[0]:
            best[0], best[1], best[2] = cost, g, j

    for f in range(len(sizes)):
        for g in range(min(f + 1, search.partners)):
            bins_f, bins_g = search.bins[f], search.bins[g]
            m, n = natural(sizes[f]), natural(sizes[g])
            pairs, last = m * n, (m - 1) * n
            for at in range(4 * pairs):
                corners[at] = 0
            for action in range(len(search.costs)):
                costs = search.costs[action]
                for at in range(pairs):
                    sums[at] = 0
                for row in range(len(costs)):
                    sums[natural(bins_f[row] * n + bins_g[row])] += costs[row]
                # From the cost of each pair of bins to that of each pair of yes sides.
                for i in range(m - 1):
                    into = (i + 1) * n if ordered[f] else last
                    for j in range(n):
                        sums[into + j] += sums[i * n + j]
                for j in range(n - 1):
                    into = j + 1 if ordered[g] else n - 1
                    for i in range(m):
                        sums[i * n + into] += sums[i * n + j]
                # Each corner keeps the cost of its cheapest action.
                for i in range(m):
                    yes = sums[i * n + n - 1]
                    no = sums[pairs - 1] - yes
                    for j in range(n):
                        at, both = 4 * (i * n + j), sums[i * n + j]
                        only_g = sums[last + j] - both
                        corners[at] = min(corners[at], both)
                        corners[at + 1] = min(corners[at + 1], yes - both)
                        corners[at + 2] = min(corners[at + 2], only_g)
                        corners[at + 3] = min(corners[at + 3], no - only_g)
            for i in range(m):
                for j in range(n):
                    at = 4 * (i * n + j)
                    both, only_f = corners[at], corners[at + 1]
                    only_g, neither = corners[at + 2], corners[at + 3]
                    offer(f, i, 0, both + only_f, g, j)
                    offer(f, i, 1, only_g + neither, g, j)
                    offer(g, j, 0, both + only_g, f, i)
                    offer(g, j, 1, only_f + neither, f, i)
    return 0
