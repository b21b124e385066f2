import itertools
import math

import numpy as np
import pandas as pd
import pytest

import selfplay as sp
from tests.games.prediction.games import parcels, rows_of


def test_a_split_is_a_partition_whose_training_part_knows_nothing_of_the_rest():
    x = pd.DataFrame({"id": range(10), "name": pd.Categorical([*"jihgfedcba"], [*"jihgfedcba"])})
    weights = np.arange(1, 11) / 55
    game = sp.Game(payoff=np.arange(40).reshape(10, 2, 2), x=x, probs=weights, sees_b=["name"])
    train, test = game.split(0.3, seed=4)
    ids = [rows_of(part)["id"].astype(int).tolist() for part in (train, test)]
    assert (sorted(ids[0] + ids[1]), len(ids[1])) == (list(range(10)), 3)
    for part, indices in zip((train, test), ids, strict=True):
        assert part.payoff.tolist() == game.payoff[indices].tolist()
        assert part.probs == pytest.approx(weights[indices] / weights[indices].sum())
        assert part.grid.features[1].labels == tuple(x["name"][indices])
        assert (part.sense, part.views[1].seen) == ("payoff", (1,))
    assert game.split(0.3, seed=4)[1].digest == test.digest != game.split(0.3)[1].digest


@pytest.mark.parametrize("policies", ["stumps", "trees:2", "linear"])
def test_the_test_rows_cannot_change_the_strategy(policies, tmp_path):
    game = parcels(50)
    held = rows_of(game)["weight"].isin(rows_of(game.split(0.4)[1])["weight"])
    frame = rows_of(game).astype({"route": str})
    frame.loc[held, ["weight", "route"]] = 1e6, "aardvark"
    other = game.replace(x=frame, loss=np.where(held.values[:, None, None], 50, game.loss))
    for name, source in (("a.json", game), ("b.json", other)):
        sp.solve(source.split(0.4)[0], policies).predictor("a").save(tmp_path / name)
    assert (tmp_path / "a.json").read_text() == (tmp_path / "b.json").read_text()


@pytest.mark.parametrize("share", [0, 1, 30, -0.1, 0.01, 0.999, "0.3", math.nan])
def test_a_share_that_leaves_no_test_or_no_training_is_refused(share):
    with pytest.raises(sp.InputError, match="between 0 and 1"):
        parcels(20).split(share)


def test_the_high_estimate_is_the_gap_by_brute_force():
    train, test = parcels(80).split(0.25)
    solution, x = sp.solve(train, "thresholds@weight"), rows_of(test)
    a, b = (solution.predictor(seat).predict_proba(x) for seat in "ab")

    def least(costs):
        pairs = itertools.product(range(costs.shape[1]), repeat=2)
        return min(
            np.where(x["weight"] < cut, costs[:, low], costs[:, high]).mean()
            for (low, high), cut in itertools.product(pairs, x["weight"])
        )

    gap = -least(np.einsum("rab,rb->ra", test.loss, b)) - least(
        -np.einsum("rab,ra->rb", test.loss, a)
    )
    held = sp.evaluate(solution, test.replace(x=x[["worth", "weight"]]))
    assert held.nash_gap == pytest.approx(gap)
    assert held.average_loss == pytest.approx(np.einsum("rab,ra,rb->", test.loss, a, b) / 20)
    assert 0 <= held.nash_gap_low < held.nash_gap


@pytest.mark.slow
@pytest.mark.parametrize("policies", ["stumps", "trees:2"])
def test_the_two_estimates_lie_on_each_side_of_the_true_gap_on_average(policies):
    solution = sp.solve(parcels(40), policies)
    truth = sp.evaluate(solution, parcels(50_000, seed=1))
    assert truth.nash_gap - truth.nash_gap_low < truth.nash_gap / 5
    _, high, low = np.mean([sp.evaluate(solution, parcels(150, seed)) for seed in range(2, 32)], 0)
    assert 0 < low < truth.nash_gap_low
    assert high > truth.nash_gap


def test_a_heuristic_has_no_high_estimate_and_a_wrong_test_is_refused():
    solution = sp.solve(parcels(30), "linear")
    assert sp.evaluate(solution, parcels(30, seed=1)).nash_gap == math.inf
    for test, message in (
        (sp.load_game("oneill"), "two or more rows"),
        (parcels(9, actions=(2, 2)), "same actions"),
        (parcels(9).replace(x={"weight": range(9)}), "lacks the features 'age', 'route', 'worth'"),
    ):
        with pytest.raises(sp.InputError, match=message):
            sp.evaluate(solution, test)


def test_an_experiment_stores_what_evaluate_gives_and_reports_it(tmp_path):
    game, keys = parcels(60), {"policies": "stumps", "rounds": 300}
    train, test = game.split(0.3)
    by_hand = [sp.evaluate(sp.play(train, seed=seed, **keys), test) for seed in (0, 1)]
    results = sp.run(game, holdout=0.3, seeds=2, out=tmp_path, workers=0, **keys)
    stored = sp.load_results(tmp_path)
    assert stored.frame()["holdout_nash_gap"].tolist() == [result.nash_gap for result in by_hand]
    assert stored.to_json()["holdout"]["average_loss"] == np.mean(by_hand, axis=0)[0]
    assert "holdout=0.3" in stored.experiment.command
    page = results.report.read_text()
    assert "On 18 held-out rows" in page
    assert sp.evaluate(sp.solve(train, "stumps"), test).gap_text() in page

    same_training = np.isin(game.loss, train.loss)
    changed = game.replace(loss=np.where(same_training, game.loss, 0))
    again = sp.run(changed, holdout=0.3, seeds=2, out=tmp_path, workers=0, report=False, **keys)
    assert again.to_json()["holdout"]["nash_gap"] == 0
