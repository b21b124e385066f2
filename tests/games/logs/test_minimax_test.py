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


def played(game, a, b, plays, outcome, rng):
    contexts = rng.choice(game.grid.size, plays, p=game.probs.ravel())
    mixes = (mix.reshape(game.grid.size, -1)[contexts].cumsum(1) for mix in (a, b))
    rows, columns = ((rng.random((plays, 1)) > mix).sum(1) for mix in mixes)
    means = (game.flat_loss[contexts, rows, columns] - game.extremes[0]) / game.range
    return contexts, rows, columns, 1.0 * OUTCOMES[outcome](means, rng)


def rejections(name, plays, outcome, runs):
    game, rng = sp.load_game(name), np.random.default_rng(0)
    solution, count = sp.solve(game), 0
    for seed in range(runs):
        contexts, *actions, outcomes = played(
            game, solution.strategy_a, solution.strategy_b, plays, outcome, rng
        )
        count += (equal_means_p(contexts, actions[seed % 2], outcomes, seed) or 1) <= 0.05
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
def test_equilibrium_play_is_rejected_about_one_time_in_twenty(name, plays, outcome):
    low, high = binom.interval(0.999, 400, 0.05)
    cautious = outcome != "won or lost" and plays < 1000  # it allows for scores not yet seen
    assert (0 if cautious else low) <= rejections(name, plays, outcome, 400) <= high


def test_long_logs_of_wins_agree_with_pearsons_test():
    table = np.array([[530, 470], [960, 1040], [770, 730]])
    actions, outcomes = (np.repeat(own.ravel(), table.ravel()) for own in np.indices((3, 2)))
    p = equal_means_p(0 * actions, actions, 1.0 * outcomes, seed=0)
    assert p == pytest.approx(chi2_contingency(table).pvalue, rel=0.02)


def test_a_few_scores_of_a_rare_action_prove_nothing():
    """Its mean may be the other action's, with low scores that have not yet come up."""
    actions, scores = np.repeat([0, 0, 1], [10, 20, 3]), np.repeat([0.78, 0.71, 0.98], [10, 20, 3])
    assert equal_means_p(0 * actions, actions, scores, seed=0) is None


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


def test_against_one_action_there_is_no_test():
    summary = sp.estimate(log_of([1, 0], [0.5, 0.5], 50)).summary()
    assert summary["minimax_p_b"] is None
    assert summary["minimax_p_a"] < 0.001
