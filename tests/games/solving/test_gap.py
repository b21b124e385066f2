"""The Nash gap against brute force."""

import itertools

import numpy as np
import pytest

import selfplay as sp
from selfplay.games.policies import classes_of
from selfplay.games.solving.gap import GapCalculator
from selfplay.games.strategy import Steps, Strategy

PARTS = 3  # every cut below lies on a third of a bin, so the split game lists all that matter


def random_steps(rng, grid, fine, actions, axes):
    steps = []
    for axis in axes:
        cuts = np.sort(rng.choice(fine.features[axis].edges[1:-1], 4, replace=False))
        steps.append(Steps(axis, cuts, rng.dirichlet(np.ones(actions) / 3, 5) / len(axes)))
    return Strategy.of_steps(grid, tuple(steps))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("shape", "policies"),
    [
        ((3,), "thresholds"),
        ((3,), "one-sided,piecewise:2"),
        ((2, 3), "stumps"),
        ((2, 3), "thresholds@x1,thresholds@x2"),
    ],
)
def test_switches_inside_bins_count_exactly(shape, policies, seed):
    rng = np.random.default_rng(seed)
    game = sp.Game(
        loss=rng.random((*shape, 2, 3)),
        probs=rng.dirichlet(np.ones(np.prod(shape))).reshape(shape),
        edges=[np.cumsum(rng.random(bins + 1)) for bins in shape],
    )
    fine, classes = game.grid.split(PARTS), classes_of(game, policies)
    a, b = (
        random_steps(rng, game.grid, fine, policy_class.view.actions, policy_class.axes)
        for policy_class in classes
    )

    bins = tuple(fine.levels.T // PARTS)
    weighted = game.loss[bins] * game.probs[bins][:, None, None] / PARTS ** len(shape)
    at_a, at_b = (sum(s.at(fine.points[:, s.axis]) for s in strategy.steps) for strategy in (a, b))
    split = sp.Game(
        loss=weighted.reshape(*fine.shape, 2, 3), edges=[f.edges for f in fine.features]
    )
    listed_a, listed_b = (policy_class.listing() for policy_class in classes_of(split, policies))
    cells = np.arange(fine.size)
    most = np.einsum("cab,ca->cb", weighted, at_a)[cells, listed_b].sum(1).max()
    least = np.einsum("cab,cb->ca", weighted, at_b)[cells, listed_a].sum(1).min()

    assert GapCalculator(game, classes).gaps([a], [b]).ravel() == pytest.approx(
        most - least, abs=1e-12
    )


def test_with_private_signals_a_best_response_cannot_use_the_other_feature():
    rng = np.random.default_rng(0)
    game = sp.Game(loss=rng.random((2, 3, 2, 2)), sees_a=[0], sees_b=[1])
    a, b = rng.dirichlet([1, 1], (2, 1)).repeat(3, 1), rng.dirichlet([1, 1], (1, 3)).repeat(2, 0)

    def loss(a, b):
        return np.einsum("ija,ijb,ijab", a, b, game.loss) / 6

    pure = np.eye(2)
    most = max(loss(a, pure[np.array([p, p])]) for p in itertools.product((0, 1), repeat=3))
    least = min(loss(pure[np.array([p] * 3).T], b) for p in itertools.product((0, 1), repeat=2))
    assert sp.nash_gap(game, a, b) == pytest.approx(most - least)
    with pytest.raises(sp.InputError, match="does not look at"):
        sp.nash_gap(game, b, b)


@pytest.mark.parametrize(
    ("strategy", "said"), [([0.5, 0.4], "sum to 1"), ([1, 0, 0], "shape"), ([np.nan, 1], "finite")]
)
def test_a_bad_strategy_is_refused(strategy, said):
    with pytest.raises(sp.InputError, match=said):
        sp.nash_gap(sp.Game(payoff=np.eye(2)), strategy, [0.5, 0.5])
