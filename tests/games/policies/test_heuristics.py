"""Classes that give only a best response: linear scores, scikit-learn's models, and a user's."""

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge
from sklearn.model_selection import KFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

import selfplay as sp
from selfplay.games.policies import classes_of
from selfplay.games.solving.value import value_sentence
from tests.games.brute_force import assert_value, class_value, linear_dichotomies

RNG = np.random.default_rng(5)
PLANE = sp.Game(loss=RNG.random((12, 2, 2)) + np.eye(2) / 2, x=RNG.integers(0, 99, (12, 2)))
STUMP = DecisionTreeClassifier(max_depth=1)


class Cuts:
    """The class `thresholds` of two actions, by trying each one."""

    exact = True

    def best_response(self, x, costs):
        policies = [(x[:, 0] < cut) ^ flip for cut in x[:, 0] for flip in (0, 1)]
        return min(policies, key=lambda policy: costs[np.arange(len(x)), policy].sum())


class SomeCuts(Cuts):
    exact = False


@pytest.mark.parametrize(
    ("heuristic", "exact"),
    [
        ("linear", "halfspaces"),
        (make_pipeline(StandardScaler(), LogisticRegression()), "halfspaces"),
        (STUMP, "stumps"),
    ],
)
def test_a_heuristic_is_an_estimate_within_bounds_that_hold(heuristic, exact):
    solution, truth = sp.solve(PLANE, heuristic), sp.solve(PLANE, exact).value_loss
    low, high = solution.bounds
    assert (solution.exact, solution.certified) == (False, False)
    assert low <= truth <= high
    assert abs(solution.value_loss - truth) < (high - low) / 2
    played = solution.strategy_a, solution.strategy_b
    assert solution.value_loss == pytest.approx(np.einsum("rab,ra,rb", PLANE.loss, *played) / 12)
    assert "estimated" in repr(solution)
    assert "estimated" in value_sentence(PLANE, solution)
    uniform = [0.5, 0.5], [0.5, 0.5]
    for pair in (played, uniform):
        assert sp.nash_gap(PLANE, *pair, heuristic) <= sp.nash_gap(PLANE, *pair, exact) + 1e-12


def test_linear_policies_are_lines_and_nearly_the_cheapest():
    policy_class, lines = (
        classes_of(PLANE, "linear")[0],
        linear_dichotomies(PLANE.grid.values.tolist()),
    )
    saved = []
    for costs in np.random.default_rng(0).random((20, 12, 2)):
        assert tuple(policy_class.best_response(costs)) in lines
        least = costs[np.arange(12), np.array(lines)].sum(1).min()
        saved.append(costs.mean(1).sum() - np.array([policy_class.least_cost(costs), least]))
    found, possible = np.sum(saved, axis=0)
    assert 0.85 * possible < found <= possible + 1e-9


@pytest.mark.parametrize("policies", ["linear", DecisionTreeClassifier(max_depth=3)])
@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_text_gaps_and_units_are_no_obstacle(policies, unit):
    x = {"size": np.array([1, 2, 3, 7, 8, np.nan] * 2) * unit, "way": ["air"] * 6 + ["sea"] * 6}
    wanted = np.array([0, 0, 0, 1, 1, 0] + [2] * 6)
    policy_class = classes_of(sp.Game(loss=np.zeros((12, 3, 1)), x=x), policies)[0]
    assert policy_class.best_response(1 - np.eye(3)[wanted]).tolist() == wanted.tolist()


def test_a_random_model_gives_one_answer_and_is_left_as_it_was():
    model = ExtraTreeClassifier(max_depth=1)
    assert sp.solve(PLANE, model).value_loss == sp.solve(PLANE, model).value_loss
    assert model.random_state is None
    assert not hasattr(model, "tree_")


def test_a_users_best_response_is_certified_only_if_it_says_that_it_is_exact():
    game = PLANE.replace(sees_a=[0], sees_b=[1])
    value = class_value(game, "thresholds", "thresholds")
    assert_value(game, Cuts(), value)
    solution = sp.solve(game, (Cuts(), SomeCuts()))
    assert not solution.certified
    assert solution.value_loss == pytest.approx(float(value))


def answering(answer):
    return type("Mine", (), {"best_response": lambda self, x, costs: answer(len(x))})()


@pytest.mark.parametrize(
    ("policies", "said"),
    [
        (KNeighborsClassifier(), "sample_weight"),
        (Ridge(), "takes a classifier"),
        (DecisionTreeClassifier(max_depth=-1), "max_depth"),
        (answering(lambda rows: [0] * (rows - 1)), "one action for each"),
        (answering(lambda rows: [2] * rows), "numbered 0 to 1"),
        (answering(lambda rows: 1 / 0), "Mine failed: ZeroDivisionError"),
    ],
)
def test_what_is_no_class_is_refused(policies, said):
    with pytest.raises(sp.InputError, match=said):
        sp.solve(PLANE, policies)


def test_linear_is_refused_past_its_limit():
    game = sp.Game(loss=np.zeros((2000, 100, 1)), x=np.arange(120_000).reshape(2000, 60))
    with pytest.raises(sp.InputError, match="the limit is 10,000,000"):
        sp.solve(game, "linear")


def test_a_classifier_that_refuses_some_examples_still_plays():
    x = np.random.default_rng(0).random((40, 3))
    game = sp.Game(loss=np.eye(3) * (1 + x[:, :1, None]), x=x)
    boosted = AdaBoostClassifier(n_estimators=3)
    assert sp.play(game, policies=boosted, rounds=500).rounds == 500
    with pytest.raises(sp.InputError, match="Negative values"):
        sp.solve(game.replace(x=-x), MultinomialNB())


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_class_that_draws_from_the_global_generators_gives_one_answer():
    class Guess:
        def best_response(self, x, costs):
            return np.random.randint(2, size=len(x))  # noqa: NPY002

    rng = np.random.default_rng(0)
    game = sp.Game(loss=rng.random((40, 3, 3)), x=rng.random((40, 3)))
    costs, before = rng.random((40, 3)), np.random.get_state()[1].tolist()  # noqa: NPY002
    for given in (LogisticRegressionCV(Cs=3, cv=KFold(3, shuffle=True)), Guess):
        policy_class = classes_of(game, given)[0]
        assert len({policy_class.best_response(costs).tobytes() for _ in range(10)}) == 1
    assert np.random.get_state()[1].tolist() == before  # noqa: NPY002
