"""What a user's learner is told when it asks, in plain Python and compiled."""

import numpy as np
import pytest
from scipy.stats import chisquare

import selfplay as sp
from tests.agents.softmax import GAME, Compiled, Softmax
from tests.games.brute_force import policies_of
from tests.match.support import differences
from tests.small_games import ROWS, SQUARE, UNEVEN

ROUNDS = 400
KUHN = sp.load_game("kuhn-poker")


class Asking:
    """Asks for everything, not in the documented order, and plays by x and t."""

    def start(self, contexts, actions, rng, *, seat, features, opponent_actions, rounds):
        self.told = (contexts, actions, seat, features, opponent_actions, rounds)
        self.facts = np.zeros((rounds, 6))
        self.asked_at, self.x = np.zeros((2, rounds + 1, features))
        self.mixes, self.losses = np.zeros((2, rounds + 1, actions))

    def strategy(self, context, *, t, x):
        self.asked_at[t - 1] = x
        self.mixes[t - 1] = 1.0
        self.mixes[t - 1, t % 2] += abs(np.nansum(x))
        self.mixes[t - 1] /= self.mixes[t - 1].sum()
        return self.mixes[t - 1]

    def update(self, context, losses, *, opponent_action, loss, x, probability, action, t):
        self.facts[t - 1] = np.array([t, context, action, probability, loss, opponent_action])
        self.x[t - 1], self.losses[t - 1] = x, losses


@sp.compiled
class CompiledAsking(Asking):
    pass


def played(game, learner=Asking, **settings):
    return sp.Match(game, learner, rounds=ROUNDS, **settings).advance()


@pytest.mark.slow
@pytest.mark.parametrize("feedback", ["full", "informed"])
@pytest.mark.parametrize("learner", [Asking, CompiledAsking])
def test_each_keyword_tells_the_truth_and_hides_the_opponents_card(learner, feedback):
    match = played(KUHN, learner, feedback=feedback)
    a, b = match.learner_a, match.learner_b
    assert a.told == (3, len(KUHN.actions_a), "a", 1, len(KUHN.actions_b), ROUNDS)
    assert b.told == (3, len(KUHN.actions_b), "b", 1, len(KUHN.actions_a), ROUNDS)
    (card_a, i), (card_b, j) = (seated.facts[:, 1:3].T.astype(int) for seated in (a, b))
    scaled = (KUHN.loss[card_a, card_b] - KUHN.loss.min()) / KUHN.range
    rounds = np.arange(ROUNDS)
    for seated, card, own_actions, other, losses in [
        (a, card_a, i, j, scaled[rounds, :, j]),
        (b, card_b, j, i, 1 - scaled[rounds, i, :]),
    ]:
        t, _, _, probability, loss, opponent_action = seated.facts.T
        assert t.tolist() == list(range(1, ROUNDS + 1))
        assert seated.x[:-1].tolist() == seated.asked_at[:-1].tolist() == card[:, None].tolist()
        assert opponent_action.tolist() == other.tolist()
        assert probability == pytest.approx(seated.mixes[rounds, own_actions])
        assert loss == pytest.approx(losses[rounds, own_actions])
        if feedback == "informed":
            losses = np.eye(losses.shape[1])[own_actions] * (loss / probability)[:, None]
        assert seated.losses[:-1] == pytest.approx(losses)
    assert match.average_loss == pytest.approx(KUHN.loss[card_a, card_b, i, j].mean())


def test_x_is_the_drawn_point_and_only_the_seen_features():
    match = played(SQUARE.replace(sees_b=["x2"]))
    a, b = match.learner_a, match.learner_b
    assert b.x.tolist() == a.x[:, 1:].tolist()
    assert len(np.unique(b.x[:-1])) == ROUNDS
    assert b.facts[:, 1].tolist() == (np.digitize(b.x[:-1, 0], SQUARE.edges[1]) - 1).tolist()


@pytest.mark.parametrize("learner", [Asking, CompiledAsking])
def test_on_rows_text_is_a_code_and_a_gap_is_nan(learner):
    match = played(ROWS, learner)
    a, b = match.learner_a, match.learner_b
    distinct = np.array([[1.5, 0], [np.nan, 1], [20, 0], [3, 1], [8, 0]])
    assert (a.told[0], b.told[0]) == (5, 2)
    np.testing.assert_array_equal(a.x[:-1], distinct[a.facts[:, 1].astype(int)])
    np.testing.assert_array_equal(a.x, np.append(a.asked_at[:-1], a.x[-1:], axis=0))
    assert b.x.tolist() == a.x[:, 1:].tolist()


@pytest.mark.parametrize("policies", ["constant", "stumps", "trees:2"])
def test_with_x_it_chooses_among_actions_and_the_class_only_measures_its_regret(policies):
    free, match = (
        played(ROWS, policies=(policy_class, "tabular")) for policy_class in ("tabular", policies)
    )
    assert match.learner_a.facts.tolist() == free.learner_a.facts.tolist()
    contexts, actions, others = match.learner_a.facts[:, [1, 2, 5]].T.astype(int)
    counts = np.zeros((5, 3))
    np.add.at(counts, (contexts, actions), 1)
    assert match.frequencies_a[[0, 1, 2, 3, 5]] == pytest.approx(counts / counts.sum(1)[:, None])
    if policies == "constant":
        game = ROWS.replace(probs=[0.1, 0.2, 0.3, 0.2, 0, 0.2])  # so that a context names its row
        match = played(game, policies=(policies, "tabular"))
        contexts, actions, others = match.learner_a.facts[:, [1, 2, 5]].T.astype(int)
        losses = game.loss[np.array([0, 1, 2, 3, 5])[contexts], :, others]
        suffered = losses[np.arange(ROUNDS), actions].sum()
        assert match.regret_a == pytest.approx(suffered - losses.sum(0).min())


class OwnLossOnly:
    """Over a list of policies, it leans to the later ones."""

    needs = "bandit"

    def start(self, contexts, actions, rng):
        self.mix, self.heard = np.arange(1, actions + 1) / (actions * (actions + 1) / 2), []

    def strategy(self, context):
        return self.mix

    def update(self, context, losses, *, action, probability, loss):
        self.heard.append((action, probability, loss, losses))


@pytest.mark.parametrize("feedback", ["full", "expected", "bandit", "informed"])
def test_needs_bandit_withholds_the_other_losses_under_any_feedback(feedback):
    match = sp.Match(UNEVEN, "uniform", OwnLossOnly, feedback=feedback, rounds=50).advance()
    for action, probability, loss, losses in match.learner_b.heard:
        assert losses == pytest.approx(np.eye(4)[action] * loss / probability)
    assert len({action for action, *_ in match.learner_b.heard}) > 1


@pytest.mark.slow
def test_without_x_its_actions_are_the_classs_policies():
    settings = {"policies": "thresholds", "checkpoints": [2000]}
    mine = sp.Match(UNEVEN, OwnLossOnly, "uniform", **settings).advance().learner_a
    assert len(mine.mix) == len(policies_of(UNEVEN, 0, "thresholds"))
    actions, probabilities, *_ = map(np.array, zip(*mine.heard, strict=True))
    assert probabilities == pytest.approx(mine.mix[actions])
    assert chisquare(np.bincount(actions), 2000 * mine.mix).pvalue > 0.001


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"feedback": "exact", "updates": "alternating"},
        {"feedback": "exact", "policies": "thresholds", "units": "game"},
        {"feedback": "expected", "updates": "alternating", "averaging": "quadratic"},
        {"updates": "alternating", "noise": "gaussian:0.1"},
        {"noise": "bernoulli", "units": "game"},
    ],
)
@pytest.mark.parametrize("learner", [Softmax, Compiled])
def test_a_softmax_is_hedge_under_every_setting(learner, settings):
    game = sp.Game(loss=5 * GAME.loss - 3)
    ours, hedge = (
        sp.play(game, agent, rounds=200, **settings) for agent in (learner(0.1), "hedge:eta=0.1")
    )
    for name, curve in hedge.curves.items():
        assert ours.curves[name] == pytest.approx(curve, abs=1e-9), name
    assert ours.trajectory_b == pytest.approx(hedge.trajectory_b, abs=1e-9)


@pytest.mark.parametrize("feedback", ["full", "informed"])
def test_in_the_games_units_a_loss_is_minus_the_payoff(feedback):
    match = played(UNEVEN, feedback=feedback, units="game")
    a, b = match.learner_a, match.learner_b
    payoffs = UNEVEN.payoff[tuple(a.facts[:, [1, 2, 5]].T.astype(int))]
    for learner, expected in ((a, -payoffs), (b, payoffs)):
        _, _, action, probability, loss, _ = learner.facts.T
        assert loss == pytest.approx(expected)
        weight = 1 / probability if feedback == "informed" else 1
        assert learner.losses[np.arange(ROUNDS), action.astype(int)] == pytest.approx(
            weight * expected
        )


def test_compiled_or_not_it_gives_the_same_bits():
    settings = {"updates": "alternating", "noise": "bernoulli", "feedback": "informed"}
    plain, compiled = (
        played(ROWS, learner_type, **settings).result() for learner_type in (Asking, CompiledAsking)
    )
    assert differences(plain, compiled) == ["a", "b"]  # the names


class NeedsFull(Softmax):
    needs = "full"


class Misspelt(Softmax):
    def update(self, context, losses, *, oponent_action): ...


class Greedy(Softmax):
    needs = "everything"


@pytest.mark.parametrize(
    ("learner", "settings", "said"),
    [
        (Asking, {"feedback": "bandit"}, "Asking asks for opponent_action, which bandit feedback"),
        (Asking, {"feedback": "expected"}, "opponent_action, which expected feedback hides"),
        (OwnLossOnly, {"feedback": "exact"}, "asks for action and probability and loss, but exact"),
        (NeedsFull, {"feedback": "informed"}, "NeedsFull.* needs the loss of every action"),
        (Softmax, {"initial": "random"}, "Softmax.* cannot take the setting initial"),
        (Softmax, {"policies": "linear"}, "linear"),
        (Misspelt, {}, "Did you mean 'opponent_action'"),
        (Greedy, {}, "Greedy.needs.*full, bandit"),
    ],
)
def test_what_cannot_be_given_is_refused_before_play(learner, settings, said):
    with pytest.raises(sp.InputError, match=said):
        sp.Match(ROWS, learner, **settings)
