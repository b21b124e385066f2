"""What chance decides in a match: the contexts, and the noise. Each has its own random stream."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay.common.arrays import Floats, Ints
from selfplay.kernels import struct
from selfplay.kernels.maths import Bits, natural, random_bits, scale_bits, uniform
from selfplay.match.prepared import PreparedGame


@struct
class ContextDraws(NamedTuple):
    key: int
    limits: NDArray[np.uint64]  # with `cells`, Walker's table
    cells: Ints
    single: bool  # whether there is just one context, and so nothing to draw
    continuous: bool
    corners: Floats  # [cell, feature]: the lower corner of each bin
    widths: Floats
    levels: Ints
    shape: Ints
    parts: int  # of each bin along each feature, in the fine grid
    x: Floats  # the last that was drawn in a bin

    def draw(self, t: int) -> tuple[int, int]:
        """The cell of round t, and its cell in the fine grid."""
        if self.single:
            return 0, 0
        bits, count = random_bits(self.key, t), len(self.limits)
        column = natural(scale_bits(bits, count))
        cell = natural(self.cells[column, int(bits * np.uint64(count) >= self.limits[column])])
        return cell, self.draw_x(cell, bits) if self.continuous else cell

    def draw_x(self, cell: int, bits: Bits) -> int:
        fine = 0
        for axis in range(len(self.x)):
            place = uniform(random_bits(bits, axis + 1))
            self.x[axis] = self.corners[cell, axis] + place * self.widths[cell, axis]
            level = fine * self.shape[axis] + self.levels[cell, axis]
            fine = level * self.parts + int(place * self.parts)
        return natural(fine)


def new_contexts(prepared: PreparedGame, key: int) -> ContextDraws:
    game, grid = prepared.game, prepared.game.grid
    edges = game.edges or []
    corners, widths = np.zeros((2, grid.size, len(edges)))
    for axis, bins in enumerate(edges):
        corners[:, axis] = bins[grid.levels[:, axis]]
        widths[:, axis] = np.diff(bins)[grid.levels[:, axis]]
    shape = np.array([len(bins) - 1 for bins in edges], dtype=np.int64)
    return ContextDraws(
        key,
        *prepared.alias_table,
        grid.size == 1 and not grid.continuous,
        grid.continuous,
        corners,
        widths,
        grid.levels,
        shape,
        prepared.calculator.slices.parts,
        x=np.zeros(len(edges)),
    )


@struct
class Noise(NamedTuple):
    """Independent for each player, round, cell and action."""

    key: int
    present: bool
    bernoulli: bool
    deviation: float  # of Gaussian noise, on the scale of the learners' losses

    def add(self, t: int, cell: int, losses: Floats, out: Floats) -> None:
        for action in range(len(out)):
            out[action] = self.added(t, cell, action, losses[action])

    def added(self, t: int, cell: int, action: int, loss: float) -> float:
        stream = random_bits(random_bits(self.key, t), cell)
        first = uniform(random_bits(stream, 2 * action + 1))
        if self.bernoulli:
            return 1.0 if first < loss else 0.0
        angle = 2 * math.pi * uniform(random_bits(stream, 2 * action + 2))  # Box and Muller
        return loss + self.deviation * (math.sqrt(-2 * math.log(1 - first)) * math.cos(angle))


def new_noise(noise: str | None, span: float, key: int) -> Noise:
    kind, _, deviation = (noise or "").partition(":")
    return Noise(key, bool(noise), kind == "bernoulli", float(deviation or 0) / span)
