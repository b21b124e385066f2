"""The random parts of a match, contexts and noise, each with its own random stream."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.games.game import Game
from selfplay.kernels import Input, struct
from selfplay.kernels.maths import Bits, natural, random_bits, scale_bits, uniform
from selfplay.match.prepared import PreparedGame


@struct
class ContextDraws(NamedTuple):
    key: int
    limits: NDArray[np.uint64]  # with `cells`, Walker's table
    cells: Ints
    single: bool  # whether there is just one context, and so nothing to draw
    scheduled: bool
    schedule: Input[Ints]  # the cells, which come again and again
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
        if self.scheduled:
            cell = natural(self.schedule[natural(t % len(self.schedule))])
        else:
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
    no_table = np.zeros(0, np.uint64), np.zeros((0, 2), np.int64)
    return ContextDraws(
        key,
        *(prepared.alias_table if game.schedule is None else no_table),
        grid.size == 1 and not grid.continuous,
        game.schedule is not None,
        np.zeros(0, np.int64) if game.schedule is None else game.schedule,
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
    base: float  # with `slope`, turns a loss into the chance that Bernoulli noise shows 1
    slope: float
    deviation: float  # of Gaussian noise, on the scale of the learners' losses

    def add(self, t: int, cell: int, losses: Floats, out: Floats) -> None:
        for action in range(len(out)):
            out[action] = self.added(t, cell, action, losses[action])

    def added(self, t: int, cell: int, action: int, loss: float) -> float:
        stream = random_bits(random_bits(self.key, t), cell)
        first = uniform(random_bits(stream, 2 * action + 1))
        if self.bernoulli:
            return 1.0 if first < self.base + self.slope * loss else 0.0
        angle = 2 * math.pi * uniform(random_bits(stream, 2 * action + 2))  # Box and Muller
        return loss + self.deviation * (math.sqrt(-2 * math.log(1 - first)) * math.cos(angle))


def new_noise(noise: str | None, prepared: PreparedGame, seat: int, key: int) -> Noise:
    kind, _, size = (noise or "").partition(":")
    deviation = float(size) / prepared.span if kind == "gaussian" else 0.0
    shown = shown_extremes(prepared.game, noise)
    width = shown[1] - shown[0] or 1.0
    base = abs(prepared.game.extremes[seat] - shown[seat]) / width
    return Noise(key, bool(noise), kind == "bernoulli", base, prepared.span / width, deviation)


def shown_extremes(game: Game, noise: str | None) -> tuple[float, float]:
    """The two losses of A's that learners see as 0 and 1."""
    kind, _, values = (noise or "").partition(":")
    if kind != "bernoulli" or not values:
        return game.extremes
    least, most = sorted(game.in_own_sense(float(value)) for value in values.split("/"))
    if game.extremes[0] < least or game.extremes[1] > most:
        low, high = sorted(map(game.in_own_sense, game.extremes))
        raise InputError(
            f"{noise} cannot be unbiased, since the {game.sense} of {game.name} runs from {low:g} "
            f"to {high:g}. Give two values that enclose those."
        )
    return least, most
