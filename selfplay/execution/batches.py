"""Split work into batches: long enough to hide Ray's overhead, short enough that a crash is cheap.

The time that an item takes is not known in advance. So a worker processes a batch only until a time
limit and returns the remaining items, and the size of each batch is set from the speed of the
previous one.
"""

import math
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from selfplay.execution.executor import MAX_CRASHES, Executor, Lost

BATCH_SECONDS = 0.5
DRIVER_SECONDS = 0.01  # the driver's overhead per batch, so more workers need longer batches
MOST_ITEMS = 2000

Item = TypeVar("Item")


class Batcher(Generic[Item]):
    """The driver's queue of items. It forms batches, and isolates any item that crashes workers."""

    def __init__(
        self, executor: Executor, test_first: Callable[[Item], bool] = lambda _: True
    ) -> None:
        """After a crash, the batch's items for which `test_first` holds are retried first."""
        self.waiting: deque[Item] = deque()
        self._suspects: deque[Item] = deque()  # from crashed batches; retried one at a time
        self._crashes: Counter[Item] = Counter()
        self._executor, self._test_first, self._size = executor, test_first, 1

    @property
    def time_limit(self) -> float:
        """The seconds after which a worker starts no new item. Batches aim to take half as long."""
        return 2 * max(BATCH_SECONDS, DRIVER_SECONDS * self._executor.slots)

    def take(
        self,
        fits: Callable[[Item], bool] = lambda _: True,
        belong_together: Callable[[Item, Item], bool] = lambda *_: False,
    ) -> list[Item]:
        """Remove the next batch from the queue.

        The batch ends before an item for which `fits` is false, but has at least one item if any is
        waiting. Neighbouring items that `belong_together` are never split, whatever the size.
        """
        if self._suspects:
            return [self._suspects.popleft()]
        # Batches shrink towards the end, so that all workers finish together.
        fair_share = math.ceil(len(self.waiting) / self._executor.slots)
        size = min(self._size, max(fair_share, self._size // 4), len(self.waiting))
        batch: list[Item] = []
        while len(batch) < size and (fits(self.waiting[0]) or not batch):
            batch.append(self.waiting.popleft())
        while batch and self.waiting and belong_together(batch[-1], self.waiting[0]):
            batch.append(self.waiting.popleft())
        return batch

    def done(
        self, batch: Sequence[Item], outcomes: Sequence[Any], seconds: float
    ) -> list[tuple[Item, Any]]:
        """Pair the finished items with their outcomes, and put the rest of the batch back."""
        self.waiting.extendleft(reversed(batch[len(outcomes) :]))
        target_size = self.time_limit / 2 * len(outcomes) / max(seconds, 1e-6)
        self._size = min(math.ceil(target_size), MOST_ITEMS)
        return list(zip(batch, outcomes, strict=False))

    def lost(self, batch: Sequence[Item], how: Lost) -> Item | None:
        """Put back a batch whose worker was lost.

        An item that has crashed a worker MAX_CRASHES times on its own is returned instead.
        """
        if not how.crashed:
            self.waiting.extendleft(reversed(batch))
            return None
        self._crashes[batch[0]] += len(batch) == 1
        if self._crashes[batch[0]] >= MAX_CRASHES:
            return batch[0]
        for item in batch:
            (self._suspects.appendleft if self._test_first(item) else self._suspects.append)(item)
        return None

    def withdraw(self, is_unwanted: Callable[[Item], object]) -> list[Item]:
        """Remove the unwanted items from the queue, and return them."""
        withdrawn: list[Item] = []
        for queue in (self._suspects, self.waiting):
            for _ in range(len(queue)):
                item = queue.popleft()
                (withdrawn if is_unwanted(item) else queue).append(item)
        return withdrawn
