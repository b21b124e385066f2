"""The quick way for one row against the way for many."""

import numpy as np
import pandas as pd
import pytest

import selfplay as sp

RNG = np.random.default_rng(0)
X = pd.DataFrame({"size": RNG.normal(size=60).round(1), "kind": RNG.choice([*"abc"], 60)})
X.loc[:5, "size"] = None
ROWS = sp.Game(loss=RNG.random((60, 3, 3)), x=X)
NEW = pd.DataFrame({"size": [9.0, None, 0.05, -9.0], "kind": ["new", "B", None, " a"]})


@pytest.mark.parametrize("policies", ["stumps", "trees:3", "linear"])
def test_on_rows(policies):
    model = sp.play(ROWS, policies=policies, rounds=300).predictor("a")
    frame = pd.concat([X, NEW], ignore_index=True)
    for row, expected in enumerate(model.predict_proba(frame)):
        record = frame.iloc[row].to_dict()
        forms = record, [record], {k: [v] for k, v in record.items()}, frame[row : row + 1]
        for form in (*forms, [[*record.values()]]):
            assert model.predict_proba(form) == pytest.approx(expected[None])


@pytest.mark.parametrize("policies", ["tabular", "stumps", "halfspaces", "trees:2"])
@pytest.mark.sampled
def test_on_bins(policies):
    game = sp.load_game("random:3x3x2x2,seed=1,continuous")
    model = sp.play(game, policies=policies, rounds=16).predictor("a")
    x = np.vstack([RNG.uniform(-0.2, 1.2, (50, 2)), np.arange(4)[:, None] / [3, 3]])
    singly = np.vstack([model.predict_proba(row[None]) for row in x])
    assert singly == pytest.approx(model.predict_proba(x))


def test_a_table_still_refuses_a_new_context():
    model = sp.solve("random:4x2x2").predictor("a")
    with pytest.raises(sp.InputError):
        model.predict_proba({model.features[0]: 77})
