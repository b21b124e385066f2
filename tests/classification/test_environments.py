import itertools
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog

from selfplay.classification import adversaries
from selfplay.classification.api import classify
from selfplay.classification.runner import Seeds
from selfplay.common.errors import InputError
from tests.classification import twins


def script_of(text, rounds=20_000, seed=0):
    rng = np.random.default_rng(Seeds.of(seed).environment)
    return adversaries.adversary_of(text).script(rounds, rng)


def separable(points, sides):
    signs = np.where(sides, -1.0, 1.0)[:, None]
    rows = signs * np.column_stack([points, np.ones(len(points))])
    return linprog(np.zeros(3), rows, -np.ones(len(points)), bounds=(None, None)).success


def listing(policies, x, labels):
    distinct, places = np.unique(x, axis=0, return_inverse=True)
    tables = itertools.product(range(labels), repeat=len(distinct))
    match policies:
        case "constant":
            return twins.switching(x[:, 0], labels, 0)
        case "thresholds@1":
            return twins.switching(x[:, 1], labels, 1)
        case "piecewise:2@x0":
            return twins.switching(x[:, 0], labels, 2)
        case "one-sided@0":
            return np.array([x[:, 0] < cut for cut in range(6)])
        case "stumps":
            return twins.stumps(x, labels)
        case "halfspaces":
            return np.array([row for row in tables if separable(distinct, row)])[:, places]
    return np.array(list(tables))[:, places]


@pytest.mark.parametrize(
    ("policies", "labels"),
    [
        ("constant", 3),
        ("thresholds@1", 3),
        ("piecewise:2@x0", 3),
        ("one-sided@0", 2),
        ("stumps", 3),
        ("tabular", 3),
        ("halfspaces", 2),
    ],
)
def test_regret_is_against_the_whole_class_at_every_checkpoint(policies, labels):
    rng = np.random.default_rng(5)
    x, y = rng.choice(rng.integers(5, size=(7, 2)), 90), rng.integers(labels, size=90)
    best = (listing(policies, x, labels) != y).cumsum(1).min(0)
    outcome = classify(x, y, policies=policies)
    stops = outcome.checkpoints - 1
    assert outcome.best_curve.tolist() == best[stops].tolist()
    assert outcome.loss_curve.tolist() == (outcome.predictions != y).cumsum()[stops].tolist()
    assert outcome.regret == (outcome.predictions != y).sum() - best[-1]


def test_a_hundred_features_and_a_class_of_the_users():
    class Parities:
        def policies(self, x, actions):
            return x.T % 2

    x = np.random.default_rng(0).integers(1000, size=(300, 100))
    assert classify(x, x[:, 77] > 300).best_in_class == 0
    outcome = classify(x, x[:, 77] % 2, learner="halving", policies=Parities)
    assert outcome.best_in_class == 0
    assert outcome.mistakes <= np.log2(100)


def test_labels_are_right_or_noisy_as_asked():
    assert classify("realizable", policies="one-sided").best_in_class == 0
    striped = adversaries.Realizable(labels=3, target=lambda x: (3 * x[:, 0]).astype(int))
    assert classify(striped, policies="piecewise:2").best_in_class == 0
    assert classify(striped, policies="thresholds").best_in_class > 1000
    noisy = script_of("noisy:noise=0.3,labels=4")
    swapped = noisy.losses.argmin(1) != (noisy.x[:, 0] < 0.4)
    assert swapped.mean() == pytest.approx(0.3, abs=0.015)


def test_only_peeking_labels_beat_every_draw():
    assert classify("adaptive:labels=3", learner="erm").mistakes == 4096
    assert classify("peeking:labels=3").mistakes == 4096
    assert 0.48 < classify("adaptive").mistakes / 4096 < 0.6


def test_the_favourite_arm_is_surcharged():
    losses = script_of("arms", 4096).losses
    outcome = classify("arms", learner="fixed:strategy=0/0/1", policies="constant")
    assert outcome.total_loss == pytest.approx(losses[:, 2].sum() + 409.6)
    assert outcome.best_in_class == pytest.approx(losses[:, :2].sum(0).min())


@pytest.mark.parametrize("seed", range(3))
def test_bisection_is_ordered_as_with_exact_numbers(seed):
    script = script_of("bisection", 3000, seed)
    x, low, high, exact = script.x[:, 0], Fraction(0), Fraction(1), []
    for label in script.losses.argmin(1):
        exact.append((low + high) / 2)
        low, high = (exact[-1], high) if label else (low, exact[-1])
    assert np.argsort(x).tolist() == sorted(range(3000), key=exact.__getitem__)
    for t in 2 ** np.arange(3, 12):  # the only cut of an epoch that later inputs come near
        assert ((x[t:] >= x[t]) == [later >= exact[t] for later in exact[t:]]).all()
        assert x[t] == (x[:t][x[:t] < x[t]].max(initial=0) + x[:t][x[:t] > x[t]].min(initial=1)) / 2


def test_bisection_lasts_to_its_limit():
    script = script_of("bisection", adversaries.MAX_BISECTIONS)
    ones, zeros = (script.x[script.losses[:, label] == 0, 0] for label in (1, 0))
    assert (np.diff(np.concatenate([ones, zeros[::-1]])) > 0).all()


def test_smoothing_bounds_the_density_and_ends_the_defeat():
    counts, _ = np.histogram(script_of("smoothed:width=0.1").x, bins=50, range=(0, 1))
    assert counts.max() / 20_000 * 50 < 1.1 / 0.1
    assert classify("smoothed").regret < 400 < 1800 < classify("bisection").regret


class Replaying:
    """The built-in adaptive adversary, written as a user would."""

    labels = 3

    def start(self, rounds, rng):
        self.inputs = iter(rng.random(rounds))

    def choose_input(self, ask):
        assert ask(0.5).sum() == pytest.approx(1)
        return next(self.inputs)

    def choose_label(self, x, probabilities):
        return probabilities.argmin()


@pytest.mark.parametrize("feedback", ["full", "bandit"])
def test_an_adversary_of_the_users_meets_the_same_learner(feedback):
    users, built_in = (
        classify(adversary, feedback=feedback, rounds=700, seed=4)
        for adversary in (Replaying(), "adaptive:labels=3")
    )
    assert users.predictions.tolist() == built_in.predictions.tolist()
    assert users.regret_curve.tolist() == built_in.regret_curve.tolist()


class Spiteful:
    points = (0, 1)
    scale = 1

    def start(self, rounds, rng):
        self.last = 0

    def choose_input(self, ask):
        return 1

    def choose_losses(self, x, probabilities):
        return self.scale * np.eye(2)[self.last]

    def see(self, prediction):
        self.last = prediction


def test_an_adversary_may_give_losses_and_see_past_draws():
    outcome = classify(Spiteful, learner="hedge", policies="tabular", rounds=200)
    charged = np.append(0, outcome.predictions[:-1])
    assert outcome.total_loss == (outcome.predictions == charged).sum()
    assert outcome.best_in_class == np.bincount(charged).min()


def test_nothing_of_the_users_reaches_the_next_run():
    class Adversary(Spiteful):
        calls = np.zeros(1)

        def choose_input(self, ask):
            self.calls += 1
            return int(self.calls[0] > 20)

    class Learner:
        totals = np.zeros(2)

        def start(self, contexts, actions, rng): ...

        def strategy(self, context):
            return np.eye(2)[self.totals.argmin()]

        def update(self, context, losses):
            self.totals += losses

    class Policies:
        calls = np.zeros(1)

        def policies(self, x, actions):
            self.calls += 1
            return [[0, 1], [1, int(self.calls[0] > 1)]]

    first, second = (
        classify(Adversary, learner=Learner, policies=Policies, rounds=45) for _ in range(2)
    )
    assert first.regret_curve.tolist() == second.regret_curve.tolist()
    assert not any(kept.any() for kept in (Adversary.calls, Learner.totals, Policies.calls))


def test_an_edited_adversary_is_read_again(tmp_path):
    source = (
        "class Fixed:\n"
        "    def start(self, rounds, rng): ...\n"
        "    def choose_input(self, ask): return 0\n"
        "    def choose_label(self, x, probabilities): return fixed_label.LABEL\n"
        "import fixed_label\n"
    )
    (tmp_path / "mine.py").write_text(source)
    for label in (0, 1):
        (tmp_path / "fixed_label.py").write_text(f"LABEL = {label}")
        assert classify(f"{tmp_path}/mine.py:Fixed", rounds=500).predictions[-1] == label


@pytest.mark.parametrize(
    ("adversary", "message"),
    [
        ("noisey", "Did you mean 'noisy'"),
        ("noisy:nois=1", "Did you mean 'noise'"),
        ("noisy:noise=2", "from 0 to 1"),
        ("adaptive:labels=1", "labels must be"),
        ("realizable:target=5", "must be a function"),
        (type("Big", (Spiteful,), {"scale": 2}), "In round 1, Big's losses"),
        (type("Few", (Replaying,), {"choose_label": lambda *_: 3}), "In round 1, Few's label"),
        (type("Wordy", (Replaying,), {"choose_input": lambda *_: "a"}), "Wordy's input is 'a'"),
        (type("Half", (), {"choose_input": None}), "Half is not an adversary"),
    ],
)
def test_bad_adversaries_are_refused(adversary, message):
    with pytest.raises(InputError, match=message):
        classify(adversary)


def test_too_many_rounds_are_refused():
    with pytest.raises(InputError, match="too many"):
        classify("noisy:labels=200", rounds=10**7)
