"""What a notebook shows, and what an editor can complete."""

import base64
import inspect
import io
import re
from dataclasses import fields

import numpy as np
import pytest
from matplotlib.image import imread

import selfplay as sp
from selfplay.match.settings import Settings

MATRIX = [[3, -1], [-2, 1]]
QUICK = {"rounds": 100, "workers": 0, "report": False}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "make",
    [
        lambda: sp.play(MATRIX, "hedge", rounds=100),
        lambda: sp.study(games="oneill", agents=["hedge", "rm"], **QUICK),
        lambda: sp.rank([[0.5, 0.7], [0.3, 0.5]]),
    ],
)
def test_results_show_their_main_figure(make):
    results = make()
    (png,) = re.findall(r'<img src="data:image/png;base64,([^"]+)"', results._repr_html_())
    height, width, _ = imread(io.BytesIO(base64.b64decode(png))).shape
    assert width / height == pytest.approx(np.divide(*results.plot().get_size_inches()), rel=0.01)
    with pytest.raises(sp.InputError, match="Unknown figure 'nothing'"):
        results.plot("nothing")


def test_a_match_draws_its_own_curves_and_its_strategies():
    result = sp.play(MATRIX, "omwu", feedback="exact", rounds=100)
    np.testing.assert_allclose(result.plot().axes[0].lines[0].get_ydata(), result.nash_gap_curve)
    equilibrium = result.plot("trajectory").axes[0].lines[-1].get_xydata()
    np.testing.assert_allclose(equilibrium, [[3 / 7, 2 / 7]])


def test_results_are_indexed_as_the_rows_of_their_frame():
    results = sp.study(
        games="oneill", agents=["hedge", "rm"], feedback=["full", "exact"], seeds=3, **QUICK
    )
    rows = results.frame()[["a", "seed", "nash_gap"]].to_numpy().tolist()
    assert len(results) == len(rows) == 12
    assert [[result.a, result.seed, result.nash_gap] for result in results[::-1]] == rows[::-1]
    assert results[-12].nash_gap == rows[0][2]
    with pytest.raises(IndexError):
        results[12]


def test_a_solution_shows_its_strategies_as_text():
    html = sp.solve(sp.Game(payoff=MATRIX, actions_a=["<b>up", "down"]))._repr_html_()
    assert "V = 0.14285714" in html
    assert "42.9% &lt;b&gt;up, 57.1% down" in html


def test_a_game_may_be_a_name_a_path_or_an_array(tmp_path):
    game = sp.load_game("oneill")
    sp.save_game(game, path := tmp_path / "game.json")
    gap = sp.play(game, "hedge", rounds=100).nash_gap
    for given in ("oneill", path, str(path), game.payoff, game.payoff.tolist()):
        assert sp.solve(given).value_payoff == pytest.approx(-0.2)
        assert sp.play(given, "hedge", rounds=100).nash_gap == gap
        assert sp.run(given, "hedge", seeds=1, **QUICK)[0].nash_gap == gap
    assert len(sp.study(games=game.payoff, seeds=1, **QUICK)) == 1
    with pytest.raises(sp.InputError, match=r"games=\[matrix\]"):
        sp.study(games=MATRIX, **QUICK)


@pytest.mark.parametrize("function", [sp.play, sp.Match, sp.run, sp.tournament, sp.study])
def test_each_setting_is_a_parameter(function):
    parameters = inspect.signature(function).parameters
    assert {setting.name for setting in fields(Settings)} <= parameters.keys()
