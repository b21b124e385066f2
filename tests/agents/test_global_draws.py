"""The seed decides what users' code draws from the global generators, and the caller's stay put."""

# ruff: noqa: NPY002
import pickle
import random

import numba
import numpy as np
import pytest

import selfplay as sp

GAME = sp.Game(loss=np.random.default_rng(0).random((2, 3, 3)))


@numba.njit
def compiled_draw():
    return np.random.normal() + random.gauss(0, 1)


@numba.njit
def seed_compiled(seed):
    np.random.seed(seed)
    random.seed(seed)


class InPython:
    def strategy(self, x):
        return int(np.random.normal() + random.gauss(0, 1) > 0)


@sp.compiled
class Compiled(InPython):
    pass


class WithCompiledHelper:
    def strategy(self, x):
        return int(compiled_draw() > 0)


class InConstructor:
    def __init__(self):
        self.moves = np.random.randint(2, size=100)

    def strategy(self, x, t):
        return self.moves[t]


BOTS = [InPython, Compiled, WithCompiledHelper, InConstructor]


def in_a_match(bot, seed):
    return tuple(sp.play(GAME, bot, "hedge", rounds=60, seed=seed, record=True).moves.a)


def in_a_stream(bot, seed, model=None):
    model, guesses = model or sp.Classifier([0, 1], learner=bot, seed=seed), []
    for x in np.arange(40) / 40:
        guesses.append(model.predict(x))
        model.learn(1)
    return tuple(guesses)


@pytest.mark.parametrize("moves_of", [in_a_match, in_a_stream])
@pytest.mark.parametrize("bot", BOTS)
def test_the_seed_decides_and_the_callers_draws_are_left(bot, moves_of):
    def callers_draws(meanwhile):
        np.random.seed(5), random.seed(5), seed_compiled(5)
        before = np.random.normal(), random.gauss(0, 1), compiled_draw()
        meanwhile()
        return before, np.random.normal(), random.gauss(0, 1), compiled_draw()

    first = moves_of(bot, 0)
    assert callers_draws(lambda: moves_of(bot, 0)) == callers_draws(lambda: None)
    assert moves_of(bot, 0) == first != moves_of(bot, 1)
    assert 0.2 < np.mean([int(move) for move in first]) < 0.8


@pytest.mark.parametrize("settings", [{}, {"feedback": "expected"}, {"updates": "alternating"}])
@pytest.mark.parametrize("bot", [Compiled, WithCompiledHelper])
def test_pausing_reading_and_pickling_change_no_draw(bot, settings):
    whole = sp.play(GAME, bot, "hedge", rounds=60, **settings)
    match = sp.Match(GAME, bot, "hedge", rounds=60, checkpoints=[7, 60], **settings)
    for _ in range(3):
        assert match.advance(11).latest_a.shape == (2, 3)
    assert pickle.loads(pickle.dumps(match)).advance().average_loss == whole.average_loss


@pytest.mark.parametrize("bot", BOTS)
def test_a_stream_draws_as_classify_does_and_asking_changes_nothing(bot):
    outcome = sp.classify(np.arange(40) / 40, [0] + [1] * 39, learner=bot, seed=3)
    model = sp.Classifier([0, 1], learner=bot, seed=3)
    model.probabilities(0.5)
    assert in_a_stream(bot, 3, model) == tuple(outcome.predictions)


def test_the_two_seats_draw_apart():
    match = sp.Match(GAME, InConstructor, rounds=10)
    assert not np.array_equal(match.learner_a.moves, match.learner_b.moves)
