"""The battles that a league wants next, and what it makes of their outcomes.

Workers, coroutines and `open_league` are each a loop over `ask` and `tell`. Outcomes may come in
any order, and timing changes nothing.
"""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from selfplay.analysis.leagues import FailedBattle
from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.leagues.outcomes import OUT_OF_RANGE
from selfplay.leagues.rules import MOST_BATTLES, Rules
from selfplay.leagues.schedule import AHEAD, Schedule
from selfplay.leagues.sequential_test import SequentialTest
from selfplay.leagues.table import Table, Wave
from selfplay.store.battles import Battle, Failure, Outcome, Score, StoredBattles

LONGEST_OUTAGE = 16  # battles in a row that may fail, where no one entrant can be the cause
# So many results out of range, and this share of all, show that the range itself is wrong.
LEAST_STRAYS, STRAY_SHARE = 6, 0.1
NEW = -1  # in place of the run that stored a battle


class Planner(Protocol):
    """Keep AHEAD waves under way until it is `over`, `record` each in its turn, and `finish`."""

    table: Table

    @property
    def over(self) -> bool: ...
    @property
    def progress(self) -> str: ...
    def next_wave(self) -> Wave: ...
    def record(self, wave: Wave, results: Floats) -> None: ...
    def finish(self) -> None: ...
    def findings(self) -> dict[str, Any]: ...


class FinishedWave(NamedTuple):
    """With an entry for each battle."""

    battles: Ints  # rows with the fields of a Battle
    payoffs: Floats  # NaN for a failure
    runs: Ints
    columns: list[str | None]


@dataclass
class _PlannedWave:
    battles: list[Battle]  # those of a pairing stand side by side
    back: int = 0  # so many of the first are known to be over


class Waves:
    def __init__(self, rules: Rules, store: StoredBattles) -> None:
        self._rules, self._store = rules, store
        self.planner = _planner(rules)
        self.log: list[FinishedWave] = []
        self.failures: dict[Battle, FailedBattle] = {}
        self.over = 0  # battles, whether played or found
        self._recorded = 0  # of those
        self._strays: list[Battle] = []  # whose results were out of range
        self._retired: set[int] = set()
        self._waves: deque[_PlannedWave] = deque()
        self._outcomes: dict[Battle, Outcome] = {}  # of the waves that are under way
        self._outage: list[Battle] = []  # of the last waves, in which all failed
        self._before_outage: list[Battle] = []  # of the wave in which it may have begun

    @property
    def done(self) -> bool:
        """After `ask`."""
        return not self._waves

    def tell(self, outcomes: Iterable[tuple[Battle, Outcome]]) -> None:
        for battle, outcome in outcomes:
            self._outcomes[battle] = outcome
            self.over += 1

    def ask(self) -> list[Battle]:
        """The further battles to play. Each complete wave is recorded, and a new one is planned."""
        wanted: list[Battle] = []
        while True:
            while len(self._waves) < AHEAD and not self.planner.over:
                battles = self._rules.battles_of(self.planner.next_wave())
                self._waves.append(_PlannedWave(battles))
                self.tell((stored := self._store.look_up(battles)).items())
                wanted += (battle for battle in battles if battle not in stored)
            if not self._waves or not self._is_complete(self._waves[0]):
                return wanted
            self._record(self._waves.popleft().battles)

    def is_void(self, battle: Battle) -> bool:
        """Whether one of its entrants has been retired."""
        return battle.a in self._retired or battle.b in self._retired

    def finish(self) -> None:
        table = self.planner.table
        if not (table.seats * table.finished.sum(0) > table.failed)[table.meets].any():
            raise self._stopped("No battle that counts gave a result", self.failures)
        self.planner.finish()
        # Other failures stay: to try until a battle succeeds would drop what the proof must count.
        self._store.retry_later(filter(self.is_void, [*self.failures, *self._outcomes]))

    def _is_complete(self, wave: _PlannedWave) -> bool:
        while wave.back < len(wave.battles) and wave.battles[wave.back] in self._outcomes:
            wave.back += 1
        return wave.back == len(wave.battles)

    def _record(self, battles: list[Battle]) -> None:
        scores = []
        for battle in battles:
            if isinstance(outcome := self._outcomes.pop(battle), Failure):
                self.failures[battle] = self._described(battle, outcome)
                self._strays += [battle] * (OUT_OF_RANGE in outcome.traceback)
                outcome = Score(math.nan)
            scores.append(outcome)
        finished = FinishedWave(
            np.array(battles, np.int64).reshape(-1, len(Battle._fields)),
            np.array([score.payoff for score in scores]),
            np.array([NEW if score.run is None else score.run for score in scores], np.int64),
            [score.columns for score in scores],
        )
        self._recorded += len(battles)
        self._check_range()
        self._check_outage(battles, bool(np.isnan(finished.payoffs).all()))
        self.log.append(finished)

        table, (low, high) = self.planner.table, self._rules.results
        results = ((finished.payoffs - low) / (high - low)).reshape(-1, table.seats)
        results[:, 1:] = 1 - results[:, 1:]
        first, second, numbers = finished.battles[:: table.seats, :3].T
        numbers, strata = np.divmod(numbers, table.strata)
        self.planner.record(Wave(strata, first, second, numbers), results)
        if (retired := set(np.flatnonzero(~table.active).tolist())) != self._retired:
            self._retired = retired
            for later in self._waves:
                later.battles, later.back = [b for b in later.battles if not self.is_void(b)], 0

    def _described(self, battle: Battle, failure: Failure) -> FailedBattle:
        names, contexts = self._rules.names, self._rules.contexts
        context = str(contexts[battle.context][0]) if contexts else None
        return FailedBattle(
            names[battle.a], names[battle.b], battle.seed, context, failure.traceback
        )

    def _check_outage(self, battles: list[Battle], all_failed: bool) -> None:
        """Stop if the fault lies with `play` or with the machine, and hold it against nobody."""
        if not all_failed:
            self._before_outage, self._outage = battles, []
            return
        self._outage += battles
        if len(self._outage) >= LONGEST_OUTAGE and not self._has_suspect(self._outage):
            why = f"{len(self._outage):,} battles in a row failed"
            raise self._stopped(why, self._before_outage + self._outage)

    def _check_range(self) -> None:
        """If every loss were dropped as a failure, all the estimates would be wrong."""
        strays = [battle for battle in self._strays if not self.is_void(battle)]
        are_many = len(strays) >= max(LEAST_STRAYS, STRAY_SHARE * self._recorded)
        if are_many and not self._has_suspect(strays):
            raise InputError(
                f"{len(strays):,} of {self._recorded:,} results were out of range: "
                f"{self.failures[strays[-1]].error} Give the worst result and the best, as in "
                "results=(-1, 1) or --results -1 1."
            )

    def _has_suspect(self, failed: list[Battle]) -> bool:
        """Whether one entrant is in all. One that is in every pair cannot be told from `play`."""
        suspects = set.intersection(*({battle.a, battle.b} for battle in failed))
        pairs = self.planner.table.meets.sum(1)
        return any(2 * pairs[suspect] < pairs.sum() for suspect in suspects)

    def _stopped(self, why: str, battles: Iterable[Battle]) -> InputError:
        self._store.forget([*battles, *self._outcomes])
        last = next(reversed(self.failures.values()))
        return InputError(f"{why}. The last was {last.which}:\n{last.traceback}")


def _planner(rules: Rules) -> Planner:
    table, battles = Table(rules.sizes, rules.strata), rules.battles or MOST_BATTLES
    at_once = rules.at_once or 1
    if rules.elo:
        return SequentialTest(table, battles, rules.elo, at_once)
    within, round_robin = rules.within or 0.0, rules.pairing == "all"
    return Schedule(table, battles, within, rules.seed, round_robin, at_once)
