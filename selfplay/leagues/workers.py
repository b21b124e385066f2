"""Have battles played by an executor's workers, and find out which one a worker died in."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import count, filterfalse

from selfplay.common.errors import StoppedError
from selfplay.common.progress import Watcher
from selfplay.common.reads import Read
from selfplay.execution.batches import Batcher
from selfplay.execution.executor import (
    MAX_CRASHES,
    MAX_WORKERS,
    Executor,
    Lost,
    ThisProcess,
    ask_a_worker,
    open_executor,
)
from selfplay.execution.jobs import Needs
from selfplay.leagues.inputs import Inputs
from selfplay.leagues.outcomes import overrun
from selfplay.leagues.runner import DEATH, Outcomes, Runner
from selfplay.leagues.simulator import Batch, Simulator
from selfplay.store.battles import Battle


@contextmanager
def on_workers(
    simulator: Simulator, workers: int | None, address: str | None, needs: Needs, watcher: Watcher
) -> Iterator[Runner]:
    with (
        open_executor(workers, address, MAX_WORKERS, watcher, resident=needs) as executor,
        closing(simulator),
    ):
        executor.share(simulator)
        yield _WorkerRunner(simulator, executor)


class _WorkerRunner(Runner):
    def __init__(self, simulator: Simulator, executor: Executor) -> None:
        self._simulator, self._executor = simulator, executor
        self._batcher = Batcher[Battle](executor)
        super().__init__(self._batcher.waiting)
        self._since_death = math.inf  # in battles
        self._crashes = 0  # in a row, outside any battle

    @property
    def slots(self) -> int:
        return self._executor.slots

    def inputs(self, recorded: set[Read]) -> Inputs:
        """A worker looks, since its disk and its packages may not be the driver's."""
        return ask_a_worker(self._executor, partial(self._simulator.inputs, recorded))

    def run(self, is_void: Callable[[Battle], bool]) -> Iterator[Outcomes]:
        next_batch = partial(self._next_batch, is_void)
        for batch, answer in self._executor.run(self._simulator, next_batch, lambda _: None):
            if isinstance(answer, Lost):
                yield self._blame(batch.battles, answer)
            else:
                self._reads |= answer.reads
                self._crashes, self._since_death = 0, self._since_death + len(answer.outcomes)
                yield self._batcher.done(batch.battles, answer.outcomes, answer.seconds)

    def _next_batch(self, is_void: Callable[[Battle], bool]) -> Batch | None:
        on_worker = not isinstance(self._executor, ThisProcess)
        while self.waiting:
            if battles := [*filterfalse(is_void, self._take())]:
                return Batch(battles, self._batcher.time_limit, on_worker)
        return None

    def _take(self) -> list[Battle]:
        """A death loses its whole batch, so batches stay far shorter than the time between two."""
        sizes = count()
        return self._batcher.take(lambda _: next(sizes) < self._since_death / 8)

    def _blame(self, battles: list[Battle], lost: Lost) -> Outcomes:
        """The others are played again, since their loss had nothing to do with their results."""
        place = len(battles) if lost.progress is None else int(lost.progress)
        deadly = battles[place : place + 1]
        self.waiting.extendleft(reversed(battles[:place] + battles[place + 1 :]))
        self._since_death = 0 if lost.crashed else self._since_death
        self._crashes += lost.crashed and not deadly
        if self._crashes >= MAX_CRASHES * self.slots:
            raise StoppedError(f"{self._crashes} workers died between battles. Is memory short?")
        timeout = self._simulator.timeout
        outcome = overrun(timeout) if lost.silence > timeout else DEATH
        return [(battle, outcome) for battle in deadly]
