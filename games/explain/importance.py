"""How much each feature matters to a strategy."""

import math

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.games.contexts import Contexts, View
from selfplay.games.strategy import Play, Policy

DRAWS = 20_000  # for each feature's importance, whose standard error is then under 0.004
_MOST_ENTRIES = 400_000_000  # draws × features², so more than 140 features get fewer draws
_BATCH_ENTRIES = 2_000_000


def importance_of(
    view: View, play: Play, policies: list[Policy | None], probs: Floats
) -> dict[int, float]:
    """The permutation importance of each feature that the player sees.

    That is the probability that the action changes when that feature alone is taken from another
    context. It is estimated by sampling, with a fixed seed.
    """
    grid, rng = view.grid, np.random.default_rng(0)
    if not view.seen:
        return {}
    draws = min(DRAWS, _MOST_ENTRIES // len(grid.features) ** 2 + 100)
    functions = [policy for policy in policies if policy is not None]
    has_policies = play.mix is not None and len(functions) == len(play.mix.weights)
    if has_policies or grid.size**2 > draws:
        cells, weights = rng.choice(grid.size, (2, draws), p=probs), np.full(draws, 1 / draws)
    else:  # every pair of contexts
        cells, weights = np.indices((grid.size,) * 2).reshape(2, -1), np.outer(probs, probs).ravel()
    if play.mix is not None and has_policies:
        drawn = rng.choice(len(functions), draws, p=play.mix.weights)
        x = _drawn_x(grid, cells, rng)
        changes = sum(
            _changes(functions[i], view.seen, *x[:, drawn == i]) for i in np.unique(drawn).tolist()
        )
        chances = np.divide(changes, draws)
    elif view.signal_count == math.prod(len(feature) for feature in view.contexts.features):
        chances = _table_changes(view, play.means, cells) @ weights
    else:
        return {}  # a table on rows says nothing of the inputs between them
    return dict(zip(view.seen, chances.tolist(), strict=True))


def _drawn_x(grid: Contexts, cells: Ints, rng: np.random.Generator) -> Floats:
    """The x of each cell, and anywhere in it if it is a bin."""
    x = grid.values[cells]
    for axis, feature in enumerate(grid.features):
        if feature.edges is not None:
            bins = grid.levels[cells, axis]
            x[..., axis] = rng.uniform(feature.edges[bins], feature.edges[bins + 1])
    return x


def _changes(policy: Policy, seen: tuple[int, ...], x: Floats, donors: Floats) -> Ints:
    """How many of the points change action, for each feature that is taken from their donors."""
    before, counts = policy.act(x), []
    # Each call takes many features at once, since a model's `predict` is slow to start.
    step = max(1, _BATCH_ENTRIES // x.size)
    for axes in (list(seen[i : i + step]) for i in range(0, len(seen), step)):
        swapped = np.repeat(x[None], len(axes), axis=0)
        swapped[np.arange(len(axes)), :, axes] = donors.T[axes]
        after = policy.act(swapped.reshape(-1, x.shape[1])).reshape(len(axes), -1)
        counts.append((after != before).sum(1))
    return np.concatenate(counts)


def _table_changes(view: View, means: Floats, cells: Ints) -> Floats:
    """The total variation distance between a tabular strategy's two action distributions.

    That is the least probability with which two samples can differ. It is shaped [feature, pair of
    cells].
    """
    levels = view.contexts.levels
    table = np.empty((*(levels.max(0) + 1), view.actions))
    table[tuple(levels.T)] = means[view.first_cells]
    originals, donors = levels[view.signals[cells]]
    chances = []
    for axis in range(len(view.seen)):
        swapped = np.where(np.arange(len(view.seen)) == axis, donors, originals)
        chances.append(np.abs(table[tuple(swapped.T)] - table[tuple(originals.T)]).sum(1) / 2)
    return np.array(chances)
