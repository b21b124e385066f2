"""Forecast the opponent in many ways, follow the forecasts that work, and fall back on minimax."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selfplay.agents.base import Agent, Briefing, Cost
from selfplay.agents.learner import Learner, Observation
from selfplay.agents.rules.features import FeatureLearner
from selfplay.agents.rules.forecasts import FORECASTS, Forecasts, forecasts_memory, new_forecasts
from selfplay.agents.user.asks import require_opponent
from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.games.policies.tabular import Tabular
from selfplay.kernels import inline, struct
from selfplay.kernels.maths import copy, dot, fill, natural, normalise, weigh

DEPTH = 3  # levels of reasoning: a best response, and two rounds of out-guessing that
FIRST_DISCOUNTS = (1, 0.99, 0.95, 0.85, 0.6)
SECOND_DISCOUNTS = (1, 0.98, 0.9)
FIRST_STEP, STEP = 3.0, 16.0  # of the first layer, and of those above it


@struct
class Layer(NamedTuple):
    """Hedge over experts who each advise one action, run once for each discount of the past.

    An expert with no advice names the number of actions, and stands for the equilibrium.
    """

    step: float
    discounts: Floats
    advice: Ints  # [expert]
    losses: Floats  # [discount, expert]
    weights: Floats  # [expert], scratch

    def vote(self, which: int, t: int, votes: Floats) -> None:
        step = self.step * math.sqrt(max(1 - self.discounts[which], 1 / t))
        weigh(self.losses[which], step, self.weights)
        fill(votes, 0.0)
        for expert in range(len(self.advice)):
            votes[natural(self.advice[expert])] += self.weights[expert]

    def charge(self, losses: Floats) -> None:
        for which in range(len(self.discounts)):
            totals = self.losses[which]
            for expert in range(len(totals)):
                suffered = losses[natural(self.advice[expert])]
                totals[expert] = self.discounts[which] * totals[expert] + suffered


@struct
class HistoryRule(NamedTuple):
    game: Floats  # [cell, other's action, own action]
    equilibrium: Floats  # [cell, action]
    # [cell, action]: the best reply to the opponent's best reply to that action
    outwitting: Ints
    forecasts: Forecasts
    first: Layer  # over the replies to the forecasts
    second: Layer  # over the first layer's choices, and their outwittings
    mixes: Floats  # [mix, action]: the second layer's, and last the equilibrium
    totals: Floats  # [mix]
    weights: Floats  # [mix], scratch
    votes: Floats  # [action and one more], scratch
    planned: Ints  # the round and the cell that the advice and the mixes are for

    def propose(self, seen: Observation, out: Floats) -> None:
        self.plan(seen.cell)
        weigh(self.totals, STEP / math.sqrt(self.planned[0]), self.weights)
        fill(out, 0.0)
        for mix in range(len(self.mixes)):
            for action in range(len(out)):
                out[action] += self.weights[mix] * self.mixes[mix, action]
        normalise(out)

    def observe(self, seen: Observation, strategy: Floats) -> None:
        self.plan(seen.cell)
        losses = self.game[seen.cell, natural(seen.opponent_action)]
        for action in range(len(losses)):
            self.votes[action] = losses[action]
        self.votes[len(losses)] = dot(self.equilibrium[seen.cell], losses)
        self.first.charge(self.votes)
        self.second.charge(self.votes)
        for mix in range(len(self.mixes)):
            self.totals[mix] += dot(self.mixes[mix], losses)
        self.forecasts.add(seen.cell, seen.action, seen.opponent_action)

    def plan(self, cell: int) -> None:
        t, actions = self.forecasts.rounds[0] + 1, self.mixes.shape[1]
        if self.planned[0] == t and self.planned[1] == cell:
            return
        self.planned[0], self.planned[1] = t, cell
        self.forecasts.make(cell)
        for which in range(FORECASTS):
            counts, known = self.forecasts.counts[which], self.forecasts.known[which]
            # The opponent may repeat itself, or avoid that, or go by a forecast of us.
            repeats = self.reply(cell, counts[actions:], 1.0) if known else actions
            avoids = self.reply(cell, counts[actions:], -1.0) if known else actions
            answers = self.counter(cell, counts[:actions]) if known else actions
            self.advise(self.first.advice, 3 * which, cell, repeats)
            self.advise(self.first.advice, 3 * which + 1, cell, avoids)
            self.advise(self.first.advice, 3 * which + 2, cell, answers)
        for which in range(len(self.first.discounts)):
            self.first.vote(which, t, self.votes)
            self.advise(self.second.advice, which, cell, _greatest(self.votes[:actions]))
        for which in range(len(self.second.discounts)):
            self.second.vote(which, t, self.votes)
            copy(self.votes[:actions], self.mixes[which])
            normalise(self.mixes[which])
        copy(self.equilibrium[cell], self.mixes[len(self.mixes) - 1])

    def advise(self, advice: Ints, group: int, cell: int, action: int) -> None:
        for level in range(DEPTH):
            advice[DEPTH * group + level] = action
            action = self.outwitting[cell, natural(action)]

    def reply(self, cell: int, theirs: Floats, sign: float) -> int:
        """The best response to these counts of the opponent's actions, multiplied by `sign`."""
        gains = self.votes[: self.mixes.shape[1]]
        fill(gains, 0.0)
        for other in range(len(theirs)):
            for action in range(len(gains)):
                gains[action] -= sign * theirs[other] * self.game[cell, other, action]
        return _greatest(gains)

    def counter(self, cell: int, ours: Floats) -> int:
        """The best response to the opponent's best response to these counts of our actions."""
        worst, most = 0, -1.0
        for other in range(self.game.shape[1]):
            loss = dot(self.game[cell, other], ours)
            if loss > most:
                worst, most = other, loss
        losses, best = self.game[cell, worst], 0
        for action in range(len(losses)):
            best = action if losses[action] < losses[best] else best
        return best


@inline
def _greatest(values: Floats) -> int:
    best = 0
    for place in range(len(values)):
        best = place if values[place] > values[best] else best
    return best


def _layer(step: float, discounts: tuple[float, ...], experts: int) -> Layer:
    losses, advice = np.zeros((len(discounts), experts)), np.zeros(experts, np.int64)
    return Layer(step, np.array(discounts, np.float64), advice, losses, np.zeros(experts))


@dataclass(frozen=True)
class HistoryHedge(Agent):
    """Exploits patterns in the opponent's moves, and is safe if there are none.

    It knows the game. Each round it forecasts both players' next move in 46 ways, and turns each
    forecast into nine experts by iterated best response. Two layers of discounted Hedge follow the
    experts that have done well of late. On top, plain Hedge with the step 16/√t weighs the second
    layer's three mixes against an equilibrium strategy. So over n rounds, against any opponent, its
    mixes lose at most 4.1√n of the game's range more than that strategy would have.

    >>> game = sp.load_game("rock-paper-scissors")
    >>> sp.play(game, "history-hedge", "roshambo:rotatebot", rounds=1000).average_payoff > 0.98
    True

    The experts follow Egnor (2000), "Iocaine Powder".
    """

    family = "history-hedge"
    needs_game = True
    needs = "none"
    plays_equilibrium = True
    leaves_class = True

    def cost(self, briefing: Briefing) -> Cost:
        require_opponent(briefing, f"{self.name} reads the opponent's actions")
        policies, view = briefing.policies, briefing.policies.view
        if not isinstance(policies, Tabular) or view.signal_count < view.grid.size:
            raise InputError(
                f"{self.name} must know each round's matrix. Give it the class tabular, in a game "
                "in which it sees the whole context."
            )
        tables = forecasts_memory(view.actions + briefing.opponent_actions)
        return Cost(memory=tables + 48 * view.grid.size * view.actions)

    def learner(self, briefing: Briefing) -> Learner:
        assert briefing.knowledge
        game, view = briefing.knowledge.losses, briefing.policies.view
        outwitting = np.full((len(game), view.actions + 1), view.actions)
        outwitting[:, :-1] = np.take_along_axis(game.argmin(2), game.argmax(1), 1)
        mixes = len(SECOND_DISCOUNTS) + 1
        rule = HistoryRule(
            game,
            np.array(briefing.knowledge.strategy, order="C"),
            outwitting,
            new_forecasts(view.actions, briefing.opponent_actions),
            _layer(FIRST_STEP, FIRST_DISCOUNTS, 3 * DEPTH * FORECASTS),
            _layer(STEP, SECOND_DISCOUNTS, DEPTH * len(FIRST_DISCOUNTS)),
            np.zeros((mixes, view.actions)),
            totals=np.zeros(mixes),
            weights=np.zeros(mixes),
            votes=np.zeros(view.actions + 1),
            planned=np.zeros(2, np.int64),
        )
        return FeatureLearner(rule, view)
