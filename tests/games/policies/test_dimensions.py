import itertools

import numpy as np
import pytest

from selfplay.common.errors import InputError
from selfplay.games.policies.dimensions import (
    littlestone_dimension,
    natarajan_dimension,
    vc_dimension,
)
from tests.classification import twins


@pytest.mark.parametrize(("labels", "points"), [(2, 6), (3, 4)])
def test_dimensions_match_their_definitions(labels, points):
    rng = np.random.default_rng(labels)
    for _ in range(60):
        chances = rng.dirichlet([2] * labels)
        table = rng.choice(labels, (rng.integers(1, 36), points), p=chances)
        assert natarajan_dimension(table) == twins.natarajan(table)
        assert littlestone_dimension(table) == twins.littlestone(twins.as_set(table))


@pytest.mark.parametrize(
    ("table", "vc", "littlestone"),
    [
        (np.tri(33, 32, -1), 1, 5),
        (np.tri(255, 254, -1), 1, 7),
        (np.eye(200), 1, 1),
        (list(itertools.product([-1, 1], repeat=8)), 8, 8),
        (twins.switching(range(8), 2, 1), 2, 4),
        ([[1, 0, 1]] * 3, 0, 0),
    ],
)
def test_known_classes(table, vc, littlestone):
    assert (vc_dimension(table), littlestone_dimension(table)) == (vc, littlestone)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([[0, 1, 2]], "natarajan_dimension"),
        ([0, 1], "a row for each hypothesis"),
        (np.zeros((2, 2000)), "2,000 points, and the limit"),
    ],
)
def test_bad_classes_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        vc_dimension(table)


@pytest.mark.parametrize("dimension", [vc_dimension, littlestone_dimension])
def test_a_long_search_is_refused(dimension, monkeypatch):
    monkeypatch.setattr("selfplay.games.policies.dimensions.MAX_STEPS", 10_000)
    with pytest.raises(InputError, match="too large to compute"):
        dimension(np.random.default_rng(0).integers(2, size=(500, 60)))
