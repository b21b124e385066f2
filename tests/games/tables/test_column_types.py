"""A column gets its type in one way: in a file and a frame, for games, logs, rank and classify."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import selfplay as sp

LONG = "12345678901234567890", "12345678901234567891"
NAMES = [("3.1", "3.10"), LONG, ("7", "007"), ("1/2", "2/4"), ("0.5", "50%")]


@pytest.fixture(params=["file", "frame"])
def table(request, tmp_path):
    """Rows of text under a header, as a file or as a data frame of strings."""

    def table(header, rows):
        frame = pd.DataFrame(rows, columns=header.split(), dtype=object).astype(str)
        frame.to_csv(tmp_path / "table.csv", index=False)
        return tmp_path / "table.csv" if request.param == "file" else frame

    return table


@pytest.mark.parametrize("names", NAMES)
def test_entrants_keep_their_names(table, names):
    # They never meet each other, so only their spelling tells them apart.
    rows = [(names[0], "9", names[0]), ("9", names[1], "9")] * 3
    ranking = sp.rank(table("a b winner", rows)).ranking
    assert [
        standing.agent for standing in sorted(ranking, key=lambda standing: -standing.rating)
    ] == [
        names[0],
        "9",
        names[1],
    ]


@pytest.mark.parametrize("names", NAMES)
@pytest.mark.parametrize("log", [False, True])
def test_actions_and_contexts_keep_their_names(table, names, log):
    cells = list(itertools.product(names, names, "LR"))
    rows = [(*cell, payoff % 3) for payoff, cell in enumerate(cells)] * (1 + log)
    game = sp.load_game(table("context a b payoff", rows), log=log)
    assert set(game.actions_a) == set(game.grid.features[0].labels) == set(names)
    for context, a, b, payoff in rows:
        place = game.grid.features[0].labels.index(context), game.actions_a.index(a), "LR".index(b)
        assert game.payoff[place] == payoff


@pytest.mark.parametrize("names", NAMES)
def test_labels_and_features_to_classify_keep_their_names(table, names):
    outcome = sp.classify(table("x y", list(zip(names, names, strict=True)) * 20), "y")
    assert (set(outcome.predictions), outcome.best_in_class) == (set(names), 0)


def test_spellings_of_a_whole_number_are_one_with_a_note(table):
    rows = [("1", "2.0", "1.0"), ("2", "1.0", "tie"), ("1", "1.0", "1.0")]
    found = sp.rank(table("a b winner", rows))
    assert len(found.ranking) == 2
    assert any("spellings of one label" in note for note in found.notes)


def test_whole_numbers_that_meet_each_other_are_two_entrants(table):
    rows = [("3", "3.0", "3"), ("3.0", "3", "3"), ("3", "4", "4")]
    assert {standing.agent for standing in sp.rank(table("a b winner", rows)).ranking} == {
        "3",
        "3.0",
        "4",
    }


def test_two_spellings_that_leave_a_table_incomplete_are_named(table):
    rows = [("0.5", "L", 1), ("0.50", "R", 2), ("0.7", "L", 3), ("0.7", "R", 4)]
    with pytest.raises(sp.InputError, match=r"'0\.50'.*'0\.5'\. Spell them alike"):
        sp.load_game(table("a b payoff", rows))


def feature_of(table, values):
    """As a game on rows has it."""
    rows = [(i, x, a, "only", "1/3") for i, x in enumerate(values) for a in "UD"]
    columns = {"row": "id", "context": "x"}
    game = sp.load_game(table("id x a b payoff", rows), columns=columns)
    assert game.payoff.ravel() == pytest.approx(1 / 3)
    return [None if pd.isna(x) else x for x in game.grid.frame()["x"]]


class Watcher:
    def start(self, contexts, actions, rng):
        pass

    def strategy(self, context):
        return [0.5, 0.5]

    def update(self, context, losses, *, x):
        print(x[0])


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        (["5%", "?", "10%"], [0.05, None, 0.1]),
        (["１２", "３.５", "NA"], [12, 3.5, None]),
        (["$5", "-", "(2)"], [5, None, -2]),
        (["120/80", "90/60", "?"], ["120/80", "90/60", None]),
        (["red", "?", "NA"], ["red", "?", "NA"]),
        (["Red", "red", "red"], ["red", "red", "red"]),
    ],
)
def test_a_feature_has_one_type_everywhere(table, capsys, written, typed):
    assert feature_of(table, written) == typed
    sp.classify(table("x y", zip(written, "aba", strict=True)), "y", learner=Watcher)
    words = sorted({value for value in typed if isinstance(value, str)})
    codes = [math.nan if x is None else words.index(x) if words else x for x in typed]
    np.testing.assert_array_equal(np.array(capsys.readouterr().out.split(), float), codes)
    if not words:
        stream = sp.Classifier(["a", "b"], learner=Watcher)
        for value in written:
            stream.learn("a", value)
        np.testing.assert_array_equal(np.array(capsys.readouterr().out.split(), float), codes)


def test_measurements_stay_numbers_however_they_are_spelt(table):
    written = [f"{tenths / 10}" for tenths in range(30)] + ["2.50"]
    assert feature_of(table, written)[-1] == 2.5


def test_a_category_and_the_strings_of_x_stay_text():
    assert sp.Game(loss=np.zeros((2, 1, 1)), x=["5%", "7"]).grid.features[0].labels == ("5%", "7")
    frame = pd.DataFrame({"id": [0, 1], "x": pd.Categorical([9, 5], [9, 5]), "payoff": [1, 2]})
    game = sp.load_game(frame.assign(a="U", b="L"), columns={"row": "id", "context": "x"})
    assert game.grid.features[0].labels == ("9", "5")
