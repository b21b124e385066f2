"""A strategy on equal slices of each feature, fine enough to show switches inside bins."""

from dataclasses import replace

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.games.contexts import Feature, Grid, View
from selfplay.games.policies.halfspaces.lines import line_means
from selfplay.games.solving.slices import Slices
from selfplay.games.strategy import Steps, Strategy

MOST_SLICES = 256  # along one feature
MOST_CELLS = 2304


def profile_of(strategy: Strategy, view: View) -> Floats:
    """The mean on each slice, shaped [slice…, action]. An unseen feature is one slice.

    In a finite game it is the mean in each context.
    """
    grid = view.grid
    if strategy.slices is not None:
        recorded = Slices(grid)
        return profile_of(Strategy(recorded.means_of(strategy)), replace(view, grid=recorded.grid))
    means = strategy.means.reshape(*grid.shape, -1)
    if not grid.continuous:
        return means
    count = min(MOST_SLICES, int(MOST_CELLS ** (1 / max(len(view.seen), 1))))
    edges = [feature.edges for feature in grid.features if feature.edges is not None]
    slices = [
        np.linspace(bins[0], bins[-1], 1 + (count if axis in view.seen else 1))
        for axis, bins in enumerate(edges)
    ]
    sliced = Grid(tuple(Feature("", edges=edges) for edges in slices))
    if strategy.lines is not None:
        return line_means(sliced, strategy.lines).reshape(*sliced.shape, -1)
    if strategy.steps:
        return Strategy.of_steps(sliced, strategy.steps).means.reshape(*sliced.shape, -1)
    for axis, bins in enumerate(edges):
        rows = np.moveaxis(means, axis, 0)
        resliced = Steps(axis, bins[1:-1], rows.reshape(len(rows), -1)).bin_means(slices[axis])
        means = np.moveaxis(resliced.reshape(-1, *rows.shape[1:]), 0, axis)
    return means
