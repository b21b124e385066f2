"""Where battles are played. A league's arena travels to each worker once."""

import random
import time
import traceback
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.user.timeout import MoveTimeoutError, OutOfTime, Watchdog, play_or_give_up
from selfplay.common.file_reads import Read, Recording, changed_among, recording_reads
from selfplay.common.generators import draws_undone, reseed
from selfplay.common.snapshot import Snapshot, generators_in
from selfplay.common.text import short
from selfplay.common.user_code import working_folder_kept
from selfplay.execution.executor import Tick
from selfplay.leagues.guests import Guest
from selfplay.leagues.owners import Owners
from selfplay.leagues.rules import Rules
from selfplay.store.battles import PLAY, WRITTEN, Battle, Outcome

WORTH_A_TICK = 0.005  # seconds of a battle
ROUNDING = 1e-9  # of the range, by which a result may pass its ends


class Bout(NamedTuple):
    """A batch of battles."""

    battles: list[Battle]
    seconds: float  # after which no further battle starts
    on_worker: bool  # whose process may be ended


class Fought(NamedTuple):
    outcomes: list[Outcome]  # of the batch's first battles
    seconds: float
    files: set[tuple[int, Read]]  # with the part that owns each


class Arena:
    def __init__(self, rules: Rules) -> None:
        # One snapshot for all, so that `play` and the entrants still share their classes.
        values = [*rules.entrants.values()], [context for _, context in rules.contexts]
        self._snapshot = Snapshot((rules.play, *values))
        self._terms = rules.names, rules.results, rules.battle_timeout

    @cached_property
    def _ring(self) -> "_Ring":
        ring = _Ring(self._snapshot, *self._terms)
        del self._snapshot
        return ring

    def survey(self, reads: set[Read]) -> tuple[set[Read], list[set[Read]]]:
        """Which of these files have changed, and the files that each entrant names."""
        entrants = range(len(self._ring.entrants))
        return changed_among(reads), [self._ring.owners.named_files(one) for one in entrants]

    def __call__(self, bout: Bout, tick: Tick) -> Fought:
        ring, began = self._ring, time.perf_counter()
        fought = Fought([], 0, set())
        with draws_undone(), working_folder_kept(), recording_reads() as recording:
            fight = partial(ring.fight, bout.battles, began + bout.seconds, recording, fought, tick)
            try:
                play_or_give_up(fight, ring.timeout) if bout.on_worker else fight()
            except MoveTimeoutError:
                fought.outcomes.append(ring.give_up(bout.battles[len(fought.outcomes)]))
        return fought._replace(seconds=time.perf_counter() - began)


class _Ring:
    """The arena, unpacked."""

    def __init__(
        self, snapshot: Snapshot, names: list[str], results: tuple[float, float], timeout: float
    ) -> None:
        self._play, entrants, contexts = snapshot.restore()
        self.entrants, self._contexts = [*map(Guest, entrants)], [*map(Guest, contexts)]
        self.owners, self._results, self.timeout = Owners(names, entrants), results, timeout
        self._generators = [random, np.random, *generators_in(self._play)]
        self._watchdog = Watchdog(timeout)
        self._loaded: set[int] = set()  # the parts that have read a file of their own

    def fight(
        self, battles: Sequence[Battle], until: float, heard: Recording, fought: Fought, tick: Tick
    ) -> None:
        watchdog = self._watchdog
        for battle in battles:
            began = time.perf_counter()
            outcome = self._outcome(battle, watchdog)
            if watchdog is not self._watchdog:
                return  # this thread was given up, and has woken
            self._sort_files(battle, heard, fought.files)
            if watchdog.late[0]:
                fought.outcomes.append(self.give_up(battle))
                return
            fought.outcomes.append(outcome)
            seconds = time.perf_counter() - began
            for part, guest in self._guests(battle):
                guest.after_battle(seconds, part != PLAY and part in self._loaded)
            if seconds > WORTH_A_TICK:
                tick(len(fought.outcomes))
            if began + seconds > until:
                return

    def give_up(self, battle: Battle) -> str:
        """The battle was cut off, and may have left its guests in any state."""
        self._watchdog = Watchdog(self.timeout)
        for _, guest in self._guests(battle):
            guest.spoil()
        return f"The battle overran battle_timeout, {self.timeout:g} seconds."

    def _guests(self, battle: Battle) -> list[tuple[int, Guest]]:
        guests = [(battle.a, self.entrants[battle.a]), (battle.b, self.entrants[battle.b])]
        return [*guests, (PLAY, self._contexts[battle.context])] if self._contexts else guests

    def _outcome(self, battle: Battle, watchdog: Watchdog) -> Outcome:
        guests = [guest for _, guest in self._guests(battle)]
        for holder, own in enumerate([self._generators, *(one.generators for one in guests)], 1):
            for place, generator in enumerate(own):
                reseed(generator, [battle.seed, holder, place])
        try:
            a, b, *context = (guest.for_battle() for guest in guests)
            keywords = {"context": context[0]} if context else {}
            with working_folder_kept():
                result = watchdog.call(partial(self._play, a, b, battle.seed, **keywords))
        except (Exception, SystemExit, OutOfTime) as error:
            return _traceback_of(error)
        return self._checked(result)

    def _checked(self, result: Any) -> Outcome:
        low, high = self._results
        try:
            payoff = float(None if isinstance(result, str) else result)  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            return f"play returned {short(ascii(result))}, which is no number."
        if abs(payoff - (kept := min(max(payoff, low), high))) <= ROUNDING * (high - low):
            return kept
        return (
            f"play returned {payoff:g}, but `results` says that they run from {low:g} to {high:g}."
        )

    def _sort_files(self, battle: Battle, heard: Recording, files: set[tuple[int, Read]]) -> None:
        while heard.reads:
            read = heard.reads.pop()
            owners = self.owners.of(read.path, battle.a, battle.b)
            files.update((owner, read) for owner in owners)
            self._loaded.update(owners)
        while heard.written:
            path = heard.written.pop()
            owners = self.owners.of(path, battle.a, battle.b)
            files.update((owner, Read(path, WRITTEN)) for owner in owners if owner != PLAY)


def _traceback_of(error: BaseException) -> str:
    """From `play` down. The last line names the error, even if its message has several."""
    frames = traceback.format_tb(error.__traceback__)[2:]
    text = f"{''.join(frames)}{type(error).__name__}: {' '.join(str(error).split())}"
    return text.encode(errors="backslashreplace").decode()
