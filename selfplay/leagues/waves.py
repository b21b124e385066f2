"""The battles that a league wants next, and what it makes of their outcomes.

It does not know who plays them. Outcomes may come in any order, and timing changes nothing.
"""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selfplay.analysis.ranking.league import FailedBattle
from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.leagues.rules import MOST_BATTLES, Rules
from selfplay.leagues.schedule import AHEAD, Schedule
from selfplay.leagues.table import Wave
from selfplay.store.battles import Battle, Failure, Outcome, Score, StoredBattles

LONGEST_OUTAGE = 16  # battles in a row that may fail, where no one entrant can be the cause
NEW = -1  # in place of the run that stored a battle


class Heard(NamedTuple):
    """Some battles that are over, with an entry for each."""

    battles: Ints  # rows with the fields of a Battle
    payoffs: Floats  # NaN for a failure
    runs: Ints
    columns: list[str | None]


@dataclass
class _Planned:
    battles: list[Battle]  # both of each pairing, side by side
    back: int = 0  # so many of the first are known to be over


class Waves:
    def __init__(self, rules: Rules, store: StoredBattles) -> None:
        self._rules, self._store = rules, store
        limits = rules.battles or MOST_BATTLES, rules.within or 0.0
        self.schedule = Schedule(len(rules.entrants), *limits, rules.seed, rules.pairing == "all")
        self.log: list[Heard] = []
        self.failures: dict[Battle, FailedBattle] = {}
        self.over = 0  # battles, whether played or found
        self._retired: set[int] = set()
        self._waves: deque[_Planned] = deque()
        self._outcomes: dict[Battle, Outcome] = {}  # of the waves that are under way
        self._outage: list[Battle] = []  # of the last waves, in which all failed
        self._before_outage: list[Battle] = []  # of the wave in which it may have begun

    def tell(self, outcomes: Iterable[tuple[Battle, Outcome]]) -> None:
        for battle, outcome in outcomes:
            self._outcomes[battle] = outcome
            self.over += 1

    def ask(self) -> list[Battle]:
        """The further battles to play. Each complete wave is heard, and a new one is planned."""
        wanted: list[Battle] = []
        while True:
            while len(self._waves) < AHEAD and not self.schedule.over:
                battles = self._rules.battles_of(self.schedule.next_wave())
                self._waves.append(_Planned(battles))
                self.tell((stored := self._store.look_up(battles)).items())
                wanted += (battle for battle in battles if battle not in stored)
            if not self._waves or not self._is_complete(self._waves[0]):
                return wanted
            self._hear(self._waves.popleft().battles)

    def is_void(self, battle: Battle) -> bool:
        """Whether one of its entrants has been retired."""
        return battle.a in self._retired or battle.b in self._retired

    def finish(self) -> None:
        table, active = self.schedule.table, self.schedule.active
        if not (2 * table.heard > table.failed)[np.ix_(active, active)].any():
            raise self._stopped("No battle that counts gave a result", self.failures)
        # Other failures stay: to try until a battle succeeds would drop what the proof must count.
        self._store.retry_later(filter(self.is_void, [*self.failures, *self._outcomes]))

    def _is_complete(self, wave: _Planned) -> bool:
        while wave.back < len(wave.battles) and wave.battles[wave.back] in self._outcomes:
            wave.back += 1
        return wave.back == len(wave.battles)

    def _hear(self, battles: list[Battle]) -> None:
        scores = []
        for battle in battles:
            if isinstance(outcome := self._outcomes.pop(battle), Failure):
                self.failures[battle] = self._described(battle, outcome)
                outcome = Score(math.nan)
            scores.append(outcome)
        heard = Heard(
            np.array(battles, np.int64).reshape(-1, len(Battle._fields)),
            np.array([score.payoff for score in scores]),
            np.array([NEW if score.run is None else score.run for score in scores], np.int64),
            [score.columns for score in scores],
        )
        self._check_outage(battles, bool(np.isnan(heard.payoffs).all()))
        self.log.append(heard)

        low, high = self._rules.results
        results = ((heard.payoffs - low) / (high - low)).reshape(-1, 2)
        results[:, 1] = 1 - results[:, 1]
        self.schedule.hear(Wave(*heard.battles[::2, :3].T), results)
        if (retired := set(np.flatnonzero(~self.schedule.active).tolist())) != self._retired:
            self._retired = retired
            for later in self._waves:
                later.battles, later.back = [b for b in later.battles if not self.is_void(b)], 0

    def _described(self, battle: Battle, failure: Failure) -> FailedBattle:
        names, contexts = self._rules.names, self._rules.contexts
        context = contexts[battle.context][0] if contexts else None
        return FailedBattle(
            names[battle.a], names[battle.b], battle.seed, context, failure.traceback
        )

    def _check_outage(self, battles: list[Battle], all_failed: bool) -> None:
        """Stop if the fault lies with `play` or with the machine, and hold it against nobody."""
        if not all_failed:
            self._before_outage, self._outage = battles, []
            return
        self._outage += battles
        if len(self._outage) >= LONGEST_OUTAGE:
            in_all = set.intersection(*({battle.a, battle.b} for battle in self._outage))
            if not in_all or self.schedule.active.sum() == 2:
                why = f"{len(self._outage):,} battles in a row failed"
                raise self._stopped(why, self._before_outage + self._outage)

    def _stopped(self, why: str, battles: Iterable[Battle]) -> InputError:
        self._store.forget([*battles, *self._outcomes])
        last = next(reversed(self.failures.values()))
        return InputError(f"{why}. The last was {last.which}:\n{last.traceback}")
