"""Which methods a problem gets, and in what order."""

from selfplay.games.policies.tabular import Tabular
from selfplay.games.solving.matrices import solve_matrices
from selfplay.games.solving.oracle import double_oracle
from selfplay.games.solving.problem import Certificate, Play, Problem
from selfplay.games.solving.rational import Work


def prove(problem: Problem) -> Certificate:
    first, second = problem.classes
    if all(isinstance(c, Tabular) for c in (first, second)) and first.view.seen == second.view.seen:
        view, shape = first.view, problem.weighted.shape
        blocks = view.total(problem.weighted.reshape(shape[0], -1), view.seen)
        a, b = solve_matrices(blocks.reshape(-1, *shape[1:]), Work())
        return problem.certify(Play(a[view.signals]), Play(b[view.signals]))
    return problem.certify(*double_oracle(problem, 500, Work()))
