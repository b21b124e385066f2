"""The kinds of chart that rankings use. They stay legible up to MOST_ROWS entrants."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize, SymLogNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

from selfplay.analysis.intervals import Band
from selfplay.common import text
from selfplay.common.arrays import Floats
from selfplay.report import style
from selfplay.report.style import COLOURS, GREY, MARKERS, WIDTH, labels, new_figure, styled

MOST_ROWS = 64
MOST_NUMBERED = 14  # rows of a heat map that has numbers in its cells


class Panel(NamedTuple):
    label: str
    series: Mapping[str, Band]  # by name, each with an entry for each row
    logarithmic: bool = False


def _font(rows: int) -> float:
    return 8.5 if rows <= 20 else 7 if rows <= 40 else 6


def _cut(title: str, rows: int) -> str:
    return title + f", the first {MOST_ROWS} of {rows:,}" * (rows > MOST_ROWS)


@styled()
def dot_chart(title: str, names: Sequence[str], panels: Sequence[Panel]) -> Figure:
    """A row for each name, and in each panel its figures with their intervals."""
    rows = min(len(names), MOST_ROWS)
    figure = new_figure(_cut(title, len(names)), 1.2 + rows * (0.25 if rows <= 20 else 0.135))
    every_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    handles: dict[str, Artist] = {}
    for axes, panel in zip(every_axes, panels, strict=True):
        for i, (name, band) in enumerate(panel.series.items()):
            mean, low, high = (curve[:rows] for curve in band)
            # Series that share a panel are set apart, so that their intervals do not overlap.
            places = np.arange(rows) + 0.6 * ((i + 0.5) / len(panel.series) - 0.5)
            colour = COLOURS[i % len(COLOURS)]
            axes.hlines(places, low, high, color=colour, linewidth=1.2 if rows <= 20 else 0.8)
            (dots,) = axes.plot(mean, places, MARKERS[i], color=colour, ms=_font(rows) / 2)
            if len(panel.series) > 1:
                handles[name] = dots
        axes.set_xlabel(panel.label, fontsize=8.5 if len(panels) < 4 else 7.5)
        _scale(axes, panel, len(panels))
    every_axes[0].set_yticks(range(rows), labels(names[:rows], width=34), fontsize=_font(rows))
    every_axes[0].set_ylim(rows - 0.5, -0.5)
    for axes in every_axes[1:]:
        axes.tick_params(left=False)
    if handles:
        style.legend(figure, list(handles.values()), list(handles))
    return figure


def _scale(axes: Axes, panel: Panel, among: int) -> None:
    mean, low, high = (curve[:MOST_ROWS] for curve in next(iter(panel.series.values())))
    if panel.logarithmic:
        style.log_scale(axes.xaxis, ticks=3)
        axes.set_xlim(np.nanmin(mean) / 7, np.nanmax(mean) * 7)
        return
    axes.margins(x=0.08)
    axes.locator_params(axis="x", nbins={1: 8, 2: 5, 3: 4}.get(among, 2))
    axes.axvline(0, color=GREY, linewidth=0.6, zorder=1)
    # An entrant far behind would squeeze all others together: give its number at the edge.
    behind = mean < mean.max() - 8 * (mean.max() - np.median(mean))
    left, right = np.fmin(low, mean)[~behind].min(), np.fmax(high, mean)[~behind].max()
    if len(panel.series) == 1 and behind.any() and 3 < len(mean) <= 20 and right > left:
        left, right = left - (right - left) / 2.5, right + (right - left) / 10
        axes.set_xlim(left, right)
        for place in np.flatnonzero(mean < left).tolist():
            said = f" ← {text.number(mean[place])}"
            axes.text(left, place - 0.08, said, va="bottom", fontsize=7)  # above its interval


@styled()
def heat_map(
    title: str,
    names: tuple[Sequence[str], Sequence[str]],
    values: Floats,
    errors: Floats | None,
    meaning: str,
    top: float | None = None,
) -> Figure:
    """`names` are those of the rows and the columns. A NaN is grey. Counts have no `errors`, and
    are on a log scale unless they have a `top`."""
    down, across = (labels(each[:MOST_ROWS], width=26) for each in names)
    title, rows, columns = _cut(title, max(values.shape)), len(down), len(across)
    values, errors = values[:rows, :columns], None if errors is None else errors[:rows, :columns]
    width = np.clip(2.2 + 0.6 * columns + 0.07 * max(map(len, down)), 4.2, WIDTH)
    figure = new_figure(title, min(2.4 + 0.3 * rows, max(6.5, 1.8 + 0.095 * rows)), width)
    axes, known = figure.subplots(), ~np.isnan(values)
    norm = LogNorm(1, max(values[known].max(), 10)) if errors is None else _around_0(values, errors)
    norm = Normalize(0, top) if top else norm
    edges = (np.arange(count + 1) - 0.5 for count in (columns, rows))
    mesh = axes.pcolormesh(*edges, values, cmap="Blues" if errors is None else "RdBu", norm=norm)
    if max(rows, columns) <= MOST_NUMBERED:
        mesh.set(edgecolor="white", linewidth=0.5)
        doubtful = bracketed(values, 0 if errors is None else errors)
        size = 8.5 if columns <= 6 else 7 if columns <= 10 else 5.5
        for row, column in np.argwhere(known):
            value = values[row, column]
            if errors is None:
                cell, dark = (
                    f"{value:.0f}" if value < 1e4 else f"{value / 1e3:.0f}k",
                    norm(value) > 0.6,
                )
            else:
                cell = f"({_cell(value)})" if doubtful[row, column] else _cell(value)
                dark = abs(norm(value) - 0.5) > 0.3
            colour = "white" if dark else "black"
            axes.text(column, row, cell, ha="center", va="center", c=colour, size=size)
    axes.set_yticks(range(rows), down, fontsize=_font(rows))
    slant = 40 if columns <= 20 else 90
    turned: dict[str, Any] = {
        "rotation": slant,
        "ha": "right",
        "va": "center",
        "rotation_mode": "anchor",
    }
    if (max(map(len, across)) + 2) * columns < 11 * (width - 2):  # there is room to lie flat
        turned = {}
    axes.set_xticks(range(columns), across, fontsize=min(_font(columns), 300 / columns), **turned)
    axes.set(facecolor="#bdbdbd", ylim=(rows - 0.5, -0.5))
    axes.tick_params(length=0, pad=4)
    axes.grid(False)
    axes.spines[:].set_visible(False)
    bar = figure.colorbar(mesh, label=meaning, aspect=40 if rows > 14 else 30, pad=0.02)
    if isinstance(norm, SymLogNorm):  # smaller powers of ten would crowd the 0
        least, top = norm.linthresh / 2, norm.vmax or 0
        bar.set_ticks([t for t in bar.get_ticks() if t == 0 or least <= abs(t) <= top])
    bar.minorticks_off()
    bar.ax.yaxis.set_major_formatter(lambda value, _: text.number(value))
    return figure


def bracketed(values: Floats, errors: Floats | float) -> NDArray[np.bool_]:
    """Which cells of a heat map have a number in brackets."""
    numbered = max(values.shape) <= MOST_NUMBERED
    return np.where(values == 0, False, np.abs(values) <= errors) & np.bool_(numbered)


def _around_0(values: Floats, errors: Floats) -> Normalize:
    known = ~np.isnan(values)
    sizes = np.abs(values[known])
    # The scale reaches past the errors, so that mere noise stays pale.
    top = max(sizes.max(), min(2 * np.median(np.nan_to_num(errors)[known]), 50)) or 1.0
    typical = float(np.median(sizes))
    # One weak entrant would otherwise wash out the differences among the rest.
    stretched = 0 < typical < top / 10
    return SymLogNorm(typical, vmin=-top, vmax=top) if stretched else Normalize(-top, top)


def _cell(value: float) -> str:
    """Two digits, in little room."""
    size = abs(value)
    digits = f"{size:.{0 if size >= 10 else 1 if size >= 1 else 2 if size >= 0.1 else 3}f}"
    if not 0.001 <= size < 1e4:
        digits = f"{size:.0e}".replace("e-0", "e-").replace("e+0", "e")
    return f"{'+' if value > 0 else '−'}{digits.lstrip('0')}" if size > 1e-12 else "0"


@styled()
def cycle_chart(title: str, names: Sequence[str], margins: Sequence[str]) -> Figure:
    """The names on a circle, with an arrow from each to the next, labelled by its margin."""
    figure = new_figure(title, min(2.2 + 0.2 * len(names), 6), 5)
    axes = figure.subplots()
    turns = 2 * np.pi * np.arange(len(names)) / len(names)
    spots = np.column_stack([np.sin(turns), np.cos(turns)])
    axes.plot(*spots.T, "o", color=COLOURS[0], markersize=7)
    arrow = {"arrowstyle": "-|>", "color": GREY, "shrinkA": 7, "shrinkB": 7}
    box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
    links = zip(labels(names, 22, 2), margins, spots, np.roll(spots, -1, 0), strict=True)
    for name, margin, start, end in links:
        side = "center" if abs(start[0]) < 0.1 else "left" if start[0] > 0 else "right"
        axes.text(1.14 * start[0], 1.14 * start[1], name, ha=side, va="center")
        axes.annotate("", end, start, arrowprops=arrow)
        x, y = (start + end) / 2
        axes.text(x, y, margin, ha="center", va="center", size=7.5, bbox=box)
    axes.set(xlim=(-2.2, 2.2), ylim=(spots[:, 1].min() - 0.25, 1.25), aspect="equal")
    axes.set_axis_off()
    return figure
