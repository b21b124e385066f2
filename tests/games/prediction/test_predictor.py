"""Strategies as functions of new rows."""

import json

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import selfplay as sp
from tests.games.prediction.games import BestCut, Cuts, parcels, rows_of

ROWS = parcels(60)
GRID = sp.Game(
    loss=np.random.default_rng(0).random((3, 4, 2, 2)),
    labels=[["wet", "dry", "ice"], [10, 2, 7.5, -1]],
    features=["road", "wind"],
)
BINS = sp.load_game("random:3x4x2x2,seed=2,continuous")
FUNCTIONS = ["constant", "stumps", "trees:2", "trees:3", "linear"]
CASES = [
    *((ROWS, policies) for policies in [*FUNCTIONS, "thresholds@route", "piecewise:2@age"]),
    (parcels(30, actions=(2, 2)), "halfspaces@weight+worth"),
    *(
        (GRID, policies)
        for policies in [*FUNCTIONS, "tabular", "tabular@wind", "one-sided@wind", "halfspaces"]
    ),
    (GRID, [[[0] * 4] * 3, np.eye(3, 4).tolist(), [[1] * 4] * 3]),
    *((BINS, policies) for policies in [*FUNCTIONS, "tabular", "thresholds@x2"]),
    (sp.load_game("kuhn-poker"), "tabular"),
    (sp.load_game("oneill"), "tabular"),
]
EACH = pytest.mark.parametrize(
    ("game", "policies"), CASES, ids=[f"{game.grid}, {policies!s:.24}" for game, policies in CASES]
)


@EACH
def test_an_equilibrium_predicts_its_own_strategy_and_survives_json(game, policies, tmp_path):
    solution, frame = sp.solve(game, policies), rows_of(game)
    for seat, strategy in (("a", solution.strategy_a), ("b", solution.strategy_b)):
        model = solution.predictor(seat)
        chances = model.predict_proba(frame[frame.columns[::-1]].assign(other="ignored"))
        assert chances == pytest.approx(strategy.reshape(len(frame), -1), abs=1e-9)
        model.save(tmp_path / f"{seat}.json")
        loaded = sp.load_predictor(tmp_path / f"{seat}.json")
        assert (loaded.actions, loaded.features) == (model.actions, model.features)
        assert loaded.rules == model.rules
        new = rows_of(parcels(200, seed=1)) if game is ROWS else frame
        assert loaded.predict_proba(new).tolist() == model.predict_proba(new).tolist()


@pytest.mark.slow
@EACH
def test_a_learners_predictor_plays_as_it_did(game, policies):
    result, frame = sp.play(game, policies=policies, rounds=1000), rows_of(game)
    model, copies = result.predictor("b"), 1
    if game is BINS:  # play varies inside a bin, so take its mean there
        steps = (np.arange(copies := 60) + 0.5) / copies - 0.5
        frame = pd.concat([frame + np.array([step / 3, step / 4]) for step in steps])
    chances = model.predict_proba(frame).reshape(copies, game.grid.size, -1).mean(0)
    apart = game.probs.ravel() @ np.abs(chances - result.frequencies_b.reshape(chances.shape))
    assert apart.sum() / 2 < 0.005
    assert not model.caveat()


@pytest.mark.parametrize("learned", [False, True])
@pytest.mark.sampled
def test_lines_cut_through_bins(learned):
    played = sp.play(BINS, policies="halfspaces") if learned else sp.solve(BINS, "halfspaces")
    points = (np.indices((120, 120)).reshape(2, -1).T + 0.5) / 120
    chances = played.predictor("a").predict_proba(points).reshape(3, 40, 4, 30, 2).mean((1, 3))
    assert np.abs(chances - (played.frequencies_a if learned else played.strategy_a)).mean() < 0.005


def test_a_learner_that_left_its_class_says_how_far():
    result = sp.play(ROWS, "ridge", policies="stumps", rounds=2000)
    model = result.predictor("a")
    apart = np.abs(model.predict_proba(rows_of(ROWS)) - result.frequencies_a).sum(1).mean() / 2
    assert model.distance == pytest.approx(apart)
    assert apart > 0.05
    assert f"{apart:.2g} from the learner's play" in repr(model)


def deciding(x, taken, policies):
    """The predictor of a player who must take these actions on these rows."""
    return sp.solve(sp.Game(loss=1 - np.eye(2)[taken][..., None], x=x), policies).predictor("a")


@pytest.mark.parametrize("policies", ["stumps", "trees:1"])
def test_a_missing_value_is_below_all_and_a_new_label_is_none_of_the_old(policies):
    by_weight = deciding({"weight": [1, 2, 8, 9]}, [1, 1, 0, 0], policies)
    assert by_weight.predict_proba({"weight": [None, "?", "3", 1e9]})[:, 1].tolist() == [1, 1, 1, 0]
    by_route = deciding({"route": ["air", "rail", "sea"]}, [1, 0, 0], policies)
    assert "if route is air then action 1" in by_route.rules[0].text
    assert by_route.predict_proba({"route": ["aaa", " AIR", "air"]})[:, 1].tolist() == [0, 1, 1]


def test_labels_that_are_numbers_or_flags_are_found_however_they_come():
    by_zone = deciding({"zone": pd.Categorical([3, 10, 20])}, [0, 1, 0], "trees:1")
    for zones in ([10, 3], [10.0, None], ["10.0", "3"]):
        assert by_zone.predict_proba({"zone": zones})[:, 1].tolist() == [1, 0]
    by_flag = deciding({"late": [True, False]}, [1, 0], "stumps")
    assert by_flag.predict_proba({"late": [True, "FALSE"]})[:, 1].tolist() == [1, 0]


def test_a_table_takes_the_nearest_bin_and_refuses_an_unknown_context():
    solution = sp.solve(sp.load_game("patrol"))
    chances = solution.predictor("a").predict_proba([-5, 0, 1, 24, 99])
    assert chances == pytest.approx(solution.strategy_a[[0, 0, 1, -1, -1]])
    table = sp.solve(GRID).predictor("a")
    for wind, said in ((3, "'3'"), (None, "missing")):
        with pytest.raises(sp.InputError, match=f"In row 1, wind is {said}"):
            table.predict_proba({"road": "wet", "wind": wind})


def test_a_player_needs_only_what_it_sees():
    model = sp.solve(ROWS.replace(sees_a=["worth", "age"]), "stumps").predictor("a")
    frame = rows_of(ROWS)
    assert model.features == ("worth", "age")
    whole = model.predict_proba(frame)
    for given in (frame[["age", "worth"]], frame.values, frame[["worth", "age"]].values):
        assert model.predict_proba(given).tolist() == whole.tolist()
    for given, message in (
        (frame.rename(columns={"age": "aeg"}), "one column named 'age'"),
        (frame.values[:, :3], "a column for each of 'worth', 'age'"),
        (frame.assign(age="old"), "age must be a number, not 'old'"),
        (frame.assign(age=np.inf), "must be finite"),
    ):
        with pytest.raises(sp.InputError, match=message):
            model.predict_proba(given)


class ByHeart:
    def best_response(self, x, costs):
        return costs.argmin(1)


@pytest.mark.parametrize("policies", ["tabular", ByHeart(), np.eye(3, 60).tolist()])
def test_actions_that_are_known_only_on_the_rows_are_refused(policies):
    for played in (sp.solve(ROWS, policies), sp.play(ROWS, policies=policies, rounds=9)):
        with pytest.raises(sp.InputError, match="Use a class such as stumps"):
            played.predictor("a")


@pytest.mark.parametrize("policies", [LogisticRegression(), Cuts(), BestCut()])
def test_a_users_own_models_are_pickled(policies, tmp_path):
    game = parcels(60, actions=(2, 2))
    model = (solution := sp.solve(game, policies)).predictor("a")
    with pytest.raises(sp.InputError, match="must be pickled"):
        model.save(tmp_path / "a.json")
    assert not list(tmp_path.iterdir())
    copy = cloudpickle.loads(cloudpickle.dumps(model))
    assert copy.predict_proba(rows_of(game)) == pytest.approx(solution.strategy_a)
    assert sp.evaluate(solution, parcels(200, seed=1, actions=(2, 2))).nash_gap_low >= 0


@pytest.mark.parametrize("policies", ["stumps", Cuts()])
def test_a_stored_match_has_the_predictor_of_a_live_one(policies, tmp_path):
    game, new = parcels(60, actions=(2, 2)), rows_of(parcels(20, seed=1))
    live = sp.play(game, policies=policies, rounds=500).predictor("a").predict_proba(new)
    [fresh] = sp.run(
        game, policies=policies, rounds=500, seeds=1, out=tmp_path, workers=0, report=False
    )
    [stored] = sp.load_results(tmp_path)
    if policies != "stumps":
        with pytest.raises(sp.InputError, match="with_policies"):
            stored.predictor("a")
        stored = stored.with_policies(policies)
    for result in (fresh, stored):
        assert result.predictor("a").predict_proba(new).tolist() == live.tolist()


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 2)):
            yield from leaves(value[key], (*path, key))
    yield path


@pytest.mark.parametrize(
    ("game", "policies"), [(GRID, name) for name in ["tabular", *FUNCTIONS[1::3], "trees:1"]]
)
def test_a_damaged_file_is_refused_or_still_gives_probabilities(game, policies, tmp_path):
    sp.solve(game, policies).predictor("a").save(path := tmp_path / "a.json")
    text, refused = path.read_text(), 0
    for *parents, last in filter(None, leaves(json.loads(text))):
        for wrong in (None, "x", -7, []):
            place = fields = json.loads(text)
            for key in parents:
                place = place[key]
            place[last] = wrong
            path.write_text(json.dumps(fields))
            try:
                chances = sp.load_predictor(path).predict_proba(rows_of(game))
                assert chances.sum(1) == pytest.approx(1)
            except sp.InputError:
                refused += 1
    assert refused > 50
    with pytest.raises(sp.InputError, match="The file exists"):
        sp.solve(game).predictor("a").save(path)
