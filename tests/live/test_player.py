"""A new Player, on a stream whose best action is known."""

import copy
import pickle
import random
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.tree import DecisionTreeClassifier

import selfplay as sp
from selfplay.agents.catalogue import built_in
from selfplay.agents.weights import open_pool
from selfplay.live import moves

ACTIONS = ["pass", "inspect", "destroy"]
LIGHT, HEAVY = {"weight": 0, "route": "air"}, {"weight": 9, "route": "sea"}


def new_player(learner=None, policies="stumps", **keywords):
    keywords = {"features": ["weight", "route"], "loss_range": (0, 5)} | keywords
    return sp.Player(ACTIONS, learner=learner, policies=policies, **keywords)


def parcels(count, seed=0, whole=True):
    rng = np.random.default_rng(seed)
    weights = rng.integers(10, size=count) if whole else rng.uniform(0, 9, count)
    routes = rng.choice(["air", "sea"], count)
    return [{"weight": w, "route": r} for w, r in zip(weights.tolist(), routes, strict=True)]


def losses_at(x):
    return [x["weight"] / 2, 2, 4]


def play(player, inputs, looks=False):
    """Gives the actions."""
    taken = []
    for x in inputs:
        move = player.act(x)
        if looks:
            player.probabilities({"weight": 9 - x["weight"], "route": "road"})
        player.learn(move, losses=losses_at(x), opponent_action="pass")
        taken.append(move.action)
    return taken


def has_learnt(chances_at, least=0.5):
    return np.ravel(chances_at(LIGHT))[0] > least < np.ravel(chances_at(HEAVY))[1]


class Hedge:
    def start(self, actions):
        self.totals = np.zeros(actions)

    def strategy(self):
        weights = np.exp(-0.02 * (self.totals - self.totals.min()))
        return weights / weights.sum()

    def update(self, losses):
        self.totals += losses


class Exp3(Hedge):
    def update(self, context, losses, action, loss, probability):
        self.totals[action] += loss / probability


class Heavy:
    def strategy(self, x):
        return "inspect" if x[0] > 4 else "pass"


NO_LEARNERS = {"uniform", "fixed", "roshambo"}
LEARNERS = [name for name, cls in built_in().items() if cls.plays_games and not cls.needs_game]


@pytest.mark.parametrize("learner", sorted({*LEARNERS} - NO_LEARNERS))
def test_every_learner_learns_live(learner):
    player = new_player(learner, "tabular")
    play(player, [LIGHT, HEAVY] * 1000)
    assert has_learnt(player.probabilities)
    assert has_learnt(player.predictor().predict_proba)


@pytest.mark.parametrize(
    ("learner", "policies", "feedback"),
    [
        (None, "stumps", "full"),
        (None, "stumps", "bandit"),
        ("estochad+", "stumps", "full"),
        ("regret-matching+", "stumps", "full"),
        (Hedge, "stumps", "full"),
        (Heavy, "stumps", "full"),
        (None, "trees:2", "full"),
        (None, "trees:2", "bandit"),
        (None, "linear", "full"),
        ("exp4", "stumps", "bandit"),
        ("hedge:explore=0.1", "stumps", "bandit"),
        ("squarecb", "linear", "bandit"),
    ],
)
@pytest.mark.sampled
def test_it_needs_no_horizon_and_no_inputs_and_a_copy_plays_on_alike(learner, policies, feedback):
    player = new_player(learner, policies, feedback=feedback)
    play(player, parcels(700, whole=False))
    twins = pickle.loads(pickle.dumps(player)), copy.copy(player)
    later = parcels(1300, seed=1, whole=False)
    taken = play(player, later, looks=True)
    assert all(play(twin, later) == taken for twin in twins)
    assert player.rounds == 2000
    assert has_learnt(player.probabilities)
    assert has_learnt(player.predictor().predict_proba)


def test_an_input_may_be_a_row_of_a_data_frame():
    frame = pd.DataFrame(parcels(50))
    expected = play(new_player(), frame.to_dict("records"))
    for rows in ([frame.iloc[n] for n in range(50)], [frame[n : n + 1] for n in range(50)]):
        player = new_player()
        for row, weight, action in zip(rows, frame["weight"], expected, strict=True):
            player.learn(move := player.act(row), losses=losses_at({"weight": weight}))
            assert move.action == action


def test_a_scikit_learn_model_is_a_class():
    player = new_player(policies=DecisionTreeClassifier(max_depth=1))
    play(player, parcels(100, whole=False))
    assert has_learnt(pickle.loads(pickle.dumps(player)).probabilities, 0.8)


def test_hedge_follows_its_formula_in_the_users_units():
    player = sp.Player([7, 8], learner="hedge:eta=0.3", policies="constant", loss_range=(-2, 8))
    losses = np.random.default_rng(0).uniform(-2, 8, (50, 2))
    for first, second in losses:
        player.learn(player.act(), losses={8: second, 7: first})
    weights = np.exp(-0.3 * losses.sum(0) / 10)
    assert player.act().probabilities == pytest.approx(weights / weights.sum())


def test_actions_are_drawn_from_the_probabilities_that_a_move_shows():
    player = new_player(feedback="bandit")
    play(player, parcels(100))
    made = [player.act(HEAVY) for _ in range(4000)]
    shares = [np.mean([move.action == action for move in made]) for action in ACTIONS]
    assert made[0].probabilities == pytest.approx(player.probabilities(HEAVY))
    assert shares == pytest.approx(made[0].probabilities, abs=0.03)


@pytest.mark.parametrize(
    ("learner", "policies"),
    [("bandit-estochad+", "stumps"), ("squarecb", "stumps"), (None, "trees:2"), (Exp3, "tabular")],
)
@pytest.mark.sampled
def test_feedback_may_come_late_out_of_order_or_never(learner, policies):
    player, rng, waiting = new_player(learner, policies, feedback="bandit"), random.Random(0), []
    for x in parcels(6000):
        move = player.act(x)
        if rng.random() < 0.7:
            waiting.append((pickle.loads(pickle.dumps(move)), losses_at(x)[move.index]))
        if len(waiting) > 100:
            player.learn(*waiting.pop(rng.randrange(len(waiting))))
    assert has_learnt(player.probabilities, 0.7)


def test_late_bandit_feedback_does_not_favour_the_arm_that_was_played_less():
    """Two equal arms, and moves from a time when the first was the favourite."""
    totals = np.zeros(2)

    class Fickle:
        chances = (0.9, 0.1)

        def strategy(self):
            return self.chances

        def update(self, action, loss, probability):
            self.chances = (0.5, 0.5)
            self.totals[action] += loss / probability

    learner = Fickle()
    learner.totals = totals
    player = sp.Player([0, 1], learner=learner, policies="constant", feedback="bandit")
    for move in [player.act() for _ in range(5000)]:
        player.learn(move, 1)
    assert player.seating.seat.learner.live.totals == pytest.approx([5000, 5000], rel=0.15)


def test_a_dropped_move_takes_no_memory():
    player, inputs = new_player(feedback="bandit"), parcels(20_000, whole=False)
    play(player, inputs[:100])
    tracemalloc.start()
    for x in inputs:
        player.act(x)
    taken = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert taken < len(inputs)


def test_an_oracle_learners_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(open_pool, "KEPT_ROWS", 100)
    monkeypatch.setattr(open_pool, "LONGEST_EPOCH", 200)
    player, sizes = new_player("oracle-estochad:pool=16", "trees:2"), []
    for seed in range(2):
        play(player, parcels(5000, seed, whole=False))
        sizes.append(len(pickle.dumps(player)))
    assert sizes[1] < sizes[0] + 5000
    assert has_learnt(player.probabilities, 0.9)


def used(player):
    move = player.act(LIGHT)
    player.learn(twin := copy.copy(move), 1)
    return move, twin


@pytest.mark.parametrize("policies", ["stumps", "trees:2"])
def test_a_refused_call_changes_nothing(policies):
    player, clean = (new_player(policies=policies, feedback="bandit") for _ in range(2))
    for each_player in (player, clean):
        play(each_player, parcels(62))
    (old, _), _ = used(player), used(clean)
    move, twin = player.act(HEAVY), clean.act(HEAVY)
    for call, message in [
        (lambda: player.learn(move, 5.1), "outside the loss_range, 0 to 5"),
        (lambda: player.learn(move, float("nan")), "nan"),
        (lambda: player.learn(move, "much"), "The loss"),
        (lambda: player.learn(move), "one number"),
        (lambda: player.learn(move, [1, 2, 3]), "losses="),
        (lambda: player.learn(move, losses=[1, 2]), "a number for each"),
        (lambda: player.learn(move, losses=[1, 2, -1]), "outside"),
        (lambda: player.learn(move, losses={"pass": 1}), "a key for each"),
        (lambda: player.learn(move, 1, losses=[1, 1, 1]), "not both"),
        (lambda: player.learn(old, 1), "already"),
        (lambda: player.learn(twin, 1), "this player's"),
        (lambda: player.learn("pass", 1), "takes a move"),
        (lambda: player.act({"route": "road", "weight": object()}), "number, text or None"),
        (lambda: player.act({"Weight": 1, "route": "road"}), "lacks the feature"),
        (lambda: player.act([1, 2, 3]), "shape"),
    ]:
        with pytest.raises(sp.InputError, match=message):
            call()
    player.learn(move, 2)
    clean.learn(twin, 2)
    assert play(player, parcels(300, 1)) == play(clean, parcels(300, 1))
    assert (player.probabilities(LIGHT) == clean.probabilities(LIGHT)).all()


def test_a_move_from_long_ago_is_used_once_too(monkeypatch):
    monkeypatch.setattr(moves, "REMEMBERED", 2)
    player = new_player(feedback="bandit")
    (_, old), unused = used(player), player.act(LIGHT)
    play(player, parcels(200))
    player.learn(unused, 1)
    for move in (old, unused):
        with pytest.raises(sp.InputError, match="already"):
            player.learn(move, 1)


def test_a_saved_player_takes_the_moves_that_waited_when_it_was_saved():
    player = new_player()
    move = player.act(LIGHT)
    twin = pickle.loads(pickle.dumps(player))
    for each_player in (player, twin):
        each_player.learn(move, losses=[0, 2, 4])
    assert twin.rounds == 1


@pytest.mark.parametrize("learner", ["hedge:memory=1", "roshambo:iocainebot"])
def test_a_learner_that_reads_the_opponents_moves_beats_a_cycle(learner):
    throws, won = ["rock", "paper", "scissors"], 0
    player = sp.Player(throws, learner=learner, policies="constant", loss_range=(-1, 1))
    for t in range(600):
        move, losses = player.act(), np.roll([0, -1, 1], t)
        player.learn(move, losses=losses, opponent_action=throws[t % 3])
        won += losses[move.index] < 0
    assert won > 500
    with pytest.raises(sp.InputError, match="needs the opponent_action"):
        player.learn(player.act(), losses=[0, 0, 0])


def test_the_seed_decides_a_bots_own_draws():
    def bot():
        return random.choice(ACTIONS)

    before = random.getstate()
    runs = [play(new_player(bot, "constant", seed=seed), parcels(30)) for seed in (1, 1, 2)]
    assert runs[0] == runs[1] != runs[2]
    assert random.getstate() == before


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sp.Player("ab"), "list of different names"),
        (lambda: sp.Player([1, "1"]), "list of different names"),
        (lambda: new_player(loss_range=(5, 0)), "lowest loss, highest loss"),
        (lambda: new_player("minimax"), "needs the game's payoffs"),
        (lambda: new_player(sp.solve("penalty-kicks").predictor("a")), "does not learn"),
        (lambda: new_player("halving"), "needs a true label"),
        (lambda: new_player("hedge", feedback="bandit"), "loss of every action"),
        (lambda: new_player("hedge", "trees:2"), "oracle-estochad"),
        (lambda: new_player().predictor(), "no move yet"),
        (lambda: (fresh := new_player()).learn(fresh.act(LIGHT), 1), 'feedback="bandit"'),
    ],
)
def test_bad_players_are_refused(make, message):
    with pytest.raises(sp.InputError, match=message):
        make()


@pytest.mark.parametrize("policies", ["tabular", "stumps", "trees:2"])
def test_the_predictor_is_the_mean_of_what_was_played(policies):
    player, inputs, played = new_player(policies=policies), parcels(3000), []
    for t, x in enumerate(inputs):
        played.append([player.probabilities(parcel) for parcel in (LIGHT, HEAVY)])
        player.learn(player.act(x), losses=losses_at(x) if t < 1000 else [4, 4, 0])
    predicted = player.predictor().predict_proba([LIGHT, HEAVY])
    assert predicted == pytest.approx(np.mean(played, 0), abs=0.08)
    assert predicted != pytest.approx(np.array(played[-1]), abs=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
@pytest.mark.parametrize(
    ("learner", "policies", "feedback"),
    [
        ("estochad+", "stumps", "full"),
        ("squarecb", "stumps", "bandit"),
        ("bandit-oracle-estochad", "trees:2", "bandit"),
    ],
)
def test_on_real_data_it_loses_about_as_much_as_in_a_match(load, learner, policies, feedback):
    (x, y), rounds = load(return_X_y=True), 4096
    losses, keywords = 1 - np.eye(y.max() + 1)[y], {"policies": policies, "feedback": feedback}
    game = sp.Game(loss=losses[:, :, None], x=x)
    player = sp.Player(range(y.max() + 1), learner=learner, features=x.shape[1], **keywords)
    total = 0
    for row in np.random.default_rng(0).integers(len(x), size=rounds):
        move = player.act(x[row])
        player.learn(move, losses=losses[row])
        total += losses[row, move.action]
    in_match = sp.play(game, learner, "uniform", rounds=rounds, **keywords).average_loss
    assert total / rounds < in_match + 0.03
