"""sp.rank and `selfplay rank`, from a user's file to the report."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import selfplay as sp
from selfplay.report import words
from tests.report.test_report import LABELS, Page

CHART = np.array([[0.5, 0.7, 0.4], [0.3, 0.5, 0.6], [0.6, 0.4, 0.5]])


def log_of(rates, battles, names="abcdefgh", **columns):
    """A log in which each pair's wins are in exact proportion, from alternating seats."""
    rows = []
    for i, j in zip(*np.triu_indices(len(rates), 1), strict=True):
        for k in range(battles):
            won = k < round(rates[i, j] * battles)
            seats = (names[i], names[j], won) if k % 2 else (names[j], names[i], not won)
            rows.append((*seats[:2], "model_a" if seats[2] else "model_b"))
    return pd.DataFrame(rows, columns=["model_a", "model_b", "winner"]).assign(**columns)


def by_name(ranked, column):
    return ranked.frame().set_index("agent")[column].sort_index()


def test_a_chart_pairs_and_a_log_give_one_ranking():
    names = list("abc")
    pairs = [(names[i], names[j], CHART[i, j]) for i, j in ((0, 1), (2, 0), (1, 2))]
    forms = [
        CHART,
        pd.DataFrame(100 * CHART, index=names, columns=names),
        pd.DataFrame(pairs, columns=["a", "b", "win rate"]),
        log_of(CHART, 5000),
    ]
    rankings = [sp.rank(form) for form in forms]
    # The model takes a little off a log's advantages, however many battles it has.
    for ranked, slack in zip(rankings, [1e-6] * 3 + [2e-3], strict=True):
        np.testing.assert_allclose(by_name(ranked, "nash_weight"), [0.25, 0.25, 0.5], atol=slack)
        for column, near in (("alpha_rank", slack), ("rating", 1e-6)):
            np.testing.assert_allclose(
                by_name(ranked, column), by_name(rankings[0], column), atol=near
            )
    assert [np.isnan(ranked.ranking[0].low) for ranked in rankings] == [True, True, True, False]


def test_a_tie_is_half_a_win_and_ratings_are_on_elos_scale():
    log = pd.DataFrame({"model_a": "x", "model_b": "y", "winner": ["model_a"] * 9 + ["tie"] * 2})
    first, second = sp.rank(log, columns={"a": "model_a", "b": "model_b"}).ranking
    assert (first.agent, first.rating, second.rating) == pytest.approx(("x", 200, -200))
    assert second.nash_average_low < 1 / 11 - 0.5 < second.nash_average < -0.3


@pytest.mark.parametrize("beaten", ["a", "f", "aaa", "abcd", "aaaaa", "abc", "abcde", "f" * 10])
def test_a_few_wins_do_not_make_a_newcomer_the_winner(beaten):
    strengths = np.linspace(0.8, -0.8, 6)
    field = log_of(expit(strengths[:, None] - strengths), 40)
    wins = pd.DataFrame({"model_a": "new", "model_b": list(beaten), "winner": "model_a"})
    ranked = sp.rank(pd.concat([field, wins]))
    assert ranked.winner != "new"
    assert by_name(ranked, "nash_weight")["new"] == 0 or len(beaten) > 4
    assert by_name(ranked, "chance_best")["new"] < 0.7
    assert by_name(ranked, "high")["new"] == 0  # yet the interval leaves it room


def test_many_wins_over_the_best_do():
    field = log_of(expit(np.subtract.outer([1, 0, -1], [1, 0, -1])), 40)
    wins = pd.DataFrame({"model_a": "new", "model_b": ["a"] * 40, "winner": "model_a"})
    first = sp.rank(pd.concat([field, wins])).ranking[0]
    assert (first.agent, first.nash_weight) == ("new", 1)


def test_sets_that_never_met_are_said_to_be_beyond_comparison():
    apart = sp.rank(pd.concat([log_of(CHART, 10), log_of(CHART, 10, "xyz")]))
    assert "2 sets that never met" in " ".join(words.rankings.results_caveats(apart))


def test_ratings_explain_all_of_a_ladder_and_nothing_of_a_circle():
    ladder = sp.rank(expit(np.subtract.outer([1, 0, -2], [1, 0, -2]))).to_json()
    circle = sp.rank([[0, 1, -1], [-1, 0, 1], [1, -1, 0]]).to_json()
    assert (ladder["unexplained"], ladder["cycle"]) == (pytest.approx(0), [])
    assert (circle["unexplained"], circle["cyclic_triples"]) == pytest.approx((1, 1))


@pytest.mark.parametrize(
    ("results", "keywords", "said"),
    [
        (CHART, {"alpha": 0}, "alpha must be"),
        (CHART, {"alpha": "high"}, "alpha must be"),
        (CHART, {"population": 1}, "population must be"),
        (CHART, {"colums": {}}, "columns"),
        ([[0.5]], {}, "entrants"),
        (np.zeros((2001, 2001)), {}, "a ranking can have"),
    ],
)
def test_bad_input_is_refused(results, keywords, said):
    with pytest.raises(sp.InputError, match=said):
        sp.rank(results, **keywords)


def test_the_command_ranks_each_context_and_keeps_names_as_text(tmp_path):
    names, ladder = LABELS[:3], expit(np.subtract.outer([-1, 0, 1], [-1, 0, 1]))
    log = pd.concat([log_of(CHART, 500, names, map="=sea"), log_of(ladder, 10, names, map="<i>")])
    log.to_csv(tmp_path / "ranking.csv", index=False)
    before = (tmp_path / "ranking.csv").read_bytes()
    options = ["--column", "context=map", "--alpha", "5", "--out", ".", "--json"]
    command = [sys.executable, "-m", "selfplay", "rank", "ranking.csv", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    got = json.loads(done.stdout)
    wanted = {"agent", "nash_weight", "nash_average", "alpha_rank", "rating", "low", "high"}
    assert wanted < got["ranking"][0].keys()
    assert (got["battles"], got["alpha"]) == (1530, 5)
    firsts = {context["context"]: context["ranking"][0] for context in got["contexts"]}
    assert {name: (first["agent"], first["nash_weight"]) for name, first in firsts.items()} == {
        "=sea": (names[2], pytest.approx(0.5, abs=0.02)),
        "<i>": (names[2], 1),
    }
    assert (tmp_path / "ranking.csv").read_bytes() == before
    page = Page((tmp_path / got["report"]).read_text())
    assert not page.tags & {"script", "i"}
    assert {"ranking.png", "head-to-head.png", "cycle.png", "contexts.pdf"} < set(page.links)
    sheet = pd.read_csv(tmp_path / "ranking-by-context.csv")
    assert not any(cell.startswith("=") for cell in [*sheet.context, *sheet.agent])
