"""Batches of matches: how a worker plays one, and who is to blame when it fails."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from selfplay.agents.user.timeout import MoveTimeoutError, play_or_give_up, seat_in_call
from selfplay.common.errors import LearnerError, StoppedError
from selfplay.common.recording import recording_reads
from selfplay.common.user_code import working_folder_kept
from selfplay.execution.batches import Batcher
from selfplay.execution.executor import MAX_CRASHES, Executor, Lost, ThisProcess, Tick
from selfplay.experiments.printouts import Catcher, Printout
from selfplay.experiments.setups import Task, in_parties, versions_of
from selfplay.games.game import Game
from selfplay.games.prediction.holdout import evaluate
from selfplay.match.match import Match
from selfplay.match.result import Result
from selfplay.match.turns import PARTY, play_out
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

    def heard(done: float) -> None:
        tick(len(outcomes) + done)

    for tasks in in_parties(batch.tasks):
        forfeit = tasks[0].setup.forfeit()
        played = [forfeit] if forfeit else _play(tasks, batch, catcher, heard)
        _note_if_stuck(tasks[0], played[0])
        outcomes.extend(played)
        size += sum(len(one.arrays) for one in played if isinstance(one, Finished))
        if size > MAX_BYTES or time.perf_counter() > start + batch.seconds:
            break
    return Played(outcomes, time.perf_counter() - start, catcher.printouts)


def _play(tasks: list[Task], batch: Batch, catcher: Catcher, tick: Tick) -> list[Finished | Failed]:
    """Several tasks are a party, which has no user's code, and so cannot fail."""
    task = tasks[0]
    names = task.setup.a.name, task.setup.b.name

    def speaker() -> str | None:
        return None if (seat := seat_in_call()) is None else names[seat]

    try:
        if not task.setup.has_own_code:
            return [Finished(pack_result(one)) for one in _results_of(tasks, batch, tick)]
        occasion = f"{' v '.join(names)} on {task.setup.game}, seed {task.seed}"
        with (
            working_folder_kept(),
            recording_reads() as recording,
            catcher.listening(occasion, speaker),
        ):
            [result] = _results_of(tasks, batch, tick)
        recording.imported(task.setup.modules)
        return [Finished(pack_result(result), frozenset(recording.take()[0]))]
    except LearnerError as error:
        kind = Stuck if isinstance(error, MoveTimeoutError) else Failed
        return [kind(error.seat, error.round, error.traceback)]


def _results_of(tasks: list[Task], batch: Batch, tick: Tick) -> list[Result]:
    setup, seconds = tasks[0].setup, batch.move_timeout
    parts = [task.setup.fresh() for task in tasks]
    if versions_of(*parts[0][1:]) != setup.versions:
        raise StoppedError(
            f"A worker imported another version of selfplay, from {__file__}. Update that copy, "
            "or run the command from another folder."
        )

    def play() -> list[Result]:
        seeded = zip(parts, tasks, strict=True)
        matches = [Match.checked(*own, task.seed, seconds) for own, task in seeded]
        play_out(matches, lambda done: tick(len(tasks) * done / setup.rounds))
        return [match.result() for match in matches]

    results = play_or_give_up(play, seconds) if batch.on_worker and setup.own_seats else play()
    return [_for_the_store(one, own[0].test) for one, own in zip(results, parts, strict=True)]


def _for_the_store(result: Result, test: Game | None) -> Result:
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

        waiting = self._batcher.waiting
        tasks = self._batcher.take(fits, PARTY if waiting and waiting[0].setup.party else 1)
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
