"""The seat of a new learner, from the keywords of a Player."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.algorithms.oracle_estochad import PoolingAgent
from selfplay.agents.algorithms.roshambo import Roshambo
from selfplay.agents.base import Agent, Briefing
from selfplay.agents.catalogue import agent_of, default_agent
from selfplay.agents.classifiers.base import LabelAgent
from selfplay.agents.rules.exponential import ExponentialAgent, ExponentialLearner
from selfplay.agents.weights.open_pool import OpenPool
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.options import MAX_ROUNDS, whole_number
from selfplay.games.contexts import View, distinct_names
from selfplay.games.policies import class_of, is_built_in
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.tabular import Tabular
from selfplay.games.policies.trees.tree import Leaf
from selfplay.live import seats
from selfplay.live.hypotheses import Hypotheses, axes_of, split_features
from selfplay.live.inputs import Inputs, as_array, number_of, numbered
from selfplay.live.options import Options, Seeds
from selfplay.live.vocabulary import Reader, Vocabulary, from_codes

MOST_MODELS = 32  # in a pool whose policies are asked one by one, as scikit-learn's models are


class Rules(NamedTuple):
    """A policy class on any rows."""

    model: PolicyClass  # the class on some contexts
    seen: tuple[int, ...]
    reader: Reader

    def on(self, rows: Floats) -> PolicyClass:
        """Its contexts begin with these rows."""
        contexts, model = self.reader.contexts(rows), self.model
        if model.user_object is None and is_built_in(model.name):
            return class_of(View(contexts, self.seen, model.view.actions), model.name)
        return model.on(contexts)


class Seating(NamedTuple):
    seat: seats.Seat
    rules: Rules
    hypotheses: Hypotheses | None = None
    points: Floats | None = None  # as a script has them


def seat_of_pool(agent: PoolingAgent, briefing: Briefing, rules: Rules) -> seats.SeatOfPool:
    """Its pool is empty."""
    tuning, model = agent.tuning, rules.model
    if model.user_object is not None and "pool" not in agent.written:
        tuning = tuning._replace(size=MOST_MODELS)
    learner = ExponentialLearner(agent, briefing)
    learner.weights = pool = OpenPool(briefing, tuning, rules.on)
    seat = seats.SeatOfPool(agent, briefing, learner)
    seat.pool = pool
    return seat


def new_seating(
    options: Options, actions: Sequence[str], opponent_actions: int, points: Any, labelled: bool
) -> Seating:
    """labelled: whether each round has one true action, which loses 0 while the others lose 1."""
    table = np.empty((0, 0)) if points is None else _table_of(points)
    names = _names_of(options.features, table.shape[1])
    listed, words = _typed(table, names) if table.size else (None, ())
    kind, wanted = split_features(options.policies, None, options.agent)
    axes = axes_of(names, wanted)
    if listed is not None:
        words, listed = tuple(words[axis] for axis in axes), listed[:, axes]
    reader = Vocabulary(names, axes, words)
    hypotheses = Hypotheses(kind, reader.row_names, len(actions), words)
    agent = options.agent or agent_of(default_agent(options.feedback))
    check_outside_games(agent, labelled)

    rounds, seed = options.rounds, Seeds.of(options.seed).learner
    horizon = None if rounds is None else whole_number(rounds, "rounds", 1, MAX_ROUNDS)
    feedback = "informed" if options.feedback == "bandit" and opponent_actions else options.feedback
    briefing = Briefing(
        hypotheses.constant, feedback, horizon, seed, opponent_actions=opponent_actions
    )
    briefing = replace(briefing, action_names=tuple(actions), inputs_unknown=True)
    finite = None if listed is None else hypotheses.on_points(listed)
    rules = Rules(
        hypotheses.on_some_inputs if finite is None else finite[0], tuple(range(len(axes))), reader
    )

    seat: seats.Seat
    if agent.needs == "none" and not isinstance(agent, Roshambo) and listed is None:
        seat = seats.Seat(agent, briefing)
    elif policies := hypotheses.without_points(agent, horizon):
        kind_of_seat = seats.SeatOfLines if policies.slanted else seats.Seat
        seat = kind_of_seat(agent, replace(briefing, policies=policies))
    elif listed is not None and finite is not None:
        policies, cells = finite
        agent = options.agent or agent_of(default_agent(options.feedback, [policies]))
        briefing = replace(briefing, policies=policies, inputs_unknown=False)
        rows = np.empty(policies.view.grid.points.shape)
        rows[cells] = from_codes(listed, words)
        on_cells = seats.SeatOfCells(agent, briefing, points=policies.view.grid.points)
        seat = on_cells.know(policies.view, rows, "The input is not among `points`. Add it there.")
    else:
        seat = _without_points(options, agent, briefing, hypotheses, rules)
    return Seating(seat, rules, hypotheses, listed)


def check_outside_games(agent: Agent, labelled: bool) -> None:
    if agent.needs_game:
        raise InputError(
            f"{agent.name} needs the game's payoffs, so it can only play in a match on a known "
            "game."
        )
    if agent.sees_mix:
        raise InputError(f"{agent.name} asks for their_mix, which only a match can show.")
    if isinstance(agent, LabelAgent) and not labelled:
        raise InputError(
            f"{agent.name} needs a true label in each round, and here there are only losses. "
            "Use a learner such as estochad or hedge."
        )


def _without_points(
    options: Options, agent: Agent, briefing: Briefing, hypotheses: Hypotheses, rules: Rules
) -> seats.Seat:
    """For a learner that in a game relies on knowing every context."""
    model, on_all_inputs = rules.model, hypotheses.on_all_inputs
    assert isinstance(rules.reader, Vocabulary)
    if isinstance(model, Tabular) and not isinstance(agent, LabelAgent):
        return seats.SeatForEachInput(agent, briefing)
    if options.agent is None:  # this class has no weights on all inputs, so it takes the oracle
        agent = agent_of(default_agent(options.feedback).replace("estochad", "oracle-estochad"))
    inner = seats.unwrapped(agent)
    if (
        on_all_inputs
        and isinstance(inner, ExponentialAgent)
        and not isinstance(inner, PoolingAgent)
    ):
        kind_of_seat = seats.SeatOfLines if on_all_inputs.slanted else seats.Seat
        return kind_of_seat(agent, replace(briefing, policies=on_all_inputs))
    no_costs = np.zeros((model.view.grid.size, model.view.actions))
    if (
        isinstance(agent, LabelAgent)
        or model.fit(no_costs) is None
        or (seats.restarts(agent, briefing) and model.listable)
    ):
        raise InputError(
            f"On this class, {agent.name} needs a finite set of inputs. List them as `points`, or "
            "use the default learner with a class such as stumps or trees:2."
        )
    agent.check(replace(briefing, policies=model, rounds=briefing.rounds or 1))
    rules.reader.insist_on_types()
    if not isinstance(agent, PoolingAgent):
        return seats.SeatOfFirstInputs(agent, briefing, rules.on)
    seat, actions = seat_of_pool(agent, briefing, rules), model.view.actions
    seat.pool.seat([*map(Leaf, range(actions))], np.zeros(actions))
    return seat


def _table_of(points: Any) -> Any:
    table = as_array(points, "points")
    if table.ndim not in (1, 2) or not table.size:
        raise InputError(f"points has shape {table.shape}. Give a row for each possible input.")
    return table.reshape(len(table), -1)


def _typed(table: Any, names: Sequence[str]) -> Inputs:
    """Each value of a point is read as the stream will read it."""
    columns = []
    for values in table.T:
        numbers = list(map(number_of, values)) if table.dtype == object else values
        words = (value if value != "" else None for value in values)
        columns.append(np.array(list(words), dtype=object) if None in numbers else numbers)
    return Inputs.of(columns, names, len(table))


def _names_of(features: int | Sequence[str] | None, in_points: int) -> tuple[str, ...]:
    if features is None:
        return numbered(in_points or 1)
    if hasattr(features, "__len__"):
        names = distinct_names(features, len(features), "features")  # type: ignore[arg-type]
    else:
        names = numbered(whole_number(features, "features", 0, 100_000))
    if in_points not in (0, len(names)):
        raise InputError(f"points has {in_points} features, and `features` {len(names)}.")
    return names
