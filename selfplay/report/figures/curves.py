"""Curves over the rounds, ours and the user's, for one group or several on one game."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from selfplay.analysis.groups import LOWER_BOUNDS, GroupSummary
from selfplay.analysis.intervals import Band
from selfplay.common import text
from selfplay.common.arrays import Floats, Ints
from selfplay.report import naming
from selfplay.report.style import (
    COLOURS,
    GREY,
    label,
    legend,
    line_style,
    log_scale,
    new_figure,
    styled,
)

MOST_LINES = 12
Line = tuple[GroupSummary, str, dict[str, Any]]  # a group, one of its curves, and a style
DASHES: list[dict[str, Any]] = [
    {},
    {"linestyle": (0, (3, 1.2)), "markerfacecolor": "white"},
    {"linestyle": (0, (5, 1, 1, 1)), "fillstyle": "left"},
]


def names_of(groups: Sequence[GroupSummary]) -> list[str]:
    differing = naming.varying([summary.group for summary in groups])
    return [naming.name(summary.group, differing) for summary in groups]


def styles_of(groups: Sequence[GroupSummary]) -> list[dict[str, Any]]:
    """Where pairings are crossed with a few settings, colour shows one and the dashes the other."""
    pairings = [(summary.group.a.name, summary.group.b.name) for summary in groups]
    settings = [naming.traits(summary.group) for summary in groups]
    hues = list(dict.fromkeys(pairings))
    kinds = [setting for i, setting in enumerate(settings) if setting not in settings[:i]]
    if not (1 < len(hues) <= len(COLOURS) and 1 < len(kinds) <= len(DASHES)):
        return [line_style(i, len(groups)) for i in range(len(groups))]
    return [
        line_style(hues.index(pairing), len(groups)) | DASHES[kinds.index(setting)]
        for pairing, setting in zip(pairings, settings, strict=True)
    ]


def title_of(groups: Sequence[GroupSummary], agents: bool = True) -> str:
    shared = naming.shared([summary.group for summary in groups])
    games = min(len(summary.members) for summary in groups)
    if games and not shared.startswith(f"{games:,} games"):
        shared += f" (mean of {games:,} games)"
    return f"{names_of(groups)[0]} on {shared}" if agents and len(groups) == 1 else shared


def title_beside_equilibrium(summary: GroupSummary) -> str:
    return title_of([summary]) + ", estimated equilibrium" * (not summary.group.solved.exact)


def rounds_axis(axes: Axes, rounds: Ints, first: float = 1, ticks: int = 8) -> None:
    log_scale(axes.xaxis, ticks)
    axes.set_xlim(max(first, rounds[0]) if len(rounds) > 1 else 1, max(rounds[-1], 2))
    axes.set_xlabel("round n")


def draw_band(axes: Axes, x: Floats | Ints, band: Band, among: int = 1, **style: Any) -> Artist:
    """A line with its band, which is fainter `among` many lines."""
    if len(x) == 1:
        style["marker"] = "o"
    axes.fill_between(
        x, band.low, band.high, color=style["color"], alpha=min(0.18, 0.4 / among), linewidth=0
    )
    return axes.plot(x, band.mean, **style)[0]


def _rounds(groups: Sequence[GroupSummary]) -> Ints:
    return max((summary.checkpoints for summary in groups), key=lambda rounds: rounds[-1])


def _at_least(groups: Sequence[GroupSummary]) -> str:
    return "" if all(summary.group.exact for summary in groups) else " (lower bound)"


@styled()
def loss_figure(groups: Sequence[GroupSummary]) -> Figure:
    solved = groups[0].group.solved
    game, last, family = solved.game, _rounds(groups)[-1], bool(groups[0].members)
    # Each game of a family has its own V. And beside a huge offset, ticks could show no difference.
    relative = family or abs(solved.value_loss) > 1e3 * game.range > 0
    origin = solved.value_loss if relative else 0.0

    def shown(loss: Any) -> Any:
        return game.in_own_sense(loss - origin)

    figure = new_figure(title_of(groups))
    axes = figure.subplots()
    # The first rounds swing across the whole range, and would flatten the rest.
    first = min(last ** (1 / 3), groups[0].checkpoints[-1]) if last >= 100 else 1
    known = solved.value_bounds if solved.exact else (solved.value_loss,)
    handles, extent = [], [shown(np.array(known))]
    for summary, curve, style in _lines(groups, "average_loss"):
        band, rounds = Band(*map(shown, summary.band(curve))), summary.checkpoints
        handles.append(draw_band(axes, rounds, band, **style))
        late = rounds >= rounds[-1] ** 0.6
        extent += [band.mean[rounds >= first], band.low[late], band.high[late]]
    if solved.certified or not solved.exact:
        handles.append(axes.axhline(shown(solved.value_loss), color="black", ls="--", lw=1))
    else:
        handles.append(axes.axhspan(*extent[0], color=GREY, alpha=0.3, linewidth=0))
    low, high = np.nanmin(np.concatenate(extent)), np.nanmax(np.concatenate(extent))
    margin = max((high - low) / 12, 1e-9 * game.range) or max(abs(low), 1) / 10
    axes.set_ylim(low - margin, high + margin)
    rounds_axis(axes, _rounds(groups), first)
    axes.set_ylabel(f"A's average {game.sense}{' minus V' if relative else ''}")
    value = "V" + " (an estimate)" * (not solved.exact) if family else naming.equation(solved)
    legend(figure, handles, [*names_of(groups), value])
    return figure


@styled()
def gap_figure(groups: Sequence[GroupSummary]) -> Figure:
    """One group has both gaps on one pair of axes; several have them side by side."""
    figure, gaps = new_figure(title_of(groups)), ("nash_gap", "latest_gap")
    names = ["average strategies", "last iterates"]
    if len(groups) == 1:
        first = figure.subplots()
        styles = {"color": COLOURS[0], "zorder": 3}, {"color": COLOURS[3], "linewidth": 1}
        handles = _log_panel(first, [(groups[0], *line) for line in zip(gaps, styles, strict=True)])
        if groups[0].judges_gap:
            names[groups[0].judges_latest] += _shade_rate(first, groups[0])
    else:
        first, second = figure.subplots(1, 2)
        for axes, gap, name in zip((first, second), gaps, names, strict=True):
            handles = _log_panel(axes, _lines(groups, gap))
            axes.set_title(name)
        names = names_of(groups)
    first.set_ylabel(f"Nash gap{_at_least(groups)}")
    if guide := _draw_guide(first, groups, "nash_gap"):
        handles, names = [*handles, guide], [*names, "slope of 1/√n"]
    legend(figure, handles, names)
    return figure


@styled()
def latest_gap_figure(groups: Sequence[GroupSummary]) -> Figure:
    figure = new_figure(title_of(groups))
    axes = figure.subplots()
    handles = _log_panel(axes, _lines(groups, "latest_gap"))
    axes.set_ylabel(f"Nash gap of the last iterates{_at_least(groups)}")
    names = names_of(groups)
    if len(groups) == 1 and groups[0].judges_latest:
        names[0] += _shade_rate(axes, groups[0])
    if guide := _draw_guide(axes, groups, "latest_gap"):
        handles, names = [*handles, guide], [*names, "slope of 1/√n"]
    legend(figure, handles, names)
    return figure


def _shade_rate(axes: Axes, summary: GroupSummary) -> str:
    """Shade the rounds of the rate's fit, and give the words for the legend."""
    if not (rate := summary.rate):
        return ""
    axes.axvspan(rate.first, rate.last, color="black", alpha=0.04, linewidth=0)
    return f" (slope {text.fixed(rate.exponent)} where shaded)"


def _draw_guide(axes: Axes, groups: Sequence[GroupSummary], gap: str) -> Artist | None:
    """1/√n, beside the later part of the curve that is most like it."""
    fits = []
    for summary in groups:
        rounds, gaps = summary.checkpoints, summary.mean(gap)
        late = (rounds >= np.sqrt(rounds[0] * float(rounds[-1]))) & (gaps > summary.zero(gap))
        if late.sum() > 1 and summary.group.solved.game.schedule is None:
            heights = np.log(gaps[late]) + np.log(rounds[late]) / 2
            fits.append((heights.std(), float(np.median(heights)), *rounds[late][[0, -1]]))
    if not fits:
        return None
    _, height, *ends = min(fits)
    return axes.plot(ends, 1.8 * np.exp(height) / np.sqrt(ends), "--", c=GREY, lw=0.9)[0]


@styled()
def measure_figure(groups: Sequence[GroupSummary], measure: str) -> Figure:
    figure = new_figure(title_of(groups))
    axes = figure.subplots()
    handles = draw_lines(axes, _lines(groups, measure))
    axes.set_ylabel(label(measure, width=40))
    legend(figure, handles, names_of(groups))
    return figure


def draw_lines(axes: Axes, lines: Sequence[Line]) -> list[Artist]:
    """On a log scale for gaps, and for what is never negative and spans a factor of 30."""
    sizes = _positive(lines)
    unsigned = not any((summary.mean(curve) < 0).any() for summary, curve, _ in lines)
    if lines[0][1] in LOWER_BOUNDS or (unsigned and len(sizes) and sizes.max() / 30 > sizes.min()):
        return _log_panel(axes, lines)
    handles = [
        draw_band(axes, summary.checkpoints, summary.band(curve), **style)
        for summary, curve, style in lines
    ]
    rounds_axis(axes, _rounds([summary for summary, *_ in lines]))
    _frame_lines(axes)
    return handles


def _frame_lines(axes: Axes) -> None:
    """The wide bands of very few seeds would flatten the lines, so they may run off the axes."""
    heights = np.concatenate([line.get_ydata() for line in axes.lines])
    heights = heights[np.isfinite(heights)]
    if len(heights) and (room := np.ptp(heights)):
        axes.set_ylim(*np.clip(axes.get_ylim(), heights.min() - room, heights.max() + room))


def _lines(groups: Sequence[GroupSummary], curve: str) -> list[Line]:
    styled_groups = zip(groups, styles_of(groups), strict=True)
    return [(summary, curve, style | {"among": len(groups)}) for summary, style in styled_groups]


def _positive(lines: Sequence[Line]) -> Floats:
    means = [(summary.mean(curve), summary.zero(curve)) for summary, curve, _ in lines]
    return np.concatenate([mean[(mean > zero) & np.isfinite(mean)] for mean, zero in means])


def _log_panel(axes: Axes, lines: Sequence[Line]) -> list[Artist]:
    """0 has no place on a log axis, so a line that falls to it leaves by the bottom."""
    sizes, handles = _positive(lines), []
    bottom = sizes.min() / 2.5 if len(sizes) else np.nan
    for summary, curve, style in lines:
        rounds, band, least = summary.checkpoints, summary.band(curve), summary.least(curve)
        if (least < band.mean).any():
            axes.plot(rounds, least.clip(bottom / 2), color=style["color"], ls=":", linewidth=1)
        shown = (np.where(band.mean <= summary.zero(curve), bottom / 3, edge) for edge in band)
        handles.append(draw_band(axes, rounds, Band(*shown), **style))
    rounds_axis(axes, _rounds([summary for summary, *_ in lines]))
    if len(sizes):
        log_scale(axes.yaxis)
        axes.set_ylim(bottom, min(float(sizes.max()) * 2, 1e308))
    else:
        axes.set_yticks([])
        axes.text(0.5, 0.5, "0 at every checkpoint", ha="center", transform=axes.transAxes)
    return handles


@styled()
def regret_figure(groups: Sequence[GroupSummary]) -> Figure:
    """Regret can be negative, so it is shown over √n: level where it grows at that rate."""
    figure = new_figure(title_of(groups))
    alone = len(groups) == 1
    panels = [figure.subplots()] * 2 if alone else list(figure.subplots(1, 2, sharey=True))
    handles, means = [], [np.zeros(1)]
    for seat, axes in enumerate(panels):
        for summary, regret, style in _lines(groups, f"regret_{'ab'[seat]}"):
            rounds = summary.checkpoints
            band = Band(*(curve / np.sqrt(rounds) for curve in summary.band(regret)))
            handles.append(draw_band(axes, rounds, band, **(line_style(seat) if alone else style)))
            means.append(band.mean[np.isfinite(band.mean)])
        axes.axhline(0, color=GREY, linewidth=0.6)
        axes.set_title("" if alone else f"player {'AB'[seat]}")
        rounds_axis(axes, _rounds(groups))
    # An agent that does not learn would flatten those that do.
    sizes = np.array([np.abs(mean).max(initial=0) for mean in means[1:]])
    scale = ""
    if not alone and 0 < (typical := np.quantile(sizes, 0.25)) < sizes.max() / 15:
        linear = 10 ** np.ceil(np.log10(typical))
        panels[0].set_yscale("symlog", linthresh=linear, linscale=2)
        panels[0].yaxis.set_major_formatter(lambda value, _: text.number(value))
        scale, (bottom, top) = "\n(log scale where shaded)", panels[0].get_ylim()
        for axes in panels:
            for span in ((linear, max(top, linear)), (min(bottom, -linear), -linear)):
                axes.axhspan(*span, color="black", alpha=0.06, linewidth=0)
            axes.set_ylim(bottom, top)
    panels[0].set_ylabel(f"total regret / √n{_at_least(groups)}{scale}")
    group = groups[0].group
    names = [f"A: {group.a.title}", f"B: {group.b.title}"] if alone else names_of(groups)
    legend(figure, handles[: len(names)], names)
    return figure
