from fractions import Fraction

import numpy as np
import pytest

from selfplay.common.errors import InputError
from selfplay.games.catalogue import descriptions, from_catalogue, in_catalogue
from selfplay.games.game import Game
from selfplay.games.solving.value import solve


@pytest.mark.parametrize("name", [name for name, _ in descriptions()])
def test_every_game_has_its_name_and_source(name):
    game = from_catalogue(name)
    assert in_catalogue(name)
    assert game.name == name
    assert "published" in game.source
    assert "ours" in game.source
    assert solve(game).certified


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("oneill", Fraction(-1, 5)),
        ("matching-pennies", 0),
        ("rock-paper-scissors", 0),
        ("kuhn-poker", Fraction(-1, 18)),
        ("le-her", Fraction(11327, 22100)),
    ],
)
def test_published_values(name, value):
    assert solve(from_catalogue(name)).value_payoff == pytest.approx(float(value), rel=1e-13, abs=0)


def test_the_foot_is_worth_something_to_the_kicker():
    game = from_catalogue("penalty-kicks")
    assert round(solve(game).value_payoff, 3) == 79.573
    assert round(solve(game, "constant").value_payoff, 3) == 79.222


def test_published_strategies():
    np.testing.assert_allclose(solve(from_catalogue("oneill")).strategy_a, [0.4, 0.2, 0.2, 0.2])
    swaps = solve(from_catalogue("le-her")).strategy_a[:, 0, 1]
    np.testing.assert_allclose(swaps, [1] * 6 + [3 / 8] + [0] * 6, atol=1e-12)


def test_thresholds_change_the_patrol_game():
    game = from_catalogue("patrol")
    assert solve(game, "thresholds").value_loss - solve(game).value_loss > 0.04 * game.range


def test_blotto_is_fair_with_equal_budgets_and_better_with_more():
    values = [solve(Game(loss=matrix)).value_payoff for matrix in from_catalogue("blotto").loss]
    assert values[2] == 0
    assert values == sorted(values)


def test_random_games_follow_their_recipe():
    game = from_catalogue("random: 3x4x2x3, continuous, seed=2")
    assert game.name == "random:3x4x2x3,seed=2,continuous"
    assert (game.loss == np.random.default_rng(2).random((3, 4, 2, 3))).all()
    np.testing.assert_allclose(game.edges[1], [0, 0.25, 0.5, 0.75, 1])
    assert from_catalogue("random:2x5").loss.shape == (2, 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("penalty-kick", "Did you mean 'penalty-kicks'"),
        ("oneill:seed=1", "takes no options"),
        ("random", "starts with its shape"),
        ("random:3", "starts with its shape"),
        ("random:3x0x3", "starts with its shape"),
        ("random:3x3,sed=1", "Did you mean 'seed'"),
        ("random:3x3,seed=-1", "whole number"),
        ("random:3x3,seed=1,seed=2", "twice"),
        ("random:3x3,continuous", "no context"),
        ("random:2x3x3,continuous=no", "takes no value"),
        ("random:1000000x1000x1000", "the limit is"),
    ],
)
def test_bad_names_are_explained(text, message):
    with pytest.raises(InputError, match=message):
        from_catalogue(text)


def test_paths_are_not_in_the_catalogue():
    assert not any(map(in_catalogue, ["random.csv", "oneill.json", "C:\\games\\patrol"]))
