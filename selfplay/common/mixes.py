"""A mixed strategy as a user gives it."""

from typing import Any

import numpy as np

from selfplay.common.arrays import Floats, finite_floats
from selfplay.common.errors import InputError

ROUNDED = 0.0101  # by which probabilities such as 0.33/0.33/0.33 may miss a sum of 1


def read_mix(given: Any, what: str) -> Floats:
    """Probabilities along the last axis, from numbers or from text such as 0.2/0.8."""
    if isinstance(given, str):
        given = np.array(given.split("/"), dtype=object)
    mix = np.atleast_1d(finite_floats(given, what))
    if (mix < 0).any() or not np.allclose(mix.sum(-1), 1, rtol=0, atol=ROUNDED):
        raise InputError(
            f"{what} needs probabilities that are not negative and sum to 1, with a slash between "
            f"them, as in 0.2/0.8. It is {np.array2string(mix, threshold=12)}."
        )
    return mix
