"""What plays a league's battles: an executor's workers, or else coroutines."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from selfplay.common.reads import Read
from selfplay.leagues.inputs import Inputs
from selfplay.store.battles import Battle, Failure, Outcome

DEATH = Failure(
    "The worker died in this battle. Memory ran out, or the battle ended the process, or something "
    "else killed it."
)

Outcomes = list[tuple[Battle, Outcome]]


class Runner(ABC):
    def __init__(self, waiting: deque[Battle]) -> None:
        self.waiting = waiting
        self._reads: set[tuple[int, Read]] = set()

    @property
    @abstractmethod
    def slots(self) -> int:
        """How many battles can be under way."""

    @abstractmethod
    def inputs(self, recorded: set[Read]) -> Inputs: ...

    @abstractmethod
    def run(self, is_void: Callable[[Battle], bool]) -> Iterator[Outcomes]:
        """Outcomes as they arrive, until no battle is waiting or under way."""

    def play(self, battles: Iterable[Battle]) -> dict[Battle, Outcome]:
        self.waiting.extend(battles)
        return {battle: outcome for over in self.run(lambda _: False) for battle, outcome in over}

    def take_reads(self) -> set[tuple[int, Read]]:
        """What battles have read since the last call. A worker may never read it again."""
        reads = self._reads.copy()
        self._reads.clear()
        return reads
