"""A live learner's steps. Each is one call to compiled code, since a call costs a microsecond."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.learner import Handle, Observation, before_play
from selfplay.common.arrays import Floats, Ints
from selfplay.kernels import BITS, FLOAT, INT, Packed, entry, struct
from selfplay.kernels.maths import Bits, copy, natural, random_bits, scale_bits
from selfplay.live.vocabulary import FIRST_WORD, WORD_STEP

SAMPLE_ROWS = 4096
MOST_SAMPLE_NUMBERS = 2**22


@struct
class Desk(NamedTuple):
    """The buffers that a player shares with its learners, and a reservoir sample of its moves."""

    row: Floats  # [feature]
    decoded: Floats  # the same with each word as its code, scratch
    chances: Floats  # [action]
    losses: Floats  # [action]: NaN under bandit feedback
    moves: Ints  # one number: how many have been made
    # A uniform sample of the moves. Until it is full, it holds them all in order.
    sampled_rows: Floats
    sampled_chances: Floats

    def sample(self, bits: Bits) -> None:
        place = self.moves[0]
        self.moves[0] += 1
        if place >= len(self.sampled_rows):
            place = scale_bits(random_bits(bits, -2), place + 1)
        if place < len(self.sampled_rows):
            copy(self.row, self.sampled_rows[natural(place)])
            copy(self.chances, self.sampled_chances[natural(place)])


def new_desk(features: int, actions: int) -> Desk:
    rows = max(min(SAMPLE_ROWS, MOST_SAMPLE_NUMBERS // (features + actions)), 1)
    vectors = np.zeros(features), np.zeros(features), np.zeros(actions), np.full(actions, np.nan)
    return Desk(
        *vectors, np.zeros(1, np.int64), np.zeros((rows, features)), np.zeros((rows, actions))
    )


@struct
class Chair(NamedTuple):
    """One learner's handle and state, for the compiled steps."""

    learner: Handle
    points: Floats  # [cell, feature]: what it sees in place of the row, unless this is empty
    wants_codes: bool
    totals: Floats  # [cell, action]: the sum of the probabilities that it has played

    def sees(self, desk: Desk, cell: int, t: int) -> Observation:
        if len(self.points):
            return before_play(t, cell, self.points[natural(cell)])
        if not self.wants_codes:
            return before_play(t, cell, desk.row)
        for axis in range(len(desk.row)):
            value = desk.row[axis]
            desk.decoded[axis] = (value - FIRST_WORD) / WORD_STEP if value >= FIRST_WORD else value
        return before_play(t, cell, desk.decoded)


def _act(desk: Desk, chair: Chair, cell: int, t: int, bits: Bits) -> int:
    seen = chair.sees(desk, cell, t)
    action: int = chair.learner.act(seen, bits, 0.0)
    chair.learner.mix(seen, desk.chances)
    for other in range(len(desk.chances)):
        chair.totals[natural(cell), other] += desk.chances[other]
    desk.sample(bits)
    return action


def _ask(desk: Desk, chair: Chair, cell: int, t: int, begins_round: int) -> int:
    if begins_round:
        chair.learner.play_mix(chair.sees(desk, cell, t), 0.0, desk.chances)
    else:
        chair.learner.mix(chair.sees(desk, cell, t), desk.chances)
    return 0


def _learn(
    desk: Desk, chair: Chair, cell: int, t: int, action: int, other: int, loss: float
) -> int:
    x = chair.sees(desk, cell, t).x
    chair.learner.learn(Observation(t, cell, x, action, loss, desk.losses, other, True, False))
    return 0


@cache
def compiled_steps() -> tuple[Any, Any, Any]:
    """`_act`, `_ask` and `_learn`, which take the addresses of any Desk and any Chair."""
    table = np.zeros((0, 0))
    chair = Chair(Handle(np.zeros(2, np.int64)), table, False, table)
    first = Packed(new_desk(0, 1)).pointer_type(), Packed(chair).pointer_type(), INT, INT
    steps = (
        entry(_act, *first, BITS),
        entry(_ask, *first, INT),
        entry(_learn, *first, INT, INT, FLOAT),
    )
    return steps[0].call, steps[1].call, steps[2].call
