"""The ready-made `play` functions of leagues."""

import itertools

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy
from open_spiel.python.games import tic_tac_toe
from pettingzoo.utils import parallel_to_aec

import selfplay as sp
from selfplay.common.snapshot import fingerprint, whole_copy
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


@pytest.mark.parametrize("method", ["restart", "restart_at"])
def test_a_bot_that_is_kept_is_restarted_for_each_battle(method):
    class Counting(pyspiel.Bot):
        def step(self, state):
            self.moves += 1
            assert self.moves == len(state.history()) // 2 + 1
            return state.legal_actions()[0]

    setattr(Counting, method, lambda self, *state: setattr(self, "moves", 0))
    game = pyspiel.load_game("tic_tac_toe")
    kept = [Counting(), pyspiel.make_stateful_random_bot(game, 1, 0)]
    for seed in range(3):
        assert 0 <= openspiel_play(game)(*[lambda game, player, seed: kept[player]] * 2, seed) <= 1


class Passing(pyspiel.Bot):
    def __init__(self, player_id, rng):
        pyspiel.Bot.__init__(self)
        self.player = player_id

    def step(self, state):
        assert state.current_player() == self.player
        return 0


def test_policies_score_their_exact_returns_and_win_a_league_with_a_bots_class(tmp_path):
    game = pyspiel.load_efg_game(pyspiel.get_kuhn_poker_efg_data())
    solver = pyspiel.CFRPlusSolver(game)
    for _ in range(300):
        solver.evaluate_and_update_policy()
    solved, uniform = solver.tabular_average_policy(), policy.TabularPolicy(game)
    both = [solved, policy.python_policy_to_pyspiel_policy(uniform)]
    exact = pyspiel.expected_returns(game.new_initial_state(), both, -1, True)[0]
    play = openspiel_play(game)
    results = [4 * play(solved, uniform, seed) - 2 for seed in range(4000)]
    assert np.mean(results) == pytest.approx(exact, abs=3 * np.std(results) / 4000**0.5)

    entrants = {"solved": solved, "uniform": uniform, "passing": Passing}
    keys = {"within": 0.03, "out": tmp_path, "workers": 0, "report": False}
    league = sp.league(entrants, play, **keys)
    assert (league.mix, league.failures) == ({"solved": 1.0}, ())
    with pytest.raises(sp.InputError, match="tabular_average_policy"):
        sp.league(entrants | {"view": solver.average_policy()}, play, **keys)


def matrix(stake):
    return pyspiel.create_matrix_game([[stake, -1, 0], [-1, 1, 2]], [[-stake, 1, 0], [1, -1, -2]])


def repeated(stake):
    return pyspiel.create_repeated_game(matrix(stake), {"num_repetitions": 2})


BUILT = {
    "matrix": matrix,
    "tensor": lambda stake: pyspiel.create_tensor_game([stake * np.eye(2), -stake * np.eye(2)]),
    "repeated": repeated,
    "in turns": lambda stake: pyspiel.convert_to_turn_based(matrix(stake)),
    "repeated in turns": lambda stake: pyspiel.convert_to_turn_based(repeated(stake)),
    "tree": lambda stake: pyspiel.load_efg_game(
        pyspiel.get_kuhn_poker_efg_data().replace("2.0", f"{stake}.0")
    ),
}


def everything_in(state):
    if state.is_terminal():
        return state.returns()
    if state.is_simultaneous_node():
        pairs = list(itertools.product(state.legal_actions(0), state.legal_actions(1)))
        children = [state.clone() for _ in pairs]
        for child, pair in zip(children, pairs, strict=True):
            child.apply_actions(pair)
        return [(state.observation_tensor(0), everything_in(child)) for child in children]
    seen = state.chance_outcomes() if state.is_chance_node() else state.information_state_string()
    return seen, [
        (action, state.action_to_string(action), everything_in(state.child(action)))
        for action in state.legal_actions()
    ]


@pytest.mark.parametrize("build", BUILT.values(), ids=BUILT)
def test_a_game_that_was_built_in_memory_is_copied_and_keyed_by_what_it_holds(build):
    game = build(3)
    copy = whole_copy(game)
    assert everything_in(copy.new_initial_state()) == everything_in(game.new_initial_state())
    assert (copy.max_utility(), copy.min_utility()) == (game.max_utility(), game.min_utility())
    assert fingerprint(game) == fingerprint(build(3)) != fingerprint(build(4))


def test_a_game_that_is_written_in_python_is_copied():
    play = openspiel_play(tic_tac_toe.TicTacToeGame())
    results = [
        [battle(careless, careless, s) for s in range(9)] for battle in (play, whole_copy(play))
    ]
    assert results[0] == results[1]
