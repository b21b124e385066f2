"""Double oracle: solve the game among a few policies, add both best responses, and repeat."""

import numpy as np

from selfplay.games.arrays import Floats, Ints
from selfplay.games.solving.matrices import solve_matrices
from selfplay.games.solving.problem import Play, Problem
from selfplay.games.solving.rational import Work


def double_oracle(problem: Problem, iterations: int, work: Work) -> tuple[Play, Play]:
    cells = np.arange(problem.game.grid.size)
    means = [np.full((len(cells), c.view.actions), 1 / c.view.actions) for c in problem.classes]
    pools: tuple[list[Ints], list[Ints]] = [], []
    known: tuple[set[bytes], set[bytes]] = set(), set()
    matrix: Floats = np.zeros((0, 0))
    for _ in range(iterations):
        before = matrix.shape
        for seat, own in enumerate(problem.classes):
            policy = own.best_response(problem.costs(seat, means[1 - seat]))
            if policy.tobytes() in known[seat]:
                continue
            known[seat].add(policy.tobytes())
            pools[seat].append(policy)
            facing = problem.weighted[cells, :, policy] if seat else problem.weighted[cells, policy]
            line = [facing[cells, other].sum() for other in pools[1 - seat]]
            matrix = np.insert(matrix, matrix.shape[seat], line, axis=seat)
        if matrix.shape == before:
            break
        weights = solve_matrices(matrix[None], work)
        a, b = (Play.of(problem.classes[s], np.array(pools[s]), weights[s][0]) for s in (0, 1))
        means = [a.means, b.means]
    return a, b
