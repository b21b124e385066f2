"""Compute best responses with the policy class's oracle, for classes that cannot be enumerated.

The oracle is Python code, so the compiled match loop pauses before every round to call it.
"""

from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.learner import Learner, Observation
from selfplay.agents.responders.probes import Probes
from selfplay.common.arrays import Floats, Ints
from selfplay.games.policies.base import PolicyClass
from selfplay.games.strategy import Strategy
from selfplay.kernels import struct
from selfplay.kernels.maths import Bits, fill


@struct
class OnePolicy(NamedTuple):
    """The compiled part: it plays the current best response, and measures the opponent."""

    probes: Probes
    actions: Ints  # [cell]
    weight: Floats  # one number: the weight of this policy's rounds in the average strategy
    costs: Floats  # [cell, action]: probability × loss against the opponent, as of `publish`

    def act(self, seen: Observation, bits: Bits, weight: float) -> Any:
        self.weight[0] += weight
        return self.actions[seen.cell]

    def play_mix(self, seen: Observation, weight: float, out: Floats) -> None:
        self.weight[0] += weight
        self.mix(seen, out)

    def mix(self, seen: Observation, out: Floats) -> None:
        fill(out, 0.0)
        out[self.actions[seen.cell]] = 1.0

    def learn(self, seen: Observation) -> None:
        self.probes.moves[0] += 1

    def prepare(self) -> None:
        pass

    def publish(self) -> None:
        """Compute each action's cost in each cell, against the opponent's current strategy."""
        for cell in range(len(self.costs)):
            fill(self.costs[cell], 0.0)
            for probe in range(self.probes.per_cell()):
                self.probes.read(cell, probe)
                for action in range(self.costs.shape[1]):
                    self.costs[cell, action] += self.probes.costs[action]


class OracleResponder(Learner):
    responds = True

    def __init__(self, policies: PolicyClass, probes: Probes) -> None:
        cells, self.policies = policies.view.grid.size, policies
        # `past` has the weighted action counts of all policies before the current one.
        self.past, costs = np.zeros((2, cells, policies.view.actions))
        self.current = OnePolicy(probes, np.zeros(cells, dtype=np.int64), np.zeros(1), costs)

    def advance(self, played: int) -> None:
        """Add the last policy's play to the counts, and replace it with a new best response."""
        self.past = self._action_counts()
        if not played:
            self.install(self.current)
        if self.current.probes.opponent.addresses.all():  # another responder may not have started
            self.publish()
        self.current.actions[:], self.current.weight[0] = self._best_response(), 0

    def next_pause(self, played: int) -> int:
        return played + 1

    def _best_response(self) -> Ints:
        return self.policies.best_response(self.current.costs.copy())

    def _one_hot(self, actions: Ints) -> Floats:
        return np.equal.outer(actions, np.arange(self.past.shape[1])).astype(np.float64)

    def _action_counts(self) -> Floats:
        counts: Floats = self.past + self.current.weight * self._one_hot(self.current.actions)
        return counts

    def frequencies(self) -> Strategy:
        counts = self._action_counts()
        return Strategy(counts / counts[0].sum())

    def latest(self) -> Strategy:
        return Strategy(self._one_hot(self._best_response()))
