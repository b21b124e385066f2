"""A ranking from results that were gathered elsewhere: a chart, or a log of battles."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from selfplay.analysis.ranking.beliefs import from_battles, from_chart
from selfplay.analysis.ranking.comparison import Comparison, Evolution, compare
from selfplay.analysis.ranking.dispersion import Results
from selfplay.analysis.ranking.ranking import Ranking, Standing
from selfplay.common.arrays import Ints
from selfplay.common.errors import InputError

if TYPE_CHECKING:
    from selfplay.games.logs.battles import Battles

MOST_ENTRANTS = 2000
MOST_CONTEXTS = 500


def ranking_of(battles: "Battles", evolution: Evolution) -> Ranking:
    for what, names, most in (
        ("entrants", battles.entrants, MOST_ENTRANTS),
        ("contexts", battles.contexts, MOST_CONTEXTS),
    ):
        if len(names) > most:
            raise InputError(
                f"{battles.name} has {len(names):,} {what}, and a ranking can have {most:,}. "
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
        name: _ranking(battles, context_rows, span, evolution, f"{battles.name}, context {name}")
        for i, name in enumerate(battles.contexts)
        if len(context_rows := rows[battles.context[rows] == i])
    }
    whole = _ranking(battles, rows, span, evolution, battles.name)
    return replace(whole, parts=contexts, notes=tuple(battles.notes))


def _ranking(
    battles: "Battles", rows: Ints, span: float, evolution: Evolution, name: str
) -> Ranking:
    """Ranks the entrants that appear in these rows."""
    present, seats = np.unique([battles.first[rows], battles.second[rows]], return_inverse=True)
    first, second = seats.reshape(2, -1)
    names = [battles.entrants[entrant] for entrant in present]
    rates = 0.5 + (battles.result[rows] - battles.total / 2) / span
    if battles.count is None:
        belief = from_chart(names, Results(first, second, rates, np.ones(len(rows))), span)
    else:
        counts = battles.count[rows]
        # A mean of several battles hides their spread, so all but its draws count as sure results.
        draws = 0 if battles.draws is None else battles.draws[rows]
        between = float(np.where(counts == 1, rates * (1 - rates), draws / 4).sum())
        clusters = {column: codes[rows] for column, codes in battles.clusters.items()}
        results = Results(
            first, second, rates, counts, between, bool(battles.seat), clusters, battles.clustered
        )
        belief = from_battles(names, results, span)
    found = compare(belief, evolution)
    # Rounded, so that equal entrants keep the file's order.
    ratings, weights = (found.bands[key].mean.round(6) for key in ("rating", "nash_weight"))
    found = found.in_order(np.lexsort(np.array([-ratings, -weights, found.nash_rank])).tolist())
    standings = tuple(_standing(found, entrant) for entrant in range(len(names)))
    unit: Literal["win rate", "score"] = "win rate" if span == battles.total else "score"
    return Ranking(standings, found, unit, name=name, seat=battles.seat)


def _standing(comparison: Comparison, entrant: int) -> Standing:
    table, rank = comparison.table, comparison.nash_rank[entrant]
    low, high = comparison.places[entrant].tolist()
    places = (int(min(low, entrant + 1)), int(max(high, entrant + 1))) if low > 0 else (low, high)
    return Standing(
        table.entrants[entrant],
        *comparison.bands["nash_average"].at(entrant),
        *places,
        float(comparison.chance_best[entrant]),
        rank=rank,
        worst_rank=rank,
        battles=float(table.battles[entrant].sum()) if table.has_errors else math.nan,
        opponents=int(table.met[entrant].sum()),
        **comparison.figures(entrant),
    )
