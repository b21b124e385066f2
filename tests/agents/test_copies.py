"""A learner whose attributes are linked is played and measured as its plain twin is."""

import copy
import pickle

import numpy as np
import pytest

import selfplay as sp

GAME = sp.Game(loss=np.random.default_rng(0).random((2, 3, 3)))


class Plain:
    def __init__(self):
        self.totals, self.scratch = np.zeros((2, 3)), np.zeros((1, 3))

    def start(self):
        pass

    def mix(self, context):
        weights = np.exp(-0.1 * self.totals[context])
        self.scratch[0] = weights / weights.sum()

    def strategy(self, context):
        self.mix(context)
        return self.answer()

    def answer(self):
        return self.scratch[0]

    def update(self, context, losses):
        self.totals[context] += losses


class ViewFromStart(Plain):
    def start(self):
        self.row = self.scratch[0]

    def answer(self):
        return self.row


class ViewFromInit(Plain):
    def __init__(self):
        super().__init__()
        self.rows = list(self.totals)

    def update(self, context, losses):
        self.rows[context] += losses


class Closure(Plain):
    def start(self):
        self.answer = lambda: self.scratch[0]


class LinkedInInit(Plain):
    def __init__(self):
        super().__init__()
        scratch, self.past = self.scratch, []

        def first_row():
            return scratch[0]

        self.steps = lambda me=self: me.past.pop(), lambda: first_row()
        self.keep = self.past.append

    def answer(self):
        return self.steps[1]()

    def update(self, context, losses):
        self.keep(losses)
        self.totals[context] += self.steps[0]()


class ForeignMemory(Plain):
    """No copy knows that the array lies in the bytes."""

    def start(self):
        self.bytes = bytearray(24)
        self.scratch = np.frombuffer(self.bytes).reshape(1, 3)

    def answer(self):
        return np.frombuffer(self.bytes)


@pytest.mark.parametrize("opponent", ["hedge", "best-response"])
@pytest.mark.parametrize("settings", [{}, {"updates": "alternating", "checkpoints": [200]}])
@pytest.mark.parametrize("bot", [ViewFromStart, ViewFromInit, Closure, LinkedInInit])
def test_links_between_attributes_change_no_number(bot, settings, opponent):
    linked, plain = (
        sp.play(GAME, learner, opponent, rounds=200, **settings) for learner in (bot, Plain)
    )
    for name, curve in plain.curves.items():
        assert np.array_equal(linked.curves[name], curve), name


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda match: pickle.loads(pickle.dumps(match))])
@pytest.mark.parametrize("bot", [ViewFromStart, ViewFromInit, Closure, LinkedInInit])
def test_a_copy_of_the_match_plays_on_alike(bot, copier):
    result = copier(sp.Match(GAME, bot, "hedge", rounds=200).advance(50)).advance().result()
    plain = sp.play(GAME, Plain, "hedge", rounds=200)
    assert (result.average_loss, result.latest_gap) == (plain.average_loss, plain.latest_gap)


def test_where_every_copy_is_wrong_the_last_answers_are_measured():
    game = sp.Game(loss=GAME.loss[0])
    match = sp.Match(game, ForeignMemory, "hedge", rounds=200).advance()
    before_the_last_update = sp.Match(game, Plain, "hedge", rounds=200).advance(199)
    assert match.latest_a == pytest.approx(before_the_last_update.latest_a)


def test_a_study_keeps_the_views_too(tmp_path):
    agents = {"linked": ViewFromInit(), "plain": Plain()}
    results = sp.study(
        games=GAME, agents=agents, rounds=200, seeds=1, out=tmp_path, workers=0, report=False
    )
    linked, plain = results.frame().latest_gap
    assert linked == plain


def test_a_callback_still_reaches_the_callers_own_list():
    heard, bot = [], Plain()
    bot.update = lambda context, losses: heard.append((context, bot.totals))
    sp.play(GAME, bot, "hedge", rounds=5)
    assert len(heard) == 5
    assert heard[0][1] is not bot.totals
