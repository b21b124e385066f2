"""Who meets whom next, and when to stop. It follows from the results, never from their timing."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from selfplay.analysis.intervals import LEVEL
from selfplay.analysis.leagues import NO_BOUND, Step
from selfplay.common.arrays import Floats
from selfplay.leagues.failing import failing_entrant
from selfplay.leagues.posterior import Posterior
from selfplay.leagues.proof import Attempt
from selfplay.leagues.search import Search
from selfplay.leagues.table import Table, Wave

AHEAD = 3  # waves that are under way at once, so that a slow battle leaves no worker idle
GROWTH = 0.08  # a wave's size, as a share of all before it
LEAST_WAVE = 32
SEARCH = 0.75  # of the budget, after which the last attempt begins
READY = 1.5  # an attempt begins once nobody seems able to beat the mix by this many times `within`
USELESS = 0.25  # no battle is spent on the proof of a larger bound, unless `within` asks for it
MOST_ATTEMPTS = 10
PATIENCE = 3  # over strata, a proof may cost so many times what would end another
LEADER_RISK = 0.005  # for the proofs that one entrant is unbeaten, which use every pairing


class Schedule:
    """A `Planner` that searches for the mixes, and then proves a bound for them."""

    def __init__(
        self,
        table: Table,
        battles: int,
        within: float,
        seed: int,
        round_robin: bool = False,
        at_once: int = 1,
    ) -> None:
        self.table = table
        self.attempt: Attempt | None = None
        self.steps: list[Step] = []
        self._budget, self._within, self._round_robin = battles // table.seats, within, round_robin
        self._search_budget = math.ceil(SEARCH * self._budget)
        self._least_wave = math.ceil(at_once / table.seats)
        self._rng, self._rota = np.random.default_rng(seed), _rota(table.sizes, table.strata)
        has_one_mix = len(table.sizes) == table.strata == 1
        self._risk = 1 - LEVEL - LEADER_RISK * has_one_mix  # that later attempts may still take
        self._attempts = 0
        self._not_before = 0.0  # the pairings after which the next attempt may begin
        self._for_leader: dict[int, Attempt] = {}  # the latest, since its bets can go on

    @property
    def mixes(self) -> Floats:
        """The attempt's, or else the best guess so far."""
        return (self.attempt or Search(self.table)).mixes

    @property
    def limits(self) -> Floats:
        return self.attempt.limits if self.attempt else np.full(len(self.table.sizes), NO_BOUND)

    @property
    def bound(self) -> float:
        return self.attempt.bound if self.attempt else NO_BOUND

    @property
    def proved(self) -> bool:
        return self.bound <= self._within

    @property
    def over(self) -> bool:
        return self._has_enough or self.table.spent >= self._budget

    @property
    def _has_enough(self) -> bool:
        """A round robin of so many battles is played in full, for the sake of its lower places."""
        return self.proved and bool(self._within or not self._round_robin)

    @property
    def progress(self) -> str:
        return f"bound {self.bound:g}" if self.bound < NO_BOUND else ""

    def next_wave(self) -> Wave:
        """It is empty where nothing should be planned until more has finished."""
        spent = self.table.spent
        if self.attempt and spent < self._search_budget:
            self._reconsider(self.attempt)
        elif self.attempt and not self.attempt.is_fresh:
            self.attempt = self._leaders_attempt(Search(self.table)) or self.attempt
        if not self.attempt and (wave := self._search()) is not None:
            return wave
        assert self.attempt
        left = 0 if self._has_enough else self._budget - spent
        size = self._wave_size(left)
        if not self._round_robin:
            least = min(size, max(LEAST_WAVE, spent // 50, self._least_wave))
            return self.table.plan(self.attempt.ask(least, size, left))
        wave = self._in_turn(size)
        self.attempt.use_planned()
        return wave

    def record(self, wave: Wave, results: Floats) -> None:
        """As `Table.record`. The wave has no pairing of a retired entrant."""
        self.table.record(wave, results)
        if self.attempt:
            self.attempt.bet()
            self._note(bound=self.attempt.bound)
        while not self._has_enough and (failing := failing_entrant(self.table)) is not None:
            # Whom an attempt covers must be fixed before its battles, so a new one is needed.
            self.table.active[failing], self.attempt = False, None

    def finish(self) -> None:
        """Once every wave is recorded. The last battles may have changed who leads."""
        if self.proved:
            return
        search = Search(self.table)
        if not self.attempt:
            self._note(estimate=search.threat)
        last = self._leaders_attempt(search)
        if last and not (self.attempt and self.attempt.is_fresh and self.bound < last.bound):
            self._attempts += last is not self.attempt
            self.attempt = last
            self._note(bound=last.bound)

    def findings(self) -> dict[str, Any]:
        """`advantages` are estimates of each entrant's over the mix that it faces."""
        mixes = self.mixes
        advantages = (Posterior(self.table).advantages @ mixes[..., None])[..., 0]
        proved = {"limits": self.limits.tolist(), "bound": self.bound, "steps": self.steps}
        return {"mixes": mixes.tolist(), "advantages": advantages.tolist()} | proved

    def _search(self) -> Wave | None:
        """A wave of the search, or else None, and an attempt has begun."""
        table, spent = self.table, self.table.spent
        left = max(self._search_budget - spent, 0)
        if left and (spent < 2 * table.active.sum() * table.strata or not table.finished.any()):
            return self._in_turn(self._wave_size(left))
        if not left and ((table.finished < table.planned) & table.meets).any():
            return self._in_turn(0)  # the last attempt's mix should have all that was played
        search = Search(table)
        self._note(estimate=search.threat)
        if not left:
            # It takes nearly all the risk that is left: only a retirement can call for another.
            left = self._budget - spent
            attempts = self._candidates(search, 0.9 * self._risk)
            attempt = min(attempts, key=lambda attempt: attempt.reach(left))
            if attempt.reach(left) <= max(USELESS, self._within):
                self._begin(attempt, 0.9 * self._risk)
                return None
            self._search_budget = self._budget
        elif search.threat <= READY * self._within and spent >= self._not_before:
            attempts = self._candidates(search, self._risk / 2)
            self._begin(min(attempts, key=self._cost), self._risk / 2)
            return None
        size = self._wave_size(left)
        return (
            self._in_turn(size) if self._round_robin else table.plan(search.deal(size, self._rng))
        )

    def _begin(self, attempt: Attempt, risk: float) -> None:
        """The risks of all attempts sum to less than the league's."""
        self.attempt, self._attempts = attempt, self._attempts + 1
        self._risk -= risk * attempt.is_fresh

    def _candidates(self, search: Search, risk: float) -> list[Attempt]:
        fresh = Attempt(self.table, search.mixes, search, self._within, risk, self._rng)
        return [*filter(None, [self._leaders_attempt(search), fresh])]

    def _leaders_attempt(self, search: Search) -> Attempt | None:
        """One for each entrant could have run from the first battle, so they share their risk."""
        leader, size = search.leader, len(self.table.active)
        if leader is None or not self.table.active.all():
            return None
        if leader not in self._for_leader:
            mixes, risk = np.eye(1, size, leader), LEADER_RISK / size
            attempt = Attempt(self.table, mixes, None, self._within, risk, self._rng)
            self._for_leader = {leader: attempt}
        attempt = self._for_leader[leader]
        attempt.use_planned()
        attempt.bet()
        return attempt

    def _wave_size(self, left: int) -> int:
        cells = len(self.table.active) * self.table.strata
        least = min(max(LEAST_WAVE, cells), max(self._budget // 32, 1))
        if not self._within:  # the whole budget will be spent, so it may go to more workers at once
            least = max(least, self._budget // 50)
        return min(max(least, self._least_wave, int(GROWTH * self.table.spent)), left)

    def _in_turn(self, pairings: int) -> Wave:
        more, active = np.zeros_like(self.table.planned), self.table.active.tolist()
        cells = ((stratum, i, j) for stratum, i, j in self._rota if active[i] and active[j])
        for cell in itertools.islice(cells, pairings):
            more[cell] += 1
        return self.table.plan(more + more.mT)

    def _reconsider(self, attempt: Attempt) -> None:
        """Give up an attempt that would take longer than a new one, or than the league so far."""
        search, spent = Search(self.table), self.table.spent
        others = [new for new in self._candidates(search, self._risk / 2) if new is not attempt]
        # Only failures, which count against the mix, can put `within` out of reach.
        hopeless = (self.table.failed * self.table.meets).any() and (
            search.forfeited > self._within or self._attempts >= MOST_ATTEMPTS
        )
        # In a round robin, an attempt that drags takes no battle from the search.
        may_wait = self._round_robin and not hopeless
        # Over strata, a proof takes many battles to bound even the hopeless challengers.
        patience = PATIENCE if self.table.strata > 1 else 1
        if self._cost(attempt) > patience * min(self._cost(new, luck=-1) for new in others):
            self._not_before = 0
        elif self._cost(attempt, luck=1) > patience * spent and not may_wait:
            self._not_before = 1.3 * spent
        else:
            return
        self.attempt = None
        if hopeless:  # settle for what one last attempt can prove
            self._search_budget, self._budget = spent, min(self._budget, int(spent / SEARCH))

    def _cost(self, attempt: Attempt, luck: float = 0) -> float:
        needs, cells = attempt.needs(luck), self.table.strata * self.table.meets.sum() / 2
        return float(needs.max() * cells if self._round_robin else needs.sum())

    def _note(self, estimate: float | None = None, bound: float | None = None) -> None:
        battles = int(self.table.finished.sum()) // 2 * self.table.seats
        self.steps.append(Step(battles, estimate, bound, self._attempts))


def _rota(sizes: Sequence[int], strata: int) -> Iterator[tuple[int, int, int]]:
    """Every pair in every stratum, in turn and for ever. Each pass takes in all entrants."""
    size, long, short = sizes[0], max(sizes), min(sizes)
    for step in itertools.cycle(range(short) if sizes[1:] else range(1, size // 2 + 1)):
        if sizes[1:]:
            pairs = [(i, (i + step) % short)[:: 1 if size == long else -1] for i in range(long)]
            pairs = [(i, size + j) for i, j in pairs]
        else:
            pairs = [(i, (i + step) % size) for i in range(step if 2 * step == size else size)]
        yield from ((stratum, i, j) for stratum in range(strata) for i, j in pairs)
