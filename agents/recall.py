"""The option `memory=M`: any learner on a table, with the last M joint moves as more context."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.base import Agent, Briefing, Cost
from selfplay.agents.learner import Handle, Learner, Observation
from selfplay.agents.rules.features import FeatureLearner
from selfplay.agents.user.asks import require_opponent
from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.common.options import whole_number
from selfplay.games.contexts import Feature, Grid, View
from selfplay.games.policies.tabular import Tabular
from selfplay.kernels import struct
from selfplay.kernels.maths import natural

MAX_MEMORY = 20
MAX_CONTEXTS = 10**6


@struct
class Recall(NamedTuple):
    """Shows the inner learner one finite feature, which numbers the pairs (signal, history)."""

    inner: Handle
    signals: Ints  # [cell]
    opponent_actions: int
    histories: int
    history: Ints  # one number, whose digits are the last joint moves
    x: Floats  # one number, scratch
    scratch: Floats  # [action]

    def recalled(self, seen: Observation) -> Observation:
        cell = natural(self.signals[seen.cell] * self.histories + self.history[0])
        self.x[0] = cell
        return Observation(
            seen.t,
            cell,
            self.x,
            seen.action,
            seen.loss,
            seen.losses,
            seen.opponent_action,
            True,
            False,
        )

    def propose(self, seen: Observation, out: Floats) -> None:
        self.inner.mix(self.recalled(seen), out)

    def observe(self, seen: Observation, strategy: Floats) -> None:
        self.inner.play_mix(self.recalled(seen), 0.0, self.scratch)
        self.inner.learn(self.recalled(seen))
        own_moves = self.history[0] * len(strategy) + seen.action
        self.history[0] = (
            own_moves * self.opponent_actions + seen.opponent_action
        ) % self.histories


class RecallingLearner(FeatureLearner):
    def __init__(self, inner: Learner, briefing: Briefing, histories: int) -> None:
        view, history = briefing.policies.view, np.zeros(1, dtype=np.int64)
        sizes, scratch = (briefing.opponent_actions, histories), np.zeros(view.actions)
        self.inner = inner
        super().__init__(
            Recall(inner.handle, view.signals, *sizes, history, np.zeros(1), scratch), view
        )

    def advance(self, played: int) -> None:
        self.inner.advance(played)
        super().advance(played)

    def next_pause(self, played: int) -> int:
        return self.inner.next_pause(played)


@dataclass(frozen=True)
class WithMemory(Agent):
    """A learner whose table has a row for each context and each history of M joint moves.

    Until M rounds are over, the missing moves count as both players' first actions.

    >>> game = sp.load_game("rock-paper-scissors")
    >>> for agent in ("hedge", "hedge:memory=1"):
    ...     print(sp.play(game, agent, "roshambo:rotatebot", rounds=1000).average_payoff > 0.9)
    False
    True
    """

    leaves_class = True
    reads_moves = True
    agent: Agent
    memory: int

    def __post_init__(self) -> None:
        memory = whole_number(self.memory, f"{self.family}: memory", 0, MAX_MEMORY)
        object.__setattr__(self, "memory", memory)
        if self.agent.needs == "none" or self.agent.leaves_class:
            raise InputError(
                f"{self.family} is not a tabular learner, so it does not take the option memory."
            )

    family = property(lambda self: self.agent.family)
    needs = property(lambda self: self.agent.needs)
    version = property(lambda self: self.agent.version)
    takes_initial = property(lambda self: self.agent.takes_initial)

    @property
    def options(self) -> dict[str, Any]:
        return self.agent.options | {"memory": self.memory}

    def check(self, briefing: Briefing) -> Cost:
        require_opponent(briefing, f"{self.name} remembers the opponent's actions")
        return super().check(briefing)

    def cost(self, briefing: Briefing) -> Cost:
        return self.agent.check(self._widened(briefing))

    def learner(self, briefing: Briefing) -> Learner:
        inner = self.agent.learner(self._widened(briefing))
        return RecallingLearner(inner, briefing, self._histories(briefing))

    def _histories(self, briefing: Briefing) -> int:
        return int((briefing.policies.view.actions * briefing.opponent_actions) ** self.memory)

    def _widened(self, briefing: Briefing) -> Briefing:
        """The inner learner's briefing: a table with a row for each signal and history."""
        policies, histories = briefing.policies, self._histories(briefing)
        if not isinstance(policies, Tabular):
            raise InputError(
                f"{self.name}: memory adds past moves to the context, so it needs the class "
                f"tabular or constant, not {policies.name}."
            )
        contexts = policies.view.signal_count * histories
        if contexts > MAX_CONTEXTS:
            raise InputError(
                f"{self.name} would need {contexts:,} contexts on this game, and the limit is "
                f"{MAX_CONTEXTS:,}. Use a smaller value of memory."
            )
        grid = Grid((Feature("history", tuple(map(str, range(contexts)))),))
        table = Tabular("tabular", View(grid, (0,), policies.view.actions))
        initial = None if briefing.initial is None else briefing.initial.repeat(histories, axis=0)
        return replace(briefing, policies=table, sees=None, opponent_view=None, initial=initial)
