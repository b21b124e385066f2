"""Learners that keep a point of the simplex for each row of their choices.

Their rule is a struct with two methods:

    propose(row, out)                  write the row's current strategy, and change nothing
    observe(row, strategy, losses, t)  learn each choice's loss, after playing `strategy` in round t
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.base import Agent, Briefing, Cost
from selfplay.agents.choices import (
    Actions,
    Choices,
    all_choices,
    by_action,
    shape_of,
    strategy_of,
    to_shares,
)
from selfplay.agents.learner import Learner, Observation
from selfplay.common.arrays import Floats
from selfplay.games.contexts import View
from selfplay.games.strategy import Strategy
from selfplay.kernels import Scratch, struct
from selfplay.kernels.calls import vector_at
from selfplay.kernels.maths import Bits, choose, fill, total


@struct
class RowPlayer(NamedTuple):
    rule: Any
    choices: Any
    estimates: bool  # whether the rule gets importance-weighted losses
    played: Scratch[Floats]  # [row, choice]: the strategy that was last played
    tally: Floats
    frequencies: Floats
    latest: Floats
    charges: Scratch[Floats]  # [choice]: the losses of this round so far
    scratch: Scratch[Floats]  # [choice]
    probabilities: Scratch[Floats]  # [action]

    def act(self, seen: Observation, bits: Bits, weight: float) -> Any:
        row = self.choices.row_of(seen.cell)
        played = self.played[row]
        self.rule.propose(row, played)
        choice = choose(played, total(played), bits)
        self.tally[row, choice] += weight
        return self.choices.action_of(choice, seen.cell, seen.x)

    def play_mix(self, seen: Observation, weight: float, out: Floats) -> None:
        row = self.choices.row_of(seen.cell)
        played, tally = self.played[row], self.tally[row]
        self.rule.propose(row, played)
        for choice in range(len(tally)):
            tally[choice] += weight * played[choice]
        by_action(self.choices, seen.cell, seen.x, played, 1.0, out)

    def mix(self, seen: Observation, out: Floats) -> None:
        self.rule.propose(self.choices.row_of(seen.cell), self.scratch)
        by_action(self.choices, seen.cell, seen.x, self.scratch, 1.0, out)

    def learn(self, seen: Observation) -> None:
        cell, x, row = seen.cell, seen.x, self.choices.row_of(seen.cell)
        played, charges = self.played[row], self.charges
        if self.estimates:
            by_action(self.choices, cell, x, played, 1.0, self.probabilities)
            estimate = seen.loss / self.probabilities[seen.action]
            for choice in range(len(charges)):
                taken = self.choices.action_of(choice, cell, x) == seen.action
                charges[choice] = estimate if taken else 0.0
        elif self.choices.is_direct():
            charges = vector_at(seen.losses.ctypes.data, len(charges))  # of a known length
        else:  # under exact feedback a policy's loss is summed over the signals
            for choice in range(len(charges)):
                charges[choice] += seen.losses[self.choices.action_of(choice, cell, x)]
            if not seen.final:
                return
        self.rule.observe(row, played, charges, seen.t)
        if not self.choices.is_direct():
            fill(charges, 0.0)

    def prepare(self) -> None:
        pass

    def publish(self) -> None:
        to_shares(self.tally, self.frequencies)
        for row in range(len(self.latest)):
            self.rule.propose(row, self.latest[row])


class SimplexLearner(Learner):
    def __init__(self, rule: Any, choices: Choices, view: View, estimates: bool = False) -> None:
        shape = shape_of(choices, view)
        self.view, self.light = view, isinstance(choices, Actions)
        played, tally, frequencies, latest = np.zeros((4, *shape))
        charges, scratch = np.zeros((2, shape[1]))
        tables = played, tally, frequencies, latest
        self.player = RowPlayer(
            rule, choices, estimates, *tables, charges, scratch, np.zeros(view.actions)
        )

    def advance(self, played: int) -> None:
        if not played:
            self.install(self.player)

    @property
    def choices(self) -> Any:
        return self.player.choices

    def frequencies(self) -> Strategy:
        return strategy_of(self.player.choices, self.view, self.player.frequencies)

    def latest(self) -> Strategy:
        return strategy_of(self.player.choices, self.view, self.player.latest)


@dataclass(frozen=True)
class SimplexAgent(Agent):
    """Runs its rule in each context for a tabular class, and over the listed policies otherwise."""

    takes_initial = True
    takes_explore = True

    @property
    def lane_kind(self) -> str:
        return self.family

    @abstractmethod
    def rule(self, start: Floats, briefing: Briefing) -> Any:
        """The struct whose first strategies are `start`, shaped [row, choice]. It may keep them."""

    def cost(self, briefing: Briefing) -> Cost:
        return choices_cost(briefing)

    def learner(self, briefing: Briefing) -> Learner:
        choices, view = all_choices(briefing.policies), briefing.policies.view
        shape = shape_of(choices, view)
        start = (
            np.full(shape, 1 / shape[1]) if briefing.initial is None else briefing.initial.copy()
        )
        estimates = self.needs == "bandit" and not briefing.estimated
        return SimplexLearner(self.rule(start, briefing), choices, view, estimates)


def choices_cost(briefing: Briefing) -> Cost:
    policies = briefing.policies
    if policies.per_signal:
        return Cost(memory=56 * policies.view.signal_count * policies.view.actions)
    policies.check_listable()
    listed_steps = policies.count * (briefing.rounds or 0)
    if briefing.feedback == "exact":
        listed_steps *= policies.view.signal_count
    return Cost(24 * policies.count * policies.view.grid.size, listed_steps)
