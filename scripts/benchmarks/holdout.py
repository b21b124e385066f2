"""Learners' predictors, and the manual's figure of an equilibrium's gap on new rows."""

import time
from pathlib import Path

import numpy as np
from scipy.special import expit

import selfplay as sp
from benchmarks.timing import duration, header, row
from selfplay.report import style

SIZES = (30, 100, 300, 1000, 3000)
CLASSES = ("stumps", "trees:2")
REPEATS = 8
FIGURE = Path(__file__).parents[2] / "docs" / "figures" / "holdout"


def sample(rows: int, seed: int) -> sp.Game:
    """Five features, and 3 × 3 losses that depend on them and on noise."""
    rng, fixed = np.random.default_rng([seed, rows]), np.random.default_rng(0)
    x = rng.normal(size=(rows, 5))
    odds = np.einsum("rf,fab->rab", x, fixed.normal(size=(5, 3, 3))) + fixed.normal(size=(3, 3))
    return sp.Game(loss=expit(odds / 2 + rng.normal(size=odds.shape)), x=x)


def gaps(policies: str, rows: int, population: sp.Game) -> np.ndarray:
    """The true gap, and its low and high estimates from a holdout of 0.3."""
    found = []
    for seed in range(REPEATS):
        train, test = sample(round(rows / 0.7), seed).split(0.3)
        solution = sp.solve(train, policies)
        strategies = (
            solution.predictor(seat).predict_proba(population.grid.values) for seat in "ab"
        )
        held = sp.evaluate(solution, test)
        found.append(
            [sp.nash_gap(population, *strategies, policies), held.nash_gap_low, held.nash_gap]
        )
    return np.mean(found, axis=0)


@style.styled()
def draw() -> None:
    header("class", "training rows", "true gap", "low estimate", "high estimate")
    figure, population = style.new_figure("An equilibrium's gap on new rows"), sample(100_000, 0)
    for axes, policies in zip(figure.subplots(1, 2, sharey=True), CLASSES, strict=True):
        true, low, high = table = np.transpose([gaps(policies, n, population) for n in SIZES])
        for rows, figures in zip(SIZES, table.T, strict=True):
            row(policies, rows, *(f"{figure:.4f}" for figure in figures))
        band = axes.fill_between(SIZES, low, high, alpha=0.2, linewidth=0)
        [line] = axes.plot(SIZES, true, "o-")
        style.log_scale(axes.xaxis)
        axes.set(title=policies, xlabel="training rows", ylim=(0, 0.3))
        axes.set_xticks(SIZES, [f"{rows:,}" for rows in SIZES])
    figure.axes[0].set_ylabel("Nash gap")
    style.legend(
        figure,
        [line, band],
        ["true, on 100,000 new rows", "low to high estimate, from a holdout of 0.3"],
    )
    style.save(figure, FIGURE)
    FIGURE.with_suffix(".pdf").unlink()


def learners() -> None:
    from sklearn.tree import DecisionTreeClassifier

    header("class, on 1,000 rows", "the predictor's distance", "policies", "time")
    for policies in (*CLASSES, "trees:3", "linear", DecisionTreeClassifier(max_depth=2)):
        result, began = (
            sp.play(sample(1000, 0), policies=policies, rounds=2**15),
            time.process_time(),
        )
        model = result.predictor("a")
        row(
            policies,
            f"{model.distance:.4f}",
            len(model.rules),
            duration(time.process_time() - began),
        )


if __name__ == "__main__":
    learners()
    draw()
