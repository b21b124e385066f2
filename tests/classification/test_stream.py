import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest

from selfplay.classification.api import classify
from selfplay.classification.stream import Classifier, Regressor
from selfplay.common.errors import InputError

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 2)) * [1, 1e6]
Y = np.where(RNG.random(600) < 0.1, "fog", np.where(X[:, 1] > 0, "sun", "rain"))


@pytest.mark.parametrize("feedback", ["full", "bandit"])
def test_a_stream_with_no_horizon_predicts_as_classify_does(feedback):
    stream = Classifier(["fog", "rain", "sun"], features=["wind", "bar"], feedback=feedback, seed=3)
    predictions = []
    for (wind, bar), truth in zip(X, Y, strict=True):
        predictions.append(stream.predict({"bar": bar, "wind": wind}))
        assert sum(stream.probabilities([0, 0]).values()) == pytest.approx(1)
        if feedback == "bandit":
            stream.learn_loss(predictions[-1] != truth)
        else:
            stream.learn(truth)
    outcome = classify(X, Y, feedback=feedback, seed=3)
    assert predictions == outcome.predictions.tolist()
    assert (stream.rounds, stream.mistakes) == (600, outcome.mistakes)


def test_bandit_feedback_hides_the_true_label():
    first = classify(X, Y, feedback="bandit").predictions
    third = [({"fog", "rain", "sun"} - {a, b}).pop() for a, b in zip(first, Y, strict=True)]
    relabelled = np.where(first == Y, Y, third)
    assert (classify(X, relabelled, feedback="bandit").predictions == first).all()


@pytest.mark.parametrize("learner", ["estochad", "estochad+", "erm"])
def test_predictions_do_not_depend_on_later_rows(learner):
    changed = np.vstack([X[:300], -3 * X[300:]])
    a, b = (classify(x, Y, learner=learner).predictions[:300] for x in (X, changed))
    assert (a == b).all()


def test_a_refused_call_changes_nothing():
    stream, clean = Classifier([0, 1]), Classifier([0, 1])
    with pytest.raises(InputError, match="Call predict"):
        stream.learn(0)
    for x in X[:40, 0]:
        assert stream.predict(x) == clean.predict(x)
        for call, given in (
            (stream.predict, np.inf),
            (stream.predict, [1, 2]),
            (stream.learn, "0"),
            (stream.learn_loss, 1),
        ):
            with pytest.raises(InputError):
                call(given)
        stream.learn(x > 0)
        clean.learn(x > 0)
    assert stream.probabilities(0.3) == clean.probabilities(0.3)


def test_a_stream_keeps_to_its_points_and_rounds():
    stream = Classifier([0, 1], learner="ewf", points=[1, 2], rounds=1)
    with pytest.raises(InputError, match="not among `points`"):
        stream.predict(3)
    stream.predict(2)
    stream.learn(1)
    with pytest.raises(InputError, match="has played them all"):
        stream.predict(2)


class Tally:
    """A user's learner that counts each label's losses for the nearest whole x."""

    def start(self, contexts, actions, rng):
        self.totals, self.actions = {}, actions

    def strategy(self, context, *, x):
        return np.eye(self.actions)[np.argmin(self.totals.get(str(x.round()), 0))]

    def update(self, context, losses, *, x):
        self.totals[str(x.round())] = self.totals.get(str(x.round()), 0) + losses


def play(stream, inputs, truths):
    predictions = []
    for x, truth in zip(inputs, truths, strict=True):
        predictions.append(stream.predict(x))
        stream.learn(truth, x)
    return predictions


WEATHER = ["fog", "rain", "sun"]
STREAMS = {
    "estochad": lambda: Classifier(WEATHER, features=2),
    "squarecb": lambda: Classifier(WEATHER, features=2, learner="squarecb", feedback="bandit"),
    "erm": lambda: Classifier(WEATHER, learner="erm", points=X),
    "own": lambda: Classifier(WEATHER, features=2, learner=Tally),
    "regressor": lambda: Regressor((0, 4), features=2, levels=3),
}


@pytest.mark.parametrize("name", STREAMS)
def test_a_copy_plays_on_as_the_original_does(name):
    stream, truths = STREAMS[name](), np.char.str_len(Y) if name == "regressor" else Y
    play(stream, X[:50], truths[:50])
    stream.predict(X[50])
    copies = [copy.copy(stream), copy.deepcopy(stream), pickle.loads(pickle.dumps(stream))]
    played = []
    for model in (stream, *copies):
        model.learn(truths[50])
        played.append(play(model, X[51:200], truths[51:200]))
    assert played[1:] == [played[0]] * 3


def test_a_pickle_plays_on_in_another_process():
    stream = Classifier(WEATHER, features=2)
    play(stream, X[:100], Y[:100])
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).probabilities([0, 1e6]))"
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(stream))
    assert printed.decode().strip() == str(stream.probabilities([0, 1e6]))


@pytest.mark.parametrize("learner", ["estochad", "ridge"])
@pytest.mark.parametrize(
    ("usual", "marked"),
    [("red", "blue"), (0, None), (0, "K/1"), ("7", "K/1"), ("red", np.nan), (3.5, ...)],
)
def test_a_stream_tells_words_numbers_and_gaps_apart(learner, usual, marked):
    stream = Classifier([False, True], learner=learner, features=["size", "tag"])
    inputs = [{"size": 1, "tag": usual}, {"size": 1} | ({} if marked is ... else {"tag": marked})]
    play(stream, inputs * 300, [False, True] * 300)
    assert stream.probabilities(inputs[0])[False] > 0.9 < stream.probabilities(inputs[1])[True]


def test_a_users_learner_sees_words_as_codes_and_gaps_as_nan():
    stream = Classifier([0, 1], learner=Tally)
    assert play(stream, ["red", "blue", None, 0, 1, np.nan], [0, 1, 1] * 2)[3:] == [0, 1, 1]


def test_points_may_hold_text_and_gaps():
    points = [["7", 1.0], ["K/1", None], [None, 2.0]]
    stream = Classifier(range(3), learner="erm", policies="tabular", points=points)
    assert play(stream, points * 2, [2, 0, 1] * 2)[3:] == [2, 0, 1]


def test_a_misspelt_feature_is_no_gap():
    with pytest.raises(InputError, match="lacks the feature 'colour', but has 'Color'"):
        Classifier([0, 1], features=["size", "colour"]).predict({"size": 1, "Color": "red"})


@pytest.mark.parametrize(
    ("learner", "feedback"),
    [
        ("estochad", "full"),
        ("ridge", "full"),
        ("bandit-estochad", "bandit"),
        ("squarecb", "bandit"),
    ],
)
def test_late_labels_go_to_their_own_inputs(learner, feedback):
    """Inputs alternate, so a label that went to its neighbour would teach the opposite rule."""
    rng, stream = (
        np.random.default_rng(0),
        Classifier([False, True], learner=learner, feedback=feedback),
    )
    wrong = 0
    for batch in (rng.random(3000) / 3 + np.arange(3000) % 2).reshape(-1, 20):
        wrong += sum(stream.predict(x) != (x > 0.5) for x in batch)
        for x in rng.permutation(batch):
            stream.learn(x > 0.5, x)
    assert (stream.rounds, stream.mistakes) == (3000, wrong)
    assert stream.probabilities(0.1)[False] > 0.9 < stream.probabilities(1.1)[True]


def test_a_label_that_could_belong_to_two_inputs_is_refused():
    stream = Classifier([0, 1])
    for x in (1, 1):
        stream.predict(x)
    stream.learn(0)
    stream.predict(2)  # and the other prediction for 1 still waits
    with pytest.raises(InputError, match=r"2 inputs are waiting .* learn\(label, x\)"):
        stream.learn(0)
    stream.learn(0, 1)
    stream.learn(1)
    assert stream.rounds == 3


def test_full_feedback_learns_from_inputs_that_were_never_predicted():
    taught, played = (Classifier(WEATHER, features=2) for _ in range(2))
    for x, truth in zip(X, Y, strict=True):
        taught.learn(truth, x)
    play(played, X, Y)
    assert taught.probabilities(X[0]) == played.probabilities(X[0])
    assert taught.mistakes == 0
    with pytest.raises(InputError, match="Call predict"):
        Classifier([0, 1], feedback="bandit").learn(0, 0.5)


def test_late_losses_of_one_input_must_name_their_prediction():
    stream = Classifier(
        ["a", "b"], learner="exp4", policies="constant", feedback="bandit", rounds=2000
    )
    for batch in range(100):
        arms = [stream.predict(0) for _ in range(20)]
        if not batch:
            with pytest.raises(InputError, match="they differ"):
                stream.learn_loss(1, 0)
        for arm in reversed(arms):
            stream.learn_loss(arm == "a", 0, arm)
    assert stream.probabilities(0)["b"] > 0.9


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Classifier([1, 1]), "two or more different"),
        (lambda: Classifier("ab"), "two or more different"),
        (lambda: Classifier([0, 1], learner="halving"), "List them as `points`"),
        (lambda: Classifier([0, 1], learner="aol", points=[0, 1]), "give `rounds`"),
        (lambda: Classifier([0, 1], policies="thresholds", features=2), "thresholds@x0"),
        (
            lambda: Classifier([0, 1], learner="estochad", policies="linear"),
            "oracle-estochad",
        ),
        (lambda: Classifier([0, 1]).predict({"size": 1}), r"features=\['size'\]"),
        (lambda: Classifier([0, 1]).predict([object()]), "Give a number, text or None"),
        (
            lambda: Classifier([0, 1], policies="halfspaces", features=2).predict([1, None]),
            "halfspace cannot",
        ),
        (lambda: Regressor((1, 1)), "spans"),
        (lambda: Regressor((0, 1), loss="huber"), "absolute, squared"),
        (lambda: Regressor((0, 1)).learn(2), "outside the span"),
    ],
)
def test_bad_streams_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
