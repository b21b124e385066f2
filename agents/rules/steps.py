"""Softmax and Euclidean projection onto the simplex, which several update rules share."""

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.kernels import inline
from selfplay.kernels.maths import exp, normalise, total


def logarithm(mixes: Floats) -> Floats:
    """Rules that multiply probabilities keep their logarithms, which cannot underflow."""
    with np.errstate(divide="ignore"):
        return np.log(mixes)


@inline
def softmax(logits: Floats, out: Floats) -> None:
    """Write p ∝ exp(logits). The logits are shifted in place, so that the greatest is 0."""
    greatest = logits[0]
    for i in range(1, len(logits)):
        greatest = max(greatest, logits[i])
    for i in range(len(out)):
        logits[i] -= greatest
        out[i] = exp(logits[i])
    normalise(out)


@inline
def project(point: Floats) -> None:
    """Move `point` to the nearest point of the simplex (Michelot 1986)."""
    kept, level = len(point), (total(point) - 1) / len(point)
    while True:
        above, mass = 0, 0.0
        for i in range(len(point)):
            above += point[i] > level
            mass += point[i] if point[i] > level else 0.0
        if above >= kept:
            break
        kept, level = above, (mass - 1) / above
    for i in range(len(point)):
        point[i] = max(point[i] - level, 0.0)
