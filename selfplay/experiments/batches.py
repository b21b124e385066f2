"""Batches of matches: how a worker plays one, and who is to blame when it fails."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from selfplay.agents.user.timeout import MoveTimeoutError, play_or_give_up, seat_in_call
from selfplay.common.errors import LearnerError, StoppedError
from selfplay.common.file_reads import recording_reads
from selfplay.common.user_code import working_folder_kept
from selfplay.execution.batches import Batcher
from selfplay.execution.executor import MAX_CRASHES, Executor, Lost, ThisProcess, Tick
from selfplay.experiments.printouts import Catcher, Printout
from selfplay.experiments.setups import Task, versions_of
from selfplay.games.prediction.holdout import evaluate
from selfplay.match.match import Match, play_match
from selfplay.match.result import Result
from selfplay.store.packing import pack_result
from selfplay.store.writing import Failed, Finished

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
    printouts: Sequence[Printout] = ()


def play_tasks(
    tasks: Iterable[Task],
    executor: Executor,
    move_timeout: float,
    tick: Tick,
    hear: Callable[[Sequence[Printout]], None] = lambda _: None,
) -> Iterator[list[Outcome]]:
    """Every task's outcome, a batch at a time. `hear` gets what the bots printed."""
    backlog = Backlog(tasks, executor, move_timeout)
    if forfeited := backlog.forfeits():
        yield forfeited
    for batch, answer in executor.run(play_batch, backlog.next_batch, tick, memory=_memory):
        yield backlog.settle(batch, answer)
        hear(answer.printouts if isinstance(answer, Played) else ())


def _memory(batch: Batch) -> float:
    return max(task.setup.memory for task in batch.tasks)


def play_batch(batch: Batch, tick: Tick) -> Played:
    """What a worker does. `tick` hears how many matches are done, with a fraction."""
    start = time.perf_counter()
    outcomes: list[Finished | Failed] = []
    size, catcher = 0, Catcher()
    for task in batch.tasks:
        forfeit = task.setup.forfeit()
        outcome = forfeit or _play(task, batch, catcher, lambda s: tick(len(outcomes) + s))
        _note_if_stuck(task, outcome)
        outcomes.append(outcome)
        size += len(outcome.arrays) if isinstance(outcome, Finished) else 0
        if size > MAX_BYTES or time.perf_counter() > start + batch.seconds:
            break
    return Played(outcomes, time.perf_counter() - start, catcher.printouts)


def _play(task: Task, batch: Batch, catcher: Catcher, tick: Tick) -> Finished | Failed:
    names = task.setup.a.name, task.setup.b.name

    def speaker() -> str | None:
        return None if (seat := seat_in_call()) is None else names[seat]

    try:
        if not task.setup.has_own_code:
            return Finished(pack_result(_result_of(task, batch, tick)))
        occasion = f"{' v '.join(names)} on {task.setup.game}, seed {task.seed}"
        with (
            working_folder_kept(),
            recording_reads() as recording,
            catcher.listening(occasion, speaker),
        ):
            result = _result_of(task, batch, tick)
        return Finished(pack_result(result), frozenset(recording.reads))
    except LearnerError as error:
        kind = Stuck if isinstance(error, MoveTimeoutError) else Failed
        return kind(error.seat, error.round, error.traceback)


def _result_of(task: Task, batch: Batch, tick: Tick) -> Result:
    setup, seed = task
    match = setup.fresh()
    if versions_of(*match[1:]) != setup.versions:
        raise StoppedError(
            f"A worker imported another version of selfplay, from {__file__}. Update that copy, "
            "or run the command from another folder."
        )
    seconds = batch.move_timeout
    play = partial(play_match, *match, seed, lambda done: tick(done / setup.rounds), seconds)
    result = play_or_give_up(play, seconds) if batch.on_worker and setup.own_seats else play()
    test = match[0].test
    holdout = np.array(evaluate(result, test)) if test else None
    return replace(result, holdout=holdout, value_loss=math.nan)  # V is the driver's to find


def compile_ahead(task: Task) -> None:
    """Put a match's kernels on disk for the workers, if that runs no user's code and is cheap."""
    setup, seed = task
    if not setup.has_own_code and setup.memory + setup.game_bytes < MAX_BYTES:
        Match.checked(*setup.fresh(), seed).advance(0)


def _note_if_stuck(task: Task, outcome: Finished | Failed) -> bool:
    if isinstance(outcome, Stuck):
        getattr(task.setup, outcome.seats[0]).stuck[task.setup.game] = outcome.traceback
    return isinstance(outcome, Stuck)


class Backlog:
    """The driver's side: the matches that wait for a worker."""

    def __init__(self, tasks: Iterable[Task], executor: Executor, move_timeout: float) -> None:
        self._executor, self._move_timeout = executor, move_timeout
        # Where a bot meets itself, nobody else can be to blame for a crash.
        self._batcher = Batcher[Task](executor, telling=lambda task: not _rivals(task))
        self._batcher.waiting.extend(tasks)

    def next_batch(self) -> Batch | None:
        games, game_bytes = set(), 0

        def fits(task: Task) -> bool:
            nonlocal game_bytes
            if task.setup.prepared in games:
                return True
            games.add(task.setup.prepared)
            game_bytes += task.setup.game_bytes
            return game_bytes <= MAX_BYTES

        tasks = self._batcher.take(fits)
        for task in tasks:
            for part in task.setup.parts:
                self._executor.share(part)
        on_worker = not isinstance(self._executor, ThisProcess)
        batch = Batch(tasks, self._batcher.time_limit, self._move_timeout, on_worker)
        return batch if tasks else None

    def settle(self, batch: Batch, answer: Played | Lost) -> list[Outcome]:
        """The matches that are over, now that `batch` is back. Its others wait again."""
        if isinstance(answer, Lost):
            deadly = self._batcher.lost(batch.tasks, answer)
            return [*([self._blame(deadly)] if deadly else []), *self.forfeits()]
        over = self._batcher.done(batch.tasks, answer.outcomes, answer.seconds)
        stuck = [_note_if_stuck(*outcome) for outcome in over]
        if any(stuck) or any(task.setup.forfeit() for task in batch.tasks[len(over) :]):
            over += self.forfeits()
        return over

    def forfeits(self) -> list[Outcome]:
        """End the waiting matches of agents that have been stuck on their game."""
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
        _note_if_stuck(task, failed)
        return task, failed


def _rivals(task: Task) -> bool:
    """Whether two different bots of users' meet."""
    return task.setup.own_seats == "ab" and task.setup.a is not task.setup.b
