"""A predictor matches labels as they are meant, or refuses."""

import numpy as np
import pandas as pd
import pytest

import selfplay as sp
from selfplay.games.prediction.table_input import predict_table
from selfplay.games.tables.cells.options import Reading


def trained_on(labels, policies="trees:2"):
    """It takes action 0 on the first label, and 1 on the second."""
    game = sp.Game(loss=[[[0], [1]], [[1], [0]]], x=pd.DataFrame({"k": labels}))
    return sp.solve(game, policies).predictor("a")


def from_file(model, cells, tmp_path):
    (path := tmp_path / "new.csv").write_text("k,z\n" + "".join(f'"{cell}",0\n' for cell in cells))
    return predict_table(model, path, Reading.of({}))[1]


@pytest.mark.parametrize("policies", ["stumps", "trees:2", "linear"])
@pytest.mark.parametrize(
    ("labels", "given"),
    [
        ([False, True], [0, 1]),
        ([False, True], [0.0, 1.0]),
        ([False, True], ["FALSE", "true"]),
        (pd.Categorical([1.0, 2.0]), [1, 2]),
        (pd.Categorical([1, 2]), [1.0, 2.0]),
        (pd.Categorical([0, 1]), [False, True]),
        (pd.Categorical([0.1, 0.2]), np.float32([0.1, 0.2])),
        (["007", "010"], [7, 10]),
        (["3.1", "3.10"], ["3.1", "3.10"]),
        ([" a", "Caf\u00e9"], ["A", "cafe\u0301"]),
        ([str(2**60), str(2**60 + 1)], [2**60, 2**60 + 1]),
    ],
)
def test_another_spelling_of_a_label_is_that_label(labels, given, policies, tmp_path):
    model = trained_on(labels, policies)
    assert model.predict_proba({"k": given}).tolist() == [[1, 0], [0, 1]]
    assert from_file(model, given, tmp_path).tolist() == [[1, 0], [0, 1]]


def test_a_name_that_only_looks_like_a_known_number_is_new():
    (feature,) = trained_on(["3.1", "7"]).inputs
    assert feature.coded(pd.Series(["3.10", "007", "8"])).tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("labels", "given", "message"),
    [
        (["Ab", "aB"], "ab", "may be any of the labels"),
        (["07", "007"], 7, "may be any of the labels"),
        (["no", "yes"], True, "must be a label such as 'no'"),
        (["land", "sea"], 1, "must be a label such as 'land'"),
    ],
)
def test_a_value_in_doubt_is_refused(labels, given, message):
    with pytest.raises(sp.InputError, match=message):
        trained_on(labels).predict_proba({"k": [given]})


def test_labels_that_a_file_cannot_tell_apart_are_refused_there(tmp_path):
    model = trained_on([" a", "a"])
    assert model.predict_proba({"k": [" a", "a"]}).tolist() == [[1, 0], [0, 1]]
    with pytest.raises(sp.InputError, match="cannot be distinguished when read from a file"):
        from_file(model, [" a"], tmp_path)
