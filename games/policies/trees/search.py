"""The class `trees:D`, and the search for its cheapest tree."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.games.policies.base import Dimension, PolicyClass, Response
from selfplay.games.policies.trees.tree import Branch, Leaf, Split, Tree, splits_of

CUTS, MAX_CUTS = 15, 255
MAX_DEPTH = 8
MAX_STEPS = 500_000_000  # of one best response: about half a second
_EXACT_DEPTH = 2
_ROOTS = 3  # that a deeper search tries
_OFFERED = 5  # trees that a solver gets for each question


@dataclass(frozen=True, eq=False)
class Trees(PolicyClass):
    """Trees that ask at most `depth` questions. A feature offers about `cuts` of them."""

    depth: int
    cuts: int = CUTS

    def __post_init__(self) -> None:
        grid, features = self.view.grid, len(self.view.seen)
        splits = sum(min(len(grid.features[axis]), self.cuts + 1) for axis in self.view.seen)
        if self.depth == 1:
            steps = grid.size * features
        else:
            passes = 1 + _ROOTS * (self.depth - 2)  # over the rows
            searches = 1 + _ROOTS * (2 ** (self.depth - 1) - 2)
            steps = (passes * grid.size * features**2 + 4 * searches * splits**2) // 2
        steps *= self.view.actions - 1
        if steps > MAX_STEPS:
            raise InputError(
                f"A best response in {self.name} would take {steps:,} steps, and the limit is "
                f"{MAX_STEPS:,}. Use fewer rows or cuts, a smaller depth, or fewer features, as "
                f"in trees:{self.depth}@FEATURE+FEATURE."
            )

    @property
    def exact(self) -> bool:
        return self.depth <= _EXACT_DEPTH

    @property
    def key(self) -> str:
        return f"trees {self.view.seen} {self.depth} {self.cuts}"

    @property
    def dimension(self) -> Dimension:
        """An upper bound: shattering d points takes at least 2^d trees."""
        leaves, splits = 2**self.depth, max(1, sum(map(len, self._splits)))
        bits = (self.view.actions**leaves * splits ** (leaves - 1)).bit_length() - 1
        return Dimension(min(bits, self.view.signal_count), self.view.actions, exact=False)

    def best_response(self, costs: Floats) -> Ints:
        return self.fit(costs).act(self.view.grid.values)

    def fit(self, costs: Floats) -> Tree:
        return next(self._search(costs))

    def responses(self, costs: Floats) -> list[Response]:
        trees = islice(self._search(costs), _OFFERED)
        return [Response(tree.act(self.view.grid.values), tree) for tree in trees]

    @cached_property
    def _splits(self) -> list[list[Split]]:
        """Each feature's. The first feature is a stand-in with none, which makes a leaf."""
        return [[], *(splits_of(self.view.grid, axis, self.cuts) for axis in self.view.seen)]

    @cached_property
    def _binned(self) -> tuple[NDArray[np.uint16], Ints, Ints]:
        """As the kernel takes them. A cell's bin is the first split that says yes to it."""
        grid, sizes = self.view.grid, np.array([len(splits) + 1 for splits in self._splits])
        bins = np.repeat(sizes[:, None].astype(np.uint16) - 1, grid.size, axis=1)
        for row, splits in zip(bins, self._splits, strict=True):
            for i, split in reversed(list(enumerate(splits))):
                row[split.holds(grid.values)] = i
        ordered = [True, *(grid.features[axis].ordered for axis in self.view.seen)]
        return bins, sizes, np.array(ordered, dtype=np.int64)

    def _search(self, costs: Floats) -> Iterator[Tree]:
        """Good trees, the cheapest first."""
        whole = _as_integers(costs)
        cells = np.flatnonzero(whole.any(0))
        if self.exact:
            return self._shallow(whole, cells, self.depth)
        # A deep tree starts as a tree of depth 2 does, which sees one question ahead.
        starts = islice(self._shallow(whole, cells, _EXACT_DEPTH), _ROOTS)
        trees = [self._deepened(tree, whole, cells, self.depth) for tree in starts]
        x, every = self.view.grid.values, np.arange(len(costs))
        return iter(sorted(trees, key=lambda tree: whole[tree.act(x), every].sum()))

    def _deepened(self, tree: Tree, costs: Ints, cells: Ints, depth: int) -> Tree:
        """Keep the root's split, and search again for the best subtree on each side."""
        if depth == _EXACT_DEPTH or isinstance(tree, Leaf):
            return tree
        yes, no = (
            self._deepened(next(self._shallow(costs, side, _EXACT_DEPTH)), costs, side, depth - 1)
            for side in self._sides(tree.split, cells)
        )
        return _branch(tree.split, yes, no)

    def _shallow(self, costs: Ints, cells: Ints, depth: int) -> Iterator[Tree]:
        """For each feature, the best tree that starts with it. Of equals, the smallest is first."""
        from selfplay.games.policies.trees.kernel import best_children

        bins, sizes, ordered = self._binned
        extra = costs[1:].take(cells, axis=1) - costs[0].take(cells)
        partners = len(bins) if depth > 1 else 1
        best = best_children(bins.take(cells, axis=1), sizes, ordered, extra, partners)
        least, features, splits = np.moveaxis(best, -1, 0)
        totals = np.where(np.arange(sizes.max()) < sizes[:, None], least.sum(2), least.max())

        def asking(feature: int, index: int) -> Split | None:
            return self._splits[feature][index] if index < sizes[feature] - 1 else None

        for root in totals.min(1).argsort(kind="stable"):
            index = totals[root].argmin()
            first = asking(root, index)
            seconds = list(map(asking, features[root, index], splits[root, index]))
            if first is None:
                yield self._stump(seconds[0], costs, cells)
            else:
                yes, no = map(self._stump, seconds, [costs] * 2, self._sides(first, cells))
                yield _branch(first, yes, no)

    def _stump(self, split: Split | None, costs: Ints, cells: Ints) -> Tree:
        if split is None:
            return Leaf(int(costs.take(cells, axis=1).sum(1).argmin()))
        yes, no = (self._stump(None, costs, side) for side in self._sides(split, cells))
        return _branch(split, yes, no)

    def _sides(self, split: Split, cells: Ints) -> tuple[Ints, Ints]:
        holds = split.holds(self.view.grid.values)[cells]
        return cells[holds], cells[~holds]


def _branch(split: Split, yes: Tree, no: Tree) -> Tree:
    return yes if yes == no else Branch(split, yes, no)


def _as_integers(costs: Floats) -> Ints:
    """Each action's cost above the cheapest, shaped [action, cell], with sums below 2^61."""
    extra = np.ascontiguousarray(costs.T)
    extra = extra - extra.min(0)
    if extra.dtype != np.int64:
        extra = np.ldexp(extra, 61 - math.frexp(extra.max(0).sum())[1])
    return np.asarray(extra, dtype=np.int64)
