"""The methods of ranking. A row here gives a method its columns, in every table and figure."""

import math
from typing import Literal, NamedTuple

from selfplay.analysis.intervals import LEVEL

# A share jumps when a close result flips. 95% of a tournament's noisy copies covered only 86%.
SHARE_LEVEL = 0.99


class Method(NamedTuple):
    key: str  # its column. Those of its interval end in _low and _high
    title: str
    unit: Literal["advantage", "share", "rating"]
    meaning: str

    @property
    def columns(self) -> tuple[str, ...]:
        return self.key, f"{self.key}_low", f"{self.key}_high"

    @property
    def level(self) -> float:
        """How many of a tournament's noisy copies its interval holds."""
        return SHARE_LEVEL if self.unit == "share" else LEVEL

    def limits(self, span: float) -> tuple[float, float]:
        return {"advantage": (-span / 2, 0), "share": (0, 1)}.get(self.unit, (-math.inf, math.inf))


METHODS = (
    Method(
        "nash_average",
        "Nash average",
        "advantage",
        "The advantage against the Nash mixture: the mixture of entrants that no entrant beats. "
        "It is at most 0, and adding copies of an entrant does not change it.",
    ),
    Method("nash_weight", "Nash weight", "share", "The entrant's probability in that mixture."),
    Method(
        "alpha_rank",
        "α-rank",
        "share",
        "The share of time that an evolving population spends on the entrant.",
    ),
    Method(
        "rating",
        "Rating",
        "rating",
        "The Bradley–Terry rating, on the Elo scale: a lead of 400 means odds of 10 to 1. The "
        "mean rating is 0, unless an anchor was named.",
    ),
)
