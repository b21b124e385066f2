"""Figures show the right numbers. These tests read them back from the artists."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from matplotlib.text import Text
from scipy import stats

import selfplay as sp
from selfplay.analysis import summarise
from selfplay.games.solving.slices import Slices
from selfplay.report import page, style, words, write_report
from selfplay.report.brief import brief_of
from selfplay.report.figures import Gallery, figures_of, gallery_of
from selfplay.report.figures.players import players_of
from selfplay.report.figures.trajectory import CORNERS
from selfplay.store.records import SolvedGame
from tests.analysis.synthetic import by_strength, experiment, group, result, round_robin, solved

pytestmark = pytest.mark.filterwarnings("error")


def plates(made):
    return {plate.name: plate.draw for plate in gallery_of(summarise(made)).plates}


def played(game, agent="hedge", policies="tabular", seeds=2, rounds=2048, feedback="full"):
    """An experiment of real matches."""
    solution = sp.solve(game, policies)
    known = (solution.value_loss, solution.bounds, solution.certified)
    mixes = (solution.strategy_a, solution.strategy_b)
    prepared = SolvedGame(game.name, game, (policies, policies), *known, *mixes)
    settings = {"rounds": rounds, "feedback": feedback}
    results = [sp.play(game, agent, policies=policies, seed=s, **settings) for s in range(seeds)]
    return experiment(
        [group(prepared, agent, seeds=seeds, **settings)], lambda _, seed: results[seed]
    )


def with_profiles(game, profile, equilibrium):
    """An experiment in which both players have this profile and this equilibrium."""
    prepared = SolvedGame("game", game, ("stumps",) * 2, 0.5, (0.5, 0.5), True, *[equilibrium] * 2)
    single = group(prepared, seeds=1)
    match = result(replace(single, solved=solved()), 0)
    curve = np.tile(equilibrium.reshape(game.grid.size, -1)[:1], (len(match.checkpoints), 1, 1))
    match = replace(match, profile_a=profile, frequencies_a_curve=curve)
    match = replace(match, profile_b=profile, frequencies_b_curve=curve)
    return experiment([single], lambda *_: match)


def test_the_loss_is_drawn_in_the_games_own_sense():
    made = played(sp.load_game("penalty-kicks"))
    (axes,) = plates(made)["loss"]().axes
    curve, value = axes.lines
    payoffs = [-match.average_loss_curve for match in made.results(made.groups[0])]
    np.testing.assert_allclose(curve.get_ydata(), np.mean(payoffs, axis=0))
    assert value.get_ydata()[0] == pytest.approx(79.573, abs=1e-3)
    assert axes.get_ylabel() == "A's average payoff"


def test_the_gap_is_drawn_on_log_axes_beside_the_latest_gap_and_a_slope_of_a_half():
    made = experiment([group()], lambda g, seed: result(g, seed, gap=lambda n: 1 / n))
    (axes,) = plates(made)["gap"]().axes
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    fits = [np.polyfit(*np.log2(line.get_data()), 1) for line in axes.lines]
    np.testing.assert_allclose(fits[:2], [[-1, 0], [-1, 1]], atol=1e-9)
    assert fits[2][0] == pytest.approx(-0.5)


def test_a_player_is_shown_by_its_own_signals():
    game = sp.load_game("kuhn-poker")
    made = played(game)
    a, b = players_of(made, summarise(made).groups[0])
    assert [line.signal for line in b.timelines] == [f"card_b = {card}" for card in "JQK"]
    matches = list(made.results(made.groups[0]))
    np.testing.assert_allclose(a.profile, np.mean([m.frequencies_a[:, 1] for m in matches], axis=0))
    np.testing.assert_allclose([t.played[:, -1].mean(0) for t in b.timelines], b.profile)
    ticks = plates(made)["strategy"]().subfigs[0].axes[1].get_xticklabels()
    assert [tick.get_text() for tick in ticks] == list("JQK")


def test_a_switch_inside_a_bin_is_drawn_where_it_is(tmp_path, monkeypatch):
    game = sp.Game(loss=np.arange(8).reshape(2, 2, 2), edges=[[10, 11, 20]])
    made = with_profiles(game, np.eye(2)[(np.arange(100) >= 37).astype(int)], np.eye(2))
    ours, equilibrium = plates(made)["strategy"]().subfigs[0].axes
    for axes, switch in ((ours, 13.7), (equilibrium, 11)):
        area = axes.collections[0].get_paths()[0]
        assert area.contains_point((switch - 0.01, 0.5))
        assert not area.contains_point((switch + 0.01, 0.5))
    monkeypatch.setattr(page, "gallery_of", lambda summary: Gallery([], ""))
    source = write_report(summarise(made), tmp_path).read_text()
    assert f"switches on a grid of {Slices(game.grid).grid.size:,} slices" in source


def test_numeric_contexts_are_drawn_in_numeric_order():
    game = sp.Game(loss=np.arange(12).reshape(3, 2, 2), labels=[[10, 2, 5]])
    mix = np.eye(2)[[0, 1, 1]]
    axes = plates(with_profiles(game, mix, mix))["strategy"]().subfigs[0].axes[1]
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["2", "5", "10"]
    area = axes.collections[0].get_paths()[0]
    assert [area.contains_point((x, 0.5)) for x in range(3)] == [False, False, True]


@pytest.mark.parametrize(
    ("x", "ticks"),
    [
        ([1 / 3, 2 / 3, 10 / 7], "0.333 0.667 1.43"),
        ([1.00011, 1.00022, 2024], "1.0001 1.0002 2024"),
    ],
)
def test_a_numeric_feature_of_rows_has_short_ticks_that_differ(x, ticks):
    game = sp.Game(loss=np.arange(12).reshape(3, 2, 2), x=pd.DataFrame({"size": x}))
    mix = np.eye(2)[[0, 1, 1]]
    axes = plates(with_profiles(game, mix, mix))["strategy"]().subfigs[0].axes[1]
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ticks.split()


def test_of_three_features_the_two_that_matter_are_mapped():
    game = sp.Game(loss=np.arange(32).reshape(2, 2, 2, 2, 2), edges=[[0, 1, 2]] * 3)
    second = np.linspace(0, 0.6, 5)[:, None, None] + [[0], [0.01]] + np.linspace(0, 0.3, 4)
    made = with_profiles(game, np.stack([1 - second, second], -1), np.full((2, 2, 2, 2), 0.5))
    ours, equilibrium, _ = plates(made)["strategy"]().subfigs[0].axes
    np.testing.assert_allclose(ours.collections[0].get_array(), second.mean(1).T)
    assert (equilibrium.get_xlabel(), equilibrium.get_ylabel()[-2:]) == ("x1", "x3")


def test_the_trajectory_shows_hedge_circling_away_from_the_equilibrium():
    game = sp.Game(payoff=[[0, -1, 2], [1, 0, -1], [-2, 1, 0]])
    made = played(game, "hedge:eta=0.3", seeds=1, rounds=500, feedback="expected")
    axes = plates(made)["trajectory"]().axes[0]
    _, ring, star = (np.ravel(line.get_data()) for line in axes.lines)
    np.testing.assert_allclose(star, [0.25, 0.5, 0.25] @ CORNERS, atol=1e-9)
    path = np.array(axes.collections[0].get_segments())[:, 1] - star
    assert np.ptp(np.unwrap(np.arctan2(*path.T))) > 4 * np.pi
    assert np.hypot(*(ring - star)) > np.hypot(*path[0])


def test_the_ranking_and_the_heat_map_put_the_winner_on_top():
    strengths = {"weak": 0.0, "best": 0.3, "fair": 0.1}
    drawn = plates(experiment(round_robin(strengths), by_strength(strengths), "tournament"))
    scores, heat = drawn["ranking"]().axes[0], drawn["head-to-head"]().axes[0]
    for axes in (scores, heat):
        assert axes.yaxis_inverted()
        assert [tick.get_text()[:4] for tick in axes.get_yticklabels()] == ["best", "fair", "weak"]
    (dots,) = [line for line in scores.lines if line.get_marker() == "o"]
    np.testing.assert_allclose(dots.get_xdata(), [25, -5, -20])
    np.testing.assert_allclose(heat.collections[0].get_array()[0, 1:], [20, 30])


def test_a_sweep_is_drawn_in_the_order_of_its_values():
    groups = [group(a=f"hedge:eta={eta}") for eta in (1, 0.01, 0.1)]
    made = experiment(groups, lambda g, s: result(g, s, gap=lambda n: g.a.options["eta"] + 0.0 * n))
    (line,) = plates(made)["sweep"]().axes[0].lines
    np.testing.assert_allclose(line.get_data(), [[0.01, 0.1, 1]] * 2)


def test_a_sweep_shows_an_infinite_value():
    groups = [group(a=f"discounted-rm:alpha={alpha}") for alpha in ("1.5", "1e999")]
    axes = plates(experiment(groups))["sweep"]().axes[0]
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["1.5", "inf"]


@pytest.mark.parametrize(
    ("loss", "rounds"),
    [([[5, 5], [5, 5]], 64), ([[2e-300, 0], [0, 1e-300]], 1), ([[1e300, 0], [0, 3e300]], 300)],
)
def test_odd_games_are_drawn_without_a_warning(loss, rounds):
    drawn = plates(played(sp.Game(loss=loss), rounds=rounds))
    for name in ("loss", "gap", "regret"):
        figure = drawn[name]()
        with style.styled():
            figure.draw_without_rendering()
        assert np.isfinite(figure.axes[0].get_ylim()).all()


@pytest.mark.parametrize("limits", [(0.11, 9.5), (1.1, 60), (3e-7, 8e-6), (0.5, 300)])
def test_a_log_axis_has_enough_ticks_to_show_its_scale(limits):
    axes = style.new_figure("", 3).subplots()
    style.log_scale(axes.yaxis)
    axes.set_ylim(limits)
    assert sum(limits[0] <= tick <= limits[1] for tick in axes.get_yticks()) >= 3


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text) if text.get_text()]


def test_the_guide_lies_beside_the_curve_that_is_most_like_it():
    gaps = {"stuck": lambda n: 0.5 + 0.0 * n, "root": lambda n: 1e-4 * n**-0.5}
    groups = [group(a=name) for name in gaps]
    made = experiment(groups, lambda g, seed: result(g, seed, gap=gaps[g.a.name]))
    rounds, heights = plates(made)["gap"]().axes[0].lines[-1].get_data()
    assert 1 < min(heights / gaps["root"](np.array(rounds))) < 3


def test_a_family_has_one_band_over_its_games():
    games = [replace(solved(offset=i, name=f"g{i}"), family="family") for i in range(6)]
    sizes = dict(zip(games, [1, 2, 3, 4, 5, 9], strict=True))

    def play(g, seed):  # losses end far from V, on both sides
        size = sizes[g.solved]
        return result(g, seed, 0.1 * (-1) ** size, lambda n: size / 1e4 + 0.0 * n)

    made = experiment([group(game, seeds=1, feedback="expected") for game in games], play)
    (family,) = summarise(made).to_json()["families"]
    error = stats.t.ppf(0.975, 5) * stats.sem(list(sizes.values()))
    assert (family["games"], family["verdict"]) == (6, "away")
    assert family["nash_gap_ci_high"] == pytest.approx(4e-4 * np.exp(error / 4))
    (axes,) = plates(made)["latest-gap"]().axes
    assert (len(axes.lines), len(axes.collections)) == (2, 1)  # with the slope of 1/√n
    np.testing.assert_allclose(axes.lines[0].get_ydata(), 8e-4)


def test_a_measure_gets_a_band_a_figure_and_columns():
    def play(g, seed):
        return result(g, seed, **{"far": lambda n: (1 + seed) / n, "../seed": lambda n: -1.0 * n})

    summary = summarise(experiment([group(seeds=3, rounds=64)], play))
    (row,), curves, drawn = summary.to_json()["groups"], summary.curves(), figures_of(summary)
    assert row["far_ci_low"] < row["far"] == pytest.approx(2 / 64)
    np.testing.assert_allclose(curves["far"], (1 + curves["seed"]) / curves["round"])
    assert len(curves) == 3 * len(summary.groups[0].checkpoints)
    scales = [drawn[name].axes[0].get_yscale() for name in ("measure-far", "measure-2")]
    assert scales == ["log", "linear"]
    with pytest.raises(KeyError, match="measure-far"):
        drawn["far"]


def test_the_trajectory_has_whole_titles_and_a_legend(tmp_path):
    names = ["regret-matching+", "smooth-predictive-rm+:eta=0.125", "hedge"]
    groups = [group(a=name, feedback="expected") for name in names]
    game = solved(loss=np.eye(3))
    game = replace(game, strategy_a=game.strategy_b)
    groups = [replace(original, solved=game) for original in groups]
    figure = plates(experiment(groups))["trajectory"]()
    shown = " ".join(texts(figure)).replace("\n", "")
    assert all(name in shown for name in [*names, "start", "end", "equilibrium"])
    style.save(figure, tmp_path / "trajectory")
    figure.draw_without_rendering()
    heading = figure.texts[0].get_window_extent()
    assert not any(axes.title.get_window_extent().overlaps(heading) for axes in figure.axes)


@pytest.mark.parametrize("shape", [(2, 2), (2, 3)])
def test_long_names_in_the_trajectory_differ_and_keep_clear_of_the_title(shape):
    game, long = solved(loss=np.eye(*shape)), "m2wu:eta=0.02,mu=0.02,refresh=100000,memory="
    game = replace(game, strategy_b=np.eye(shape[1])[0])
    groups = [group(game, f"{long}{i}", f"{long}0") for i in range(3)]
    figure = plates(experiment(groups))["trajectory"]()
    figure.draw_without_rendering()
    titles = [axes.title for axes in figure.axes if axes.get_title()]
    assert len({title.get_text() for title in titles}) == len(titles) >= 3
    heading = figure.texts[0].get_window_extent()
    assert all(title.get_window_extent().y1 < heading.y0 for title in titles)


def test_both_players_contexts_are_in_one_order():
    rng = np.random.default_rng(0)
    game, mix = sp.Game(loss=rng.random((60, 2, 2))), np.eye(2)[rng.integers(2, size=60)]
    made = with_profiles(game, mix, mix)
    (only,) = made.groups
    only = replace(only, solved=replace(only.solved, strategy_b=1 - mix))
    halves = plates(replace(made, groups=(only,), results=lambda _: made.results(made.groups[0])))
    a, b = (half.axes[0].collections[0].get_paths()[0] for half in halves["strategy"]().subfigs)
    np.testing.assert_array_equal(a.vertices, b.vertices)


def test_long_labels_and_legends_stay_inside_the_saved_figure(tmp_path):
    strengths = {f"m2wu:eta=0.02,mu=0.02,refresh={10**i}": i / 10 for i in range(3)}
    drawn = plates(experiment(round_robin(strengths), by_strength(strengths), "tournament"))
    for name in ("gap", "head-to-head"):
        pixels = imread(style.save(drawn[name](), tmp_path / name))
        assert (pixels[:, [0, -1]] == 1).all()


def test_a_heuristics_latest_gap_is_called_a_lower_bound():
    rough = group(replace(solved(), exact=False, certified=False), feedback="expected")
    (table,) = brief_of(summarise(experiment([rough]))).tables
    assert table.rows[0][table.header.index("Last-iterate gap")].startswith("≥ ")


def test_a_report_on_rows_shows_rules_and_features_and_owns_up_to_a_heuristic(tmp_path):
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"size": rng.random(40), "noise": rng.random(40), "kind": list("ab") * 20})
    loss = np.where((x["size"] < 0.5).to_numpy()[:, None, None], [[0, 0], [1, 1]], [[1, 1], [0, 0]])
    game = sp.Game(loss=loss + 0.01 * rng.random((40, 2, 2)), x=x)
    keys = {"rounds": 64, "seeds": 2, "workers": 0, "report": False, "out": tmp_path}
    results = sp.run(game, "uniform", policies="stumps", **keys)
    (solved_game,) = results.to_json()["games"]
    assert solved_game["rules_a"][0]["rule"].startswith("if size")
    assert results.figures["features"].axes[0].get_yticklabels()[0].get_text() == "size"
    dots = results.figures["strategy"].subfigs[0].axes[1].collections[0]
    np.testing.assert_allclose(dots.get_offsets()[:, 0], x["size"])
    np.testing.assert_allclose(dots.get_array(), x["size"] >= 0.5, atol=1e-9)

    (only,) = results.experiment.groups
    rough = replace(only, solved=replace(only.solved, exact=False, certified=False))
    rough = replace(rough, a=only.a._replace(leaves_class=True))
    summary = summarise(replace(results.experiment, groups=(rough,), results=lambda _: results))
    assert not any(summary.to_json()[key][0]["exact"] for key in ("games", "groups", "matches"))
    for name, said in (("loss", "estimate"), ("gap", "lower bound"), ("regret", "lower bound")):
        assert said in " ".join(texts(figures_of(summary)[name]))
    heuristic, free = words.cautions(summary.experiment)
    assert "lower bounds" in heuristic
    assert "may play outside its policy class (uniform)" in free
