"""A ranking from results that were gathered elsewhere: a chart, or a log of battles."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from selfplay.analysis.ranking.comparison import Comparison, Evolution, compare
from selfplay.analysis.ranking.head_to_head import from_battles
from selfplay.analysis.ranking.ranking import Ranking, Standing
from selfplay.common.arrays import Ints
from selfplay.common.errors import InputError

if TYPE_CHECKING:
    from selfplay.games.logs.battles import Battles

MOST_ENTRANTS = 500
MOST_CONTEXTS = 500


def ranking_of(battles: "Battles", evolution: Evolution) -> Ranking:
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
        name: _ranking(battles, own, span, evolution, f"{battles.name}, context {name}")
        for i, name in enumerate(battles.contexts)
        if len(own := rows[battles.context[rows] == i])
    }
    whole = _ranking(battles, rows, span, evolution, battles.name)
    return replace(whole, parts=contexts, notes=tuple(battles.notes))


def _ranking(
    battles: "Battles", rows: Ints, span: float, evolution: Evolution, name: str
) -> Ranking:
    """Ranks the entrants that appear in these rows."""
    present, seats = np.unique([battles.first[rows], battles.second[rows]], return_inverse=True)
    first, second = seats.reshape(2, -1)
    counts = None if battles.count is None else battles.count[rows]
    names = [battles.entrants[entrant] for entrant in present]
    advantages = battles.result[rows] - battles.total / 2
    found = compare(from_battles(names, first, second, advantages, counts, span), evolution)
    # Rounded, so that equal entrants keep the file's order.
    ratings, weights = (found.bands[key].mean.round(6) for key in ("rating", "nash_weight"))
    found = found.in_order(np.lexsort(np.array([-ratings, -weights, found.nash_rank])).tolist())
    standings = tuple(_standing(found, entrant) for entrant in range(len(names)))
    return Ranking(standings, found, "win rate" if span == battles.total else "score", name=name)


def _standing(comparison: Comparison, entrant: int) -> Standing:
    table, rank = comparison.table, comparison.nash_rank[entrant]
    return Standing(
        table.entrants[entrant],
        *comparison.bands["nash_average"].at(entrant),
        rank=rank,
        worst_rank=rank,
        battles=float(table.battles[entrant].sum()) if table.noise else math.nan,
        opponents=int(table.met[entrant].sum()),
        **comparison.figures(entrant),
    )
