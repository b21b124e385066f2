"""A learner that plays a whole script in compiled code.

A Player calls the same steps with the same random bits, so both make the same predictions.
"""

import numpy as np

from selfplay.agents.base import Briefing
from selfplay.agents.catalogue import agent_of, default_agent
from selfplay.agents.classifiers.forecasters import WeightedMajority
from selfplay.classification.loop import ScriptState, scripted_rounds
from selfplay.classification.script import Script
from selfplay.common.arrays import Floats, Ints
from selfplay.games.policies.base import PolicyClass
from selfplay.live.hypotheses import Hypotheses
from selfplay.live.options import Options, Seeds
from selfplay.live.seating import check_outside_games
from selfplay.match.driver import Driver, Loop, Progress


class Runner:
    """Seats a learner: on all inputs if it can be, and otherwise on a finite set of them."""

    def __init__(
        self,
        options: Options,
        hypotheses: Hypotheses,
        on_points: PolicyClass,
        rounds: int,
        labelled: bool,
    ) -> None:
        feedback, seeds = options.feedback, Seeds.of(options.seed)
        agent = options.agent or agent_of(default_agent(feedback))
        policies = hypotheses.without_points(agent, rounds)
        self.knows_points = policies is None
        if policies is None:
            policies = on_points
            agent = options.agent or agent_of(default_agent(feedback, [policies]))
        check_outside_games(agent, labelled)
        self.agent, self.briefing = agent, Briefing(policies, feedback, rounds, seeds.learner)
        self.actions, self.bandit = policies.view.actions, feedback == "bandit"
        self.expected = isinstance(agent, WeightedMajority)
        agent.check(self.briefing)
        self._learner = agent.learner(self.briefing)
        self._driver = Driver([self._learner])
        self._bits = np.random.PCG64(seeds.draws)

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
            np.full(self.actions, np.nan),
        )
        loop = Loop(scripted_rounds, state, [self._learner])
        self._driver.play_until(count, loop.compiled(), progress)
        return state
