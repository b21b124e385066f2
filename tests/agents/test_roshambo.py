"""The RoShamBo competition bots, against OpenSpiel's own loop and the published benchmark."""

import numpy as np
import pyspiel
import pytest

import selfplay as sp
from selfplay.agents.algorithms.roshambo import bot_names
from tests.match.support import differences

GAME = sp.load_game("rock-paper-scissors")


def winnings(a, b, seed=0, rounds=1000):
    return round(sp.play(GAME, a, b, seed=seed, checkpoints=[rounds]).average_payoff * rounds)


@pytest.mark.parametrize(("a", "b"), [("freqbot2", "textbot"), ("pibot", "copybot")])
def test_bots_that_draw_nothing_play_as_in_openspiel(a, b):
    game = pyspiel.load_game("repeated_game(stage_game=matrix_rps(),num_repetitions=1000)")
    bots = [pyspiel.make_roshambo_bot(seat, name, 1000) for seat, name in enumerate((a, b))]
    state = game.new_initial_state()
    while not state.is_terminal():
        state.apply_actions([bot.step(state) for bot in bots])
    a, b = f"roshambo:{a}", f"roshambo:{b}"
    assert winnings(a, b) == -winnings(b, a) == state.returns()[0] != 0
    assert winnings(a, b, rounds=2000) == 2 * state.returns()[0]  # they start afresh


def test_the_seed_decides_a_match_of_bots_that_draw():
    bots = "roshambo:randbot", "roshambo:switchalot"
    first, other = (sp.Match(GAME, *bots, rounds=200, seed=seed) for seed in (0, 1))
    for _ in range(20):  # in turns, though all four bots draw from one generator in C
        first.advance(10)
        other.advance(10)
    assert not differences(first.result(), sp.play(GAME, *bots, rounds=200))
    assert "frequencies_a" in differences(first.result(), other.result())


# Greenberg's return is from Lanctot et al. (2023). One match a bot has a standard error near 5.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "expected"), [("roshambo:greenberg", 288), ("regret-matching+:memory=1", 172)]
)
def test_the_return_against_all_43_bots(agent, expected):
    returns = [winnings(agent, f"roshambo:{bot}", seed) for seed, bot in enumerate(bot_names())]
    assert len(returns) == 43
    assert np.mean(returns) == pytest.approx(expected, abs=20)


@pytest.mark.parametrize(
    ("game", "agent", "settings", "said"),
    [
        (GAME, "roshambo:greenburg", {}, "Did you mean 'greenberg'"),
        (GAME, "roshambo", {}, "roshambo:NAME"),
        (GAME, "roshambo:pibot", {"feedback": "bandit"}, "which bandit feedback hides"),
        (sp.load_game("penalty-kicks"), "roshambo:pibot", {}, "rock, paper and scissors"),
        (sp.Game(loss=GAME.payoff), "roshambo:pibot", {}, "in that order"),
    ],
)
def test_a_bot_that_cannot_play_is_refused(game, agent, settings, said):
    with pytest.raises(sp.InputError, match=said):
        sp.play(game, agent, rounds=5, **settings)


@pytest.mark.parametrize("pairing", [["roshambo:pibot", "uniform"], ["uniform", "roshambo:pibot"]])
def test_a_study_skips_a_bot_on_another_game_of_three_actions(pairing, tmp_path):
    games = [sp.Game(loss=GAME.payoff, name="backwards"), GAME]
    keys = {"rounds": 5, "seeds": 1, "workers": 0, "report": False, "out": tmp_path}
    results = sp.study(games=games, pairings=[pairing], **keys)
    assert list(results.skipped) == [f"{' v '.join(pairing)} on backwards"]
    assert results.played == 1
