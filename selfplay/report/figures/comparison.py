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
    for summary in comparison.ranked:
        by_algorithm.setdefault(_algorithm(comparison, summary), summary)
    crowded = len(comparison.ranked) > MOST_LINES and len(by_algorithm) > 1
    return [*by_algorithm.values()][:MOST_LINES] if crowded else comparison.ranked[:MOST_LINES]


def _algorithm(comparison: Comparison, summary: GroupSummary) -> tuple[str, ...]:
    return tuple(agent.algorithm for agent in comparison.agents_of(summary))


@styled()
def comparison_figure(comparisons: Sequence[Comparison]) -> Figure:
    """A panel for each combination of settings."""
    leaders = [comparison.best for comparison in comparisons]
    shown = list(map(drawn_of, comparisons))
    columns = {4: 2}.get(len(comparisons), min(len(comparisons), 3))
    rows = math.ceil(len(comparisons) / columns)
    figure = new_figure(title_of(leaders, agents=False), height=3.3 if rows == 1 else 5.2)
    differing = naming.varying([leader.group for leader in leaders])
    names = _line_names(comparisons, shown)
    entered = (summary for comparison in comparisons for summary in comparison.entered)
    order = list(dict.fromkeys(names[summary] for summary in entered if summary in names))
    handles: dict[str, Artist] = {}
    for place, (comparison, drawn) in enumerate(zip(comparisons, shown, strict=True)):
        axes, best = figure.add_subplot(rows, columns, place + 1), comparison.best
        styles = (line_style(order.index(names[summary]), len(order)) for summary in drawn)
        lines = [
            (summary, best.judged, style | {"among": len(drawn), "zorder": 2 + (summary is best)})
            for summary, style in zip(drawn, styles, strict=True)
        ]
        for summary, handle in zip(drawn, draw_lines(axes, lines), strict=True):
            handles.setdefault(names[summary], handle)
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
    names = {
        summary: contender(comparison, summary) for comparison, drawn in panels for summary in drawn
    }
    algorithms = {
        summary: " v ".join(_algorithm(c, summary)) for c, drawn in panels for summary in drawn
    }
    for algorithm in set(algorithms.values()):
        variants = [summary for summary in names if algorithms[summary] == algorithm]
        once_a_panel = all(len(set(variants) & set(drawn)) <= 1 for drawn in shown)
        if once_a_panel and len({names[summary] for summary in variants}) > 1:
            names |= dict.fromkeys(variants, algorithm)
    return names
