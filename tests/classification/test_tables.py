import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.tree import DecisionTreeClassifier
from typer.testing import CliRunner

from selfplay.classification.api import classify
from selfplay.cli import app
from selfplay.common.errors import InputError

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"size": RNG.random(60).round(2), "colour": RNG.choice(["red", "blue"], 60)})
FRAME["kind"] = np.where(FRAME["size"] + RNG.random(60) / 3 > 0.6, "NA", "é")
CLEAN = FRAME.to_csv(index=False)


def saved(folder, text, encoding="utf-8"):
    path = folder / "rows.csv"
    path.write_bytes(text.encode(encoding))
    return path


def run(*arguments):
    result = CliRunner().invoke(app, ["classify", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return result


def test_breast_cancer_with_stumps(tmp_path):
    cancer = load_breast_cancer(as_frame=True)
    frame = cancer.data.assign(diagnosis=cancer.target_names[cancer.target])
    path = saved(tmp_path, frame.to_csv(index=False))
    out = tmp_path / "out"
    answer = json.loads(
        run(path, "--label", "diagnosis", "--shuffle", "--out", out, "--json").stdout
    )
    stump = DecisionTreeClassifier(max_depth=1, random_state=0).fit(cancer.data, cancer.target)
    assert answer["best_in_class"] == (stump.predict(cancer.data) != cancer.target).sum() == 44
    assert answer["rounds"] == 569
    assert answer["mistakes"] == answer["regret"] + 44 < 212  # the rarer diagnosis
    assert answer == json.loads((out / "outcome.json").read_text())
    assert pd.read_csv(out / "regret.csv").iloc[-1].tolist() == [
        answer[key] for key in ("rounds", "mistakes", "best_in_class", "regret")
    ]


def test_a_second_run_destroys_nothing(tmp_path):
    path, out = saved(tmp_path, CLEAN.replace("size", "[red]$_x")), tmp_path / "out"
    out.mkdir()
    (out / "regret.csv").write_text("mine")
    assert "[red]$_x" in run(path, "--label", "kind", "--ignore", "colour", "--out", out).stdout
    figure = (out / "regret.png").read_bytes()
    run(path, "--label", "[red]$_x", "--loss", "squared", "--levels", "3", "--out", out)
    kept = [file.read_bytes() for file in out.rglob("*.*") if file.is_file()]
    assert figure != (out / "regret.png").read_bytes()
    assert figure in kept
    assert b"mine" in kept


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-16"),
        (CLEAN.replace(",", ";").replace(".", ","), "cp1252"),
        ("My rows\n\n" + CLEAN.replace("kind", " Kind ").replace(",", "\t"), "utf-8-sig"),
        (FRAME.to_csv(), "utf-8"),
    ],
    ids=["clean", "utf-16", "decimal commas", "title and tabs", "index"],
)
def test_a_file_gives_what_its_frame_does(tmp_path, text, encoding):
    outcome, expected = classify(saved(tmp_path, text, encoding), "kind"), classify(FRAME, "kind")
    assert outcome.features == ("size", "colour")
    assert outcome.predictions.tolist() == expected.predictions.tolist()
    assert outcome.best_in_class == expected.best_in_class


def test_shuffling_reorders_rows_with_their_labels():
    outcome = classify(FRAME, "kind", shuffle=True, seed=1)
    assert sorted(outcome.order) == list(range(60)) != outcome.order.tolist()
    assert outcome.mistakes == (outcome.predictions != FRAME["kind"][outcome.order]).sum()
    assert outcome.best_in_class == classify(FRAME, "kind").best_in_class


def test_a_number_is_one_label_however_it_is_written(tmp_path):
    path = saved(tmp_path, "x,unused,y\n1,,1\n2,5,1.0\n3,NA,10\n4,6,1e1\n")
    assert classify(path, "y", policies="thresholds@X").best_in_class == 0


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x,y\n1,\n2,\n", {}, "No row has a label"),
        ("x,y\n1,a\n2,b\n", {"header": False}, "Unknown column 'y'"),
        ("x,y\n1,\n1,a\n1,b\n", {"learner": "halving"}, r"round 2 \(line 4\)"),
        ("x,x,y\n1,2,a\n", {}, "mean the same"),
        ("x,why\n1,a\n", {}, "Unknown column 'y'"),
        ("x,y\n1,a\n", {"features": ["y"]}, "cannot also be the label"),
        ("x,z,y\n1,2,a\n", {"policies": "thresholds"}, "thresholds@x"),
        ("x,y\n1,a\n", {"rounds": 2}, "from 1 to 1"),
        ("x,y\n1,a\n\n1,b\n", {"learner": "halving"}, r"round 2 \(line 4\)"),
        ("x,y\n" + "".join(f"{i},{i}\n" for i in range(300)), {}, "absolute or the squared"),
    ],
    ids=range(10),
)
def test_bad_files_are_refused(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        classify(saved(tmp_path, text), "y", **options)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1, 2], [0], "one label for each"),
        ([1, np.inf], [0, 1], "finite"),
        ([1, 2], [None, None], "No row has a label"),
        ([1, 2], None, "Give the labels"),
        (FRAME, "kin", "Did you mean 'kind'"),
    ],
)
def test_bad_arrays_are_refused(x, y, message):
    with pytest.raises(InputError, match=message):
        classify(x, y)


def lines(row, count=24):
    return "".join(",".join(map(str, row(i))) + "\n" for i in range(count))


HEADLESS = {
    "numbers, with the label's number among them": lines(lambda i: (i + 3, i / 4, i % 2)),
    "words in the label": lines(lambda i: (i, i / 4, "ab"[i % 2])),
    "only words": lines(lambda i: ("xyz"[i % 3], "uv"[i // 12], "ab"[i % 2])),
    "words that never recur": lines(lambda i: (f"n{i}", f"m{i}", "ab"[i % 2] if i else "c")),
    "a code above numbers": lines(lambda i: (i or "K/1", i / 4, i % 2)),
    "a code, and words": lines(lambda i: (i or "K/1", "uv"[i // 12], "ab"[i % 2])),
    "gaps first": lines(lambda i: (i or "?", i or "", "ab"[i % 2])),
}


@pytest.mark.parametrize("text", HEADLESS.values(), ids=HEADLESS)
def test_a_first_row_of_data_is_never_taken_for_a_header(tmp_path, text):
    with pytest.raises(InputError, match="--no-header"):
        classify(saved(tmp_path, text), 3)
    outcome = classify(saved(tmp_path, text), 3, header=False)
    assert (outcome.rounds, outcome.features) == (24, ("1", "2"))


@pytest.mark.parametrize("rows", ["words in the label", "only words"])
def test_columns_with_names_have_numbers_too(tmp_path, rows):
    outcome = classify(saved(tmp_path, "p,q,r\n" + HEADLESS[rows]), 3, ignore=1)
    assert (outcome.rounds, outcome.features) == (24, ("q",))


def test_the_command_says_what_it_read(tmp_path):
    path = saved(tmp_path, "1,x,7,a\n2,y,8,\n3,z,?,b\n")
    options = "--no-header", "--label", "4", "--ignore", "2", "--out", tmp_path
    assert run(path, *options).stdout.splitlines()[-3] == (
        "Read rows.csv: 2 rows, 2 features; label = '4', features = '1', '3'; "
        "left out: the column '2', 1 row with no label."
    )


@pytest.mark.parametrize("gap", ["", "?", "NA"])
def test_a_gap_is_a_value_of_its_own_and_costs_a_row_only_as_the_label(tmp_path, gap):
    text = "x,y\n" + lines(lambda i: (i - 9, 0) if i % 3 else (gap, 1)) + f"5,{gap}\n1,0\n"
    outcome = classify(saved(tmp_path, text), "y")
    assert outcome.best_in_class == 0
    assert outcome.order.tolist() == [*range(24), 25]
    frame = pd.read_csv(saved(tmp_path, text))
    assert classify(frame, "y").loss_curve.tolist() == outcome.loss_curve.tolist()


def test_numbers_among_codes_are_text(tmp_path):
    path = saved(tmp_path, "x,y\n7,a\n007,b\n7.0,c\nA7,d\n")
    assert classify(path, "y", policies="tabular").best_in_class == 0


def test_a_stray_word_among_numbers_is_named(tmp_path):
    outcome = classify(saved(tmp_path, "x,y\n1,a\n?,b\n2,b\n3O,b\n4,a\n"), "y")
    assert outcome.notes[0] == "Line 5, column 'x', holds '3O', so that column is text."


def test_rows_of_units_and_totals_are_no_data(tmp_path):
    text = "x,y\nmm,\n" + lines(lambda i: (i, int(i > 8))) + "Total,15\n"
    outcome = classify(saved(tmp_path, text), "y")
    assert (outcome.rounds, outcome.best_in_class, outcome.notes) == (24, 0, ())
    assert outcome.read.endswith("left out: 1 row with no label, the total on line 27.")


def test_labels_that_differ_only_in_case_are_one(tmp_path):
    outcome = classify(saved(tmp_path, "x,y\n1,a\n1,A\n1,a\n2,b\n"), "y")
    assert outcome.best_in_class == 0
    assert "'a' = 'A'" in outcome.notes[0]


def test_an_unusable_folder_is_refused_before_the_work(tmp_path):
    with pytest.raises(InputError, match="Choose another --out"):
        run("no-such-file.csv", "--out", saved(tmp_path, CLEAN) / "out")
