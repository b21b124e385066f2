"""Where battles are played. A league's simulator travels to each worker once."""

import math
import os
import random
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.user.timeout import OutOfTime
from selfplay.common.errors import InputError
from selfplay.common.generators import draws_undone, reseed, seed_compiled
from selfplay.common.holdings import held_by
from selfplay.common.originals import Original
from selfplay.common.processes import Offspring, end_all
from selfplay.common.reads import Read
from selfplay.common.recording import Recording, recording_reads
from selfplay.common.snapshot import Snapshot, generators_in
from selfplay.common.user_code import working_folder_kept
from selfplay.execution.executor import Tick
from selfplay.leagues import DEFAULT_BATTLE_TIMEOUT
from selfplay.leagues.deadlines import Deadline, LastResort
from selfplay.leagues.inputs import Inputs, note_reads
from selfplay.leagues.loading import Loaded
from selfplay.leagues.outcomes import failure_of, outcome_of, overrun, slow_load
from selfplay.leagues.owners import Owners
from selfplay.leagues.rules import Code, Rules
from selfplay.store.battles import Battle, Failure, Outcome

CLOSING_SECONDS = 10.0  # for what `load` opened
HASTY_CLOSING_SECONDS = 1.0  # after a timeout, when it is likely to be stuck


class Batch(NamedTuple):
    battles: list[Battle]
    seconds: float  # after which no further battle starts
    on_worker: bool  # whose process may be ended


class BatchResult(NamedTuple):
    outcomes: list[Outcome]  # of the batch's first battles
    seconds: float
    reads: set[tuple[int, Read]]  # with the part that owns each


class _Unpacked:
    """The users' objects in one worker."""

    def __init__(self, snapshot: Snapshot, names: list[str]) -> None:
        try:
            self.play, load, entrants, contexts = snapshot.restore()
        except ImportError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".partition("\n")[0]
            raise InputError(
                f"play, an entrant or a context cannot be unpickled: {cause} Keep only what it "
                "takes to make that, such as a path or a function, and make it in load."
            ) from error
        self.owners = Owners(entrants, [self.play, load, *contexts])
        self.loaded = Loaded(load, names) if load else None
        self.entrants, self.contexts = [*map(Original, entrants)], [*map(Original, contexts)]
        self.generators = [random, np.random, *generators_in((self.play, load))]
        self.entrants_generators = [*map(generators_in, entrants)]
        self.contexts_generators = [*map(generators_in, contexts)]


class Simulator:
    def __init__(self, rules: Rules, code: Code) -> None:
        # One snapshot for all, so that `play` and the entrants still share their classes.
        values = rules.entrants, [context for _, context in rules.contexts]
        self._snapshot = Snapshot((code.play, code.load, *values))
        self._names, self._results, self.timeout = rules.names, rules.results, code.timeout
        self._folder, self._last_resort = code.folder, LastResort()
        self._unpacked: _Unpacked | None = None
        self._offspring: Offspring | None = None
        self._battle: Sequence[int] = ()  # the entrants of the one that is under way
        self._has_ended_processes = False

    @property
    def _users(self) -> _Unpacked:
        if not self._offspring:
            self._offspring = Offspring()
            sys.path[:0] = [self._folder] if self._folder else []
        if not self._unpacked:
            self._unpacked = _Unpacked(self._snapshot, self._names)
        return self._unpacked

    def close(self) -> None:
        """Exit what `load` opened, and end every process that battles have started."""
        if self._offspring:
            self._battle = range(len(self._names))
            try:
                self._close(self._battle, CLOSING_SECONDS)
            finally:
                self._offspring.close()
                self._offspring = self._unpacked = None
                with suppress(ValueError):
                    sys.path.remove(str(self._folder))

    def inputs(self, recorded: set[Read]) -> Inputs:
        return Inputs.of(self._users.owners, self._snapshot.modules, recorded)

    def __call__(self, batch: Batch, tick: Tick) -> BatchResult:
        """`tick` hears the place of each battle as it begins."""
        users, began, done = self._users, time.perf_counter(), BatchResult([], 0, set())
        limit = batch.seconds + self.timeout if batch.on_worker else math.inf
        deadline, folder = Deadline(self.timeout, self._end_processes), os.getcwd()
        with (
            draws_undone(),
            working_folder_kept(),
            recording_reads() as recording,
            self._last_resort.armed(limit),
        ):
            note = partial(note_reads, recording, users.owners, done.reads)
            for place, battle in enumerate(batch.battles):
                tick(place)
                self._battle = battle[:2]
                loaded = users.loaded
                failure = loaded and self._load(loaded, note, partial(tick, place))
                outcome = failure or self._play(users, battle, deadline, recording)
                if os.getcwd() != folder:
                    os.chdir(folder)
                note(self._battle)
                done.outcomes.append(outcome)
                self._recover(outcome)
                spoiled = deadline.late[0] or users is not self._unpacked
                if spoiled or time.perf_counter() > began + batch.seconds:
                    break
            tick(len(batch.battles))
        return done._replace(seconds=time.perf_counter() - began)

    def _load(
        self, loaded: Loaded, note: Callable[[Sequence[int]], None], tick: Callable[[], None]
    ) -> Failure | None:
        """Loading takes none of a battle's time, and draws the same numbers in every worker."""
        for entrant in self._battle:
            if entrant in loaded:
                continue
            users, seconds = self._users, max(self.timeout, DEFAULT_BATTLE_TIMEOUT)
            seed = zlib.crc32(ascii(self._names[entrant]).encode()) // 2
            _seed_all(seed, users.generators, users.entrants_generators[entrant])
            try:
                given = users.entrants[entrant].copy(reset_shared=False)
                self._call(partial(loaded.add, entrant, given), seconds)
            except OutOfTime:
                return slow_load(seconds)
            except (Exception, SystemExit) as error:
                return failure_of(error)
            finally:
                note([entrant])
                tick()
        return None

    def _play(
        self, users: _Unpacked, battle: Battle, deadline: Deadline, recording: Recording
    ) -> Outcome:
        a, b, _, seed, context = battle
        held = users.entrants_generators[a], users.entrants_generators[b]
        _seed_all(seed, users.generators, *held, *users.contexts_generators[context : context + 1])
        programs = recording.programs
        copies: list[Any] = []

        def play() -> Outcome:
            keywords = {"context": users.contexts[context].copy()} if users.contexts else {}
            if users.loaded:
                seated = users.loaded[a], users.loaded[b]
            else:
                seated = users.entrants[a].copy(), users.entrants[b].copy()
                copies.append(seated)
            copies.append(keywords)
            return outcome_of(users.play(*seated, seed, **keywords), self._results)

        try:
            outcome: Outcome = deadline.call(play)
        except (Exception, SystemExit, OutOfTime) as error:
            outcome = overrun(self.timeout) if deadline.late[0] else failure_of(error)
        if recording.programs > programs and any(map(_is_running, held_by(copies, False))):
            self._end_processes()  # or each copy would leave another engine behind
        return outcome

    def _recover(self, outcome: Outcome) -> None:
        """Nothing of a battle may reach the next, or slow it down."""
        if isinstance(outcome, Failure):
            overran = outcome.retry_above is not None
            self._close(self._battle, HASTY_CLOSING_SECONDS if overran else CLOSING_SECONDS)
            if overran:
                self._end_processes()
        if self._has_ended_processes:  # which a cache may still hold, so all starts afresh
            self._battle = range(len(self._names))
            self._close(self._battle, CLOSING_SECONDS)
            self._end_processes()
            self._unpacked, self._has_ended_processes = None, False

    def _close(self, entrants: Iterable[int], seconds: float) -> None:
        if self._unpacked and self._unpacked.loaded:
            for entrant in entrants:
                self._unpacked.loaded.close(entrant, partial(self._call, seconds=seconds))

    def _call(self, function: Callable[[], Any], seconds: float) -> None:
        with working_folder_kept(), self._last_resort.allowing(seconds):
            Deadline(seconds, self._end_processes).call(function)

    def _end_processes(self) -> None:
        """All but those that `load` started for entrants outside this battle."""
        assert self._offspring
        loaded = self._unpacked and self._unpacked.loaded
        spared = loaded.processes_but_of(self._battle) if loaded else set()
        if processes := self._offspring.living() - spared:
            self._has_ended_processes = True
            end_all(processes)


def _is_running(item: Any) -> bool:
    return isinstance(item, subprocess.Popen) and item.poll() is None


def _seed_all(seed: int, *generators: list[Any]) -> None:
    """The seed is below 2**31."""
    seed_compiled(2 * seed, 2 * seed + 1)
    for holder, held in enumerate(generators, 1):
        for place, generator in enumerate(held):
            reseed(generator, [seed, holder, place])
