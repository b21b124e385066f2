"""An interior-point method for large sparse programs.

The equations of an ordered class form a chain, which a sparse factorisation solves in linear
time, where the simplex method needs a pivot or more for every link.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from selfplay.games.arrays import Floats

_ITERATIONS = 100
_ACCURACY = 1e-15


def complementary_point(costs: Any, equations: Any, targets: Floats) -> Floats:
    """A z ≥ 0 with equations·z = targets, whose slacks costs·z − equationsᵀ·u are ≥ 0, and 0
    wherever z is not. For skew-symmetric costs that is an equilibrium. The answer is unchecked.
    """
    size = costs.shape[0]
    system = sparse.block_array([[costs, -equations.T], [equations, None]], format="csc")
    point, slack, prices = np.ones(size), np.ones(size), np.zeros(len(targets))
    with np.errstate(all="ignore"), suppress(RuntimeError):  # how splu says "singular"
        for _ in range(_ITERATIONS):
            distance = point @ slack / size
            if not distance > _ACCURACY:
                break
            pull = np.append(np.zeros(size), targets) - system @ np.append(point, prices)
            diagonal = sparse.diags_array(np.append(slack / point, np.zeros(len(targets))))
            factors = splu((system + diagonal).tocsc(), relax=1, panel_size=1)
            aim = np.zeros(size)
            for share in (1, 0.995):  # Mehrotra's predictor, then his corrector
                move = factors.solve(pull + np.append(aim / point, np.zeros(len(targets))))
                step = move[:size]
                slack_step = (aim - slack * step) / point - slack
                length = share / max(share, (-step / point).max(), (-slack_step / slack).max())
                reached = (point + length * step) @ (slack + length * slack_step) / size
                aim = (reached / distance) ** 3 * distance - step * slack_step
            if not np.isfinite(reached):
                break
            point, slack = point + length * step, slack + length * slack_step
            prices = prices + length * move[size:]
    return np.where(point > slack, point, 0.0)
