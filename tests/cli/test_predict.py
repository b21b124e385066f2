"""--export, --holdout and the command predict."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import selfplay as sp
from tests.games.prediction.games import parcels, rows_of

GAME = parcels(60).replace(actions_a=["pass", "=scan", "open, then pass"])


@pytest.fixture
def selfplay(selfplay):
    sp.save_game(GAME, "game.npz")
    return selfplay


@pytest.mark.parametrize("form", [{}, {"sep": ";", "decimal": ",", "encoding": "utf-16"}])
def test_a_strategy_is_exported_and_predicts_as_in_python(selfplay, form):
    train, test = GAME.split(0.3)
    code, out, _ = selfplay(
        "solve game.npz --policies trees:2 --holdout 0.3 --export a.json --json"
    )
    solution, rows = sp.solve(train, "trees:2"), rows_of(test).astype({"route": str})
    assert (code, json.loads(out)["holdout"]) == (0, sp.evaluate(solution, test).record())
    rows.loc[0, "route"] = "rail"
    rows[rows.columns[::-1]].rename(columns=str.title).to_csv("new.csv", index=False, **form)
    code, out, err = selfplay("predict a.json new.csv")
    printed = pd.read_csv(io.StringIO(out), index_col="line")
    assert list(printed) == ["pass", "'=scan", "open, then pass"]
    assert printed.index.tolist() == list(range(2, 20))
    assert printed.values == pytest.approx(solution.predictor("a").predict_proba(rows))
    assert "route has labels that the game did not: 'rail'" in err


def test_a_bad_table_is_refused_with_its_place(selfplay):
    selfplay("solve game.npz --policies stumps@weight+age --export b.json --player b")
    for text, message in (
        ("weight,age\n1,2\n3,old\n", "Line 3, column 'age'"),
        ("weight,aeg\n1,2\n3,4\n", "Unknown column 'age'"),
    ):
        Path("new.csv").write_text(text)
        code, _, err = selfplay("predict b.json new.csv")
        assert (code, message in err) == (2, True), err
    Path("new.csv").write_text("1,\n3,NA\n")
    answer = json.loads(selfplay("predict b.json new.csv --no-header --json")[1])
    expected = sp.load_predictor("b.json").predict_proba([[1, None], [3, None]])
    assert answer["probabilities"] == expected.tolist()
    assert "not a predictor" in selfplay("predict new.csv new.csv")[2]


def test_a_table_of_contexts_and_what_a_learner_played_are_exported(selfplay):
    assert selfplay("solve kuhn-poker --export b.csv --player b")[0] == 0
    solution, table = sp.solve(sp.load_game("kuhn-poker")), pd.read_csv("b.csv", index_col="card_b")
    assert table.values == pytest.approx(solution.strategy_b[0])
    run = "run game.npz --policies stumps --rounds 200 --seeds 2 --workers 0 --holdout 0.5"
    code, out, err = selfplay(f"{run} --export a.json")
    assert (code, "On 30 held-out rows" in out, "with seed 0" in err) == (0, True, True)
    result = next(iter(sp.load_results()))
    chances = sp.load_predictor("a.json").predict_proba(rows_of(result.game))
    assert np.abs(chances - result.frequencies_a).max() < 0.005


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve game.npz --export game.npz", "format to write"),
        ("solve game.npz --export kept.json", "--overwrite"),
        ("solve game.npz --export new.json", "Use a class such as stumps"),
        ("solve game.npz --export new.json --player c", "'a' or 'b'"),
        ("run game.npz --holdout 0.3 --workers 0", "Use a class such as stumps"),
        ("run patrol --holdout 0.3 --workers 0", "Only rows of data"),
    ],
)
def test_what_cannot_be_done_is_refused_and_writes_nothing(selfplay, line, message):
    Path("kept.json").write_text("mine")
    code, _, err = selfplay(line)
    assert (code, message in err) == (2, True), err
    assert sorted(path.name for path in Path().iterdir()) == ["game.npz", "kept.json"]
    assert Path("kept.json").read_text() == "mine"
