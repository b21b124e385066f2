"""A ranking, of a tournament's agents or of the entrants in a table of results."""

import math
from collections import namedtuple
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from selfplay.analysis.intervals import LEVEL
from selfplay.analysis.ranking.comparison import Comparison
from selfplay.analysis.ranking.contests import FINISHED
from selfplay.analysis.ranking.methods import METHODS, Method
from selfplay.common.errors import unknown
from selfplay.store.records import Group

if TYPE_CHECKING:
    import pandas as pd

# Each column, with what stands there if the results do not give it.
_OF_ALL: dict[str, Any] = {
    "agent": "",
    "score": math.nan,  # what orders the ranking: the advantage over V, or else the Nash average
    "low": math.nan,  # its interval
    "high": math.nan,
    "place_low": math.nan,  # the best and the worst place that the results allow, at 95%
    "place_high": math.nan,
    "chance_best": math.nan,
    "nash_rank": 1,
    **dict.fromkeys((column for method in METHODS for column in method.columns), math.nan),
}
_OF_TOURNAMENTS: dict[str, Any] = {
    "rank": 1,  # one more than the number of agents that are measurably better
    "worst_rank": 1,  # the number of agents that are not measurably worse
    "tied_with": (),
    "self_play_gap": math.nan,  # as a share of the range, over games
    "status": FINISHED,
    "reason": "",  # why it did not finish
}
_OF_RESULTS: dict[str, Any] = {"battles": math.nan, "opponents": 0}  # how many others it met
_COLUMNS = _OF_ALL | _OF_TOURNAMENTS | _OF_RESULTS

if TYPE_CHECKING:
    Standing = Any
else:
    Standing = namedtuple("Standing", _COLUMNS, defaults=_COLUMNS.values())


def checked_anchor(anchor: Any, entrants: Sequence[str]) -> str | None:
    if anchor is not None and str(anchor) not in entrants:
        raise unknown("anchor", anchor, entrants)
    return None if anchor is None else str(anchor)


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """Agents that finished have no standing until they have a whole seed."""

    standings: tuple[Standing, ...]  # best first, and then those that did not finish
    comparison: Comparison | None  # of those that finished, in the same order, if there are two
    unit: Literal["range", "win rate", "score"]  # of which an advantage is a share, or in which
    parts: Mapping[str, "Ranking"] = field(default_factory=dict)  # by game, or by context
    # Of a tournament: its groups, and the seeds with every match finished. No other counts.
    groups: tuple[Group, ...] = ()
    seeds: tuple[int, ...] = ()
    # Of a table of results: its name, and how it was read.
    name: str = ""
    notes: tuple[str, ...] = ()
    example: str = ""  # one row in words, by which a ranking that is upside down shows at once
    seat: str = ""  # the first seat's column
    anchor: str | None = None  # the entrant whose rating is 0. Without one, the ratings' mean is 0

    @property
    def finishers(self) -> tuple[Standing, ...]:
        return tuple(standing for standing in self.standings if standing.status == FINISHED)

    @property
    def dropouts(self) -> tuple[Standing, ...]:
        """The agents that failed. None of their matches count, to avoid survivorship bias."""
        return self.standings[len(self.finishers) :]

    @property
    def games(self) -> list[str]:
        """A family counts as one."""
        return list(
            dict.fromkeys(group.solved.family or group.solved.name for group in self.groups)
        )

    @property
    def planned_seeds(self) -> int:
        return len({seed for group in self.groups for seed in group.seeds})

    @property
    def battles(self) -> float:
        return float(sum(standing.battles for standing in self.standings) / 2)

    @property
    def methods(self) -> tuple[Method, ...]:
        """Those that its report shows."""
        return METHODS

    @property
    def cycle(self) -> list[str]:
        """The strongest cycle, in which each entrant beats the next. Empty if there is none."""
        return [self.standings[i].agent for i in self.comparison.cycle] if self.comparison else []

    @property
    def winner(self) -> str | None:
        """The best entrant, if that is 95% sure."""
        if not self.comparison or not self.comparison.table.has_errors:
            return None
        first = self.standings[0]
        sure = not first.tied_with if self.groups else first.chance_best >= LEVEL
        return str(first.agent) if sure else None

    @property
    def chance_of_cycles(self) -> float:
        """That no order has each entrant beat all that follow. It needs counted battles."""
        return self.comparison.chance_of_cycles if self.comparison else math.nan

    @property
    def seat_advantage(self) -> float | None:
        """What the first seat is worth in rating points, if the results show that it matters."""
        return self.comparison.seat_advantage if self.comparison else None

    @property
    def cluster(self) -> str | None:
        """The column by which the battles were clustered, which widened the intervals."""
        return self.comparison.cluster if self.comparison else None

    def win_chance(self, a: str, b: str) -> float:
        """Predict the result of one entrant against another, with no advantage from the seat.

        Args:
            a, b: The two entrants' names.

        Returns:
            The expected result of a, from 0 to 1. A draw counts as half a win.
        """
        names = self.comparison.table.entrants if self.comparison else ()
        for name in (a, b):
            if str(name) not in names:
                raise unknown("entrant", name, names)
        assert self.comparison
        table = self.comparison.table
        return float(0.5 + table.expected[names.index(str(a)), names.index(str(b))] / table.span)

    def anchored(self, name: str | None) -> Self:
        """The same ranking, with each rating and its interval as the lead over this entrant."""
        if name is None:
            return self
        parts = {key: part.anchored(name) for key, part in self.parts.items()}
        if not self.comparison:
            return replace(self, parts=parts, anchor=name)
        comparison = self.comparison.anchored(name)
        rated = (
            standing._replace(**comparison.figures(i)) for i, standing in enumerate(self.finishers)
        )
        standings = (*rated, *self.dropouts)
        return replace(self, standings=standings, comparison=comparison, parts=parts, anchor=name)

    def rows(self) -> list[dict[str, Any]]:
        """The standings, with the columns that this kind of ranking has."""
        columns = _OF_ALL | (_OF_TOURNAMENTS if self.groups else _OF_RESULTS)
        return [{name: getattr(standing, name) for name in columns} for standing in self.standings]

    def frame(self) -> "pd.DataFrame":
        """Tabulate the standings.

        Returns:
            A data frame with a row for each entrant, best first.
        """
        import pandas as pd

        return pd.DataFrame(self.rows())

    def record(self) -> dict[str, Any]:
        """The standings, and what holds for the table as a whole."""
        if not (comparison := self.comparison):
            return {"ranking": self.rows(), "winner": None, "head_to_head": []}
        table = comparison.table
        known = table.met | np.eye(len(table.met), dtype=bool)
        return {
            "ranking": self.rows(),
            "winner": self.winner,
            "chance_of_cycles": self.chance_of_cycles,
            "anchor": self.anchor,
            "seat_advantage": self.seat_advantage,
            "cluster": self.cluster,
            "head_to_head": np.where(known, table.advantages, math.nan).tolist(),
            "unexplained": comparison.unexplained,
            "unexplained_by_chance": comparison.unexplained_by_chance,
            "cyclic_triples": comparison.cyclic_triples,
            "cycle": self.cycle,
            "ratings_have_prior": comparison.with_prior,
            "unmet_pairs": table.unmet_pairs,
            "alpha": comparison.evolution.alpha,
            "population_size": comparison.evolution.population,
        }

    def __repr__(self) -> str:
        first = f": {self.winner} is the best" if self.winner else ""
        where = self.name or ", ".join(self.games)
        return f"<Ranking of {len(self.standings):,} entrants in {where}{first}>"
