"""Forecasts of both players' next move from the moves so far, at a fixed cost a round.

A *situation* is the context together with the last few moves of one player, or of both. Hash tables
of a fixed size count what followed each. A new situation takes the slot of any old one.
"""

import math
from typing import NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.kernels import struct
from selfplay.kernels.maths import copy, exp, fill, natural, random_bits

STREAMS = 3  # our moves, theirs, and both
LENGTHS = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20)  # of the histories that are looked up
COUNTED = 6  # the first so many give forecasts of their own. All serve to find the longest match
# How fast counts fade, with each round. The slowest only lets the latest of equal counts win.
FADING = (1e-6, -math.log(0.97))
OVERALL_FADING = (*FADING, -math.log(0.9), -math.log(0.7))
LAGS = 3
FORECASTS = STREAMS * (COUNTED * len(FADING) + 1) + len(OVERALL_FADING) + LAGS
TAG, ROUND, OURS, THEIRS = range(4)  # of a slot: its situation, and when and how that last went on
_TABLES = STREAMS * len(LENGTHS) + len(OVERALL_FADING) // len(FADING)
_LONGEST = LENGTHS[-1]


@struct
class Forecasts(NamedTuple):
    """A forecast is counts of our actions and then of theirs, in one row."""

    actions: int  # ours
    rounds: Ints  # one number: how many are over
    recent: Ints  # [round modulo _LONGEST, ours or theirs]
    slots: Ints  # [table, slot, 4]
    tallies: Floats  # [table, slot, fading, action], as they were in the slot's ROUND
    fading: Floats  # [table, fading]
    tags: Ints  # [table]: of the situations that `make` last found
    counts: Floats  # [forecast, action]
    known: Ints  # [forecast]: whether it has any counts

    def make(self, cell: int) -> None:
        self.find_situations(cell)
        which = 0
        for stream in range(STREAMS):
            ours = theirs = -1
            for place in range(len(LENGTHS)):
                table = stream * len(LENGTHS) + place
                slot = self.slots[table, self.slot_of(table)]
                if slot[TAG] == self.tags[table]:
                    ours, theirs = slot[OURS], slot[THEIRS]
                if place < COUNTED:
                    which = self.by_counts(which, table)
            which = self.by_moves(which, ours, theirs)
        for table in range(STREAMS * len(LENGTHS), _TABLES):
            which = self.by_counts(which, table)
        for lag in range(1, LAGS + 1):
            moves = self.recent[(self.rounds[0] - lag) % _LONGEST]
            which = self.by_moves(which, moves[0], moves[1])

    def add(self, cell: int, ours: int, theirs: int) -> None:
        """Record both moves of the round for which `make` was last called."""
        t = self.rounds[0]
        for table in range(_TABLES):
            place = self.slot_of(table)
            slot = self.slots[table, place]
            for which in range(len(FADING)):
                kept = exp((slot[ROUND] - t) * self.fading[table, which])
                kept = kept if slot[TAG] == self.tags[table] else 0.0
                tally = self.tallies[table, place, which]
                for action in range(len(tally)):
                    tally[action] *= kept
                tally[natural(ours)] += 1
                tally[natural(self.actions + theirs)] += 1
            slot[TAG], slot[ROUND], slot[OURS], slot[THEIRS] = self.tags[table], t, ours, theirs
        self.recent[t % _LONGEST, 0], self.recent[t % _LONGEST, 1] = ours, theirs
        self.rounds[0] += 1

    def find_situations(self, cell: int) -> None:
        context = np.int64(random_bits(cell, 1))
        for stream in range(STREAMS):
            tag, place = context, 0
            for lag in range(1, _LONGEST + 1):
                moves = self.recent[(self.rounds[0] - lag) % _LONGEST]
                move = moves[stream] if stream < 2 else moves[0] + moves[1] * self.actions
                tag = np.int64(random_bits(tag, move))
                if lag == LENGTHS[place]:
                    self.tags[stream * len(LENGTHS) + place] = tag
                    place += 1
        for table in range(STREAMS * len(LENGTHS), _TABLES):
            self.tags[table] = context

    def slot_of(self, table: int) -> int:
        slot: int = natural(self.tags[table] & (self.slots.shape[1] - 1))
        return slot

    def by_counts(self, which: int, table: int) -> int:
        """Write the next forecasts, and give the number of the one after them."""
        place = self.slot_of(table)
        for fading in range(len(FADING)):
            self.known[which + fading] = self.slots[table, place, TAG] == self.tags[table]
            copy(self.tallies[table, place, fading], self.counts[which + fading])
        return which + len(FADING)

    def by_moves(self, which: int, ours: int, theirs: int) -> int:
        fill(self.counts[which], 0.0)
        self.known[which] = ours >= 0
        if ours >= 0:
            self.counts[which, ours] = self.counts[which, self.actions + theirs] = 1
        return which + 1


def _slots(actions: int) -> int:
    """A power of two: fewer for a game with many actions."""
    return 1 << min(12, max(6, 17 - actions.bit_length()))


def forecasts_memory(actions: int) -> int:
    return 8 * _TABLES * _slots(actions) * (4 + len(FADING) * actions)


def new_forecasts(ours: int, theirs: int) -> Forecasts:
    actions = ours + theirs
    fading = np.array(FADING * STREAMS * len(LENGTHS) + OVERALL_FADING).reshape(_TABLES, -1)
    return Forecasts(
        ours,
        rounds=np.zeros(1, np.int64),
        recent=np.full((_LONGEST, 2), -1),
        slots=np.zeros((_TABLES, _slots(actions), 4), np.int64),
        tallies=np.zeros((_TABLES, _slots(actions), len(FADING), actions)),
        fading=fading,
        tags=np.zeros(_TABLES, np.int64),
        counts=np.zeros((FORECASTS, actions)),
        known=np.zeros(FORECASTS, np.int64),
    )
