"""A predictor as an agent."""

import numpy as np
import pytest

import selfplay as sp

RNG = np.random.default_rng(0)
X = {"weight": RNG.uniform(0, 10, 80), "route": RNG.choice(["air", "sea"], 80)}
NAMES = {"actions_a": ["pass", "inspect"], "actions_b": ["honest", "cheat"]}
GAME = sp.Game(loss=[[[0, weight], [1, -1]] for weight in X["weight"]], x=X, **NAMES)
TRAIN, TEST = GAME.split(0.5)


@pytest.fixture(scope="module")
def model():
    return sp.solve(TRAIN, "stumps").predictor("a")


def test_a_best_response_finds_its_worst_case_on_new_rows(model):
    chances = model.predict_proba(TEST.grid.frame())
    worst = np.einsum("ra,rab->rb", chances, TEST.loss).max(1).mean()
    result = sp.play(TEST, model, "best-response", feedback="exact", rounds=10)
    assert result.average_loss == pytest.approx(worst)
    attacked = sp.play(TEST, model, "oracle-estochad", policies="trees:2", rounds=20_000)
    assert attacked.average_loss == pytest.approx(worst, abs=0.08)


def test_features_and_actions_are_matched_by_name(model):
    x = {"other": range(80), "route": X["route"], "weight": X["weight"]}
    turned = sp.Game(loss=GAME.loss[:, ::-1], x=x, **NAMES | {"actions_a": ["inspect", "pass"]})
    result = sp.play(turned, model, "uniform", feedback="exact", rounds=2)
    assert result.frequencies_a == pytest.approx(model.predict_proba(X)[:, ::-1])


def test_on_a_continuous_game_it_keeps_the_value():
    game = sp.load_game("random:4x2x3,seed=1,continuous")
    solution = sp.solve(game, "thresholds")
    result = sp.play(game, solution.predictor("a"), "estochad+", policies="thresholds", rounds=8000)
    assert result.average_loss == pytest.approx(solution.value_loss, abs=0.03 * game.range)


def test_a_game_that_it_does_not_fit_is_refused(model):
    with pytest.raises(sp.InputError, match="Is it the other player's"):
        sp.play(TEST, "hedge", model)
    with pytest.raises(sp.InputError, match=r"needs the feature .weight."):
        sp.play(sp.Game(loss=GAME.loss, x=X, sees_a=["route"], **NAMES), model, "hedge")


def test_a_study_takes_its_file_and_notices_a_new_one(model, tmp_path):
    path, out, losses = tmp_path / "buyer.json", tmp_path / "out", []
    other = sp.play(TRAIN, "uniform", policies="stumps", rounds=2).predictor("a")
    keywords = {"rounds": 200, "seeds": 1, "workers": 0}
    for predictor in (model, other):
        predictor.save(path, overwrite=True)
        frame = sp.run(TEST, str(path), "hedge", out=out, **keywords).frame()
        direct = sp.run(TEST, predictor, "hedge", **keywords).frame()
        assert frame["a"].tolist() == ["buyer.json"]
        assert frame["average_loss"].tolist() == direct["average_loss"].tolist()
        losses += frame["average_loss"].tolist()
    assert losses[0] != losses[1]


def test_it_enters_a_tournament():
    game = sp.load_game("rock-paper-scissors")
    rock = sp.play(game, "fixed:strategy=1/0/0", rounds=2).predictor("a")
    agents = {"rock": rock, "nash": sp.solve(game).predictor("a"), "hedge": "hedge"}
    frame = sp.tournament(game, agents, rounds=1000, seeds=1, workers=0).frame()
    payoffs = frame.set_index(["a", "b"])["average_payoff"]
    assert payoffs["rock", "hedge"] < -0.8
    assert abs(payoffs["nash", "hedge"]) < 0.1
