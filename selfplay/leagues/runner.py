"""Have battles played by an executor's workers, and find out which one a worker died in."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count, filterfalse

from selfplay.common.errors import StoppedError
from selfplay.common.reads import Read
from selfplay.execution.batches import Batcher
from selfplay.execution.executor import MAX_CRASHES, Executor, Lost, ThisProcess
from selfplay.leagues.arena import Arena, Batch
from selfplay.leagues.results import overrun
from selfplay.store.battles import Battle, Failure, Outcome

DEATH = Failure(
    "The worker died in this battle. Memory ran out, or the battle ended the process, or something "
    "else killed it."
)


class Runner:
    def __init__(self, arena: Arena, executor: Executor, timeout: float) -> None:
        self._arena, self._executor, self._timeout = arena, executor, timeout
        self.queue = Batcher[Battle](executor)
        self._reads: set[tuple[int, Read]] = set()
        self._since_death = math.inf  # in battles
        self._crashes = 0  # in a row, outside any battle

    @property
    def slots(self) -> int:
        return self._executor.slots

    def run(
        self, is_void: Callable[[Battle], bool] = lambda _: False
    ) -> Iterator[list[tuple[Battle, Outcome]]]:
        """Outcomes as they arrive, until the queue is empty and no battle is under way."""
        next_batch = partial(self._next_batch, is_void)
        for batch, answer in self._executor.run(self._arena, next_batch, lambda _: None):
            if isinstance(answer, Lost):
                yield self._blame(batch.battles, answer)
            else:
                self._reads |= answer.reads
                self._crashes, self._since_death = 0, self._since_death + len(answer.outcomes)
                yield self.queue.done(batch.battles, answer.outcomes, answer.seconds)

    def play(self, battles: Iterable[Battle]) -> dict[Battle, Outcome]:
        self.queue.waiting.extend(battles)
        return {battle: outcome for over in self.run() for battle, outcome in over}

    def take_reads(self) -> set[tuple[int, Read]]:
        """What battles have read since the last call. A worker may never read it again."""
        reads, self._reads = self._reads, set()
        return reads

    def _next_batch(self, is_void: Callable[[Battle], bool]) -> Batch | None:
        on_worker = not isinstance(self._executor, ThisProcess)
        while self.queue.waiting:
            if battles := [*filterfalse(is_void, self._take())]:
                return Batch(battles, self.queue.time_limit, on_worker)
        return None

    def _take(self) -> list[Battle]:
        """A death loses its whole batch, so batches stay far shorter than the time between two."""
        sizes = count()
        return self.queue.take(lambda _: next(sizes) < self._since_death / 8)

    def _blame(self, battles: list[Battle], lost: Lost) -> list[tuple[Battle, Outcome]]:
        """The others are played again, since their loss had nothing to do with their results."""
        place = len(battles) if lost.progress is None else int(lost.progress)
        deadly = battles[place : place + 1]
        self.queue.waiting.extendleft(reversed(battles[:place] + battles[place + 1 :]))
        self._since_death = 0 if lost.crashed else self._since_death
        self._crashes += lost.crashed and not deadly
        if self._crashes >= MAX_CRASHES * self.slots:
            raise StoppedError(f"{self._crashes} workers died between battles. Is memory short?")
        outcome = overrun(self._timeout) if lost.silence > self._timeout else DEATH
        return [(battle, outcome) for battle in deadly]
