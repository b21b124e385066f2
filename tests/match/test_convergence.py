"""Where play lands: in self-play, and against opponents that try to exploit it."""

import numpy as np
import pytest

import selfplay as sp
from selfplay.agents.catalogue import agent_of
from tests.small_games import LINE, SIXTEEN, SQUARE, UNEVEN


# Gaps from a NumPy program that is not part of the project, each the mean of two or three seeds.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "agent", "policies", "gaps"),
    [
        (SIXTEEN, "estochad", "tabular", {2**14: 0.072, 2**17: 0.027, 2**20: 0.01}),
        (SIXTEEN, "bandit-estochad", "tabular", {2**14: 0.14, 2**17: 0.067, 2**20: 0.026}),
        (
            SIXTEEN,
            "bandit-estochad:rule=exp4p",
            "tabular",
            {2**14: 0.21, 2**17: 0.13, 2**20: 0.058},
        ),
        (SIXTEEN, "hedge", "tabular", {2**14: 0.0085, 2**17: 0.0025, 2**20: 0.00079}),
        (LINE, "estochad", "thresholds", {2**14: 0.032, 2**17: 0.014}),
    ],
)
@pytest.mark.sampled
def test_self_play_lands_near_the_reference_gaps(game, agent, policies, gaps):
    settings = {"policies": policies, "feedback": agent_of(agent).needs, "rounds": max(gaps)}
    results = [sp.play(game, agent, seed=seed, **settings) for seed in range(3)]
    curve = np.mean([result.nash_gap_curve for result in results], axis=0)
    measured = dict(zip(results[0].checkpoints.tolist(), curve, strict=True))
    assert {n: measured[n] for n in gaps} == pytest.approx(gaps, rel=0.3)
    assert all(abs(r.average_loss - r.value_loss) < r.nash_gap + 0.002 for r in results)


@pytest.mark.parametrize(("name", "value"), [("kuhn-poker", -1 / 18), ("le-her", 11327 / 22100)])
def test_self_play_with_private_cards_approaches_the_published_value(name, value):
    game = sp.load_game(name)
    result = sp.play(game, "estochad+", rounds=2**21)
    assert result.average_payoff == pytest.approx(value, abs=0.002 * game.range)
    assert result.nash_gap < 0.002 * game.range
    assert np.ptp(result.frequencies_a, axis=1).max() == 0  # A ignores B's card


@pytest.mark.slow
@pytest.mark.parametrize("feedback", ["full", "bandit"])
@pytest.mark.parametrize(
    ("game", "policies", "rounds"),
    [
        (LINE, ("piecewise:2", "tabular"), 2**14),
        (SQUARE, "stumps", 2**14),
        (SQUARE, "thresholds@x1,constant", 2**14),
        (UNEVEN, "one-sided,thresholds", 2**13),
        (UNEVEN, [[0, 1, 1], [1, 0, 0], [1, 1, 0]], 2**13),
    ],
)
@pytest.mark.sampled
def test_the_gap_falls_in_every_class(game, policies, rounds, feedback):
    result = sp.play(game, policies=policies, feedback=feedback, rounds=rounds)
    assert result.nash_gap < result.nash_gap_curve[4:10].mean() * 0.6
    assert abs(result.average_loss - result.value_loss) < result.nash_gap + 0.02 * game.range
    assert result.frequencies_a.sum(-1) == pytest.approx(1)
    assert result.profile_b.sum(-1) == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize(("game", "policies"), [(UNEVEN, "tabular"), (LINE, "thresholds")])
def test_minimax_holds_the_value_against_a_best_response(game, policies):
    result = sp.play(
        game, "minimax", "best-response", policies=policies, feedback="expected", rounds=16_000
    )
    assert (
        sp.nash_gap(game, result.frequencies_a, sp.solve(game, policies).strategy_b, policies)
        < 1e-9
    )
    assert result.average_loss == pytest.approx(result.value_loss, abs=0.005 * game.range)


def test_best_response_finds_the_best_policy_with_private_signals():
    game = sp.load_game("kuhn-poker")
    result = sp.play(game, "uniform", "best-response", rounds=500)
    costs = np.einsum("ij,ijab->jb", game.probs, game.loss) / game.loss.shape[-2]
    assert (costs * result.frequencies_b[0]).sum() == pytest.approx(costs.max(1).sum())


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["estochad+", "bandit-estochad+"])
def test_regret_is_sublinear_against_a_best_response(agent):
    settings = {"policies": "thresholds,tabular", "feedback": agent_of(agent).needs}
    result = sp.play(LINE, agent, "best-response", rounds=2**17, **settings)
    late = result.checkpoints >= 2**11
    slope = np.polyfit(np.log(result.checkpoints[late]), np.log(result.regret_a_curve[late]), 1)[0]
    assert slope < 0.75


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["estochad+", "bandit-estochad+"])
def test_regret_is_sublinear_against_an_opponent_that_changes_halfway(agent):
    class Changing:
        def __init__(self, rounds):
            self.left = rounds // 2

        def start(self, contexts, actions, rng):
            pass

        def strategy(self, context):
            return [1, 0, 0] if self.left > 0 else [0, 0, 1]

        def update(self, context, losses):
            self.left -= 1

    settings = {"policies": "thresholds,tabular", "feedback": agent_of(agent).needs}
    for rounds in (2**10, 2**13, 2**16):
        regret = sp.play(LINE, agent, Changing(rounds), rounds=rounds, **settings).regret_a
        assert regret < 6 * np.sqrt(rounds)
