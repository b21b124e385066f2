"""The recurrence that combines policies on two adjacent ranges of cells.

The policies on a range are grouped into *kinds*: (switches, first action, last action). A kind's
total weight is a sum of *terms*, each the product of a kind's weight on the left half and a kind's
weight on the right half.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay.common.arrays import Ints

MOST_BUILT_IN = 255  # terms


class Grammar(NamedTuple):
    """Kind a, for each action a, is the constant one. Unsigned indices are faster in numba."""

    constants: Ints  # the constant kinds
    widest: Ints  # counts up to the most terms that a kind has
    first: Ints  # [kind]
    last: Ints
    starts: NDArray[np.uint32]  # kind k has the terms from starts[k] up to starts[k + 1]
    left: NDArray[np.uint32]  # [term]
    right: NDArray[np.uint32]


@cache
def grammar_of(actions: int, switches: int, one_sided: bool, built_in: bool) -> Grammar:
    """If `built_in`, a small grammar becomes part of the code, which is compiled for it alone."""

    def allowed(before: int, after: int) -> bool:
        return (before, after) == (1, 0) if one_sided else before != after

    def onward(action: int) -> list[int]:
        return [after for after in range(actions) if allowed(action, after)]

    ends = [{action: [action] for action in range(actions)}]  # [switches][first]: the lasts
    for _ in range(switches):
        ends.append(
            {a: sorted({c for b in lasts for c in onward(b)}) for a, lasts in ends[-1].items()}
        )
    kinds = [(s, a, b) for s, table in enumerate(ends) for a, lasts in table.items() for b in lasts]
    number = {kind: i for i, kind in enumerate(kinds)}

    terms: list[list[tuple[int, int]]] = [[] for _ in kinds]
    for used, first, inner in kinds:
        joins = [(used, inner)] + (
            [(used + 1, b) for b in onward(inner)] if used < switches else []
        )
        for so_far, resumed in joins:
            for more in range(switches - so_far + 1):
                for last in ends[more][resumed]:
                    halves = number[used, first, inner], number[more, resumed, last]
                    terms[number[so_far + more, first, last]].append(halves)

    _, firsts, lasts = np.array(kinds, dtype=np.int64).T.copy()
    starts = np.cumsum([0, *map(len, terms)]).astype(np.uint32)
    left, right = np.array([term for kind in terms for term in kind], dtype=np.uint32).T.copy()
    grammar = Grammar(
        np.arange(actions), np.arange(max(map(len, terms))), firsts, lasts, starts, left, right
    )
    if built_in and len(left) <= MOST_BUILT_IN:
        return Grammar._make(bytes(field.tolist()) for field in grammar)
    return grammar


def most_terms(actions: int, switches: int) -> int:
    """A bound on the number of terms, without listing them."""
    return int((switches + 1) ** 2 * actions ** min(switches + 1, 4))
