"""Contexts that come in a given order."""

import numpy as np
import pytest

import selfplay as sp
from selfplay.match.match import seed_matters
from tests.match.support import Listener

LOSS = np.random.default_rng(0).random((3, 2, 4))
ORDER = [2, 0, 0, 1, 2, 2, 2]


@pytest.mark.parametrize("sees", [None, []])
@pytest.mark.parametrize("rounds", [5, 1000])
def test_the_contexts_come_in_order_and_the_regrets_are_exact(sees, rounds):
    game = sp.Game(loss=LOSS, schedule=ORDER, sees_a=sees, sees_b=sees)
    match = sp.Match(game, "hedge", "rm+", rounds=rounds, record=True).advance()
    cells, a, b = match.recorded.T
    assert cells.tolist() == np.resize(ORDER, rounds).tolist()
    signals = cells if sees is None else 0 * cells
    best_a = sum(LOSS[cells, :, b][signals == signal].sum(0).min() for signal in range(3))
    best_b = sum(LOSS[cells, a][signals == signal].sum(0).max() for signal in range(3))
    total = LOSS[cells, a, b].sum()
    assert (match.regret_a, match.regret_b) == pytest.approx((total - best_a, best_b - total))


def test_an_unseen_schedule_is_a_sequence_of_adversarial_losses():
    losses = np.random.default_rng(1).random((500, 3))
    game = sp.Game(loss=losses[:, :, None], schedule=range(500), sees_a=[], sees_b=[])
    match = sp.Match(game, Listener(), "uniform", rounds=500, units="game").advance()
    np.testing.assert_allclose(match.learner_a.heard["losses"], losses, atol=1e-15)
    assert not match.learner_a.heard["context"].any()


def test_optimism_diverges_in_a_periodic_game_where_the_extragradient_method_converges():
    """After Feng, Li, Panageas and Wang (2024)."""
    swap = np.array([[0, 1], [1, 0]])
    game = sp.Game(payoff=[swap, -swap], schedule=[0, 0, 1, 1], sees_a=[], sees_b=[])
    settings = {"feedback": "expected", "units": "game", "initial": [0.45, 0.55], "rounds": 100_000}
    optimist, careful = (
        sp.play(game, f"{name}:eta=0.1", **settings) for name in ("omwu", "extragradient")
    )
    assert min(optimist.latest_a.min(), optimist.latest_b.min()) < 1e-3
    np.testing.assert_allclose([careful.latest_a, careful.latest_b], 0.5, atol=1e-6)


def test_the_probabilities_are_the_shares():
    game = sp.Game(loss=LOSS, schedule=["dry", "wet", "dry", "dry"], labels=[["wet", "dry", "icy"]])
    assert (game.schedule.tolist(), game.probs.tolist()) == ([1, 0, 1, 1], [0.25, 0.75, 0])
    assert game.replace(schedule=[2]).probs.tolist() == [0, 0, 1]
    assert game.replace(schedule=None).probs.tolist() == [0.25, 0.75, 0]
    assert (
        len(
            {
                game.replace(schedule=schedule).digest
                for schedule in (None, [0, 1, 1, 1], [1, 1, 0, 1])
            }
        )
        == 3
    )


@pytest.mark.parametrize("suffix", ["json", "npz"])
@pytest.mark.parametrize("labels", [["x", "y", "z"], [2, 1, 0]])
def test_a_file_keeps_the_schedule(suffix, labels, tmp_path):
    game = sp.Game(loss=LOSS, labels=[labels], schedule=[str(labels[cell]) for cell in ORDER])
    assert sp.save_game(game, tmp_path / f"game.{suffix}") == []
    assert sp.load_game(tmp_path / f"game.{suffix}").schedule.tolist() == ORDER
    assert "schedule is left out" in sp.save_game(game, tmp_path / "game.csv")[-1]


def test_no_seed_changes_a_match_of_mixes_on_a_schedule():
    match = sp.Match(sp.Game(loss=LOSS, schedule=ORDER), "hedge", feedback="expected")
    hedge = match.learner_a.agent
    assert not seed_matters(match._prepared, hedge, hedge, match.settings)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"schedule": []}, "must list the contexts"),
        ({"schedule": 1}, "must list the contexts"),
        ({"schedule": [[0, 1]]}, "must list the contexts"),
        ({"schedule": [0, 3]}, "holds 3.*from 0 to 2"),
        ({"schedule": [-1]}, "holds -1"),
        ({"schedule": [0.5]}, "numbers, or their labels"),
        ({"schedule": [True, False]}, "numbers, or their labels"),
        ({"schedule": ["rain"]}, "rain"),
        ({"schedule": [1, 2], "labels": [[1, 2, 3]]}, "labels or positions"),
        ({"schedule": [0, 1], "probs": [0.2, 0.3, 0.5]}, "Leave out probs"),
    ],
)
def test_a_doubtful_schedule_is_refused(keywords, message):
    with pytest.raises(sp.InputError, match=message):
        sp.Game(loss=LOSS, **keywords)


def test_what_needs_drawn_contexts_is_refused():
    game = sp.Game(loss=np.zeros((10, 2, 2)), x=range(10), schedule=range(10))
    with pytest.raises(sp.InputError, match="ignore this game's schedule"):
        sp.play(game, "hedge", feedback="exact")
    with pytest.raises(sp.InputError, match="fixed order"):
        game.split(0.3)
