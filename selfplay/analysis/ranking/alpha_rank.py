"""α-rank (Omidshafiei and others, "α-Rank: multi-agent evaluation by evolution", 2019)."""

import numpy as np

from selfplay.common.arrays import Floats


def alpha_rank(advantages: Floats, alpha: float, population: int) -> Floats:
    """The share of time that a population, invaded by one mutant at a time, spends on each entrant.

    `advantages` is antisymmetric, and shaped [..., entrant, opponent].
    """
    size = advantages.shape[-1]
    # flows[r, s] is the chance that a mutant r takes over from s.
    flows = _fixation_probability(2 * alpha * advantages, population) * (1 - np.eye(size))
    flows -= np.eye(size) * flows.sum(-2, keepdims=True)
    # As much flows into each entrant as out of it. One such equation is redundant, and makes way
    # for the sum. In each pair one direction is likely, so this is well conditioned at any α.
    flows[..., 0, :] = 1
    shares: Floats = np.linalg.solve(flows, np.eye(size)[0]).clip(0, 1) + 0.0
    return shares


def _fixation_probability(gain: Floats, population: int) -> Floats:
    """A mutant's fixation probability, (1 − e^−u) / (1 − e^−mu), without overflow for u < 0."""
    size = np.abs(gain).clip(1e-300, 1e3)
    ahead = np.expm1(-size) / np.expm1(-population * size)
    chances: Floats = np.where(gain >= 0, ahead, ahead * np.exp(-(population - 1) * size))
    return chances
