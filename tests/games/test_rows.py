"""Games whose contexts are the rows of a data set."""

import itertools

import numpy as np
import pandas as pd
import pytest
from pettingzoo.test import parallel_api_test

import selfplay as sp
from selfplay.games import adapters
from selfplay.games.policies import classes_of
from tests.games.brute_force import assert_value, class_value, policies_of

FRAME = pd.DataFrame(
    {
        "weight": [2.5, np.nan, 1.0, 2.5, 7.0, 1.0],
        "route": ["sea", "air", None, "sea", "air", "air"],
        "items": [3, 1, 2, 3, 1, 3],
    }
)


def on_rows(seed=0, actions=(2, 2), **keywords):
    rng = np.random.default_rng(seed)
    probs = rng.multinomial(58, np.ones(6) / 6) + 1
    return sp.Game(loss=rng.integers(-9, 9, (6, *actions)), x=FRAME, probs=probs / 64, **keywords)


@pytest.mark.parametrize(
    "policies",
    [
        ("tabular", "tabular"),
        ("tabular@route", "tabular@route"),
        ("tabular@route+items", "tabular@weight"),
        ("stumps", "constant"),
        ("stumps", "stumps"),
        ("thresholds@weight", "tabular"),
        ("one-sided@items", "piecewise:2@weight"),
        ("thresholds@route", "tabular@route"),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_every_class_has_the_value_of_its_listing(policies, seed):
    game = on_rows(seed)
    assert_value(game, policies, class_value(game, *policies))
    for seat, policy_class in enumerate(classes_of(game, policies)):
        assert sorted({*map(tuple, policy_class.listing())}) == policies_of(
            game, seat, policies[seat]
        )


def test_halfspaces_on_rows_whether_listed_or_not(monkeypatch):
    x = np.array([[0, 0], [1, 3], [2, 1], [1, 3], [4, 4], [3, 0]])
    game = on_rows(1).replace(x=x)
    value = class_value(game, "halfspaces", "stumps")
    assert_value(game, "halfspaces,stumps", value)
    monkeypatch.setattr("selfplay.games.policies.halfspaces.lines.MAX_LISTED", 0)
    assert_value(game, "halfspaces,stumps", value)
    with pytest.raises(sp.InputError, match="weight has missing values"):
        sp.solve(on_rows(), "halfspaces@weight+items")


@pytest.mark.parametrize("policies", ["tabular", "stumps", "thresholds@0,tabular@1"])
def test_rows_that_fill_a_grid_are_that_grid(policies):
    grid = sp.load_game("random:5x4x3x2,seed=3")
    order = np.random.default_rng(0).permutation(20)
    rows = sp.Game(
        loss=grid.flat_loss[order], x=grid.grid.points[order], probs=grid.probs.ravel()[order]
    )
    on_grid, solution = sp.solve(grid, policies), sp.solve(rows, policies)
    assert solution.certified
    assert solution.value_loss == pytest.approx(on_grid.value_loss, abs=1e-9)
    assert sp.nash_gap(rows, solution.strategy_a, solution.strategy_b, policies) < 1e-9


def test_rows_that_look_alike_are_one_signal():
    first, second = on_rows(sees_b=["route"]).views
    assert first.signals.tolist() == [0, 1, 2, 0, 3, 4]
    assert second.signals.tolist() == [0, 1, 2, 0, 1, 1]
    assert [second.contexts.label(signal) for signal in range(3)] == ["sea", "air", "missing"]


def test_signals_of_more_features_than_an_integer_could_count():
    x = np.random.default_rng(0).integers(0, 9, (40, 100))
    x[20:, 1:] = x[:20, 1:]
    view = sp.Game(loss=np.zeros((40, 1, 1)), x=x).views[0]
    for i, j in itertools.combinations(range(40), 2):
        assert (view.signals[i] == view.signals[j]) == (x[i] == x[j]).all()


def test_the_fields_build_the_same_game():
    size = pd.Categorical(["S", "L", "M", "S", None, "L"], ["S", "M", "L", "XL"])
    frame = FRAME.assign(size=size, night=[True, False] * 3, nothing=None, code=[1, "a"] * 3)
    game = on_rows(sees_b=["items"]).replace(x=frame)
    again = sp.Game(**game.fields())
    assert (again.digest, again.views[1].seen) == (game.digest, (2,))
    assert again.grid.features[3].labels == ("S", "M", "L")
    assert game.replace(x=again.grid.frame()).digest == game.digest
    assert game.replace(x=frame.assign(weight=frame.weight.fillna(0))).digest != game.digest


def test_a_list_gives_an_action_for_each_row_or_for_each_signal():
    game = on_rows(sees_a=["route"])
    by_row, by_signal = [[0, 1, 1, 0, 1, 1], [1, 1, 0, 1, 1, 1]], [[0, 1, 1], [1, 1, 0]]
    for listed in (by_row, by_signal):
        assert classes_of(game, (listed, "tabular"))[0].listing().tolist() == by_row


@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({"x": FRAME[:5]}, "one matrix for each row"),
        ({"x": FRAME, "edges": [[0, 1]]}, "not both"),
        ({"x": FRAME.assign(weight=np.inf)}, "weight holds inf"),
        ({"x": FRAME.assign(day=pd.Timestamp(2020, 1, 1))}, "day holds"),
        ({"x": FRAME.set_axis(["a", "a", "b"], axis=1)}, "repeats 'a'"),
        ({"x": np.zeros((6, 2, 2))}, r"\[row, feature\]"),
        ({"x": [[1, 2]] * 5 + [[1]]}, "different lengths"),
        ({"x": "data.csv"}, "must be a data frame"),
        ({"x": [0, 1, 2] * 2, "labels": [["a", "b"]]}, "codes 0 to 1"),
        ({"x": np.broadcast_to(0.0, (6, 10**7))}, "limit"),
    ],
)
def test_bad_rows_name_their_cause(keywords, said):
    with pytest.raises(sp.InputError, match=said):
        sp.Game(loss=np.zeros((6, 2, 2)), **keywords)


@pytest.mark.parametrize("sees_b", [["route"], []])
def test_pettingzoo_shows_each_agent_its_part_of_the_row_that_pays(sees_b):
    game = on_rows(sees_b=sees_b)
    parallel_api_test(adapters.to_pettingzoo(game, 5), num_cycles=10)
    env = adapters.to_pettingzoo(game.replace(loss=np.arange(6.0).repeat(4).reshape(6, 2, 2)), 40)
    assert env.columns["a"][:3] == ["weight", "[weight is missing]", "[route is air]"]
    observed, _ = env.reset(seed=0)
    while env.agents:
        assert all(env.observation_space(agent).contains(observed[agent]) for agent in "ab")
        assert env.state_space.contains(env.state())
        seen = dict(zip(env.columns["a"], observed["a"], strict=True))
        assert np.size(observed["b"]) == (3 if sees_b else 1)
        observed, rewards, *_ = env.step({"a": 0, "b": 0})
        row = FRAME.iloc[int(rewards["b"])]
        assert (seen["items"], seen["[route is sea]"]) == (row["items"], row["route"] == "sea")


def test_outside_policies_and_nashpy_on_rows():
    game = on_rows(sees_a=["items"], sees_b=["route"])
    a, b = np.eye(2)[1 * (FRAME["items"] > 2)], np.eye(2)[1 * (FRAME["route"] == "air")]
    policies = (lambda x: np.eye(2)[int(x[0] > 2)]), (lambda x: [1 - x[0], x[0]])
    for name in ("tabular", "trees:1"):
        assert adapters.policy_gap(game, *policies, name) == sp.nash_gap(game, a, b, name) > 0
    listed = adapters.to_nashpy(game, "stumps")
    value = listed[listed.linear_program()][0]
    assert value == pytest.approx(sp.solve(game, "stumps").value_payoff)
    with pytest.raises(sp.InputError, match="too many to list"):
        adapters.to_nashpy(game, "trees:2")
