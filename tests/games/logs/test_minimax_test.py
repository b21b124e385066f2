"""Whether logged players play minimax."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, chi2_contingency

import selfplay as sp
from selfplay.games.logs.minimax_test import equal_means_p

OUTCOMES = {
    "won or lost": lambda means, rng: rng.random(len(means)) < means,
    "the entry itself": lambda means, rng: means,
    "skewed": lambda means, rng: means * rng.exponential(size=len(means)),
}
NOISE = {"none": lambda means, rng: means, "normal": lambda means, rng: rng.normal(means, 0.01)}


def played(game, a, b, plays, outcome, rng):
    contexts = rng.choice(game.grid.size, plays, p=game.probs.ravel())
    mixes = (mix.reshape(game.grid.size, -1)[contexts].cumsum(1) for mix in (a, b))
    rows, columns = ((rng.random((plays, 1)) > mix).sum(1) for mix in mixes)
    means = (game.flat_loss[contexts, rows, columns] - game.extremes[0]) / game.range
    return contexts, rows, columns, 1.0 * (OUTCOMES | NOISE)[outcome](means, rng)


def rejections(game, plays, outcome, runs, lean=0):
    """Of A and B in turn. With `lean`, B favours its usual action, and only B is tested."""
    solution, rng, count = sp.solve(game), np.random.default_rng(0), 0
    b = solution.strategy_b.reshape(game.grid.size, -1)
    b = (1 - lean) * b + lean * np.eye(b.shape[1])[b.argmax(1)]
    for seed in range(runs):
        contexts, *actions, outcomes = played(game, solution.strategy_a, b, plays, outcome, rng)
        p = equal_means_p(contexts, *actions[:: 1 if lean or seed % 2 else -1], outcomes, seed)
        count += p is not None and p <= 0.05
    return count


@pytest.mark.slow
@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize(
    ("name", "plays"),
    [
        ("penalty-kicks", 80),
        ("oneill", 3000),
        ("random:6x4x4,seed=3", 300),
        ("random:9x3x4,seed=12", 250),
    ],
)
@pytest.mark.sampled
def test_equilibrium_play_is_rejected_about_one_time_in_twenty(name, plays, outcome):
    low, high = binom.interval(0.999, 400, 0.05)
    cautious = outcome != "won or lost" and plays < 1000  # it allows for scores not yet seen
    assert (0 if cautious else low) <= rejections(sp.load_game(name), plays, outcome, 400) <= high


@pytest.mark.slow
@pytest.mark.parametrize("noise", NOISE)
@pytest.mark.parametrize(
    "payoff",
    [[[-9, 1], [1, 0]], [[-20, 1], [2, 0]], [[-100, 1], [2, 0]], [[-50, 1], [50, 0]]],
    ids=str,
)
@pytest.mark.sampled
def test_a_rare_large_payoff_does_not_fail_equilibrium_play(payoff, noise):
    for plays, runs in ((20, 100), (100, 100), (300, 50), (3000, 1000)):
        assert rejections(sp.Game(payoff=payoff), plays, noise, runs) <= 0.07 * runs, plays


@pytest.mark.slow
def test_nor_do_short_logs_with_no_noise_and_a_rare_action():
    for plays in (20, 40, 80):
        assert rejections(sp.load_game("penalty-kicks"), plays, "none", 300) <= 21
    assert rejections(sp.Game(payoff=[[0, 10], [1, 0]]), 50, "none", 300) <= 21


@pytest.mark.parametrize("outcome", ["won or lost", "the entry itself"])
@pytest.mark.parametrize(("name", "plays"), [("penalty-kicks", 400), ("oneill", 300)])
def test_a_player_who_leans_is_found(name, plays, outcome):
    assert rejections(sp.load_game(name), plays, outcome, 20, lean=0.35) >= 18


def test_long_logs_of_wins_agree_with_pearsons_test():
    table = np.array([[530, 470], [960, 1040], [770, 730]])
    actions, outcomes = (
        np.repeat(indices.ravel(), table.ravel()) for indices in np.indices((3, 2))
    )
    p = equal_means_p(0 * actions, actions, np.arange(len(actions)) % 2, 1.0 * outcomes, seed=0)
    assert p == pytest.approx(chi2_contingency(table).pvalue, rel=0.02)


def test_a_few_scores_of_a_rare_action_prove_nothing():
    """Its mean may be the other action's, with low scores that have not yet come up."""
    actions, scores = np.repeat([0, 0, 1], [10, 20, 3]), np.repeat([0.78, 0.71, 0.98], [10, 20, 3])
    assert equal_means_p(0 * actions, actions, np.arange(33) % 2, scores, seed=0) is None


def log_of(a, b, plays):
    game, rng = sp.load_game("matching-pennies"), np.random.default_rng(1)
    _, rows, columns, outcomes = played(game, np.array(a), np.array(b), plays, "won or lost", rng)
    return pd.DataFrame({"a": rows, "b": columns, "loss": outcomes})


def test_the_player_who_leans_is_the_one_who_fails():
    log = log_of([0.5, 0.5], [0.7, 0.3], 400)
    found = sp.estimate(log)
    assert found.minimax_p_b < 0.001 < 0.05 < found.minimax_p_a
    assert "A's play is consistent with minimax" in repr(found)
    assert "B's play fails the test" in repr(found)
    assert sp.estimate(log[::-1]).minimax_p_a == found.minimax_p_a
    first = pd.DataFrame(found.play()).query("player == 'B'").iloc[0]
    assert (first["observed"], first["optimal"]) == pytest.approx(((log["b"] == 0).mean(), 0.5))
    assert first["mean"] == pytest.approx(log.query("b == 0")["loss"].mean())


def test_with_one_action_there_is_no_test():
    """Equilibrium play of [[0, 1], [101, -100]] often gives this very log."""
    summary = sp.estimate(log_of([1, 0], [0.5, 0.5], 50)).summary()
    assert summary["minimax_p_a"] is summary["minimax_p_b"] is None


def test_with_an_entry_that_has_no_data_there_is_no_test():
    plays = [("cheat", "pass", 1)] * 9 + [("honest", "audit", 1)] * 9 + [("honest", "pass", 0)] * 82
    found = sp.estimate(pd.DataFrame(plays, columns=["a", "b", "payoff"]))
    assert found.minimax_p_a is found.minimax_p_b is None
    assert "B cannot be tested" in repr(found)
