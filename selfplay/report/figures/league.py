"""The figures of a league: how its bound fell, and where its battles went."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from selfplay.analysis.ranking.league import LeagueRanking
from selfplay.report import style
from selfplay.report.figures.charts import heat_map
from selfplay.report.style import COLOURS, GREY, Plate, new_figure, styled


def league_plates(league: LeagueRanking) -> Iterator[Plate]:
    yield Plate(
        "bound",
        "By how much an entrant might beat the mix. The search only estimates that. Each attempt "
        "at a proof fixes a mix and starts afresh, and the last one gives the certificate.",
        partial(bound_figure, league),
    )
    yield Plate(
        "battles",
        "How often each pair met, with the best entrants first. Grey pairs never met.",
        partial(battles_figure, league),
    )


@styled()
def bound_figure(league: LeagueRanking) -> Figure:
    figure = new_figure(f"How the bound fell: {league.name}")
    axes = figure.subplots()
    battles, estimates, bounds, attempts = np.array(league.steps).T
    lines = {"the search's estimate": axes.plot(battles, estimates, ".-", color=COLOURS[1])[0]}
    for attempt in np.unique(attempts[bounds >= 0]):
        own = (attempts == attempt) & (bounds >= 0)
        [lines["proved"]] = axes.step(battles[own], bounds[own], where="post", color=COLOURS[0])
    axes.plot(battles[-1], league.bound, "o", color=COLOURS[0], clip_on=False)
    if league.within:
        lines["asked for"] = axes.axhline(league.within, color=GREY, linestyle="--", linewidth=1)
    # Linear near 0, which a clear winner's bound reaches.
    axes.set_yscale(
        "function", functions=(lambda y: np.arcsinh(y / 0.01), lambda y: 0.01 * np.sinh(y))
    )
    ticks = [0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5]
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set(
        xlabel="battles", ylabel="advantage over the mix (stretched near 0)", xlim=0, ylim=(0, 0.55)
    )
    axes.xaxis.set_major_formatter("{x:,.0f}")
    style.legend(figure, list(lines.values()), list(lines))
    return figure


def battles_figure(league: LeagueRanking) -> Figure:
    assert league.comparison
    table = league.comparison.table
    names, counts = [*table.entrants], np.where(table.met, table.battles, np.nan)
    return heat_map(
        f"Where the battles went: {league.name}", (names, names), counts, None, "battles"
    )
