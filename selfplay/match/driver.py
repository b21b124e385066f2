"""Drives learners through their rounds, in a game or over a script of inputs and losses.

Compiled code plays many rounds in one call. The driver stops it where a learner must begin an
epoch, and often enough to report progress, to notice a learner's failure, and to hear Ctrl-C.
"""

import time
from collections.abc import Callable, Sequence
from typing import Any

from selfplay.agents.learner import Learner
from selfplay.agents.light_handle import light_handle
from selfplay.common.errors import LearnerError
from selfplay.kernels import INT, Packed, entry

POLL_SECONDS = 0.1

Progress = Callable[[int], None]  # hears the rounds played so far


class Loop:
    """A function(state, learner…, start, stop), compiled for this state and these learners.

    It calls the learners through Handles, and so compiles once for them all. If `specialised`,
    flags and small numbers of actions are constants, and learners of one kind are compiled into
    it. Learners of two kinds are not, or a tournament would compile a loop for each pairing.
    All builds give the same bits.
    """

    def __init__(
        self,
        function: Callable[..., int],
        state: Any,
        learners: Sequence[Learner],
        specialised: bool = False,
        plays_mixes: bool = False,
    ) -> None:
        self.function, self.state, self.learners = function, state, learners
        self.specialised, self.plays_mixes = specialised, plays_mixes
        self.packed = Packed(state)
        self.handles = [Packed(learner.handle) for learner in learners]

    def compiled(self) -> Callable[[int, int], object]:
        """A function of start and stop, which keeps the packed state alive."""
        packs = [self.packed, *self._players()]
        pointers = [pack.pointer_type(specialised=self.specialised) for pack in packs]
        code = entry(self.function, *pointers, INT, INT)
        call = (
            code.call_with_gil if all(learner.in_python for learner in self.learners) else code.call
        )
        return lambda start, stop: call(*[pack.address for pack in packs], start, stop)

    def _players(self) -> list[Packed]:
        if not self.specialised:
            return self.handles
        if len({learner.packed.pointer_type() for learner in self.learners}) == 1:
            return [learner.packed for learner in self.learners]
        return [Packed(light_handle(learner, self.plays_mixes)) for learner in self.learners]


class Driver:
    def __init__(self, learners: Sequence[Learner]) -> None:
        self.learners, self.played = tuple(learners), 0
        self._pauses = [0] * len(learners)
        self._stride = 1
        self.get_ready()

    @property
    def pause_due(self) -> bool:
        return self.played in self._pauses

    def next_pause(self, seat: int) -> int:
        return self._pauses[seat]

    def get_ready(self) -> None:
        """Begin the epochs that are due. Until a round needs them, that would be waste."""
        if not self.pause_due:
            return
        for seat, learner in sorted(enumerate(self.learners), key=lambda pair: pair[1].responds):
            if self._pauses[seat] == self.played:
                learner.advance(self.played)
                self._pauses[seat] = learner.next_pause(self.played)

    def raise_failure(self) -> None:
        for seat, learner in enumerate(self.learners):
            try:
                learner.raise_failure()
            except LearnerError as error:
                raise error.in_seat(seat) from None

    def play_until(
        self,
        stop: int,
        play_rounds: Callable[[int, int], object],
        progress: Progress | None = None,
        others: Sequence["Driver"] = (),
    ) -> None:
        """`others` are those of further matches that `play_rounds` plays, in step with this one."""
        drivers = [self, *others]
        while self.played < stop:
            for driver in drivers:
                driver.raise_failure()
                driver.get_ready()
                for learner in driver.learners:
                    learner.resume()
            start, began = self.played, time.monotonic()
            end = min(start + self._stride, stop, *(min(driver._pauses) for driver in drivers))
            for driver in drivers:
                driver.played = end
            play_rounds(start, end)
            seconds = max(time.monotonic() - began, 1e-6)
            self._stride = int(POLL_SECONDS * (end - start) / seconds) + 1
            if progress:
                progress(end)
        for driver in drivers:
            driver.raise_failure()
