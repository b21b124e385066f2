"""Exponential weights over policies with a few switches, in O(log cells) a round.

There is one binary tree for each feature. A tree over m cells is a heap: its root is place 1,
place p has the children 2p and 2p + 1, and places m to 2m − 1 are the leaves. The constant
policies are the same in every tree, so only the first tree counts them.
"""

from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.weights.grammar import Grammar
from selfplay.agents.weights.past import locate
from selfplay.agents.weights.tree import NO_EXPONENT, Nodes, new_nodes, shrink
from selfplay.common.arrays import Floats, Ints
from selfplay.kernels import struct
from selfplay.kernels.maths import (
    Bits,
    choose,
    copy,
    fill,
    natural,
    normalise,
    prefetch,
    random_bits,
    total,
)

DEEPEST = 64
CACHED_PLACES = 512  # so many nodes at the top are used often enough to stay in the cache


@struct
class Tree(NamedTuple):
    axis: int
    start: int  # its first cell among the forest's
    cells: int
    depth: int  # of its deepest leaves

    def node_at(self, place: int) -> int:
        return natural(2 * self.start + place)

    def place_of(self, cell: int) -> int:
        """The leftmost cells are the deepest leaves, which come last in the heap."""
        place = cell - self.start + (1 << self.depth)
        return place if place < 2 * self.cells else place - self.cells

    def first_cell(self, place: int) -> int:
        """The leftmost cell under a place."""
        while place < self.cells:
            place *= 2
        offset = place - (1 << self.depth)
        return self.start + (offset if offset >= 0 else offset + self.cells)


@struct
class Forest(NamedTuple):
    rate: float
    trees: Ints  # [tree, the fields of a Tree]
    nodes: Nodes
    starts: Floats  # [cell]: the lowest x in it
    totals: Floats  # [cell, action], like the next three
    jumps: Floats  # the drawn policies, as each cell's tally minus that of the cell before
    mixed: Floats  # the counted mixes
    latest: Floats
    # Counted mixes wait at the root as mass on each kind. A node's mass moves to its children
    # only just before its weights change, so counting a whole mix also costs O(log cells).
    pending: Floats  # [node, kind]
    has_pending: Ints  # one flag
    shares: Floats  # [tree · kinds + kind]: the probability of each kind at each root
    masses: Floats  # [slot, kind], scratch
    stack: Ints  # [slot, 2], scratch
    found_x: Floats  # [tree]: the last x that was looked for
    found: Ints  # [tree]: its cell

    def tree_at(self, k: int) -> Tree:
        return Tree(self.trees[k, 0], self.trees[k, 1], self.trees[k, 2], self.trees[k, 3])

    def find(self, x: Floats) -> None:
        """Find x's cell in each tree, and start to load what an update there will need."""
        for k in range(len(self.trees)):
            tree = self.tree_at(k)
            if x[natural(tree.axis)] != self.found_x[k]:
                self.found_x[k] = x[natural(tree.axis)]
                cuts = self.starts[tree.start + 1 : tree.start + tree.cells]
                self.found[k] = cell = tree.start + locate(cuts, self.found_x[k])
                prefetch(self.totals, cell * self.totals.shape[1])
                place = tree.place_of(cell)
                while place * len(self.trees) > CACHED_PLACES:
                    self.nodes.fetch(tree.node_at(place & -2), 2)
                    place >>= 1

    def share_out(self) -> None:
        """Bring `shares` up to date."""
        nodes = self.nodes
        kinds, actions = len(nodes.grammar.first), len(nodes.grammar.constants)
        exponent = NO_EXPONENT
        for k in range(len(self.trees)):
            root = self.tree_at(k).node_at(1)
            for kind in range(kinds):
                counts = nodes.mantissa[root, kind] > 0
                exponent = min(exponent, nodes.exponent[root, kind] if counts else NO_EXPONENT)
        for k in range(len(self.trees)):
            root = self.tree_at(k).node_at(1)
            for kind in range(kinds):
                scale = shrink(nodes.exponent[root, kind] - exponent) * (k == 0 or kind >= actions)
                self.shares[natural(k * kinds + kind)] = nodes.mantissa[root, kind] * scale
        normalise(self.shares)

    def act(self, cell: int, x: Floats, bits: Bits, weight: float) -> Any:
        g, actions = self.nodes.grammar, len(self.nodes.grammar.constants)
        k, kind = divmod(choose(self.shares, total(self.shares), bits), len(g.first))
        self.find(x)
        tree, action, nearest = self.tree_at(k), g.first[kind], -1
        self.jumps[tree.start, action] += weight
        place, waiting = 1, 0
        while kind >= actions:  # go down wherever a switch is still to be placed
            while True:  # as long as one half holds all of this kind's switches
                if 4 * place * len(self.trees) > CACHED_PLACES and 2 * place < tree.cells:
                    self.nodes.fetch(tree.node_at(4 * place), 4)
                bits, node = random_bits(bits, 1), tree.node_at(place)
                term = self.nodes.draw_term(node, tree.node_at(2 * place), natural(kind), bits)
                left, right = np.int64(g.left[term]), np.int64(g.right[term])
                if max(left, right) != kind:
                    break
                place = 2 * place + (right == kind)
            if g.last[left] != g.first[right]:
                switch = tree.first_cell(2 * place + 1)
                self.jumps[switch, g.last[left]] -= weight
                self.jumps[switch, g.first[right]] += weight
                if switch > nearest and self.starts[switch] <= x[tree.axis]:
                    action, nearest = g.first[right], switch
            if min(left, right) >= actions:
                self.stack[waiting, 0], self.stack[waiting, 1] = 2 * place + 1, right
                waiting += 1
            place, kind = 2 * place + int(left < actions), int(right if left < actions else left)
            if kind < actions and waiting:
                waiting -= 1
                place, kind = self.stack[waiting, 0], self.stack[waiting, 1]
        return action

    def mix(self, cell: int, x: Floats, out: Floats) -> None:
        masses, kinds = self.masses, self.masses.shape[1]
        fill(out, 0.0)
        self.find(x)
        for k in range(len(self.trees)):
            tree = self.tree_at(k)
            leaf, slot = tree.place_of(self.found[k]), 0
            copy(self.shares[k * kinds :], masses[0])
            for height in range(tree.depth - (leaf >> tree.depth == 0), 0, -1):
                place, below = leaf >> height, 2 - (slot & 2)
                self.clear(below)
                node, left = tree.node_at(place), tree.node_at(2 * place)
                self.nodes.divide(node, left, masses[slot], masses[below], masses[below + 1])
                slot = below + (leaf >> (height - 1) & 1)
            for action in range(len(out)):
                out[action] += masses[slot, action]

    def clear(self, slot: int) -> None:
        """Empty a slot of `masses` and the next one, for a node's two children."""
        for kind in range(len(self.nodes.grammar.first)):
            self.masses[natural(slot), kind] = self.masses[natural(slot + 1), kind] = 0.0

    def count_mix(self, cell: int, weight: float) -> None:
        kinds = len(self.nodes.grammar.first)
        self.has_pending[0] = 1
        for k in range(len(self.trees)):
            root = self.tree_at(k).node_at(1)
            for kind in range(kinds):
                self.pending[root, kind] += weight * self.shares[k * kinds + kind]

    def count_action(self, cell: int, action: int, weight: float) -> None:
        self.jumps[0, action] += weight

    def refresh(self, tree: Tree, cell: int) -> None:
        """Carry a change in one cell's totals up to the root."""
        leaf, pending = tree.place_of(cell), self.pending
        if self.has_pending[0]:
            for height in range(tree.depth - (leaf >> tree.depth == 0), 0, -1):
                node, left = tree.node_at(leaf >> height), tree.node_at(leaf >> height << 1)
                self.nodes.divide(node, left, pending[node], pending[left], pending[left + 1])
                fill(pending[node], 0.0)
        self.nodes.set_leaf(tree.node_at(leaf), self.totals[cell], self.rate)
        place = leaf >> 1
        while place:
            self.nodes.join(tree.node_at(place), tree.node_at(2 * place))
            place >>= 1

    def add(self, cell: int, x: Floats, losses: Floats, most: float) -> None:
        self.find(x)
        for k in range(len(self.trees)):
            here = natural(self.found[k])
            for action in range(len(self.nodes.grammar.constants)):
                self.totals[here, action] += losses[action]
            self.refresh(self.tree_at(k), here)
        self.share_out()

    def add_one(self, cell: int, x: Floats, action: int, loss: float) -> None:
        losses = self.masses[0, : self.totals.shape[1]]
        fill(losses, 0.0)
        losses[action] = loss
        self.add(cell, x, losses, loss)

    def prepare(self) -> None:
        for k in range(len(self.trees)):
            tree = self.tree_at(k)
            for cell in range(tree.start, tree.start + tree.cells):
                self.nodes.set_leaf(tree.node_at(tree.place_of(cell)), self.totals[cell], self.rate)
            for place in range(tree.cells - 1, 0, -1):
                self.nodes.join(tree.node_at(place), tree.node_at(2 * place))
        self.share_out()

    def publish(self) -> None:
        kinds = len(self.nodes.grammar.first)
        for k in range(len(self.trees)):
            for counted in range(1 + self.has_pending[0]):
                for kind in range(kinds):
                    self.masses[0, kind] = 0.0 if counted else self.shares[k * kinds + kind]
                self.spread(self.tree_at(k), counted == 1, self.mixed if counted else self.latest)

    def spread(self, tree: Tree, with_pending: bool, out: Floats) -> None:
        """Move the mass in masses[0] from the root to the leaves, depth first."""
        masses, spare = self.masses, self.masses[-1]
        top, self.stack[0, 0] = 0, 1
        while top >= 0:
            place = self.stack[top, 0]
            node = tree.node_at(place)
            for kind in range(len(self.nodes.grammar.first)):
                spare[kind] = masses[top, kind] + (self.pending[node, kind] if with_pending else 0)
            if place >= tree.cells:
                copy(spare, out[tree.first_cell(place)])
                top -= 1
            else:
                self.clear(top)
                self.nodes.divide(
                    node, tree.node_at(2 * place), spare, masses[top + 1], masses[top]
                )
                self.stack[top, 0], self.stack[top + 1, 0] = 2 * place + 1, 2 * place
                top += 1


def new_forest(grammar: Grammar, axes: tuple[int, ...], cuts: list[Floats], actions: int) -> Forest:
    """A forest with no losses yet, whose tree k runs along axes[k] and is cut at cuts[k]."""
    sizes = [len(axis_cuts) + 1 for axis_cuts in cuts]
    trees = [
        Tree(axis, sum(sizes[:k]), size, (size - 1).bit_length())
        for k, (axis, size) in enumerate(zip(axes, sizes, strict=True))
    ]
    cells, kinds = sum(sizes), len(grammar.first)
    totals, jumps, mixed, latest = np.zeros((4, cells, actions))
    return Forest(
        rate=0.0,
        trees=np.array(trees, dtype=np.int64),
        nodes=new_nodes(grammar, 2 * cells),
        starts=np.concatenate([part for axis_cuts in cuts for part in ([-np.inf], axis_cuts)]),
        totals=totals,
        jumps=jumps,
        mixed=mixed,
        latest=latest,
        pending=np.zeros((2 * cells, kinds)),
        has_pending=np.zeros(1, dtype=np.int64),
        shares=np.zeros(len(trees) * kinds),
        masses=np.zeros((DEEPEST, kinds)),
        stack=np.zeros((DEEPEST, 2), dtype=np.int64),
        found_x=np.full(len(trees), np.nan),
        found=np.zeros(len(trees), dtype=np.int64),
    )
