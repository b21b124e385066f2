"""A primal-dual interior-point method for large sparse linear programs.

For an ordered policy class, such as thresholds, the constraints link each bin only to the next. A
sparse LU factorisation solves such a chain in linear time, while the simplex method needs at least
one pivot for each bin. All of HiGHS's methods stall on smooth losses over 2,000 bins.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from selfplay.common.arrays import Floats

_ITERATIONS = 150
_FIRST_MU, _LAST_MU = 1e-15, 1e-30  # mu, the duality measure, is the mean of z × slack


def complementary_points(costs: Any, equations: Any, targets: Floats) -> Iterator[Floats]:
    """Yield increasingly accurate solutions z of a linear complementarity problem.

    The conditions are z ≥ 0, equations·z = targets, slack = costs·z − equationsᵀ·duals ≥ 0, and z ×
    slack = 0 in every component. If `costs` is skew-symmetric, z is a Nash equilibrium. The caller
    checks each solution, and stops when one is accurate enough.
    """
    size, target_mu = costs.shape[0], _FIRST_MU
    system = sparse.block_array([[costs, -equations.T], [equations, None]], format="csc")
    point, duals = np.ones(size), np.zeros(len(targets))
    slack = np.full(size, max(1.0, abs(costs).max()))
    for _ in range(_ITERATIONS):
        residual = np.append(np.zeros(size), targets) - system @ np.append(point, duals)
        try:
            with np.errstate(all="raise", under="ignore"):
                move, slack_move = _newton_step(system, residual, point, slack)
        except (RuntimeError, FloatingPointError):  # the equations have become singular
            break
        point, slack, duals = point + move[:size], slack + slack_move, duals + move[size:]
        if (mu := point @ slack / size) < target_mu:
            yield np.where(point > slack, point, 0.0)
            target_mu = mu / 1e4
            if target_mu < _LAST_MU:
                return
    yield np.where(point > slack, point, 0.0)


def _newton_step(
    system: Any, residual: Floats, point: Floats, slack: Floats
) -> tuple[Floats, Floats]:
    """Return the changes in (z, duals) and in the slacks, by Mehrotra's predictor-corrector.

    The loop's first pass is the predictor, which aims at z × slack = 0. Its progress sets the
    centring term of the second pass, the corrector.
    """
    size, padding = len(point), (0, len(residual) - len(point))
    diagonal = sparse.diags_array(np.pad(slack / point, padding))
    factors = splu((system + diagonal).tocsc(), relax=1, panel_size=1)
    mu, centring = point @ slack / size, np.zeros(size)
    for fraction in (1, 0.995):  # of the longest step that keeps z and the slacks positive
        move = factors.solve(residual + np.pad(centring / point, padding))
        step = move[:size]
        slack_step = (centring - slack * step) / point - slack
        length = fraction / max(fraction, (-step / point).max(), (-slack_step / slack).max())
        predicted_mu = (point + length * step) @ (slack + length * slack_step) / size
        centring = (predicted_mu / mu) ** 3 * mu - step * slack_step
    return length * move, length * slack_step
