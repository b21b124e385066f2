"""What is judged, at the last round, against the value of an agent option."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from selfplay.analysis.sweeps import Sweep
from selfplay.report import naming
from selfplay.report.style import label, labels, legend, line_style, log_scale, new_figure, styled
from selfplay.report.words.convergence import option_value


@styled()
def sweep_figure(sweeps: Sequence[Sweep]) -> Figure:
    """Sweeps of one option on one game."""
    groups = [sweep.group for sweep in sweeps]
    figure = new_figure(naming.shared(groups))
    axes = figure.subplots()
    values = list(dict.fromkeys(value for sweep in sweeps for value in sweep.points))
    numeric = not any(isinstance(value, str) or math.isinf(value) for value in values)
    place = {value: float(value) if numeric else i for i, value in enumerate(values)}
    handles, gaps = [], []
    for i, sweep in enumerate(sweeps):
        points = [(place[v], *group.score) for v, group in sweep.points.items()]
        x, mean, low, high = np.array(sorted(points)).T
        style = line_style(i, lines=3)
        style.update(markevery=1, linestyle="-" if numeric else "")
        axes.vlines(x, low, high, color=style["color"], linewidth=1)
        handles += axes.plot(x, mean, **style)
        gaps += mean.tolist()
    if not numeric:
        shown = values[:: math.ceil(len(values) / 8)]
        axes.set_xticks([place[v] for v in shown], labels(map(option_value, shown), width=12))
    elif 0 < 10 * min(place.values()) <= max(place.values()):
        log_scale(axes.xaxis)
    if min(gaps) > 0 and max(gaps) > 3 * min(gaps):
        log_scale(axes.yaxis)
        axes.set_ylim(min(gaps) / 2, max(gaps) * 2)
    elif min(gaps) >= 0:
        axes.set_ylim(bottom=0)
    judged = label(naming.figure(sweeps[0].first, article=False), width=32)
    axes.set(xlabel=label(sweeps[0].option), ylabel=f"{judged} at the last round")
    differing = naming.varying(groups)
    legend(
        figure, handles, [naming.name(s.group, differing, naming.pairing(s.a, s.b)) for s in sweeps]
    )
    return figure
