"""Classes that have only a best response: trees, linear scores and scikit-learn's models."""

import itertools

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from selfplay.classification.api import classify
from selfplay.classification.output import brief, write_outcome
from selfplay.classification.stream import Classifier

RNG = np.random.default_rng(0)
X = RNG.integers(6, size=(1500, 3))
CORNER = (X[:, 0] > 1) & (X[:, 2] < 4)
NOISY = CORNER ^ (RNG.random(1500) < 0.1)


def fewest_mistakes(x, y, depth):
    least = min(y.sum(), (~y).sum())
    for axis, cut in itertools.product(range(3), range(1, 6)) if depth else ():
        sides = x[:, axis] < cut, x[:, axis] >= cut
        least = min(least, sum(fewest_mistakes(x[side], y[side], depth - 1) for side in sides))
    return least


def test_the_best_tree_is_exact_at_every_checkpoint():
    outcome = classify(X, NOISY, policies="trees:2", rounds=300)
    best = [fewest_mistakes(X[:stop], NOISY[:stop], 2) for stop in outcome.checkpoints]
    assert outcome.exact
    assert outcome.best_curve.tolist() == best


@pytest.mark.parametrize(
    ("policies", "labels", "feedback"),
    [
        ("trees:2", CORNER, "full"),
        ("trees:2", CORNER, "bandit"),
        ("linear", X @ [1, 1, -1] > 2, "full"),
        (DecisionTreeClassifier(max_depth=2), CORNER, "full"),
    ],
    ids=["trees", "bandit", "linear", "scikit-learn"],
)
def test_the_default_learner_beats_the_best_stump(policies, labels, feedback):
    outcome = classify(X, labels, policies=policies, feedback=feedback)
    assert outcome.learner.removeprefix("bandit-") == "oracle-estochad"
    assert outcome.mistakes < fewest_mistakes(X, labels, 1) / 2


def test_predictions_do_not_depend_on_later_labels():
    changed = NOISY ^ (np.arange(1500) >= 200)
    a, b = (classify(X, y, policies="trees:2", rounds=400).predictions for y in (NOISY, changed))
    assert (a[:201] == b[:201]).all()
    assert (a != b).any()


def test_a_stream_with_points_predicts_as_classify_does():
    stream, predictions = Classifier([False, True], policies="trees:2", points=X), []
    for x, truth in zip(X, NOISY, strict=True):
        predictions.append(stream.predict(x))
        stream.learn(truth)
    assert predictions == classify(X, NOISY, policies="trees:2").predictions.tolist()


def test_a_heuristic_is_never_passed_off_as_exact(tmp_path):
    outcome = classify(X, NOISY, learner="ridge", policies=DecisionTreeClassifier(max_depth=2))
    assert outcome.best_in_class >= fewest_mistakes(X, NOISY, 2)
    assert (np.diff(outcome.best_curve) >= 0).all()
    assert outcome.to_json()["exact"] is False
    assert "lower bound" in outcome.notes[-1]
    assert "regret at least" in repr(outcome)
    (table,) = brief(outcome).tables
    assert table.rows[-1][0] == outcome.figure().axes[0].get_ylabel() == "Regret, at least"
    write_outcome(outcome, tmp_path)
    assert "regret_at_least" in (tmp_path / "regret.csv").read_text()


def test_a_learner_that_reads_x_sees_more_than_its_class():
    outcome = classify(X, X[:, 2] > 2, learner="ridge", policies="thresholds@x0")
    assert outcome.mistakes < 50 < 600 < outcome.best_in_class
