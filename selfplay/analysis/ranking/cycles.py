"""Cycles such as rock, paper and scissors, which no order of the entrants can describe."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components, shortest_path

from selfplay.common.arrays import Floats


def cyclic_triples(beats: NDArray[np.bool_]) -> float:
    """Of the triples in which each pair has a winner, the share that go round in a circle."""
    wins = beats.astype(np.float64)
    two_steps = wins @ wins
    cyclic, ordered = (two_steps * wins.T).sum() / 3, (two_steps * wins).sum()
    return float(cyclic / (cyclic + ordered)) if cyclic + ordered else math.nan


def have_cycles(beats: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """For tables [..., entrant, opponent] with no draws. In an order, no two win equally often."""
    return np.asarray((np.diff(np.sort(beats.sum(-1))) == 0).any(-1))


def strongest_cycle(beats: NDArray[np.bool_], strengths: Floats) -> tuple[int, ...]:
    """The cycle whose weakest win is strongest, and of those the shortest. Each beats the next."""
    parts = connected_components(beats, connection="strong")[1]
    members = np.flatnonzero(np.bincount(parts)[parts] > 1)  # of any cycle
    if not len(members):
        return ()
    links = np.where(beats, strengths, -np.inf)[np.ix_(members, members)]
    widest = links.copy()  # the weakest link of the best path, by Floyd and Warshall's method
    for via in range(len(links)):
        np.maximum(widest, np.minimum(widest[:, via, None], widest[via]), out=widest)
    strong = links >= widest.diagonal().max()
    steps, before = shortest_path(strong, "D", unweighted=True, return_predecessors=True)
    first, last = divmod(int(np.where(strong.T, steps, np.inf).argmin()), len(links))
    backwards = [last]
    while backwards[-1] != first:
        backwards.append(int(before[first, backwards[-1]]))
    return tuple(members[backwards[::-1]].tolist())
