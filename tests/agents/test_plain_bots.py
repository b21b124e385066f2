"""Bots as people write them."""

import copy
import functools
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

import selfplay as sp

RPS = sp.load_game("rock-paper-scissors")


def moves_of(a, b="uniform", game=RPS, **keys):
    return sp.play(game, a, b, **{"rounds": 30, "record": True} | keys).moves


class OnlyStrategy:
    def strategy(self):
        return "paper"


class Callable:
    def __call__(self, actions):
        return actions - 2


@sp.compiled
class Compiled:
    def strategy(self, t, context):
        return min(t, 1)


@pytest.mark.parametrize(
    "bot",
    [
        lambda: 1,
        lambda: np.int64(1),
        lambda: "Paper",
        lambda: {"paper": 0.5, 1: 0.5},
        lambda: (0, 0.99, 0),
        lambda action_names, /, *, unknown=1: action_names[unknown],
        functools.partial(lambda rounds, move: move, move=1),
        OnlyStrategy,
        Callable(),
        Compiled,
    ],
)
def test_all_of_these_play_paper(bot):
    assert set(moves_of(bot)["a"]) == {"paper"}


def test_rounded_probabilities_are_a_mix():
    assert moves_of(lambda: [0.33] * 3).equals(moves_of("uniform"))


@pytest.mark.parametrize(
    "given", [None, 3, -1, "spock", 0.5, [1, 0], ["rock"] * 3, [0.3] * 3, {3: 1}]
)
def test_anything_else_fails_with_its_line(given):
    with pytest.raises(sp.LearnerError, match=r'test_plain_bots.py", line \d+.*\nstrategy gave'):
        moves_of(lambda: given)


def test_the_moves_so_far_are_the_matchs_and_survive_a_copy():
    def echo(my_moves, their_moves, t):
        assert len(my_moves) == len(their_moves) == t - 1
        return (sum(my_moves[-2:]) + their_moves.count(1) + sum(their_moves[-1:])) % 3

    match = sp.Match(RPS, "uniform", echo, rounds=40, record=True).advance(20)
    copies = copy.deepcopy(match), pickle.loads(pickle.dumps(match))
    _, theirs, mine = match.advance().recorded.T.tolist()
    assert mine == [echo(mine[:t], theirs[:t], t + 1) for t in range(40)]
    assert all((copied.advance().recorded == match.recorded).all() for copied in copies)
    with pytest.raises(sp.LearnerError, match="cannot be changed"):
        moves_of(lambda their_moves: their_moves.pop() if their_moves else 0)


def test_the_feedback_decides_whose_moves_are_shown():
    assert len(set(moves_of(lambda my_moves: len(my_moves) % 3, feedback="bandit")["a"])) == 3
    with pytest.raises(sp.InputError, match="asks for their_moves, which bandit feedback hides"):
        moves_of(lambda their_moves: 0, feedback="bandit")


def remembering(calls=[]):  # noqa: B006
    calls.append(1)
    return len(calls) % 3


@pytest.mark.parametrize(
    "bot", [remembering, lambda rng: rng.integers(3), lambda: random.choice(RPS.actions_a)]
)
def test_measuring_a_function_does_not_move_it_on(bot):
    watched = moves_of(bot, bot, checkpoints=range(1, 31))
    assert watched.equals(moves_of(bot, bot, checkpoints=[30]))
    assert watched["a"].nunique() == 3


def test_a_whole_class_keeps_its_leading_positions_and_gets_the_rest_by_name():
    class Whole:
        def start(self, n, k, generator, seat):
            self.told = [(n, k, seat)]

        def strategy(self, x, t):
            return x + 2 * (t > 1)

        def update(self, t, action, opponent_action):
            self.told.append((t, len(action), opponent_action))

    class ByName(Whole):
        def strategy(self, their_moves):
            return 2 * len(their_moves[:1])

        def update(self, opponent_action):
            self.told.append((0, 3, opponent_action))

    for bot in (Whole, ByName):
        match = sp.Match(RPS, bot, lambda: 1, rounds=2, record=True).advance()
        assert match.learner_a.told == [(1, 3, "a"), (0, 3, 1), (0, 3, 1)]
        assert match.recorded[:, 1].tolist() == [0, 2]


class OtherNames:
    def move(self, history):
        return 0


@pytest.mark.parametrize(
    ("bot", "cause"),
    [(OtherNames, "no method `strategy`, only move"), (lambda history: 0, "line .*: 'history'")],
)
def test_a_refusal_shows_a_bot_that_works(bot, cause, tmp_path):
    with pytest.raises(sp.InputError, match=cause) as refusal:
        moves_of(bot)
    shown = [line[4:] for line in str(refusal.value).splitlines() if line.startswith("    ")]
    Path(file := tmp_path / "shown.py").write_text("\n".join(shown))
    played = moves_of(str(file))
    assert played["a"][1:].tolist() == played["b"][:-1].tolist()


def test_a_file_may_hold_helpers_and_a_function_may_take_options(tmp_path):
    (file := tmp_path / "bot.py").write_text(
        "class Tally:\n    def update(self): pass\ndef strategy(move=0):\n    return move\n"
    )
    assert set(moves_of(str(file))["a"]) == {"rock"}
    assert set(moves_of(f"{file}:strategy:move=2")["a"]) == {"scissors"}


def test_what_compiled_code_cannot_be_given_is_refused():
    @sp.compiled
    class Reads:
        def strategy(self, their_moves):
            return 0

    with pytest.raises(sp.InputError, match="their_moves in each round, which @compiled cannot"):
        moves_of(Reads)
    with pytest.raises(sp.InputError, match="goes on a class"):
        sp.compiled(lambda: 0)
