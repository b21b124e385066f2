"""A long solve shows on stderr how its bounds close."""

import math
import sys
import time
from collections.abc import Callable
from typing import SupportsFloat

from selfplay.common.text import one_line, precise
from selfplay.games.game import Game

QUIET_SECONDS = 3
LONGEST_PAUSE = 30

Bounds = tuple[SupportsFloat, SupportsFloat]
# It is given a function for the bounds on A's loss, and calls that only when a line is due.
Hear = Callable[[Callable[[], Bounds]], None]


def unheard(bounds: Callable[[], Bounds]) -> None:
    pass


class Progress:
    def __init__(self, game: Game, proved: bool) -> None:
        self._game, self._verb = game, "lies" if proved else "seems to lie"
        self._began, self._due = time.monotonic(), float(QUIET_SECONDS)

    def __call__(self, bounds: Callable[[], Bounds]) -> None:
        seconds, game = time.monotonic() - self._began, self._game
        if seconds < self._due:
            return
        low, high = sorted(game.in_own_sense(float(end)) for end in bounds())
        if math.isfinite(high - low):
            self._due = seconds + min(seconds / 2, LONGEST_PAUSE)
            step = (high - low) / 10  # half of it on each side makes up for rounding
            ends = " and ".join(precise(end, step) for end in (low - step / 2, high + step / 2))
            said = f"Solving {game.name}: after {seconds:.0f} s, V {self._verb} between {ends}."
            print(one_line(said), file=sys.stderr)
