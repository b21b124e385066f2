"""Exponential weights under each setting of a match, beside their equations in NumPy."""

import math

import numpy as np
import pytest
from scipy.special import softmax

import selfplay as sp
from selfplay.games.policies import class_of

RNG = np.random.default_rng(0)
LOSS = RNG.random((6, 3, 2)) * 10 - 3
GAME = sp.Game(loss=LOSS, probs=RNG.dirichlet(np.ones(6)))
OTHER, FIXED = np.array([0.3, 0.7]), "fixed:strategy=0.3/0.7"
EXPECTED = LOSS @ OTHER  # [context, action]


def latest(agent, rounds, game=GAME, **settings):
    return sp.Match(game, agent, FIXED, rounds=rounds, **settings).advance().latest_a


@pytest.mark.parametrize("units", ["scaled", "game"])
def test_hedge_starts_from_initial_and_steps_in_the_units_given(units):
    start = [0.2, 0.0, 0.8]
    found = latest("hedge:eta=0.05", 20, feedback="exact", units=units, initial=(start, None))
    weights = start * np.exp(-0.05 * 20 * EXPECTED / (GAME.range if units == "scaled" else 1))
    assert found == pytest.approx(weights / weights.sum(1, keepdims=True), abs=1e-12)


def test_the_start_stays_a_prior_while_the_step_shrinks():
    start = np.array([0.5, 0.1, 0.4])
    found = latest("hedge", 20, feedback="exact", initial=(start, None))
    eta = math.sqrt(8 * math.log(3) / 16)  # for one context, since each comes up in every round
    assert found == pytest.approx(softmax(np.log(start) - eta * 20 * EXPECTED / GAME.range, axis=1))


@pytest.mark.parametrize("agent", ["exp4", "exp4-ix", "estochad+", "bandit-estochad+"])
def test_the_first_mix_is_initial(agent):
    match = sp.Match(GAME, agent, FIXED, initial=([0.6, 0.3, 0.1], None), rounds=9)
    assert match.latest_a == pytest.approx(np.tile([0.6, 0.3, 0.1], (6, 1)))


@pytest.mark.parametrize("agent", ["estochad", "bandit-estochad", "oracle-estochad", "minimax"])
def test_initial_is_refused_by_those_that_cannot_keep_it(agent):
    with pytest.raises(sp.InputError, match=f"{agent} cannot take the setting initial"):
        sp.play(GAME, agent, initial="random")


def test_a_step_too_long_for_the_games_units_is_refused():
    with pytest.raises(sp.InputError, match="eta times the range"):
        sp.play(sp.Game(loss=LOSS * 1e12), "hedge:eta=1", units="game")


def test_estochad_has_seen_every_context_under_exact_feedback():
    assert sp.Match(GAME, "estochad", feedback="exact").latest_a == pytest.approx(1 / 3)
    eta = math.sqrt(2 * math.log(3) / 16)
    expected = softmax(-eta * 4 * EXPECTED / GAME.range, axis=1)
    assert latest("estochad", 20, feedback="exact") == pytest.approx(expected)


ROWS = sp.Game(loss=LOSS, x={"size": [3, 1, None, 3, 8, 2.5], "kind": list("abcbab")})


@pytest.mark.parametrize("policies", ["thresholds@size", "stumps", [[0, 1, 2, 0, 1, 2], [1] * 6]])
@pytest.mark.parametrize(("agent", "counted"), [("estochad", 4), ("estochad+", 20)])
def test_on_rows_a_policy_is_charged_its_expected_loss(policies, agent, counted):
    listing = class_of(ROWS.views[0], policies).listing()
    totals = counted * EXPECTED[np.arange(6), listing].mean(1) / ROWS.range
    weights = softmax(-math.sqrt(2 * math.log(len(listing)) / 16) * totals)
    found = latest(agent, 20, ROWS, feedback="exact", policies=(policies, "tabular"))
    assert found == pytest.approx(np.einsum("h,hra->ra", weights, np.eye(3)[listing]))


@pytest.mark.slow
@pytest.mark.parametrize("policies", ["tabular", [[0] * 6, [1] * 6, [2, 2, 2, 0, 0, 1]]])
@pytest.mark.parametrize("agent", ["hedge:eta=5", "exp4-ix:eta=5", "exp4p", "bandit-estochad+"])
def test_noise_far_outside_the_range_leaves_true_probabilities(agent, policies):
    match = sp.Match(
        GAME, agent, FIXED, policies=(policies, "tabular"), noise="gaussian:1000", rounds=3000
    )
    while match.round < 3000:
        learner = match.advance(37).learner_a
        learner.publish()
        array = learner.packed.state.weights
        assert array.latest == pytest.approx(softmax(-array.rate * array.totals, axis=1), abs=1e-7)


@pytest.mark.parametrize("feedback", ["bandit", "expected"])
def test_exp4ps_exploration_counts_in_a_listed_class(feedback):
    game = sp.Game(loss=[[[0, 0], [1, 1], [1, 1]]] * 2)  # A's average loss is the gap
    every = [[a, b] for a in range(3) for b in range(3)]
    settings = {"policies": (every, "tabular"), "feedback": feedback, "rounds": 10**5}
    result = sp.play(game, "exp4p", "uniform", **settings)
    assert result.nash_gap == pytest.approx(result.average_loss, rel=0.03)
    # A bad action settles where its bonus, √(ln(N/δ) / (K n)) / p, makes up for its loss of 1.
    assert result.latest_gap == pytest.approx(2 * math.sqrt(math.log(9 / 0.05) / 3e5), rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["exp4p", "bandit-estochad:rule=exp4p"])
def test_exp4ps_exploration_counts_for_halfspaces(agent):
    game = sp.Game(loss=[[[[0, 0], [1, 1]]]], edges=[[0, 1], [0, 1]])
    settings = {"policies": "halfspaces,tabular", "feedback": "expected", "checkpoints": [128]}
    result = sp.play(game, agent, "uniform", **settings)
    assert result.frequencies_a[0, 0, 1] == pytest.approx(result.average_loss, abs=0.03)
