"""Opponents to measure learners by. They do not learn, and they may know the game."""

import hashlib
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from selfplay.agents.base import Agent, Briefing, Cost, FullKnowledge
from selfplay.agents.choices import Actions, Choices, all_choices, lines, lookup, shape_of
from selfplay.agents.learner import Learner
from selfplay.agents.responders.listed import listed_responder
from selfplay.agents.responders.oracle import OracleResponder
from selfplay.agents.responders.probes import new_probes, parts_for
from selfplay.agents.responders.switches import SwitchLearner
from selfplay.agents.rules.simplex import SimplexLearner, choices_cost
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.mixes import read_mix
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.listed import Listed
from selfplay.games.policies.piecewise import Piecewise
from selfplay.games.policies.tabular import Tabular
from selfplay.games.strategy import LineMix
from selfplay.kernels import struct
from selfplay.kernels.maths import copy

MAX_ORACLE_CALLS = 2**17


@struct
class Unchanging(NamedTuple):
    strategies: Floats  # [row, choice]

    def propose(self, row: int, out: Floats) -> None:
        copy(self.strategies[row], out)

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        pass


def _playing(briefing: Briefing, choices: Choices, strategies: ArrayLike) -> Learner:
    view = briefing.policies.view
    table = np.array(np.broadcast_to(strategies, shape_of(choices, view)), np.float64, order="C")
    return SimplexLearner(Unchanging(table), choices, view)


def _playing_per_cell(briefing: Briefing, per_cell: Floats) -> Learner:
    view = briefing.policies.view
    return _playing(briefing, Actions.of(view.signals), per_cell[view.first_cells])


def _playing_everywhere(briefing: Briefing, probabilities: ArrayLike) -> Learner:
    view = briefing.policies.view
    tabular = isinstance(briefing.policies, Tabular)
    return _playing(
        briefing, Actions.of(view.signals if tabular else 0 * view.signals), probabilities
    )


def _knowledge(agent: Agent, briefing: Briefing) -> FullKnowledge:
    if briefing.knowledge is None:
        raise InputError(
            f"{agent.name} needs the game's payoffs, so it can only play in a match on a known "
            "game."
        )
    return briefing.knowledge


@dataclass(frozen=True)
class _Baseline(Agent):
    needs = "none"

    @property
    def lane_kind(self) -> str:
        return self.family

    def cost(self, briefing: Briefing) -> Cost:
        return Cost()


@dataclass(frozen=True)
class Uniform(_Baseline):
    """Every action equally often. In a listed class, every policy equally often.

    >>> sp.Match(sp.Game(loss=[[0], [1]]), "uniform").latest_a
    array([0.5, 0.5])
    """

    family = "uniform"

    def learner(self, briefing: Briefing) -> Learner:
        if isinstance(briefing.policies, Listed):
            return _playing(briefing, all_choices(briefing.policies), 1 / briefing.policies.count)
        return _playing_everywhere(briefing, 1 / briefing.policies.view.actions)


@dataclass(frozen=True, eq=False)
class Fixed(_Baseline):
    """The strategy that you give, as in fixed:strategy=0.2/0.8.

    This agent plays one mixed strategy in every round, and does not learn.

    Args:
        strategy: The action probabilities, shaped [action] or [context…, action].
        label: The agent's name in results and reports.
        written: Leave this out. It records the options of an agent that was given as text.

    Example:
        >>> sp.Match(sp.Game(loss=np.eye(2)), sp.Fixed([0.2, 0.8])).latest_a
        array([0.2, 0.8])
        >>> sp.Match(sp.Game(loss=np.eye(2)), "fixed:strategy=0.2/0.8").latest_a
        array([0.2, 0.8])
    """

    family = "fixed"
    strategy: Any = None

    def __post_init__(self) -> None:
        if self.strategy is None:
            raise InputError("fixed needs a probability per action, as in fixed:strategy=0.2/0.8.")
        strategy = read_mix(self.strategy, "A fixed strategy")
        object.__setattr__(self, "strategy", strategy / strategy.sum(-1, keepdims=True))

    @property
    def options(self) -> dict[str, Any]:
        if self.strategy.ndim == 1:
            return {"strategy": "/".join(map(repr, self.strategy.tolist()))}
        return {"strategy": hashlib.sha256(self.strategy.tobytes()).hexdigest()[:16]}

    def cost(self, briefing: Briefing) -> Cost:
        policies, view = briefing.policies, briefing.policies.view
        shapes = [(view.actions,), (*view.grid.shape, view.actions)]
        if self.strategy.shape not in shapes:
            raise InputError(
                f"{self.name} has shape {self.strategy.shape}, but this player needs one "
                f"probability per action: shape {shapes[0]}, or {shapes[1]} by context."
            )
        if not self._within(policies):
            raise InputError(
                f"{self.name} is not a mixture of this player's policies in the class "
                f"{policies.name}. Give the player the class tabular, and let the strategy depend "
                "only on features that the player sees."
            )
        return Cost()

    def _within(self, policies: Any) -> bool:
        view = policies.view
        if self.strategy.ndim > 1:
            per_cell = self.strategy.reshape(-1, view.actions)
            return isinstance(policies, Tabular) and policies.view.can_play(per_cell)
        if isinstance(policies, Listed):
            return all((policies.table == a).all(1).any() for a in np.flatnonzero(self.strategy))
        return True

    def learner(self, briefing: Briefing) -> Learner:
        if self.strategy.ndim == 1:
            return _playing_everywhere(briefing, self.strategy)
        return _playing_per_cell(
            briefing, self.strategy.reshape(-1, briefing.policies.view.actions)
        )


@dataclass(frozen=True)
class Minimax(_Baseline):
    """An equilibrium strategy. No opponent in the other class beats V against it, on average.

    >>> sp.Match(sp.Game(payoff=[[3, -1], [-1, 1]]), "minimax").latest_a.round(3)
    array([0.333, 0.667])
    """

    family = "minimax"
    needs_game = True
    plays_equilibrium = True
    version = 4  # it plays the equilibrium that the solver finds, so raise this when that changes

    def learner(self, briefing: Briefing) -> Learner:
        knowledge = _knowledge(self, briefing)
        if knowledge.support is None:
            return _playing_per_cell(briefing, knowledge.strategy)
        policies, weights = knowledge.support[0], knowledge.support[-1]
        if isinstance(knowledge.support, LineMix):
            return _playing(
                briefing, lines(knowledge.support.axes, knowledge.support.lines), weights
            )
        return _playing(briefing, lookup(policies), weights)


@dataclass(frozen=True)
class BestResponse(_Baseline):
    """The best policy of its class against the opponent's current mixed strategy.

    It knows that mix but never the draw, so it is the natural adaptive opponent. If the mix can
    vary inside bins, it reads it at points that move in every round, about √n / 4 along a feature
    in a match of n rounds, and it switches inside bins too. In a class that has only a best
    response, it asks for one in every round.

    >>> game = sp.Game(payoff=[[1, -1], [-1, 1]])
    >>> sp.play(game, "fixed:strategy=0.7/0.3", "best-response", rounds=100).frequencies_b
    array([0., 1.])
    """

    family = "best-response"
    version = 3
    needs_game = True
    sees_mix = True
    lane_kind = ""  # it calls its opponent by an address

    def cost(self, briefing: Briefing) -> Cost:
        policies, grid, rounds = (
            briefing.policies,
            briefing.policies.view.grid,
            briefing.rounds or 0,
        )
        if not policies.listable:
            if rounds > MAX_ORACLE_CALLS:
                raise InputError(
                    f"{self.name} would ask {policies.name} for {rounds:,} best responses, one a "
                    f"round, and the limit is {MAX_ORACLE_CALLS:,}. Play fewer rounds, or give "
                    f"{self.name} the class tabular."
                )
            return Cost(memory=32 * grid.size * policies.view.actions)
        probes = grid.size * (parts_for(grid, rounds) if grid.continuous else 1)
        if _sweeps(policies):
            pieces = len(policies.axes) * probes * policies.view.actions
            entries = pieces * (min(policies.switches, probes) + 1)
            return Cost(8 * entries + 16 * pieces, entries * rounds)
        cost = choices_cost(briefing)
        return cost._replace(listed_steps=cost.listed_steps * probes)

    def learner(self, briefing: Briefing) -> Learner:
        knowledge, policies = _knowledge(self, briefing), briefing.policies
        grid = policies.view.grid
        varies = knowledge.opponent_reads_x or knowledge.opponent_policies.cut_axes
        parts = parts_for(grid, self.horizon(briefing)) if grid.continuous and varies else 0
        probes = new_probes(knowledge, grid, parts)
        if not policies.listable:
            return OracleResponder(policies, probes)
        if _sweeps(policies):
            return SwitchLearner(policies, probes)
        return listed_responder(policies, probes)


def _sweeps(policies: PolicyClass) -> TypeGuard[Piecewise]:
    """Whether to sweep along the features. Finite grids have few enough levels for a list."""
    grid = policies.view.grid
    return isinstance(policies, Piecewise) and (grid.continuous or not grid.is_product)
