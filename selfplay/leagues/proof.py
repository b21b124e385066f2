"""The proof that nobody beats some fixed mixes by more than a bound.

Each population gets a *limit*: the most that its best entrant gains against the opponents' mix, as
a mean over the strata. Take the truly best entrant of each stratum, and the last ε of the grid
below its advantage. The product of those test martingales is one too, and a limit is wrong only if
that one product has reached 1/risk. So the risk is divided neither among the entrants nor over the
strata or the grid. This is the union-intersection test of Spertus, Sridhar and Stark, "Sequential
stratified inference for the mean" (2024).
"""

import math
from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.leagues.challenger import Challenger, Prior
from selfplay.leagues.search import Search, apportioned
from selfplay.leagues.table import Table

# The numbers of two digits up to ½, so that a bound is printed just as it was proved.
GRID = np.array([0, *(d / 10**p for p in (5, 4, 3, 2) for d in range(10, 100) if d <= 10**p / 2)])
# For two populations, ε is counted from the estimated value, so it can lie from -1 to 1.
WIDE_GRID = np.unique([*-GRID[1::5], *GRID, *np.arange(52, 101, 2) / 100])
PRICES = np.append(0, np.geomspace(1e-4, 1, 80))  # the Lagrange multipliers that `limit_of` tries
MOST_TRUST = 3000  # pairings that the search's word on an entrant may be worth
REGRET = 0.5  # about what a stratum's log capital loses, since its stakes are estimated


class Attempt:
    """An attempt to prove `within` for these mixes, or else the least bound that it can."""

    def __init__(
        self,
        table: Table,
        mixes: Floats,
        search: Search | None,
        within: float,
        risk: float,
        rng: np.random.Generator,
    ) -> None:
        """The `search` guides the bets, so they are on pairings that are not yet planned. Without
        one, they are on every pairing, and the risk must allow for how the mixes were chosen."""
        self._table, self._rng, self.mixes, self.is_fresh = table, rng, mixes, search is not None
        self._next_numbers = table.planned * self.is_fresh  # [stratum, challenger, opponent]
        self._grid = np.union1d(WIDE_GRID if table.sizes[1:] else GRID, within)
        self._target = int(self._grid.searchsorted(within))
        self._goal = math.log(len(table.sizes) / risk)
        values = search.values[:, [m[0] for m in table.members]].T if search else np.zeros((1, 1))
        self._centres = values.round(4) + 0.0  # [population, stratum]
        self._ceilings = 0.5 - self._centres.mean(1)
        self._limits = self._ceilings.copy()  # of each population, counted from its centre

        self._challengers: list[Challenger] = []
        goal, meets = self._goal if table.strata == 1 else math.inf, table.meets
        for stratum, entrant in np.argwhere(mixes @ meets > 0).tolist():
            others = mixes[stratum] * meets[entrant]
            prior = _prior(search, stratum, entrant, others / others.sum())
            grid = self._centres[table.population[entrant], stratum] + self._grid
            seed = int(rng.integers(2**63))
            self._challengers.append(Challenger(stratum, entrant, others, prior, grid, goal, seed))
        places = [(table.population[c.entrant], c.stratum) for c in self._challengers]
        self._places = tuple(np.transpose(places))

    @property
    def limits(self) -> Floats:
        return np.asarray((self._centres.mean(1) + self._limits).round(12))

    @property
    def bound(self) -> float:
        return round(max(float(self.limits.mean()), 0.0), 12)

    def bet(self) -> None:
        for challenger in self._challengers:
            challenger.bet(self._table)
        limits = [
            limit_of(least, self._grid, self._goal) for least in self._least(self._capitals())
        ]
        rounded_up = self._grid[self._grid.searchsorted(np.array(limits) - 1e-12)]
        self._limits = np.minimum(self._limits, rounded_up)

    def needs(self, luck: float) -> Floats:
        """[challenger, opponent]: about how many more pairings would prove `within`."""
        chances = np.array([challenger.chances for challenger in self._challengers])
        return np.asarray(self._forecast(luck)(self._target)[:, None] * chances)

    def reach(self, left: int) -> float:
        """About the least bound that so many more pairings would prove."""
        return min(float(self._grid[self._aim(self._forecast(luck=0), left)]), self.bound)

    def ask(self, least: int, most: int, left: int) -> Ints:
        """Pairings to add, for the least bound that is within reach of those that are `left`."""
        needs_of = self._forecast(luck=0.5)
        aim = min(self._aim(needs_of, left), int(self._grid.searchsorted(self.bound)) - 1)
        while not (needs := needs_of(aim)).any() and aim > 0:
            aim -= 1
        if self._table.strata > 1:
            # Two members may share a pairing. In a product they may do so only within a wave, or
            # how far one goes on could depend on results that it has yet to bet on.
            self._next_numbers = self._table.planned.copy()
        # Only half of a need is under way at once, since luck may spare us the rest.
        shares = np.where(needs > 0, (needs / 2 + 2 - self._waiting()).clip(0), 0)
        total = int(min(max(min(shares.sum(), needs.sum() / 4), least), most))
        if total and shares.any():
            # No one need may crowd out the small ones, or the bound would long stay at ½.
            sizes = apportioned(shares.clip(max=total / 2), total, self._rng).tolist()
            for challenger, size in zip(self._challengers, sizes, strict=True):
                if size:
                    challenger.draw_opponents(size, self._next_numbers)
        return (np.maximum(self._next_numbers, self._next_numbers.mT) - self._table.planned).clip(0)

    def use_planned(self) -> None:
        """Ask for nothing, and bet on what has been planned anyway."""
        for challenger in self._challengers:
            row = challenger.stratum, challenger.entrant, challenger.chances > 0
            while (spare := self._table.planned[row] - self._next_numbers[row]).min() > 0:
                challenger.draw_opponents(int(spare.min()), self._next_numbers)

    def _waiting(self) -> Ints:
        return np.array([len(challenger.waiting) for challenger in self._challengers])

    def _capitals(self) -> Floats:
        """[challenger, k], for an advantage that is at most grid[k], and above grid[k - 1]."""
        return _shifted(np.array([challenger.capital for challenger in self._challengers]))

    def _least(self, values: Floats) -> Floats:
        """From [challenger, …] to [population, stratum, …]."""
        least = np.full((*self._centres.shape, *values.shape[1:]), math.inf)
        np.minimum.at(least, self._places, values)
        return least

    def _aim(self, needs_of: Callable[[int], Floats], left: int) -> int:
        """The first place in the grid, from `within` up, that `left` pairings may reach."""
        waiting = self._waiting()

        def is_in_reach(aim: int) -> bool:
            return bool((needs_of(aim) - waiting).clip(0).sum() <= left)

        if is_in_reach(self._target):
            return self._target
        return bisect_left(range(len(self._grid) - 1), True, self._target, key=is_in_reach)

    def _forecast(self, luck: float) -> Callable[[int], Floats]:
        """From a place in the grid, to the pairings that each challenger needs for that bound."""
        grid, strata, (population, _) = self._grid, self._table.strata, self._places
        capitals = self._capitals()
        growths = _shifted(np.array([challenger.growth(luck) for challenger in self._challengers]))
        true = (growths <= 0) & (capitals < math.inf)  # as far as we can tell
        leads = -self._least(-np.where(true, grid, -math.inf).max(1)).mean(1)
        enough = self._goal - self._least(capitals).min(2).sum(1) * (strata > 1)

        def needs_of(aim: int) -> Floats:
            aims = self._aims(grid[aim], leads)
            # In the terms of `limit_of`, the strata share the room below the aim equally.
            prices = (aims - leads).clip(0) / (REGRET + self._goal / strata) / 2 * (strata > 1)
            price = prices[population, None] + 1e-13
            floors = -self._least(-np.where(true, grid - price * capitals, -math.inf).max(1))
            levels = floors + (aims - floors.mean(1) - prices * self._goal / strata)[:, None]
            wanted = (grid - levels[self._places][:, None] - 1e-10) / price
            lacking = (np.minimum(wanted, enough[population, None]) - capitals).clip(0)
            return np.asarray((lacking / growths.clip(1e-12)).max(1))

        return needs_of

    def _aims(self, bound: float, leads: Floats) -> Floats:
        """A limit for each population, on the grid, with a mean of at most `bound`."""
        if len(leads) == 1:
            return np.array([bound])
        first = bound + (leads[0] - leads[1]) / 2
        first = self._rounded_down(min(max(first, 2 * bound - self._limits[1]), self._limits[0]))
        return np.array([first, self._rounded_down(2 * bound - first)])

    def _rounded_down(self, value: float) -> float:
        return float(self._grid[max(int(self._grid.searchsorted(value + 1e-12)) - 1, 0)])


def limit_of(capitals: Floats, grid: Floats, goal: float) -> float:
    """At least the largest mean of one grid point for each stratum, whose log capitals together
    are below `goal`. That is a knapsack problem, and this is its Lagrangian bound."""
    lowest = capitals.min(1, keepdims=True)
    possible = capitals - lowest + lowest.sum() < goal
    points, capitals = np.where(possible, grid, -math.inf), np.where(possible, capitals, 0)
    prices = PRICES if len(capitals) > 1 else PRICES[:1]
    totals = (points - prices[:, None, None] * capitals).max(2).sum(1) + prices * goal
    return float(totals.min()) / len(capitals)


def _shifted(values: Floats) -> Floats:
    """There is no bet against an advantage that is at most the grid's first point."""
    return np.pad(values[:, :-1], [(0, 0), (1, 0)])


def _prior(search: Search | None, stratum: int, entrant: int, chances: Floats) -> Prior:
    if not search:
        return Prior(0, 1 / 8, 2, np.zeros(len(chances)))
    posterior, row = search.posterior, (stratum, entrant)
    advantages = posterior.advantages[row] + search.forfeits[entrant]
    noise = chances @ (posterior.noise[row] + posterior.variances[row])
    pairings = min(noise / (chances**2 @ posterior.variances[row]), MOST_TRUST)
    return Prior(float(chances @ advantages), noise, pairings, advantages)
