"""Every method of ranking, with its interval, for one table. Tournaments and files share this."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from selfplay.analysis.intervals import Band
from selfplay.analysis.ranking.alpha_rank import alpha_rank
from selfplay.analysis.ranking.cycles import cyclic_triples, strongest_cycle
from selfplay.analysis.ranking.head_to_head import HeadToHead, antisymmetric_noise
from selfplay.analysis.ranking.methods import METHODS
from selfplay.analysis.ranking.nash_averaging import RESOLUTION, nash_weights, quick_weights
from selfplay.analysis.ranking.ratings import ELO, Fit, cautious_ratings, fit_ratings, win_rates
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.options import whole_number

DRAWS = 400  # noisy copies of the table, behind the intervals. A large one has a quarter of them.
LARGE = 100
FEW_BATTLES = 5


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
    nash_rank: tuple[int, ...]
    evolution: Evolution
    with_prior: bool  # whether the ratings needed one
    unexplained: float  # the share of the squared advantages that the ratings do not predict
    unexplained_by_chance: float  # how much of that noise alone would give
    cyclic_triples: float
    cycle: tuple[int, ...]  # the strongest: each beats the next, and the last beats the first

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
            nash_rank=tuple(self.nash_rank[entrant] for entrant in order),
            cycle=tuple(map(list(order).index, self.cycle)),
        )

    def links(self) -> list[tuple[int, int]]:
        """The winner and loser of each step of the cycle."""
        return list(zip(self.cycle, self.cycle[1:] + self.cycle[:1], strict=True))


def compare(table: HeadToHead, evolution: Evolution) -> Comparison:
    evolution = evolution._replace(alpha=evolution.alpha or 100 / table.span)
    rates, whole = 0.5 + table.advantages / table.span, table.advantages
    fit = fit_ratings(rates, table.battles)
    if table.unmet_pairs:
        cautious = cautious_ratings(rates, table.battles, fit.ratings)
        whole = _completed(table, whole, _predicted(table, cautious))
    weights = nash_weights(whole)
    averages, rounding = whole @ weights, 10 * RESOLUTION * np.abs(whole).max()
    averages[averages >= -rounding] = 0
    weights = np.where((averages < 0) | (weights < 10 * RESOLUTION), 0, weights)
    weights /= weights.sum()
    estimates = _figures(whole, weights, fit.ratings, evolution) | {"nash_average": averages}
    squares = float((table.battles * table.advantages**2).sum()) or math.nan
    misfit = table.advantages - _predicted(table, fit.ratings)
    unknown = dict.fromkeys([*estimates, "misfit"], np.full((1, len(weights)), np.nan))
    batches = list(_redrawn(table, fit, weights, evolution)) if table.noise else [unknown]
    draws = {key: np.concatenate([batch[key] for batch in batches]) for key in unknown}
    bands = {
        one.key: _interval(estimates[one.key], draws[one.key], one.limits(table.span), one.level)
        for one in METHODS
    }
    beats = table.advantages > rounding
    return Comparison(
        table,
        bands,
        nash_rank=tuple(1 + int((averages > own + rounding).sum()) for own in averages),
        evolution=evolution,
        with_prior=bool(fit.prior),
        unexplained=min(float((table.battles * misfit**2).sum()) / squares, 1),
        unexplained_by_chance=min(float(draws["misfit"].mean()) / squares, 1),
        cyclic_triples=cyclic_triples(beats),
        cycle=strongest_cycle(beats, table.advantages - np.nan_to_num(table.errors)),
    )


def _predicted(table: HeadToHead, ratings: Floats) -> Floats:
    return table.span * (win_rates(ratings) - 0.5)


def _figures(
    advantages: Floats, weights: Floats, ratings: Floats, evolution: Evolution
) -> dict[str, Floats]:
    """What each of METHODS makes of a table, or of a batch of them."""
    return {
        "nash_average": np.einsum("...ij,...j->...i", advantages, weights),
        "nash_weight": weights,
        "alpha_rank": alpha_rank(advantages, evolution.alpha or 0, evolution.population),
        "rating": ELO * ratings,
    }


def _completed(table: HeadToHead, advantages: Floats, predicted: Floats) -> Floats:
    """Bring every pair up to a few battles, with predicted ones."""
    trust = np.minimum(table.battles / FEW_BATTLES, 1)
    whole: Floats = trust * advantages + (1 - trust) * predicted
    return whole


def _redrawn(
    table: HeadToHead, fit: Fit, weights: Floats, evolution: Evolution
) -> Iterator[dict[str, Floats]]:
    """The methods on noisy copies of the table, and the misfit that the noise alone makes."""
    assert table.noise
    rng, size = np.random.default_rng(0), len(weights)
    predicted = _predicted(table, fit.ratings)
    slopes = table.span / 4 - predicted**2 / table.span  # of the predictions, in the ratings
    # A pair that never met may stray from the ratings as far as those that met do.
    misfit = (table.advantages - predicted)[table.met]
    stray = math.sqrt(misfit @ misfit / max(len(misfit) - 2 * (size - 1), 1))
    draws = DRAWS if size <= LARGE else DRAWS // 4
    batch = math.ceil(draws / math.ceil(draws * size**2 / 2e5))  # keeps memory flat
    for _ in range(0, draws, batch):
        noise = table.noise(rng, batch)
        wins = (table.battles * noise).sum(2) / table.span
        doubt = math.sqrt(fit.prior) * rng.normal(size=wins.shape)
        shifts = (wins + doubt) @ fit.covariance  # one Newton step
        tables = table.advantages + noise
        if table.unmet_pairs:
            guesses = _predicted(table, fit.ratings + shifts)
            guesses += antisymmetric_noise(np.full((size, size), stray), rng, batch)
            tables = _completed(table, tables, guesses)
        mixes = np.array([quick_weights(one, weights) for one in tables])
        left = noise - slopes * (shifts[:, :, None] - shifts[:, None])
        by_chance = {"misfit": (table.battles * left**2).sum((1, 2))}
        yield _figures(tables, mixes, fit.ratings + shifts, evolution) | by_chance


def _interval(estimate: Floats, draws: Floats, limits: tuple[float, float], level: float) -> Band:
    """As far on both sides as that share of the draws are from the estimate.

    Percentiles would not do. An equilibrium picks the entrants whom noise has favoured, which
    biases the estimate, and the draws add the same bias again.
    """
    reach = np.quantile(np.abs(draws - estimate), level, axis=0, method="weibull")
    return Band(estimate, *np.clip([estimate - reach, estimate + reach], *limits))
