"""A learner that reads x is judged where it played, and not by its mean over a bin."""

import numpy as np
import pytest

import selfplay as sp

PENNIES = sp.Game(loss=[np.eye(2)], edges=[[0, 1]])
SQUARE = sp.Game(loss=[[np.eye(2)]], edges=[[0, 1], [0, 1]])


class Follows:
    """It plays the second action with the chance that `rule(x, t)` gives."""

    def __init__(self, rule):
        self.rule = rule

    def start(self, contexts, actions, rng):
        pass

    def strategy(self, context, *, x, t):
        chance = float(self.rule(x, t))
        return [1 - chance, chance]

    def update(self, context, losses):
        pass


@pytest.mark.parametrize("feedback", ["full", "bandit", "expected"])
@pytest.mark.parametrize("seat", [0, 1])
def test_a_switch_inside_a_bin_can_be_exploited(seat, feedback):
    agents = [Follows(lambda x, t: x[0] > 0.5), "minimax"][:: -1 if seat else 1]
    result = sp.play(PENNIES, *agents, policies="thresholds", feedback=feedback, rounds=4000)
    assert (result.nash_gap, result.latest_gap) == pytest.approx((0.5, 0.5), abs=0.03)
    assert (result.exact, result.value_estimated) == (False, False)
    assert "V 0.5, Nash gap at least" in repr(result)
    profile = (result.profile_a, result.profile_b)[seat][:, 1]
    assert (profile[:128].mean(), profile[128:].mean()) == pytest.approx((0, 1), abs=0.03)


@pytest.mark.parametrize(
    ("game", "policies", "rule", "gap"),
    [
        # At the bin's middle it plays the equilibrium. A threshold gains the mean of |x − ½|.
        (PENNIES, "thresholds", lambda x, t: x[0], 0.25),
        (PENNIES, "thresholds", lambda x, t: 0.25 < x[0] < 0.75, 0.25),
        (PENNIES, "piecewise:2", lambda x, t: 0.25 < x[0] < 0.75, 0.5),
        (SQUARE, "stumps", lambda x, t: x[1] > 0.5, 0.5),
        (SQUARE, "stumps", lambda x, t: x[0] > x[1], 0.25),
        (SQUARE, "halfspaces", lambda x, t: x[0] > x[1], 0.5),
        (PENNIES, "tabular", lambda x, t: x[0] > 0.5, 0),
    ],
)
def test_the_gap_is_what_the_opponents_class_could_gain(game, policies, rule, gap):
    keys = {"feedback": "expected", "checkpoints": [4000]}
    result = sp.play(game, Follows(rule), "uniform", policies=policies, **keys)
    assert result.nash_gap == pytest.approx(gap, abs=0.025)
    if policies != "tabular":
        assert result.latest_gap == pytest.approx(gap, abs=0.02)


def test_late_rounds_count_for_more_on_slices_too():
    turning = Follows(lambda x, t: (x[0] > 0.5) == (t > 2000))
    keys = {"policies": "thresholds", "feedback": "expected", "rounds": 4000}
    gaps = [
        sp.play(PENNIES, turning, "uniform", averaging=averaging, **keys).nash_gap
        for averaging in ("uniform", "linear", "quadratic")
    ]
    assert gaps == pytest.approx([0, 3 / 4 - 1 / 2, 7 / 8 - 1 / 2], abs=0.025)


def test_two_learners_that_read_x_meet_as_they_played():
    # Both have the equilibrium's means, but A is always matched, and would gain 0.5 by any table.
    half = Follows(lambda x, t: x[0] > 0.5)
    assert sp.play(PENNIES, half, half, rounds=4000).nash_gap == pytest.approx(0.5, abs=0.025)


def test_ridge_is_judged_at_the_x_that_it_would_play():
    match = sp.Match(PENNIES, "ridge", Follows(lambda x, t: x[0] > 0.5), policies="thresholds")
    # Each is a threshold. A avoids B, and B could match A everywhere.
    assert match.advance(4000).latest_gap == pytest.approx(1, abs=0.03)
