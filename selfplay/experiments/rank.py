"""sp.rank: the methods of a tournament, for results that were gathered elsewhere."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from selfplay.analysis.ranking.comparison import Evolution
from selfplay.analysis.ranking.from_results import ranking_of
from selfplay.analysis.ranking.ranking import Ranking, Standing, checked_anchor
from selfplay.analysis.records import json_ready
from selfplay.common.errors import InputError
from selfplay.common.progress import progress_bar
from selfplay.experiments.publishing import publish
from selfplay.games.loading import load_game
from selfplay.games.logs.battles import is_list_of_sources, read_battles
from selfplay.games.tables.cells.files import is_table
from selfplay.report import write_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from selfplay.report.figures import Figures


@dataclass(frozen=True, eq=False, repr=False)
class Ranked(Ranking):
    """What `rank` gives: a Ranking that can also draw itself and write its report."""

    kind: ClassVar[str] = "rank"  # which names its reports' folders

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
        def record(ranking: Ranking) -> dict[str, Any]:
            return ranking.record() | {"battles": ranking.battles}

        contexts = [{"context": name, **record(part)} for name, part in self.parts.items()]
        read = {"name": self.name, "example": self.example, "notes": self.notes}
        whole = {**read, **record(self), "contexts": contexts}
        return dict(json_ready(whole))

    @property
    def figures(self) -> "Figures":
        """The report's figures by name. Each look-up draws a new matplotlib Figure."""
        from selfplay.report.figures import figures_of

        return figures_of(self)

    def plot(self, name: str | None = None) -> "Figure":
        """One of `figures`: by default the first."""
        return self.figures.plot(name)

    def write_report(self, out: str | os.PathLike[str] = "results") -> Path:
        """Put report.html, the figures and the tables in `out`. Return the page's path."""
        folder = Path(out).expanduser()
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
        with progress_bar("figures") as watcher:
            return publish(partial(write_report, self), folder, self.kind, watcher)

    def _repr_html_(self) -> str:
        from selfplay.report.brief import brief_of

        return brief_of(self).html(self.figures.html())


def rank(
    results: Any,
    *,
    anchor: Any = None,
    alpha: float | None = None,
    population: int = 50,
    out: str | os.PathLike[str] | None = None,
    **reading: Any,
) -> Ranked:
    """Rank entrants by their results against each other, with both seats pooled.

    With M[i, j] the mean advantage of i over j, the Nash weights are the most even mix p that
    nobody beats, Mp ≤ 0, and the Nash averages are Mp (Balduzzi and others, "Re-evaluating
    evaluation", 2018). α-rank and Bradley and Terry's ratings come with them. Where
    battles are counted, M is what a model expects, so that luck does not decide the order.

    results: a file or a data frame that holds a chart, a row for each pair or a log of battles;
        a list of those; or a square matrix with NaN for a pair that never met.
    anchor: the entrant to rate 0, so that each rating and its interval is the lead over it.
    alpha, population: α-rank's strength of selection (100 for win rates) and population size.
    out: a folder for the report. Without one, nothing is written.

    It also takes the keywords of `load_game` on reading a table, such as `columns` and
    `outcomes`. `example` then shows one row in words, as it was read.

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
