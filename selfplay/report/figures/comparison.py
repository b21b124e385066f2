"""What is judged, over the rounds, with a line for each agent."""

import math
from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.figure import Figure

from selfplay.analysis.comparisons import Comparison
from selfplay.analysis.groups import GroupSummary
from selfplay.report import naming
from selfplay.report.figures.curves import MOST_LINES, draw_lines, title_of
from selfplay.report.style import label, legend, line_style, new_figure, styled
from selfplay.report.words.comparisons import contender

MOST_PANELS = 6


def drawn_of(comparison: Comparison) -> list[GroupSummary]:
    """Best first. If there are too many, each algorithm is drawn with only its best options."""
    by_algorithm: dict[tuple[str, ...], GroupSummary] = {}
    for one in comparison.ranked:
        by_algorithm.setdefault(_algorithm(comparison, one), one)
    crowded = len(comparison.ranked) > MOST_LINES and len(by_algorithm) > 1
    return [*by_algorithm.values()][:MOST_LINES] if crowded else comparison.ranked[:MOST_LINES]


def _algorithm(comparison: Comparison, summary: GroupSummary) -> tuple[str, ...]:
    return tuple(agent.algorithm for agent in comparison.agents_of(summary))


@styled()
def comparison_figure(comparisons: Sequence[Comparison]) -> Figure:
    """A panel for each combination of settings."""
    leaders, shown = [one.best for one in comparisons], list(map(drawn_of, comparisons))
    columns = {4: 2}.get(len(comparisons), min(len(comparisons), 3))
    rows = math.ceil(len(comparisons) / columns)
    figure = new_figure(title_of(leaders, agents=False), height=3.3 if rows == 1 else 5.2)
    differing = naming.varying([leader.group for leader in leaders])
    names = _line_names(comparisons, shown)
    entered = (one for comparison in comparisons for one in comparison.entered)
    order = list(dict.fromkeys(names[one] for one in entered if one in names))
    handles: dict[str, Artist] = {}
    for place, (comparison, drawn) in enumerate(zip(comparisons, shown, strict=True)):
        axes, best = figure.add_subplot(rows, columns, place + 1), comparison.best
        styles = (line_style(order.index(names[one]), len(order)) for one in drawn)
        lines = [
            (one, best.judged, style | {"among": len(drawn), "zorder": 2 + (one is best)})
            for one, style in zip(drawn, styles, strict=True)
        ]
        for one, handle in zip(drawn, draw_lines(axes, lines), strict=True):
            handles.setdefault(names[one], handle)
        axes.set_title(label(naming.name(best.group, differing, ""), 96 // columns, lines=2))
        if place % columns == 0:
            share = " / range" * comparison.in_shares
            axes.set_ylabel(label(naming.figure(best, article=False) + share, width=44))
    if len({axes.get_yscale() for axes in figure.axes}) == 1:
        bottoms, tops = zip(*(axes.get_ylim() for axes in figure.axes), strict=True)
        for axes in figure.axes:
            axes.set_ylim(min(bottoms), max(tops))
    legend(figure, [*handles.values()], [*handles])
    return figure


def _line_names(
    comparisons: Sequence[Comparison], shown: Sequence[Sequence[GroupSummary]]
) -> dict[GroupSummary, str]:
    """An agent whose options differ from panel to panel, as after tuning, keeps one colour."""
    panels = list(zip(comparisons, shown, strict=True))
    names = {one: contender(comparison, one) for comparison, drawn in panels for one in drawn}
    algorithms = {one: " v ".join(_algorithm(c, one)) for c, drawn in panels for one in drawn}
    for algorithm in set(algorithms.values()):
        own = [one for one in names if algorithms[one] == algorithm]
        once_a_panel = all(len(set(own) & set(drawn)) <= 1 for drawn in shown)
        if once_a_panel and len({names[one] for one in own}) > 1:
            names |= dict.fromkeys(own, algorithm)
    return names
