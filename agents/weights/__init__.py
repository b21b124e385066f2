"""Exponential weights over a policy class.

Each update multiplies a policy's weight by a factor that depends only on its action at x. So a
struct of weights needs a learner's `act`, `mix`, `count_mix`, `prepare` and `publish`, and:

    add(cell, x, losses, most)         charge each action its loss, which lies in [0, most]
    add_one(cell, x, action, loss)     charge one action a loss of any size
    count_action(cell, action, weight) count an action that was played without a policy
"""

from selfplay.agents.weights.base import Schedule, Weights
from selfplay.agents.weights.listed import LineWeights, ListedWeights
from selfplay.agents.weights.ordered import OrderedWeights
from selfplay.agents.weights.tabular import TabularWeights
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.listed import Listed
from selfplay.games.policies.piecewise import Piecewise
from selfplay.games.policies.tabular import Tabular

__all__ = ["Schedule", "Weights", "weights_for"]


def weights_for(policies: PolicyClass, schedule: Schedule) -> Weights:
    if isinstance(policies, Tabular):
        return TabularWeights(policies, schedule)
    if isinstance(policies, Piecewise):
        return OrderedWeights(policies, schedule)
    if isinstance(policies, Listed):
        return ListedWeights(policies, schedule)
    return LineWeights(policies, schedule)
