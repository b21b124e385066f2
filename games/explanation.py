"""A strategy for people: its policies in words, and how much each feature matters to it."""

import math
from typing import NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.common.text import percent
from selfplay.games.contexts import Contexts, View
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.halfspaces.lines import Line
from selfplay.games.policies.linear import Scores
from selfplay.games.policies.own import Fitted
from selfplay.games.policies.piecewise import Piecewise
from selfplay.games.strategy import LineMix, Play, Policy
from selfplay.games.wording import action_name, shares_text

DRAWS = 20_000  # for each feature's importance, whose standard error is then under 0.004
_MOST_ENTRIES = 400_000_000  # draws × features², so more than 140 features get fewer draws
_BATCH_ENTRIES = 2_000_000
_AT_MIDDLES = ", with each feature at the middle of its bin"
_FEW = 6  # switches that are spelt out


class Rule(NamedTuple):
    """One policy of a mix in words, with the probability that it is followed."""

    weight: float
    text: str

    def __str__(self) -> str:
        return f"{percent(self.weight)}: {self.text}"


def policies_of(own: PolicyClass, play: Play) -> list[Policy | None]:
    """Each policy of the mix as a function of x, or None if it is known on the cells alone."""
    if play.mix is None:
        return []
    if isinstance(play.mix, LineMix):
        return [Line(play.mix.axes, line) for line in play.mix.lines]
    fitted = play.fitted or [None] * len(play.mix.weights)
    return [
        policy or own.explain(actions)
        for policy, actions in zip(fitted, play.mix.policies, strict=True)
    ]


def rules_of(
    view: View, play: Play, policies: list[Policy | None], names: tuple[str, ...]
) -> tuple[Rule, ...]:
    """The mix in words, with the heaviest policy first. `names` are those of the actions."""
    if play.mix is None:
        return ()
    table = np.asarray(play.mix[0])
    texts = [
        policy.describe(view.grid, names) if policy else _table_text(view, table[i], names)
        for i, policy in enumerate(policies)
    ]
    if view.grid.continuous:  # a fitted model gives a whole bin the action at its middle
        fitted = (isinstance(policy, Scores | Fitted) for policy in policies)
        texts = [
            text + _AT_MIDDLES * (is_fitted and not text.startswith("always"))
            for text, is_fitted in zip(texts, fitted, strict=True)
        ]
    rules = map(Rule, play.mix.weights.tolist(), texts)
    return tuple(sorted(rules, key=lambda rule: -rule.weight))


def _table_text(view: View, actions: Ints, names: tuple[str, ...]) -> str:
    """A policy that is known on the cells alone, in as much detail as fits a line."""
    seen, taken = view.contexts, actions[view.first_cells]
    if len(view.seen) == 1 and np.count_nonzero(np.diff(taken[seen.ranks(0).argsort()])) <= _FEW:
        return Piecewise("", view, view.seen, _FEW).explain(actions).describe(view.grid, names)
    if seen.size > 2 * _FEW or not np.ptp(taken):
        return shares_text(actions, names)
    return "; ".join(
        f"{action_name(names[action])} in "
        + " or ".join(
            f"({_whole_label(seen, i)})" for i in np.flatnonzero(taken == action).tolist()
        )
        for action in np.unique(taken)
    )


def _whole_label(contexts: Contexts, cell: int) -> str:
    levels = zip(contexts.features, contexts.levels[cell].tolist(), strict=True)
    return ", ".join(feature.label(level) for feature, level in levels)


def importance_of(
    view: View, play: Play, policies: list[Policy | None], probs: Floats
) -> dict[int, float]:
    """For each seen feature, the chance that the action changes when that feature alone is taken
    from another context. It is estimated from draws that are the same every time."""
    grid, rng = view.grid, np.random.default_rng(0)
    if not view.seen:
        return {}
    draws = min(DRAWS, _MOST_ENTRIES // len(grid.features) ** 2 + 100)
    cells = rng.choice(grid.size, (2, draws), p=probs)
    functions = [policy for policy in policies if policy is not None]
    if play.mix is not None and len(functions) == len(play.mix.weights):
        drawn = rng.choice(len(functions), draws, p=play.mix.weights)
        x = _drawn_x(grid, cells, rng)
        changes = sum(
            _changes(functions[i], view.seen, *x[:, drawn == i]) for i in np.unique(drawn).tolist()
        )
        chances = np.divide(changes, draws)
    elif view.signal_count == math.prod(len(feature) for feature in view.contexts.features):
        chances = _table_changes(view, play.means, cells)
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
    """A table's chance is the least that two draws can differ: their total variation distance."""
    levels = view.contexts.levels
    table = np.empty((*(levels.max(0) + 1), view.actions))
    table[tuple(levels.T)] = means[view.first_cells]
    own, donors = levels[view.signals[cells]]
    chances = []
    for axis in range(len(view.seen)):
        swapped = np.where(np.arange(len(view.seen)) == axis, donors, own)
        chances.append(np.abs(table[tuple(swapped.T)] - table[tuple(own.T)]).sum(1).mean() / 2)
    return np.array(chances)
