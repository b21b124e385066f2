"""A learner in one match: compiled steps, and the Python that allocates for them.

A learner's struct has these methods, where `seen` is the round's Observation:

    act(seen, bits, weight)      draw an action, and count the drawn policy with this weight
    play_mix(seen, weight, out)  in place of `act` under expected and exact feedback: write the
                                 probability of each action, and count that mix
    learn(seen)
    mix(seen, out)               write the probabilities for an onlooker, and change nothing
    prepare()                    get ready, after Python has put in a new struct
    publish()                    write out what `latest` and `frequencies` read
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.games.strategy import Strategy
from selfplay.kernels import BITS, FLOAT, INT, Packed, entry, inline, struct
from selfplay.kernels.calls import call, on_stack, vector_at
from selfplay.kernels.lanes.memory import Memory
from selfplay.kernels.maths import Bits

_NOTHING = np.zeros(0)


class Observation(NamedTuple):
    """One round, as far as one player may see it. The fields after `x` are known only to `learn`.

    A learner reads the arrays during the call, and neither changes nor keeps them.
    """

    t: int  # counts from 1
    cell: int  # the first cell that looks the same to this player
    x: Floats  # the features that it does not see are 0
    action: int = -1  # stays so if no action is drawn
    loss: float = np.nan  # of that action
    losses: Floats = _NOTHING  # of each action; NaN where the feedback hides them
    opponent_action: int = -1  # stays so where the feedback hides it
    final: bool = True  # under exact feedback a round shows each signal, and this marks the last
    # Whether the answer is not played: it is A's second under alternating updates, or it is shown
    # to an opponent who asks for `their_mix`.
    trial: bool = False


@inline
def before_play(t: int, cell: int, x: Floats) -> Observation:
    """An Observation with the defaults, for compiled code."""
    return Observation(t, cell, x, -1, np.nan, x[:0], -1, True, False)


@inline
def on_trial(seen: Observation) -> Observation:
    return Observation(seen.t, seen.cell, seen.x, -1, np.nan, seen.losses, -1, True, True)


ACT, LEARN, PLAY_MIX, MIX, PREPARE, PUBLISH = range(6)


def _step(
    learner: Any, step: int, seen: Any, bits: Bits, weight: float, out_data: int, actions: int
) -> int:
    """Every method of a learner, behind one C signature."""
    if step == ACT:
        action: int = learner.act(seen, bits, weight)
        return action
    if step == LEARN:
        learner.learn(seen)
    elif step == PLAY_MIX:
        learner.play_mix(seen, weight, vector_at(out_data, actions))
    elif step == MIX:
        learner.mix(seen, vector_at(out_data, actions))
    elif step == PREPARE:
        learner.prepare()
    else:
        learner.publish()
    return 0


@struct
class Handle(NamedTuple):
    """A type-erased pointer to a learner, so that calling code compiles once for all learners.

    The learner writes the addresses, and writes them again when it is copied. So a struct may hold
    the Handle of a learner that is copied with it.
    """

    addresses: Ints  # of its `_step`, and of its struct

    def send(self, step: int, seen: Observation, bits: Bits, weight: float, out: Floats) -> Any:
        code, state = self.addresses[0], self.addresses[1]
        data = np.int64(out.ctypes.data)
        return call(code, (state, step, on_stack(seen), np.uint64(bits), weight, data, len(out)))

    def act(self, seen: Observation, bits: Bits, weight: float) -> Any:
        return self.send(ACT, seen, bits, weight, seen.x)

    def play_mix(self, seen: Observation, weight: float, out: Floats) -> None:
        self.send(PLAY_MIX, seen, 0, weight, out)

    def mix(self, seen: Observation, out: Floats) -> None:
        self.send(MIX, seen, 0, 0.0, out)

    def learn(self, seen: Observation) -> None:
        self.send(LEARN, seen, 0, 0.0, seen.x)


def new_handle() -> Handle:
    return Handle(np.zeros(2, dtype=np.int64))


_UNSEEN = Observation(0, 0, _NOTHING)
_SEEN = Packed(_UNSEEN).pointer_type()


class Learner(ABC):
    """The state of one agent in one match.

    Call `advance` before round 1, and again whenever the number of rounds played reaches
    `next_pause`. A learner can be copied and pickled at any time, so it must not store raw
    addresses itself.
    """

    packed: Packed
    opponent: "Learner"  # if this one has its Handle, which alone would not keep it alive
    # Whether its rounds are so cheap that it pays to compile with one match's flags and sizes as
    # constants. Those must then stay fixed for the whole match, and its arrays must not overlap.
    # It must not read an Observation's `x`, and it sees `trial` set only in vectorised loops.
    light = False
    in_python = False  # whether each of its steps calls Python
    responds = False  # whether `advance` reads the opponent, which must then advance first
    # If it sees the opponent's probabilities: where the loop writes them, before each question.
    # Its `publish` then reads the opponent, which must publish first.
    their_mix: Floats = _NOTHING

    @abstractmethod
    def advance(self, played: int) -> None: ...

    def next_pause(self, played: int) -> int:
        """When `advance` is due again, after a call with `played`: the next power of two."""
        return 2 * played or 1

    @abstractmethod
    def frequencies(self) -> Strategy:
        """The average strategy so far. Call `publish` first."""

    @abstractmethod
    def latest(self) -> Strategy:
        """The last iterate: the mixed strategy after the last update. Call `publish` first."""

    @property
    def live(self) -> Any:
        """What `Match.learner_a` shows: a user's own object, or else this one."""
        return self

    @property
    def choices(self) -> Any:
        """What it chooses among, if that is one of the kinds in choices.py."""
        return None

    def resume(self) -> None:  # noqa: B027
        """Apply any change that the user has made to `live`."""

    @property
    def traces(self) -> bool:
        """Whether it can be traced into a vectorised loop, which plays one match per SIMD lane."""
        return self.light and not self.responds

    @property
    def users_code(self) -> Any:
        """The user's code that its trace depends on, in addition to the types of `packs`."""
        return None

    def could_be_traced(self) -> bool:
        """Whether it is a user's learner that would gain from @compiled."""
        return False

    def packs(self) -> list[Packed]:
        return [self.packed]

    def symbolic(self, memory: Memory, root: int) -> Any:
        """Its struct with symbols for tracing. Its packs are numbered from `root` on."""
        return memory.struct(self.packed.state, root)

    def raise_failure(self) -> None:  # noqa: B027
        """Raise what went wrong inside compiled code, if anything did."""

    @cached_property
    def handle(self) -> Handle:
        return new_handle()

    def install(self, state: Any) -> None:
        """Replace the learner's struct. The new one must have the same field types."""
        if hasattr(self, "packed"):
            self.packed.store(state)
        else:
            self.packed = Packed(state)
            self._link()
        self._run(PREPARE)

    def _link(self) -> None:
        self._seen = Packed(_UNSEEN)
        self._step = entry(_step, self.packed.pointer_type(), INT, _SEEN, BITS, FLOAT, INT, INT)
        self.handle.addresses[:] = self._step.address, self.packed.address

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_seen", "_step")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "packed" in state:
            self._link()

    def publish(self) -> None:
        self._run(PUBLISH)

    # The struct's methods from Python.

    def act(self, seen: Observation, bits: int, weight: float = 1.0) -> int:
        return self._run(ACT, seen, bits, weight)

    def play_mix(self, seen: Observation, actions: int, weight: float = 1.0) -> Floats:
        self._run(PLAY_MIX, seen, 0, weight, out := np.empty(actions))
        return out

    def mix(self, seen: Observation, actions: int) -> Floats:
        self._run(MIX, seen, 0, 0.0, out := np.empty(actions))
        return out

    def learn(self, seen: Observation) -> None:
        losses = np.ascontiguousarray(seen.losses, np.float64)
        self._run(LEARN, seen._replace(loss=float(seen.loss), losses=losses))

    def _run(
        self,
        step: int,
        seen: Observation | None = None,
        bits: int = 0,
        weight: float = 0.0,
        out: Floats | None = None,
    ) -> int:
        if seen is not None:
            self._seen.store(seen._replace(x=np.ascontiguousarray(seen.x, np.float64)))
        place = (0, 0) if out is None else (out.ctypes.data, len(out))
        return self._step.call(self.packed.address, step, self._seen.address, bits, weight, *place)
