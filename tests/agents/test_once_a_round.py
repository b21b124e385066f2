"""A bot that moves on in `strategy` plays the same, whoever wants to know its mix."""

import random
import sys

import numpy as np
import pytest

import selfplay as sp

GAME = sp.Game(loss=np.random.default_rng(0).random((2, 3, 3)))
MOVES = np.eye(3)
ROUNDS = 30


class Rotating:
    def start(self, contexts, actions, rng):
        self.calls, self.moves = np.zeros(1, dtype=int), np.zeros(ROUNDS, dtype=int)

    def strategy(self, context):
        self.calls[0] += 1
        return MOVES[(self.calls[0] - 1) % 3]

    def update(self, context, losses, *, t, action):
        self.moves[t - 1] = action


@sp.compiled
class Compiled(Rotating):
    pass


class OnItsClass(Rotating):
    count = 0

    def strategy(self, context):
        type(self).count += 1
        return MOVES[(self.count - 1) % 3]


class InAClosure(Rotating):
    def start(self, contexts, actions, rng):
        super().start(contexts, actions, rng)
        queue = list(range(ROUNDS, -1, -1))
        self.next = lambda: queue.pop()

    def strategy(self, context):
        return MOVES[self.next() % 3]


class Uncopyable(Rotating):
    def start(self, contexts, actions, rng):
        super().start(contexts, actions, rng)
        self.generator = (MOVES[t % 3] for t in range(ROUNDS))

    def strategy(self, context):
        return next(self.generator)


@pytest.mark.parametrize(
    ("opponent", "settings"),
    [
        ("uniform", {"checkpoints": range(1, ROUNDS)}),
        ("uniform", {"feedback": "expected"}),
        ("uniform", {"updates": "alternating"}),
        ("best-response", {}),
    ],
)
@pytest.mark.parametrize("bot", [Rotating, Compiled, OnItsClass, InAClosure, Uncopyable])
@pytest.mark.parametrize("contexts", [1, 2])
def test_a_rotation_is_never_disturbed(contexts, bot, opponent, settings):
    game = sp.Game(loss=GAME.loss[:contexts])
    match = sp.Match(game, bot, opponent, rounds=ROUNDS, **settings).advance()
    assert match.learner_a.moves.tolist() == [0, 1, 2] * (ROUNDS // 3)


@pytest.mark.parametrize("bot", [Rotating, Compiled, OnItsClass, InAClosure])
def test_the_latest_mix_is_what_it_would_play_next(bot):
    match = sp.Match(GAME, bot, "uniform", rounds=ROUNDS).advance(7)
    assert match.latest_a.tolist() == [[0, 1, 0]] * 2


def test_one_that_cannot_be_copied_is_measured_by_its_last_answers():
    match = sp.Match(sp.Game(loss=GAME.loss[0]), Uncopyable, "uniform", rounds=ROUNDS).advance(7)
    assert match.latest_a.tolist() == [1, 0, 0]


@pytest.mark.parametrize("bot", [Rotating, Compiled])
def test_a_best_response_knows_its_next_move(bot):
    game = sp.load_game("rock-paper-scissors")
    assert sp.play(game, bot, "best-response", rounds=ROUNDS).average_payoff == -1


class WithGlobalDice(Rotating):
    def start(self, contexts, actions, rng):
        super().start(contexts, actions, rng)
        random.seed(1)
        np.random.seed(1)  # noqa: NPY002

    def strategy(self, context):
        return MOVES[(random.randrange(3) + np.random.randint(3)) % 3]  # noqa: NPY002


@pytest.mark.parametrize("opponent", ["uniform", "best-response"])
def test_a_copy_does_not_use_up_the_global_generators(opponent):
    moves = sp.Match(GAME, WithGlobalDice, opponent, rounds=ROUNDS).advance().learner_a.moves
    alone = WithGlobalDice()
    alone.start(2, 3, None)
    assert moves.tolist() == [alone.strategy(0).argmax() for _ in range(ROUNDS)]


class Historian(Rotating):
    """Keeps every round, and prints how many whenever it is copied."""

    def start(self, contexts, actions, rng):
        self.past = []

    def strategy(self, context):
        return MOVES[len(self.past) % 3]

    def update(self, context, losses):
        self.past.append([context, losses])

    def __getstate__(self):
        print(len(getattr(self, "past", ())), file=sys.stderr)
        return vars(self)


@pytest.mark.parametrize("settings", [{"updates": "alternating"}, {"feedback": "expected"}])
def test_a_long_history_is_copied_only_a_few_times(settings, capsys):
    result = sp.play(GAME, Historian, "uniform", rounds=2000, **settings)
    assert 2000 < sum(map(int, capsys.readouterr().err.split())) < 6 * 2000
    rounds_over = result.trajectory_rounds - ("feedback" in settings)
    assert (result.trajectory_a == MOVES[rounds_over % 3]).all()


class Witness:
    """Counts its calls, and plays by all that it is told."""

    def start(self, contexts, actions, rng):
        self.calls, self.told = 0, 0.0

    def strategy(self, context, *, t):
        self.calls += 1
        return int(self.calls + self.told + t // 7) % 2

    def update(self, context, losses, *, t, action, opponent_action):
        self.told += t % 3 + action + opponent_action


class Reader(Witness):
    def strategy(self, context, *, x):
        self.calls += 1
        return int(self.calls + x[0]) % 2


@pytest.mark.parametrize("bot", [Witness, Reader])
@pytest.mark.parametrize("opponent", ["hedge:eta=0.1", Witness])
@pytest.mark.parametrize("updates", ["simultaneous", "alternating"])
def test_a_long_match_treats_a_bot_as_a_short_one_does(bot, opponent, updates):
    game = sp.Game(loss=np.random.default_rng(0).random((3, 2, 2)), x=[0, 1, 2])
    short, long = (
        sp.Match(game, bot, opponent, rounds=rounds, updates=updates, record=True).advance(300)
        for rounds in (300, 2**17)
    )
    assert (long.learner_a.calls, long.learner_a.told) == (300, short.learner_a.told)
    assert long.result().moves.equals(short.result().moves)
