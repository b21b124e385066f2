"""The check that two players' payoffs make a constant-sum game."""

from collections.abc import Callable

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError

_ROUNDING = 1e-14  # spreadsheets keep 15 digits


def check_constant_sum(a: Floats, b: Floats, place: Callable[[int], str]) -> list[str]:
    """Refuse a general-sum game, or give notes on the constant. `place` names a cell."""
    halves = a / 2 + b / 2  # which cannot overflow
    slack = np.maximum(abs(a), abs(b)) * (_ROUNDING / 2)
    highest, lowest = int((halves - slack).argmax()), int((halves + slack).argmin())
    if halves[highest] - slack[highest] > halves[lowest] + slack[lowest]:
        first, second = (
            f"{place(cell)} has {a[cell]:.15g} and {b[cell]:.15g}, "
            f"which sum to {2 * float(halves[cell]):.15g}"
            for cell in sorted((highest, lowest))
        )
        raise InputError(
            f"The game is not constant-sum: {first}, but {second}. "
            "Correct them, or give A's numbers alone to play those as a zero-sum game."
        )
    surest = int(slack.argmin())
    if abs(halves[surest]) <= slack[surest]:
        return []
    total = 2 * float(halves[surest])
    return [f"The players' numbers sum to {total:.12g} in every cell. Results give A's."]
