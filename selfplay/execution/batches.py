"""Work in batches that are long enough to hide Ray's cost, and short enough to lose little.

Nobody knows beforehand how long an item takes. So a worker goes through a batch only until its time
is up and hands the rest back, and each batch is sized by the speed of the one before.
"""

import math
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from selfplay.execution.executor import MAX_CRASHES, Executor, Lost

BATCH_SECONDS = 0.5
DRIVER_SECONDS = 0.01  # about what a batch costs the driver: on many workers, batches grow
MOST_ITEMS = 2000

Item = TypeVar("Item")


class Batcher(Generic[Item]):
    """The driver's side: the items that wait for a worker."""

    def __init__(
        self, executor: Executor, telling: Callable[[Item], bool] = lambda _: True
    ) -> None:
        """After a crash, the suspects that are most `telling` about its cause go first."""
        self.waiting: deque[Item] = deque()
        self._suspects: deque[Item] = deque()  # go one by one, to find which kills its worker
        self._crashes: Counter[Item] = Counter()
        self._executor, self._telling, self._size = executor, telling, 1

    @property
    def time_limit(self) -> float:
        """After which a worker begins no further item of a batch. Batches aim at half of it."""
        return 2 * max(BATCH_SECONDS, DRIVER_SECONDS * self._executor.slots)

    def take(
        self,
        fits: Callable[[Item], bool] = lambda _: True,
        joins: Callable[[Item, Item], bool] = lambda *_: False,
    ) -> list[Item]:
        """An item that `joins` the one before it is taken too, however slow they are."""
        if self._suspects:
            return [self._suspects.popleft()]
        # Batches shrink towards the end, so that all workers finish together.
        fair_share = math.ceil(len(self.waiting) / self._executor.slots)
        size = min(self._size, max(fair_share, self._size // 4), len(self.waiting))
        batch: list[Item] = []
        while len(batch) < size and (fits(self.waiting[0]) or not batch):
            batch.append(self.waiting.popleft())
        while batch and self.waiting and joins(batch[-1], self.waiting[0]):
            batch.append(self.waiting.popleft())
        return batch

    def done(
        self, batch: Sequence[Item], outcomes: Sequence[Any], seconds: float
    ) -> list[tuple[Item, Any]]:
        """The batch's first items, each with its outcome. The others wait again."""
        self.waiting.extendleft(reversed(batch[len(outcomes) :]))
        fitting = self.time_limit / 2 * len(outcomes) / max(seconds, 1e-6)
        self._size = min(math.ceil(fitting), MOST_ITEMS)
        return list(zip(batch, outcomes, strict=False))

    def lost(self, batch: Sequence[Item], how: Lost) -> Item | None:
        """Have the batch wait again, or else give its one item, which keeps killing workers."""
        if not how.crashed:
            self.waiting.extendleft(reversed(batch))
            return None
        self._crashes[batch[0]] += len(batch) == 1
        if self._crashes[batch[0]] >= MAX_CRASHES:
            return batch[0]
        for item in batch:
            (self._suspects.appendleft if self._telling(item) else self._suspects.append)(item)
        return None

    def withdraw(self, is_unwanted: Callable[[Item], object]) -> list[Item]:
        withdrawn: list[Item] = []
        for queue in (self._suspects, self.waiting):
            for _ in range(len(queue)):
                item = queue.popleft()
                (withdrawn if is_unwanted(item) else queue).append(item)
        return withdrawn
