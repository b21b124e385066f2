"""Nash averaging (Balduzzi, Tuyls, Pérolat and Graepel, "Re-evaluating evaluation", 2018)."""

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import linprog, minimize

from selfplay.games.arrays import Floats

RESOLUTION = 1e-8  # of the largest advantage


def nash_weights(advantages: Floats) -> Floats:
    """The maximum-entropy equilibrium of the game in which both sides pick an agent.

    `advantages` is antisymmetric, and `advantages @ weights` are the Nash averages. Where there
    are many equilibria, entropy would favour an agent for having copies. So copies count as one
    agent, and share its weight.
    """
    scaled = advantages / (np.abs(advantages).max() or 1)
    scaled[np.abs(scaled) < RESOLUTION] = 0
    originals = [np.argmax(np.abs(scaled - row).max(1) < RESOLUTION) for row in scaled]
    distinct, kinds, copies = np.unique(originals, return_inverse=True, return_counts=True)
    game = scaled[np.ix_(distinct, distinct)]
    weights: Floats = (_most_even(game, _inner_equilibrium(game)) / copies)[kinds]
    return weights


def _inner_equilibrium(game: Floats) -> Floats:
    """An equilibrium that uses every agent that any equilibrium uses.

    In one such, each agent either has weight or loses strictly (Tucker's theorem). The program
    maximises the least of those margins, which is its last variable.
    """
    size = len(game)
    rows = game / np.maximum(np.abs(game).max(1, keepdims=True), RESOLUTION)
    zeros, ones = np.zeros((size, 1)), np.ones((size, 1))
    solution = linprog(
        np.append(zeros, -1),
        A_ub=np.block([[rows, zeros], [rows - np.eye(size), ones]]),
        b_ub=np.zeros(2 * size),
        A_eq=[np.append(ones, 0)],
        b_eq=[1],
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    weights = np.maximum(solution.x[:size], 0)
    weights[weights < -rows @ weights] = 0
    normalised: Floats = weights / weights.sum()
    return normalised


def _most_even(game: Floats, start: Floats) -> Floats:
    """Move from `start`, within the set of equilibria, to the one of most entropy."""
    used = start > 0
    free = null_space(np.vstack([game[np.ix_(used, used)], np.ones(used.sum())]), rcond=1e-12)
    if not free.size:
        return start
    moves = np.zeros((len(game), free.shape[1]))
    moves[used] = free
    # Used agents keep a weight of at least 0, and the others an advantage of at most 0.
    limits = np.where(used[:, None], np.eye(len(game)), -game)

    def negative_entropy(step: Floats) -> tuple[float, Floats]:
        weights = np.maximum(start[used] + free @ step, 1e-300)
        return float(weights @ np.log(weights)), np.log(weights) @ free

    best = minimize(
        negative_entropy,
        np.zeros(free.shape[1]),
        jac=True,
        method="SLSQP",
        constraints={
            "type": "ineq",
            "fun": lambda step: limits @ (start + moves @ step),
            "jac": lambda step: limits @ moves,
        },
        options={"ftol": 1e-15, "maxiter": 500},
    )
    weights: Floats = np.maximum(start + moves @ best.x, 0)
    return weights
