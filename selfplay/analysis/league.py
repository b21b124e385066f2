"""A ranking from results that were gathered elsewhere: a chart, or a log of battles."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from selfplay.analysis import records
from selfplay.analysis.comparison import Comparison, Evolution, compare
from selfplay.analysis.head_to_head import from_battles
from selfplay.common.arrays import Ints
from selfplay.common.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from selfplay.games.logs.battles import Battles

MOST_ENTRANTS = 500
MOST_CONTEXTS = 500


class Placing(NamedTuple):
    """An entrant's figures. Intervals and `battles` are NaN if the results have no counts."""

    agent: str
    nash_weight: float
    nash_average: float  # in the results' own units: 0 at best
    alpha_rank: float
    rating: float
    low: float  # the interval of the Nash average
    high: float
    nash_rank: int
    nash_weight_low: float
    nash_weight_high: float
    alpha_rank_low: float
    alpha_rank_high: float
    rating_low: float
    rating_high: float
    battles: float
    opponents: int  # how many of the others it met


@dataclass(frozen=True, eq=False, repr=False)
class League:
    """The entrants of one table of results, ranked."""

    name: str
    comparison: Comparison
    order: tuple[int, ...]  # the comparison's entrants, best first
    ranking: tuple[Placing, ...]  # in that order: by Nash average, then by weight, then by rating
    win_rates: bool  # whether the results are those, or else scores
    contexts: Mapping[str, "League"]  # the ranking within each
    notes: tuple[str, ...]  # on how the file was read

    @property
    def battles(self) -> float:
        return sum(placing.battles for placing in self.ranking) / 2

    @property
    def cycle(self) -> list[str]:
        """The strongest cycle, in which each entrant beats the next. Empty if there is none."""
        return [self.comparison.table.entrants[entrant] for entrant in self.comparison.cycle]

    def frame(self) -> "pd.DataFrame":
        """A row for each entrant, best first."""
        import pandas as pd

        return pd.DataFrame(self.ranking)

    def to_json(self) -> dict[str, Any]:
        contexts = [{"context": name, **one._record()} for name, one in self.contexts.items()]
        whole = {"name": self.name, "notes": self.notes, **self._record(), "contexts": contexts}
        return dict(records.json_ready(whole))

    def _record(self) -> dict[str, Any]:
        table = self.comparison.table
        results = np.where(table.met, table.advantages, math.nan)
        np.fill_diagonal(results, 0)
        return {
            "ranking": [placing._asdict() for placing in self.ranking],
            "head_to_head": results[np.ix_(self.order, self.order)].tolist(),
            "battles": self.battles,
            **records.comparison_record(self.comparison),
        }

    def __repr__(self) -> str:
        first = self.ranking[0].agent
        return f"<Ranking of {len(self.ranking):,} entrants in {self.name}: {first} is first>"


def league_of(battles: "Battles", evolution: Evolution) -> League:
    for what, names, most in (
        ("entrants", battles.entrants, MOST_ENTRANTS),
        ("contexts", battles.contexts, MOST_CONTEXTS),
    ):
        if len(names) > most:
            raise InputError(
                f"{battles.name} has {len(names):,} {what}, and a ranking can have {most}. "
                "Check which columns were read, or leave out those with the fewest results."
            )
    weighty = True if battles.count is None else battles.count > 0
    rows = np.flatnonzero((battles.first != battles.second) & weighty)
    if not len(rows):
        raise InputError(f"{battles.name} has no result between two different entrants.")
    # Scores have no sure win, so the widest margin in the file stands for one.
    widest = 2 * float(np.abs(battles.result[rows] - battles.total / 2).max())
    span = max(battles.total, widest) or 1.0
    contexts = {
        name: _league(battles, own, span, evolution, f"{battles.name}, context {name}")
        for i, name in enumerate(battles.contexts)
        if len(own := rows[battles.context[rows] == i])
    }
    whole = _league(battles, rows, span, evolution, battles.name)
    return replace(whole, contexts=contexts, notes=tuple(battles.notes))


def _league(battles: "Battles", rows: Ints, span: float, evolution: Evolution, name: str) -> League:
    """Ranks the entrants that appear in these rows."""
    present, seats = np.unique([battles.first[rows], battles.second[rows]], return_inverse=True)
    first, second = seats.reshape(2, -1)
    counts = None if battles.count is None else battles.count[rows]
    names = [battles.entrants[entrant] for entrant in present]
    advantages = battles.result[rows] - battles.total / 2
    found = compare(from_battles(names, first, second, advantages, counts, span), evolution)
    # Rounded, so that equal entrants keep the file's order.
    keys = -found.rating.mean.round(6), -found.nash_weight.mean.round(6), found.nash_rank
    order = tuple(np.lexsort(np.array(keys)).tolist())
    ranking = tuple(_placing(found, entrant) for entrant in order)
    return League(name, found, order, ranking, span == battles.total, {}, ())


def _placing(comparison: Comparison, entrant: int) -> Placing:
    figures, table = comparison.figures(entrant), comparison.table
    return Placing(
        table.entrants[entrant],
        low=figures.pop("nash_average_low"),
        high=figures.pop("nash_average_high"),
        nash_rank=comparison.nash_rank[entrant],
        battles=float(table.battles[entrant].sum()) if table.noise else math.nan,
        opponents=int(table.met[entrant].sum()),
        **figures,
    )
