"""Every method of ranking, with its interval, for one table. Tournaments and files share this."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from selfplay.analysis.intervals import UPPER, Band, percentiles, reaching
from selfplay.analysis.ranking.alpha_rank import alpha_rank
from selfplay.analysis.ranking.cycles import cyclic_triples, have_cycles, strongest_cycle
from selfplay.analysis.ranking.head_to_head import Belief, HeadToHead, Ratings
from selfplay.analysis.ranking.methods import METHODS, Method
from selfplay.analysis.ranking.nash_averaging import RESOLUTION, nash_weights, quick_weights
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.options import whole_number

SURE_WIN = 0.985  # of each link in a cycle, so that three together hold with 95%


class Evolution(NamedTuple):
    """The settings of α-rank."""

    alpha: float | None = None  # by default 100 for win rates, and the equivalent in other units
    population: int = 50

    @classmethod
    def of(cls, alpha: Any, population: Any) -> "Evolution":
        if alpha is not None and not (isinstance(alpha, Real) and 0 < float(alpha) < math.inf):
            raise InputError(f"alpha must be a finite number above 0, not {alpha!r}.")
        size = whole_number(population, "population", 2, 10**9)
        return cls(None if alpha is None else float(alpha), size)


@dataclass(frozen=True, eq=False)
class Comparison:
    """What the methods make of a table. Each band has an entry for each of its entrants."""

    table: HeadToHead
    bands: Mapping[str, Band]  # by the key of each of METHODS
    ratings: Ratings
    nash_rank: tuple[int, ...]
    chance_best: Floats  # each entrant's mean Nash weight over the draws, or NaN
    places: Floats  # [entrant, best or worst place in 95% of the draws], or NaN
    evolution: Evolution
    with_prior: bool  # whether the ratings needed one
    unexplained: float  # the share of the squared advantages that the ratings do not predict
    unexplained_by_chance: float  # how much of that noise alone would give
    cyclic_triples: float
    chance_of_cycles: float  # NaN without a model
    cycle: tuple[int, ...]  # the strongest that is beyond chance: each beats the next
    seat_advantage: float | None
    cluster: str | None
    passed_over: str | None

    def figures(self, entrant: int) -> dict[str, Any]:
        """One entrant's Nash rank, and its figure and interval by each method."""
        return {"nash_rank": self.nash_rank[entrant]} | {
            column: figure
            for method in METHODS
            for column, figure in zip(
                method.columns, self.bands[method.key].at(entrant), strict=True
            )
        }

    def in_order(self, order: Sequence[int]) -> "Comparison":
        """The same, with the entrants in another order."""
        return replace(
            self,
            table=self.table.in_order(order),
            bands={
                key: Band(*(ends[list(order)] for ends in band)) for key, band in self.bands.items()
            },
            ratings=self.ratings.in_order(order),
            nash_rank=tuple(self.nash_rank[entrant] for entrant in order),
            chance_best=self.chance_best[list(order)],
            places=self.places[list(order)],
            cycle=tuple(map(list(order).index, self.cycle)),
        )

    def anchored(self, name: str) -> "Comparison":
        """With the ratings as leads over this entrant. They are unknown if it took no part."""
        entrants = self.table.entrants
        unknown = Band(*np.full((3, len(entrants)), np.nan))
        band = self.ratings.band(entrants.index(name)) if name in entrants else unknown
        return replace(self, bands={**self.bands, "rating": band})

    def links(self) -> list[tuple[int, int]]:
        """The winner and loser of each step of the cycle."""
        return list(zip(self.cycle, self.cycle[1:] + self.cycle[:1], strict=True))


class _Draws(NamedTuple):
    figures: Mapping[str, Floats]  # [draw, entrant], by the key of each method that was drawn
    places: Floats  # [draw, entrant]
    chance_best: Floats
    win_shares: Floats  # in what share of the draws each entrant beats each
    cyclic: float  # the share that have a cycle


def compare(belief: Belief, evolution: Evolution) -> Comparison:
    table, whole = belief.table, belief.table.expected
    evolution = evolution._replace(alpha=evolution.alpha or 100 / table.span)
    weights = nash_weights(whole)
    averages, rounding = whole @ weights, 10 * RESOLUTION * np.abs(whole).max()
    averages[averages >= -rounding] = 0
    weights = np.where((averages < 0) | (weights < 10 * RESOLUTION), 0, weights)
    weights /= weights.sum()
    estimates = _figures(whole, weights, evolution) | {"nash_average": averages}
    draws = _draws(belief, weights, evolution)
    bands = {"rating": belief.ratings.band()} | {
        method.key: _band(method, estimates[method.key], draws.figures.get(method.key), belief)
        for method in METHODS
        if method.key in estimates
    }
    if belief.modelled and draws.figures:
        # Among near equals, few draws give any one all the weight, although one may well have it.
        band, unbeaten = bands["nash_weight"], (draws.win_shares < UPPER).all(0)
        bands["nash_weight"] = band._replace(high=np.where(unbeaten, 1, band.high))
    nash_rank = 1 + (averages > averages[:, None] + rounding).sum(1)
    places = np.quantile(draws.places, [0.025, 0.975], axis=0, method="inverted_cdf").T
    squares = float((table.battles * table.advantages**2).sum()) or math.nan
    misfit = float((table.battles * (table.advantages - belief.predicted) ** 2).sum())
    beats = table.advantages > rounding
    sure = beats & (draws.win_shares >= SURE_WIN) if table.has_errors else beats
    return Comparison(
        table,
        bands,
        belief.ratings,
        tuple(nash_rank.tolist()),
        draws.chance_best,
        places,
        evolution,
        belief.with_prior,
        unexplained=min(misfit / squares, 1),
        unexplained_by_chance=min(belief.by_chance / squares, 1),
        cyclic_triples=cyclic_triples(beats),
        chance_of_cycles=draws.cyclic if belief.modelled else math.nan,
        cycle=strongest_cycle(sure, table.advantages - np.nan_to_num(table.errors)),
        seat_advantage=belief.seat,
        cluster=belief.cluster,
        passed_over=belief.passed_over,
    )


def _figures(advantages: Floats, weights: Floats, evolution: Evolution) -> dict[str, Floats]:
    """What each method but the ratings makes of a table, or of a batch of them."""
    return {
        "nash_average": np.einsum("...ij,...j->...i", advantages, weights),
        "nash_weight": weights,
        "alpha_rank": alpha_rank(advantages, evolution.alpha or 0, evolution.population),
    }


def _draws(belief: Belief, likely: Floats, evolution: Evolution) -> _Draws:
    wins, cyclic = np.zeros_like(belief.predicted), 0
    if belief.draws is None:
        if belief.rating_draws is None:
            return _Draws({}, likely[None] + np.nan, likely + np.nan, wins, math.nan)
        places = _places(belief.rating_draws)
        return _Draws({}, places, (places == 1).mean(0), wins, math.nan)
    batches = defaultdict(list)
    for tables in belief.draws():
        mixes = np.array([quick_weights(table, likely) for table in tables])
        for key, values in _figures(tables, mixes, evolution).items():
            batches[key].append(values)
        wins += (tables > 0).sum(0)
        cyclic += int(have_cycles(tables > 0).sum())
    figures = {key: np.concatenate(parts) for key, parts in batches.items()}
    mixes = figures["nash_weight"]
    places = _places(np.where(mixes > RESOLUTION, mixes, figures["nash_average"]))
    return _Draws(figures, places, mixes.mean(0), wins / len(mixes), cyclic / len(mixes))


def _places(merits: Floats) -> Floats:
    return (-merits).argsort(1).argsort(1).astype(np.float64) + 1


def _band(method: Method, estimate: Floats, draws: Floats | None, belief: Belief) -> Band:
    if draws is None:
        return Band(estimate, estimate + np.nan, estimate + np.nan)
    _, *ends = (
        percentiles(estimate, draws) if belief.modelled else reaching(estimate, draws, method.level)
    )
    rounded = np.where(np.abs(ends) < RESOLUTION * np.abs(ends).max(), 0, ends)
    return Band(estimate, *np.clip(rounded, *method.limits(belief.table.span)))
