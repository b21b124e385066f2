"""A learner and its driver: a round at a time from Python, or many at a time in compiled code.

Both ways call the same steps with the same random bits, so they make the same predictions.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from selfplay.agents.base import Briefing
from selfplay.agents.catalogue import agent_of, default_agent
from selfplay.agents.classifiers.base import LabelAgent
from selfplay.agents.classifiers.forecasters import WeightedMajority
from selfplay.agents.learner import Observation
from selfplay.classification.hypotheses import Hypotheses
from selfplay.classification.loop import ScriptState, scripted_rounds
from selfplay.classification.options import Options
from selfplay.classification.script import Script
from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.common.generators import GlobalGenerators
from selfplay.games.policies.base import PolicyClass
from selfplay.match.driver import Driver, Loop, Progress


class Seeds(NamedTuple):
    """Separate streams, so that all learners meet the same inputs under one seed."""

    environment: np.random.SeedSequence
    draws: np.random.SeedSequence
    learner: np.random.SeedSequence

    @classmethod
    def of(cls, seed: int) -> "Seeds":
        return cls(*np.random.SeedSequence(seed).spawn(3))


class Runner:
    """Seats a learner: on all inputs if it can be, and otherwise on a finite set of them."""

    def __init__(
        self,
        options: Options,
        hypotheses: Hypotheses,
        on_points: Callable[[], PolicyClass],
        rounds: int | None,
        labelled: bool,
        own_generators: bool = False,
    ) -> None:
        """With `own_generators`, the seed decides a user's global draws in each call. Without,
        that is left to the caller, who can do it once for a whole run."""
        feedback, seeds = options.feedback, Seeds.of(options.seed)
        agent = options.agent or agent_of(default_agent(feedback))
        policies = hypotheses.without_points(agent, rounds)
        self.knows_points = policies is None
        if policies is None:
            policies = on_points()
            agent = options.agent or agent_of(default_agent(feedback, [policies]))
        if isinstance(agent, LabelAgent) and not labelled:
            raise InputError(
                f"{agent.name} needs a true label in each round, and here there are only losses. "
                "Use a learner such as estochad or hedge."
            )
        self.agent, self.briefing = agent, Briefing(policies, feedback, rounds, seeds.learner)
        self.actions, self.bandit = policies.view.actions, feedback == "bandit"
        self.expected = isinstance(agent, WeightedMajority)
        agent.check(self.briefing)
        needs_generators = own_generators and agent.is_users
        self._generators = GlobalGenerators(options.seed) if needs_generators else None
        with self._seeded():
            self._learner = agent.learner(self.briefing)
            self._driver = Driver([self._learner])
        self._bits = np.random.PCG64(seeds.draws)
        self._hidden = np.full(self.actions, np.nan)

    def play(self, script: Script, x: Floats, cells: Ints, progress: Progress) -> ScriptState:
        """Play a whole script, from its first round. `x` and `cells` are what the learner sees."""
        count = len(cells)
        state = ScriptState(
            x,
            cells,
            np.array(script.losses, order="C"),
            np.full(count, script.reactions, dtype=np.int8),
            self._bits.random_raw(count),
            np.zeros(count, dtype=np.int64),
            np.zeros(count),
            self.bandit,
            self.expected,
            np.zeros(self.actions),
            self._hidden,
        )
        loop = Loop(scripted_rounds, state, [self._learner])
        self._driver.play_until(count, loop.compiled(), progress)
        return state

    def probabilities(self, cell: int, x: Floats) -> Floats:
        with self._seeded(keep_draws=False):
            chances = self._learner.mix(self._next_round(cell, x), self.actions)
        self._learner.raise_failure()
        return chances

    def act(self, cell: int, x: Floats) -> int:
        with self._seeded():
            action = self._learner.act(self._next_round(cell, x), self._bits.random_raw(), 0.0)
        self._learner.raise_failure()
        return action

    def learn(self, cell: int, x: Floats, action: int, losses: Floats) -> None:
        """End the round that the last `act` began."""
        t, shown = self._driver.played + 1, self._hidden if self.bandit else losses
        with self._seeded():
            self._learner.learn(Observation(t, cell, x, action, losses[action], shown))
        self._driver.played = t
        self._learner.raise_failure()

    def learn_late(self, cell: int, x: Floats, action: int, chance: float, losses: Floats) -> None:
        """Learn the loss of an action that was drawn, with this chance, some rounds ago.

        A learner divides the loss by the action's chance now, which may have become tiny. So the
        round is kept with probability now / then, as if the action had just been drawn.
        """
        with self._seeded():
            now = self._learner.play_mix(self._next_round(cell, x), self.actions, 0.0)[action]
        if np.random.Generator(self._bits).random() * chance < now:
            self.learn(cell, x, action, losses)

    def _seeded(self, keep_draws: bool = True) -> AbstractContextManager[None]:
        return self._generators.in_use(keep_draws) if self._generators else nullcontext()

    def _next_round(self, cell: int, x: Floats) -> Observation:
        """Get the learner ready for a round, and give what it sees of it."""
        self._learner.raise_failure()
        played, horizon = self._driver.played, self.briefing.rounds
        if self._driver.pause_due and played != horizon:
            if horizon is None:  # refuse an epoch that would not fit in memory
                self.agent.check(replace(self.briefing, rounds=2 * played))
            self._driver.get_ready()
        return Observation(played + 1, cell, x)
