"""The pool of the oracle learners, for inputs that are not known in advance.

Its policies are functions of x. The array has one cell, in which the caller writes each policy's
action at the current input. The oracle is asked about a bounded sample of the past inputs.
"""

import pickle
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.base import Briefing
from selfplay.agents.choices import Lookup
from selfplay.agents.weights.array import new_array
from selfplay.agents.weights.pool import ANSWERS, PoolTuning, PoolWeights
from selfplay.common.arrays import Floats, Ints
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.trees.tree import Branch, Leaf
from selfplay.games.strategy import Policy
from selfplay.kernels import struct
from selfplay.kernels.maths import copy, natural

KEPT_ROWS = 4096
LONGEST_EPOCH = 2048


@struct
class RowLosses(NamedTuple):
    """Inputs with the sums of their losses. Each round adds a row."""

    x: Floats  # [row, feature]
    sums: Floats  # [row, action]
    filled: Ints  # one number

    def note(self, cell: int, x: Floats, losses: Floats) -> None:
        copy(x, self.x[natural(self.filled[0])])
        copy(losses, self.sums[natural(self.filled[0])])
        self.filled[0] += 1


class OpenPool(PoolWeights):
    def __init__(
        self, briefing: Briefing, tuning: PoolTuning, class_on: Callable[[Floats], PolicyClass]
    ) -> None:
        """`class_on` gives the class on contexts that begin with these inputs."""
        super().__init__(briefing, tuning, explores=True)
        self._class_on, actions, room = class_on, self.view.actions, KEPT_ROWS + LONGEST_EPOCH
        x = np.zeros((room, len(self.view.grid.features)))
        self.memory = RowLosses(x, np.zeros((room, actions)), np.zeros(1, np.int64))
        lookup = Lookup(np.zeros((1, tuning.size), np.int64))
        self.array = new_array(lookup, (1, tuning.size), actions)
        self.array.totals[:] = np.inf
        self.members: list[Policy] = [Leaf(0)] * tuning.size  # by slot

    def seat(self, policies: Sequence[Policy], totals: Floats) -> None:
        """Start with these, or with as many of the first as there is room for."""
        for policy, total in list(zip(policies, totals, strict=True))[: self.tuning.size]:
            self.array.totals[0, self._slot_for(policy)] = total

    def remember(self, x: Floats, sums: Floats) -> None:
        """In place of all earlier rows. Too many are thinned, which keeps each sum's mean.

        That is the priority sampling of Duffield, Lund and Thorup (2007).
        """
        x, places = np.unique(x, axis=0, return_inverse=True)
        np.add.at(merged := np.zeros((len(x), sums.shape[1])), places, sums)
        if len(x) > KEPT_ROWS:
            stakes = np.ptp(merged, axis=1)
            priorities = stakes / (1 - self.rng.random(len(x)))
            order = np.argsort(-priorities, kind="stable")
            kept, threshold = order[:KEPT_ROWS], priorities[order[KEPT_ROWS]]
            scales = np.maximum(threshold / stakes[kept].clip(1e-300), 1)
            x, merged = x[kept], merged[kept] * scales[:, None]
        self.memory.x[: len(x)], self.memory.sums[: len(x)] = x, merged
        self.memory.filled[0] = len(x)

    def next_epoch(self, played: int) -> int:
        return min(super().next_epoch(played), played + LONGEST_EPOCH)

    def begin_epoch(self, played: int) -> float:
        self.played, self.answers, (x, sums, filled) = played, [], self.memory
        if filled[0]:
            self.remember(x[: filled[0]], sums[: filled[0]])
            policies = self._class_on(x[: filled[0]])
            costs = np.zeros((policies.view.grid.size, self.view.actions))
            costs[: filled[0]] = sums[: filled[0]]
            found = [*policies.responses(costs.copy())[:ANSWERS]]
            found.append(policies.responses(self._perturbed(costs))[0])
            self.answers = [
                response.policy or policies.explain(response.actions) for response in found
            ]
            sums *= (played / self.next_epoch(played)) ** self.tuning.forget
        return float(np.log(self.tuning.size))

    def _slot_for(self, policy: Any) -> int:
        key, totals = _key_of(policy), self.array.totals[0]
        if key not in self.slots:
            slot = int(totals.argmax())
            self.slots = {
                other: other_slot for other, other_slot in self.slots.items() if other_slot != slot
            }
            self.slots[key], self.members[slot], totals[slot] = slot, policy, np.inf
        return self.slots[key]


def _key_of(policy: Any) -> Any:
    """Equal for two answers that are the same rule. Fitted models hardly ever are."""
    if isinstance(policy, Leaf | Branch):
        return policy
    is_plain = all(isinstance(part, int | np.ndarray) for part in policy)
    return pickle.dumps(policy) if is_plain else object()
