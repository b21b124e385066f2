"""The nodes of a switch tree: the total weight of each kind of policy on a stretch of cells.

Within a node the totals can differ by far more than a float's range, and the small one may be
the one that wins at the root. So a weight is mantissa · 2^(−256 · exponent), with a mantissa that
is 0 or lies within 2^±128. A node whose exponents are all 0 is *plain*, as all but the top few
are, and plain nodes use ordinary arithmetic.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay.agents.weights.grammar import Grammar
from selfplay.common.arrays import Floats, Ints
from selfplay.kernels import inline, struct
from selfplay.kernels.maths import (
    Bits,
    exp,
    fma,
    natural,
    power_of_two,
    prefetch,
    total,
    uniform,
)
from selfplay.kernels.unrolling import sum_over

LOW, HIGH, UNIT = 2.0**-128, 2.0**128, 2.0**256
LOG_UNIT = math.log(UNIT)
NO_EXPONENT = 2**62
_LOW_BITS = np.float64(LOW).view(np.uint64)  # the bits of HIGH are 2^60 more


@inline
def shrink(excess: int) -> float:
    """2^(−256 · excess), or 0 where that is too small to matter."""
    return 0.0 if excess > 2 else float(power_of_two(-256 * max(excess, -2)))


@struct
class Nodes(NamedTuple):
    """A node's right child is the one after its `left` child."""

    grammar: Grammar
    mantissa: Floats  # [node, kind]
    exponent: Ints  # [node, kind]
    wide: NDArray[np.bool_]  # [node]: not plain

    def set_leaf(self, node: int, totals: Floats, rate: float) -> None:
        # Taking out the mean scales all policies alike, and keeps most nodes plain.
        mean, wide = total(totals) / len(totals), False
        for action in range(len(self.grammar.constants)):
            log_weight = rate * (mean - totals[action])
            exponent = 0
            if abs(log_weight) > 0.49 * LOG_UNIT:
                exponent = math.floor(0.5 - log_weight / LOG_UNIT)
                log_weight += exponent * LOG_UNIT
            self.mantissa[node, action] = exp(log_weight)
            if exponent or self.wide[node]:
                self.exponent[node, action] = exponent
            wide |= exponent != 0
        self.wide[node] = wide

    def fetch(self, node: int, count: int) -> None:
        """Start to load so many nodes into the cache."""
        kinds = len(self.grammar.first)
        for item in range(0, min(count * kinds, 64) + 7, 8):
            prefetch(self.mantissa, node * kinds + item)
        prefetch(self.wide, node)

    def all_plain(self, node: int, left: int) -> bool:
        return not (self.wide[node] | self.wide[left] | self.wide[left + 1])

    def join(self, node: int, left: int) -> None:
        """Work out a node from its children. Its exponents seldom need to change."""
        kinds = self.grammar.first
        if self.all_plain(node, left):
            if not sum_over(kinds, _join_kind, (self, node, left, True)) or self.fits(node):
                return
        elif not sum_over(kinds, _join_kind, (self, node, left, False)):
            return
        self.join_afresh(node, left)

    def fits(self, node: int) -> bool:
        """A short stretch has no policy with many switches, so a weight of 0 is in order."""
        fits = True
        for weight in self.mantissa[node]:
            fits &= (weight <= HIGH) & ((weight >= LOW) | (weight == 0))
        return fits

    def join_afresh(self, node: int, left: int) -> None:
        wide = False
        for kind in range(self.mantissa.shape[1]):
            start, stop = self.grammar.starts[kind], self.grammar.starts[kind + 1]
            exponent, weight = NO_EXPONENT, 0.0
            for term in range(start, stop):
                if self.product(left, term) > 0:
                    exponent = min(exponent, self.power(left, term))
            for term in range(start, stop):
                weight += self.product(left, term) * shrink(self.power(left, term) - exponent)
            if weight == 0:
                exponent = 0
            elif weight < LOW:
                weight, exponent = weight * UNIT, exponent + 1
            elif weight > HIGH:
                weight, exponent = weight / UNIT, exponent - 1
            self.mantissa[node, kind], self.exponent[node, kind] = weight, exponent
            wide |= exponent != 0
        self.wide[node] = wide

    def product(self, left: int, term: int) -> Any:
        g = self.grammar
        return self.mantissa[left, g.left[term]] * self.mantissa[left + 1, g.right[term]]

    def power(self, left: int, term: int) -> Any:
        g = self.grammar
        return self.exponent[left, g.left[term]] + self.exponent[left + 1, g.right[term]]

    def term_weight(self, node: int, left: int, kind: int, term: int, plain: bool) -> Any:
        """A term's part of its kind's mantissa."""
        if plain:
            return self.product(left, term)
        return self.product(left, term) * shrink(self.power(left, term) - self.exponent[node, kind])

    def draw_term(self, node: int, left: int, kind: int, bits: Bits) -> Any:
        """One of a kind's terms, in proportion to its weight."""
        plain, rest = self.all_plain(node, left), uniform(bits) * self.mantissa[node, kind]
        first = drawn = natural(self.grammar.starts[kind])
        count = natural(self.grammar.starts[kind + 1]) - first
        for i in range(len(self.grammar.widest)):  # the same for all kinds, so it can be unrolled
            if i < count:
                weight = self.term_weight(node, left, kind, first + i, plain)
                # Take it if rest >= 0 and weight > 0. Their signs say so in fewer steps than tests.
                signs = ~np.float64(rest).view(np.int64) & -np.float64(weight).view(np.int64)
                drawn += (first + i - drawn) & int(signs >> 63)
                rest -= weight
        return drawn

    def divide(self, node: int, left: int, mass: Floats, to_left: Floats, to_right: Floats) -> None:
        """Given the probability of each kind at a node, add that of each kind at its children."""
        plain = self.all_plain(node, left)
        sum_over(
            self.grammar.first, _divide_kind, (self, node, left, plain, mass, to_left, to_right)
        )


@inline
def _divide_kind(
    kind: int,
    nodes: Nodes,
    node: int,
    left: int,
    plain: bool,
    mass: Floats,
    to_left: Floats,
    to_right: Floats,
) -> int:
    g = nodes.grammar
    if mass[kind] > 1e-200:  # less would only make slow subnormal numbers
        scale = mass[kind] / nodes.mantissa[node, kind]
        for term in range(g.starts[kind], g.starts[kind + 1]):
            share = scale * nodes.term_weight(node, left, kind, term, plain)
            to_left[g.left[term]] += share
            to_right[g.right[term]] += share
    return 0


@inline
def _join_kind(kind: int, nodes: Nodes, node: int, left: int, plain: bool) -> Any:
    """Sum a kind's terms under its present exponent. Gives 0 if the sum is a valid mantissa."""
    g, weight = nodes.grammar, 0.0
    for term in range(g.starts[kind], g.starts[kind + 1]):
        if plain:
            halves = nodes.mantissa[left, g.left[term]], nodes.mantissa[left + 1, g.right[term]]
            weight = fma(halves[0], halves[1], weight)
        else:
            weight += nodes.term_weight(node, left, kind, term, False)
    nodes.mantissa[node, kind] = weight
    return (np.float64(weight).view(np.uint64) - _LOW_BITS) >> np.uint64(60)


def new_nodes(grammar: Grammar, count: int) -> Nodes:
    shape = (count, len(grammar.first))
    return Nodes(grammar, np.zeros(shape), np.zeros(shape, np.int64), np.zeros(count, bool))
