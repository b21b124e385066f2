"""Batches of matches: how a worker plays one."""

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

MAX_BYTES = 8 * 2**20  # of a batch's games, and of its results, unless one alone is larger

Value = TypeVar("Value")


class Stuck(Failed):
    """A failure that is slow to show, so that the agent's other matches on the game are spared."""


class Batch(NamedTuple):
    parties: list[list[Task]]
    seconds: float = 0  # after which no further match starts
    move_timeout: float = math.inf
    on_worker: bool = False  # whose process may be ended
    slow_agents: frozenset[str] = frozenset()  # of which to find out whether they could be traced

    @property
    def tasks(self) -> list[Task]:
        return [task for party in self.parties for task in party]


class Played(NamedTuple):
    outcomes: list[Finished | Failed]  # of the batch's first matches
    seconds: float
    printouts: Sequence[Printout] = ()
    traceable: Mapping[str, bool] = {}  # for the batch's slow agents


def play_batch(batch: Batch, tick: Tick) -> Played:
    """What a worker does. `tick` hears how many matches are done, with a fraction."""
    start = time.perf_counter()
    outcomes: list[Finished | Failed] = []
    size, catcher, traceable = 0, Catcher(), dict[str, bool]()

    def heard(done: float) -> None:
        tick(len(outcomes) + done)

    for party in batch.parties:
        together = _play_together(party, batch, catcher, heard) if party[1:] else {}
        for task in party:
            outcome = (
                together.get(task)
                or task.setup.forfeit()
                or _play(task, batch, catcher, heard, traceable)
            )
            note_if_stuck(task, outcome)
            outcomes.append(outcome)
            size += len(outcome.arrays) if isinstance(outcome, Finished) else 0
            if not together and time.perf_counter() > start + batch.seconds:
                break
        if size > MAX_BYTES or time.perf_counter() > start + batch.seconds:
            break
    return Played(outcomes, time.perf_counter() - start, catcher.printouts, traceable)


def _play(
    task: Task, batch: Batch, catcher: Catcher, tick: Tick, traceable: dict[str, bool]
) -> Finished | Failed:
    """`traceable` gets an entry for each of the batch's slow agents that plays here."""

    def play() -> tuple[Match, Result]:
        match = _begun(task, batch).advance(progress=lambda done: tick(done / task.setup.rounds))
        return match, _for_the_store(match)

    try:
        with _watched(task, catcher) as reads:
            match, result = _in_time(play, task, batch)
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
    """Those that finish in lanes. Any other is left to be played alone, which shows its error."""
    begun: dict[Match, tuple[Task, set[Read], Catcher]] = {}
    for task in tasks:
        if task.setup.forfeit():
            continue
        try:
            with _watched(task, printed := Catcher()) as reads:
                match = _in_time(partial(_begun, task, batch), task, batch)
        except LearnerError:
            break
        if not all(learner.traces for learner in match._driver.learners):
            break
        begun[match] = task, reads, printed
    finished = {}
    for match in play_together(
        [*begun], lambda done: tick(len(begun) * done / tasks[0].setup.rounds)
    ):
        task, reads, printed = begun[match]
        finished[task] = Finished(pack_result(_for_the_store(match)), frozenset(reads))
        catcher.printouts += printed.printouts
    return finished


@contextmanager
def _watched(task: Task, catcher: Catcher) -> Iterator[set[Read]]:
    """Catches what users' code prints. The set then gets what it has read."""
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


def _in_time(run: Callable[[], Value], task: Task, batch: Batch) -> Value:
    may_hang = batch.on_worker and task.setup.own_seats
    return play_or_give_up(run, batch.move_timeout) if may_hang else run()


def _begun(task: Task, batch: Batch) -> Match:
    parts = task.setup.fresh()
    if versions_of(*parts[1:]) != task.setup.versions:
        raise StoppedError(
            f"A worker imported another version of selfplay, from {__file__}. Update that copy, "
            "or run the command from another folder."
        )
    return Match.checked(*parts, task.seed, batch.move_timeout)


def _for_the_store(match: Match) -> Result:
    result, test = match.result(), match._prepared.test
    holdout = np.array(evaluate(result, test)) if test else None
    return replace(result, holdout=holdout, value_loss=math.nan)  # V is the driver's to find


def compile_ahead(task: Task) -> None:
    """Put a match's kernels on disk for the workers, if that runs no user's code and is cheap."""
    setup, seed = task
    if not setup.has_own_code and setup.memory + setup.game_bytes < MAX_BYTES:
        Match.checked(*setup.fresh(), seed).advance(0)


def note_if_stuck(task: Task, outcome: Finished | Failed) -> bool:
    if isinstance(outcome, Stuck):
        getattr(task.setup, outcome.seats[0]).stuck[task.setup.game] = outcome.traceback
    return isinstance(outcome, Stuck)
