"""Whether a player has more than one optimal strategy.

A slight bias on the player's actions breaks their ties, and the opposite bias breaks them the other
way. What the biased game gives counts only if it passes the certificate of the true game.
"""

from dataclasses import replace

import numpy as np

from selfplay.games.solving.problem import Certificate, Problem
from selfplay.games.solving.routes import prove
from selfplay.games.solving.scaling import typical_sizes

MOST_ENTRIES = 30_000  # of the game's linear program
_BIAS = 1e-6  # of a typical entry
_DIFFERENT = 1e-4  # the least probability with which two strategies act differently


def has_another(problem: Problem, proof: Certificate, seat: int) -> bool:
    """Whether a second optimal strategy was found. Only small games are searched."""
    if problem.program_entries > MOST_ENTRIES:
        return False
    centred, known = problem.centred(), proof.plays[seat].means
    sizes = typical_sizes(centred)
    sizes[sizes == 0] = np.median(sizes[sizes > 0]) if sizes.any() else 1
    bias = _BIAS * sizes[:, None] * np.random.default_rng(0).uniform(-1, 1, known.shape)
    slack = problem.tolerance(proof) / 100
    for sign in (1, -1):
        loss = centred + sign * np.expand_dims(bias, 2 - seat)
        game = problem.game.replace(loss=loss.reshape(problem.game.loss.shape))
        biased = prove(replace(problem, game=game))
        if seat == 0:
            other, worse = biased.a, problem.certify(biased.a, proof.b).high - proof.high
        else:
            other, worse = biased.b, proof.low - problem.certify(proof.a, biased.b).low
        if worse <= slack and problem.probs @ np.abs(other.means - known).sum(1) > 2 * _DIFFERENT:
            return True
    return False
