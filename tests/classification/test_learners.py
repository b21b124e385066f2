import math

import numpy as np
import pytest

from selfplay.agents.catalogue import agent_of, built_in, descriptions
from selfplay.agents.classifiers.base import NoFitError
from selfplay.classification.api import classify, regress
from selfplay.classification.stream import Classifier, Regressor
from selfplay.common.errors import InputError
from tests.classification import twins

LABELS = 3


def class_and_rows(name, seed, rounds=40):
    """The class as the product takes it, the inputs, and each hypothesis's label for each."""
    rng = np.random.default_rng(seed)
    x = rng.integers(5, size=(rounds, 2 if name == "stumps" else 1))
    x[-5:] = np.arange(5)[:, None]
    if name == "list":
        table = np.unique(rng.integers(LABELS, size=(30, 5)), axis=0)
        return table, x, table[:, x[:, 0]]
    if name == "stumps":
        return name, x, twins.stumps(x, LABELS)
    return name, x, twins.switching(x[:, 0], LABELS, {"piecewise:2": 2, "tabular": 4}[name])


def streamed(learner, policies, x, y, labels=LABELS):
    """The probabilities of each round."""
    stream = Classifier(range(labels), learner=learner, policies=policies, points=x, rounds=len(x))
    chances = []
    for row, truth in zip(x, y, strict=True):
        chances.append(list(stream.probabilities(row).values()))
        stream.predict(row)
        stream.learn(truth)
    return np.array(chances)


CLASSES = ["stumps", "piecewise:2", "tabular", "list"]


@pytest.mark.parametrize("name", CLASSES)
@pytest.mark.parametrize("seed", range(4))
def test_voters_follow_the_listed_leaders(name, seed):
    policies, x, advice = class_and_rows(name, seed)
    rng = np.random.default_rng(seed)
    right, noise = rng.choice(advice), rng.integers(LABELS, size=len(x))
    votes = twins.leader_votes(advice, right, LABELS)
    assert (streamed("halving", policies, x, right).argmax(1) == votes.argmax(1)).all()
    assert (streamed("consistent", policies, x, right).argmax(1) == (votes > 0).argmax(1)).all()
    votes = twins.leader_votes(advice, noise, LABELS)
    assert (streamed("erm", policies, x, noise).argmax(1) == (votes > 0).argmax(1)).all()


@pytest.mark.parametrize("name", CLASSES)
def test_erm_returns_to_a_hypothesis_that_was_far_behind(name):
    policies, x, advice = class_and_rows(name, 0, rounds=3000)
    y = np.where(np.arange(3000) < 1000, advice[0], advice[-1])
    y[:LABELS] = range(LABELS)
    expected = (twins.leader_votes(advice, y, LABELS) > 0).argmax(1)
    assert (classify(x, y, learner="erm", policies=policies).predictions == expected).all()


@pytest.mark.parametrize("learner", ["consistent", "halving", "soa"])
@pytest.mark.parametrize("name", CLASSES)
def test_the_round_that_nothing_fits_is_named(learner, name):
    policies, x, advice = class_and_rows(name, 1)
    y = np.where(np.arange(len(x)) < 9, advice[7], np.arange(len(x)) % LABELS)
    first = 1 + np.argmax((advice != y).cumsum(1).min(0) > 0)
    with pytest.raises(NoFitError, match=f"{learner} stopped in round {first}: no hypothesis"):
        classify(x, y, learner=learner, policies=policies)


@pytest.mark.parametrize("name", CLASSES)
def test_weighted_majority_suffers_the_expected_loss(name):
    policies, x, advice = class_and_rows(name, 2)
    y = np.random.default_rng(2).integers(LABELS, size=len(x))
    losses = 1 - np.eye(LABELS)[y]
    votes = twins.weighted_votes(advice, losses)
    np.testing.assert_allclose(streamed("ewf", policies, x, y), votes, atol=1e-9)
    outcome = classify(x, y, learner="weighted-majority", policies=policies)
    assert outcome.mistakes == pytest.approx((votes * losses).sum(), abs=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_soa_keeps_the_most_dimension(seed):
    table, x, advice = class_and_rows("list", seed)
    y, space, expected = advice[seed], twins.as_set(table), []
    for point, truth in zip(x[:, 0], y, strict=True):
        expected.append(twins.soa_advice(space, point, LABELS))
        space = twins.fitting(space, point, truth)
    assert streamed("soa", table, x, y).argmax(1).tolist() == expected


@pytest.mark.parametrize("labels", [2, 3])
def test_aol_equals_weighted_majority_on_every_expert(labels):
    rng = np.random.default_rng(labels)
    table = np.unique(rng.integers(labels, size=(14, 5)), axis=0)
    points, y = (
        np.append(rng.permutation(5), rng.integers(5, size=6)),
        rng.integers(labels, size=11),
    )
    expected = twins.aol_probabilities(table, points, y, labels)
    np.testing.assert_allclose(streamed("aol", table, points, y, labels), expected, atol=1e-9)


def test_aol_recovers_from_weights_below_the_smallest_float():
    rounds = 400_000
    y = np.arange(rounds) >= rounds // 4
    outcome = classify(np.zeros(rounds), y, learner="aol", policies="tabular")
    assert outcome.best_in_class == rounds // 4
    assert outcome.regret < math.sqrt(2 * rounds * math.log(rounds + 1))


@pytest.mark.parametrize(("loss", "power"), [("absolute", 1), ("squared", 2)])
def test_regression_is_estochad_on_the_levels(loss, power):
    rng, levels = np.random.default_rng(3), np.array([10, 20, 30])
    x, y = rng.integers(6, size=32), rng.uniform(10, 30, size=32)
    x[:6] = range(6)
    advice = twins.switching(x, 3, 2)
    losses = np.abs(y[:, None] - levels) ** power
    expected = twins.weighted_votes(advice[:, 16:], losses[16:] / 20**power)

    options = {"loss": loss, "levels": 3, "policies": "piecewise:2"}
    stream, chances, predictions = Regressor((10, 30), **options), [], []
    for row, target in zip(x, y, strict=True):
        chances.append(stream.player.probabilities(row))
        predictions.append(stream.predict(row))
        stream.learn(target)
    np.testing.assert_allclose(chances[16:], expected, atol=1e-9)

    outcome = regress(x, y, span=(10, 30), **options)
    assert outcome.predictions.tolist() == predictions
    assert outcome.total_loss == pytest.approx((np.abs(y - predictions) ** power).sum())
    assert stream.total_loss == pytest.approx(outcome.total_loss)
    assert outcome.best_in_class == pytest.approx(losses[range(32), advice].sum(1).min())


class Counting:
    def start(self, contexts, actions, rng):
        self.totals = np.zeros((contexts, actions))

    def strategy(self, context):
        return np.eye(self.totals.shape[1])[self.totals[context].argmin()]

    def update(self, context, losses):
        self.totals[context] += losses


@pytest.mark.parametrize(
    "learner", ["hedge", "exp4-ix", "estochad+", "bandit-estochad", "regret-matching+", Counting]
)
def test_agents_of_the_games_learn_to_classify(learner):
    feedback = "full" if learner is Counting else agent_of(learner).needs
    outcome = classify("noisy:points=16", learner=learner, policies="thresholds", feedback=feedback)
    assert 0 < outcome.regret < 0.2 * outcome.rounds  # guessing has 0.4 a round


def test_names_do_not_hide_the_agents_of_the_games():
    names = [name for name, _, _ in descriptions(play_games=False)]
    assert [agent_of(name).name for name in names] == names
    assert not set(names) & set(built_in())
    assert agent_of("mwu").family == "hedge"


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("noisy", {"learner": "halfing"}, "Did you mean 'halving'"),
        ("noisy", {"learner": "erm:eta=1"}, "takes no options"),
        ("noisy", {"learner": "ewf", "feedback": "bandit"}, "bandit feedback hides"),
        ("noisy", {"feedback": "expected"}, "Choose from: full, bandit"),
        ("noisy", {"learner": "soa"}, "small class"),
        ("noisy:points=40", {"learner": "aol", "policies": np.eye(40)}, "version spaces"),
        ("noisy:points=4", {"learner": "minimax"}, "needs the game's payoffs"),
        ("noisy:features=2", {"policies": "halfspaces", "rounds": 5000}, "4,096 distinct"),
        ("arms", {"learner": "erm"}, "needs a true label"),
        ("bisection", {"learner": "halving"}, "reveal this adversary's hidden choices"),
    ],
)
def test_a_learner_out_of_place_is_refused(data, options, message):
    with pytest.raises(InputError, match=message):
        classify(data, **options)
