"""An equilibrium's rules, its features' importance, and whether it has rivals."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from sklearn.tree import DecisionTreeClassifier

import selfplay as sp
from selfplay.games.explain.display import rule_lines
from tests.games.policies.test_trees import mixed_rows, smooth_rows

GREEDY = DecisionTreeClassifier(max_depth=2)


def follow(text, row):
    """The action that a reader of the rule takes."""
    if text.startswith("the highest score"):
        scores = re.findall(r"action (\d): ([^;]+)", text)
        return int(max(scores, key=lambda score: worked_out(score[1], row))[0])
    while inner := re.search(r"\(([^()]*)\)", text):
        text = text.replace(inner[0], f"action {follow(inner[1], row)}")
    steps = re.findall(r"if (.+?) then action (\d)", text)
    return int(next((action for test, action in steps if holds(test, row)), text[-1]))


def worked_out(formula, row):
    formula = re.sub(r"\[(.+?)\]", lambda flag: str(int(holds(flag[1], row))), formula)
    numbers = {name: 0 if row.isna()[name] else row[name] for name in row.index}
    return eval(formula.replace("×", "*"), numbers)


def holds(test, row):
    if " > " in test:
        return worked_out(test, row)
    name, verb, rest = test.split(" ", 2)
    if rest == "not missing":
        return not row.isna()[name]
    if row.isna()[name]:
        return "missing" in rest
    return row[name] in rest.split(" or ") if verb == "is" else row[name] < float(rest.split()[0])


def awkward_rows(features, actions, offset, scale):
    """Values that differ only in their last digits, or far behind the point."""
    rng = np.random.default_rng(features)
    loss = rng.random((14, actions, actions)) + np.eye(actions)
    return sp.Game(loss=loss, x=offset + scale * rng.integers(0, 50, (14, features)))


LONG_NAMES = sp.Game(
    loss=np.random.default_rng(0).random((6, 2, 2)) + np.eye(2),
    x={"route": [f"{'a_long_name_' * 4}{end}" for end in "xyzxyz"]},
)


@pytest.mark.parametrize(
    ("game", "policies"),
    [
        *itertools.product(
            [mixed_rows(0, 20), mixed_rows(1, 20)],
            ["trees:1", "trees:2", "trees:3", "stumps", "piecewise:2@weight", GREEDY, "linear"],
        ),
        (smooth_rows(10, 2, 2), "linear"),
        (smooth_rows(10, 2, 2), "halfspaces"),
        *itertools.product(
            [awkward_rows(2, 2, *size) for size in [(2019, 1), (1.7e9, 1), (0, 1e-9), (1, 1e-7)]],
            ["halfspaces", "linear", "stumps", GREEDY],
        ),
        (awkward_rows(9, 3, 2019, 0.37), "linear"),
        *itertools.product([LONG_NAMES], ["trees:1", "linear", GREEDY]),
    ],
)
def test_following_the_rules_plays_the_equilibrium(game, policies):
    solution, rows = sp.solve(game, policies), [row for _, row in game.grid.frame().iterrows()]
    for rules, strategy in zip(
        solution.rules, (solution.strategy_a, solution.strategy_b), strict=True
    ):
        assert list(rules) == sorted(rules, key=lambda rule: -rule.weight)
        followed = np.zeros_like(strategy)
        for (weight, text), (i, row) in itertools.product(rules, enumerate(rows)):
            followed[i, follow(text, row)] += weight
        np.testing.assert_allclose(followed, strategy, atol=1e-12)


@pytest.mark.parametrize(
    ("edges", "cut"),
    [
        (1.7e9 + 900 * np.arange(5), "1700001800"),
        (np.linspace(0.1, 0.5, 5), "0.3"),
        (np.arange(5) / 6, "0.3333333333"),
    ],
)
def test_a_cut_between_bins_has_the_digits_that_it_needs(edges, cut):
    game = sp.Game(loss=1 - np.eye(2)[[0, 0, 1, 1], :, None], edges=[edges], features=["time"])
    (rule,) = sp.solve(game, "thresholds").rules[0]
    assert rule.text == f"if time < {cut} then action 0, else action 1"
    assert len({game.grid.label(cell) for cell in range(4)}) == 4
    (rule,) = sp.solve(game, "linear").rules[0]
    assert rule.text.endswith("with each feature at the middle of its bin")


def test_a_line_across_bins_acts_the_same_everywhere():
    loss = np.random.default_rng(0).random((2, 2, 2, 2)) + np.eye(2)
    game = sp.Game(loss=loss, edges=[2019 + np.arange(3), 1.7e6 + np.arange(3) / 3])
    solution = sp.solve(game, "halfspaces,tabular")
    x = np.random.default_rng(1).uniform([2019, 1.7e6], [2021, 1.7e6 + 2 / 3], (200, 2))
    _, lines, weights = solution.mixes[0]
    rows = [row for _, row in pd.DataFrame(x, columns=["x1", "x2"]).iterrows()]
    followed = [sum(p * follow(text, row) for p, text in solution.rules[0]) for row in rows]
    assert followed == pytest.approx((x @ lines[:, :2].T > lines[:, 2]) @ weights)


def test_rules_use_the_names_of_the_game_that_was_asked_about():
    loss = [[[0], [1]], [[1], [0]]]
    for name, policies in itertools.product(["weight", "price"], ["trees:1", "linear"]):
        game = sp.Game(loss=loss, x={name: [12.71, 12.86]}, actions_a=["inspect", "pass"])
        assert name in sp.solve(game, policies).rules[0][0].text
    (rule,) = sp.solve(game, "stumps").rules[0]
    assert str(rule) == "100%: if price < 12.8 then inspect, else pass"
    assert sp.solve(game).rules == ((), ())


def test_a_listed_policy_is_worded_by_its_contexts():
    line = sp.Game(loss=np.zeros((3, 2, 1)), edges=[[0, 8, 16, 24]], features=["hour"])
    (rule,) = sp.solve(line, ([[0, 1, 0]], "tabular")).rules[0]
    assert rule.text == "if hour < 8 then action 0, else if hour < 16 then action 1, else action 0"
    square = sp.Game(loss=np.zeros((2, 2, 2, 1)), labels=[["a", "b"], ["x", "y"]])
    (rule,) = sp.solve(square, ([[0, 1, 1, 1]], "tabular")).rules[0]
    assert rule.text == "action 0 in (a, x); action 1 in (a, y) or (b, x) or (b, y)"


def test_the_lines_account_for_the_rules_that_they_leave_out():
    rules = [(0.5, "a"), (0.25, "b"), (0.125, "c"), (0.125, "d")]
    assert rule_lines(rules, 2) == [("50%", "a"), ("25%", "b"), ("25%", "2 more policies")]


@pytest.mark.parametrize("policies", ["tabular", "trees:2"])
@pytest.mark.parametrize("on_rows", [False, True])
def test_importance_is_the_chance_that_the_action_changes(policies, on_rows):
    """A takes action 1 where x1 and x2 are 1, which they are with chances 1/2 and 1/4."""
    x = np.array(list(itertools.product([0, 1], repeat=3)))
    loss = 1 - np.eye(2)[x[:, 0] * x[:, 1]][..., None]
    probs = np.where(x[:, 1], 1, 3) / 16
    game = sp.Game(loss=loss, x=x, probs=probs)
    if not on_rows:
        game = sp.Game(loss=loss.reshape(2, 2, 2, 2, 1), probs=probs.reshape(2, 2, 2))
    chances = list(sp.solve(game, policies).importance[0].values())
    assert chances == pytest.approx([1 / 4 * 1 / 2, 1 / 2 * 3 / 8, 0], abs=0.01)


def test_a_table_on_scattered_rows_has_no_importance():
    assert sp.solve(smooth_rows(10, 2)).importance == ({}, {})


def has_several(loss, value):
    """Whether some action's probability varies over the row player's optimal strategies."""
    rows, limits = len(loss), np.full(loss.shape[1], value + 1e-12)
    ends = [
        linprog(aim, loss.T, limits, [[1] * rows], [1]).fun
        for aim in (*np.eye(rows), *-np.eye(rows))
    ]
    return bool((np.add(ends[:rows], ends[rows:]) < -1e-6).any())


@pytest.mark.parametrize("seed", range(12))
def test_other_equilibria_are_found_just_where_they_exist(seed):
    loss = np.random.default_rng(seed).integers(-2, 3, (3, 4))
    value = sp.solve(sp.Game(loss=loss)).value_loss
    several = has_several(loss, value), has_several(-loss.T, -value)
    for changed in (loss, loss * 1e-12, loss + 1e10):
        assert sp.solve(sp.Game(loss=changed)).other_equilibria == several


def test_other_equilibria_in_games_with_contexts():
    assert sp.solve(sp.load_game("kuhn-poker")).other_equilibria == (True, False)  # Kuhn (1950)
    never = sp.Game(loss=[[[1, 0], [0, 2]], [[0, 0], [0, 0]]], probs=[1, 0])
    assert sp.solve(never).other_equilibria == (False, False)
    game = sp.load_game("random:5x2x3")
    twins = sp.Game(loss=game.loss[:, [0, 1, 0, 1]])
    assert sp.solve(game, "thresholds").other_equilibria == (False, False)
    assert sp.solve(twins, "thresholds").other_equilibria == (True, False)


def test_an_action_that_is_only_nearly_as_good_makes_no_other_equilibrium():
    loss = np.array([[1, 0], [0, 2], [1e-7, 2 + 1e-7]])
    assert sp.solve(sp.Game(loss=loss)).other_equilibria == (False, False)
