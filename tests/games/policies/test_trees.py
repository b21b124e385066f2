"""`trees:D` against a listing of every tree."""

import itertools

import numpy as np
import pytest

import selfplay as sp
from selfplay.games.policies import classes_of
from selfplay.games.solving.pool import TablePool
from tests.games.brute_force import assert_value, listed_value, policies_of, trees_of


def mixed_rows(seed, rows=9, actions=(3, 2)):
    rng = np.random.default_rng(seed)
    x = {
        "weight": np.where(rng.random(rows) < 0.2, np.nan, rng.integers(0, 4, rows) / 3),
        "route": rng.choice(["air", "road", "sea", None], rows).tolist(),
        "items": rng.integers(-1, 2, rows),
    }
    return sp.Game(loss=rng.integers(-9, 10, (rows, *actions)) + 9 * np.eye(*actions), x=x)


def smooth_rows(rows, features, actions=3):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, features))
    slopes = rng.normal(size=(features, actions, actions))
    return sp.Game(loss=np.tanh(np.einsum("rf,fab->rab", x, slopes) / 8 + np.eye(actions)), x=x)


GAMES = [*map(mixed_rows, range(4)), sp.load_game("random:3x3x3x2")]
GAMES += [sp.load_game("random:4x2x2x2,continuous"), mixed_rows(4, actions=(1, 2))]


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("game", GAMES)
def test_the_best_response_is_the_cheapest_of_all_trees(game, depth):
    policy_class, listed = classes_of(game, f"trees:{depth}")[0], trees_of(game, 0, depth)
    rng, cells = np.random.default_rng(depth), np.arange(game.grid.size)
    for kind in (rng.normal, lambda size: rng.integers(0, 2, size) * 1.0) * 10:
        costs = kind(size=(len(cells), policy_class.view.actions)) * 10.0 ** rng.integers(-200, 200)
        best = policy_class.best_response(costs)
        assert tuple(best) in listed
        least = costs[cells, np.array(listed)].sum(1).min()
        assert costs[cells, best].sum() == pytest.approx(least, rel=1e-12, abs=0)


@pytest.mark.parametrize("seed", range(3))
def test_the_value_is_that_of_the_listed_trees(seed):
    game = mixed_rows(seed, 6, (2, 2)).replace(sees_b=["weight", "route"])
    deep, shallow = trees_of(game, 0, 2), trees_of(game, 1, 1)
    assert_value(game, "trees:2,trees:1", listed_value(game, deep, shallow))
    tables = policies_of(game, 1, "tabular")
    assert_value(game, "trees:1,tabular", listed_value(game, trees_of(game, 0, 1), tables))


@pytest.mark.parametrize("outlier", [None, 1e9, -1e9])
def test_trees_of_depth_one_with_every_cut_are_stumps(outlier):
    game = smooth_rows(30, 4)
    if outlier:
        game = game.replace(
            loss=np.where(np.arange(270).reshape(30, 3, 3) == 5, outlier, game.loss)
        )
    for other in ["stumps"] if outlier else ["stumps", "tabular"]:
        stumps = sp.solve(game, ("stumps", other))
        assert stumps.certified
        assert_value(game, ("trees:1,cuts=29", other), stumps.value_loss, exact=False)


def test_a_value_that_needs_many_trees_lies_between_those_of_smaller_and_larger_classes():
    game = smooth_rows(200, 8)
    solution = sp.solve(game, "trees:2")
    assert solution.certified
    assert len(solution.rules[0]) > TablePool.few
    assert sp.nash_gap(game, solution.strategy_a, solution.strategy_b, "trees:2") < 1e-9
    lower, upper = sp.solve(game, "trees:2,trees:1"), sp.solve(game, "trees:1,trees:2")
    assert lower.value_loss < solution.value_loss < upper.value_loss


@pytest.mark.parametrize(
    ("values", "name", "cuts"),
    [
        (16, "trees:1", range(1, 16)),
        (64, "trees:1", range(4, 64, 4)),
        (64, "trees:1,cuts=63", range(1, 64)),
    ],
)
def test_cuts_lie_between_all_of_a_few_values_and_otherwise_at_quantiles(values, name, cuts):
    x = np.arange(values) ** 3
    policy_class = classes_of(sp.Game(loss=np.zeros((values, 2, 1)), x=x), name)[0]
    wanted = {cut: (np.arange(values) < cut) * 1 for cut in range(1, values)}
    possible = [
        c for c, h in wanted.items() if (policy_class.best_response(-np.eye(2)[h]) == h).all()
    ]
    assert possible == list(cuts)


def test_a_deeper_search_finds_a_deep_tree_and_is_never_called_exact():
    x = np.array(list(itertools.product([0, 1], repeat=4)))
    wanted = np.where(x[:, 2], x[:, 0] ^ x[:, 1], x[:, 3] * x[:, 0])
    game = sp.Game(loss=1 - np.eye(2)[wanted][..., None], x=x)
    assert sp.solve(game, "trees:2").value_loss > 0
    solution = sp.solve(game, "trees:3")
    assert solution.value_loss == pytest.approx(0, abs=1e-15)
    assert (solution.exact, solution.certified) == (False, False)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("trees", "needs a depth"),
        ("trees:0", "needs a depth"),
        ("trees:9", "needs a depth"),
        ("trees:2,cuts=256", "cuts"),
        ("trees:2,leaves=3", "leaves"),
        ("trees:2,cuts=255", "the limit is 500,000,000"),
    ],
)
def test_bad_and_oversized_trees_are_refused(name, said):
    with pytest.raises(sp.InputError, match=said):
        sp.solve(smooth_rows(300, 60), name)
