"""The figures of a league, and of a comparison."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from selfplay.analysis.intervals import LEVEL
from selfplay.analysis.leagues import BETTER, NOT_BETTER, Certificate, Decision, Mix
from selfplay.common.arrays import Floats
from selfplay.report import style
from selfplay.report.figures.charts import heat_map
from selfplay.report.style import COLOURS, GREY, Plate, new_figure, styled


def league_plates(league: Certificate) -> Iterator[Plate]:
    if league.mixes:
        caption = "The weight of each {} in each context. Grey is a weight of 0."
        yield Plate("mixes", caption.format("entrant"), partial(mixes_figure, league, "a"))
        if league.has_two_sides:
            draw = partial(mixes_figure, league, "b")
            yield Plate("opponent-mixes", caption.format("opponent"), draw)
    elif league.has_two_sides:
        yield Plate(
            "payoffs",
            "Each entrant's mean payoff against each opponent, less the middle of the value's "
            "interval. A number in brackets is within two standard errors of 0.",
            partial(payoffs_figure, league),
        )
    if league.steps:
        yield Plate(
            "bound",
            "By how much a rival might beat the mix. The search only estimates that. Each attempt "
            "at a proof fixes a mix, and the last one gives the certificate.",
            partial(bound_figure, league),
        )
    yield Plate(
        "battles",
        "How often each pair met, with the members of the mix first. Grey pairs never met.",
        partial(battles_figure, league),
    )


@styled()
def bound_figure(league: Certificate) -> Figure:
    figure = new_figure(f"How the bound fell: {league.name}")
    axes = figure.subplots()
    battles, estimates, bounds, attempts = np.array(league.steps, float).T
    lines = {"the search's estimate": axes.plot(battles, estimates, ".-", color=COLOURS[1])[0]}
    for attempt in np.unique(attempts[bounds >= 0]):
        during = (attempts == attempt) & (bounds >= 0)
        [lines["proved"]] = axes.step(
            battles[during], bounds[during], where="post", color=COLOURS[0]
        )
    axes.plot(battles[-1], league.bound, "o", color=COLOURS[0], clip_on=False)
    if league.within:
        lines["asked for"] = axes.axhline(league.within, color=GREY, linestyle="--", linewidth=1)
    # Linear near 0, which a clear winner's bound reaches.
    axes.set_yscale(
        "function", functions=(lambda y: np.arcsinh(y / 0.01), lambda y: 0.01 * np.sinh(y))
    )
    ticks = [0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5]
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    meaning = "half of the Nash gap" if league.has_two_sides else "advantage over the mix"
    axes.set(xlabel="battles", ylabel=f"{meaning} (stretched near 0)", xlim=0, ylim=(0, 0.55))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    style.legend(figure, list(lines.values()), list(lines))
    return figure


def battles_figure(league: Certificate) -> Figure:
    names, counts = _axes(league), _totals(league, 1)
    counts = counts if league.has_two_sides else counts + counts.T
    counts[counts == 0] = np.nan
    return heat_map(f"Where the battles went: {league.name}", names, counts, None, "battles")


def payoffs_figure(league: Certificate) -> Figure:
    (worst, best), value = league.results, (league.value_low + league.value_high) / 2
    leads, counts = league.log["payoff"].to_numpy() - value, _totals(league, 1)
    counts[counts == 0] = np.nan
    means = _totals(league, leads) / counts
    # With four more battles of the greatest variance, or a few equal results would seem certain.
    scatter = _totals(league, leads**2) - counts * means**2 + (best - worst) ** 2
    errors = 2 * np.sqrt(scatter) / counts
    title = f"Entrants against opponents: {league.name}"
    return heat_map(title, _axes(league), means, errors, "payoff less the value")


def mixes_figure(league: Certificate, side: str) -> Figure:
    def percents(mix: Mix) -> list[float]:
        weights = {str(member): 100 * weight for member, weight in mix.items()}
        return [weights.get(name, np.nan) for name in names]

    mixes, mean = (league.mixes, league.mix)
    if side == "b":
        mixes, mean = league.opponent_mixes, league.opponent_mix
    names, title = [*map(str, mean)], "The mix" if side == "a" else "The opponents' mix"
    weights = np.array([*map(percents, mixes.values())])
    title, contexts = f"{title} in each context: {league.name}", [*map(str, mixes)]
    return heat_map(title, (contexts, names), weights, None, "weight in %", top=100)


def _axes(league: Certificate) -> tuple[list[str], list[str]]:
    sides = league.sides
    return sides["a"], sides.get("b", sides["a"])


def _totals(league: Certificate, values: Floats | float) -> Floats:
    """[first seat, second seat]: the sum of the battles' values."""
    axes = dict(zip("ab", _axes(league), strict=True))
    cells = (league.log[seat].map({n: i for i, n in enumerate(axes[seat])}) for seat in axes)
    totals = np.zeros([*map(len, axes.values())])
    np.add.at(totals, tuple(cell.to_numpy(int) for cell in cells), values)
    return totals


def evidence_plate(decision: Decision) -> Plate:
    return Plate(
        "evidence",
        "The test martingale for each verdict. The first to reach the dashed line decides. One for "
        "a wrong verdict reaches it with a probability of at most 5%, however long the test runs.",
        partial(evidence_figure, decision),
    )


@styled()
def evidence_figure(decision: Decision) -> Figure:
    figure = new_figure(f"The evidence: {decision.name}")
    axes, (battles, *capitals) = figure.subplots(), np.array(decision.steps).T
    lines = {
        f"for {verdict}": axes.plot(battles, np.exp(capital), color=colour)[0]
        for verdict, capital, colour in zip((BETTER, NOT_BETTER), capitals, COLOURS, strict=False)
    }
    lines["enough"] = axes.axhline(1 / (1 - LEVEL), color=GREY, linestyle="--", linewidth=1)
    ticks = [0.05, 0.2, 1, 5, 20]
    axes.set(xlabel="battles", ylabel="evidence (e-value)", xlim=0, yscale="log", ylim=(0.02, 50))
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    axes.xaxis.set_major_formatter("{x:,.0f}")
    style.legend(figure, list(lines.values()), list(lines))
    return figure
