"""Losses as users give them, checked and scaled to [0, 1]."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from selfplay.common.arrays import finite_floats
from selfplay.common.errors import InputError
from selfplay.common.text import listed

ROUNDING = 1e-9  # of the range, by which a loss may pass its ends


def checked_range(loss_range: Any) -> tuple[float, float]:
    ends = finite_floats(loss_range, "loss_range")
    if ends.shape != (2,) or not 0 < ends[1] / 2 - ends[0] / 2 < 1e300:
        raise InputError(
            f"loss_range must be a pair (lowest loss, highest loss), not {loss_range!r}."
        )
    return ends[0], ends[1]


def spelled_out(actions: Iterable[Hashable]) -> str:
    return listed([*map(repr, actions)], last=", ")


class LossScale:
    def __init__(
        self, actions: tuple[Hashable, ...], ends: tuple[float, float], unbounded: bool
    ) -> None:
        """unbounded: whether noise may carry a loss past the ends."""
        self.actions, self.low, self.high = actions, float(ends[0]), float(ends[1])
        self._width, self._unbounded = (self.high - self.low) or 1.0, unbounded

    def one(self, loss: Any) -> float:
        if type(loss) is not float:
            is_plain = isinstance(loss, float | int) and abs(loss) < 1e300
            if not is_plain and (loss is None or finite_floats(loss, "The loss").ndim):
                raise InputError("Give one number as the loss, or a list as losses=[…].")
            loss = float(loss)
        share: float = (loss - self.low) / self._width
        return share if 0.0 <= share <= 1.0 else self._beyond_range(loss, share)

    def all(self, losses: Any) -> list[float]:
        """From a list in the order of the actions, or from a mapping by action."""
        if hasattr(losses, "keys"):
            if set(losses.keys()) != set(self.actions):
                raise InputError(f"losses needs a key for each of {spelled_out(self.actions)}.")
            losses = [losses[action] for action in self.actions]
        values = losses.tolist() if type(losses) is np.ndarray else losses
        if type(values) not in (list, tuple) or len(values) != len(self.actions):
            values = finite_floats(losses, "losses").tolist()
            if np.shape(values) != (len(self.actions),):
                raise InputError(f"losses needs a number for each of {spelled_out(self.actions)}.")
        return [*map(self.one, values)]

    def _beyond_range(self, loss: float, share: float) -> float:
        if self._unbounded and math.isfinite(share):
            return share
        if not -ROUNDING <= share <= 1 + ROUNDING:
            raise InputError(
                f"The loss {loss:g} lies outside the loss_range, {self.low:g} to {self.high:g}. "
                "A payoff is a negative loss."
            )
        return min(max(share, 0.0), 1.0)
