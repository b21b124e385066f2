"""A faster Handle, for tabular learners whose rounds take only nanoseconds.

Each method is compiled separately, with the learner's flags and number of actions as constants. The
fields of the Observation that a `light` learner reads are passed as plain arguments.
"""

from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.learner import Handle, Learner, Observation, before_play
from selfplay.common.arrays import Floats
from selfplay.kernels import BITS, FLOAT, INT, entry, struct
from selfplay.kernels.calls import call, vector_at
from selfplay.kernels.maths import Bits
from selfplay.kernels.separation import assume_separate


def _act(learner: Any, t: int, cell: int, bits: Bits, weight: float) -> Any:
    assume_separate((learner,))
    return learner.act(before_play(t, cell, vector_at(0, 0)), bits, weight)


def _play_mix(learner: Any, t: int, cell: int, weight: float, out_at: int, actions: int) -> int:
    learner.play_mix(before_play(t, cell, vector_at(0, 0)), weight, vector_at(out_at, actions))
    return 0


def _learn(
    learner: Any,
    cell: int,
    action: int,
    loss: float,
    losses_at: int,
    actions: int,
    final: int,
    t: int,
    other: int,
) -> int:
    assume_separate((learner,))
    x, losses = vector_at(0, 0), vector_at(losses_at, actions)
    learner.learn(Observation(t, cell, x, action, loss, losses, other, final != 0, False))
    return 0


@struct
class LightHandle(NamedTuple):
    handle: Handle
    state: int  # the address of the learner's struct
    play_code: int  # of `_act` or of `_play_mix`, whichever the match calls
    learn_code: int

    def act(self, seen: Observation, bits: Bits, weight: float) -> Any:
        return call(self.play_code, (self.state, seen.t, seen.cell, np.uint64(bits), weight))

    def play_mix(self, seen: Observation, weight: float, out: Floats) -> None:
        call(self.play_code, (self.state, seen.t, seen.cell, weight, out.ctypes.data, len(out)))

    def mix(self, seen: Observation, out: Floats) -> None:
        self.handle.mix(seen, out)

    def learn(self, seen: Observation) -> None:
        losses, final = seen.losses, np.int64(seen.final)
        told = seen.cell, seen.action, seen.loss, losses.ctypes.data, len(losses), final
        call(self.learn_code, (self.state, *told, seen.t, seen.opponent_action))


def light_handle(learner: Learner, plays_mixes: bool) -> LightHandle:
    """It holds addresses, so make a new one for a copy of the learner."""
    state = learner.packed.pointer_type(specialised=True)
    if plays_mixes:
        play = entry(_play_mix, state, INT, INT, FLOAT, INT, INT)
    else:
        play = entry(_act, state, INT, INT, BITS, FLOAT)
    learn = entry(_learn, state, INT, INT, FLOAT, INT, INT, INT, INT, INT)
    return LightHandle(learner.handle, learner.packed.address, play.address, learn.address)
