"""Nash averaging (Balduzzi, Tuyls, Pérolat and Graepel, "Re-evaluating evaluation", 2018)."""

import numpy as np
from scipy.optimize import nnls

from selfplay.common.arrays import Floats

RESOLUTION = 1e-7  # of the largest advantage: smaller ones are draws
MOST_STEPS = 200


def nash_weights(advantages: Floats) -> Floats:
    """The maximum-entropy equilibrium of the game in which both sides pick an agent.

    `advantages` is antisymmetric, and `advantages @ weights` are the Nash averages. Where there
    are many equilibria, entropy would favour an agent for having copies. So copies count as one
    agent, and share its weight.
    """
    scaled = advantages / (np.abs(advantages).max() or 1)
    means, originals = scaled.mean(1), []
    for row, mean in zip(scaled, means, strict=True):
        alike = np.flatnonzero(np.abs(means - mean) < RESOLUTION)  # which spares most comparisons
        originals.append(next(i for i in alike if np.abs(scaled[i] - row).max() < RESOLUTION))
    distinct, kinds, copies = np.unique(originals, return_inverse=True, return_counts=True)
    game = scaled[np.ix_(distinct, distinct)]
    some = quick_weights(game, np.eye(len(game))[game.sum(1).argmax()])
    weights: Floats = ((some if _is_unique(game, some) else _most_even(game)) / copies)[kinds]
    return weights


def quick_weights(advantages: Floats, likely: Floats) -> Floats:
    """Some equilibrium. A table with any noise in it has only one.

    It starts from the entrants that `likely` gives weight, and adds those who beat their mix.
    """
    scaled = advantages / (np.abs(advantages).max() or 1)
    chosen, weights = (likely > RESOLUTION) | (scaled @ likely > 0), np.zeros(len(scaled))
    while True:
        # Weights that sum to 1, and a slack for each entrant that brings its gain up to 0.
        size = int(chosen.sum())
        system = np.eye(size + 1, 2 * size, size)
        system[:size, :size], system[size, :size] = scaled[chosen][:, chosen], 1
        weights[chosen] = nnls(system, np.eye(size + 1)[size], maxiter=50 * size)[0][:size]
        better = (scaled @ weights > RESOLUTION) & ~chosen
        if not better.any():
            return weights
        chosen |= better


def _is_unique(game: Floats, weights: Floats) -> bool:
    """Whether all others clearly lose to the mix, and no other mix of its members would do."""
    clearly, gains = 100 * RESOLUTION, game @ weights
    used = weights > clearly
    freedom = used.sum() - np.linalg.matrix_rank(game[np.ix_(used, used)], tol=clearly)
    return bool(freedom == 1 and (gains[~used] < -clearly).all() and gains.max() < RESOLUTION)


def _most_even(game: Floats) -> Floats:
    """Minimise v / RESOLUTION − entropy(p), where no agent gains more than v against p.

    Good agents nearly draw, and on such tables linear programs report no solution at all. So this
    follows a log barrier's central path, on which damped Newton steps always stay feasible.
    """
    size = len(game)
    beats_all = (game > RESOLUTION).sum(1) == size - 1
    if beats_all.any():
        return np.where(beats_all, 1.0, 0.0)
    weights = np.full(size, 1 / size)
    slacks = 2 - game @ weights  # v minus each agent's gain; kept up by steps, to keep its digits
    for sharpness in np.geomspace(1, 1 / RESOLUTION, 24):
        for _ in range(MOST_STEPS):
            to_weights, to_slacks, distance = _newton_step(game, weights, slacks, sharpness)
            weights, slacks = weights + to_weights, slacks + to_slacks
            if distance < 0.1:
                break
    return weights


def _newton_step(
    game: Floats, weights: Floats, slacks: Floats, sharpness: float
) -> tuple[Floats, Floats, float]:
    """A damped step on sharpness² v − sharpness entropy − Σ log weights − Σ log slacks."""
    # Each coordinate moves weight from the heaviest agent to another. Its own stands for v.
    heaviest, moves = weights.argmax(), np.eye(len(game))
    moves[heaviest] -= 1
    slack_moves = -game @ moves
    slack_moves[:, heaviest] = 1
    gradient = (sharpness * np.log(weights) - 1 / weights) @ moves - (1 / slacks) @ slack_moves
    gradient[heaviest] += sharpness**2
    # The Hessian is rootᵀ root. Forming it would square its huge condition number.
    curvature = np.sqrt(sharpness * weights + 1) / weights
    factor = np.vstack([slack_moves / slacks[:, None], moves * curvature[:, None]])
    root = np.asarray(np.linalg.qr(factor, "r"), dtype=np.float64)
    pull = np.linalg.solve(root.T, gradient)
    distance = float(np.linalg.norm(pull))
    step = -np.linalg.solve(root, pull) / (1 + distance)
    return moves @ step, slack_moves @ step, distance
