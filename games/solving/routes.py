"""Choose and order the solvers for a problem. The first to meet the tolerance ends the search."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from selfplay.games.policies.base import PolicyClass
from selfplay.games.solving import tables
from selfplay.games.solving.double_oracle import DoubleOracle
from selfplay.games.solving.lines import bracket_along_edges, bracket_lines
from selfplay.games.solving.pool import TablePool
from selfplay.games.solving.problem import Certificate, Problem
from selfplay.games.solving.rational_oracle import rational_oracle
from selfplay.games.strategy import Play

_FIRST_ITERATIONS = 60
_MOST_ITERATIONS = 1000
_ORACLE_ENTRIES = 3e9  # iterations × entries of the tensor


def prove(problem: Problem) -> Certificate:
    """The tightest bounds on V that the methods reach, with the strategies that prove them."""
    if any(policy_class.slanted for policy_class in problem.classes):
        best = bracket_along_edges(problem, prove)
        return best if problem.meets(best) else best.best_with(bracket_lines(problem))
    proposals = (problem.certify(a, b) for a, b in _proposals(problem))
    best = _improved(problem, next(proposals), proposals)
    if problem.meets(best):
        return best
    if _share_a_signal(problem):
        return best.best_with(tables.shared_signal_exactly(problem, best))
    if not all(policy_class.listable for policy_class in problem.classes):
        return best  # the others' best responses do not work in rationals
    return _improved(problem, best, rational_oracle(problem, best))


def _improved(problem: Problem, best: Certificate, others: Iterator[Certificate]) -> Certificate:
    while not problem.meets(best) and (other := next(others, None)):
        best = best.best_with(other)
    return best


def _tables(problem: Problem) -> list[PolicyClass]:
    return [policy_class for policy_class in problem.classes if policy_class.per_signal]


def _share_a_signal(problem: Problem) -> bool:
    first, second = problem.classes
    return len(_tables(problem)) == 2 and first.view.seen == second.view.seen


def _double_oracle(problem: Problem) -> Callable[[int], tuple[Play, Play]]:
    """A function that goes on for at most so many iterations."""
    first, second = map(TablePool, problem.classes)
    # What the actions change in a typical context, which a few outliers do not move.
    spreads = np.ptp(problem.game.flat_loss, axis=(1, 2))
    stakes = float(min(np.median(spreads), problem.probs @ spreads))
    oracle = DoubleOracle(problem.weighted, (first, second), stakes)

    def run(iterations: int) -> tuple[Play, Play]:
        a, b = oracle.run(iterations, problem.tell)
        return first.play(a), second.play(b)

    return run


def _proposals(problem: Problem) -> Iterator[tuple[Play, Play]]:
    """Pairs of strategies found in floating point, the quickest methods first."""
    if _share_a_signal(problem):
        yield tables.shared_signal(problem)
        return
    from selfplay.games.solving import program  # it imports SciPy's solvers

    run_oracle, entries = _double_oracle(problem), problem.program_entries
    iterations = int(min(_MOST_ITERATIONS, _ORACLE_ENTRIES / problem.game.loss.size))
    programs = program.linear_programs(problem)
    if math.isinf(entries):  # there is no program
        yield run_oracle(max(_FIRST_ITERATIONS, iterations))
        return
    if len(_tables(problem)) < 2:
        # Against a table, an equilibrium often mixes very many policies, so double oracle gets
        # only a short try. Otherwise it gets about as long as the program would take.
        patience = 0 if _tables(problem) else int(min(iterations, entries / 1000))
        yield run_oracle(max(_FIRST_ITERATIONS, patience))
    else:
        if entries <= program.SMALL:
            yield from programs
        if problem.game.grid.is_product:
            yield from tables.private_signals(problem)
    yield from programs
    yield run_oracle(iterations)
