"""A mix of policies in words."""

from typing import NamedTuple

import numpy as np

from selfplay.common.arrays import Ints
from selfplay.common.text import percent
from selfplay.games.contexts import Contexts, View
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.halfspaces.lines import Line
from selfplay.games.policies.linear import Scores
from selfplay.games.policies.own import Fitted, OwnPolicy
from selfplay.games.policies.piecewise import Piecewise
from selfplay.games.policies.wording import action_name, shares_text
from selfplay.games.strategy import LineMix, Play, Policy

_AT_MIDDLES = ", with each feature at the middle of its bin"
_FEW = 6  # switches that are spelt out


class Rule(NamedTuple):
    """One policy of a mix in words, with the probability that it is followed."""

    weight: float
    text: str

    def __str__(self) -> str:
        return f"{percent(self.weight)}: {self.text}"


def policies_of(policy_class: PolicyClass, play: Play) -> list[Policy | None]:
    """Each policy of the mix as a function of x, or None if it is known on the cells alone."""
    if play.mix is None:
        return []
    if isinstance(play.mix, LineMix):
        return [Line(play.mix.axes, line) for line in play.mix.lines]
    fitted = play.fitted or [None] * len(play.mix.weights)
    return [
        policy or policy_class.explain(actions)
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
        fitted = (isinstance(policy, Scores | Fitted | OwnPolicy) for policy in policies)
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
