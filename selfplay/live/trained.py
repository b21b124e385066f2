"""The seat of a learner that carries on from a match."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from selfplay.agents.algorithms.oracle_estochad import PoolingAgent
from selfplay.agents.base import Agent, Briefing
from selfplay.agents.choices import Lookup
from selfplay.agents.deployed import Deployed
from selfplay.agents.learner import Learner
from selfplay.agents.rules.exponential import ExponentialLearner
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.games.contexts import View
from selfplay.games.policies.base import PolicyClass
from selfplay.games.prediction.predictor import Predictor
from selfplay.games.solving.nearest_mix import nearest_predictor
from selfplay.live import seats
from selfplay.live.seating import Rules, Seating, seat_of_pool
from selfplay.live.vocabulary import GameReader


class Training(NamedTuple):
    """One player of a match."""

    agent: Agent
    briefing: Briefing
    learner: Learner  # a copy
    played: int
    pause: int  # when its next epoch is due
    probs: Floats  # [cell]
    frequencies: Floats  # [cell, action]
    predictor: Callable[[], Predictor] | None  # of those, once it has played


def trained_seating(training: Training) -> Seating:
    agent, briefing, learner, played, pause = training[:5]
    if agent.needs_game or agent.sees_mix or isinstance(agent, Deployed):
        why = "does not learn" if isinstance(agent, Deployed) else "relies on its game or opponent"
        raise InputError(f"{agent.name} {why}, so it cannot become a Player.")
    policy_class = briefing.policies
    rules = Rules(policy_class, briefing.view.seen, GameReader(briefing.view))
    briefing = replace(briefing, feedback="informed" if briefing.bandit else "full", knowledge=None)

    seat: seats.Seat
    choices = learner.choices
    if isinstance(agent, PoolingAgent) and _generalises(policy_class):
        seat, pause = _with_open_pool(agent, briefing, rules, training), played
    elif agent.reads_x:
        seat = _on_cells(agent, briefing, learner, briefing.view, "")
    elif not isinstance(choices, Lookup) and not policy_class.per_signal and agent.needs != "none":
        seat = (seats.SeatOfLines if policy_class.slanted else seats.Seat)(agent, briefing, learner)
    elif isinstance(choices, Lookup) and _generalises(policy_class):
        functions = seats.functions_of(policy_class, choices.actions.T)
        seat = seats.SeatOfFunctions(agent, briefing, learner).use(functions)
    else:
        refusal = (
            f"In the class {policy_class.name}, {agent.name} knows only the game's own contexts, "
            "and this input is none of them. Train it with a class such as stumps or trees:2."
        )
        seat = _on_cells(
            agent, briefing, learner, policy_class.view, refusal * (agent.needs != "none")
        )
    seat.played, seat.pause, seat.trained_for = played, pause, played
    return Seating(seat, rules)


def _generalises(policy_class: PolicyClass) -> bool:
    return not policy_class.per_signal and bool(
        policy_class.fit(np.zeros((policy_class.view.grid.size, policy_class.view.actions)))
    )


def _on_cells(
    agent: Agent, briefing: Briefing, learner: Learner, view: View, refusal: str
) -> seats.Seat:
    return seats.SeatOfCells(agent, briefing, learner).know(view, view.grid.points, refusal)


def _with_open_pool(
    agent: PoolingAgent, briefing: Briefing, rules: Rules, training: Training
) -> seats.Seat:
    """A match's pool holds only actions on its contexts, so find policies that play as it does."""
    learner, policy_class = training.learner, briefing.policies
    assert isinstance(learner, ExponentialLearner)
    learner.publish()
    latest = nearest_predictor(
        policy_class, training.probs, learner.latest().means, briefing.action_names
    )
    weights = np.array([weight for weight, _ in latest.rules])
    seat = seat_of_pool(agent, briefing, rules)
    seat.pool.seat(latest.policies, -np.log(weights) / learner.packed.state.weights.rate)
    unseen = ~np.isin(range(len(policy_class.view.grid.features)), briefing.view.seen)
    seat.pool.remember(
        np.where(unseen, 0.0, policy_class.view.grid.points), learner.weights.memory.sums
    )
    return seat
