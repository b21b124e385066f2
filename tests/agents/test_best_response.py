"""best-response finds the best policy, wherever the opponent's mix varies."""

import numpy as np
import pytest

import selfplay as sp
from selfplay.agents.algorithms.baselines import Fixed
from selfplay.games.policies import class_of

PENNIES = sp.Game(payoff=[[[1, -1], [-1, 1]]], edges=[[0, 1]])
RNG = np.random.default_rng(0)
ROWS = sp.Game(loss=RNG.random((14, 3, 2)), x=RNG.integers(5, size=(14, 2)))
LINE = sp.Game(loss=RNG.random((14, 3, 2)), x=RNG.integers(9, size=(14, 1)))


@pytest.mark.slow
@pytest.mark.parametrize("policies", ["thresholds", "thresholds,tabular"])
def test_it_has_no_regret_against_a_learner_that_switches_inside_bins(policies):
    result = sp.play(PENNIES, "estochad+", "best-response", policies=policies, rounds=2**13)
    assert result.regret_b < 2 * 2**6.5  # twice the standard deviation of the draws
    assert result.average_payoff < 0.02  # V is 0


class Splitting:
    def start(self, contexts, actions, rng):
        pass

    def strategy(self, context, *, x):
        return [1, 0] if x.mean() < 0.3 else [0, 1]

    def update(self, context, losses):
        pass


@pytest.mark.slow
@pytest.mark.parametrize(("policies", "features"), [("thresholds", 1), ("halfspaces", 2)])
def test_it_switches_inside_a_bin_where_the_opponent_does(policies, features):
    payoff = np.reshape([[1, -1], [-1, 1]], (1,) * features + (2, 2))
    game = sp.Game(payoff=payoff, edges=[[0, 1]] * features)
    result = sp.play(game, Splitting(), "best-response", policies=policies, rounds=300)
    assert result.average_payoff < -0.85  # a constant policy gets -0.4, or -0.64 in the square


@pytest.mark.parametrize(
    ("game", "policies"),
    [(ROWS, name) for name in ("tabular", "stumps", "trees:2", "tabular@x1")]
    + [(LINE, name) for name in ("thresholds", "one-sided", "piecewise:2", "piecewise:20")],
)
@pytest.mark.parametrize("feedback", ["full", "exact"])
def test_on_rows_it_plays_the_cheapest_policy(game, policies, feedback):
    signals = game.views[0].signals
    mix = np.random.default_rng(1).dirichlet(np.ones(3), signals.max() + 1)[signals]
    fixed = Fixed(mix)
    settings = {"policies": ("tabular", policies), "feedback": feedback, "rounds": 300}
    match = sp.Match(game, fixed, "best-response", **settings).advance()
    gains = np.einsum("ra,rab->rb", mix, game.loss)
    policy_class = class_of(game.views[1], policies)
    if policies in ("stumps", "thresholds", "one-sided", "piecewise:2"):
        best = gains[np.arange(14), policy_class.listing()].sum(1).max()
    else:
        best = -policy_class.least_cost(-gains)
    assert (gains * match.frequencies_b).sum() == pytest.approx(best)
    assert (gains * match.latest_b).sum() == pytest.approx(best)


@pytest.mark.parametrize("policies", ["stumps", "trees:1", "trees:1,stumps", "tabular,trees:1"])
def test_two_responders_do_not_ask_each_other_forever(policies):
    result = sp.play(ROWS, "best-response", policies=policies, feedback="exact", rounds=20)
    assert result.regret_a + result.regret_b == pytest.approx(20 * result.nash_gap)


def test_too_many_oracle_calls_are_refused():
    with pytest.raises(sp.InputError, match="one a round"):
        sp.play(ROWS, "uniform", "best-response", policies="trees:2", rounds=10**6)
