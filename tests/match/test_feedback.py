"""What each kind of feedback shows, with and without noise, against plain NumPy."""

import numpy as np
import pytest
from scipy.special import softmax

import selfplay as sp
from selfplay.agents.catalogue import agent_of
from tests.agents import twins
from tests.games.brute_force import policies_of
from tests.match.support import Listener, differences
from tests.match.test_match import LEARNERS
from tests.small_games import ROWS, UNEVEN

KUHN = sp.load_game("kuhn-poker")
MIX_A, MIX_B = [0.3, 0.7], [0.1, 0.2, 0.3, 0.4]
SCALED = (UNEVEN.loss - UNEVEN.loss.min()) / UNEVEN.range  # A's losses. B's are 1 minus these.


class Informed(Listener):
    def update(self, context, losses, *, t, action, loss, opponent_action):
        self.heard.append({name: value for name, value in locals().items() if name != "self"})


def heard(listener=Listener, rounds=300, **settings):
    match = sp.Match(UNEVEN, listener(MIX_A), listener(MIX_B), checkpoints=[rounds], **settings)
    match.advance()
    return match.learner_a.heard, match.learner_b.heard, match.result()


def test_cfr_plus_on_kuhn_poker_needs_a_thousand_rounds():
    cfr = {"updates": "alternating", "averaging": "linear", "feedback": "exact"}
    assert sp.play(KUHN, "regret-matching+", rounds=1000, **cfr).nash_gap == pytest.approx(
        2.577e-4, abs=5e-8
    )


@pytest.mark.parametrize(
    ("agent", "updates", "gap", "within"),
    [
        ("regret-matching+", "simultaneous", 0.306, 5e-4),
        ("regret-matching+", "alternating", 0.126, 5e-4),
        ("predictive-rm+", "simultaneous", 0.222, 5e-4),
        ("predictive-rm+", "alternating", 0, 1e-14),
    ],
)
@pytest.mark.parametrize("feedback", ["exact", "expected"])
def test_the_latest_gaps_on_the_game_of_cai_et_al(agent, updates, gap, within, feedback):
    game = sp.Game(loss=[[3, 0, -3], [0, 3, -4], [0, 0, 1]])
    result = sp.play(game, agent, updates=updates, feedback=feedback, rounds=10**5)
    assert result.value_loss == pytest.approx(0.25)
    assert result.latest_gap == pytest.approx(gap, abs=within)


@pytest.mark.parametrize("updates", ["simultaneous", "alternating"])
@pytest.mark.parametrize("game", [KUHN, ROWS, UNEVEN], ids=["kuhn", "rows", "uneven"])
def test_exact_feedback_runs_a_tables_rule_on_the_losses_given_each_signal(game, updates):
    """Hedge's step would show a wrong scale, which regret matching would not notice."""
    loss, probs, eta = game.flat_loss, game.probs.ravel(), 0.7 / game.range
    alike_a, alike_b = (
        (points[:, None] == points).all(-1) * probs
        for points in (game.grid.points[:, list(view.seen)] for view in game.views)
    )
    total_a, total_b, lost = np.zeros(loss.shape[:2]), np.zeros(loss.shape[::2]), []
    for _ in range(30):
        a, b = softmax(-eta * total_a, axis=1), softmax(eta * total_b, axis=1)
        lost.append(np.einsum("c,ca,cab,cb", probs, a, loss, b))
        total_a += alike_a @ np.einsum("cab,cb->ca", loss, b) / alike_a.sum(1, keepdims=True)
        a = softmax(-eta * total_a, axis=1) if updates == "alternating" else a
        total_b += alike_b @ np.einsum("cab,ca->cb", loss, a) / alike_b.sum(1, keepdims=True)
    match = sp.Match(game, "hedge:eta=0.7", feedback="exact", updates=updates, rounds=30).advance()
    assert match.latest_a.ravel() == pytest.approx(softmax(-eta * total_a, axis=1).ravel())
    assert match.latest_b.ravel() == pytest.approx(softmax(eta * total_b, axis=1).ravel())
    assert match.average_loss == pytest.approx(np.mean(lost))
    assert match.regret_a + match.regret_b == pytest.approx(30 * match.nash_gap)


@pytest.mark.parametrize("agent", ["hedge:eta=0.7", "regret-matching+"])
def test_under_exact_feedback_a_policys_loss_is_its_expected_loss(agent):
    table = np.eye(2)[np.array(policies_of(UNEVEN, 0, "thresholds"))]  # [policy, context, action]
    losses = np.einsum("c,hca,cab,b->h", UNEVEN.probs, table, SCALED, MIX_B)
    twin = twins.RegretMatching(len(table), plus=True)
    for _ in range(3):
        twin.learn(losses)
    weights = softmax(-0.7 * 3 * losses) if agent.startswith("hedge") else twin.mix()
    settings = {"policies": "thresholds,tabular", "feedback": "exact", "rounds": 3}
    match = sp.Match(UNEVEN, agent, sp.Fixed(MIX_B), **settings).advance()
    assert match.latest_a == pytest.approx(np.einsum("h,hca->ca", weights, table))


@pytest.mark.slow
@pytest.mark.parametrize("policies", ["tabular", "stumps"])
def test_estochad_approaches_an_equilibrium_under_exact_feedback(policies):
    result = sp.play(ROWS, policies=policies, feedback="exact", checkpoints=[2**9, 2**15])
    assert result.nash_gap < result.nash_gap_curve[0] / 4  # 1/√n would give 8


def test_exact_feedback_skips_a_context_that_cannot_come_up():
    game = UNEVEN.replace(probs=[0.5, 0, 0.5])
    match = sp.Match(game, Listener(), "uniform", feedback="exact", rounds=2).advance()
    assert match.learner_a.heard["context"].tolist() == [0, 2, 0, 2]
    assert match.learner_a.heard["t"].tolist() == [1, 1, 2, 2]


def test_informed_feedback_shows_the_opponents_action_and_one_loss():
    a, b, result = heard(Informed, feedback="informed")
    assert (a["opponent_action"] == b["action"]).all()
    assert (b["opponent_action"] == a["action"]).all()
    played = a["context"], a["action"], b["action"]
    assert a["loss"] == pytest.approx(SCALED[played])
    assert b["loss"] == pytest.approx(1 - SCALED[played])
    assert a["losses"] == pytest.approx(np.eye(2)[a["action"]] * a["loss"][:, None] / MIX_A)
    assert result.average_loss == pytest.approx(UNEVEN.loss[played].mean())


def test_a_bandit_learner_plays_alike_under_all_feedback_that_draws_actions():
    bandit, *others = (
        sp.play(UNEVEN, "exp4-ix", "tsallis-inf", feedback=feedback, rounds=300)
        for feedback in ("bandit", "informed", "full")
    )
    assert not any(differences(bandit, other) for other in others)


def residuals(noise, feedback):
    """Each player's noisy losses less the means, on the scale of the game, [round, action]."""
    noisy, clean = (heard(rounds=2000, feedback=feedback, noise=n) for n in (noise, None))
    assert not differences(noisy[2], clean[2])  # V, regret and gap use the means
    seen, means = (np.hstack([a["losses"], b["losses"]]) for a, b, _ in (noisy, clean))
    return seen, (seen - means) * UNEVEN.range


@pytest.mark.parametrize("feedback", ["full", "expected", "exact"])
def test_gaussian_noise_is_independent_unclipped_and_in_the_games_units(feedback):
    seen, noise = residuals("gaussian:30", feedback)
    assert seen.min() < 0 < 1 < seen.max()
    noise = np.hstack([noise[1:], noise[:-1]]) / 30  # beside the noise of the update before
    assert noise.mean(0) == pytest.approx(0, abs=0.1)  # over 4 standard errors
    assert np.cov(noise.T) == pytest.approx(np.eye(12), abs=0.14)


@pytest.mark.parametrize("feedback", ["full", "expected", "exact"])
def test_bernoulli_noise_shows_the_extremes_with_the_right_mean(feedback):
    seen, noise = residuals("bernoulli", feedback)
    assert set(seen.ravel()) == {0, 1}
    assert noise.mean(0) / UNEVEN.range == pytest.approx(0, abs=0.05)


def test_a_bandit_learners_one_loss_is_noisy():
    a, b, _ = heard(Informed, feedback="informed", noise="bernoulli")
    assert set(a["loss"]) == set(b["loss"]) == {0, 1}
    assert (a["loss"] + b["loss"] != 1).any()


@pytest.mark.parametrize("agent", LEARNERS)
def test_every_learner_learns_through_noise_wider_than_the_game(agent):
    game = sp.Game(loss=[[[0, 0.2], [1, 0.9]], [[1, 1], [0.1, 0]]], x=np.eye(2))
    feedback = "informed" if agent == "ucb" else agent_of(agent).needs
    result = sp.play(game, agent, "uniform", feedback=feedback, noise="gaussian:2", rounds=50_000)
    assert result.regret_a < 0.6 * 0.45 * result.rounds  # uniform play has 0.45 a round
    assert np.isfinite(result.latest_gap_curve).all()
