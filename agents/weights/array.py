"""Exponential weights stored explicitly, with one number for each action or policy."""

from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.choices import Choices, by_action, strategy_of, to_shares
from selfplay.agents.weights.base import Weights, with_actions
from selfplay.common.arrays import Floats
from selfplay.games.contexts import View
from selfplay.games.strategy import Strategy
from selfplay.kernels import inline, struct
from selfplay.kernels.maths import SMALL, Bits, choose, exp, small_exp, total, weigh

# Weights only shrink. A row is rebuilt from its totals when its mass falls below FADED, long
# before a weight that was held at FLOOR could matter. The floor keeps out slow subnormal numbers.
FADED = 1e-50
FLOOR = 1e-200


@inline
def _charge(totals: Floats, weights: Floats, losses: Floats, rate: float, size: int) -> None:
    """Add the losses, and multiply each weight by exp(−rate · loss).

    `size` (0, 1 or 2) says how large the exponents can be, and so which approximation of exp is
    accurate enough.
    """
    for action in range(len(weights)):
        loss = losses[action]
        if size == 0:
            factor = small_exp(-rate * loss)
        elif size == 1:
            factor = small_exp(-rate / 8 * loss)
            for _ in range(3):
                factor *= factor
        else:
            factor = exp(-rate * loss)
        totals[action] += loss
        weights[action] = max(weights[action] * factor, FLOOR)


@struct
class WeightArray(NamedTuple):
    choices: Any
    rate: float
    totals: Floats  # [row, choice], like the next four
    weights: Floats
    tally: Floats
    frequencies: Floats
    latest: Floats
    explored: Floats  # [action]: the weight of play without a policy, if choices are policies
    factors: Floats  # [action], scratch

    def rebuild_row(self, row: int) -> None:
        weigh(self.totals[row], self.rate, self.weights[row])

    def mass_of(self, row: int) -> float:
        mass = total(self.weights[row])
        if mass < FADED:
            self.rebuild_row(row)
            mass = total(self.weights[row])
        return mass

    def act(self, cell: int, x: Floats, bits: Bits, weight: float) -> Any:
        row = self.choices.row_of(cell)
        choice = choose(self.weights[row], self.mass_of(row), bits)
        self.tally[row, choice] += weight
        return self.choices.action_of(choice, cell, x)

    def mix(self, cell: int, x: Floats, out: Floats) -> None:
        row = self.choices.row_of(cell)
        by_action(self.choices, cell, x, self.weights[row], 1 / self.mass_of(row), out)

    def count_mix(self, cell: int, weight: float) -> None:
        row = self.choices.row_of(cell)
        scale = weight / self.mass_of(row)
        for choice in range(self.tally.shape[1]):
            self.tally[row, choice] += scale * self.weights[row, choice]

    def count_action(self, cell: int, action: int, weight: float) -> None:
        if self.choices.is_direct():
            self.tally[self.choices.row_of(cell), action] += weight
        else:
            self.explored[action] += weight

    def add(self, cell: int, x: Floats, losses: Floats, most: float) -> None:
        row = self.choices.row_of(cell)
        totals, weights = self.totals[row], self.weights[row]
        if not self.choices.is_direct():
            for action in range(len(losses)):
                self.factors[action] = exp(-self.rate * losses[action])
            for choice in range(len(weights)):
                action = self.choices.action_of(choice, cell, x)
                totals[choice] += losses[action]
                weights[choice] = max(weights[choice] * self.factors[action], FLOOR)
        elif self.rate * most <= SMALL:  # each branch is a loop of its own, so that it vectorises
            _charge(totals, weights, losses, self.rate, 0)
        elif self.rate * most <= 8 * SMALL:
            _charge(totals, weights, losses, self.rate, 1)
        else:
            _charge(totals, weights, losses, self.rate, 2)
        if most == np.inf:  # a negative loss raises a weight, which could overflow
            self.rebuild_row(row)

    def add_one(self, cell: int, x: Floats, action: int, loss: float) -> None:
        row = self.choices.row_of(cell)
        totals, weights = self.totals[row], self.weights[row]
        step = self.rate * loss
        factor = small_exp(-step) if step <= SMALL else exp(-step)
        if self.choices.is_direct():
            totals[action] += loss
            weights[action] = max(weights[action] * factor, FLOOR)
        else:
            for choice in range(len(weights)):
                taken = self.choices.action_of(choice, cell, x) == action
                totals[choice] += loss if taken else 0.0
                weights[choice] = max(weights[choice] * (factor if taken else 1.0), FLOOR)
        if loss < 0:
            self.rebuild_row(row)

    def prepare(self) -> None:
        for row in range(len(self.weights)):
            self.rebuild_row(row)

    def publish(self) -> None:
        to_shares(self.tally, self.frequencies)
        for row in range(len(self.weights)):
            self.mass_of(row)
        to_shares(self.weights, self.latest)


def new_array(choices: Choices, shape: tuple[int, int], actions: int) -> WeightArray:
    totals, weights, tally, frequencies, latest = np.zeros((5, *shape))
    return WeightArray(
        choices, 0.0, totals, weights, tally, frequencies, latest, *np.zeros((2, actions))
    )


class ArrayWeights(Weights):
    """Weights whose `begin_epoch` makes or changes `array`."""

    array: WeightArray
    view: View

    def at_rate(self, rate: float) -> WeightArray:
        return self.array._replace(rate=rate)

    def frequencies(self) -> Strategy:
        array = self.array
        drawn = strategy_of(array.choices, self.view, array.frequencies)
        return with_actions(drawn, array.explored / (array.explored.sum() + array.tally.sum()))

    def latest(self) -> Strategy:
        return strategy_of(self.array.choices, self.view, self.array.latest)
