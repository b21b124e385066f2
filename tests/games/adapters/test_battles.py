"""The ready-made `play` functions of leagues."""

import numpy as np
import pyspiel
import pytest
from pettingzoo.utils import parallel_to_aec

import selfplay as sp
from selfplay.games.adapters import openspiel_play, pettingzoo_play, to_pettingzoo


def careless(game, player, seed):
    return pyspiel.make_uniform_random_bot(player, seed)


def following(game, player, seed):
    """It keeps its own copy of the state, and checks that against the true one."""
    return pyspiel.make_stateful_random_bot(game, player, seed)


def always(action):
    class Stubborn(pyspiel.Bot):
        def step(self, state):
            return action

    return lambda game, player, seed: Stubborn()


@pytest.mark.parametrize(
    ("game", "bot", "mean"),
    [
        ("tic_tac_toe", following, 737 / 1260 + 8 / 63 / 2),  # the known odds of random play
        ("kuhn_poker", following, 0.5 + 0.125 / 4),
        ("goofspiel(num_cards=3)", careless, 0.5),
    ],
)
def test_random_bots_score_what_they_should_and_repeat_under_a_seed(game, bot, mean):
    play = openspiel_play(game)
    results = [play(bot, bot, seed) for seed in range(3000)]
    assert np.mean(results) == pytest.approx(mean, abs=3 * np.std(results) / 3000**0.5)
    assert results[:50] == [play(bot, bot, seed) for seed in range(50)]


def test_the_first_entrant_is_player_0_where_both_move_at_once():
    rock, paper, play = always(0), always(1), openspiel_play("matrix_rps")
    assert [play(paper, rock, 0), play(rock, paper, 0), play(rock, rock, 0)] == [1, 0, 0.5]


def test_an_illegal_move_or_a_game_that_is_not_zero_sum_is_refused():
    with pytest.raises(ValueError, match="Player 1 may not take the action 4"):
        openspiel_play("tic_tac_toe")(always(4), always(4), 0)
    with pytest.raises(TypeError, match="makes a bot"):
        openspiel_play("tic_tac_toe")(careless(None, 0, 0), careless, 0)
    with pytest.raises(sp.InputError, match="not zero-sum"):
        openspiel_play("matrix_pd")


@pytest.mark.parametrize("wrap", [lambda env: env, parallel_to_aec], ids=["parallel", "in turns"])
def test_an_environment_is_won_by_the_greater_total(wrap, tmp_path):
    game = sp.load_game("rock-paper-scissors")
    play = pettingzoo_play(lambda: wrap(to_pettingzoo(game, rounds=3)))
    rock, paper = (lambda observation: 0), (lambda observation, info: 1)

    def dice(observation, action_space):
        return action_space.sample()

    assert [play(paper, rock, 0), play(rock, paper, 0), play(rock, rock, 0)] == [1, 0, 0.5]
    results = [play(dice, dice, seed) for seed in range(30)]
    assert set(results) == {0, 0.5, 1}
    assert results == [play(dice, dice, seed) for seed in range(30)]
    entrants = {"rock": rock, "paper": paper}
    assert sp.league(entrants, play, within=0.1, out=tmp_path, workers=0, report=False).mix == (
        {"paper": 1}
    )
