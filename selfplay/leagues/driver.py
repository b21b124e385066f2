"""Play the schedule's waves, with the battles that the store lacks."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from selfplay.analysis.ranking.league import FailedBattle
from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.common.progress import Watcher
from selfplay.execution.batches import Batcher
from selfplay.execution.executor import MAX_CRASHES, Executor, Lost, ThisProcess
from selfplay.leagues.arena import Arena, Bout, Fought
from selfplay.leagues.rules import MOST_BATTLES, Rules
from selfplay.leagues.schedule import AHEAD, Schedule
from selfplay.leagues.table import Wave
from selfplay.store.battles import Battle, Outcome, StoredBattles

LONGEST_OUTAGE = 16  # battles in a row that may fail, where no one entrant can be the cause
DIED = (
    f"The worker died {MAX_CRASHES} times in this battle. Memory ran out, or the battle ended the "
    "process, or it overran battle_timeout in code that cannot be interrupted."
)


@dataclass
class _Planned:
    battles: list[Battle]  # both of each pairing, side by side
    stored: set[Battle]
    back: int = 0  # so many of the first are known to be over


class Driver:
    def __init__(
        self, rules: Rules, arena: Arena, store: StoredBattles, executor: Executor, watcher: Watcher
    ) -> None:
        self._rules, self._arena, self._store = rules, arena, store
        self._executor, self._watcher = executor, watcher
        limits = rules.battles or MOST_BATTLES, rules.within or 0.0
        self.schedule = Schedule(len(rules.entrants), *limits, rules.seed, rules.pairing == "all")
        self.failures: list[FailedBattle] = []
        # For each wave: its battles as rows, their payoffs or NaN, and whether each was played now.
        self.log: list[tuple[Ints, Floats, Ints]] = []
        self._batcher = Batcher[Battle](executor)
        self._waves: deque[_Planned] = deque()
        self._outcomes: dict[Battle, Outcome] = {}  # of the waves that are under way
        self._outage: list[Battle] = []
        self._over = 0

    def run(self) -> None:
        self._advance()
        for bout, answer in self._executor.run(self._arena, self._next_bout, self._tick):
            self._settle(bout, answer)
            self._advance()
        table, active = self.schedule.table, self.schedule.active
        if not (2 * table.heard > table.failed)[np.ix_(active, active)].any():
            raise self._stopped("No battle that counts gave a result")
        # Other failures stay: to try until a battle succeeds would drop what the proof must count.
        self._store.forget_failures(np.flatnonzero(~active).tolist())
        self._watcher.advance(self._over, self._over)

    def _next_bout(self) -> Bout | None:
        battles, on_worker = self._batcher.take(), not isinstance(self._executor, ThisProcess)
        return Bout(battles, self._batcher.time_limit, on_worker) if battles else None

    def _tick(self, under_way: float) -> None:
        total = self._rules.battles or math.inf
        self._watcher.advance(min(self._over + under_way, total - 1), total)

    def _settle(self, bout: Bout, answer: Fought | Lost) -> None:
        if isinstance(answer, Lost):
            deadly = self._batcher.lost(bout.battles, answer)
            over, files = [(deadly, DIED)] if deadly else [], set()
        else:
            over = self._batcher.done(bout.battles, answer.outcomes, answer.seconds)
            files = answer.files
        self._store.save(over, files)
        self._outcomes.update(over)
        self._over += len(over)
        if len(over) < len(bout.battles) and not self.schedule.active.all():
            self._batcher.withdraw(self._is_void)

    def _advance(self) -> None:
        """Hear the waves that are complete, in their order, and plan a new one after each."""
        while True:
            while len(self._waves) < AHEAD and not self.schedule.over:
                self._plan(self._rules.battles_of(self.schedule.next_wave()))
            self._tick(0)
            if not self._waves or not self._is_complete(self._waves[0]):
                return
            self._hear(self._waves.popleft())

    def _plan(self, battles: list[Battle]) -> None:
        stored = self._store.look_up(battles)
        self._outcomes |= stored
        self._over += len(stored)
        self._waves.append(_Planned(battles, set(stored)))
        self._batcher.waiting.extend(battle for battle in battles if battle not in stored)

    def _is_complete(self, wave: _Planned) -> bool:
        while wave.back < len(wave.battles) and wave.battles[wave.back] in self._outcomes:
            wave.back += 1
        return wave.back == len(wave.battles)

    def _hear(self, wave: _Planned) -> None:
        outcomes = [self._outcomes.pop(battle) for battle in wave.battles]
        payoffs = np.array([math.nan if isinstance(one, str) else one for one in outcomes])
        for place in np.flatnonzero(np.isnan(payoffs)):
            self.failures.append(self._failure(wave.battles[place], str(outcomes[place])))
        self._outage = self._outage + wave.battles if np.isnan(payoffs).all() else []
        self._check_outage()
        rows = np.array(wave.battles, np.int64).reshape(-1, len(Battle._fields))
        self.log.append(
            (rows, payoffs, np.array([b not in wave.stored for b in wave.battles], int))
        )

        low, high = self._rules.results
        results = ((payoffs - low) / (high - low)).reshape(-1, 2)
        results[:, 1] = 1 - results[:, 1]
        active = self.schedule.active.sum()
        self.schedule.hear(Wave(*rows[::2, :3].T), results)
        if self.schedule.active.sum() < active:
            self._batcher.withdraw(self._is_void)
            for later in self._waves:
                later.battles, later.back = [b for b in later.battles if not self._is_void(b)], 0
        if self.schedule.steps:
            _, estimate, bound, _ = self.schedule.steps[-1]
            proved = f"bound {bound:g}" if bound >= 0 else f"bound about {estimate:.2g}, unproved"
            self._watcher.remark(proved)

    def _is_void(self, battle: Battle) -> bool:
        return not (self.schedule.active[battle.a] and self.schedule.active[battle.b])

    def _failure(self, battle: Battle, traceback: str) -> FailedBattle:
        names, contexts = self._rules.names, self._rules.contexts
        context = contexts[battle.context][0] if contexts else None
        return FailedBattle(names[battle.a], names[battle.b], battle.seed, context, traceback)

    def _check_outage(self) -> None:
        """Stop if the fault lies with `play` or with the machine, and hold it against nobody."""
        if len(self._outage) >= LONGEST_OUTAGE:
            in_all = set.intersection(*({battle.a, battle.b} for battle in self._outage))
            if not in_all or self.schedule.active.sum() == 2:
                raise self._stopped(f"{len(self._outage):,} battles in a row failed")

    def _stopped(self, why: str) -> InputError:
        self._store.forget_failures(range(len(self._rules.entrants)))
        last = self.failures[-1]
        return InputError(f"{why}. The last was {last.which}:\n{last.traceback}")
