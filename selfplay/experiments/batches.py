"""Matches in batches that are long enough to hide Ray's cost, and short enough to lose little.

Nobody knows beforehand how long a match takes. So a worker plays a batch only until its time is
up and hands the rest back, and each batch is sized by the speed of the one before.
"""

import math
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from selfplay.agents.user.timeout import MoveTimeoutError, play_or_give_up
from selfplay.common.errors import LearnerError, StoppedError
from selfplay.common.file_reads import recording_reads
from selfplay.common.user_code import working_folder_kept
from selfplay.execution.executor import MAX_CRASHES, Executor, Lost, ThisProcess, Tick
from selfplay.experiments.setups import Task, versions_of
from selfplay.match.match import play_match
from selfplay.match.result import Result
from selfplay.store.packing import pack_result
from selfplay.store.writing import Failed, Finished

BATCH_SECONDS = 0.5
DRIVER_SECONDS = 0.01  # about what a batch costs the driver: on many workers, batches grow
MAX_MATCHES = 2000
MAX_BYTES = 8 * 2**20  # of a batch's games, and of its results, unless one alone is larger

Outcome = tuple[Task, Finished | Failed]


class Stuck(Failed):
    """A failure that is slow to show, so that the agent's other matches on the game are spared."""


class Batch(NamedTuple):
    tasks: list[Task]
    seconds: float = 0  # after which no further match starts
    move_timeout: float = math.inf
    on_worker: bool = False  # whose process may be ended


class Played(NamedTuple):
    outcomes: list[Finished | Failed]  # of the batch's first matches
    seconds: float


def play_tasks(
    tasks: Iterable[Task], executor: Executor, move_timeout: float, tick: Tick
) -> Iterator[list[Outcome]]:
    """Every task's outcome, a batch at a time."""
    backlog = Backlog(tasks, executor, move_timeout)
    if forfeited := backlog.forfeits():
        yield forfeited
    for batch, answer in executor.run(play_batch, backlog.next_batch, tick, memory=_memory):
        yield backlog.settle(batch, answer)


def _memory(batch: Batch) -> float:
    return max(task.setup.memory for task in batch.tasks)


def play_batch(batch: Batch, tick: Tick) -> Played:
    """What a worker does. `tick` hears how many matches are done, with a fraction."""
    start = time.perf_counter()
    outcomes: list[Finished | Failed] = []
    size = 0
    for task in batch.tasks:
        forfeit = task.setup.forfeit()
        outcome = forfeit or _play(task, batch, lambda s: tick(len(outcomes) + s))
        _note_if_stuck(task, outcome)
        outcomes.append(outcome)
        size += len(outcome.arrays) if isinstance(outcome, Finished) else 0
        if size > MAX_BYTES or time.perf_counter() > start + batch.seconds:
            break
    return Played(outcomes, time.perf_counter() - start)


def _play(task: Task, batch: Batch, tick: Tick) -> Finished | Failed:
    try:
        if not task.setup.has_own_code:
            return Finished(pack_result(_result_of(task, batch, tick)))
        with working_folder_kept(), recording_reads() as reads:
            result = _result_of(task, batch, tick)
        return Finished(pack_result(result), frozenset(reads))
    except LearnerError as error:
        kind = Stuck if isinstance(error, MoveTimeoutError) else Failed
        return kind(error.seat, error.round, error.traceback)


def _result_of(task: Task, batch: Batch, tick: Tick) -> Result:
    setup, seed = task
    match = setup.prepared.fresh(), setup.a.fresh(), setup.b.fresh(), setup.settings.fresh()
    if versions_of(*match[1:]) != setup.versions:
        raise StoppedError(
            f"A worker imported another version of selfplay, from {__file__}. Update that copy, "
            "or run the command from another folder."
        )
    seconds = batch.move_timeout
    play = partial(play_match, *match, seed, lambda done: tick(done / setup.rounds), seconds)
    return play_or_give_up(play, seconds) if batch.on_worker and setup.own_seats else play()


def _note_if_stuck(task: Task, outcome: Finished | Failed) -> bool:
    if isinstance(outcome, Stuck):
        getattr(task.setup, outcome.seats[0]).stuck[task.setup.game] = outcome.traceback
    return isinstance(outcome, Stuck)


class Backlog:
    """The driver's side: the matches that wait for a worker."""

    def __init__(self, tasks: Iterable[Task], executor: Executor, move_timeout: float) -> None:
        self._waiting, self._executor, self._move_timeout = deque(tasks), executor, move_timeout
        self._suspects: deque[Task] = deque()  # go one by one, to find which kills its worker
        self._crashes: Counter[Task] = Counter()
        self._size = 1

    @property
    def _seconds(self) -> float:
        return max(BATCH_SECONDS, DRIVER_SECONDS * self._executor.slots)

    def next_batch(self) -> Batch | None:
        if self._suspects:
            return self._batch([self._suspects.popleft()], 0)
        # Batches shrink towards the end, so that all workers finish together.
        fair_share = math.ceil(len(self._waiting) / self._executor.slots)
        size = min(self._size, max(fair_share, self._size // 4), len(self._waiting))
        tasks: list[Task] = []
        games, game_bytes = set(), 0
        while len(tasks) < size:
            setup = self._waiting[0].setup
            if setup.prepared not in games:
                games.add(setup.prepared)
                game_bytes += setup.game_bytes
                if tasks and game_bytes > MAX_BYTES:
                    break
            for part in setup.parts:
                self._executor.share(part)
            tasks.append(self._waiting.popleft())
        return self._batch(tasks, 2 * self._seconds) if tasks else None

    def _batch(self, tasks: list[Task], seconds: float) -> Batch:
        on_worker = not isinstance(self._executor, ThisProcess)
        return Batch(tasks, seconds, self._move_timeout, on_worker)

    def settle(self, batch: Batch, answer: Played | Lost) -> list[Outcome]:
        """The matches that are over, now that `batch` is back. Its others wait again."""
        if isinstance(answer, Lost) and answer.crashed:
            return self._blame(batch.tasks)
        outcomes = [] if isinstance(answer, Lost) else answer.outcomes
        self._waiting.extendleft(reversed(batch.tasks[len(outcomes) :]))
        if isinstance(answer, Played):
            fitting = self._seconds * len(outcomes) / max(answer.seconds, 1e-6)
            self._size = min(math.ceil(fitting), MAX_MATCHES)
        over = list(zip(batch.tasks, outcomes, strict=False))
        stuck = [_note_if_stuck(*outcome) for outcome in over]
        handed_back = batch.tasks[len(outcomes) :]
        if any(stuck) or any(task.setup.forfeit() for task in handed_back):
            over += self.forfeits()
        return over

    def forfeits(self) -> list[Outcome]:
        """End the waiting matches of agents that have been stuck on their game."""
        ended: list[Outcome] = []
        for queue in (self._suspects, self._waiting):
            judged = [(task, task.setup.forfeit()) for task in queue]
            queue.clear()
            queue.extend(task for task, forfeit in judged if not forfeit)
            ended += [(task, forfeit) for task, forfeit in judged if forfeit]
        return ended

    def _blame(self, tasks: list[Task]) -> list[Outcome]:
        task = tasks[0]
        self._crashes[task] += len(tasks) == 1
        if self._crashes[task] < MAX_CRASHES:
            # A bot that meets itself goes first, since there nobody else can be to blame.
            for one in tasks:
                (self._suspects.append if _rivals(one) else self._suspects.appendleft)(one)
            return self.forfeits()
        seats = task.setup.own_seats
        reason = (
            f"The worker died {MAX_CRASHES} times in this match, so the round is unknown. "
            "Memory ran out, or a learner ended the process, or it overran the move timeout in "
            "code that cannot be interrupted."
        )
        failed = (Stuck if seats and not _rivals(task) else Failed)(seats or "ab", 0, reason)
        _note_if_stuck(task, failed)
        return [(task, failed), *self.forfeits()]


def _rivals(task: Task) -> bool:
    """Whether two different bots of users' meet."""
    return task.setup.own_seats == "ab" and task.setup.a is not task.setup.b
