"""The option `explore=E`, which adapts a full-information learner to bandit feedback."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.base import MAY_BE_0, Agent, Briefing, Cost
from selfplay.agents.choices import Actions
from selfplay.agents.learner import Learner, Observation
from selfplay.agents.weights.base import with_actions
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.games.policies.base import PolicyClass
from selfplay.games.strategy import Strategy
from selfplay.kernels import Scratch, struct
from selfplay.kernels.maths import Bits, natural, random_bits, scale_bits, uniform


@struct
class Exploring(NamedTuple):
    inner: Any
    chance: float  # of a uniform action
    rows: Actions
    followed: Floats  # [row]: the weight of the rounds that the inner learner played
    explored: Floats  # [row, action]: that of the others
    estimates: Scratch[Floats]  # [action]

    def act(self, seen: Observation, bits: Bits, weight: float) -> Any:
        row, explores = self.rows.row_of(seen.cell), uniform(random_bits(bits, -1)) < self.chance
        kept = 0.0 if explores else weight
        chosen = self.inner.act(seen, bits, kept)
        other = natural(scale_bits(bits, len(self.estimates)))
        self.followed[row] += kept
        self.explored[row, other] += weight - kept
        return other if explores else chosen

    def play_mix(self, seen: Observation, weight: float, out: Floats) -> None:
        row = self.rows.row_of(seen.cell)
        self.inner.play_mix(seen, weight * (1 - self.chance), out)
        self.followed[row] += weight * (1 - self.chance)
        for action in range(len(self.estimates)):
            self.explored[row, action] += weight * self.chance / len(self.estimates)
        self.blend(out)

    def mix(self, seen: Observation, out: Floats) -> None:
        self.inner.mix(seen, out)
        self.blend(out)

    def blend(self, mix: Floats) -> None:
        for action in range(len(self.estimates)):
            mix[action] = (1 - self.chance) * mix[action] + self.chance / len(self.estimates)

    def learn(self, seen: Observation) -> None:
        estimates = self.estimates
        self.mix(seen, estimates)
        estimate = seen.loss / estimates[natural(seen.action)]
        for action in range(len(estimates)):
            estimates[action] = estimate if action == seen.action else 0.0
        self.inner.learn(
            Observation(seen.t, seen.cell, seen.x, -1, np.nan, estimates, -1, True, False)
        )

    def prepare(self) -> None:
        pass

    def publish(self) -> None:
        self.inner.publish()


class ExploringLearner(Learner):
    def __init__(self, inner: Learner, chance: float, policies: PolicyClass) -> None:
        self.inner, self.light, self._by_signal = inner, inner.light, policies.per_signal
        view = policies.view
        rows = view.signals if self._by_signal else 0 * view.signals
        followed, explored = np.zeros(rows.max() + 1), np.zeros((rows.max() + 1, view.actions))
        self.player = Exploring(
            None, chance, Actions.of(rows), followed, explored, np.zeros(view.actions)
        )

    def advance(self, played: int) -> None:
        self.inner.advance(played)
        self.install(self.player._replace(inner=self.inner.packed.state))

    def next_pause(self, played: int) -> int:
        return self.inner.next_pause(played)

    @property
    def choices(self) -> Any:
        return self.inner.choices

    def frequencies(self) -> Strategy:
        followed, explored = self.player.followed, self.player.explored
        followed_strategy = self.inner.frequencies() if followed.any() else self.inner.latest()
        rounds = followed + explored.sum(1)
        shares = explored / np.where(rounds > 0, rounds, 1)[:, None]
        return with_actions(
            followed_strategy, shares[self.player.rows.signals] if self._by_signal else shares[0]
        )

    def latest(self) -> Strategy:
        actions = len(self.player.estimates)
        return with_actions(self.inner.latest(), np.full(actions, self.player.chance / actions))


@dataclass(frozen=True)
class WithExploration(Agent):
    """Plays a uniform action with probability `explore`, and otherwise follows the agent.

    The agent is shown an unbiased estimate of the losses: loss / probability at the action that
    was played, and 0 at the others.

    >>> game = sp.Game(loss=[[0], [1]])
    >>> sp.play(game, "hedge:eta=0.1,explore=0.2", feedback="bandit", rounds=1000).latest_a.round(3)
    array([0.9, 0.1])
    """

    needs = "bandit"
    agent: Agent
    explore: float = field(metadata=MAY_BE_0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.explore > 1:
            raise InputError(
                f"{self.family}: explore is a probability, from 0 to 1, not {self.explore:g}."
            )

    family = property(lambda self: self.agent.family)
    version = property(lambda self: self.agent.version)
    takes_initial = property(lambda self: self.agent.takes_initial)

    @property
    def lane_kind(self) -> str:
        return f"exploring {self.agent.lane_kind}"

    @property
    def options(self) -> dict[str, Any]:
        return self.agent.options | {"explore": self.explore}

    def cost(self, briefing: Briefing) -> Cost:
        return self.agent.cost(replace(briefing, estimated=True))

    def learner(self, briefing: Briefing) -> Learner:
        inner = self.agent.learner(replace(briefing, estimated=True))
        return ExploringLearner(inner, self.explore, briefing.policies)
