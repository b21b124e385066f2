"""Evaluate the opponent's mixed strategy: at each finite context, or at several points per bin."""

import math
from typing import NamedTuple

import numpy as np

from selfplay.agents.base import FullKnowledge
from selfplay.agents.learner import Handle, before_play
from selfplay.common.arrays import Floats, Ints
from selfplay.games.contexts import Contexts
from selfplay.kernels import struct
from selfplay.kernels.maths import copy, fill, natural, random_bits, uniform

FEWEST_PIECES = 32  # along a feature


def parts_for(grid: Contexts, rounds: int) -> int:
    """Into how many parts to cut each bin, so that a part has a probability of order 1/√n."""
    return math.ceil(max(FEWEST_PIECES, math.sqrt(rounds) / 4) / min(grid.shape))


@struct
class Probes(NamedTuple):
    """The points at which the opponent's strategy is evaluated.

    A bin is divided along each feature into as many parts as it has probes, with one probe in each
    part. The probes shift randomly in every round, so the opponent cannot exploit the gaps between
    them.
    """

    opponent: Handle
    points: Floats  # [cell, feature]: the x of a finite context, or the middle of a bin
    widths: Floats  # [cell, feature]: of the bins; no features if the probes need not move
    pattern: Floats  # [probe, feature]: its place in a bin before it moves, from 0 to 1
    probs: Floats  # [cell], divided among its probes
    losses: Floats  # [cell, other's action, own action]
    moves: Ints  # one number: how often they have moved
    # What `read` writes:
    x: Floats
    part: Ints  # [feature]: the part of the bin in which x lies
    other: Floats  # [other's action]: the opponent's mix
    costs: Floats  # [own action]: probability × expected loss

    def per_cell(self) -> int:
        return len(self.pattern)

    def read(self, cell: int, probe: int) -> None:
        self.place(cell, probe)
        self.opponent.mix(before_play(0, cell, self.x), self.other)
        fill(self.costs, 0.0)
        for b in range(len(self.other)):
            for a in range(len(self.costs)):
                self.costs[a] += self.other[b] * self.losses[cell, b, a]
        for a in range(len(self.costs)):
            self.costs[a] *= self.probs[cell]

    def place(self, cell: int, probe: int) -> None:
        copy(self.points[cell], self.x)
        stream = random_bits(self.moves[0], cell + 1)
        for axis in range(self.widths.shape[1]):
            place = self.pattern[probe, axis] + uniform(random_bits(stream, axis + 1))
            place -= place >= 1
            self.x[axis] += (place - 0.5) * self.widths[cell, axis]
            self.part[axis] = natural(place * self.per_cell())


def new_probes(knowledge: FullKnowledge, grid: Contexts, parts: int) -> Probes:
    features = len(grid.features)
    widths = np.zeros((grid.size, features if parts else 0))
    for axis, feature in enumerate(grid.features if parts else ()):
        widths[:, axis] = np.diff(np.asarray(feature.edges))[grid.levels[:, axis]]
    # Multiples of different irrational numbers fall in different orders, which spreads the probes.
    count = parts or 1
    spread = np.outer(np.arange(count), 2 ** (np.arange(1, features + 1) / (features + 1))) % 1
    return Probes(
        knowledge.opponent,
        grid.points,
        widths,
        np.ascontiguousarray(spread.argsort(0).argsort(0) / count),
        knowledge.probs / count,
        knowledge.losses,
        moves=np.zeros(1, dtype=np.int64),
        x=np.zeros(features),
        part=np.zeros(features, dtype=np.int64),
        other=np.zeros(knowledge.losses.shape[1]),
        costs=np.zeros(knowledge.losses.shape[2]),
    )
