"""sp.check_agent passes every built-in learner, and catches each fault."""

import numpy as np
import pytest

import selfplay as sp
from selfplay.agents.catalogue import built_in
from tests.agents.softmax import Softmax


@pytest.mark.parametrize("agent", [*sorted(built_in().keys() - {"fixed", "roshambo"}), Softmax])
def test_every_learner_passes_the_checks(agent):
    assert len(sp.check_agent(agent)) >= 4


class Mutating(Softmax):
    def update(self, context, losses):
        losses -= losses.min()
        super().update(context, losses)


class Unseeded(Softmax):
    def start(self, contexts, actions, rng):
        self.totals = np.random.default_rng().random((contexts, actions))


class Blind(Softmax):
    def update(self, context, losses):
        self.totals += losses


class Unnormalised(Softmax):
    def strategy(self, context):
        return 2 * super().strategy(context)


@pytest.mark.parametrize(
    ("agent", "check"),
    [
        (Mutating, "inputs unchanged"),
        (Unseeded, "same seed"),
        (Blind, "beats a fixed"),
        (Softmax(eta=-0.001), "beats a fixed"),
        (Unnormalised, "valid probabilities"),
    ],
)
def test_each_check_catches_its_fault(agent, check):
    with pytest.raises(AssertionError, match=check):
        sp.check_agent(agent)


class MutatingX(Softmax):
    def strategy(self, context, *, x):
        x /= 2
        return super().strategy(context)


class Leaking(Softmax):
    """Once it has played for a while, `strategy` moves on in a closure, which copies share."""

    def start(self, contexts, actions, rng):
        super().start(contexts, actions, rng)
        self.turn = lambda turns=[]: turns.append(0) or len(turns)

    def strategy(self, context, *, t):
        return np.roll(super().strategy(context), self.turn() if t > 100 else 0)


@pytest.mark.parametrize(
    ("agent", "said"), [(MutatingX, "it changed x"), (Leaking, "measuring a copy of it changed")]
)
def test_it_catches_a_change_to_x_and_play_that_measuring_disturbs(agent, said):
    with pytest.raises(AssertionError, match=said):
        sp.check_agent(agent)


class Exploring(Softmax):
    """Moves on in `strategy`, and asks for the opponent's action."""

    def start(self, contexts, actions, rng, *, rounds):
        super().start(contexts, actions, rng)
        self.rng = rng

    def strategy(self, context, *, x):
        return 0.9 * super().strategy(context) + 0.1 * self.rng.dirichlet(
            np.ones(len(self.totals.T))
        )

    def update(self, context, losses, *, opponent_action):
        super().update(context, losses)


@pytest.mark.parametrize("agent", [Exploring, "exp4-ix:memory=1"])
def test_one_that_needs_the_opponents_action_is_checked_under_informed_feedback(agent):
    assert sp.check_agent(agent)[-1] == "beats a fixed opponent (informed feedback)"


def test_a_slow_learner_passes():
    assert "beats a fixed opponent (full feedback)" in sp.check_agent("hedge:eta=0.0001")
