"""The class that a learner competes with: on all inputs, or as it acts on a finite set."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from selfplay.agents.base import Agent, Briefing
from selfplay.agents.rules.exponential import ExponentialAgent
from selfplay.agents.weights import has_weights
from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError, unknown
from selfplay.common.quick_copies import fresh_copy
from selfplay.common.user_code import is_reference
from selfplay.games.contexts import MISSING_X, Feature, View
from selfplay.games.policies import class_of
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.halfspaces.lines import MAX_POINTS
from selfplay.games.policies.own import is_own
from selfplay.games.rows import Rows
from selfplay.live.inputs import Words

Wanted = Sequence[str | int] | None  # features by name or position; None for all


def split_features(policies: Any, features: Wanted, agent: Agent | None) -> tuple[Any, Wanted]:
    """The class, and the features that the run needs.

    If the class names features after "@", only those are loaded. But a learner that reads x sees
    every feature, whatever its class looks at.
    """
    if isinstance(features, str | int):
        features = [features]
    if not _is_name(policies) or (agent and agent.reads_x):
        return policies, features
    kind, narrowed, names = policies.strip().partition("@")
    if narrowed and features:
        raise InputError(f"{policies} names its features already. Name them in one place only.")
    return kind, [] if kind == "constant" else names.split("+") if narrowed else features


def axes_of(names: Sequence[str], wanted: Wanted) -> list[int]:
    if wanted is None:
        return list(range(len(names)))
    places = {str(axis): axis for axis in range(len(names))} | {n: i for i, n in enumerate(names)}
    for feature in wanted:
        if str(feature) not in places:
            raise unknown("feature", feature, names)
    return sorted({places[str(feature)] for feature in wanted})


def _is_name(policies: Any) -> bool:
    return isinstance(policies, str) and not is_reference(policies)


@dataclass(frozen=True, eq=False)
class Hypotheses:
    policies: Any  # as `class_of` takes it
    features: tuple[str, ...]
    actions: int
    words: tuple[Words, ...] = ()

    def _class_on(self, rows: Rows, policies: Any) -> PolicyClass:
        if is_own(policies):  # so that nothing that it keeps reaches another run
            policies = fresh_copy(policies() if isinstance(policies, type) else policies)
        return class_of(View(rows, tuple(range(len(self.features))), self.actions), policies)

    @cached_property
    def _all_inputs(self) -> Rows:
        """What a learner knows if it is told no inputs in advance: x may lie anywhere."""
        features = tuple(
            Feature(name, edges=np.array([MISSING_X, -MISSING_X])) for name in self.features
        )
        return Rows(features, np.zeros((1, len(features)), dtype=np.int64))

    @cached_property
    def on_all_inputs(self) -> PolicyClass | None:
        """None for a class that exists only on a finite set of inputs, such as a table."""
        if not _is_name(self.policies):
            return None
        policies = self._class_on(self._all_inputs, self.policies)
        open_ended = has_weights(policies) and (policies.cut_axes or not policies.view.seen)
        return policies if open_ended else None

    @cached_property
    def constant(self) -> PolicyClass:
        return self._class_on(self._all_inputs, "constant")

    @cached_property
    def on_some_inputs(self) -> PolicyClass:
        """On made-up inputs, to find out what kind of class it is."""
        if not self.features:
            return self.constant
        if (
            not _is_name(self.policies)
            and not is_own(self.policies)
            and not isinstance(self.policies, str)
        ):
            raise InputError("Listed policies need a finite set of inputs. List them as `points`.")
        x = np.arange(3.0)[:, None] ** np.arange(1, 3)[np.arange(len(self.features)) % 2]
        return self._class_on(Rows.of(x, self.features), self.policies)

    def check_points(self, count: int) -> None:
        if self.on_all_inputs and self.on_all_inputs.slanted and count > MAX_POINTS:
            raise InputError(
                f"halfspaces can split at most {MAX_POINTS:,} distinct inputs, and there are "
                f"{count:,}. Use fewer rounds, or stumps."
            )

    def on_points(self, x: Floats) -> tuple[PolicyClass, Ints]:
        """The class on the distinct rows of x, in increasing order, and each row's cell."""
        rows, cells = Rows.of(x, self.features, self.words or None).distinct()
        self.check_points(rows.size)
        if isinstance(self.policies, Sequence | np.ndarray) and np.ndim(self.policies) > 2:
            raise InputError(
                "A listed hypothesis is one row, with a label for each distinct input."
            )
        return self._class_on(rows, self.policies), cells

    def without_points(self, agent: Agent, rounds: int | None) -> PolicyClass | None:
        """The class for a learner that needs to be told no inputs in advance. None for others."""
        policies = self.on_all_inputs
        if agent.reads_x:
            return self._class_on(self._all_inputs, "tabular")  # one context, and every feature
        if policies is None or not policies.view.seen:
            return policies
        if isinstance(agent, ExponentialAgent):
            schedule = agent.schedule(Briefing(policies, rounds=rounds))
            if schedule.reset or schedule.cover:
                return policies
        return None
