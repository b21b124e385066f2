"""A claim's figure: what was measured, beside its bounds."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from selfplay.claims.base import Plot
from selfplay.report.style import COLOURS, MARKERS, legend, log_scale, new_figure, styled

_DASHES = ("--", ":", "-.")
_MOST_MARKED = 12  # points on a line


@styled()
def claim_figure(title: str, plots: Sequence[Plot]) -> Figure:
    figure = new_figure(title, height=2.5)
    styles: dict[str, dict[str, Any]] = {}  # a name looks the same in every plot
    colours, dashes = itertools.cycle(zip(COLOURS, MARKERS, strict=False)), itertools.cycle(_DASHES)
    handles = {}
    for place, plot in enumerate(plots, 1):
        axes = figure.add_subplot(1, len(plots), place)
        for line in plot.lines:
            if line.name not in styles and line.is_bound:
                styles[line.name] = {"color": "black", "linestyle": next(dashes), "linewidth": 1}
            elif line.name not in styles:
                colour, marker = next(colours)
                few = np.size(line.x) <= _MOST_MARKED
                styles[line.name] = {"color": colour, "marker": marker if few else None}
            (handles[line.name],) = axes.plot(line.x, line.y, **styles[line.name])
        axes.set(title=plot.title, xlabel=plot.x_label, ylabel=plot.y_label * (place == 1))
        for axis, logarithmic in ((axes.xaxis, plot.log_x), (axes.yaxis, plot.log_y)):
            if logarithmic:
                log_scale(axis)
    if handles:
        legend(figure, list(handles.values()), list(handles))
    return figure
