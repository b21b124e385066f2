"""Who did best, and by what factor."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_rel

from selfplay.analysis import records, summarise
from selfplay.report import latex, tables
from selfplay.report.brief import brief_of
from selfplay.report.figures import figures_of
from tests.analysis.synthetic import experiment, group, result, solved


def study(gaps, games, seeds, **keys):
    """`gaps` has, for each agent, its final gaps [game, seed] as shares of the range."""
    groups = [group(game, name, seeds=seeds, rounds=64) for game in games for name in gaps]

    def play(g, seed):
        final = gaps[g.a.name][games.index(g.solved), seed]
        return result(
            g, seed, gap=lambda n: final * np.sqrt(64 / n), mine=lambda n: final - 0.1 * n / 64
        )

    return summarise(experiment(groups, play, **keys))


def rows(summary):
    return list(records.comparison_records(summary.comparisons, every_pair=True))


def family(size, **keys):
    return [replace(solved(name=f"g{i}", **keys), family="family") for i in range(size)]


def unequal(size):
    return [solved(name=f"g{i}", scale=10.0**i) for i in range(size)]


@pytest.mark.parametrize(
    ("games", "over"),
    [(family(3), "games"), (unequal(5), "games"), (unequal(2), "seeds"), (unequal(1), "seeds")],
)
def test_the_ratio_is_that_of_a_paired_test_on_logarithms(games, over):
    rng = np.random.default_rng(0)
    luck = rng.lognormal(-4, 0.5, (len(games), 4))
    gaps = {
        name: k * luck * rng.lognormal(0, 0.2, luck.shape)
        for name, k in zip("abc", (2, 1, 9), strict=True)
    }
    found = rows(study(gaps, games, 4))
    assert [(row["first"], row["second"]) for row in found] == [("b", "a"), ("b", "c"), ("a", "c")]
    for row in found:
        first, second = (
            np.log(gaps[row[k]].mean(int(over == "games"))) for k in ("first", "second")
        )
        test = ttest_rel(first, second)
        expected = [*np.exp([np.mean(first - second), *test.confidence_interval()]), test.pvalue]
        assert [row[k] for k in ("ratio", "ratio_low", "ratio_high", "p")] == pytest.approx(
            expected
        )
        assert row["paired_over"] == over


@pytest.mark.parametrize(("games", "seeds", "spread"), [(1, 2, 0.3), (1, 8, 1), (6, 1, 0.5)])
def test_its_interval_covers_and_leaves_out_the_shared_luck(games, seeds, spread):
    rng, hits, widths, played = (
        np.random.default_rng(1),
        [],
        [],
        family(games) if games > 1 else unequal(1),
    )
    for _ in range(200):
        luck = rng.lognormal(-6, 0.7, (games, seeds))
        a, b = luck * rng.lognormal(0, spread / 2**0.5, (2, games, seeds))
        (row,) = rows(study({"a": a, "b": 2 * b}, played, seeds))
        truth = 0.5 if row["first"] == "a" else 2
        hits.append(row["ratio_low"] <= truth <= row["ratio_high"])
        widths.append(np.log(row["ratio_high"] / row["ratio"]))
    assert np.mean(hits) >= 0.91  # 0.95, less three standard errors
    student = {2: 12.71, 6: 2.571, 8: 2.365}[games * seeds]
    assert np.mean(widths) <= 1.05 * student * spread / np.sqrt(games * seeds)


def test_a_game_that_both_have_solved_does_not_hide_a_lead():
    a = np.array([[1e-13], [0], *[[0.01], [0.02], [0.015]] * 4])
    summary = study({"a": a, "b": np.where(a < 1e-9, 1e-6, 3 * a)}, family(14), 1)
    assert re.match(r"a did best: the Nash gap is 2\.\d+ times smaller", brief_of(summary).answer)


def test_a_measure_that_can_be_negative_is_compared_by_its_difference():
    a = np.array([[0.01, 0.02, 0.04]])
    summary = study({"a": 2 * a + 0.05, "b": a}, unequal(1), 3, judge="mine")
    (row,) = rows(summary)
    assert np.isnan(row["ratio"])
    assert (row["first"], row["difference"]) == ("b", pytest.approx(-0.05 - a.mean()))
    assert brief_of(summary).answer.startswith("b did best: the measure mine is 0.073 less")


def test_agents_that_luck_could_have_ordered_have_no_winner():
    gaps = {"a": np.array([[0.01, 0.03, 0.02]]), "b": np.array([[0.03, 0.01, 0.025]])}
    assert (
        "a came first, but is not clearly ahead of b" in brief_of(study(gaps, unequal(1), 3)).answer
    )


def test_sixteen_rows_make_one_tabular_and_a_line_for_each_algorithm():
    rng = np.random.default_rng(2)
    names = [f"{name}:eta={eta}" for name in "abcd" for eta in (1, 2, 3, 4)]
    gaps = {name: rng.uniform(0.9, 1.1, (1, 3)) / (20 + 20 * k) for k, name in enumerate(names)}
    summary = study(gaps, unequal(1), 3)
    order = sorted(names, key=lambda name: gaps[name].mean())
    source = latex.one_tabular(tables.paper_table(summary, 200), "Rate")
    assert source.count(r"\begin{tabular}") == 1
    assert re.findall(r"\w:eta=\d", source) == order
    assert re.findall(r"textbf\{(\w:eta=\d)", source) == order[:1]
    assert len(re.findall(r"\([^()]+ to [^()]+\)", source)) == 16 + 15
    figure = figures_of(summary).plot()
    best = [next(name for name in order if name[0] == letter) for letter in "dcba"]
    assert [text.get_text() for text in figure.legends[0].texts] == best
    drawn = [line.get_ydata()[-1] for line in figure.axes[0].lines]
    assert drawn == pytest.approx([gaps[name].mean() for name in best])
