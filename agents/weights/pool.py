"""Exponential weights on a small pool of policies, refreshed by the best-response oracle."""

import math
from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.base import Briefing, Cost
from selfplay.agents.choices import Lookup
from selfplay.agents.weights.array import ArrayWeights, WeightArray, new_array
from selfplay.agents.weights.past import CellLosses
from selfplay.common.arrays import Floats, Ints
from selfplay.games.strategy import Strategy

ANSWERS = 4  # at most, from one call: trees give the best one for several first questions
NOISE = 0.1  # times √t: in each action's total loss, when the question is asked again


class PoolTuning(NamedTuple):
    size: int
    every: float  # after t rounds, an epoch lasts every·√t rounds
    forget: float  # the oracle counts a loss from round s with the weight (s/t)^forget
    share: float  # each answer gets at least share/√t of the weight


class PoolWeights(ArrayWeights):
    """Each policy of the pool has a *slot*. An empty slot has an infinite total loss."""

    def __init__(self, briefing: Briefing, tuning: PoolTuning, explores: bool) -> None:
        self.policies, self.view = briefing.policies, briefing.policies.view
        self.tuning, self.explores = tuning, explores
        signals = self.view.signal_count if briefing.feedback == "exact" else 1
        self.updates = (briefing.rounds or 0) * signals
        self.rng = np.random.default_rng(briefing.seed)
        self.dtype = np.min_scalar_type(self.view.actions - 1)
        self.slots: dict[Any, int] = {}  # of each policy, by its actions

    def cost(self) -> Cost:
        per_cell = self.tuning.size * (2 * self.dtype.itemsize + 1) + 32 * self.view.actions
        return Cost(per_cell * self.view.grid.size, self.tuning.size * self.updates)

    def next_epoch(self, played: int) -> int:
        return played + max(math.ceil(self.tuning.every * math.sqrt(played)), 1)

    def begin_epoch(self, played: int) -> float:
        self.played = played
        if not played:
            self._start()
            self.answers: list[Any] = []
        else:
            sums = self.memory.sums
            answers = [answer.actions for answer in self.policies.responses(sums.copy())[:ANSWERS]]
            self.answers = [*answers, self.policies.best_response(self._perturbed(sums))]
            sums *= (played / self.next_epoch(played)) ** self.tuning.forget
        return math.log(self.tuning.size)

    def _start(self) -> None:
        cells, actions, size = self.view.grid.size, self.view.actions, self.tuning.size
        self.memory = CellLosses(np.zeros((cells, actions)))
        self.array = new_array(Lookup(np.zeros((cells, size), self.dtype)), (1, size), actions)
        self.array.totals[:] = np.inf
        self.departed = np.zeros((cells, actions))  # the play of policies that have left
        # A bandit learns nothing of an action that no policy takes, so it starts with one for each.
        for favourite in range(min(actions, size)) if self.explores else [None]:
            costs = np.zeros((cells, actions))
            if favourite is not None:
                costs[:, np.arange(actions) != favourite] = 1
            self.array.totals[0, self._slot_for(self.policies.best_response(costs))] = 0

    def _perturbed(self, sums: Floats) -> Floats:
        """Add noise to the losses that the oracle is given.

        An oracle that always breaks ties the same way moves through similar policies one per call,
        and an opponent can stay one step ahead of it. Noise lets it jump.
        """
        seen = sums.any(1)
        rows, actions = max(int(seen.sum()), 1), self.view.actions
        shared = self.rng.normal(size=actions) / rows
        separate = self.rng.normal(size=(int(seen.sum()), actions)) / math.sqrt(rows)
        perturbed = sums.copy()
        perturbed[seen] += NOISE * math.sqrt(self.played) * (shared + separate)
        return perturbed

    def at_rate(self, rate: float) -> WeightArray:
        """Set the new policies' total losses, which depend on the rate, to give each its share."""
        for answer in reversed(self.answers):
            slot, totals = self._slot_for(answer), self.array.totals[0]
            share = min(self.tuning.share / math.sqrt(self.played), 0.5)
            others = np.delete(totals, slot)
            if (best := others.min()) < np.inf:
                weight = np.exp(rate * (best - others)).sum() * share / (1 - share)
                totals[slot] = min(totals[slot], best - math.log(weight) / rate)
        return super().at_rate(rate)

    def _slot_for(self, policy: Ints) -> int:
        """The slot for a policy. A new policy replaces the one with the least weight."""
        key, array = policy.astype(self.dtype).tobytes(), self.array
        if key not in self.slots:
            slot = int(array.totals[0].argmax())
            leaving = array.choices.actions[:, slot]
            if array.totals[0, slot] < np.inf:
                del self.slots[leaving.tobytes()]
            self.departed[np.arange(len(policy)), leaving] += array.tally[0, slot]
            leaving[:], array.tally[0, slot], array.totals[0, slot] = policy, 0, np.inf
            self.slots[key] = slot
        return self.slots[key]

    def _means(self, weights: Floats) -> Floats:
        """The weight on each action in each cell, without a float for each cell and slot."""
        taken = (self.array.choices.actions == action for action in range(self.view.actions))
        return np.stack([np.einsum("cs,s->c", indicator, weights) for indicator in taken], axis=1)

    def frequencies(self) -> Strategy:
        played = self.departed + self._means(self.array.tally[0])
        return Strategy(played / played.sum(1, keepdims=True))

    def latest(self) -> Strategy:
        return Strategy(self._means(self.array.latest[0]))
