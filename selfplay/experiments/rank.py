"""sp.rank: the methods of a tournament, for results that were gathered elsewhere."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from selfplay.analysis.ranking.comparison import Evolution
from selfplay.analysis.ranking.from_results import ranking_of
from selfplay.analysis.ranking.ranking import Ranking, Standing, checked_anchor
from selfplay.analysis.records import json_ready
from selfplay.experiments.reported import Reported
from selfplay.games.loading import load_game
from selfplay.games.logs.battles import is_list_of_sources, read_battles
from selfplay.games.tables.cells.files import is_table


@dataclass(frozen=True, eq=False, repr=False)
class Ranked(Ranking, Reported):
    """A ranking of entrants, as `sp.rank` returns it.

    Attributes:
        ranking: The standings, ordered by Nash average, then Nash weight, then rating.
            docs/reference/ranking.md lists their fields, such as `agent`, `rating` and
            `chance_best`.
        winner: The name of the entrant that is the best with a probability of 95%, or None.
        example: One row of the table in words, with the numbers of games, draws and skipped rows.
        notes: How the table was read.
        contexts: If a column is the context, a ranking like this one for each context, by name.
        cycle: The names in the strongest cycle, where each beats the next. It may be empty.
        chance_of_cycles: The posterior probability that the true results contain a cycle.
        seat_advantage: The advantage of the first seat in rating points, or None if the results
            show none.
        cluster: The column, such as a prompt, whose battles are correlated and for which the
            intervals were widened. It is None if there is no such column.
        anchor: The entrant whose rating is 0, or None.
        figures: The report's figures by name. Each look-up draws a new matplotlib Figure.

    Example:
        >>> table = sp.rank([[0.5, 0.7], [0.3, 0.5]])
        >>> first, second = (standing.agent for standing in table.ranking)
        >>> round(table.win_chance(first, second), 2)
        0.7
    """

    kind = "rank"

    @classmethod
    def of(cls, ranking: Ranking) -> "Ranked":
        parts = {name: cls.of(part) for name, part in ranking.parts.items()}
        return replace(cls(**vars(ranking)), parts=parts)

    @property
    def ranking(self) -> tuple[Standing, ...]:
        """Best first: by Nash average, then by weight, then by rating."""
        return self.standings

    @property
    def contexts(self) -> Mapping[str, Ranking]:
        """The ranking within each."""
        return self.parts

    def to_json(self) -> dict[str, Any]:
        """Collect the ranking in a form that JSON can hold.

        Returns:
            The dict that `selfplay rank --json` prints, without the report's path.
        """

        def record(ranking: Ranking) -> dict[str, Any]:
            return ranking.record() | {"battles": ranking.battles}

        contexts = [{"context": name, **record(part)} for name, part in self.parts.items()]
        read = {"name": self.name, "example": self.example, "notes": self.notes}
        whole = {**read, **record(self), "contexts": contexts}
        return dict(json_ready(whole))


def rank(
    results: Any,
    *,
    anchor: Any = None,
    alpha: float | None = None,
    population: int = 50,
    out: str | os.PathLike[str] | None = None,
    **reading: Any,
) -> Ranked:
    """Rank entrants from a table of their results against each other. Nothing is played.

    The ranking is by Nash averaging (Balduzzi and others, "Re-evaluating evaluation", 2018). If
    M[i, j] is the mean advantage of i over j in either seat, the Nash weights are the
    maximum-entropy mixture p with Mp ≤ 0, and the Nash averages are Mp. α-rank and Bradley–Terry
    ratings are given too. If the table counts battles, M is estimated by a Bayesian model, so that
    sampling noise does not decide the order.

    Args:
        results: A file or a data frame that holds a log of battles, a row for each pair, or a
            matrix of win rates or scores. It may also be a list of those, or a square array with
            NaN for each pair that never met.
        anchor: The entrant whose rating is fixed at 0. Every other rating, with its interval, is
            then the lead over that entrant. By default the ratings have a mean of 0.
        alpha: The selection intensity of α-rank. The default is 100 for win rates, and the
            equivalent in other units.
        population: The population size of α-rank.
        out: A folder for the report. By default nothing is written.
        **reading: The keywords of `sp.load_game` that say how to read a table, such as `columns`
            and `outcomes`.

    Returns:
        A `Ranked`. Check its `example`, which shows how one row was read.

    Example:
        >>> table = sp.rank([[0.5, 0.7, 0.4], [0.3, 0.5, 0.6], [0.6, 0.4, 0.5]])
        >>> [round(standing.nash_weight, 3) for standing in table.ranking]
        [0.5, 0.25, 0.25]
        >>> len(table.cycle), len(table.frame())
        (3, 3)
    """
    evolution = Evolution.of(alpha, population)
    loaded = [*map(_loaded, results)] if is_list_of_sources(results) else _loaded(results)
    battles = read_battles(loaded, **reading)
    anchor = checked_anchor(anchor, battles.entrants)
    ranking = ranking_of(battles, evolution).anchored(anchor)
    ranked = Ranked.of(replace(ranking, example=battles.example))
    if out is not None:
        ranked.write_report(out)
    return ranked


def _loaded(source: Any) -> Any:
    """A name or a file that is no table is a game's."""
    named = isinstance(source, str | os.PathLike) and not is_table(source)
    return load_game(source) if named else source
