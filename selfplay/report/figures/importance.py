"""Which features matter to an equilibrium."""

import numpy as np
from matplotlib.figure import Figure

from selfplay.report import naming
from selfplay.report.style import COLOURS, labels, legend, new_figure, styled
from selfplay.store.records import SolvedGame

MOST_FEATURES = 15


@styled()
def importance_figure(solved: SolvedGame) -> Figure:
    names = [feature.name for feature in solved.game.grid.features]
    chances = np.array(
        [[by_feature.get(name, 0.0) for name in names] for by_feature in solved.importance]
    )
    used = np.count_nonzero(chances.sum(0))
    order = np.argsort(-chances.sum(0), kind="stable")[: min(used, MOST_FEATURES)]
    title = f"{solved.name}, {naming.classes(solved)} policies"
    title += f", {len(order)} of {len(names):,} features" * (len(order) < len(names))
    figure = new_figure(title + ", estimated" * (not solved.exact), 1 + 0.26 * len(order))
    axes, places = figure.subplots(), np.arange(len(order))
    seats = [seat for seat in range(2) if solved.importance[seat]]
    bars = [
        axes.barh(places + 0.4 * seat - 0.2, 100 * chances[seat, order], 0.38, color=COLOURS[seat])
        for seat in seats
    ]
    axes.set_yticks(places, labels((names[feature] for feature in order), width=30))
    axes.set(xlabel="probability that the action changes (%)", ylim=(len(order) - 0.5, -0.5))
    axes.grid(False, axis="y")
    legend(figure, [each[0] for each in bars], [f"player {'AB'[seat]}" for seat in seats])
    return figure
