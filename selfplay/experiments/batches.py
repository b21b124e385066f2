"""The worker's side of an experiment: play a batch of matches, and return their outcomes."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from selfplay.agents.user.timeout import MoveTimeoutError, play_or_give_up, seat_in_call
from selfplay.common.errors import LearnerError, StoppedError
from selfplay.common.reads import Read
from selfplay.common.recording import recording_reads
from selfplay.common.user_code import working_folder_kept
from selfplay.execution.executor import Tick
from selfplay.experiments.printouts import Catcher, Printout
from selfplay.experiments.setups import Task, versions_of
from selfplay.games.prediction.holdout import evaluate
from selfplay.match.match import Match
from selfplay.match.parties import play_together
from selfplay.match.result import Result
from selfplay.store.packing import pack_result
from selfplay.store.writing import Failed, Finished

MAX_BYTES = 8 * 2**20  # limits a batch's games, and its results. A single one may exceed it

Value = TypeVar("Value")


class Stuck(Failed):
    """A move timeout, or repeated crashes of the worker.

    The agent's other matches on the game are then skipped: each would wait just as long.
    """


class Batch(NamedTuple):
    """The matches that are sent to a worker in one job."""

    parties: list[list[Task]]  # the matches of one party can be played in one vectorised loop
    seconds: float = 0  # the time limit, after which no new match starts
    move_timeout: float = math.inf
    on_worker: bool = False  # if so, the process may exit to stop a bot that hangs
    slow_agents: frozenset[str] = frozenset()  # check whether @compiled would speed these up

    @property
    def tasks(self) -> list[Task]:
        return [task for party in self.parties for task in party]


class BatchResult(NamedTuple):
    outcomes: list[Finished | Failed]  # of the matches that were played before the time limit
    seconds: float
    printouts: Sequence[Printout] = ()
    traceable: Mapping[str, bool] = {}  # for each slow agent, whether @compiled would work


def play_batch(batch: Batch, tick: Tick) -> BatchResult:
    """Play matches in order, until the batch ends or reaches its limit on time or size.

    `tick` is called with the number of matches played so far, including a fraction of the current
    one.
    """
    start = time.perf_counter()
    outcomes: list[Finished | Failed] = []
    size, catcher, traceable = 0, Catcher(), dict[str, bool]()

    def report_progress(done: float) -> None:
        tick(len(outcomes) + done)

    for party in batch.parties:
        together = _play_together(party, batch, catcher, report_progress) if party[1:] else {}
        for task in party:
            outcome = (
                together.get(task)
                or task.setup.forfeit()
                or _play(task, batch, catcher, report_progress, traceable)
            )
            note_if_stuck(task, outcome)
            outcomes.append(outcome)
            size += len(outcome.arrays) if isinstance(outcome, Finished) else 0
            if not together and time.perf_counter() > start + batch.seconds:
                break
        if size > MAX_BYTES or time.perf_counter() > start + batch.seconds:
            break
    return BatchResult(outcomes, time.perf_counter() - start, catcher.printouts, traceable)


def _play(
    task: Task, batch: Batch, catcher: Catcher, tick: Tick, traceable: dict[str, bool]
) -> Finished | Failed:
    """Play one match. If an agent in it is among `batch.slow_agents`, add it to `traceable`."""

    def play() -> tuple[Match, Result]:
        match = _new_match(task, batch).advance(
            progress=lambda done: tick(done / task.setup.rounds)
        )
        return match, _result_to_store(match)

    try:
        with _monitored(task, catcher) as reads:
            match, result = _with_timeout(play, task, batch)
    except LearnerError as error:
        kind = Stuck if isinstance(error, MoveTimeoutError) else Failed
        return kind(error.seat, error.round, error.traceback)
    for part, learner in zip((task.setup.a, task.setup.b), match._driver.learners, strict=True):
        if part.name in batch.slow_agents and part.name not in traceable:
            traceable[part.name] = learner.could_be_traced()
    return Finished(pack_result(result), frozenset(reads))


def _play_together(
    tasks: list[Task], batch: Batch, catcher: Catcher, tick: Tick
) -> dict[Task, Finished]:
    """Play a party's matches in one vectorised loop, and return those that finish.

    The caller plays the others one by one, which gives the error of any that failed.
    """
    started: dict[Match, tuple[Task, set[Read], Catcher]] = {}
    for task in tasks:
        if task.setup.forfeit():
            continue
        try:
            with _monitored(task, printed := Catcher()) as reads:
                match = _with_timeout(partial(_new_match, task, batch), task, batch)
        except LearnerError:
            break
        if not all(learner.traces for learner in match._driver.learners):
            break
        started[match] = task, reads, printed
    finished = {}
    for match in play_together(
        [*started], lambda done: tick(len(started) * done / tasks[0].setup.rounds)
    ):
        task, reads, printed = started[match]
        finished[task] = Finished(pack_result(_result_to_store(match)), frozenset(reads))
        catcher.printouts += printed.printouts
    return finished


@contextmanager
def _monitored(task: Task, catcher: Catcher) -> Iterator[set[Read]]:
    """Capture what the user's code prints, and record the files and modules that it reads.

    The set that is yielded is filled with those reads when the block ends.
    """
    names, reads = (task.setup.a.name, task.setup.b.name), set[Read]()
    if not task.setup.has_own_code:
        yield reads
        return

    def speaker() -> str | None:
        return None if (seat := seat_in_call()) is None else names[seat]

    occasion = f"{' v '.join(names)} on {task.setup.game}, seed {task.seed}"
    with (
        working_folder_kept(),
        recording_reads() as recording,
        catcher.listening(occasion, speaker),
    ):
        yield reads
    recording.imported(task.setup.modules)
    reads |= recording.take()[0]


def _with_timeout(run: Callable[[], Value], task: Task, batch: Batch) -> Value:
    """Call `run`. On a worker, abandon it if a user's bot hangs and ignores interruption."""
    may_hang = batch.on_worker and task.setup.own_seats
    return play_or_give_up(run, batch.move_timeout) if may_hang else run()


def _new_match(task: Task, batch: Batch) -> Match:
    parts = task.setup.fresh()
    if versions_of(*parts[1:]) != task.setup.versions:
        raise StoppedError(
            f"A worker imported another version of selfplay, from {__file__}. Update that copy, "
            "or run the command from another folder."
        )
    return Match.checked(*parts, task.seed, batch.move_timeout)


def _result_to_store(match: Match) -> Result:
    result, test = match.result(), match._prepared.test
    holdout = np.array(evaluate(result, test)) if test else None
    return replace(result, holdout=holdout, value_loss=math.nan)  # the driver computes V


def compile_ahead(task: Task) -> None:
    """Compile a match's kernels into the disk cache before the workers need them.

    This is skipped if the match is large, or would run the user's code in the driver.
    """
    setup, seed = task
    if not setup.has_own_code and setup.memory + setup.game_bytes < MAX_BYTES:
        Match.checked(*setup.fresh(), seed).advance(0)


def note_if_stuck(task: Task, outcome: Finished | Failed) -> bool:
    """If the outcome is `Stuck`, mark the agent so that it forfeits its other matches there."""
    if isinstance(outcome, Stuck):
        getattr(task.setup, outcome.seats[0]).stuck[task.setup.game] = outcome.traceback
    return isinstance(outcome, Stuck)
