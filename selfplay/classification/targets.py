"""What is predicted: one of some labels, or one of evenly spaced levels. Each is an action."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from selfplay.common.arrays import Floats, finite_floats
from selfplay.common.errors import InputError, unknown
from selfplay.common.options import whole_number
from selfplay.games.policies.dimensions import MAX_LABELS

POWERS = {"absolute": 1, "squared": 2}
DEFAULT_LEVELS = 9
_WIDEST = 1e100  # so that a sum of squares stays a float


@dataclass(frozen=True, eq=False)
class Quantities:
    values: Floats
    loss: str

    @classmethod
    def of(cls, span: Any, count: int, loss: str) -> "Quantities":
        if loss not in POWERS:
            raise unknown("loss for regression", loss, POWERS)
        ends = finite_floats(span, "span")
        if ends.shape != (2,) or not 0 < ends[1] / 2 - ends[0] / 2 < _WIDEST:
            raise InputError(
                f"The target spans {ends.tolist()}. Regression needs a span whose upper end is "
                f"above its lower end, by less than {_WIDEST:g}."
            )
        return cls(
            np.linspace(ends[0], ends[1], whole_number(count, "levels", 2, MAX_LABELS)), loss
        )

    @property
    def unit(self) -> float:
        """The greatest loss."""
        return float(np.ptp(self.values) ** POWERS[self.loss])

    def losses(self, targets: Floats) -> Floats:
        """Each level's loss as a share of the greatest, shaped [..., level]."""
        low, high = self.values[0], self.values[-1]
        outside = targets[(targets < low) | (targets > high)]
        if outside.size:
            raise InputError(
                f"The target {outside[0]:g} lies outside the span, {low:g} to {high:g}. Widen it."
            )
        shares = np.abs(targets[..., None] - self.values) / (high - low)
        losses: Floats = shares ** POWERS[self.loss]
        return losses


def check_labels(count: int) -> None:
    if count > MAX_LABELS:
        raise InputError(
            f"There are {count:,} different labels, and the limit is {MAX_LABELS}. Is it the "
            "right column? To predict a quantity, use the absolute or the squared loss."
        )
