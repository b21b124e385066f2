"""The cheapest way along a row of levels that switches action at most a few times.

It does the very sums of `Piecewise.least_along`, which is the same sweep in NumPy.
"""

from typing import NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.kernels.jit import struct
from selfplay.kernels.maths import fill, natural


@struct
class Sweep(NamedTuple):
    """Up to a level, the best way that ends on an action costs what that action alone would cost,
    plus savings[most switches, action]."""

    one_sided: bool  # whether the only switch is from action 1
    costs: Floats  # [level, action]
    savings: Floats
    before: Ints  # [level, most switches, action]: the action that went before, for `trace`

    def least(self, start: int, stop: int, traces: bool) -> float:
        """The least cost of these levels. It turns their costs into running sums."""
        costs, savings, actions = self.costs, self.savings, self.costs.shape[1]
        for switches in range(len(savings)):
            fill(savings[switches], 0.0)
        for after in range(start + 1, stop):
            level = natural(after - 1)
            for most in range(len(savings) - 1, 0, -1):
                row, fewer, so_far = natural(most), natural(most - 1), np.inf
                for action in range(int(self.one_sided), actions):
                    so_far = min(so_far, costs[level, action] + savings[fewer, action])
                if traces:
                    self.note_switches(level, row, so_far)
                for action in range(actions):
                    savings[row, action] = min(savings[row, action], so_far - costs[level, action])
            for action in range(actions):
                costs[level + 1, action] += costs[level, action]
        action = self.cheapest(stop - 1, len(savings) - 1, 0)
        return float(costs[stop - 1, action] + savings[-1, action])

    def note_switches(self, level: int, most: int, so_far: float) -> None:
        rival = self.cheapest(level, most - 1, int(self.one_sided))
        for action in range(self.costs.shape[1]):
            gains = so_far - self.costs[level, action] < self.savings[most, action]
            self.before[level + 1, most, action] = rival if gains else action

    def cheapest(self, level: int, most: int, first: int) -> int:
        """The action, from `first` on, that is cheapest to end on at a level."""
        running, savings, best = self.costs[level], self.savings[most], first
        for action in range(first + 1, len(running)):
            cheaper = running[action] + savings[action] < running[best] + savings[best]
            best = action if cheaper else best
        return best

    def trace(self, start: int, stop: int, out: Ints) -> None:
        """After `least` with `traces`, write the action of that cheapest way at each level."""
        switches = len(self.savings) - 1
        action = self.cheapest(stop - 1, switches, 0)
        for level in range(stop - 1, start - 1, -1):
            out[level] = action
            if switches and level > start:
                earlier = self.before[level, switches, action]
                switches, action = switches - (earlier != action), earlier


def new_sweep(levels: int, actions: int, switches: int, one_sided: bool, traces: bool) -> Sweep:
    stages = min(switches, levels - 1) + 1
    before = np.zeros((levels * traces, stages, actions), dtype=np.int64)
    return Sweep(one_sided, np.zeros((levels, actions)), np.zeros((stages, actions)), before)
