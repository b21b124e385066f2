"""The driver's side of an experiment: batch the matches, and attribute crashes to agents."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from selfplay.execution.batches import Batcher
from selfplay.execution.executor import MAX_CRASHES, Executor, Lost, ThisProcess, Tick
from selfplay.experiments.batches import (
    MAX_BYTES,
    Batch,
    BatchResult,
    Stuck,
    note_if_stuck,
    play_batch,
)
from selfplay.experiments.parties import in_parties
from selfplay.experiments.printouts import Printout
from selfplay.experiments.setups import Task
from selfplay.store.writing import Failed, Finished

LONG_SECONDS = 5  # in an agent, after which it is worth saying how to make it faster

Outcome = tuple[Task, Finished | Failed]


def play_tasks(
    tasks: Iterable[Task],
    executor: Executor,
    move_timeout: float,
    tick: Tick,
    hear: Callable[[Sequence[Printout]], None] = lambda _: None,
    advise: Callable[[str], None] = lambda _: None,
) -> Iterator[list[Outcome]]:
    """Yield every task's outcome, a batch at a time. `hear` is given what the bots printed."""
    backlog = Backlog(tasks, executor, move_timeout)
    if forfeited := backlog.forfeits():
        yield forfeited
    for batch, answer in executor.run(play_batch, backlog.next_batch, tick, memory=_memory):
        yield backlog.settle(batch, answer)
        if isinstance(answer, BatchResult):
            hear(answer.printouts)
            for text in backlog.slow_agents.advice(batch, answer):
                advise(text)


def _memory(batch: Batch) -> float:
    return max(task.setup.memory for task in batch.tasks)


class Backlog:
    """The matches that wait for a worker."""

    def __init__(self, tasks: Iterable[Task], executor: Executor, move_timeout: float) -> None:
        self._executor, self._move_timeout = executor, move_timeout
        # Where a bot meets itself, nobody else can be to blame for a crash.
        self._batcher = Batcher[Task](executor, test_first=lambda task: not _rivals(task))
        parties = in_parties(list(tasks), executor.slots)
        self._party = {task: number for number, party in enumerate(parties) for task in party}
        self._batcher.waiting.extend(task for party in parties for task in party)
        self.slow_agents = _SlowAgents()

    def next_batch(self) -> Batch | None:
        games, game_bytes = set(), 0

        def fits(task: Task) -> bool:
            nonlocal game_bytes
            if task.setup.prepared in games:
                return True
            games.add(task.setup.prepared)
            game_bytes += task.setup.game_bytes
            return game_bytes <= MAX_BYTES

        tasks = self._batcher.take(
            fits, lambda task, other: self._party[task] == self._party[other]
        )
        for task in tasks:
            for part in task.setup.parts:
                self._executor.share(part)
        on_worker = not isinstance(self._executor, ThisProcess)
        parties = [list(party) for _, party in groupby(tasks, self._party.get)]
        slow = self.slow_agents.names
        batch = Batch(parties, self._batcher.time_limit, self._move_timeout, on_worker, slow)
        return batch if tasks else None

    def settle(self, batch: Batch, answer: BatchResult | Lost) -> list[Outcome]:
        """Return the matches of a batch that are now decided, and queue its other matches again."""
        if isinstance(answer, Lost):
            deadly = self._batcher.lost(batch.tasks, answer)
            return [*([self._blame(deadly)] if deadly else []), *self.forfeits()]
        over = self._batcher.done(batch.tasks, answer.outcomes, answer.seconds)
        stuck = [note_if_stuck(*outcome) for outcome in over]
        if any(stuck) or any(task.setup.forfeit() for task in batch.tasks[len(over) :]):
            over += self.forfeits()
        return over

    def forfeits(self) -> list[Outcome]:
        """Fail the waiting matches of agents that timed out or crashed on the same game."""
        ended = self._batcher.withdraw(lambda task: task.setup.forfeit())
        return [(task, forfeit) for task in ended if (forfeit := task.setup.forfeit())]

    def _blame(self, task: Task) -> Outcome:
        seats = task.setup.own_seats
        reason = (
            f"The worker died {MAX_CRASHES} times in this match, so the round is unknown. "
            "Memory ran out, or a learner ended the process, or it overran the move timeout in "
            "code that cannot be interrupted."
        )
        failed = (Stuck if seats and not _rivals(task) else Failed)(seats or "ab", 0, reason)
        note_if_stuck(task, failed)
        return task, failed


def _rivals(task: Task) -> bool:
    """Whether the match is between two different user bots, so either could cause a crash."""
    return task.setup.own_seats == "ab" and task.setup.a is not task.setup.b


class _SlowAgents:
    """Finds one slow user agent that @compiled would speed up, in order to suggest that."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = defaultdict(float)
        self._is_found = False

    @property
    def names(self) -> frozenset[str]:
        """The agents for which a worker should check whether @compiled would work."""
        slow = (name for name, seconds in self._seconds.items() if seconds > LONG_SECONDS)
        return frozenset(() if self._is_found else slow)

    def advice(self, batch: Batch, played: BatchResult) -> Iterator[str]:
        for task in batch.tasks[: len(played.outcomes)]:
            for name in {part.name for part in (task.setup.a, task.setup.b) if part.code}:
                self._seconds[name] += played.seconds / len(played.outcomes)
        for name, is_traceable in played.traceable.items():
            self._seconds[name] = -math.inf  # so that it is not tried again
            if is_traceable and not self._is_found:
                self._is_found = True
                yield f"{name} runs in plain Python. With @sp.compiled on its class, it is faster."
