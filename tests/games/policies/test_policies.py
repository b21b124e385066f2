"""Every class against the list of its policies, made from its definition."""

import itertools

import numpy as np
import pytest

from selfplay.games.game import Game
from selfplay.games.policies import classes_of
from tests.games.brute_force import policies_of

SCRAMBLED = {"labels": [[5, -1, 10, 2, 0.5]]}
CASES = [
    (name, (*contexts, actions), options)
    for actions in (1, 2, 3)
    for name, contexts, options in [
        ("tabular", (4,), {}),
        ("tabular", (), {}),
        ("tabular", (2, 3, 2), {"sees_a": [0, 2]}),
        ("tabular@1", (2, 3), {}),
        ("constant", (2, 3), {}),
        ("thresholds", (5,), SCRAMBLED),
        ("thresholds", (1,), {}),
        ("thresholds", (3,), {"sees_a": []}),
        ("thresholds@1", (2, 4), {}),
        ("piecewise:0", (3,), {}),
        ("piecewise:2", (5,), SCRAMBLED),
        ("piecewise:3", (5,), {}),
        ("piecewise:9", (3,), {}),
        ("stumps", (3, 4), {}),
        ("stumps", (3, 1, 2), {"sees_a": [0, 1]}),
    ]
]
CASES += [
    ("one-sided", (5, 2), SCRAMBLED),
    ("one-sided", (1, 2), {}),
    ("one-sided@0", (3, 2, 2), {}),
    ("halfspaces", (3, 3, 2), {}),
    ("halfspaces", (1, 4, 2), {}),
    ("halfspaces", (1, 1, 2), {}),
    ("halfspaces", (3, 4, 2), {"labels": [[7, 1, 2], [0, 4, 1, 100]]}),
    ("halfspaces@0+2", (2, 2, 3, 2), {}),
    ("halfspaces", (3, 3, 2), {"edges": [[0, 1, 3, 4], [0, 2, 3, 8]]}),
    ("halfspaces@1+2", (2, 2, 2, 2), {"edges": [[0, 1, 2]] * 3}),
]


@pytest.fixture(params=CASES, ids=lambda case: f"{case[0]} on {case[1]}")
def case(request):
    name, shape, options = request.param
    game = Game(loss=np.zeros((*shape, 2)), **options)
    return classes_of(game, (name, "tabular"))[0], policies_of(game, 0, name)


def test_the_listing_holds_each_policy_once(case):
    policy_class, policies = case
    assert sorted(map(tuple, policy_class.listing().tolist())) == policies
    assert policy_class.count == len(policies)


def test_least_cost_and_best_response(case):
    policy_class, policies = case
    cells = np.arange(policy_class.view.grid.size)
    rng, shape = np.random.default_rng(0), (20, len(cells), policy_class.view.actions)
    batch = np.array([rng.normal(size=shape), rng.integers(-1, 2, shape)])  # the second has ties
    least = batch[..., cells, np.array(policies)].sum(-1).min(-1)
    np.testing.assert_allclose(policy_class.least_cost(batch), least, atol=1e-12)
    for costs, expected in zip(batch.reshape(-1, *shape[1:]), least.flat, strict=True):
        best = policy_class.best_response(costs)
        assert tuple(best) in policies
        assert costs[cells, best].sum() == pytest.approx(expected, abs=1e-12)


def test_least_cost_is_exact_in_integers(case):
    """Certificates rest on this."""
    policy_class, policies = case
    cells = np.arange(policy_class.view.grid.size)
    noise = np.random.default_rng(1).integers(0, 5, (len(cells), policy_class.view.actions))
    costs = 2**61 // len(cells) + noise
    assert int(policy_class.least_cost(costs)) == int(
        costs[cells, np.array(policies)].sum(-1).min()
    )


def natarajan_dimension(policies):
    table = np.array(policies)

    def shattered(points):
        patterns = set(map(tuple, table[:, points].tolist()))
        pairs = (itertools.combinations(np.unique(table[:, p]).tolist(), 2) for p in points)
        return any(set(itertools.product(*two)) <= patterns for two in itertools.product(*pairs))

    size = 0
    while any(map(shattered, itertools.combinations(range(table.shape[1]), size + 1))):
        size += 1
    return size


def test_the_dimension_is_right_or_an_upper_bound(case):
    policy_class, policies = case
    actual = natarajan_dimension(policies)
    assert (
        policy_class.dimension.value == actual
        if policy_class.dimension.exact
        else policy_class.dimension.value >= actual
    )
