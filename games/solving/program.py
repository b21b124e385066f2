"""The whole game as one sparse linear program, for equilibria that mix many policies."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import optimize, sparse

from selfplay.common.arrays import Floats, Ints
from selfplay.games.contexts import View
from selfplay.games.policies.polytopes import Hull, Polytope
from selfplay.games.solving.problem import Problem
from selfplay.games.solving.scaling import scalings, typical_sizes
from selfplay.games.solving.sparse_interior import complementary_points
from selfplay.games.strategy import Play

SMALL = 20_000  # entries
_HIGHS_ENTRIES = 400_000
_SIMPLEX_WORK = 4e9  # pivots × entries
_CHAIN_ENTRIES = 2_000_000
_CHAIN_WORK = 2e11  # entries × (entries of a link)²
_OPTIONS = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}

_Points = Iterator[tuple[Floats, Floats]]  # guesses at both players' variables


def linear_programs(problem: Problem) -> Iterator[tuple[Play, Play]]:
    """The program's solutions, as its entries are scaled in one way after another."""
    method = _method(problem)
    a, b = (policy_class.polytope() for policy_class in problem.classes)
    if method is None or a is None or b is None:
        return
    a.build()
    b.build()
    coupling = sparse.csr_array((a.size, b.size))
    for mine in zip(a.parts, a.marginals, strict=True):
        for theirs in zip(b.parts, b.marginals, strict=True):
            values, *places = _block(problem, *mine, *theirs)
            coupling += sparse.csr_array((values, places), shape=coupling.shape)
    if not coupling.count_nonzero():
        return
    largest = float(np.abs(coupling.data).max())
    typical = typical_sizes(problem.weighted).mean() * problem.weighted.size / coupling.nnz
    typical = float(min(typical, largest) or largest)
    for entries in scalings(coupling.data, largest, typical):
        scaled = coupling.copy()
        scaled.data = entries
        for x, y in method(scaled, a, b):
            if x.any() and y.any():
                yield a.play(x), b.play(y)


def _method(problem: Problem) -> Callable[[Any, Polytope, Polytope], _Points] | None:
    """How to solve the program, or None if that would take more than a few minutes."""
    size, (first, second) = problem.program_entries, problem.classes
    chain = not any(isinstance(policy_class.polytope(), Hull) for policy_class in problem.classes)
    chain &= len(first.view.seen) == 1 and first.view.seen == second.view.seen
    method = "highs"
    if chain and size > SMALL:
        if size <= _CHAIN_ENTRIES and size * (size / first.view.signal_count) ** 2 <= _CHAIN_WORK:
            return _by_interior_point
        method = "highs-ipm"  # few links with many actions, where the simplex method stalls
    return partial(_by_highs, method=method) if size <= _HIGHS_ENTRIES else None


def _by_highs(coupling: Any, a: Polytope, b: Polytope, method: str) -> _Points:
    """Minimise over A's mixes the dual of B's best response. The duals of that are B's mix."""
    pivots = int(_SIMPLEX_WORK / (coupling.nnz + 4 * (a.size + b.size)))
    answer = optimize.linprog(
        np.append(np.zeros(a.size), b.targets),
        A_ub=sparse.hstack([coupling.T, -b.matrix().T]),
        b_ub=np.zeros(b.size),
        A_eq=sparse.hstack([a.matrix(), sparse.csr_array((len(a.targets), len(b.targets)))]),
        b_eq=a.targets,
        bounds=[(0, None)] * a.size + [(None, None)] * len(b.targets),
        method=method,
        options=_OPTIONS | {"maxiter": min(pivots, 10 * (a.size + b.size) + 1000)},
    )
    if answer.success:
        yield answer.x[: a.size], -answer.ineqlin.marginals


def _by_interior_point(coupling: Any, a: Polytope, b: Polytope) -> _Points:
    costs = sparse.block_array([[None, coupling], [-coupling.T, None]])
    equations = sparse.block_diag([a.matrix(), b.matrix()])
    for point in complementary_points(costs, equations, np.array(a.targets + b.targets)):
        yield point[: a.size], point[a.size :]


def _block(problem: Problem, mine: View, rows: Ints, theirs: View, columns: Ints) -> list[Any]:
    """The loss between a part of A's strategy and one of B's: its values, rows and columns."""
    both = replace(mine, seen=tuple(sorted({*mine.seen, *theirs.seen})))
    cells = both.first_cells
    places = rows[mine.signals[cells], :, None], columns[theirs.signals[cells], None]
    return [x.ravel() for x in np.broadcast_arrays(problem.summed(both), *places)]
