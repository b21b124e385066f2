"""A decision tree, and the splits that it may use."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay.common.arrays import Floats, Ints
from selfplay.games.contexts import Contexts
from selfplay.games.policies.wording import action_name, below, cut_before


class Split(NamedTuple):
    """The question whether a feature is below a value or, if `equal`, is that value."""

    axis: int
    value: float
    equal: bool = False

    def holds(self, x: Floats) -> NDArray[np.bool_]:
        """A missing value is below every value."""
        column = x[:, self.axis]
        return np.asarray(column == self.value if self.equal else ~(column >= self.value))

    def describe(self, contexts: Contexts) -> str:
        feature = contexts.features[self.axis]
        if self.equal:
            return f"{feature.name} is {feature.labels[int(self.value)]}"
        return below(feature, self.value)


class Leaf(NamedTuple):
    action: int

    def act(self, x: Floats) -> Ints:
        return np.full(len(x), self.action)

    def describe(self, contexts: Contexts, actions: tuple[str, ...]) -> str:
        return f"always {action_name(actions[self.action])}"


class Branch(NamedTuple):
    split: Split
    yes: "Tree"
    no: "Tree"

    def act(self, x: Floats) -> Ints:
        return np.where(self.split.holds(x), self.yes.act(x), self.no.act(x))

    def describe(self, contexts: Contexts, actions: tuple[str, ...]) -> str:
        yes, no = (
            action_name(actions[side.action])
            if isinstance(side, Leaf)
            else side.describe(contexts, actions)
            for side in (self.yes, self.no)
        )
        yes = yes if isinstance(self.yes, Leaf) else f"({yes})"
        return f"if {self.split.describe(contexts)} then {yes}, else {no}"


Tree = Leaf | Branch


def splits_of(contexts: Contexts, axis: int, cuts: int) -> list[Split]:
    """What a tree may ask about one feature. Whether it is missing comes first."""
    feature = contexts.features[axis]
    if_missing = (
        [Split(axis, cut_before(feature, 1))] if feature.has_missing and len(feature) > 1 else []
    )
    counts = np.bincount(contexts.ranks(axis))[feature.has_missing :]
    if not feature.ordered:
        commonest = np.sort(np.argsort(-counts, kind="stable")[: cuts + 1])
        return if_missing + [Split(axis, code, equal=True) for code in commonest.tolist()]
    ranks = np.arange(1, len(counts))
    if len(ranks) > cuts:
        quantiles = counts.sum() * np.arange(1, cuts + 1) / (cuts + 1)
        ranks = np.unique(np.minimum(counts.cumsum().searchsorted(quantiles) + 1, len(ranks)))
    return if_missing + [
        Split(axis, cut_before(feature, rank + feature.has_missing)) for rank in ranks.tolist()
    ]
