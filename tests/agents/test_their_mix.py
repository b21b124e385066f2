"""A bot that sees its opponent's probabilities."""

import copy

import numpy as np
import pytest

import selfplay as sp
from tests.match.support import differences

LOSS = np.random.default_rng(2).random((3, 3, 3))
MATRIX = LOSS[0]


class Responder:
    def __init__(self, loss):
        self.loss = loss

    def start(self, seat):
        self.costs = self.loss if seat == "a" else -self.loss.swapaxes(1, 2).copy()

    def strategy(self, context, their_mix):
        return (self.costs[context] @ their_mix).argmin()


@sp.compiled
class CompiledResponder(Responder):
    pass


@sp.compiled
class NumbaResponder(Responder):
    def strategy(self, context, their_mix):
        np.random.random()  # noqa: NPY002  which no trace follows
        return (self.costs[context] * their_mix).sum(axis=1).argmin()


class Witness:
    """It has all three methods, and still gets their_mix by name."""

    def start(self, contexts, actions, rng):
        self.seen = []

    def strategy(self, their_mix):
        self.seen.append(their_mix)
        return 0

    def update(self, context, losses):
        pass


class Whimsical:
    def start(self, actions, rng):
        self.given, self.rng, self.actions = [], rng, actions

    def strategy(self):
        self.given.append(self.rng.dirichlet(np.ones(self.actions)))
        return self.given[-1]


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize(
    ("bot", "settings"),
    [
        (Responder, {}),
        (Responder, {"feedback": "expected", "updates": "alternating"}),
        (CompiledResponder, {"feedback": "expected"}),
        (CompiledResponder, {"feedback": "bandit", "rounds": 40_000}),
        (NumbaResponder, {}),
    ],
)
def test_a_best_response_to_it_is_the_built_in_one(bot, settings, seat):
    learner = "exp3" if settings.get("feedback") == "bandit" else "hedge:eta=0.3"
    ours, built_in = (
        sp.play(
            sp.Game(loss=LOSS), *[agent, learner][:: 1 - 2 * seat], **{"rounds": 300} | settings
        )
        for agent in (bot(LOSS), "best-response")
    )
    assert [name for name in differences(ours, built_in) if "gap" not in name] == ["ab"[seat]]
    for name, curve in ours.curves.items():  # the gaps of play outside a class round otherwise
        np.testing.assert_allclose(curve, built_in.curves[name], rtol=0, atol=1e-14)


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize("feedback", ["full", "expected"])
def test_it_is_the_very_mix_that_the_opponent_plays(seat, feedback):
    bots = [Witness, Whimsical][:: 1 - 2 * seat]
    match = sp.Match(sp.Game(loss=LOSS), *bots, feedback=feedback, rounds=50).advance(20)
    match = copy.deepcopy(match).advance()
    witness, opponent = [match.learner_a, match.learner_b][:: 1 - 2 * seat]
    assert len(opponent.given) == 50
    np.testing.assert_allclose(witness.seen, opponent.given, atol=1e-15)


def test_its_latest_strategy_answers_each_context_that_it_cannot_see():
    def mimic(their_mix):
        return their_mix

    mixes = np.random.default_rng(0).dirichlet(np.ones(3), 3)
    result = sp.play(sp.Game(loss=LOSS, sees_b=[]), sp.Fixed(mixes), mimic, rounds=10)
    np.testing.assert_allclose(result.latest_b, mixes)


def test_it_passes_the_checks_of_a_learner():
    class Learner:
        def start(self, contexts, actions, rng):
            self.totals = np.zeros((contexts, actions))

        def strategy(self, context, their_mix):
            return 0.1 / 3 + 0.9 * np.eye(3)[self.totals[context].argmin()] * their_mix.sum()

        def update(self, context, losses):
            self.totals[context] += losses

    assert len(sp.check_agent(Learner)) == 8


@pytest.mark.parametrize(
    ("other", "settings", "message"),
    [
        (Witness, {}, "neither can go first"),
        ("best-response", {}, "neither can go first"),
        ("hedge", {"feedback": "exact"}, "Use expected feedback"),
    ],
)
def test_a_match_in_which_it_has_no_meaning_is_refused(other, settings, message):
    with pytest.raises(sp.InputError, match=message):
        sp.play(sp.Game(loss=LOSS), Witness, other, rounds=5, **settings)


def test_in_a_tournament_it_may_only_be_everyones_opponent(tmp_path):
    quick = {"rounds": 20, "seeds": 2, "workers": 0, "report": False, "out": tmp_path}
    agents = {"Hedge": "hedge", "Dice": "uniform"}
    with pytest.warns(RuntimeWarning, match="Spy asks for their_mix"):
        results = sp.tournament(sp.Game(loss=MATRIX), agents | {"Spy": Witness}, **quick)
    assert set(results.frame()["a"]) == set(agents)
    results = sp.tournament(sp.Game(loss=MATRIX), agents, against={"Spy": Witness}, **quick)
    assert {row["agent"] for row in results.population} == set(agents)
