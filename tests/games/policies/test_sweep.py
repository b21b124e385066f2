"""The compiled sweep gives the least cost that NumPy gives."""

import numpy as np
import pytest

import selfplay as sp
from selfplay.games.policies import class_of


@pytest.mark.parametrize("name", ["stumps", "one-sided@x1", "thresholds@x2", "piecewise:3@x3"])
def test_it_does_the_same_sums(name):
    rng, actions = np.random.default_rng(0), 2 if "one-sided" in name else 3
    x = rng.integers([40, 1, 900], size=(600, 3))
    policy_class = class_of(sp.Game(loss=np.zeros((600, actions, 1)), x=x).views[0], name)
    costs = rng.normal(size=(5, 600, actions))
    plain = np.min(
        [policy_class.least_along(policy_class.along(costs, axis)) for axis in policy_class.axes],
        axis=0,
    )
    assert (policy_class.least_cost(costs) == plain).all()
    best = costs[0, np.arange(600), policy_class.best_response(costs[0])].sum()
    assert plain[0] == pytest.approx(best)
