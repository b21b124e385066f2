"""Who meets whom next, and when to stop. It follows from the results, never from their timing."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from scipy.special import betaln

from selfplay.analysis.intervals import LEVEL
from selfplay.analysis.ranking.league import Step
from selfplay.common.arrays import Floats
from selfplay.leagues.proof import Attempt
from selfplay.leagues.search import Guess
from selfplay.leagues.table import Table, Wave

AHEAD = 3  # waves that are under way at once, so that a slow battle leaves no worker idle
GROWTH = 0.08  # a wave's size, as a share of all before it
LEAST_WAVE = 32
SEARCH = 0.75  # of the budget, after which the last attempt begins
READY = 1.5  # an attempt begins once nobody seems able to beat the mix by this many times `within`
MOST_ATTEMPTS = 10
# An entrant is retired once so many of its battles have failed, and this share of them.
LEAST_FAILURES, FAILING_SHARE = 6, 0.2
RETIRING_ODDS = 50  # for each entrant: the Bayes factor that its rate of failure is its own


class Schedule:
    """Keep AHEAD waves under way until it is `over`, and let it hear of each in its turn."""

    def __init__(
        self, size: int, battles: int, within: float, seed: int, round_robin: bool = False
    ) -> None:
        self.table = Table(size)
        self.active = np.ones(size, bool)  # not retired
        self.attempt: Attempt | None = None
        self.steps: list[Step] = []
        self._budget, self._within, self._round_robin = battles // 2, within, round_robin
        self._rng, self._rota = np.random.default_rng(seed), _rota(size)
        self._risk, self._attempts = 1 - LEVEL, 0  # the risk that later attempts may still take
        self._not_before = 0.0  # the pairings after which the next attempt may begin

    @property
    def mix(self) -> Floats:
        """The attempt's, or else the best guess so far."""
        if self.attempt:
            return self.attempt.mix
        mix = np.zeros(len(self.active))
        mix[self.active] = Guess(self.table, np.flatnonzero(self.active)).mix
        return mix

    @property
    def bound(self) -> float:
        """No advantage is above ½, so that much needs no proof."""
        return self.attempt.bound if self.attempt else 0.5

    @property
    def proved(self) -> bool:
        return self.bound <= self._within

    @property
    def over(self) -> bool:
        return self.proved or (self.attempt is not None and self._spent >= self._budget)

    @property
    def _spent(self) -> int:
        return int(self.table.planned.sum()) // 2

    def next_wave(self) -> Wave:
        """It is empty where nothing should be planned until more is heard."""
        if self.attempt and self._spent < SEARCH * self._budget:
            self._reconsider(self.attempt)
        if not self.attempt and (wave := self._search()) is not None:
            return wave
        assert self.attempt
        left = self._budget - self._spent
        size = self._wave_size(left)
        if not self._round_robin:
            least = min(size, max(LEAST_WAVE, self._spent // 50))
            return self.table.plan(self.attempt.ask(least, size, left))
        wave = self._in_turn(size)
        self.attempt.make_do()
        return wave

    def hear(self, wave: Wave, results: Floats) -> None:
        """As `Table.hear`. The wave has no pairing of a retired entrant."""
        self.table.hear(wave, results)
        if self.attempt:
            self.attempt.bet()
            self._note(bound=self.attempt.bound)
        while not self.proved and (failing := self._failing()) is not None:
            # Whom an attempt covers must be fixed before its battles, so a new one is needed.
            self.active[failing], self.attempt = False, None

    def _search(self) -> Wave | None:
        """A wave of the search, or else None, and an attempt has begun."""
        entrants, spent = np.flatnonzero(self.active), self._spent
        among, left = np.ix_(entrants, entrants), max(math.ceil(SEARCH * self._budget) - spent, 0)
        unheard = (self.table.heard < self.table.planned)[among].any()
        if left and (spent < 2 * len(entrants) or not self.table.heard.any()):
            return self._in_turn(self._wave_size(left))
        if unheard and not left:
            return self._in_turn(0)  # the last attempt's mix should have all that was played
        guess = Guess(self.table, entrants)
        self._note(estimate=guess.threat)
        if not left or (guess.threat <= READY * self._within and spent >= self._not_before):
            # The risks of all attempts sum to less than the league's. The last takes nearly all
            # that is left, since only a retirement can call for another.
            risk = self._risk * (0.5 if left else 0.9)
            self._risk, self._attempts = self._risk - risk, self._attempts + 1
            self.attempt = Attempt(self.table, entrants, guess, self._within, risk, self._rng)
            return None
        if self._round_robin:
            return self._in_turn(self._wave_size(left))
        more = np.zeros_like(self.table.planned)
        more[among] = guess.deal(self._wave_size(left), self._rng)
        return self.table.plan(more)

    def _wave_size(self, left: int) -> int:
        least = min(max(LEAST_WAVE, len(self.active)), max(self._budget // 32, 1))
        if not self._within:  # the whole budget will be spent, so it may go to more workers at once
            least = max(least, self._budget // 50)
        return min(max(least, int(GROWTH * self._spent)), left)

    def _in_turn(self, pairings: int) -> Wave:
        more, active = np.zeros_like(self.table.planned), self.active.tolist()
        pairs = ((i, j) for i, j in self._rota if active[i] and active[j])
        for pair in itertools.islice(pairs, pairings):
            more[pair] += 1
        return self.table.plan(more + more.T)

    def _reconsider(self, attempt: Attempt) -> None:
        """Give up an attempt that would take longer than a new one, or than the league so far."""
        entrants = np.flatnonzero(self.active)
        guess = Guess(self.table, entrants)
        new = Attempt(self.table, entrants, guess, self._within, self._risk / 2, self._rng)
        # Only failures, which count against the mix, can put `within` out of reach.
        hopeless = self.table.failed[np.ix_(entrants, entrants)].any() and (
            guess.forfeited > self._within or self._attempts >= MOST_ATTEMPTS
        )
        # In a round robin, an attempt that drags takes no battle from the search.
        may_wait = self._round_robin and not hopeless
        if self._cost(attempt, luck=0) > self._cost(new, luck=-1):
            self._not_before = 0
        elif self._cost(attempt, luck=1) > self._spent and not may_wait:
            self._not_before = 1.3 * self._spent
        else:
            return
        self.attempt = None
        if hopeless:  # settle for what one last attempt can prove
            self._budget = min(self._budget, int(self._spent / SEARCH))

    def _cost(self, attempt: Attempt, luck: float) -> float:
        needs, pairs = attempt.needs(luck), math.comb(int(self.active.sum()), 2)
        return float(needs.max() * pairs if self._round_robin else needs.sum())

    def _failing(self) -> int | None:
        """Who keeps failing: in every battle, or clearly more often than battles without it do.

        Its worst opponent is left aside, since that may be to blame.
        """
        entrants = np.flatnonzero(self.active)
        among = np.ix_(entrants, entrants)
        failed, battles = self.table.failed[among], 2 * self.table.heard[among]
        worst = np.arange(len(entrants)), failed.argmax(1)
        failures, tries = failed.sum(1) - failed[worst], battles.sum(1) - battles[worst]
        suspect = int((failures / (tries + 1)).argmax())
        if failures[suspect] < max(LEAST_FAILURES, FAILING_SHARE * (tries[suspect] + 1)):
            return None
        own = np.array([failures[suspect], tries[suspect]])
        others = np.array(
            [counts.sum() / 2 - counts[suspect].sum() for counts in (failed, battles)]
        )
        always = failed[suspect].sum() == battles[suspect].sum() >= 2 * LEAST_FAILURES
        log_odds = _log_evidence(*own) + _log_evidence(*others) - _log_evidence(*(own + others))
        clearly = always or log_odds >= math.log(RETIRING_ODDS * len(entrants))
        more_often = own[0] * others[1] > others[0] * own[1]
        return int(entrants[suspect]) if clearly and more_often else None

    def _note(self, estimate: float = math.nan, bound: float = math.nan) -> None:
        self.steps.append(Step(int(self.table.heard.sum()), estimate, bound, self._attempts))


def _log_evidence(failures: float, battles: float) -> float:
    """For one unknown rate of failure. A pairing counts once: a seed may fail in both seats."""
    return float(betaln(1 + failures / 2, 1 + (battles - failures) / 2))


def _rota(size: int) -> Iterator[tuple[int, int]]:
    """Every pair in turn, for ever. The first `size` of them link all entrants."""
    for step in itertools.cycle(range(1, size // 2 + 1)):
        yield from ((i, (i + step) % size) for i in range(step if 2 * step == size else size))
