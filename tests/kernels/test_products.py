"""The compiled products of a matrix and mixes, against NumPy's."""

import numpy as np
import pytest

import selfplay as sp


@pytest.mark.parametrize(
    "shape", [(1, 1), (3, 2), (2, 5, 7), (20, 3), (2, 18, 8), (2, 3, 23), (2, 259, 301)]
)
def test_the_mixes_meet_and_are_judged_as_plain_products_say(shape):
    rng = np.random.default_rng(shape)
    game = sp.Game(loss=rng.random(shape))
    a, b = (rng.dirichlet(np.ones(actions)) for actions in shape[-2:])
    settings = {"feedback": "exact", "units": "game", "initial": (a, b), "rounds": 1}
    match = sp.Match(game, "hedge:eta=0.5", **settings).advance()
    of_a, of_b = game.loss @ b, -(a @ game.loss)
    for latest, first, losses in ((match.latest_a, a, of_a), (match.latest_b, b, of_b)):
        weights = first * np.exp(-0.5 * losses)
        assert latest == pytest.approx(weights / weights.sum(-1, keepdims=True), rel=1e-11)
    loss = np.mean(of_a @ a)
    assert match.average_loss == pytest.approx(loss, rel=1e-12)
    assert match.regret_a == pytest.approx(loss - of_a.min(-1).mean(), abs=1e-12)
    assert match.nash_gap == pytest.approx(-of_a.min(-1).mean() - of_b.min(-1).mean(), abs=1e-12)
