"""What a learner keeps of the past for later partitions.

Each struct has `note(cell, x, losses)` and `note_one(cell, x, action, loss)`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay.common.arrays import Floats, Ints
from selfplay.kernels import inline, struct
from selfplay.kernels.maths import natural


@inline
def locate(cuts: Floats, x: float) -> int:
    """How many of the sorted `cuts` are at most x."""
    below, span = 0, len(cuts)  # the answer is from `below` to `below + span`
    while span >= 4:  # three loads that do not wait for each other, where halving would make two
        step, passed = span >> 2, 0
        for way in (1, 2, 3):
            passed += cuts[natural(below + way * step - 1)] <= x
        below, span = below + passed * step, step + (span & 3)
    passed = 0
    for i in range(span):
        passed += cuts[natural(below + i)] <= x
    return below + passed


@struct
class Seen(NamedTuple):
    """Which cells have come up."""

    cells: NDArray[np.bool_]

    def note(self, cell: int, x: Floats, losses: Floats) -> None:
        self.cells[cell] = True

    def note_one(self, cell: int, x: Floats, action: int, loss: float) -> None:
        self.cells[cell] = True


@struct
class CellLosses(NamedTuple):
    """The sum of the losses in each cell."""

    sums: Floats  # [cell, action]

    def note(self, cell: int, x: Floats, losses: Floats) -> None:
        for action in range(len(losses)):
            self.sums[cell, action] += losses[action]

    def note_one(self, cell: int, x: Floats, action: int, loss: float) -> None:
        self.sums[cell, action] += loss


@struct
class FirstInputs(NamedTuple):
    """The first inputs, as many as fit."""

    axes: Ints
    points: Floats  # [axis, input]
    noted: Ints  # one number

    def keep(self, x: Floats) -> None:
        if self.noted[0] < self.points.shape[1]:
            for k in range(len(self.axes)):
                self.points[k, self.noted[0]] = x[self.axes[k]]
        self.noted[0] += 1

    def note(self, cell: int, x: Floats, losses: Floats) -> None:
        self.keep(x)

    def note_one(self, cell: int, x: Floats, action: int, loss: float) -> None:
        self.keep(x)


@struct
class Ledger(NamedTuple):
    """The first inputs with their losses, as a fixed-size summary of the whole history.

    Once it is full, Python sorts each axis, and each later loss is added to the nearest stored
    input below. That keeps the exact total loss of every policy that switches only at the stored
    inputs.
    """

    inputs: FirstInputs
    sums: Floats  # [axis, input, action]

    def line_of(self, k: int, x: Floats) -> int:
        noted: int = self.inputs.noted[0]
        if noted < self.sums.shape[1]:
            return noted
        return max(locate(self.inputs.points[k], x[self.inputs.axes[k]]) - 1, 0)

    def note(self, cell: int, x: Floats, losses: Floats) -> None:
        for k in range(len(self.sums)):
            line = self.sums[k, self.line_of(k, x)]
            for action in range(len(line)):
                line[action] += losses[action]
        self.inputs.keep(x)

    def note_one(self, cell: int, x: Floats, action: int, loss: float) -> None:
        for k in range(len(self.sums)):
            self.sums[k, self.line_of(k, x), action] += loss
        self.inputs.keep(x)


def new_inputs(axes: tuple[int, ...], room: int) -> FirstInputs:
    return FirstInputs(
        np.array(axes, dtype=np.int64), np.zeros((len(axes), room)), np.zeros(1, dtype=np.int64)
    )


def widened(inputs: FirstInputs, room: int) -> FirstInputs:
    extra = room - inputs.points.shape[1]
    return inputs._replace(points=np.pad(inputs.points, [(0, 0), (0, extra)]))


def new_ledger(axes: tuple[int, ...], room: int, actions: int) -> Ledger:
    return Ledger(new_inputs(axes, room), np.zeros((len(axes), room, actions)))
